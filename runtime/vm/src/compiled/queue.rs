//! The compilations that wait for the compiler's thread, which takes the hottest first.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::report::Name;
use super::{policy, worker};
use crate::interpreter::Body;
use crate::threads::Thread;

/// The time over which a waiting method's rate of use is measured.
const SAMPLE_TIME: Duration = Duration::from_millis(4);

/// A method that the interpreter has not run for this long has gone cold, or has been inlined where it was hot.
const STALE_TIME: Duration = Duration::from_millis(60);

static QUEUE: Mutex<Queue> = Mutex::new(Queue { waiting: Vec::new(), awaited: Vec::new(), has_worker: false });
static SUBMITTED: Condvar = Condvar::new();
static FINISHED: Condvar = Condvar::new();
static LENGTH: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Task {
    pub body: Body,
    /// For on-stack replacement, the bytecode index at which the code is entered.
    pub loop_entry: Option<u32>,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Name(self.body.method), self.body.method.descriptor)?;
        self.loop_entry.map_or(Ok(()), |bci| write!(f, " OSR at {bci}"))
    }
}

struct Queue {
    waiting: Vec<Waiting>,
    /// The unfinished tasks that a thread is blocked on, oldest first. They go before the others.
    awaited: Vec<Task>,
    has_worker: bool,
}

struct Waiting {
    task: Task,
    /// The method's heat at the last sample that found it changed, and the time of that.
    heat: u32,
    sampled: Instant,
    /// Heat per second.
    rate: f32,
}

impl Waiting {
    /// Updates the rate, and says whether the task is still worth doing.
    fn sample(&mut self, now: Instant) -> bool {
        let (heat, elapsed) = (policy::heat(self.task.body), now - self.sampled);
        let gained = heat.saturating_sub(self.heat);
        if elapsed < SAMPLE_TIME {
            self.rate = self.rate.max(gained as f32 / SAMPLE_TIME.as_secs_f32());
        } else if gained == 0 {
            self.rate = 0.0;
        } else {
            let rate = (self.rate + gained as f32 / elapsed.as_secs_f32()) / 2.0;
            *self = Self { task: self.task, heat, sampled: now, rate };
        }
        gained != 0 || elapsed < STALE_TIME
    }
}

pub(super) fn length() -> u32 {
    LENGTH.load(Ordering::Relaxed)
}

pub(super) fn submit(thread: &mut Thread, task: Task, wait: bool) {
    let mut queue = QUEUE.lock();
    if !std::mem::replace(&mut queue.has_worker, true) {
        worker::spawn();
    }
    if wait {
        queue.awaited.push(task);
    } else {
        queue.waiting.push(Waiting { task, heat: policy::heat(task.body), sampled: Instant::now(), rate: 0.0 });
        LENGTH.store(queue.waiting.len() as u32, Ordering::Relaxed);
    }
    drop(queue);
    SUBMITTED.notify_one();
    if wait {
        thread.blocking(|| FINISHED.wait_while(&mut QUEUE.lock(), |queue| queue.awaited.contains(&task)));
    }
}

/// Blocks until there is a task. The caller passes it to [`finish`] before it takes another.
pub(super) fn take() -> Task {
    let mut queue = QUEUE.lock();
    loop {
        if let Some(task) = queue.awaited.first().copied().or_else(|| queue.take_hottest()) {
            return task;
        }
        SUBMITTED.wait(&mut queue);
    }
}

pub(super) fn finish(task: Task) {
    let mut queue = QUEUE.lock();
    queue.awaited.retain(|&awaited| awaited != task);
    policy::note_finished(task);
    drop(queue);
    FINISHED.notify_all();
}

impl Queue {
    fn take_hottest(&mut self) -> Option<Task> {
        let now = Instant::now();
        self.waiting.extract_if(.., |waiting| !waiting.sample(now)).for_each(|stale| policy::note_finished(stale.task));
        let hottest = (0..self.waiting.len()).max_by(|&a, &b| self.waiting[a].rate.total_cmp(&self.waiting[b].rate));
        let task = hottest.map(|index| self.waiting.swap_remove(index).task);
        LENGTH.store(self.waiting.len() as u32, Ordering::Relaxed);
        task
    }
}
