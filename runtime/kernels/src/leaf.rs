//! Leaves: typed Rust functions that run in place of Java methods, with no frame and no safepoint.
//!
//! A leaf never collects, blocks or throws. It may decline, before it has changed anything, and then the method's own
//! bytecode or native code runs: that is how it leaves exceptions and rare cases to the JDK.

use std::cell::Cell;

use rjvm_heap::ObjectRef;

use crate::cpu::{self, Level, for_avx2, for_avx512, for_baseline};
use crate::object::{self, Element};

/// How many arguments a leaf can take, besides those that are [`Unused`].
pub const MAX_ARGUMENTS: usize = 6;

/// Each argument and the result are the low bits of an integer, as in a call of a Java method.
pub type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> u64;

/// What a leaf does besides giving its result. The compiler optimises around it accordingly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The result depends on the arguments alone.
    Pure,
    Reads,
    /// It writes only elements of arrays of primitive types.
    Writes,
    Any,
}

pub struct Leaf {
    /// The method's name and descriptor.
    pub signature: &'static str,
    /// For each [`Level`]. A short call would notice the choice of a kernel, so each entry has made it already.
    entries: [Entry; 3],
    pub effect: Effect,
    /// Bit `i` is set if the entry takes the method's argument `i`, counting the receiver.
    pub passed: u16,
    /// What the entry returns if it declines: null in place of a reference, else -1. `None` if it never does.
    pub declined: Option<u64>,
}

/// Binds a typed function to a type, of which entries can be made.
pub trait Glue {
    /// # Safety
    /// As for [`TypedLeaf::call`].
    unsafe fn run(registers: [u64; MAX_ARGUMENTS]) -> u64;
}

macro_rules! entry {
    ($name:ident, $level:ident, $compile_for:ident) => {
        $compile_for! {
            unsafe extern "C" fn $name<G: Glue>(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
                // SAFETY: `Leaf::entry` gives only the entry for this processor, and its caller vouches for the rest.
                unsafe {
                    cpu::assume(Level::$level);
                    G::run([a, b, c, d, e, f])
                }
            }
        }
    };
}

entry!(baseline_entry, Baseline, for_baseline);
entry!(avx2_entry, Avx2, for_avx2);
entry!(avx512_entry, Avx512, for_avx512);

impl Leaf {
    pub const fn new<G: Glue, P, F: TypedLeaf<P>>(signature: &'static str, effect: Effect, _: &G, _: &F) -> Leaf {
        assert!(F::PASSED.count_ones() as usize <= MAX_ARGUMENTS, "too many arguments");
        assert!(!F::MAY_DECLINE || F::DECLINED.is_some(), "the result leaves no way to decline");
        let entries: [Entry; 3] = [baseline_entry::<G>, avx2_entry::<G>, avx512_entry::<G>];
        let declined = if F::MAY_DECLINE { F::DECLINED } else { None };
        Leaf { signature, entries, effect, passed: F::PASSED, declined }
    }

    /// Once the kernels are [installed](crate::install).
    #[inline(always)]
    pub fn entry(&self) -> Entry {
        self.entries[cpu::level() as usize]
    }

    /// Runs it on the method's arguments, given by index. `None` if it declines.
    ///
    /// # Safety
    /// The arguments are those of a call of the method, and no collection can start.
    #[inline(always)]
    pub unsafe fn call(&self, argument: impl Fn(u16) -> u64) -> Option<u64> {
        let mut left = self.passed;
        let mut next = || {
            let index = if left == 0 { 0 } else { left.trailing_zeros() as u16 };
            left &= left.wrapping_sub(1);
            argument(index)
        };
        // SAFETY: by the caller's word.
        let result = unsafe { self.entry()(next(), next(), next(), next(), next(), next()) };
        (Some(result) != self.declined).then_some(result)
    }
}

pub struct LeafClass {
    pub name: &'static str,
    pub leaves: &'static [Leaf],
}

/// The leaf for a method of a class of the boot loader.
pub fn find(table: &'static [LeafClass], class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<&'static Leaf> {
    let leaves = table.iter().find(|listed| listed.name.as_bytes() == class)?.leaves;
    leaves.iter().find(|leaf| leaf.signature.as_bytes().strip_prefix(name) == Some(descriptor))
}

/// A `&[LeafClass]`: `leaves! { "java/lang/Math" { Pure "sin(D)D" => f64::sin } }`.
#[macro_export]
macro_rules! leaves {
    ($($class:literal { $($effect:ident $signature:literal => $function:expr),* $(,)? })*) => {
        &[$($crate::leaf::LeafClass {
            name: $class,
            leaves: &[$({
                struct Bound;
                impl $crate::leaf::Glue for Bound {
                    #[inline(always)]
                    unsafe fn run(registers: [u64; $crate::leaf::MAX_ARGUMENTS]) -> u64 {
                        let function = $function;
                        // SAFETY: a function is bound only to the method with the descriptor written beside it.
                        unsafe { $crate::leaf::TypedLeaf::call(function, registers) }
                    }
                }
                $crate::leaf::Leaf::new($signature, $crate::leaf::Effect::$effect, &Bound, &$function)
            }),*],
        }),*]
    };
}

/// How an argument is passed, and what else may refer to the same object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Skipped,
    Value,
    /// A reference that may be null, or one to an object that is not an array.
    Reference,
    /// The leaf declines null.
    Required,
    /// The leaf declines null, and an array that is another argument too.
    Exclusive,
}

/// A parameter type of a leaf.
pub trait Parameter: Sized {
    const PASSING: Passing;

    /// # Safety
    /// The low bits are an argument of this type that meets `PASSING`, and no object moves while the result lives.
    unsafe fn unpack(bits: u64) -> Self;
}

/// An argument that the leaf does not need. Trailing ones can simply be left out.
pub struct Unused;

macro_rules! parameters {
    ($($([$element:ident])? $passing:ident $type:ty: |$bits:pat_param| $unpack:expr;)*) => {$(
        impl$(<$element: Element>)? Parameter for $type {
            const PASSING: Passing = Passing::$passing;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn unpack($bits: u64) -> Self {
                // SAFETY: the caller vouches for the argument's type, and for what `PASSING` asks.
                unsafe { $unpack }
            }
        }
    )*};
}

parameters! {
    Skipped Unused: |_| Unused;
    Value bool: |bits| bits as u8 != 0;
    Value u8: |bits| bits as u8;
    Value u16: |bits| bits as u16;
    Value i32: |bits| bits as i32;
    Value u32: |bits| bits as u32;
    Value i64: |bits| bits as i64;
    Value u64: |bits| bits;
    Value f32: |bits| f32::from_bits(bits as u32);
    Value f64: |bits| f64::from_bits(bits);
    Reference Option<ObjectRef>: |bits| ObjectRef::from_bits(bits as u32);
    Required ObjectRef: |bits| ObjectRef::from_bits(bits as u32).unwrap_unchecked();
}

parameters! {
    [T] Required &[T]: |bits| &*object::elements(ObjectRef::unpack(bits));
    [T] Exclusive &mut [T]: |bits| &mut *object::elements(ObjectRef::unpack(bits));
    [T] Reference Option<&[T]>: |bits| ObjectRef::from_bits(bits as u32).map(|array| &*object::elements(array));
}

/// An array that the leaf may write while other arguments of this type are the same array.
pub struct Shared<'a, T>(pub &'a [Cell<T>]);

parameters! {
    [T] Required Shared<'_, T>: |bits| Shared(object::cells(ObjectRef::unpack(bits)));
}

/// What a leaf may return: a value, or an `Option` of one that is `None` to decline.
pub trait Outcome {
    /// The bits that no result has, if there are any.
    const DECLINED: Option<u64>;
    const MAY_DECLINE: bool = false;

    fn into_bits(self) -> u64;
}

/// A reference as a result that may be null, from a leaf that never declines.
pub struct Nullable(pub Option<ObjectRef>);

macro_rules! outcomes {
    ($($type:ty, $declined:expr, |$value:pat_param| $bits:expr;)*) => {$(
        impl Outcome for $type {
            const DECLINED: Option<u64> = $declined;

            #[inline(always)]
            fn into_bits(self) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

outcomes! {
    (), Some(u64::MAX), |()| 0;
    bool, Some(u64::MAX), |value| value.into();
    i32, Some(u64::MAX), |value| (value as u32).into();
    u32, Some(u64::MAX), |value| value.into();
    f32, Some(u64::MAX), |value| value.to_bits().into();
    ObjectRef, Some(0), |object| object.bits().into();
    Nullable, None, |Nullable(object)| ObjectRef::to_bits(object).into();
    i64, None, |value| value as u64;
    u64, None, |value| value;
    f64, None, |value| value.to_bits();
}

impl<T: Outcome> Outcome for Option<T> {
    const DECLINED: Option<u64> = T::DECLINED;
    const MAY_DECLINE: bool = true;

    #[inline(always)]
    fn into_bits(self) -> u64 {
        self.map_or(T::DECLINED.unwrap_or(0), T::into_bits)
    }
}

/// A function of a method's arguments, the receiver first.
pub trait TypedLeaf<Parameters> {
    const PASSED: u16;
    const MAY_DECLINE: bool;
    const DECLINED: Option<u64>;

    /// # Safety
    /// The function's parameters match the method's, and no collection can start.
    unsafe fn call(self, registers: [u64; MAX_ARGUMENTS]) -> u64;
}

/// Whether the argument at `index` is as its type asks. All but the comparisons of references folds away.
#[inline(always)]
fn is_acceptable<const N: usize>(arguments: &[(Passing, u64); N], index: usize) -> bool {
    let (passing, bits) = arguments[index];
    let mut is_shared = false;
    for (other_index, &(other, other_bits)) in arguments.iter().enumerate() {
        let is_reference = !matches!(other, Passing::Skipped | Passing::Value);
        is_shared |= other_index != index && is_reference && other_bits as u32 == bits as u32;
    }
    match passing {
        Passing::Required => bits as u32 != 0,
        Passing::Exclusive => bits as u32 != 0 && !is_shared,
        _ => true,
    }
}

macro_rules! typed_leaves {
    ($([$($parameter:ident $index:literal)*])*) => {$(
        impl<Function, Out: Outcome, $($parameter: Parameter),*> TypedLeaf<($($parameter,)*)> for Function
        where
            Function: FnOnce($($parameter),*) -> Out,
        {
            const PASSED: u16 = 0 $(| (!matches!($parameter::PASSING, Passing::Skipped) as u16) << $index)*;
            const MAY_DECLINE: bool =
                Out::MAY_DECLINE $(|| matches!($parameter::PASSING, Passing::Required | Passing::Exclusive))*;
            const DECLINED: Option<u64> = Out::DECLINED;

            #[inline(always)]
            #[allow(unused)]
            unsafe fn call(self, registers: [u64; MAX_ARGUMENTS]) -> u64 {
                let register = |index: u32| (Self::PASSED & ((1 << index) - 1)).count_ones() as usize % MAX_ARGUMENTS;
                let arguments: [(Passing, u64); _] = [$(($parameter::PASSING, registers[register($index)])),*];
                if false $(|| !is_acceptable(&arguments, $index))* {
                    return Out::DECLINED.unwrap_or(0);
                }
                // SAFETY: the caller vouches for the types, and the rest has just been checked.
                self($(unsafe { $parameter::unpack(arguments[$index].1) }),*).into_bits()
            }
        }
    )*};
}

typed_leaves! {
    [] [A 0] [A 0 B 1] [A 0 B 1 C 2] [A 0 B 1 C 2 D 3] [A 0 B 1 C 2 D 3 E 4] [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6]
}
