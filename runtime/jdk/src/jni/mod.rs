//! The Java Native Interface: calling native methods in libraries, and the functions that they call back.
//!
//! A `jobject` is the address of a cell that holds a reference. A `jmethodID` or `jfieldID` is the member's id.
//! The functions trust their C callers for pointers and types, as the specification allows.

mod abi;
mod arrays;
mod binding;
pub mod buffers;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod formatted_io;
pub mod invocation;
pub mod libraries;
mod mangling;
mod members;
pub mod memory;
mod objects;
mod outcall;
mod references;
mod strings;
pub mod table;

use rjvm_vm::Hooks;
use rjvm_vm::exception::Result;

pub const JNI_OK: i32 = 0;
pub const JNI_ERR: i32 = -1;
pub const JNI_EVERSION: i32 = -3;
pub const JNI_EINVAL: i32 = -6;

pub fn hooks() -> Hooks {
    Hooks {
        find_native: binding::find_native,
        leaves: crate::leaves::LEAVES,
        on_exhaustion: crate::diagnostics::heap_dump::dump_on_exhaustion,
        jni_functions: table::address(),
    }
}

/// The code that C expects. An exception stays pending.
fn status(result: Result<()>) -> i32 {
    if result.is_ok() { JNI_OK } else { JNI_ERR }
}
