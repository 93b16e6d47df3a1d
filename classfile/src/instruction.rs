//! The instruction set in normal form: no short or wide variants, and absolute branch targets.

use crate::reader::i32_at;
use crate::{BasicType, Kind};

const _: () = assert!(size_of::<Option<Instruction>>() == 8);

/// A decoded instruction. A `u32` is a branch target; a `u16` is a local's slot or a pool index.
///
/// It fits in a register. Copying a larger one just after its fields were written would stall the processor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Nop,
    NullConst,
    IntConst(i32),
    LongConst(u8),
    FloatConst(u8),
    DoubleConst(u8),
    /// `ldc`, `ldc_w` and `ldc2_w`.
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    /// `iinc`: the slot and the amount.
    Increment(u16, i16),
    /// `Byte` stands for boolean arrays too.
    ArrayLoad(BasicType),
    /// `Byte` stands for boolean arrays too.
    ArrayStore(BasicType),
    Stack(StackOp),
    /// The right operand of a shift is always an int.
    Binary(BinaryOp, Kind),
    Negate(Kind),
    /// From, to.
    Convert(Kind, BasicType),
    /// `lcmp`, `fcmpl`, `fcmpg`, `dcmpl` and `dcmpg`. Longs have `NanIs::Less`.
    Compare(Kind, NanIs),
    /// Compares an int with zero.
    If(Condition, u32),
    IfIntCompare(Condition, u32),
    /// The condition is `Eq` or `Ne`.
    IfRefCompare(Condition, u32),
    /// `Eq` for `ifnull`, `Ne` for `ifnonnull`.
    IfNull(Condition, u32),
    Goto(u32),
    Jsr(u32),
    Ret(u16),
    /// Its own bci, for [`Code::switch`](crate::Code::switch).
    Switch(u32),
    /// `None` returns void.
    Return(Option<Kind>),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    /// `newarray`, of a primitive type.
    NewArray(BasicType),
    /// `anewarray`: the class of the elements.
    NewObjectArray(u16),
    /// The class of the array, and how many lengths are on the stack.
    MultiNewArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction {
    /// Whether the next instruction can follow directly. That after a `jsr` is reached only by `ret`.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }

    /// The pool index of the field, method or call site that it uses.
    pub fn member(&self) -> Option<u16> {
        use Instruction::{GetField, GetStatic, Invoke, PutField, PutStatic};
        match *self {
            Invoke(_, index) | GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) => Some(index),
            _ => None,
        }
    }

    /// The target of a conditional branch, `goto` or `jsr`.
    #[inline]
    pub fn branch_target(&self) -> Option<u32> {
        match *self {
            Self::If(_, target)
            | Self::IfIntCompare(_, target)
            | Self::IfRefCompare(_, target)
            | Self::IfNull(_, target)
            | Self::Goto(target)
            | Self::Jsr(target) => Some(target),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    #[inline]
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

/// What a floating-point comparison gives when an operand is NaN: -1 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NanIs {
    Less,
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    #[inline]
    pub fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// An instruction that rearranges the operand stack by slots, whatever their types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StackOp {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

/// What a [`StackOp`] does to a stack that has one entry per value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shuffle {
    /// How many values come off the stack.
    pub pops: usize,
    /// The values that go back, first to last, as indices into those taken off, of which 0 was the deepest.
    pub pushes: &'static [u8],
}

impl StackOp {
    /// The effect on values, given their kinds from the top of the stack downwards. `None` if the stack is too
    /// shallow or a long or double would be split, which verification rules out.
    #[inline]
    pub fn shuffle(self, mut from_top: impl Iterator<Item = Kind>) -> Option<Shuffle> {
        let mut values_in = |slots: usize| {
            let (mut values, mut filled) = (0, 0);
            while filled < slots {
                filled += from_top.next().filter(|&kind| kind != Kind::Top)?.slots();
                values += 1;
            }
            (filled == slots).then_some(values)
        };
        let (top_slots, slots_below) = match self {
            Self::Pop | Self::Dup => (1, 0),
            Self::Pop2 | Self::Dup2 => (2, 0),
            Self::DupX1 | Self::Swap => (1, 1),
            Self::DupX2 => (1, 2),
            Self::Dup2X1 => (2, 1),
            Self::Dup2X2 => (2, 2),
        };
        let (top, below) = (values_in(top_slots)?, values_in(slots_below)?);
        let pushes: &[u8] = match (self, top, below) {
            (Self::Pop | Self::Pop2, ..) => &[],
            (Self::Swap, ..) => &[1, 0],
            (_, 1, 0) => &[0, 0],
            (_, 1, 1) => &[1, 0, 1],
            (_, 1, _) => &[2, 0, 1, 2],
            (_, _, 0) => &[0, 1, 0, 1],
            (_, _, 1) => &[1, 2, 0, 1, 2],
            _ => &[2, 3, 0, 1, 2, 3],
        };
        Some(Shuffle { pops: top + below, pushes })
    }
}

impl Shuffle {
    /// Rearranges the top of `stack`, whose last entry is the top.
    #[inline]
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>) {
        let (top, base) = (stack.len(), stack.len() - self.pops);
        for &source in self.pushes {
            stack.push(stack[base + usize::from(source)]);
        }
        stack.drain(base..top);
    }
}

/// A view of a `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// From the default offset to the end of the instruction.
    pub(crate) operands: &'a [u8],
    pub(crate) bci: u32,
    pub(crate) is_table: bool,
}

impl Switch<'_> {
    /// Whether the keys are consecutive, as in a `tableswitch`.
    #[inline]
    pub fn is_table(self) -> bool {
        self.is_table
    }

    #[inline]
    pub fn default(self) -> u32 {
        self.target_at(0)
    }

    /// The number of cases, without the default.
    #[inline]
    pub fn len(self) -> usize {
        if self.is_table { (self.operands.len() - 12) / 4 } else { (self.operands.len() - 8) / 8 }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The key and target of one case.
    #[inline]
    pub fn case(self, index: usize) -> (i32, u32) {
        let position = self.target_position(index);
        let key =
            if self.is_table { i32_at(self.operands, 4) + index as i32 } else { i32_at(self.operands, position - 4) };
        (key, self.target_at(position))
    }

    /// The bci of the next instruction.
    pub(crate) fn end(self) -> u32 {
        (crate::decode::switch_operands(self.bci) + self.operands.len()) as u32
    }

    /// Where in the operands a case's branch offset is.
    #[inline]
    pub(crate) fn target_position(self, index: usize) -> usize {
        12 + index * if self.is_table { 4 } else { 8 }
    }

    /// Each `(key, target)`, in ascending order of keys.
    #[inline]
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + Clone {
        (0..self.len()).map(move |index| self.case(index))
    }

    #[inline]
    fn target_at(self, offset: usize) -> u32 {
        self.bci.wrapping_add_signed(i32_at(self.operands, offset))
    }
}
