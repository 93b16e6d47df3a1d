//! What each node does to virtual objects, and what becomes of it.

use std::rc::Rc;

use rjvm_classfile::{BasicType, Kind};
use smallvec::{SmallVec, smallvec};

use super::heap::{Field, Object, Status};
use super::{Flow, HOT_ESCAPE, Restart, Walk};
use crate::interface::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, BOX_VALUE, FIRST_FIELD, lowest_cached_box};
use crate::ir::{Access, Base, BinaryOp, Block, Node, Op, Region, State, Test, UnaryOp, Value, Values};
use crate::passes::boxes::CACHED_BOX;
use crate::{Constant, Shape, Symbol};

impl Flow {
    fn note_restart(&mut self, state: Option<State>) {
        let restart = Restart { state: state.expect("the node has a state"), heap: self.heap.clone() };
        let first = self.restarts.take().map_or_else(|| restart.clone(), |[first, _]| first);
        self.restarts = Some([first, restart]);
    }

    fn object_mut(&mut self, name: Value) -> &mut Object {
        Rc::make_mut(&mut self.heap).object_mut(name)
    }
}

impl Walk<'_> {
    pub(super) fn visit(&mut self, flow: &mut Flow, value: Value) {
        let Node { op, state, .. } = self.graph.nodes[value];
        let mut args = self.resolved_args(flow, value);
        let can_be_repeated = op.resumes_before() && !self.guards_an_effect(op, &args);
        if can_be_repeated {
            flow.note_restart(state);
        }
        let is_on_virtual = args.first().is_some_and(|&first| self.is_virtual(first));
        let is_removed = match op {
            Op::Checkpoint => true,
            Op::New(_) | Op::NewArray(_) | Op::Box(_) => self.allocate(flow, value, &args),
            Op::Load(access) if is_on_virtual => self.load(flow, value, access, &args),
            Op::Store(access) if is_on_virtual => self.store(flow, access, &args),
            Op::ClassOf if is_on_virtual => {
                let class = Symbol::Class(flow.heap.object(args[0]).class);
                self.aliases[value] = Some(self.graph.make_symbol(class));
                true
            }
            Op::MonitorEnter | Op::MonitorExit if is_on_virtual => lock(flow, op, args[0], state),
            Op::Guard(test, _) => self.decide(flow, test, &mut args) == Some(true),
            Op::Compare(test) | Op::Select(test) => self.decide(flow, test, &mut args).is_some_and(|holds| {
                let result = args.get(if holds { 2 } else { 3 }).copied();
                self.aliases[value] = Some(result.unwrap_or_else(|| self.int(holds.into())));
                true
            }),
            _ => false,
        };
        if is_removed {
            return;
        }
        self.keep(flow, value, args);
        self.rewrite_of(flow.block).nodes.push(value);
        if !can_be_repeated && !op.is_removable() && !matches!(op, Op::Load(_)) {
            flow.restarts = None;
        }
        if op == Op::MonitorEnter {
            flow.note_restart(state);
        }
    }

    /// A guard that a copy or a leaf has done its work has the state before the call, which holds only if it has not.
    fn guards_an_effect(&self, op: Op, args: &[Value]) -> bool {
        let has_effect = |tested: Op| matches!(tested, Op::Call(_)) && !tested.is_removable() && !tested.is_safepoint();
        matches!(op, Op::Guard(..)) && has_effect(self.graph.nodes[args[0]].op)
    }

    /// Returns the successors that can be reached.
    pub(super) fn visit_terminator(&mut self, flow: &mut Flow) -> SmallVec<[Block; 2]> {
        let data = &self.graph.blocks[flow.block];
        let (value, successors) = (data.terminator(), data.successors.clone());
        let mut args = self.resolved_args(flow, value);
        let target = match self.graph.nodes[value].op {
            Op::Goto => Some(successors[0]),
            Op::Branch(test) => self.decide(flow, test, &mut args).map(|holds| successors[usize::from(!holds)]),
            _ => None,
        };
        match target {
            // The merge fills in the arguments.
            Some(target) => self.rewrite_of(flow.block).jump = Some((target, Values::new())),
            None => self.keep(flow, value, args),
        }
        target.map_or(successors, |target| smallvec![target])
    }

    fn resolved_args(&self, flow: &Flow, value: Value) -> Values {
        self.graph.nodes[value].args.iter().map(|&arg| self.resolve(&flow.heap, arg)).collect()
    }

    /// The node stays, and so its arguments have to exist.
    fn keep(&mut self, flow: &mut Flow, value: Value, mut args: Values) {
        args.iter_mut().for_each(|arg| *arg = self.materialize(flow, *arg));
        let state = self.graph.nodes[value].state.map(|state| self.describe(&flow.heap, state));
        let node = &self.graph.nodes[value];
        if node.args != args || node.state != state {
            self.edits.push((value, Node { op: node.op, kind: node.kind, args, state }));
        }
    }

    fn allocate(&mut self, flow: &mut Flow, value: Value, args: &[Value]) -> bool {
        let Some((class, shape)) = self.tracking.candidate(value).filter(|_| !self.lessons.kept.contains(&value))
        else {
            return false;
        };
        let mut object =
            Object { class, shape, fields: SmallVec::new(), locks: 0, nullable_since: None, is_merged: false };
        if let Op::Box(ty) = self.graph.nodes[value].op {
            object.set(Field { offset: BOX_VALUE as u32, ty, region: Region::Unknown }, args[1]);
        }
        self.names.insert(value);
        self.savings.insert(value, HOT_ESCAPE * self.graph.blocks[flow.block].frequency);
        Rc::make_mut(&mut flow.heap).set(value, Status::Virtual(Rc::new(object)));
        true
    }

    /// The field that an access is to, if it is to exactly one that is known.
    fn field(&mut self, object: &Object, access: Access, args: &[Value]) -> Option<Field> {
        let scaled = match access.index_shift {
            Some(shift) => u32::try_from(self.graph.integer(args[1])?).ok()?.checked_mul(1 << shift)?,
            None => 0,
        };
        let field = Field { offset: scaled.checked_add_signed(access.offset)?, ty: access.ty, region: access.region };
        let size = access.ty.size() as u32;
        let is_declared = match object.shape {
            Shape::Instance(end) => access.index_shift.is_none() && (FIRST_FIELD..end).contains(&field.offset),
            Shape::Array(element, length) => {
                let is_of_type = element == access.ty || (element, access.ty) == (BasicType::Boolean, BasicType::Byte);
                is_of_type && access.offset == ARRAY_ELEMENTS && scaled < length * size && scaled % size == 0
            }
            Shape::Box => false,
        };
        // `Unsafe` may reach anything, so it is followed only to what has been accessed in the usual way.
        let mut is_known = || {
            let known = object.fields.iter().find(|entry| entry.0 == field && field != Field::IS_NULL);
            if let Some((Field { region: Region::Field(id), .. }, _)) = known {
                self.graph.movable_fields.remove(id);
            }
            known.is_some()
        };
        (access.base == Base::Object && (is_declared || is_known())).then_some(field)
    }

    fn load(&mut self, flow: &Flow, value: Value, access: Access, args: &[Value]) -> bool {
        let object = flow.heap.object(args[0]);
        let result = match (object.shape, self.field(object, access, args)) {
            (_, Some(field)) => self.content(&flow.heap, object, field),
            (Shape::Array(_, length), _) if access.region == Region::Immutable && access.offset == ARRAY_LENGTH => {
                self.int(length as i32)
            }
            _ => return false,
        };
        self.aliases[value] = Some(result);
        true
    }

    fn store(&mut self, flow: &mut Flow, access: Access, args: &[Value]) -> bool {
        let object = flow.heap.object(args[0]);
        let Some(field) = self.field(object, access, args).filter(|_| !object.is_box()) else { return false };
        let mut stored = args[access.address_args()];
        let narrowing = Op::Unary(UnaryOp::Convert(access.ty));
        let is_narrow = matches!(access.ty, BasicType::Byte | BasicType::Short | BasicType::Char);
        let fits = matches!(self.graph.integer(stored), Some(0..=127)) || self.graph.nodes[stored].op == narrowing;
        if is_narrow && !fits {
            stored = self.emit(flow, narrowing, Kind::Int, &[stored], None);
        }
        flow.object_mut(args[0]).set(field, stored);
        true
    }

    /// Whether a test of the first two arguments holds, if that is known. If not, it may get simpler arguments.
    fn decide(&mut self, flow: &Flow, test: Test, args: &mut [Value]) -> Option<bool> {
        let (left, right) = if self.is_virtual(args[1]) { (args[1], args[0]) } else { (args[0], args[1]) };
        if left == right {
            return test.holds(0, 0);
        }
        if !self.is_virtual(left) {
            return match (self.graph.nodes[left].op, self.graph.nodes[right].op) {
                (Op::Symbol(_), Op::Symbol(_)) => test.holds(0, 1),
                _ => test.holds(self.graph.integer(left)?, self.graph.integer(right)?),
            };
        }
        let object = flow.heap.object(left);
        let is_unique = |object: &Object| object.nullable_since.is_none() && !object.is_box();
        let is_null = self.graph.constant(right) == Some(Constant::Null);
        if is_null && object.nullable_since.is_some() {
            (args[0], args[1]) = (self.content(&flow.heap, object, Field::IS_NULL), self.int(1));
            return None;
        }
        if object.is_box() && object.nullable_since.is_none() && !is_null && !self.is_virtual(right) {
            (args[0], args[1]) = (self.is_cached_as(flow, left, right), self.int(1));
            return None;
        }
        let differ = is_null || is_unique(object) || self.is_virtual(right) && is_unique(flow.heap.object(right));
        test.holds(0, 1).filter(|_| differ)
    }

    /// 1 if a virtual box is this object, which it can be only by being in the cache. Hash tables ask before `equals`.
    fn is_cached_as(&mut self, flow: &Flow, name: Value, other: Value) -> Value {
        let (field, value) = flow.heap.object(name).fields[0];
        let (kind, args) = (field.ty.kind(), &self.graph.nodes[name].args);
        let (cache, length, zero) = (args[2], args[3], self.int(0));
        let bias = self.graph.make_integer(kind, (-lowest_cached_box(field.ty)).into());
        let index = self.emit(flow, Op::Binary(BinaryOp::Add), kind, &[value, bias], None);
        let narrow = match kind {
            Kind::Long => self.emit(flow, Op::Unary(UnaryOp::Convert(BasicType::Int)), Kind::Int, &[index], None),
            _ => index,
        };
        let safe = self.emit(flow, Op::Select(Test::BELOW), Kind::Int, &[index, length, narrow, zero], None);
        let cached = self.emit(flow, Op::Load(CACHED_BOX), Kind::Reference, &[cache, safe], None);
        let is_same = self.emit(flow, Op::Compare(Test::EQ), Kind::Int, &[cached, other], None);
        self.emit(flow, Op::Select(Test::BELOW), Kind::Int, &[index, length, is_same, zero], None)
    }
}

/// No other thread can see a virtual object, so locking it is only counted.
fn lock(flow: &mut Flow, op: Op, name: Value, state: Option<State>) -> bool {
    let object = flow.heap.object(name);
    let count = object.locks.checked_add_signed(if op == Op::MonitorEnter { 1 } else { -1 });
    let Some(count) = count.filter(|_| !object.is_box()) else { return false };
    flow.object_mut(name).locks = count;
    if op == Op::MonitorEnter {
        flow.note_restart(state);
    }
    true
}
