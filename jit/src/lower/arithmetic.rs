//! Arithmetic, conversions and comparisons, with Java's results at the edges.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use rjvm_classfile::{BasicType, Kind, NanIs};

use super::places::Form;
use super::{Lowering, value_type};
use crate::Constant;
use crate::ir::{BinaryOp, Test, UnaryOp, Value};

impl Lowering<'_> {
    pub(super) fn test(&mut self, test: Test, left: Value, right: Value) -> cl::Value {
        if let (Test::Int(code), Some(Constant::Null)) = (test, self.graph.constant(right)) {
            let form = self.places[left].form().unwrap_or(Form::Register);
            let reference = self.in_form(left, form);
            let null = self.immediate(types::I64, 0);
            return self.cursor.ins().icmp(code, reference, null);
        }
        let is_reference = self.is_reference(left);
        let mut operands = [self.value(left), self.right_operand(right)];
        if is_reference {
            operands = operands.map(|reference| self.low_half(reference));
        }
        let [left, right] = operands;
        match test {
            Test::Int(code) => self.cursor.ins().icmp(code, left, right),
            Test::Float(code) => self.cursor.ins().fcmp(code, left, right),
        }
    }

    /// For an instruction that can take a constant of 32 bits.
    fn right_operand(&mut self, value: Value) -> cl::Value {
        match self.graph.integer(value).and_then(|number| i32::try_from(number).ok()) {
            Some(number) => self.immediate(value_type(self.graph.kind(value)), number),
            None => self.operand(value),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Value, kind: Kind) -> cl::Value {
        let x = self.value(operand);
        match op {
            UnaryOp::Convert(to) => self.convert(x, to),
            UnaryOp::BitCast => self.cursor.ins().bitcast(value_type(kind), MemFlagsData::new(), x),
            _ => self.operate_on(op, x),
        }
    }

    /// An operation that keeps its operand's type, which may be a vector.
    pub(super) fn operate_on(&mut self, op: UnaryOp, x: cl::Value) -> cl::Value {
        let is_float = self.type_of(x).lane_type().is_float();
        match op {
            UnaryOp::Convert(_) | UnaryOp::BitCast => unreachable!("{op:?} changes the type"),
            UnaryOp::Negate if is_float => self.cursor.ins().fneg(x),
            UnaryOp::Negate => self.cursor.ins().ineg(x),
            UnaryOp::Abs if is_float => self.cursor.ins().fabs(x),
            UnaryOp::Abs => self.cursor.ins().iabs(x),
            UnaryOp::Sqrt => self.cursor.ins().sqrt(x),
            UnaryOp::Floor => self.cursor.ins().floor(x),
            UnaryOp::Ceil => self.cursor.ins().ceil(x),
            UnaryOp::Rint => self.cursor.ins().nearest(x),
            UnaryOp::BitCount => self.cursor.ins().popcnt(x),
            UnaryOp::LeadingZeros => self.cursor.ins().clz(x),
            UnaryOp::TrailingZeros => self.cursor.ins().ctz(x),
            UnaryOp::ReverseBytes => self.cursor.ins().bswap(x),
        }
    }

    fn convert(&mut self, x: cl::Value, to: BasicType) -> cl::Value {
        let (from, ty) = (self.type_of(x), value_type(to.kind()));
        match to {
            BasicType::Boolean => self.cursor.ins().band_imm_u(x, 1),
            BasicType::Byte | BasicType::Short => {
                let narrow = self.cursor.ins().ireduce(if to == BasicType::Byte { types::I8 } else { types::I16 }, x);
                self.cursor.ins().sextend(ty, narrow)
            }
            BasicType::Char => self.cursor.ins().band_imm_u(x, 0xffff),
            _ => match (from.is_float(), ty.is_float(), from.bits() < ty.bits()) {
                (false, false, true) => self.cursor.ins().sextend(ty, x),
                (false, false, false) => self.cursor.ins().ireduce(ty, x),
                (false, true, _) => self.cursor.ins().fcvt_from_sint(ty, x),
                (true, false, _) => self.cursor.ins().fcvt_to_sint_sat(ty, x),
                (true, true, true) => self.cursor.ins().fpromote(ty, x),
                (true, true, false) => self.cursor.ins().fdemote(ty, x),
            },
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> cl::Value {
        use BinaryOp::*;
        let takes_constant = matches!(op, Add | And | Or | Xor | Shl | Shr | Ushr);
        let (x, y) = (self.value(left), if takes_constant { self.right_operand(right) } else { self.value(right) });
        match (op, self.graph.integer(right), self.graph.kind(left)) {
            (Mul, Some(factor @ 3..), _) => self.multiply(x, y, factor as u64),
            (Add, _, Kind::Int | Kind::Long) => self
                .add_to_multiple(x, right)
                .or_else(|| self.add_to_multiple(y, left))
                .unwrap_or_else(|| self.operate(op, x, y)),
            _ => self.operate(op, x, y),
        }
    }

    /// A shift and an addition give their result sooner than a multiplication.
    fn multiply(&mut self, x: cl::Value, y: cl::Value, factor: u64) -> cl::Value {
        let (op, power) = match factor {
            3 | 5 | 9 | 17 | 33 => (BinaryOp::Add, factor - 1),
            7 | 15 | 31 | 63 | 127 => (BinaryOp::Sub, factor + 1),
            _ => return self.cursor.ins().imul(x, y),
        };
        let shifted = self.cursor.ins().ishl_imm_u(x, i64::from(power.ilog2()));
        self.operate(op, shifted, x)
    }

    /// `(x << n) - x + y`, the step of a hash, as `(x << n) + (y - x)`, where both halves can run at once.
    fn add_to_multiple(&mut self, multiple: cl::Value, y: Value) -> Option<cl::Value> {
        let &[shifted, x] = self.made_by(multiple, cl::Opcode::Isub)? else { return None };
        (self.made_by(shifted, cl::Opcode::Ishl)?[0] == x).then(|| {
            let y = self.operand(y);
            let rest = self.cursor.ins().isub(y, x);
            self.cursor.ins().iadd(rest, shifted)
        })
    }

    /// Works on vectors too.
    pub(super) fn operate(&mut self, op: BinaryOp, x: cl::Value, y: cl::Value) -> cl::Value {
        let is_float = self.type_of(x).lane_type().is_float();
        match op {
            BinaryOp::Add if is_float => self.cursor.ins().fadd(x, y),
            BinaryOp::Sub if is_float => self.cursor.ins().fsub(x, y),
            BinaryOp::Mul if is_float => self.cursor.ins().fmul(x, y),
            BinaryOp::Div if is_float => self.cursor.ins().fdiv(x, y),
            BinaryOp::Min if is_float => self.cursor.ins().fmin(x, y),
            BinaryOp::Max if is_float => self.cursor.ins().fmax(x, y),
            BinaryOp::Add => self.cursor.ins().iadd(x, y),
            BinaryOp::Sub => self.cursor.ins().isub(x, y),
            BinaryOp::Mul => self.cursor.ins().imul(x, y),
            BinaryOp::Div => self.divide(x, y),
            BinaryOp::Rem => self.cursor.ins().srem(x, y),
            BinaryOp::NaturalDiv => self.cursor.ins().udiv(x, y),
            BinaryOp::NaturalRem => self.cursor.ins().urem(x, y),
            BinaryOp::Min => self.cursor.ins().smin(x, y),
            BinaryOp::Max => self.cursor.ins().smax(x, y),
            BinaryOp::Shl => self.cursor.ins().ishl(x, y),
            BinaryOp::Shr => self.cursor.ins().sshr(x, y),
            BinaryOp::Ushr => self.cursor.ins().ushr(x, y),
            BinaryOp::And => self.cursor.ins().band(x, y),
            BinaryOp::Or => self.cursor.ins().bor(x, y),
            BinaryOp::Xor => self.cursor.ins().bxor(x, y),
            BinaryOp::RotateLeft => self.cursor.ins().rotl(x, y),
            BinaryOp::RotateRight => self.cursor.ins().rotr(x, y),
            BinaryOp::MultiplyHigh => self.cursor.ins().smulhi(x, y),
            BinaryOp::UnsignedMultiplyHigh => self.cursor.ins().umulhi(x, y),
            BinaryOp::ThreeWay(nan) => self.three_way(x, y, nan),
        }
    }

    /// The processor traps on `MIN / -1`, where Java wraps.
    fn divide(&mut self, dividend: cl::Value, divisor: cl::Value) -> cl::Value {
        let (negate, done, ty) = (self.new_block(true), self.new_block(false), self.type_of(dividend));
        let is_minus_one = self.cursor.ins().icmp_imm_s(IntCC::Equal, divisor, -1);
        self.leave_if(is_minus_one, negate, &[]);
        let quotient = self.cursor.ins().sdiv(dividend, divisor);
        self.cursor.ins().jump(done, &[quotient.into()]);
        self.cursor.goto_bottom(negate);
        let negated = self.cursor.ins().ineg(dividend);
        self.cursor.ins().jump(done, &[negated.into()]);
        self.cursor.goto_bottom(done);
        self.cursor.func.dfg.append_block_param(done, ty)
    }

    fn three_way(&mut self, x: cl::Value, y: cl::Value, nan: NanIs) -> cl::Value {
        let [greater, less] = if self.type_of(x).is_float() {
            let codes = match nan {
                NanIs::Less => [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan],
                NanIs::Greater => [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan],
            };
            codes.map(|code| self.cursor.ins().fcmp(code, x, y))
        } else {
            [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|code| self.cursor.ins().icmp(code, x, y))
        };
        let difference = self.cursor.ins().isub(greater, less);
        self.cursor.ins().sextend(types::I32, difference)
    }
}
