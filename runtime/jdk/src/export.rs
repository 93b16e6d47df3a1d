//! The glue between C callers and typed Rust functions: the `JVM_*` exports and JNI's functions.

use std::mem::offset_of;

use rjvm_vm::exception::Result;
use rjvm_vm::native::Source;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;

/// C's `JNIEnv *`: the address of a thread's pointer to the function table.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Env(*mut usize);

impl Env {
    pub fn of(thread: &mut Thread) -> Self {
        Self(&raw mut thread.jni_functions)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    /// # Safety
    /// This is the calling thread's environment. In native code, the caller touches no object through the thread.
    #[inline]
    pub unsafe fn thread<'a>(self) -> &'a mut Thread {
        // SAFETY: an environment is a field of its thread, which no one else is using.
        unsafe { &mut *self.0.byte_sub(offset_of!(Thread, jni_functions)).cast::<Thread>() }
    }

    /// Runs `body` as VM code. The handles that it makes become local references of the C caller.
    ///
    /// # Safety
    /// This is the calling thread's environment, and the thread is in native code.
    #[inline]
    pub unsafe fn transition<T>(self, body: impl FnOnce(&mut Thread) -> T) -> T {
        // SAFETY: the thread is VM code before `body` sees it.
        let thread = unsafe { self.thread() };
        thread.leave_safe_state();
        let result = body(thread);
        thread.enter_safe_state();
        result
    }

    /// Runs `body` as VM code, and gives its result in the form that C expects in an integer register.
    /// If it throws, the exception stays pending and the result is 0.
    ///
    /// # Safety
    /// As for [`Env::transition`].
    #[inline]
    pub unsafe fn enter(self, body: impl FnOnce(&mut Thread) -> Result<Value>) -> u64 {
        let scoped = |thread: &mut Thread| {
            let mark = thread.handle_mark();
            match body(thread).unwrap_or(Value::Void) {
                Value::Object(Some(object)) => {
                    let object = object.raw();
                    thread.release_handles(mark);
                    thread.new_local(object).cell() as u64
                }
                other => {
                    thread.release_handles(mark);
                    other.to_bits()
                }
            }
        };
        // SAFETY: as the caller says.
        unsafe { self.transition(scoped) }
    }
}

/// The integer and pointer arguments that follow the environment. Those that the caller did not pass are garbage.
#[derive(Clone, Copy)]
pub struct CArguments(pub [u64; 9]);

impl Source for CArguments {
    #[inline]
    unsafe fn bits(self, index: usize) -> u64 {
        self.0[index]
    }

    #[inline]
    unsafe fn object(self, thread: &mut Thread, index: usize) -> Option<Handle> {
        let cell = self.0[index] as *const u32;
        // SAFETY: a `jobject` is null or a live cell, which is itself null if it is weak and was cleared.
        let shared = if cell.is_null() { None } else { unsafe { Handle::from_cell(cell) } };
        // A handle of the call's own keeps the object of a weak reference alive.
        shared.map(|object| thread.handle(object.raw()))
    }
}

/// Defines the C function `$name`, which takes an environment and then `$function`'s parameters.
/// Neither they nor the result may be floating-point.
macro_rules! c_function {
    ($(#[$attribute:meta])* $name:ident => $function:expr) => {
        $(#[$attribute])*
        #[allow(non_snake_case)]
        unsafe extern "C" fn $name(
            env: $crate::export::Env, a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64,
        ) -> u64 {
            let (function, arguments) = ($function, $crate::export::CArguments([a, b, c, d, e, f, g, h, i]));
            // SAFETY: C passes its own environment, and the arguments that its header declares and the function matches.
            unsafe { env.enter(|thread| rjvm_vm::native::TypedNative::call(function, thread, arguments)) }
        }
    };
}

/// Exports typed functions to the JDK's libraries: `exports! { JVM_IHashCode => identity_hash }`.
macro_rules! exports {
    ($($name:ident => $function:expr),* $(,)?) => {
        $($crate::export::c_function!(#[unsafe(no_mangle)] $name => $function);)*
    };
}

pub(crate) use {c_function, exports};
