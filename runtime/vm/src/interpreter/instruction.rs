//! The register form. Registers are the arguments, the other locals, the locked object, and one per stack value.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use rjvm_kernels::leaf::Leaf;

/// `a` is the result unless a comment says otherwise. `x` is an immediate, an offset, an id or a branch target.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(super) enum Op {
    /// First in every body. A call skips it unless the stack or the call counter needs attention.
    Enter,
    /// Follows it if a leaf stands in for the method. `x` and `y` are the halves of the leaf's address.
    Leaf,
    /// First in every loop. `a` is 1 where compiled code may take over.
    Loop,
    Goto,
    /// A `Goto` to a `Loop`, which it skips if it can.
    GotoLoop,
    Move,
    /// `x` is the low half and `y` the high half.
    Const,

    // a = b op c
    IntAdd, IntSub, IntMul, IntDiv, IntRem, IntShl, IntShr, IntUshr, IntAnd, IntOr, IntXor,
    LongAdd, LongSub, LongMul, LongDiv, LongRem, LongShl, LongShr, LongUshr, LongAnd, LongOr, LongXor,
    FloatAdd, FloatSub, FloatMul, FloatDiv, FloatRem,
    DoubleAdd, DoubleSub, DoubleMul, DoubleDiv, DoubleRem,
    // a = b op x
    IntAddConst, IntMulConst, IntShlConst, IntShrConst, IntUshrConst, IntAndConst,
    // a = compare(b, c), or x if they are unordered
    LongCompare, FloatCompare, DoubleCompare,
    // a = op b
    IntNegate, LongNegate, FloatNegate, DoubleNegate,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToChar, IntToShort, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble, DoubleToInt, DoubleToLong, DoubleToFloat,

    // Compare a with b, or with the constant c. `y` counts both outcomes. References compare as ints.
    IfEq, IfNe, IfLt, IfGe, IfGt, IfLe,
    IfEqConst, IfNeConst, IfLtConst, IfGeConst, IfGtConst, IfLeConst,
    // On a: `x` is the address of `y` cases, which the default follows.
    TableSwitch, LookupSwitch,
    // The value is in a.
    Return, ReturnBoolean, Throw, MonitorEnter, MonitorExit,
    // For a method whose locking may be unbalanced: see `locks`.
    ListedEnter, ListedExit, CheckReleased,
    // Ends the constructor of `Object`, which is what makes an object finalizable (JLS 12.6.1).
    RegisterFinalizer,

    // The array is in b, the index in c, and a stored value in a.
    ArrayLength, LoadByte, LoadChar, LoadShort, LoadWord, LoadLong,
    StoreByte, StoreShort, StoreWord, StoreLong, StoreReference,

    // The object is in b, the offset is x, and a stored value is in a.
    GetByte, GetChar, GetShort, GetWord, GetLong, PutBoolean, PutByte, PutShort, PutWord, PutLong, PutReference,
    // At the address x: a static field or a root.
    GetByteAt, GetWordAt, GetLongAt, PutWordAt, PutLongAt, PutReferenceAt,

    // The class is x, and the operand or length is in b. `y` holds the classes seen.
    New, NewArray, CheckCast, InstanceOf,
    /// `x` lengths are in the registers from b on, and the pool index is c.
    NewMultiArray,

    // These take two slots: see `Call`.
    CallStatic, CallDirect, CallVirtual, CallInterface, CallWithAppendix,
    /// An `invokespecial` in an interface, which the receiver must implement.
    CallOwn,
    /// The constructor of `Object`, which does nothing.
    CallNothing,
    // Calls that are yet to be linked, by their bytecode.
    LinkStatic, LinkSpecial, LinkVirtual, LinkInterface, LinkDynamic,

    // The pool index is c. Each turns into one of the above once it can.
    LinkConstant, LinkGetField, LinkPutField, LinkGetStatic, LinkPutStatic, LinkNew, LinkNewArray, LinkCheckCast,
    LinkInstanceOf,

    // The bodies of methods that have no bytecode to run.
    Native, Abstract, DispatchHandle, TooLarge,
}

impl Op {
    fn is_between(self, first: Op, last: Op) -> bool {
        (first as u8..=last as u8).contains(&(self as u8))
    }

    pub(super) fn is_conditional_branch(self) -> bool {
        self.is_between(Op::IfEq, Op::IfLeConst)
    }

    pub(super) fn is_branch(self) -> bool {
        matches!(self, Op::Goto | Op::GotoLoop) || self.is_conditional_branch()
    }

    pub(super) fn is_link(self) -> bool {
        self.is_between(Op::LinkStatic, Op::LinkInstanceOf)
    }

    /// It throws if `b` holds null.
    pub(super) fn needs_object(self) -> bool {
        self.is_between(Op::ArrayLength, Op::PutReference)
    }

    pub(super) fn slots(self) -> usize {
        if self.is_between(Op::CallStatic, Op::LinkDynamic) { 2 } else { 1 }
    }
}

pub(super) mod flag {
    pub const REACHED: u8 = 1;
    pub const THREW: u8 = 1 << 1;
    pub const NULL_SEEN: u8 = 1 << 2;
    pub const VOLATILE: u8 = 1 << 3;
    pub const DECLINED: u8 = 1 << 4;
    /// All that it still waits for is the initialisation of a class.
    pub const RESOLVED: u8 = 1 << 5;
}

/// Threads quicken and count without locks: the operands of a new operation are stored before it is.
#[repr(C, align(16))]
pub(super) struct Instruction {
    op: AtomicU8,
    flags: AtomicU8,
    pub a: u16,
    pub b: u16,
    pub c: u16,
    pub x: AtomicU32,
    pub y: AtomicU32,
}

impl Instruction {
    /// The others only prepare for the instruction of their bytecode, or need no profile.
    pub fn does_the_work(&self) -> bool {
        !matches!(self.op(), Op::Loop | Op::Move | Op::Const) || self.has(flag::REACHED)
    }

    pub fn new(op: Op, a: u16, b: u16, c: u16, x: u32, y: u32) -> Self {
        Self {
            op: AtomicU8::new(op as u8),
            flags: AtomicU8::new(0),
            a,
            b,
            c,
            x: AtomicU32::new(x),
            y: AtomicU32::new(y),
        }
    }

    #[inline(always)]
    pub fn op(&self) -> Op {
        // SAFETY: only an `Op` is ever stored.
        unsafe { std::mem::transmute::<u8, Op>(self.op.load(Ordering::Acquire)) }
    }

    #[inline(always)]
    pub fn x(&self) -> u32 {
        self.x.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn y(&self) -> u32 {
        self.y.load(Ordering::Relaxed)
    }

    /// `x` and `y` as one number.
    #[inline(always)]
    pub fn wide(&self) -> u64 {
        u64::from(self.y()) << 32 | u64::from(self.x())
    }

    pub fn set_wide(&self, bits: u64) {
        self.x.store(bits as u32, Ordering::Relaxed);
        self.y.store((bits >> 32) as u32, Ordering::Relaxed);
    }

    /// # Safety
    /// Its operation is `Leaf`.
    #[inline(always)]
    pub unsafe fn leaf(&self) -> &'static Leaf {
        // SAFETY: the translator stored the address of an entry of a static table.
        unsafe { &*(self.wide() as *const Leaf) }
    }

    pub fn quicken(&self, op: Op, x: u32) {
        self.x.store(x, Ordering::Relaxed);
        self.op.store(op as u8, Ordering::Release);
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags.load(Ordering::Relaxed) & flag != 0
    }

    #[inline(always)]
    pub fn mark(&self, flag: u8) {
        if !self.has(flag) {
            self.flags.fetch_or(flag, Ordering::Relaxed);
        }
    }
}

/// How many arguments a call names one by one.
pub(super) const NAMED_ARGUMENTS: usize = 4;

/// A call. In its head, `b` is the number of arguments, `c` the pool index, `x` the method or the offset of its vtable
/// slot, and `y` the classes of the receivers seen.
#[repr(C)]
pub(super) struct Call {
    pub head: Instruction,
    pub arguments: [u16; NAMED_ARGUMENTS],
    /// Further arguments are in consecutive registers from this one.
    pub rest: u16,
    /// That of the calling body, kept here to save a load.
    pub frame_size: u16,
    /// The address of the appendix's root.
    pub appendix: AtomicU32,
}

impl Call {
    pub fn into_slots(self) -> [Instruction; 2] {
        // SAFETY: both are 32 bytes of integers. The second slot is only ever read as part of the call.
        unsafe { std::mem::transmute(self) }
    }

    /// # Safety
    /// `head` is the first slot of a call.
    #[inline(always)]
    pub unsafe fn at<'a>(head: *const Instruction) -> &'a Call {
        // SAFETY: as the caller says.
        unsafe { &*head.cast() }
    }
}

pub(super) struct SwitchCase {
    pub key: i32,
    /// The address of an instruction.
    pub target: u32,
    pub count: AtomicU32,
}

impl SwitchCase {
    /// A switch's cases in the order of their keys, and then its default.
    ///
    /// # Safety
    /// `switch` is a switch.
    #[inline(always)]
    pub unsafe fn all_of(switch: &Instruction) -> &[SwitchCase] {
        // SAFETY: a switch's operands describe its cases in the arena.
        unsafe { std::slice::from_raw_parts(switch.x() as usize as *const SwitchCase, switch.y() as usize + 1) }
    }
}
