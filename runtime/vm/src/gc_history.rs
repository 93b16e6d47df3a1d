//! What the management beans are told of past collections.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rjvm_heap::{Collection, Outcome, Request, Statistics};

use crate::vm;

static HISTORY: Mutex<History> = Mutex::new(History { last_minor: None, last_full: None, peak_used: [0; 3] });
/// The records that listeners have yet to hear of, once there are any. An entry without one only wakes the reader.
static QUEUE: Mutex<Option<VecDeque<Option<Record>>>> = Mutex::new(None);
static QUEUED: Condvar = Condvar::new();
/// A listener that has stalled misses the oldest records.
const QUEUE_LIMIT: usize = 4096;

#[derive(Clone, Copy)]
pub struct Record {
    pub request: Request,
    pub collection: Collection,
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

pub fn start_queue() {
    QUEUE.lock().get_or_insert_default();
}

fn enqueue(entry: Option<Record>) {
    if let Some(queue) = &mut *QUEUE.lock() {
        queue.drain(..queue.len().saturating_sub(QUEUE_LIMIT));
        queue.push_back(entry);
        QUEUED.notify_one();
    }
}

pub fn wake_reader() {
    enqueue(None);
}

/// Blocks until there is a record, the time is up, or the reader is woken.
pub fn next_record(timeout: Option<Duration>) -> Option<Record> {
    let mut queue = QUEUE.lock();
    let is_empty = |queue: &mut Option<VecDeque<_>>| queue.as_ref().is_none_or(VecDeque::is_empty);
    QUEUED.wait_while_for(&mut queue, is_empty, timeout.unwrap_or(Duration::MAX));
    queue.as_mut()?.pop_front()?
}

pub(crate) fn record(request: Request, collect: impl FnOnce() -> Outcome) -> Outcome {
    let (start, before) = (vm().started.elapsed(), vm().heap.statistics());
    let outcome = collect();
    let Some(collection) = outcome.collection else { return outcome };
    let (end, after) = (start + outcome.pause, vm().heap.statistics());
    let record = Some(Record { request, collection, start, end, before, after });
    enqueue(record);
    let mut history = HISTORY.lock();
    for (peak, pool) in history.peak_used.iter_mut().zip([before.eden, before.survivor, before.old]) {
        *peak = pool.used.max(*peak);
    }
    match collection {
        Collection::Minor => history.last_minor = record,
        _ => history.last_full = record,
    }
    outcome
}
