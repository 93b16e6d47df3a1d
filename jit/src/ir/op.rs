//! The operations of the IR, and what passes need to know about them.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use rjvm_classfile::{BasicType, NanIs};

use crate::interface::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, element_shift};
use crate::{Constant, Effect, ExitAction, FieldId, Helper, MethodId, Ordering, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(Constant),
    /// An id or address that the VM supplies.
    Symbol(Symbol),
    /// In a frame state only: the object that the state describes under this id, and that has not been allocated.
    Virtual(u32),
    /// A parameter of a block.
    Param,
    /// An argument of the compiled code. These come first in the entry block.
    Argument(u16),

    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `a * b + c`, rounded once.
    Fma,
    /// 1 if the test holds of the two arguments, else 0.
    Compare(Test),
    /// The third argument if the test holds of the first two, else the fourth.
    Select(Test),
    /// A constant, made here and kept in a register.
    Held,
    /// The class id of an object that is not null.
    ClassOf,
    /// 1 if the first class is a subtype of the second, else 0, by the lookup table.
    IsSubtype,

    /// The arguments are the base and the index, where the access has them.
    Load(Access),
    /// As `Load`, then the value. Includes any write barrier.
    Store(Access),
    /// As `Load`, then the operands. Gives the old value.
    Atomic(AtomicOp, Access),
    /// Orders earlier stores with later loads.
    Fence,
    /// No code, but no access moves across it.
    Barrier,
    /// The vectorised loop at this index of `Graph::kernels`.
    Kernel(u32),
    /// The result of the reduction with this index in the kernel just before.
    Reduced(u8),

    /// Leaves for the interpreter, at the node's state, unless the test holds of the two arguments.
    Guard(Test, ExitAction),
    StackCheck,
    /// The builder puts one first in the header of each loop, so its state is that at the start of a turn.
    Poll,
    /// Allocates an instance of the class in the argument: inline if its size is given.
    New(Option<u32>),
    /// Allocates an array, given its class and length.
    NewArray(BasicType),
    /// `valueOf`, given the box's class, the value, the array of cached boxes and its length. Gone before lowering.
    Box(BasicType),
    /// Only has a state, for escape analysis, which removes it.
    Checkpoint,
    MonitorEnter,
    MonitorExit,
    /// The result of [`Helper::Link`], cached in the cell whose address is the argument.
    Link,
    Call(Callee),

    /// Passes its arguments to the parameters of its one successor.
    Goto,
    /// Goes to the first successor if the test holds of the two arguments, else to the second.
    Branch(Test),
    /// Has its cases at this index of `Graph::switches`.
    Switch(u32),
    /// Follows a call, which returns to the first successor and throws to the second.
    Catch,
    Return,
    /// Leaves for the interpreter, at the node's state.
    Exit(ExitAction),
    /// Follows a call that never returns.
    Unreachable,
}

impl Op {
    /// Whether it belongs to no block, and is made anew wherever it is used.
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Const(_) | Op::Symbol(_) | Op::Virtual(_))
    }

    /// Whether its state is one before it, and nothing that it does keeps the interpreter from resuming there later.
    pub fn resumes_before(self) -> bool {
        use Op::*;
        matches!(self, Guard(..) | Poll | New(Some(_)) | NewArray(_) | Box(_) | Checkpoint)
    }

    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Goto | Branch(_) | Switch(_) | Catch | Return | Exit(_) | Unreachable)
    }

    /// Whether it can go when nothing uses its result.
    pub fn is_removable(self) -> bool {
        use Op::*;
        match self {
            Const(_) | Symbol(_) | Param | Argument(_) | Unary(_) | Binary(_) | Fma | Compare(_) | Select(_) => true,
            Virtual(_) | Box(_) | Call(Callee::Helper(Helper::NewImplicit)) => true,
            ClassOf | IsSubtype | New(Some(_)) => true,
            Call(callee) => callee.effect() <= Effect::Reads,
            Load(access) => access.ordering == Ordering::Plain,
            _ => false,
        }
    }

    /// Whether it only computes, and touches no memory.
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Select(_))
    }

    /// Whether the same arguments always give the same result, with no effect.
    pub fn is_function_of_args(self) -> bool {
        match self {
            Op::Load(access) => access.region == Region::Immutable,
            _ => self.is_arithmetic() || matches!(self, Op::ClassOf | Op::IsSubtype),
        }
    }

    pub fn writes(self) -> Writes {
        match self {
            Op::Store(access) if access.is_variable() => Writes::Region(access.region),
            Op::Guard(..) | Op::StackCheck | Op::Poll | Op::New(_) | Op::NewArray(_) => Writes::Nothing,
            _ if self.is_removable() || self.is_terminator() => Writes::Nothing,
            _ => Writes::Anything,
        }
    }

    /// Whether objects can move during it, after which execution goes on.
    pub fn is_safepoint(self) -> bool {
        use Op::*;
        match self {
            StackCheck | Poll | New(_) | NewArray(_) | Box(_) | MonitorEnter | MonitorExit | Link => true,
            Call(Callee::Helper(helper)) => helper.class().is_safepoint,
            Call(callee) => callee.is_java(),
            _ => false,
        }
    }
}

/// What a later load may find changed, whether by the operation itself or by another thread that it synchronises with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    Region(Region),
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    /// The JVM's conversion to this type. To `Boolean`, the lowest bit.
    Convert(BasicType),
    /// The same bits as the node's kind.
    BitCast,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// These three have the kind of their argument.
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// For integers, the divisor is not zero.
    Div,
    /// Integers only, and the divisor is not zero.
    Rem,
    /// As `Div` and `Rem`, where neither operand is negative.
    NaturalDiv,
    NaturalRem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
    RotateLeft,
    RotateRight,
    Min,
    Max,
    MultiplyHigh,
    UnsignedMultiplyHigh,
    /// -1, 0 or 1.
    ThreeWay(NanIs),
}

impl BinaryOp {
    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MultiplyHigh | UnsignedMultiplyHigh)
    }
}

/// A comparison of two integers or references, or of two floating-point numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Int(IntCC),
    Float(FloatCC),
}

impl Test {
    pub const EQ: Test = Test::Int(IntCC::Equal);
    pub const NE: Test = Test::Int(IntCC::NotEqual);
    pub const GE: Test = Test::Int(IntCC::SignedGreaterThanOrEqual);
    pub const BELOW: Test = Test::Int(IntCC::UnsignedLessThan);

    pub fn negated(self) -> Test {
        match self {
            Test::Int(code) => Test::Int(code.complement()),
            Test::Float(code) => Test::Float(code.complement()),
        }
    }

    /// Whether a test of integers holds.
    pub fn holds(self, left: i64, right: i64) -> Option<bool> {
        let Test::Int(code) = self else { return None };
        Some(compare(code, left, right))
    }

    pub fn swapped(self) -> Test {
        match self {
            Test::Int(code) => Test::Int(code.swap_args()),
            Test::Float(code) => Test::Float(code.swap_args()),
        }
    }
}

/// Ints come sign-extended, which keeps their unsigned order too.
pub fn compare(code: IntCC, left: i64, right: i64) -> bool {
    let (signed, unsigned) = (left.cmp(&right), (left as u64).cmp(&(right as u64)));
    match code {
        IntCC::Equal => signed.is_eq(),
        IntCC::NotEqual => signed.is_ne(),
        IntCC::SignedLessThan => signed.is_lt(),
        IntCC::SignedLessThanOrEqual => signed.is_le(),
        IntCC::SignedGreaterThan => signed.is_gt(),
        IntCC::SignedGreaterThanOrEqual => signed.is_ge(),
        IntCC::UnsignedLessThan => unsigned.is_lt(),
        IntCC::UnsignedLessThanOrEqual => unsigned.is_le(),
        IntCC::UnsignedGreaterThan => unsigned.is_gt(),
        IntCC::UnsignedGreaterThanOrEqual => unsigned.is_ge(),
    }
}

/// A place in memory: `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub base: Base,
    /// The shift of the index, if there is one. An index is a long, or an int that is not negative.
    pub index_shift: Option<u8>,
    pub offset: i32,
    pub ty: BasicType,
    pub ordering: Ordering,
    pub region: Region,
}

impl Access {
    pub const fn new(base: Base, offset: i32, ty: BasicType) -> Access {
        Access { base, index_shift: None, offset, ty, ordering: Ordering::Plain, region: Region::Unknown }
    }

    pub const fn within(self, region: Region) -> Access {
        Access { region, ..self }
    }

    pub fn indexed(self, shift: u8) -> Access {
        Access { index_shift: Some(shift), ..self }
    }

    pub fn ordered(self, ordering: Ordering) -> Access {
        Access { ordering, ..self }
    }

    /// Whether it is a plain access to a field or to an array's elements.
    pub fn is_variable(self) -> bool {
        self.ordering == Ordering::Plain && matches!(self.region, Region::Field(_) | Region::Elements(_))
    }

    pub fn is_array_length(self) -> bool {
        (self.region, self.base, self.offset) == (Region::Immutable, Base::Object, ARRAY_LENGTH)
    }

    /// Whether it is what an array instruction does, once that has checked its index.
    pub fn is_checked_element(self) -> bool {
        let element = Access::new(Base::Object, ARRAY_ELEMENTS, self.ty).indexed(element_shift(self.ty));
        self == element.within(Region::Elements(self.ty))
    }

    /// How many of a node's arguments make up the address.
    pub fn address_args(self) -> usize {
        usize::from(self.base != Base::Thread) + usize::from(self.index_shift.is_some())
    }
}

/// Which accesses may touch the same memory: those of one region, and any with those of `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// A load from here is never moved or shared.
    Unknown,
    /// Nothing writes here: an array's length, or a class's metadata.
    Immutable,
    /// A field, static or not.
    Field(FieldId),
    /// The elements of the arrays of this type.
    Elements(BasicType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// A reference. Null stands for address 0, as `Unsafe` has it.
    Object,
    /// An int or long that is an address outside the moving heap.
    Address,
    /// The current thread, which takes no argument.
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Exchange,
    /// The operands are the expected and the new value.
    CompareAndExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A patchable call site, with its target if known.
    Direct(Option<MethodId>),
    /// The method whose id is an extra last argument.
    Computed,
    /// This method of an interface, on the class that is an extra last argument.
    Interface(MethodId),
    /// A helper that follows System V.
    Helper(Helper),
    /// The leaf of this method.
    Leaf(MethodId, Effect),
}

impl Callee {
    pub fn is_java(self) -> bool {
        !matches!(self, Callee::Helper(_) | Callee::Leaf(..))
    }

    pub fn effect(self) -> Effect {
        match self {
            Callee::Leaf(_, effect) => effect,
            Callee::Helper(Helper::DoubleRemainder) => Effect::Pure,
            Callee::Helper(Helper::CopyBytes) => Effect::Writes,
            _ => Effect::Any,
        }
    }
}
