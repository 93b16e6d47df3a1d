//! Arithmetic, folded and numbered, and what is known of its results.

use rjvm_classfile::{BasicType, Kind};

use super::Builder;
use crate::ir::{BinaryOp, Folded, Op, UnaryOp, Value, width};

impl Builder<'_> {
    fn fold(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        match self.graph.fold(op, kind, args) {
            Folded::Value(value) => value,
            Folded::Node(Op::Binary(BinaryOp::And), args) if self.is_within_mask(args[0], args[1]) => args[0],
            Folded::Node(op, args) => self.pure(op, kind, &args),
        }
    }

    fn is_within_mask(&self, x: Value, mask: Value) -> bool {
        let low_mask = self.graph.integer(mask).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0);
        low_mask.is_some_and(|mask| self.maximum(x).is_some_and(|maximum| maximum <= mask))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let kind = if matches!(op, BinaryOp::ThreeWay(_)) { Kind::Int } else { self.graph.kind(left) };
        self.fold(Op::Binary(op), kind, &[left, right])
    }

    /// An operation whose right operand is a constant of the kind that it needs.
    pub(super) fn binary_with(&mut self, op: BinaryOp, left: Value, constant: i64) -> Value {
        let right = self.graph.make_operand(op, left, constant);
        self.binary(op, left, right)
    }

    /// An operation whose result has the kind of its operand.
    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        self.fold(Op::Unary(op), self.graph.kind(x), &[x])
    }

    /// An int as a variable of this type would hold it. Other values stay as they are.
    pub(super) fn narrow(&mut self, x: Value, ty: BasicType) -> Value {
        let limit = match ty {
            BasicType::Boolean => 1,
            BasicType::Byte => i8::MAX.into(),
            BasicType::Short => i16::MAX.into(),
            BasicType::Char => u16::MAX.into(),
            _ => return x,
        };
        let has_that_type = match self.graph.nodes[x].op {
            Op::Load(access) => access.ty == ty,
            op => op == Op::Unary(UnaryOp::Convert(ty)),
        };
        if has_that_type || self.maximum(x).is_some_and(|maximum| maximum <= limit) { x } else { self.convert(x, ty) }
    }

    pub(super) fn convert(&mut self, x: Value, to: BasicType) -> Value {
        self.fold(Op::Unary(UnaryOp::Convert(to)), to.kind(), &[x])
    }

    /// If an int or long is never negative, the most that it can be.
    pub(super) fn maximum(&self, x: Value) -> Option<i64> {
        let node = &self.graph.nodes[x];
        let constant = || self.graph.integer(node.args[1]);
        let of_type = |ty| match ty {
            BasicType::Boolean => Some(1),
            BasicType::Char => Some(u16::MAX.into()),
            _ => None,
        };
        match node.op {
            Op::Const(_) => self.graph.integer(x).filter(|&number| number >= 0),
            Op::Compare(_) | Op::IsSubtype => Some(1),
            Op::Param => self.knowledge.maxima.get(&x).copied(),
            Op::Load(access) => of_type(access.ty).or_else(|| self.knowledge.maxima.get(&x).copied()),
            Op::Unary(UnaryOp::Convert(ty)) => of_type(ty),
            Op::Binary(BinaryOp::And) => constant().filter(|&mask| mask >= 0),
            Op::Binary(BinaryOp::Ushr) => {
                let distance = constant()? as u32 % width(node.kind);
                (distance > 0).then(|| (u64::MAX >> (64 - width(node.kind) + distance)) as i64)
            }
            _ => None,
        }
    }
}
