//! What the management beans are told of past collections.

use std::time::Duration;

use parking_lot::Mutex;
use rjvm_heap::{Collection, Outcome, Statistics};

use crate::vm;

static HISTORY: Mutex<History> = Mutex::new(History { last_minor: None, last_full: None, peak_used: [0; 3] });

#[derive(Clone, Copy)]
pub struct Record {
    /// Since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: Statistics,
    pub after: Statistics,
}

#[derive(Clone, Copy)]
pub struct History {
    pub last_minor: Option<Record>,
    pub last_full: Option<Record>,
    /// The most that eden, the survivor space and the old space have held when a collection began.
    pub peak_used: [usize; 3],
}

pub fn get() -> History {
    *HISTORY.lock()
}

/// `pool` is an index into [`History::peak_used`].
pub fn reset_peak(pool: usize) {
    HISTORY.lock().peak_used[pool] = 0;
}

pub(crate) fn record(collect: impl FnOnce() -> Outcome) -> Outcome {
    let (start, before) = (vm().started.elapsed(), vm().heap.statistics());
    let outcome = collect();
    let record = Some(Record { start, end: start + outcome.pause, before, after: vm().heap.statistics() });
    let mut history = HISTORY.lock();
    for (peak, pool) in history.peak_used.iter_mut().zip([before.eden, before.survivor, before.old]) {
        *peak = pool.used.max(*peak);
    }
    match outcome.collection {
        Some(Collection::Minor) => history.last_minor = record,
        Some(_) => history.last_full = record,
        None => {}
    }
    outcome
}
