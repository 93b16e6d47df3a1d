//! Walking a thread's Java frames, interpreted and compiled.
//!
//! The machine stack is a chain of frame pointers through three kinds of frame: compiled methods; *segments*, each of
//! which stands for a run of frames on the interpreter's own stack; and *entries* from Rust, which hold the anchor of
//! the Java frames before them. A thread's anchor is its newest segment or, tagged with [`RUNTIME_CALL_TAG`], the frame
//! of the stub through which compiled code called the VM.

use std::ops::ControlFlow;

use rjvm_heap::Slot;

use crate::compiled::CompiledFrame;
use crate::exception::Result;
use crate::interpreter::{Body, Frame};
use crate::metadata::{Annotations, Method};
use crate::stubs;
use crate::threads::{Thread, stack_pointer};

pub(crate) const RUNTIME_CALL_TAG: usize = 1;

/// How far past its limit the stack may grow for the sake of a `@ReservedStackAccess` method.
pub(crate) const RESERVED_BYTES: usize = 32 << 10;

/// An activation of a method, which may have been inlined.
#[derive(Clone, Copy, Debug)]
pub struct JavaFrame {
    pub body: Body,
    pub bci: u32,
}

impl JavaFrame {
    pub fn method(self) -> Method {
        self.body.method
    }

    pub fn line(self) -> Option<u16> {
        self.body.code()?.line_number(self.body.pool.constants(), self.bci)
    }
}

pub(crate) enum PhysicalFrame {
    Interpreted(Frame),
    Compiled(CompiledFrame),
}

/// # Safety
/// `address` is within a stack that is not changing.
unsafe fn word(address: usize) -> usize {
    // SAFETY: as the caller says.
    unsafe { (address as *const usize).read() }
}

/// Visits the frames of the calling thread or of a stopped one, newest first.
pub(crate) fn walk_physical(
    thread: &Thread,
    mut visit: impl FnMut(PhysicalFrame) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let stubs = stubs::get();
    let mut interpreted = thread.interpreter.top();
    let mut cursor = thread.anchor;
    while cursor != 0 {
        if cursor & RUNTIME_CALL_TAG == 0 {
            while let Some(frame) = interpreted {
                interpreted = frame.caller();
                if !frame.is_replaced() {
                    visit(PhysicalFrame::Interpreted(frame))?;
                }
                if frame.starts_segment() {
                    break;
                }
            }
        }
        let frame_pointer = cursor & !RUNTIME_CALL_TAG;
        // SAFETY: each frame in the chain begins with its caller's frame pointer and its return address.
        let (caller, return_address) = unsafe { (word(frame_pointer), word(frame_pointer + 8)) };
        cursor = if return_address == stubs.segment_return {
            caller
        } else if return_address == stubs.entry_return {
            // SAFETY: the entry stub keeps the earlier anchor there.
            unsafe { word(caller - stubs::ENTRY_ANCHOR_OFFSET) }
        } else {
            // SAFETY: any other caller is compiled code, stopped at this return address.
            visit(PhysicalFrame::Compiled(unsafe { CompiledFrame::at(caller, return_address) }))?;
            caller | RUNTIME_CALL_TAG
        };
    }
    ControlFlow::Continue(())
}

/// Visits the activations of the calling thread or of a stopped one, newest first, hidden ones too.
pub fn walk(thread: &Thread, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
    let _ = walk_physical(thread, |frame| match frame {
        PhysicalFrame::Interpreted(frame) => visit(JavaFrame { body: frame.body(), bci: frame.bci() }),
        PhysicalFrame::Compiled(frame) => frame.walk_activations(&mut visit),
    });
}

/// The first answer that `pick` gives, from the newest activation down.
pub fn find_map<T>(thread: &Thread, mut pick: impl FnMut(JavaFrame) -> Option<T>) -> Option<T> {
    let mut found = None;
    walk(thread, |frame| {
        found = pick(frame);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

pub(crate) fn for_each_slot(thread: &Thread, visit: &mut dyn FnMut(Slot)) {
    let _ = walk_physical(thread, |frame| {
        match frame {
            PhysicalFrame::Interpreted(frame) => frame.for_each_slot(visit),
            PhysicalFrame::Compiled(frame) => frame.for_each_slot(visit),
        }
        ControlFlow::Continue(())
    });
}

impl Thread {
    /// Throws `StackOverflowError` if either stack is past its limit.
    pub fn check_stack(&mut self) -> Result<()> {
        let excess = self.real_stack_limit.saturating_sub(stack_pointer()).max(self.interpreter.excess());
        if excess == 0 || excess < RESERVED_BYTES && self.is_in_reserved_section() {
            return Ok(());
        }
        Err(self.throw_stack_overflow())
    }

    /// A lock's critical steps run to their end, so that an overflow does not leave it half changed.
    #[cold]
    fn is_in_reserved_section(&self) -> bool {
        const NEAR: usize = 32;
        let mut depth = 0;
        let verdict = find_map(self, |frame| {
            depth += 1;
            let is_reserved = frame.method().annotations().contains(Annotations::RESERVED_STACK_ACCESS);
            (is_reserved || depth == NEAR).then_some(is_reserved)
        });
        verdict == Some(true)
    }
}
