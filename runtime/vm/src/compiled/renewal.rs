//! Replacing cached code in a long run, whose steady state must not depend on what earlier runs have done.
//!
//! Each method goes back to the interpreter for a profile of this run alone. Its old code then serves until there is new.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::code::Code;
use super::{policy, queue};
use crate::vm;

/// A renewal waits until it costs about a thirtieth of the time that the program has run.
const WAIT_PER_METHOD: Duration = Duration::from_micros(4000);
const MIN_WAIT: Duration = Duration::from_secs(1);

/// How much code has been installed since the last renewal that rests on earlier runs.
static INHERITED: AtomicU32 = AtomicU32::new(0);
static LAST_MILLIS: AtomicU32 = AtomicU32::new(0);

pub(super) fn note_inherited() {
    if INHERITED.fetch_add(1, Relaxed) == 0 {
        queue::start_worker();
    }
}

/// The compiler's thread calls this now and then, and is not in the safe state.
pub(super) fn run_if_due() {
    let (inherited, now) = (INHERITED.load(Relaxed), vm().started.elapsed());
    let last = Duration::from_millis(LAST_MILLIS.load(Relaxed).into());
    if inherited == 0 || now < last + MIN_WAIT.max(WAIT_PER_METHOD * inherited).max(last) {
        return;
    }
    INHERITED.store(0, Relaxed);
    LAST_MILLIS.store(now.as_millis().try_into().unwrap_or(u32::MAX), Relaxed);
    let due = Code::all().into_iter().filter(|code| code.is_inherited.swap(false, Relaxed) && code.is_in_use());
    due.for_each(policy::renew);
}

pub(super) fn has_happened() -> bool {
    LAST_MILLIS.load(Relaxed) != 0
}
