//! The hand-written machine code around compiled methods, and changing compiled code in place.

mod helper_stubs;
mod patching;
mod registers;
pub(super) mod thunks;

use std::mem::offset_of;

pub(crate) use helper_stubs::emit_throw_to_caller;
pub(super) use helper_stubs::helper_stub;
pub(super) use patching::{CALL_SIZE, Patchable, deoptimize_on_return};
pub(super) use registers::Registers;

use crate::code_heap;
use crate::stubs::Assembler;
use crate::threads::Thread;

const CALLEE: i32 = offset_of!(Thread, callee) as i32;

/// Puts position-independent code into the code heap, and returns its address.
fn assemble(emit: impl FnOnce(&mut Assembler)) -> u32 {
    let mut code = Assembler::new(0);
    emit(&mut code);
    let address = code_heap::add(&code.finalize().expect("every label is defined"));
    address.unwrap_or_else(|| crate::fatal(format_args!("the code heap is full"))) as u32
}
