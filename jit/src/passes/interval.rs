//! The least and the greatest value that an int or a long can have.

use cranelift_codegen::ir::condcodes::IntCC;
use rjvm_classfile::{BasicType, Kind};

use crate::ir::{BinaryOp, Graph, Op, UnaryOp, Value, width};

/// Wide enough for the sum or product of any two, so that wrapping can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn point(number: i64) -> Interval {
        Interval { low: number.into(), high: number.into() }
    }

    pub fn all(kind: Kind) -> Interval {
        Interval::signed(width(kind))
    }

    fn signed(bits: u32) -> Interval {
        Interval { low: -1 << (bits - 1), high: (1 << (bits - 1)) - 1 }
    }

    fn up_to(high: i128) -> Interval {
        Interval { low: 0, high }
    }

    fn of_type(ty: BasicType) -> Interval {
        match ty {
            BasicType::Boolean => Interval::up_to(u8::MAX.into()),
            BasicType::Char => Interval::up_to(u16::MAX.into()),
            _ => Interval::signed(8 * ty.size() as u32),
        }
    }

    fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn fits(self, kind: Kind) -> bool {
        Interval::all(kind).contains(self)
    }

    pub fn union(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn plus(self, other: Interval) -> Interval {
        Interval { low: self.low + other.low, high: self.high + other.high }
    }

    fn negated(self) -> Interval {
        Interval { low: -self.high, high: -self.low }
    }

    fn times(self, other: Interval) -> Interval {
        let [a, b, c, d] = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        Interval { low: a.min(b).min(c).min(d), high: a.max(b).max(c).max(d) }
    }

    /// What is left once a test against a value in `other` has held. If nothing is, the code cannot be reached, and
    /// any answer will do.
    pub fn given(self, code: IntCC, other: Interval) -> Interval {
        let Interval { low, high } = self;
        let (low, high) = match code {
            IntCC::Equal => (low.max(other.low), high.min(other.high)),
            IntCC::NotEqual if other.low == other.high => {
                (low + i128::from(low == other.low), high - i128::from(high == other.low))
            }
            IntCC::SignedLessThan => (low, high.min(other.high - 1)),
            IntCC::SignedLessThanOrEqual => (low, high.min(other.high)),
            IntCC::SignedGreaterThan => (low.max(other.low + 1), high),
            IntCC::SignedGreaterThanOrEqual => (low.max(other.low), high),
            IntCC::UnsignedLessThan if other.low >= 0 => (low.max(0), high.min(other.high - 1)),
            IntCC::UnsignedLessThanOrEqual if other.low >= 0 => (low.max(0), high.min(other.high)),
            IntCC::UnsignedGreaterThan if low >= 0 => (low.max(other.low.max(0) + 1), high),
            _ => (low, high),
        };
        if low <= high { Interval { low, high } } else { self }
    }

    /// For a node with an integer result, given the intervals of its integer arguments.
    pub fn of_node(graph: &Graph, value: Value, of: impl Fn(Value) -> Interval) -> Option<Interval> {
        let node = &graph.nodes[value];
        let (args, bits) = (&node.args[..], width(node.kind));
        let interval = match node.op {
            Op::Load(access) if access.is_array_length() => Interval::up_to(i32::MAX.into()),
            Op::Load(access) => Interval::of_type(access.ty),
            Op::Compare(_) | Op::IsSubtype | Op::Unary(UnaryOp::Convert(BasicType::Boolean)) => Interval::up_to(1),
            Op::Select(_) => of(args[2]).union(of(args[3])),
            Op::Unary(UnaryOp::Convert(to)) => {
                let operand = matches!(graph.kind(args[0]), Kind::Int | Kind::Long).then(|| of(args[0]));
                operand.filter(|&operand| Interval::of_type(to).contains(operand)).unwrap_or(Interval::of_type(to))
            }
            Op::Unary(UnaryOp::BitCount | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros) => {
                Interval::up_to(bits.into())
            }
            Op::Unary(UnaryOp::Negate) => of(args[0]).negated(),
            Op::Unary(UnaryOp::Abs) => Interval::up_to(of(args[0]).union(of(args[0]).negated()).high),
            Op::Binary(BinaryOp::ThreeWay(_)) => Interval { low: -1, high: 1 },
            Op::Binary(op) => Interval::of_binary(op, bits, of(args[0]), of(args[1]))?,
            _ => return None,
        };
        interval.fits(node.kind).then_some(interval)
    }

    fn of_binary(op: BinaryOp, bits: u32, a: Interval, b: Interval) -> Option<Interval> {
        use BinaryOp::*;
        let distance = (b.low == b.high).then_some(b.low as u32 % bits);
        Some(match op {
            Add => a.plus(b),
            Sub => a.plus(b.negated()),
            Mul => a.times(b),
            Div | NaturalDiv if b.low > 0 => {
                Interval { low: (a.low / b.low).min(a.low / b.high), high: (a.high / b.low).max(a.high / b.high) }
            }
            Rem | NaturalRem => {
                let most = (b.high.max(-b.low) - 1).max(0);
                Interval { low: a.low.clamp(-most, 0), high: a.high.clamp(0, most) }
            }
            Shl => Interval { low: a.low << distance?, high: a.high << distance? },
            Ushr if a.low < 0 => Interval::up_to(((1 << bits) - 1) >> distance?),
            Shr | Ushr => match distance {
                Some(distance) => Interval { low: a.low >> distance, high: a.high >> distance },
                None => a.union(Interval::point(0)),
            },
            And => Interval::up_to([a, b].into_iter().filter(|mask| mask.low >= 0).map(|mask| mask.high).min()?),
            Or | Xor if a.low >= 0 && b.low >= 0 => {
                Interval::up_to((1 << (i128::BITS - a.high.max(b.high).leading_zeros())) - 1)
            }
            Min => Interval { low: a.low.min(b.low), high: a.high.min(b.high) },
            Max => Interval { low: a.low.max(b.low), high: a.high.max(b.high) },
            _ => return None,
        })
    }
}
