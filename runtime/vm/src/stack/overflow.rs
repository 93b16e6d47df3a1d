//! When a thread has run out of stack.

use super::find_map;
use crate::exception::Result;
use crate::metadata::Annotations;
use crate::threads::{Thread, stack_pointer};

/// How far past its limit the stack may grow for the sake of a `@ReservedStackAccess` method.
pub(crate) const RESERVED_BYTES: usize = 32 << 10;

impl Thread {
    /// Throws `StackOverflowError` if either stack is past its limit.
    pub fn check_stack(&mut self) -> Result<()> {
        let excess = self.stack_excess();
        if excess == 0 || excess < RESERVED_BYTES && self.is_in_reserved_section() {
            return Ok(());
        }
        Err(self.throw_stack_overflow())
    }

    /// For a step of the VM's own after a check has passed, where a failure would last.
    pub(crate) fn check_reserved_stack(&mut self) -> Result<()> {
        if self.stack_excess() < RESERVED_BYTES { Ok(()) } else { Err(self.throw_stack_overflow()) }
    }

    fn stack_excess(&self) -> usize {
        self.real_stack_limit.saturating_sub(stack_pointer()).max(self.interpreter.excess())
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
