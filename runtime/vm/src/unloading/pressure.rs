//! When to have the heap marked for the sake of metadata and code, whose growth the collector does not see.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rjvm_heap::layout::MIB;

use crate::gc;

const LEAST_ALLOWANCE: usize = 16 * MIB;

/// The bytes that a marking might free, and that have come since the last.
static GROWTH: AtomicUsize = AtomicUsize::new(0);
static ALLOWANCE: AtomicUsize = AtomicUsize::new(LEAST_ALLOWANCE);
static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

/// It takes no lock, and may be called in a pause.
pub(crate) fn add(bytes: usize) {
    GROWTH.fetch_add(bytes, Relaxed);
}

/// Asks for a marking if one is due, and says whether it has.
pub(crate) fn check() -> bool {
    let is_due = GROWTH.load(Relaxed) > ALLOWANCE.load(Relaxed) && !IS_REQUESTED.swap(true, Relaxed);
    if is_due {
        gc::request_marking();
    }
    is_due
}

/// A marking has left cohorts of this size.
pub(super) fn restart(live: usize) {
    GROWTH.store(0, Relaxed);
    ALLOWANCE.store(LEAST_ALLOWANCE.max(live / 2), Relaxed);
    IS_REQUESTED.store(false, Relaxed);
}
