//! Constant folding and algebraic identities, for the builder and the passes alike.

use rjvm_classfile::{BasicType, Kind};
use smallvec::smallvec;

use super::{BinaryOp, Block, Graph, Op, Test, UnaryOp, Value, Values};
use crate::{Constant, Symbol};

pub enum Folded {
    /// No node is needed.
    Value(Value),
    /// The simplest node that does the same.
    Node(Op, Values),
}

/// The bits of an int or a long.
pub fn width(kind: Kind) -> u32 {
    if kind == Kind::Long { 64 } else { 32 }
}

impl Graph {
    /// Simplifies a node that has a result of this kind, by looking at its arguments alone.
    pub fn fold(&mut self, op: Op, kind: Kind, args: &[Value]) -> Folded {
        let simpler = match (op, args) {
            (Op::Binary(op), &[left, right]) if matches!(self.kind(left), Kind::Int | Kind::Long) => {
                Some(self.fold_binary(op, kind, left, right))
            }
            (Op::Unary(UnaryOp::Negate), &[x]) => {
                self.integer(x).map(|number| Folded::Value(self.make_integer(kind, number.wrapping_neg())))
            }
            (Op::Unary(UnaryOp::Convert(to)), &[x]) => self.fold_conversion(x, to).map(Folded::Value),
            (Op::Compare(test), &[left, right]) => {
                self.fold_test(test, left, right).map(|holds| Folded::Value(self.make_integer(kind, holds.into())))
            }
            (Op::Select(test), &[left, right, yes, no]) => {
                let holds = if yes == no { Some(true) } else { self.fold_test(test, left, right) };
                holds.map(|holds| Folded::Value(if holds { yes } else { no }))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| Folded::Node(op, args.into()))
    }

    /// Decides a test of a value with itself, of two integer constants, of two classes, or of null and a constant object.
    pub fn fold_test(&self, test: Test, left: Value, right: Value) -> Option<bool> {
        match (self.nodes[left].op, self.nodes[right].op) {
            _ if left == right => test.holds(0, 0),
            (Op::Const(Constant::Null), Op::Const(_))
            | (Op::Const(_), Op::Const(Constant::Null))
            | (Op::Symbol(Symbol::Class(_)), Op::Symbol(Symbol::Class(_))) => {
                matches!(test, Test::EQ | Test::NE).then_some(test == Test::NE)
            }
            _ => test.holds(self.integer(left)?, self.integer(right)?),
        }
    }

    /// An integer as the sum of another value and a constant, which may be 0.
    pub fn split_offset(&self, value: Value) -> (Value, i64) {
        let node = &self.nodes[value];
        let offset = (node.op == Op::Binary(BinaryOp::Add)).then(|| self.integer(node.args[1])).flatten();
        offset.map_or((value, 0), |offset| (node.args[0], offset))
    }

    fn fold_binary(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Folded {
        let order = |value: Value| (self.constant(value).is_some(), value);
        let (left, right) =
            if op.is_commutative() && order(left) > order(right) { (right, left) } else { (left, right) };
        let simpler = match (self.integer(left), self.integer(right)) {
            (Some(x), Some(y)) => {
                evaluate(op, self.kind(left), x, y).map(|result| Folded::Value(self.make_integer(kind, result)))
            }
            (None, Some(constant)) => self.fold_with_constant(op, left, constant),
            (Some(0), None) if op == BinaryOp::Sub => Some(Folded::Node(Op::Unary(UnaryOp::Negate), smallvec![right])),
            _ if matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr) => {
                self.unmasked_distance(right, kind).map(|distance| self.fold_binary(op, kind, left, distance))
            }
            _ if op == BinaryOp::Or => self.fold_rotation(left, right).or_else(|| self.fold_rotation(right, left)),
            _ => None,
        };
        simpler.unwrap_or_else(|| Folded::Node(Op::Binary(op), smallvec![left, right]))
    }

    /// The `n` of `n & mask`, if the mask keeps all the bits that a shift looks at.
    fn unmasked_distance(&self, distance: Value, shifted: Kind) -> Option<Value> {
        let (node, used) = (&self.nodes[distance], i64::from(width(shifted) - 1));
        (node.op == Op::Binary(BinaryOp::And) && self.integer(node.args[1])? & used == used).then(|| node.args[0])
    }

    /// `x << n | x >>> -n`
    fn fold_rotation(&self, high: Value, low: Value) -> Option<Folded> {
        let (high, low) = (&self.nodes[high], &self.nodes[low]);
        if (high.op, low.op) != (Op::Binary(BinaryOp::Shl), Op::Binary(BinaryOp::Ushr)) || high.args[0] != low.args[0] {
            return None;
        }
        let is_whole_turn = |distance: i64| distance % i64::from(width(high.kind)) == 0;
        let bare = |distance: Value| self.unmasked_distance(distance, high.kind).unwrap_or(distance);
        let is_opposite = |a: Value, b: Value| match (self.nodes[a].op, &self.nodes[a].args[..]) {
            (Op::Unary(UnaryOp::Negate), &[x]) => bare(x) == b,
            (Op::Binary(BinaryOp::Sub), &[bits, x]) => bare(x) == b && self.integer(bits).is_some_and(is_whole_turn),
            _ => self.integer(a).zip(self.integer(b)).is_some_and(|(a, b)| is_whole_turn(a + b)),
        };
        let rotates = is_opposite(high.args[1], low.args[1]) || is_opposite(low.args[1], high.args[1]);
        rotates.then(|| Folded::Node(Op::Binary(BinaryOp::RotateLeft), high.args.clone()))
    }

    fn fold_with_constant(&mut self, op: BinaryOp, x: Value, constant: i64) -> Option<Folded> {
        use BinaryOp::*;
        let kind = self.kind(x);
        let (op, x, constant) = match (op, constant) {
            (Add | Or | Xor, 0) | (Mul | Div, 1) | (And, -1) => return Some(Folded::Value(x)),
            (Shl | Shr | Ushr, _) if constant & i64::from(width(kind) - 1) == 0 => return Some(Folded::Value(x)),
            (Mul | And, 0) | (Rem, 1 | -1) => return Some(Folded::Value(self.make_integer(kind, 0))),
            (Mul | Div, -1) => return Some(Folded::Node(Op::Unary(UnaryOp::Negate), smallvec![x])),
            (Mul, 2..) if constant.count_ones() == 1 => (Shl, x, constant.trailing_zeros().into()),
            (Sub, _) => (Add, x, constant.wrapping_neg()),
            (Add, _) => {
                let (inner, earlier) = Some(self.split_offset(x)).filter(|&(inner, _)| inner != x)?;
                (Add, inner, earlier.wrapping_add(constant))
            }
            _ => return None,
        };
        let right = self.make_operand(op, x, constant);
        Some(self.fold_binary(op, kind, x, right))
    }

    /// A constant of the kind that an operation on `left` needs on its right.
    pub fn make_operand(&mut self, op: BinaryOp, left: Value, constant: i64) -> Value {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr);
        self.make_integer(if is_shift { Kind::Int } else { self.kind(left) }, constant)
    }

    fn fold_conversion(&mut self, x: Value, to: BasicType) -> Option<Value> {
        if let Some(number) = self.integer(x) {
            return Some(self.make_constant(match to {
                BasicType::Boolean => Constant::Int(number as i32 & 1),
                BasicType::Byte => Constant::Int((number as i8).into()),
                BasicType::Short => Constant::Int((number as i16).into()),
                BasicType::Char => Constant::Int((number as u16).into()),
                BasicType::Long => Constant::Long(number),
                BasicType::Float => Constant::Float((number as f32).to_bits()),
                BasicType::Double => Constant::Double((number as f64).to_bits()),
                _ => Constant::Int(number as i32),
            }));
        }
        let node = &self.nodes[x];
        let is_widened = node.op == Op::Unary(UnaryOp::Convert(BasicType::Long));
        (to == BasicType::Int && is_widened && self.kind(node.args[0]) == Kind::Int).then(|| node.args[0])
    }
}

/// Adds folded arithmetic to the end of a block that has no terminator yet.
pub struct Emitter<'g> {
    pub graph: &'g mut Graph,
    pub block: Block,
}

impl Emitter<'_> {
    pub fn emit(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        match self.graph.fold(op, kind, args) {
            Folded::Value(value) => value,
            Folded::Node(op, args) => self.graph.append(self.block, op, kind, &args),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), self.graph.kind(left), &[left, right])
    }

    pub fn binary_with(&mut self, op: BinaryOp, left: Value, constant: i64) -> Value {
        let right = self.graph.make_operand(op, left, constant);
        self.binary(op, left, right)
    }

    /// An int or a long as an integer of this kind.
    pub fn resize(&mut self, x: Value, kind: Kind) -> Value {
        let to = if kind == Kind::Long { BasicType::Long } else { BasicType::Int };
        if self.graph.kind(x) == kind { x } else { self.emit(Op::Unary(UnaryOp::Convert(to)), kind, &[x]) }
    }
}

/// Ints come sign-extended, and only the low bits of their results count.
fn evaluate(op: BinaryOp, kind: Kind, x: i64, y: i64) -> Option<i64> {
    let distance = y as u32 % width(kind);
    Some(match op {
        BinaryOp::Add => x.wrapping_add(y),
        BinaryOp::Sub => x.wrapping_sub(y),
        BinaryOp::Mul => x.wrapping_mul(y),
        BinaryOp::Div if y != 0 => x.wrapping_div(y),
        BinaryOp::Rem if y != 0 => x.wrapping_rem(y),
        BinaryOp::Shl => x << distance,
        BinaryOp::Shr => x >> distance,
        BinaryOp::Ushr if kind == Kind::Long => (x as u64 >> distance) as i64,
        BinaryOp::Ushr => (x as u32 >> distance).into(),
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Min => x.min(y),
        BinaryOp::Max => x.max(y),
        BinaryOp::ThreeWay(_) => x.cmp(&y) as i64,
        _ => return None,
    })
}
