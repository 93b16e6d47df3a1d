//! Native methods written in Rust: typed functions, and the glue that unpacks their arguments.

use std::sync::atomic::Ordering;

use crate::exception::Result;
use crate::interpreter::Body;
use crate::metadata::{Class, Method};
use crate::objects::{Handle, Value};
use crate::options::ExecutionMode;
use crate::threads::Thread;
use crate::threads::continuation::{self, NativeStub};
use crate::{compiled, foreign, stubs, vm};

/// A JNI method gets a stub at the second look after its first call.
const CALLS_BETWEEN_LOOKS: u16 = 200;

/// What the interpreter calls for a native method. It runs in a handle scope of its own, as VM code.
/// The result is in the form of [`Value::to_bits`].
pub type NativeFn = fn(&mut Thread, Method, Arguments) -> Result<u64>;

/// The arguments of a native call, the receiver first. They lie in its frame, where the collector sees them.
#[derive(Clone, Copy)]
pub struct Arguments(*const u64);

impl Arguments {
    /// # Safety
    /// `first` points at the arguments in the frame of the native method being called.
    pub(crate) unsafe fn new(first: *const u64) -> Self {
        Self(first)
    }
}

/// Somewhere that arguments are passed.
pub trait Source: Copy {
    /// # Safety
    /// There is an argument at `index`. Only as many low bits as its type has are meaningful.
    unsafe fn bits(self, index: usize) -> u64;

    /// # Safety
    /// There is a reference argument at `index`.
    unsafe fn object(self, thread: &mut Thread, index: usize) -> Option<Handle>;
}

impl Source for Arguments {
    #[inline]
    unsafe fn bits(self, index: usize) -> u64 {
        // SAFETY: by the caller's word, the index is within the frame.
        unsafe { self.0.add(index).read() }
    }

    #[inline]
    unsafe fn object(self, _: &mut Thread, index: usize) -> Option<Handle> {
        // SAFETY: the frame's map lists that register for as long as the call lasts.
        unsafe { Handle::from_cell(self.0.add(index).cast()) }
    }
}

/// A parameter type of a native. `Handle` and `Class` throw `NullPointerException` for null.
pub trait Parameter: Sized {
    /// # Safety
    /// The argument at `index` has this type.
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, index: usize) -> Result<Self>;
}

macro_rules! parameters {
    ($($type:ty: |$thread:pat_param, $arguments:ident, $index:ident| $unpack:expr;)*) => {$(
        impl Parameter for $type {
            #[inline]
            unsafe fn unpack($thread: &mut Thread, $arguments: impl Source, $index: usize) -> Result<Self> {
                // SAFETY: the caller vouches for the argument's type.
                unsafe { $unpack }
            }
        }
    )*};
}

parameters! {
    bool: |_, arguments, index| Ok(arguments.bits(index) as u8 != 0);
    i8: |_, arguments, index| Ok(arguments.bits(index) as i8);
    i16: |_, arguments, index| Ok(arguments.bits(index) as i16);
    u16: |_, arguments, index| Ok(arguments.bits(index) as u16);
    i32: |_, arguments, index| Ok(arguments.bits(index) as i32);
    i64: |_, arguments, index| Ok(arguments.bits(index) as i64);
    f32: |_, arguments, index| Ok(f32::from_bits(arguments.bits(index) as u32));
    f64: |_, arguments, index| Ok(f64::from_bits(arguments.bits(index)));
    Option<Handle>: |thread, arguments, index| Ok(arguments.object(thread, index));
    Handle: |thread, arguments, index| Parameter::unpack(thread, arguments, index).and_then(|object| thread.non_null(object));
    Option<Class>: |thread, arguments, index| Ok(arguments.object(thread, index).map(Class::from_mirror));
    Class: |thread, arguments, index| Handle::unpack(thread, arguments, index).map(Class::from_mirror);
}

impl<T> Parameter for *const T {
    unsafe fn unpack(_: &mut Thread, arguments: impl Source, index: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the argument.
        Ok(unsafe { arguments.bits(index) } as Self)
    }
}

impl<T> Parameter for *mut T {
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, index: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the argument.
        unsafe { <*const T>::unpack(thread, arguments, index) }.map(<*const T>::cast_mut)
    }
}

impl<T> From<*const T> for Value {
    fn from(pointer: *const T) -> Self {
        Self::Long(pointer as i64)
    }
}

impl<T> From<*mut T> for Value {
    fn from(pointer: *mut T) -> Self {
        pointer.cast_const().into()
    }
}

impl From<Class> for Value {
    fn from(class: Class) -> Self {
        class.mirror().into()
    }
}

impl From<Option<Class>> for Value {
    fn from(class: Option<Class>) -> Self {
        class.map(Class::mirror).into()
    }
}

/// What a native may return: a value, or a `Result` of one.
pub trait Outcome {
    fn into_value(self) -> Result<Value>;
}

impl<T: Into<Value>> Outcome for T {
    #[inline]
    fn into_value(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: Into<Value>> Outcome for Result<T> {
    #[inline]
    fn into_value(self) -> Result<Value> {
        self?.into_value()
    }
}

/// A function of the thread and the method's arguments. It may leave out trailing ones that it does not need.
pub trait TypedNative<Parameters> {
    /// # Safety
    /// The function's parameters match the method's.
    unsafe fn call(self, thread: &mut Thread, arguments: impl Source) -> Result<Value>;
}

macro_rules! typed_natives {
    ($([$($parameter:ident $index:literal)*])*) => {$(
        impl<Function, Out: Outcome, $($parameter: Parameter),*> TypedNative<($($parameter,)*)> for Function
        where
            Function: FnOnce(&mut Thread, $($parameter),*) -> Out,
        {
            #[inline]
            #[allow(non_snake_case, unused_variables)]
            unsafe fn call(self, thread: &mut Thread, arguments: impl Source) -> Result<Value> {
                // SAFETY: the caller vouches for the parameters.
                $(let $parameter = unsafe { $parameter::unpack(thread, arguments, $index) }?;)*
                self(thread, $($parameter),*).into_value()
            }
        }
    )*};
}

typed_natives! {
    [] [A 0] [A 0 B 1] [A 0 B 1 C 2] [A 0 B 1 C 2 D 3] [A 0 B 1 C 2 D 3 E 4] [A 0 B 1 C 2 D 3 E 4 F 5]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6] [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7] [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8]
    [A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9]
}

/// The natives of one class, each under its name and descriptor.
pub struct NativeClass {
    pub name: &'static str,
    pub methods: &'static [(&'static str, NativeFn)],
}

/// The [`NativeFn`] of a typed function, for a method whose descriptor matches it.
#[macro_export]
macro_rules! native {
    ($function:expr) => {
        |thread, _, arguments| {
            let function = $function;
            // SAFETY: a function is bound only to the method with the descriptor written beside it.
            unsafe { $crate::native::TypedNative::call(function, thread, arguments) }
                .map($crate::objects::Value::to_bits)
        }
    };
}

/// A `&[NativeClass]`: `natives! { "java/lang/Object" { "hashCode()I" => identity_hash } }`.
#[macro_export]
macro_rules! natives {
    ($($class:literal { $($signature:literal => $function:expr),* $(,)? })*) => {
        &[$($crate::native::NativeClass {
            name: $class,
            methods: &[$(($signature, $crate::native!($function))),*],
        }),*]
    };
}

impl Method {
    /// Makes a native method run `function` from now on, or be looked up again.
    pub fn bind_native(self, function: Option<NativeFn>) {
        self.native.store(function.map_or(0, |function| function as usize), Ordering::Release);
    }

    #[inline]
    pub(crate) fn native_function(self, thread: &mut Thread) -> Result<NativeFn> {
        match self.native.load(Ordering::Acquire) {
            0 => (vm().hooks.find_native)(thread, self).inspect(|&function| self.bind_native(Some(function))),
            // SAFETY: only `bind_native` stores there.
            address => Ok(unsafe { std::mem::transmute::<usize, NativeFn>(address) }),
        }
    }
}

/// The call counter of a native method is due. Returns the machine code to run in its place.
pub(crate) fn on_call(thread: &mut Thread, body: Body) -> Option<u32> {
    let entry = match continuation::stub_for(thread, body.method) {
        Some(NativeStub::Once(stub)) => return stub,
        Some(NativeStub::Entry(stub)) => stub,
        None => {
            body.calls.grant(CALLS_BETWEEN_LOOKS);
            let has_stub = body.method.entry.load(Ordering::Relaxed) != stubs::get().interpret;
            let is_hot = body.calls.total() > 2 * u32::from(CALLS_BETWEEN_LOOKS);
            let is_wanted = is_hot && !has_stub && vm().options.mode != ExecutionMode::Interpret;
            is_wanted.then(|| foreign::jni_stub(body.method))??
        }
    };
    compiled::set_entry(body.method, || entry);
    Some(entry)
}
