//! The hand-written machine code around compiled methods, and changing compiled code in place.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts each register number that it is given")]

mod helper_stubs;
mod patching;
mod registers;
pub(super) mod thunks;

use std::fmt;
use std::mem::offset_of;

pub(crate) use helper_stubs::emit_throw_to_caller;
pub(super) use helper_stubs::{deoptimize_after_helper, helper_stub};
pub(super) use patching::{CALL_SIZE, Patchable, deoptimize_on_return};
pub(super) use registers::Registers;

use crate::stubs::Assembler;
use crate::threads::Thread;
use crate::{code_heap, perf_map};

const CALLEE: i32 = offset_of!(Thread, callee) as i32;

/// Puts position-independent code into the code heap, and returns its address. The name is for `perf`.
fn assemble(name: fmt::Arguments<'_>, emit: impl FnOnce(&mut Assembler)) -> u32 {
    let mut code = Assembler::new(0);
    emit(&mut code);
    let code = code.finalize().expect("every label is defined");
    let address = code_heap::add(&code).unwrap_or_else(|| crate::fatal(format_args!("the code heap is full")));
    perf_map::add(address, code.len(), format_args!("stub: {name}"));
    address as u32
}
