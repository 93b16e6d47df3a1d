//! `Integer.valueOf` and its like, kept as one node so that a box that is only opened again can go.

use rjvm_classfile::{BasicType, MethodDescriptor};

use super::Builder;
use crate::interface::object::BOX_VALUE;
use crate::ir::{Op, Value};
use crate::{Constant, ConstantSource, MethodId, Symbol};

impl Builder<'_> {
    /// The result of a call, if it is to such a method.
    pub(super) fn new_box(&mut self, method: MethodId, args: &[Value]) -> Option<Value> {
        let info = self.answers.method(method);
        let field = (info.name == b"valueOf").then(|| self.answers.box_cache(method))??;
        let cache @ Constant::Object(_) = self.answers.constant_static(field)? else { return None };
        let ty = BasicType::of_descriptor(MethodDescriptor::new(info.descriptor).parameters().next()?);
        let (class, value) = (self.symbol(Symbol::Class(info.holder)), self.narrow(args[0], ty));
        let cache = self.folded(ConstantSource::Static(field), cache);
        let length = self.array_length(cache);
        let length = self.integer(ty.kind(), self.graph.integer(length)?);
        Some(self.allocate(Op::Box(ty), &[class, value, cache, length]))
    }

    /// What a field holds, if the object is such a box.
    pub(super) fn unboxed(&self, object: Value, offset: u32, ty: BasicType) -> Option<Value> {
        let node = &self.graph.nodes[object];
        (node.op == Op::Box(ty) && offset == BOX_VALUE as u32).then(|| node.args[1])
    }
}
