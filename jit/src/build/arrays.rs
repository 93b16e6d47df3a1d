//! Arrays: their allocation, lengths and elements, with the checks that those need.

use rjvm_classfile::{BasicType, Kind};

use super::knowledge::Condition;
use super::types::Bound;
use super::{Builder, Step};
use crate::interface::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, element_shift};
use crate::ir::{Access, Base, BinaryOp, Callee, Op, Region, Test, Value};
use crate::{ArrayInfo, ClassId, Constant, ConstantSource, ExitAction, Helper, ImplicitException, Resume, Symbol};

const LENGTH: Op = Op::Load(Access::new(Base::Object, ARRAY_LENGTH, BasicType::Int).within(Region::Immutable));

const MAX_UNROLLED_COPY: i64 = 16;

pub fn element_access(ty: BasicType) -> Access {
    Access::new(Base::Object, ARRAY_ELEMENTS, ty).indexed(element_shift(ty)).within(Region::Elements(ty))
}

impl Builder<'_> {
    /// The length of an array that is not null.
    pub(super) fn array_length(&mut self, array: Value) -> Value {
        let node = &self.graph.nodes[array];
        match node.op {
            Op::NewArray(_) => node.args[1],
            Op::Const(Constant::Object(array)) => {
                self.folded(ConstantSource::Length(array), Constant::Int(self.answers.array_length(array) as i32))
            }
            _ => {
                let length = self.pure(LENGTH, Kind::Int, &[array]);
                self.knowledge.maxima.insert(length, i32::MAX.into());
                length
            }
        }
    }

    fn check_index(&mut self, array: Value, index: Value) -> Step {
        self.check_not_null(array)?;
        let length = self.array_length(array);
        self.check(
            Condition::new(Test::BELOW, index, length),
            ImplicitException::ArrayIndexOutOfBounds,
            &[index, length],
        )
    }

    /// What is known of the class of an array.
    pub(super) fn array_info(&self, array: Value) -> Option<ArrayInfo> {
        self.answers.class(self.bound(array)?.class).array
    }

    pub(super) fn load_element(&mut self, ty: BasicType, array: Value, index: Value) -> Step<Value> {
        self.check_index(array, index)?;
        if let Some(element) = self.fold_element(array, index) {
            return Ok(element);
        }
        let (element, is_new) = self.load_variable(element_access(ty), &[array, index]);
        if is_new && ty == BasicType::Reference {
            self.set_declared_type(element, b"", self.array_info(array).and_then(|info| info.component));
        }
        Ok(element)
    }

    fn fold_element(&mut self, array_value: Value, index: Value) -> Option<Value> {
        let Constant::Object(array) = self.graph.constant(array_value)? else { return None };
        let dimensions = self.knowledge.stable_dimensions.get(&array_value)?.checked_sub(1)?;
        let index = self.graph.integer(index)? as u32;
        let element = self.answers.array_element(array, index)?;
        if matches!(
            element,
            Constant::Null | Constant::Int(0) | Constant::Long(0) | Constant::Float(0) | Constant::Double(0)
        ) {
            return None;
        }
        let element = self.folded(ConstantSource::Element { array, index }, element);
        if dimensions > 0 {
            self.knowledge.stable_dimensions.insert(element, dimensions);
        }
        Some(element)
    }

    pub(super) fn store_element(&mut self, ty: BasicType, array: Value, index: Value, mut value: Value) -> Step {
        self.check_index(array, index)?;
        match ty {
            BasicType::Reference => self.check_store(array, value)?,
            BasicType::Byte => value = self.as_byte_or_boolean(array, value),
            _ => {}
        }
        self.store_variable(element_access(ty), &[array, index], value);
        Ok(())
    }

    /// `bastore` keeps only the lowest bit if the array turns out to be of booleans.
    fn as_byte_or_boolean(&mut self, array: Value, value: Value) -> Value {
        if self.maximum(value).is_some_and(|maximum| maximum <= 1) {
            return value;
        }
        let is_boolean = self.has_class(array, self.answers.primitive_array_class(BasicType::Boolean));
        let (lowest_bit, all_bits) = (self.int(1), self.int(-1));
        let mask = self.select(is_boolean, lowest_bit, all_bits);
        self.binary(BinaryOp::And, value, mask)
    }

    fn check_store(&mut self, array: Value, value: Value) -> Step {
        let node = &self.graph.nodes[value];
        if node.op == Op::Load(element_access(BasicType::Reference)) && node.args[0] == array {
            return Ok(());
        }
        if self.graph.constant(value) == Some(Constant::Null) {
            return Ok(());
        }
        if let Some(only) = self.site().sole_class().filter(|&only| self.is_worth_guarding(array, only)) {
            let has_class = self.has_class(array, only);
            self.guard(has_class, ExitAction::Invalidate)?;
        }
        let exact = self.exact_class(array).and_then(|class| self.answers.class(class).array?.component);
        let component = match exact {
            Some(component) => self.symbol(Symbol::Class(component)),
            None => {
                let class = self.class_of(array);
                self.class_word(class, self.layout.class.component, BasicType::Int)
            }
        };
        if self.is_known_instance(value, component) {
            return Ok(());
        }
        let object_class = self.answers.object_class();
        let may_hold_anything = self.array_info(array).is_none_or(|info| info.component == Some(object_class));
        let holds_anything = Condition::new(Test::EQ, component, self.symbol(Symbol::Class(object_class)));
        let is_null = self.is_zero(value);
        self.choose(|this, passed| {
            if may_hold_anything {
                this.when(holds_anything, 0.5, |this| this.offer(passed, None))?;
            }
            this.when(is_null, 0.1, |this| this.offer(passed, None))?;
            let class = this.class_of(value);
            if exact.is_none() {
                this.when(Condition::new(Test::EQ, class, component), 0.6, |this| this.offer(passed, None))?;
            }
            let fits = this.is_subtype(class, component);
            this.check(fits, ImplicitException::ArrayStore, &[class])?;
            this.offer(passed, None)
        })
        .map(drop)
    }

    fn is_worth_guarding(&self, array: Value, class: ClassId) -> bool {
        let is_open = |bound: Bound| !bound.is_exact && self.answers.is_subtype(class, bound.class);
        self.scope().speculates && self.bound(array).is_none_or(is_open)
    }

    pub(super) fn new_primitive_array(&mut self, element: BasicType, length: Value) -> Value {
        let class = self.symbol(Symbol::Class(self.answers.primitive_array_class(element)));
        self.allocate(Op::NewArray(element), &[class, length])
    }

    /// Copies an array of references element by element if its class and length are known, as in an enum's `values`.
    pub(super) fn clone_short_array(&mut self, original: Value) -> Option<Value> {
        let class = self.exact_class(original)?;
        self.array_info(original)?.component?;
        let length = self.array_length(original);
        let count = self.graph.integer(length).filter(|&count| count <= MAX_UNROLLED_COPY)?;
        let class = self.symbol(Symbol::Class(class));
        let copy = self.allocate(Op::NewArray(BasicType::Reference), &[class, length]);
        for index in 0..count {
            let (access, index) = (element_access(BasicType::Reference), self.int(index as i32));
            let (element, _) = self.load_variable(access, &[original, index]);
            self.store_variable(access, &[copy, index], element);
        }
        Some(copy)
    }

    pub(super) fn new_object_array(&mut self, index: u16, length: Value) -> Step<Value> {
        let class = match self.resolved_class(index).and_then(|component| self.answers.array_class(component)) {
            Some(class) => self.symbol(Symbol::Class(class)),
            None => self.link()?,
        };
        Ok(self.allocate(Op::NewArray(BasicType::Reference), &[class, length]))
    }

    pub(super) fn new_multi_array(&mut self, index: u16, lengths: &[Value]) -> Step<Value> {
        let class = self.class_operand(index)?;
        for (position, &length) in (1..).zip(lengths) {
            let offset = self.layout.thread.extra_arguments + 8 * position;
            self.store(Access::new(Base::Thread, offset, BasicType::Int), &[], length);
        }
        let args = [class, self.int(lengths.len() as i32)];
        let array = self.throwing_call(Callee::Helper(Helper::NewMultiArray), &args, Kind::Reference, Resume::At);
        self.set_new_type(array, class);
        Ok(array)
    }
}
