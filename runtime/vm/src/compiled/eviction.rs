//! Making room when the code heap fills.
//!
//! Compiled code counts nothing. So in each round all of it is put to sleep, which sends its next call through the
//! interpreter, and that wakes it. What has slept since the round before is cold, and is retired.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rjvm_heap::layout::MIB;

use super::code::Code;
use super::report::Event;
use super::{call_sites, invalidation};
use crate::{code_heap, gc};

/// The time between rounds. A larger heap belongs to a program with more code that is needed only now and then.
const SLEEP_PER_MIB: Duration = Duration::from_millis(40);

static LAST_ROUND: Mutex<Option<Instant>> = Mutex::new(None);

/// Says whether a compilation is likely to find room. The caller is not in the safe state.
pub(super) fn make_room() -> bool {
    let (used, limit) = (code_heap::used(), code_heap::limit());
    if used > limit / 4 * 3
        && let Some(mut last) = LAST_ROUND.try_lock()
        && last.is_none_or(|last| last.elapsed() > SLEEP_PER_MIB * limit.div_ceil(MIB) as u32)
    {
        run_round();
        *last = Some(Instant::now());
    }
    used < limit / 16 * 15
}

fn run_round() {
    let all = Code::all();
    for &code in all.iter().filter(|code| code.is_in_use()) {
        if !code.is_asleep.swap(true, Relaxed) {
            code.task.body.calls.grant(0);
            call_sites::update_entry(code.task.body);
        } else if invalidation::retire(code) {
            Event::Evicted.note(format_args!("{code}"));
        }
    }
    // Only a marking tells which of it has no frames.
    let retired = all.iter().filter(|code| !code.is_in_use()).map(|code| code.size as usize);
    if retired.sum::<usize>() > code_heap::limit() / 64 {
        gc::request_marking();
    }
}

/// The interpreter has come to where the code is entered.
#[inline]
pub(super) fn wake(code: Code) {
    if code.is_asleep.load(Relaxed) {
        code.is_asleep.store(false, Relaxed);
        call_sites::update_entry(code.task.body);
    }
}
