//! What the log and the management beans are told of past collections.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use rjvm_heap::{Collection, Outcome, Request, Statistics};

use crate::log::Topic;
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

impl Record {
    /// In HotSpot's words, where it has them.
    pub fn cause(&self) -> &'static str {
        match self.request {
            Request::Allocate(_) => "Allocation Failure",
            Request::Full | Request::Marking => "System.gc()",
            Request::Minor => "Marking",
            Request::Idle => "Idle",
        }
    }

    /// As HotSpot's line for a pause, so that tools can read it.
    fn log(&self, number: u64, outcome: &Outcome) {
        let kind = match self.collection {
            Collection::Minor if outcome.has_begun_marking => "Young (Concurrent Start)",
            Collection::Minor => "Young",
            Collection::EndOfMarking => "Young (Concurrent End)",
            Collection::Full | Collection::FullClearingSoft => "Full",
        };
        let [before, after, size] =
            [outcome.used_before, outcome.used_after, self.after.total().committed].map(|it| it >> 20);
        let (cause, time) = (self.cause(), outcome.pause.as_secs_f64() * 1e3);
        Topic::Gc.write(format_args!("GC({number}) Pause {kind} ({cause}) {before}M->{after}M({size}M) {time:.3}ms"));
    }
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
    let record = Record { request, collection, start, end, before, after };
    if Topic::Gc.is_on() {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        record.log(NUMBERS.fetch_add(1, Ordering::Relaxed), &outcome);
    }
    let record = Some(record);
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
