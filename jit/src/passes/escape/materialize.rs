//! Allocating a virtual object where a path needs it, with all that it refers to.

use std::rc::Rc;

use rjvm_classfile::Kind;

use super::heap::{Field, Heap, Object, Status};
use super::{Flow, Walk};
use crate::interface::object::{ARRAY_ELEMENTS, element_shift};
use crate::ir::{Access, Base, Op, State, Value, Values};
use crate::{Constant, Shape};

impl Walk<'_> {
    /// What a field holds, resolved.
    pub(super) fn content(&mut self, heap: &Heap, object: &Object, field: Field) -> Value {
        match object.get(field) {
            Some(value) => self.resolve(heap, value),
            None => self.zero(field.ty.kind()),
        }
    }

    /// The value, which exists from here on if it was a virtual object.
    pub(super) fn materialize(&mut self, flow: &mut Flow, value: Value) -> Value {
        let value = self.resolve(&flow.heap, value);
        if !self.is_virtual(value) {
            return value;
        }
        let state = flow.restarts.as_ref().map(|[_, last]| self.describe(&last.heap, last.state));
        let (mut seen, mut names) = (Values::new(), Values::new());
        self.list_innermost_first(&flow.heap, value, &mut seen, &mut names);
        let mut cyclic = Vec::new();
        for name in names {
            let object = flow.heap.object(name).clone();
            self.judge_materialization(flow, name, &object, state);
            let real = self.allocate_now(flow, name, &object, state);
            Rc::make_mut(&mut flow.heap).set(name, Status::Real(real));
            for &(field, content) in object.fields.iter().filter(|_| !object.is_box()) {
                if self.is_virtual(self.resolve(&flow.heap, content)) {
                    cyclic.push((real, object.shape, field, content));
                } else {
                    self.initialize(flow, real, object.shape, field, content);
                }
            }
        }
        cyclic.into_iter().for_each(|(real, shape, field, content)| self.initialize(flow, real, shape, field, content));
        self.resolve(&flow.heap, value)
    }

    /// In this order each object is filled straight after its allocation, which needs no write barrier.
    fn list_innermost_first(&self, heap: &Heap, name: Value, seen: &mut Values, names: &mut Values) {
        seen.push(name);
        for content in heap.object(name).fields.iter().map(|entry| self.resolve(heap, entry.1)) {
            if self.is_virtual(content) && !seen.contains(&content) {
                self.list_innermost_first(heap, content, seen, names);
            }
        }
        names.push(name);
    }

    /// If the object cannot be made here, or not with a gain, the next walk will not come to this.
    fn judge_materialization(&mut self, flow: &Flow, name: Value, object: &Object, state: Option<State>) {
        if let Some(merge) = object.nullable_since {
            self.lessons.strict_merges.insert(merge);
        } else if object.locks > 0 || state.is_none() {
            self.lessons.kept.insert(name);
        } else if !object.is_merged {
            *self.savings.entry(name).or_default() -= self.graph.blocks[flow.block].frequency;
        }
    }

    fn allocate_now(&mut self, flow: &Flow, name: Value, object: &Object, state: Option<State>) -> Value {
        let (op, mut args) = (self.graph.nodes[name].op, self.graph.nodes[name].args.clone());
        if let Op::Box(_) = op {
            args[1] = object.fields[0].1;
        }
        self.emit(flow, op, Kind::Reference, &args, state)
    }

    fn initialize(&mut self, flow: &Flow, object: Value, shape: Shape, field: Field, content: Value) {
        let content = self.resolve(&flow.heap, content);
        if self.graph.constant(content) == Some(Constant::zero(field.ty.kind())) {
            return;
        }
        if let Shape::Array(..) = shape {
            let shift = element_shift(field.ty);
            let index = self.int((field.offset as i32 - ARRAY_ELEMENTS) >> shift);
            let access = Access::new(Base::Object, ARRAY_ELEMENTS, field.ty).indexed(shift).within(field.region);
            self.emit(flow, Op::Store(access), Kind::Top, &[object, index, content], None);
        } else {
            let access = Access::new(Base::Object, field.offset as i32, field.ty).within(field.region);
            self.emit(flow, Op::Store(access), Kind::Top, &[object, content], None);
        }
    }
}
