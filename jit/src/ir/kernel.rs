//! A vectorised loop: straight-line steps that work on several turns at once.
//!
//! The whole loop is one node of the graph, so no other part of the compiler ever sees a vector. Its first argument is
//! the number of turns, a long that is a positive multiple of [`Kernel::turns`]. Steps name the others by index.

use rjvm_classfile::BasicType;
use smallvec::{SmallVec, smallvec};

use super::{BinaryOp, Test, UnaryOp};

/// The size of a vector register.
pub const VECTOR_BYTES: usize = 16;

/// An index into [`Kernel::steps`].
pub type StepIndex = usize;

/// An index into the arguments of the kernel's node.
pub type Operand = usize;

#[derive(Debug, Default)]
pub struct Kernel {
    /// Each with the type of its lanes: a signed integer or a floating-point type.
    pub steps: Vec<(Step, BasicType)>,
    pub reductions: Vec<Reduction>,
    /// The turns go down through the arrays.
    pub descends: bool,
    /// It has many turns, and may take twice as many at a time as [`Kernel::turns`] says.
    pub may_be_wide: bool,
}

impl Kernel {
    /// How many turns each step covers: as many as its narrowest lanes fit in a register.
    pub fn turns(&self) -> usize {
        self.steps.iter().map(|(_, lane)| VECTOR_BYTES / lane.size()).max().unwrap_or(1)
    }

    /// How many registers a step with these lanes takes.
    pub fn registers(&self, lane: BasicType) -> usize {
        self.turns() * lane.size() / VECTOR_BYTES
    }
}

/// Consecutive elements. The first turn has the one at `index`, a long, plus `offset` bytes from the array's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub array: Operand,
    pub index: Operand,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// The same in every turn.
    Splat(Operand),
    /// Starts at the operand, and grows by this much in each turn.
    Series(Operand, i64),
    Load(Stream),
    Store(Stream, StepIndex),
    /// `Convert` keeps the sign of an integer that it widens, and the low bits of one that it narrows.
    Unary(UnaryOp, StepIndex),
    /// To lanes of twice the size.
    ZeroExtend(StepIndex),
    Binary(BinaryOp, StepIndex, StepIndex),
    Shift(BinaryOp, StepIndex, Operand),
    Fma([StepIndex; 3]),
    /// All ones where the test holds.
    Mask(Test, StepIndex, StepIndex),
    /// The second where the mask is set, else the third.
    Blend([StepIndex; 3]),
}

impl Step {
    /// The steps whose values it uses.
    pub fn operands(self) -> SmallVec<[StepIndex; 3]> {
        use Step::*;
        match self {
            Splat(_) | Series(..) | Load(_) => smallvec![],
            Store(_, a) | Unary(_, a) | ZeroExtend(a) | Shift(_, a, _) => smallvec![a],
            Binary(_, a, b) | Mask(_, a, b) => smallvec![a, b],
            Fma(all) | Blend(all) => all.into(),
        }
    }
}

/// Combines a step's values over all turns, starting from the identity in the operand.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub op: BinaryOp,
    pub identity: Operand,
    pub step: StepIndex,
}
