//! The JVM tool interface, as far as the JDK's `libinstrument` needs it to run Java agents.
//!
//! `library` loads `libinstrument`, which asks for an `environment` and calls the functions of its `table`.
//! Any other function says on stderr that it is missing, and returns an error.

mod class_paths;
mod classes;
mod environment;
mod events;
mod library;
mod prefixes;
mod table;

use std::mem::MaybeUninit;
use std::num::NonZeroU32;

pub use environment::new_environment;
pub use events::start_agents;
pub use library::{load_agent, load_agents};
pub use prefixes::{wrapped_by, wrapper_of};
use rjvm_vm::threads::Thread;

use crate::export::Env;

/// As C's `jvmtiError`, in which 0 is success.
type Status = Result<(), Error>;

#[repr(transparent)]
#[derive(Clone, Copy)]
struct Error(NonZeroU32);

macro_rules! errors {
    ($($name:ident = $code:literal,)*) => {
        impl Error {
            $(const $name: Self = Self(NonZeroU32::new($code).unwrap());)*
        }
    };
}

errors! {
    INVALID_OBJECT = 20,
    INVALID_CLASS = 21,
    INVALID_CLASS_FORMAT = 60,
    CIRCULAR_CLASS_DEFINITION = 61,
    FAILS_VERIFICATION = 62,
    METHOD_ADDED = 63,
    SCHEMA_CHANGED = 64,
    HIERARCHY_CHANGED = 66,
    METHOD_DELETED = 67,
    UNSUPPORTED_VERSION = 68,
    NAMES_DONT_MATCH = 69,
    CLASS_MODIFIERS_CHANGED = 70,
    METHOD_MODIFIERS_CHANGED = 71,
    CLASS_ATTRIBUTE_CHANGED = 72,
    UNMODIFIABLE_CLASS = 79,
    NOT_AVAILABLE = 98,
    MUST_POSSESS_CAPABILITY = 99,
    NULL_POINTER = 100,
    INVALID_EVENT_TYPE = 102,
    ILLEGAL_ARGUMENT = 103,
    CLASS_LOADER_UNSUPPORTED = 106,
    OUT_OF_MEMORY = 110,
    WRONG_PHASE = 112,
    INTERNAL = 113,
    UNATTACHED_THREAD = 115,
}

/// Where C wants an answer.
#[repr(transparent)]
struct Out<'a, T>(Option<&'a mut MaybeUninit<T>>);

impl<T> Out<'_, T> {
    fn set(self, value: T) -> Status {
        self.0.ok_or(Error::NULL_POINTER)?.write(value);
        Ok(())
    }
}

/// Whether `GetEnv` is being asked for this interface, not for JNI.
pub fn is_its_version(version: i32) -> bool {
    const INTERFACE_MASK: i32 = 0x7000_0000;
    const JVMTI: i32 = 0x3000_0000;
    const NEWEST_MAJOR: i32 = 25;
    let major = (version & !INTERFACE_MASK) >> 16;
    version & INTERFACE_MASK == JVMTI && major <= NEWEST_MAJOR
}

/// Runs the body of a function as VM code. The handles that it makes are the caller's local references.
fn in_vm(body: impl FnOnce(&mut Thread) -> Status) -> Status {
    // SAFETY: C calls from native code, on a thread whose state lives until it detaches.
    unsafe { Env::of(Thread::current().as_mut().ok_or(Error::UNATTACHED_THREAD)?).transition(body) }
}

/// Runs an agent's C code, which is given the `JNIEnv`. An exception that it leaves is dropped.
fn in_native<T>(thread: &mut Thread, call: impl FnOnce(Env) -> T) -> T {
    thread.with_local_frame(|thread| {
        let env = Env::of(thread);
        let result = thread.blocking(|| call(env));
        thread.take_exception();
        result
    })
}

fn missing(what: impl std::fmt::Display) -> Error {
    eprintln!("rjvm-jit: {what} is not supported");
    Error::NOT_AVAILABLE
}
