//! Replacing cached code in a long run, whose steady state must not depend on what earlier runs have done.
//!
//! Each method goes back to the interpreter for a profile of this run alone. Its old code then serves until there is new.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::code::{Code, Tier};
use super::{invalidation, policy, queue};
use crate::threads::Thread;
use crate::vm;

/// A renewal waits until it costs about a thirtieth of the time that the program has run.
const WAIT_PER_METHOD: Duration = Duration::from_millis(3);
const MIN_WAIT: Duration = Duration::from_secs(1);

/// How much code has been installed since the last renewal that rests on earlier runs, and whether any is full code.
static INHERITED: AtomicU32 = AtomicU32::new(0);
static IS_NEEDED: AtomicBool = AtomicBool::new(false);
static LAST_MILLIS: AtomicU32 = AtomicU32::new(0);

pub(super) fn note_inherited(tier: Tier) {
    INHERITED.fetch_add(1, Relaxed);
    if tier == Tier::Full && !IS_NEEDED.swap(true, Relaxed) {
        queue::start_worker();
    }
}

/// The compiler's thread calls this now and then.
pub(super) fn run_if_due(thread: &mut Thread) {
    let (now, last) = (vm().started.elapsed(), Duration::from_millis(LAST_MILLIS.load(Relaxed).into()));
    let wait = MIN_WAIT.max(WAIT_PER_METHOD * INHERITED.load(Relaxed)).max(last);
    if now < last + wait || !IS_NEEDED.swap(false, Relaxed) {
        return;
    }
    INHERITED.store(0, Relaxed);
    LAST_MILLIS.store(now.as_millis().try_into().unwrap_or(u32::MAX), Relaxed);
    let due = Code::all().into_iter().filter(|code| code.is_inherited.swap(false, Relaxed) && code.is_in_use());
    let due: Vec<Code> = due.collect();
    // What it inlines needs a profile too.
    due.iter().flat_map(|code| code.methods()).filter_map(|method| method.existing_body()).for_each(policy::renew);
    // A frame may stay in its loop for ever.
    let loops = || due.iter().copied().filter(|code| code.task.loop_entry.is_some()).collect();
    invalidation::invalidate(thread, format_args!("the run is long enough for code of its own"), loops);
}

pub(super) fn has_happened() -> bool {
    LAST_MILLIS.load(Relaxed) != 0
}
