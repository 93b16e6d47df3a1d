//! Making every thread load plain fields again, as closing a shared arena must.
//!
//! Compiled code keeps what it has loaded across polls and allocations, though not across calls. So a frame that stood
//! in one of those helpers goes on in the interpreter. Its code stays in use.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::x86_64;
use crate::threads::{Thread, World};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// Once the world runs again, no compiled frame goes on with a field's value from before.
pub fn forget_loads(_stopped: &mut World<'_>) {
    GENERATION.fetch_add(1, Relaxed);
}

#[inline(always)]
pub(super) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// The last step of a helper. A handler keeps no loads, so a frame that gets an exception can stay.
#[inline(always)]
pub(super) fn leave_frame_if_changed(thread: &mut Thread, before: u32) {
    if generation() != before && thread.pending_exception.is_none() {
        x86_64::deoptimize_after_helper(thread);
    }
}
