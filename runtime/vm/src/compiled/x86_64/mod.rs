//! The hand-written machine code around compiled methods, and changing compiled code in place.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts each register number that it is given")]

mod helper_stubs;
mod patching;
mod registers;
pub(super) mod thunks;

pub(super) use helper_stubs::{deoptimize_after_helper, helper_stub};
pub(super) use patching::{CALL_SIZE, Patchable, deoptimize_on_return};
pub(super) use registers::Registers;
pub(crate) use registers::emit_throw_to_caller;
