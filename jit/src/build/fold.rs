//! Arithmetic, with constants folded, identities applied, and division by a constant turned into multiplication.

use rjvm_classfile::{BasicType, Kind};

use super::Builder;
use crate::Constant;
use crate::ir::{BinaryOp, Op, UnaryOp, Value};

fn width(kind: Kind) -> u32 {
    if kind == Kind::Long { 64 } else { 32 }
}

impl Builder<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let operand_kind = self.graph.kind(left);
        let kind = if matches!(op, BinaryOp::ThreeWay(_)) { Kind::Int } else { operand_kind };
        if !matches!(operand_kind, Kind::Int | Kind::Long) {
            return self.pure(Op::Binary(op), kind, &[left, right]);
        }
        let order = |value: Value| (self.graph.constant(value).is_some(), value);
        let (left, right) =
            if op.is_commutative() && order(left) > order(right) { (right, left) } else { (left, right) };
        let simpler = match (self.graph.integer(left), self.graph.integer(right)) {
            (Some(x), Some(y)) => evaluate(op, operand_kind, x, y).map(|result| self.integer(kind, result)),
            (None, Some(constant)) => self.with_constant(op, left, constant),
            _ => None,
        };
        simpler.unwrap_or_else(|| self.pure(Op::Binary(op), kind, &[left, right]))
    }

    /// An operation whose right operand is a constant of the kind that it needs.
    pub(super) fn binary_with(&mut self, op: BinaryOp, left: Value, constant: i64) -> Value {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr);
        let right = self.integer(if is_shift { Kind::Int } else { self.graph.kind(left) }, constant);
        self.binary(op, left, right)
    }

    fn with_constant(&mut self, op: BinaryOp, x: Value, constant: i64) -> Option<Value> {
        use BinaryOp::*;
        let kind = self.graph.kind(x);
        let is_low_mask = constant > 0 && constant & constant.wrapping_add(1) == 0;
        Some(match (op, constant) {
            (Add | Or | Xor, 0) | (Mul | Div, 1) | (And, -1) => x,
            (Shl | Shr | Ushr, _) if constant & i64::from(width(kind) - 1) == 0 => x,
            (And, _) if is_low_mask && self.maximum(x).is_some_and(|maximum| maximum <= constant) => x,
            (Mul | And, 0) | (Rem, 1 | -1) => self.zero(kind),
            (Mul | Div, -1) => self.unary(UnaryOp::Negate, x),
            (Mul, 2..) if constant.count_ones() == 1 => self.binary_with(Shl, x, constant.trailing_zeros().into()),
            (Sub, _) => self.binary_with(Add, x, constant.wrapping_neg()),
            (Add, _) => {
                let inner = &self.graph.nodes[x];
                let earlier = (inner.op == Op::Binary(Add)).then(|| self.graph.integer(inner.args[1]))??;
                self.binary_with(Add, inner.args[0], earlier.wrapping_add(constant))
            }
            (Div, _) if constant != 0 => self.divide_by(x, constant),
            (Rem, _) if constant != 0 => {
                let quotient = self.divide_by(x, constant);
                let product = self.binary_with(Mul, quotient, constant);
                self.binary(Sub, x, product)
            }
            _ => return None,
        })
    }

    /// For a divisor other than 0, 1 and -1 (Granlund and Montgomery, 1994).
    fn divide_by(&mut self, x: Value, divisor: i64) -> Value {
        use BinaryOp::*;
        let kind = self.graph.kind(x);
        let (bits, magnitude) = (i64::from(width(kind)), divisor.unsigned_abs());
        let log = i64::from(u64::BITS - (magnitude - 1).leading_zeros());
        let sign = self.binary_with(Shr, x, bits - 1);
        let quotient = if magnitude.is_power_of_two() {
            let bias = self.binary_with(Ushr, sign, bits - log);
            let biased = self.binary(Add, x, bias);
            self.binary_with(Shr, biased, log)
        } else {
            let multiplier = ((1u128 << (bits + log - 1)) / u128::from(magnitude) + 1) as i64;
            let floor = if kind == Kind::Long {
                // The multiplier has its top bit set, so as a signed number it falls short by 2^64.
                let high = self.binary_with(MultiplyHigh, x, multiplier);
                let corrected = self.binary(Add, high, x);
                self.binary_with(Shr, corrected, log - 1)
            } else {
                let wide = self.convert(x, BasicType::Long);
                let product = self.binary_with(Mul, wide, multiplier);
                let shifted = self.binary_with(Shr, product, bits + log - 1);
                self.convert(shifted, BasicType::Int)
            };
            self.binary(Sub, floor, sign)
        };
        if divisor < 0 { self.unary(UnaryOp::Negate, quotient) } else { quotient }
    }

    /// An operation whose result has the kind of its operand.
    pub(super) fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let kind = self.graph.kind(x);
        match (op, self.graph.integer(x)) {
            (UnaryOp::Negate, Some(number)) => self.integer(kind, number.wrapping_neg()),
            _ => self.pure(Op::Unary(op), kind, &[x]),
        }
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
        if let Some(number) = self.graph.integer(x) {
            return self.constant(match to {
                BasicType::Boolean => Constant::Int(number as i32 & 1),
                BasicType::Byte => Constant::Int((number as i8).into()),
                BasicType::Short => Constant::Int((number as i16).into()),
                BasicType::Char => Constant::Int((number as u16).into()),
                BasicType::Long => Constant::Long(number),
                BasicType::Float => Constant::Float((number as f32).to_bits()),
                BasicType::Double => Constant::Double((number as f64).to_bits()),
                _ => Constant::Int(number as i32),
            });
        }
        let node = &self.graph.nodes[x];
        let is_widened = node.op == Op::Unary(UnaryOp::Convert(BasicType::Long));
        if to == BasicType::Int && is_widened && self.graph.kind(node.args[0]) == Kind::Int {
            return node.args[0];
        }
        self.pure(Op::Unary(UnaryOp::Convert(to)), to.kind(), &[x])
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
