//! A compiled `Unsafe` access to a mapped file that has been truncated.
//!
//! Such an instruction has no frame state to throw from. As on HotSpot it is skipped, and the thread throws
//! `InternalError` soon after: at its next poll, or when it returns to the interpreter.

use std::sync::atomic::Ordering;

use rjvm_heap::layout::CODE_RANGE;

use crate::exception::{Exception, Result, Thrown};
use crate::threads::Thread;

const LONGEST_INSTRUCTION: usize = 15;

/// For a signal handler: if the calling thread faulted in compiled code at `pc`, notes that and says where to go on.
pub fn skip_compiled_access(pc: usize) -> Option<usize> {
    // SAFETY: the thread is the caller's own, and only its atomics are used.
    let thread = unsafe { Thread::current().as_ref() }.filter(|_| CODE_RANGE.contains(&pc))?;
    // SAFETY: all of the code heap is mapped.
    let bytes = unsafe { std::slice::from_raw_parts(pc as *const u8, LONGEST_INSTRUCTION.min(CODE_RANGE.end - pc)) };
    thread.has_faulted.store(true, Ordering::SeqCst);
    thread.stack_limit.store(usize::MAX, Ordering::SeqCst);
    Some(pc + rjvm_jit_compiler::instruction_length(bytes))
}

impl Thread {
    #[cold]
    pub fn throw_mapped_fault(&mut self) -> Thrown {
        self.throw(Exception::InternalError, "a fault occurred in an unsafe memory access operation")
    }

    /// The poll of Java code: stops for a safepoint, and throws for an access that was skipped.
    pub(crate) fn poll_java(&mut self) -> Result<()> {
        let has_faulted = self.has_faulted.load(Ordering::Relaxed);
        if has_faulted {
            self.has_faulted.store(false, Ordering::SeqCst);
            self.stack_limit.store(self.real_stack_limit, Ordering::SeqCst);
        }
        self.poll();
        if has_faulted { Err(self.throw_mapped_fault()) } else { Ok(()) }
    }
}
