//! The runtime routines that compiled code calls.
//!
//! Each is a stub in the code heap, reached by `call rel32` with the stack aligned as System V asks, and the thread in
//! r15. Arguments are in rdi, rsi, rdx, rcx and r8; the upper half of a 32-bit argument is garbage. References that
//! are arguments are not in the safepoint record: a helper that can collect must protect them itself.
//!
//! A helper at a safepoint finds its [`Safepoint`](super::Safepoint) by its return address. It throws by unwinding from
//! there, as a Java callee would. If the frame is deoptimised meanwhile, the record's [`Resume`](super::Resume) says
//! what the interpreter does: the helper's result is dropped unless that is `InCall`.

use serde::{Deserialize, Serialize};

/// How a helper is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HelperClass {
    /// It keeps every general and xmm register but for the flags, and leaves any result in the low bits of
    /// `thread.extra_arguments[0]`. Otherwise it follows System V, and returns in rax.
    pub preserves_all: bool,
    /// The call has a safepoint record, and may collect, run Java code and throw. Otherwise it may do none of these.
    pub is_safepoint: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Helper {
    /// `()`. The stack check or a loop's poll fired. Stops for a requested safepoint. Then, if the innermost frame
    /// resumes at `Entry` and the stack is below the real limit, throws `StackOverflowError`.
    Poll,
    /// `(class) -> reference`. The class is initialised, or being initialised by this thread. Throws
    /// `InstantiationError` for an abstract class or an interface.
    ///
    /// The object is young, or else old with all its slots remembered, so the stores into it before the next safepoint
    /// need no write barrier.
    NewInstance,
    /// `(array class, length) -> reference`. Throws `NegativeArraySizeException`. Up to
    /// [`MAX_YOUNG_ARRAY_LENGTH`](super::MAX_YOUNG_ARRAY_LENGTH), it promises the same as `NewInstance`.
    NewArray,
    /// `(array class, dimensions) -> reference`: `multianewarray`. The lengths are the low halves of
    /// `thread.extra_arguments[1..=dimensions]`, outermost first.
    NewMultiArray,
    /// `(cell address) -> u32`. Links the instruction at the innermost frame's position as the interpreter would,
    /// link errors and class initialisation included. Stores the result in the u32 cell too, unless the class is still
    /// being initialised. The result is never 0:
    ///
    /// | Instruction | Result |
    /// |---|---|
    /// | `getfield`, `putfield` | the field's offset |
    /// | `getstatic`, `putstatic` | the field's address, after initialising its class |
    /// | `new` | the class, after initialising it |
    /// | `anewarray` | the class of the array to make |
    /// | `checkcast`, `instanceof`, `multianewarray`, `ldc` of a class | the class named |
    /// | any other `ldc` | the address of a root slot that holds the value: null, an object, or a primitive's box |
    Link,
    /// `(object)`, not null. The frame state is that after the instruction, with the lock held.
    MonitorEnter,
    /// `(object)`, not null. The frame state is that before the instruction, so the helper may stop at a safepoint only
    /// to throw `IllegalMonitorStateException`.
    MonitorExit,
    /// `(slot address: u64)`. The write barrier found a store into an old holder that matters: appends the address
    /// to the remembered buffer, and drains that when full. This is hot, so the stub should append in assembly.
    RememberSlot,
    /// `(sub class, super class) -> 0 or 1`. The lookup table of `sub` missed: answers, and may cache the answer there.
    /// `super` can be any class, one with a display depth too.
    IsSubtype,
    /// `(exception)`, not null. Unwinds from the record. Never returns.
    Throw,
    /// `(`[`ImplicitException`]`, a, b)`. Makes the exception and throws it from the record. Never returns.
    ThrowImplicit,
    /// As `ThrowImplicit`, but returns the exception.
    NewImplicit,
    /// `(`[`ExitAction`]`)`. Replaces the calling frame with interpreter frames built from the record. Never returns.
    Deoptimize,
    /// `(source, source index, destination, destination index, length) -> 0 or 1`: `System.arraycopy`, with write
    /// barriers and store checks. Returns 1 when done, or 0 in every case that must throw (null arguments too), and
    /// compiled code then has the native method run.
    ArrayCopy,
    /// `(source, source offset: u64, destination, destination offset: u64, size: u64)`: moves bytes between the elements
    /// of arrays of primitive types. The ranges have been checked, and may overlap.
    CopyBytes,
    /// `(object) -> reference`, not null: `Object.clone`, exceptions included.
    CloneObject,
    /// `(component mirror, length) -> reference`: `java.lang.reflect.Array.newArray`, exceptions included.
    NewReflectedArray,
    /// `(a: u64, b: u64) -> u64`: the remainder (`fmod`) of two doubles, all as bits in integer registers.
    DoubleRemainder,
    /// The first target of every [`CallSite`](super::CallSite), with a Java call's arguments in place: the resolution
    /// stub. It finds the site by its return address, links, patches, and continues into the callee.
    ResolveCall,
    /// Called in place of a method's entry when the lookup table missed, with a Java call's arguments in place, a
    /// receiver that is not null, and the interface's method in `thread.callee`. Selects the target or throws, caches
    /// it in the table, and continues into it.
    DispatchInterface,
}

impl Helper {
    /// In the order of their discriminants.
    pub const ALL: [Helper; 20] = [
        Helper::Poll,
        Helper::NewInstance,
        Helper::NewArray,
        Helper::NewMultiArray,
        Helper::Link,
        Helper::MonitorEnter,
        Helper::MonitorExit,
        Helper::RememberSlot,
        Helper::IsSubtype,
        Helper::Throw,
        Helper::ThrowImplicit,
        Helper::NewImplicit,
        Helper::Deoptimize,
        Helper::ArrayCopy,
        Helper::CopyBytes,
        Helper::CloneObject,
        Helper::NewReflectedArray,
        Helper::DoubleRemainder,
        Helper::ResolveCall,
        Helper::DispatchInterface,
    ];

    pub fn class(self) -> HelperClass {
        use Helper::*;
        let (preserves_all, is_safepoint) = match self {
            Poll | NewInstance | NewArray | Link | MonitorEnter | MonitorExit => (true, true),
            RememberSlot | IsSubtype => (true, false),
            NewMultiArray | Throw | ThrowImplicit | Deoptimize | CloneObject | NewReflectedArray => (false, true),
            NewImplicit | ResolveCall | DispatchInterface => (false, true),
            ArrayCopy | CopyBytes | DoubleRemainder => (false, false),
        };
        HelperClass { preserves_all, is_safepoint }
    }
}

/// The first argument of [`Helper::ThrowImplicit`], which says what the other two are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum ImplicitException {
    NullPointer,
    /// `(index, length)`
    ArrayIndexOutOfBounds,
    /// `(the object's class, the class cast to)`
    ClassCast,
    /// `(the value's class)`
    ArrayStore,
    DivisionByZero,
}

impl ImplicitException {
    /// In the order of their discriminants.
    pub const ALL: [ImplicitException; 5] =
        [Self::NullPointer, Self::ArrayIndexOutOfBounds, Self::ClassCast, Self::ArrayStore, Self::DivisionByZero];
}

/// The argument of [`Helper::Deoptimize`]: what becomes of the compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum ExitAction {
    /// Nothing was guessed: the interpreter only has to throw, or stress asked for the exit. The code stays in use.
    Keep = 0,
    /// A guess was wrong. Stop entering this code, and count one of the method's `deopts` (once for each code).
    /// Its other frames may run on.
    Invalidate = 1,
    /// A guard that was moved in front of a loop failed, which the loop itself might never have reached. Stop entering
    /// this code, and count one of the loop's [`hoisting_failures`](super::Answers::hoisting_failures), but no deopt.
    Hoisted = 2,
    /// Provisional code has run often enough to be replaced. It stays in use until then.
    Hot = 3,
}
