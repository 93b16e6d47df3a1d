//! Compiled code. Not connected yet: every method stays interpreted.

use std::ops::ControlFlow;
use std::time::Duration;

use dynasmrt::{DynasmApi as _, dynasm};
use rjvm_heap::Slot;

use crate::interpreter::Body;
use crate::metadata::Class;
use crate::stack::JavaFrame;
use crate::stubs::Assembler;
use crate::threads::Thread;

/// What tiering keeps for each body.
#[derive(Default)]
pub struct BodyState {}

pub(crate) enum CompiledFrame {}

impl CompiledFrame {
    /// # Safety
    /// `frame_pointer` is that of a compiled frame of `thread`, whose return address is stored at `return_slot`.
    pub unsafe fn at(_thread: &Thread, _frame_pointer: usize, _return_slot: usize) -> Self {
        unreachable!("no code is compiled")
    }

    pub fn walk_activations(&self, _visit: &mut dyn FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
        match *self {}
    }

    pub fn for_each_slot(&self, _visit: &mut dyn FnMut(Slot)) {
        match *self {}
    }
}

pub fn start() {}

pub fn total_time() -> Duration {
    Duration::ZERO
}

pub(crate) fn statistics() -> Vec<(&'static str, String)> {
    Vec::new()
}

/// The body's call counter is due. Returns the compiled code to run instead.
pub(crate) fn on_call(_thread: &mut Thread, body: Body) -> Option<u32> {
    body.calls.grant(1024);
    None
}

/// The body's loop counter is due, at `entry` if compiled code may take over there. Returns that code.
pub(crate) fn on_loop(_thread: &mut Thread, body: Body, _entry: Option<u32>) -> Option<u32> {
    body.loops.grant(1024);
    None
}

/// A class has joined the hierarchy, and has no instance yet.
pub(crate) fn hierarchy_grew(_thread: &mut Thread, _class: Class) {}

pub(crate) fn class_initialized(_class: Class) {}

/// The call site's target has just been changed.
pub fn call_site_changed(_thread: &mut Thread, _site: crate::objects::Handle) {}

/// The code that passes the pending exception to the caller whose return address is on top of the stack.
pub(crate) fn emit_throw_to_caller(code: &mut Assembler) {
    dynasm!(code; .arch x64; ret);
}
