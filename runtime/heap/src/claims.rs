//! How threads that race for one object agree on which of them has it.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sync::AtomicU64;

/// Sets `bits` in a word of marks, unless the lowest of them is set. The thread that did gets the word as it was.
#[inline(always)]
pub(crate) fn claim_marks(word: &AtomicU64, bits: u64) -> Option<u64> {
    let lowest = bits & bits.wrapping_neg();
    word.fetch_update(Relaxed, Relaxed, |marks| (marks & lowest == 0).then_some(marks | bits)).ok()
}

/// Replaces an object's header with the way to a finished copy. A thread that is too late gets the winner's.
#[inline(always)]
pub(crate) fn forward(header: &AtomicU64, seen: u64, forwarding: u64) -> Result<(), u64> {
    header.compare_exchange(seen, forwarding, AcqRel, Acquire).map(drop)
}
