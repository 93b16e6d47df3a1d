//! Fields, static fields, `ldc` and `new`.

use rjvm_classfile::{self as classfile, BasicType, Kind};

use super::knowledge::Condition;
use super::scope::Scope;
use super::{Builder, Step};
use crate::interface::object::BOX_VALUE;
use crate::ir::{Access, Base, Op, Region, Test, Value};
use crate::{Constant, ConstantSource, ExitAction, Fact, FieldInfo, Ordering, Resume, Symbol};

impl Builder<'_> {
    /// `object` is `None` for a static field.
    pub(super) fn get_field(&mut self, index: u16, object: Option<Value>) -> Step<Value> {
        let descriptor = self.scope().body.pool.descriptor(index);
        let ty = BasicType::of_descriptor(descriptor);
        let Some(field) = self.linked_field(index, object.is_none()) else {
            let (access, address) = self.link_field(ty, object)?;
            return Ok(self.load(access, &address[..access.address_args()]));
        };
        let (access, base) = self.field_access(field, ty, object)?;
        if let Some(value) = self.fold_field(field, object) {
            if field.is_stable {
                self.knowledge.stable_dimensions.insert(value, rjvm_classfile::dimensions(descriptor));
            }
            return Ok(value);
        }
        if let Some(value) = self.unboxed(base, field.offset, ty).or_else(|| self.known_variable(access, &[base])) {
            return Ok(value);
        }
        if let Some(value) = self.initial_value(field, access, base)? {
            return Ok(value);
        }
        let (value, is_new) = self.load_variable(access, &[base]);
        if is_new && field.is_stable && !field.is_final {
            self.knowledge.set_once.insert(value);
        }
        if is_new && ty == BasicType::Reference {
            self.set_declared_type(value, descriptor, field.declared_class);
        }
        Ok(value)
    }

    pub(super) fn put_field(&mut self, index: u16, object: Option<Value>, value: Value) -> Step {
        let ty = BasicType::of_descriptor(self.scope().body.pool.descriptor(index));
        let value = if ty == BasicType::Boolean { self.narrow(value, ty) } else { value };
        match self.linked_field(index, object.is_none()) {
            Some(field) => {
                let (access, base) = self.field_access(field, ty, object)?;
                self.store_variable(access, &[base], value);
                if field.is_final && matches!(self.graph.nodes[base].op, Op::New(_)) {
                    let stored = (self.narrow(value, ty), self.path.block);
                    self.knowledge.finals.insert((base, field.offset), stored);
                }
            }
            None => {
                let (access, address) = self.link_field(ty, object)?;
                self.store(access, &address[..access.address_args()], value);
            }
        }
        Ok(())
    }

    /// What a constructor in this code has given a final field, whatever calls and loops have come since.
    fn initial_value(&mut self, field: FieldInfo, access: Access, object: Value) -> Step<Option<Value>> {
        let Some(&(value, block)) = self.knowledge.finals.get(&(object, field.offset)) else { return Ok(None) };
        let may_store_again = |scope: &Scope| scope.info.holder == field.holder && scope.info.name == b"<init>";
        if !self.knowledge.dominators.dominates(block, self.path.block) || self.scopes.iter().any(may_store_again) {
            return Ok(None);
        }
        if !field.is_trusted {
            // Reflection may have changed it. A check pays if the value is one whose methods can be inlined.
            if !self.may_follow_hunch() || self.exact_class(value).is_none() {
                return Ok(None);
            }
            let (found, _) = self.load_variable(access, &[object]);
            self.guard(Condition::new(Test::EQ, found, value), ExitAction::Invalidate)?;
            self.remember_variable(access, &[object], value);
        }
        Ok(Some(value))
    }

    /// The field of the current instruction, if it can be used with no more ado.
    fn linked_field(&mut self, index: u16, is_static: bool) -> Option<FieldInfo> {
        let (method, bci) = (self.scope().method, self.scope().bci);
        let field = self.answers.resolved_field(method, bci, index)?;
        if is_static && !self.is_initialized(field.holder) {
            return None;
        }
        self.rely_on(Fact::ResolvesField { method, bci, field: field.id });
        Some(field)
    }

    fn field_access(&mut self, field: FieldInfo, ty: BasicType, object: Option<Value>) -> Step<(Access, Value)> {
        let ordering = if field.is_volatile { Ordering::Volatile } else { Ordering::Plain };
        let region = if field.is_referent { Region::Unknown } else { Region::Field(field.id) };
        let Some(object) = object else {
            return Ok((
                Access::new(Base::Address, 0, ty).ordered(ordering).within(region),
                self.symbol(Symbol::StaticField(field.id)),
            ));
        };
        self.check_not_null(object)?;
        if self.answers.layout_may_change(field.holder) {
            self.graph.movable_fields.insert(field.id);
        }
        Ok((Access::new(Base::Object, field.offset as i32, ty).ordered(ordering).within(region), object))
    }

    /// Finds the field at run time. It may turn out to be volatile.
    fn link_field(&mut self, ty: BasicType, object: Option<Value>) -> Step<(Access, [Value; 2])> {
        let linked = self.link()?;
        let Some(object) = object else {
            return Ok((Access::new(Base::Address, 0, ty).ordered(Ordering::Volatile), [linked; 2]));
        };
        self.check_not_null(object)?;
        Ok((Access::new(Base::Object, 0, ty).indexed(0).ordered(Ordering::Volatile), [object, linked]))
    }

    fn fold_field(&mut self, field: FieldInfo, object: Option<Value>) -> Option<Value> {
        let (source, value) = match object {
            None => (ConstantSource::Static(field.id), self.answers.constant_static(field.id)?),
            Some(object) => {
                let object = self.graph.constant(object)?;
                (ConstantSource::Field { object, field: field.id }, self.answers.constant_field(object, field.id)?)
            }
        };
        Some(self.folded(source, value))
    }

    /// A constant that the VM has read for us.
    pub(super) fn folded(&mut self, source: ConstantSource, value: Constant) -> Value {
        self.rely_on(Fact::Constant { source, value });
        self.constant(value)
    }

    pub(super) fn load_constant(&mut self, index: u16) -> Step<Value> {
        let (method, pool) = (self.scope().method, self.scope().body.pool);
        let literal = match pool.get(index) {
            classfile::Constant::Integer(int) => Constant::Int(int),
            classfile::Constant::Long(long) => Constant::Long(long),
            classfile::Constant::Float(float) => Constant::Float(float.to_bits()),
            classfile::Constant::Double(double) => Constant::Double(double.to_bits()),
            classfile::Constant::Class(_) => {
                let class = self.class_operand(index)?;
                return Ok(self.mirror_of(class));
            }
            _ => match self.answers.resolved_constant(method, index) {
                Some(value) => return Ok(self.folded(ConstantSource::Pool { method, index }, value)),
                None => return self.link_constant(pool.loadable_descriptor(index).unwrap_or(b"L")),
            },
        };
        Ok(self.constant(literal))
    }

    fn link_constant(&mut self, descriptor: &[u8]) -> Step<Value> {
        let root = self.link()?;
        let object = self.load(Access::new(Base::Address, 0, BasicType::Reference), &[root]);
        Ok(match BasicType::of_descriptor(descriptor) {
            BasicType::Reference => object,
            primitive => self.load(Access::new(Base::Object, BOX_VALUE, primitive), &[object]),
        })
    }

    pub(super) fn new_instance(&mut self, index: u16) -> Step<Value> {
        let (class, size) = match self.resolved_class(index).filter(|&class| self.is_initialized(class)) {
            Some(class) => (self.symbol(Symbol::Class(class)), self.answers.instance_size(class)),
            None => (self.link()?, None),
        };
        Ok(self.allocate(Op::New(size), &[class]))
    }

    /// Adds an allocation, whose first argument is the class.
    pub(super) fn allocate(&mut self, op: Op, args: &[Value]) -> Value {
        if let (Op::New(Some(_)), Op::Symbol(Symbol::Class(class))) = (op, self.graph.nodes[args[0]].op)
            && self.answers.layout_may_change(class)
        {
            self.graph.resizable_classes.insert(class);
        }
        let state = self.state(Resume::At);
        let object = self.append(op, Kind::Reference, args, Some(state));
        self.set_new_type(object, args[0]);
        if !matches!(op, Op::NewArray(_)) || self.graph.integer(args[1]).is_some() {
            self.removable_objects.push((object, self.path.frequency));
        }
        // An object with a finalizer becomes known to the VM, and a box may be shared.
        if matches!(op, Op::New(Some(_)) | Op::NewArray(_)) {
            self.note_private(object);
        }
        self.path.guard_state = None;
        object
    }
}
