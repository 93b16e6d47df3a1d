//! Replacing cached code in a long run, whose steady state must not depend on what earlier runs have done.
//!
//! Each method goes back to the interpreter for a profile of this run alone. Its old code then serves until there is new.
//! It takes a few methods at a time, while the compiler is idle. Behind a long queue, those whose new code guesses
//! wrongly would stay interpreted for seconds.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::code::{Code, Grade};
use super::{invalidation, policy, queue};
use crate::threads::Thread;
use crate::vm;

/// A renewal waits until it costs about a thirtieth of the time that the program has run.
const WAIT_PER_METHOD: Duration = Duration::from_millis(3);
const MIN_WAIT: Duration = Duration::from_secs(1);

/// How much code each step takes, and how long the compiler must have been idle before the next.
const STEP_SIZE: usize = 8;
pub(super) const STEP_PAUSE: Duration = Duration::from_millis(8);

/// How much code has been installed since the last renewal that rests on earlier runs, and whether any is full code.
static INHERITED: AtomicU32 = AtomicU32::new(0);
static IS_NEEDED: AtomicBool = AtomicBool::new(false);
static IS_UNDER_WAY: AtomicBool = AtomicBool::new(false);
static LAST_MILLIS: AtomicU32 = AtomicU32::new(0);

pub(super) fn note_inherited(grade: Grade) {
    INHERITED.fetch_add(1, Relaxed);
    if grade == Grade::Full && !IS_NEEDED.swap(true, Relaxed) {
        queue::start_worker();
    }
}

pub(super) fn is_under_way() -> bool {
    IS_UNDER_WAY.load(Relaxed)
}

/// The compiler's thread calls this when it has been idle for a while.
pub(super) fn advance(thread: &mut Thread) {
    let (now, last) = (vm().started.elapsed(), Duration::from_millis(LAST_MILLIS.load(Relaxed).into()));
    let wait = MIN_WAIT.max(WAIT_PER_METHOD * INHERITED.load(Relaxed)).max(last);
    if is_under_way() || now >= last + wait && IS_NEEDED.load(Relaxed) {
        INHERITED.store(0, Relaxed);
        IS_NEEDED.store(false, Relaxed);
        LAST_MILLIS.store(now.as_millis().try_into().unwrap_or(u32::MAX), Relaxed);
        IS_UNDER_WAY.store(step(thread), Relaxed);
    }
}

/// Says whether there was any code left to replace.
fn step(thread: &mut Thread) -> bool {
    let claim =
        |code: &Code| code.is_inherited.load(Relaxed) && code.is_inherited.swap(false, Relaxed) && code.is_in_use();
    let mut due: Vec<Code> = Code::all().into_iter().filter(claim).take(STEP_SIZE).collect();
    let mut next = 0;
    while let Some(&code) = due.get(next) {
        // What it inlines needs a profile too, which it has if its own code is of this run.
        for body in code.methods().filter_map(|method| method.existing_body()) {
            let own = body.compiled.code();
            due.extend(own.filter(claim));
            if own.is_none_or(|own| own == code || own.grade == Grade::Provisional) {
                policy::renew(body);
            }
        }
        next += 1;
    }
    // A frame may stay in its loop for ever.
    let loops = || due.iter().copied().filter(|code| code.task.loop_entry.is_some()).collect();
    invalidation::invalidate(thread, format_args!("the run is long enough for code of its own"), loops);
    !due.is_empty()
}

/// From then on, earlier runs are no guide.
pub(super) fn has_happened() -> bool {
    LAST_MILLIS.load(Relaxed) != 0
}
