//! The compilations that wait for the compiler's thread, which takes the hottest first.
//!
//! Methods that are merely warm wait apart. They are compiled when nothing else is wanted, mainly for later runs.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::report::Name;
use super::{policy, reuse, worker};
use crate::interpreter::Body;
use crate::threads::Thread;
use crate::unloading::Dead;

/// The time over which a waiting method's rate of use is measured.
const SAMPLE_TIME: Duration = Duration::from_millis(4);

/// A method that the interpreter has not run for this long has gone cold, or has been inlined where it was hot.
const STALE_TIME: Duration = Duration::from_millis(60);

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    waiting: Vec::new(),
    awaited: Vec::new(),
    warm: Vec::new(),
    ending: None,
    has_worker: false,
    turns: 0,
});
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

/// What the worker is to do next.
pub(super) enum Work {
    /// It passes the task to [`finish`] before it takes more work.
    Hot(Task),
    Warm(Body),
    Idle,
    End(Ending),
}

/// The VM is ending. The worker is to compile what is hot enough, and say when it is done.
pub(super) struct Ending {
    pub least_heat: u32,
    pub done: Sender<()>,
}

struct Queue {
    waiting: Vec<Waiting>,
    /// The unfinished tasks that a thread is blocked on, oldest first. They go before the others.
    awaited: Vec<Task>,
    /// Each with its heat in an earlier run.
    warm: Vec<(Body, u32)>,
    ending: Option<Ending>,
    has_worker: bool,
    /// How often the worker has come for work and gone off again, so it is odd while the worker is away.
    turns: u64,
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
        gained != 0 || elapsed < STALE_TIME || policy::awaits_renewal(self.task) || crate::vm().options.cache.fill
    }
}

pub(super) fn length() -> u32 {
    LENGTH.load(Ordering::Relaxed)
}

/// False, with nothing changed, while the system has no thread for the worker. Hot methods then ask again later.
fn change(edit: impl FnOnce(&mut Queue)) -> bool {
    let mut queue = QUEUE.lock();
    if !queue.has_worker && !worker::spawn() {
        return false;
    }
    queue.has_worker = true;
    edit(&mut queue);
    drop(queue);
    SUBMITTED.notify_one();
    true
}

/// The worker could not attach, so all becomes as if the system had refused its thread.
///
/// [`change`] cannot wait to learn this: attaching waits for a stopping world, which would wait for the caller.
pub(super) fn abandon() {
    let queue = &mut *QUEUE.lock();
    let waiting = queue.waiting.drain(..).map(|waiting| waiting.task);
    waiting.chain(queue.awaited.drain(..)).for_each(policy::note_finished);
    queue.warm.clear();
    (queue.ending, queue.has_worker) = (None, false);
    LENGTH.store(0, Ordering::Relaxed);
    FINISHED.notify_all();
}

pub(super) fn start_worker() {
    if !QUEUE.lock().has_worker {
        change(|_| {});
    }
}

pub(super) fn submit(task: Task) {
    let is_queued = change(|queue| {
        queue.waiting.push(Waiting { task, heat: policy::heat(task.body), sampled: Instant::now(), rate: 0.0 });
        LENGTH.store(queue.waiting.len() as u32, Ordering::Relaxed);
    });
    if !is_queued {
        policy::note_finished(task);
    }
}

pub(super) fn submit_and_wait(thread: &mut Thread, task: Task) {
    if !change(|queue| queue.awaited.push(task)) {
        policy::note_finished(task);
        return;
    }
    thread.blocking(|| FINISHED.wait_while(&mut QUEUE.lock(), |queue| queue.awaited.contains(&task)));
}

pub(super) fn submit_warm(body: Body) {
    let saved_heat = reuse::saved_heat(body);
    change(|queue| queue.warm.push((body, saved_heat)));
}

/// Blocks until there is something to do, or the worker has been idle for this long.
pub(super) fn take(patience: Option<Duration>) -> Work {
    let (mut queue, deadline) = (QUEUE.lock(), patience.map(|patience| Instant::now() + patience));
    queue.turns = queue.turns.next_multiple_of(2);
    FINISHED.notify_all();
    let work = loop {
        match (queue.take(), deadline) {
            (Some(work), _) => break work,
            (None, None) => SUBMITTED.wait(&mut queue),
            (None, Some(deadline)) if SUBMITTED.wait_until(&mut queue, deadline).timed_out() => break Work::Idle,
            (None, Some(_)) => {}
        }
    };
    queue.turns += 1;
    work
}

/// Blocks until the worker has ended what it is doing now.
pub(crate) fn await_compiler() {
    let mut queue = QUEUE.lock();
    let turns = queue.turns.next_multiple_of(2);
    FINISHED.wait_while(&mut queue, |queue| queue.turns < turns);
}

pub(super) fn forget(dead: &Dead) {
    let mut queue = QUEUE.lock();
    queue.waiting.retain(|waiting| !dead.has(waiting.task.body));
    queue.warm.retain(|&(body, _)| !dead.has(body));
    LENGTH.store(queue.waiting.len() as u32, Ordering::Relaxed);
}

pub(super) fn finish(task: Task) {
    let mut queue = QUEUE.lock();
    queue.awaited.retain(|&awaited| awaited != task);
    policy::note_finished(task);
    drop(queue);
    FINISHED.notify_all();
}

/// Says whether the worker has anything to do for it.
pub(super) fn end(ending: Ending) -> bool {
    let mut queue = QUEUE.lock();
    let has_work = ending.least_heat == 0 && queue.has_worker || queue.count_at_least(ending.least_heat) != 0;
    if has_work {
        queue.ending = Some(ending);
        SUBMITTED.notify_one();
    }
    has_work
}

/// While the VM ends: the next of the methods that have this much heat, and how many they are.
pub(super) fn take_last(least_heat: u32) -> Option<(Work, usize)> {
    let mut queue = QUEUE.lock();
    let count = queue.count_at_least(least_heat);
    let warm = queue.take_warmest(least_heat).map(Work::Warm);
    let hot = || queue.waiting.pop().filter(|_| least_heat == 0).map(|waiting| Work::Hot(waiting.task));
    warm.or_else(hot).map(|work| (work, count.max(1)))
}

/// The warm methods that no time was left for.
pub(super) fn neglected() -> Vec<Body> {
    let warm = std::mem::take(&mut QUEUE.lock().warm);
    warm.into_iter().map(|(body, _)| body).filter(|&body| policy::lacks_provisional_code(body)).collect()
}

fn worth((body, saved_heat): (Body, u32)) -> u32 {
    policy::interpreted_heat(body).max(saved_heat)
}

impl Queue {
    fn take(&mut self) -> Option<Work> {
        if let Some(ending) = self.ending.take() {
            return Some(Work::End(ending));
        }
        let hot = self.awaited.first().copied().or_else(|| self.take_hottest());
        hot.map(Work::Hot).or_else(|| self.take_warmest(0).map(Work::Warm))
    }

    fn take_hottest(&mut self) -> Option<Task> {
        let now = Instant::now();
        self.waiting.extract_if(.., |waiting| !waiting.sample(now)).for_each(|stale| policy::note_finished(stale.task));
        let hottest = (0..self.waiting.len()).max_by(|&a, &b| self.waiting[a].rate.total_cmp(&self.waiting[b].rate));
        let task = hottest.map(|index| self.waiting.swap_remove(index).task);
        LENGTH.store(self.waiting.len() as u32, Ordering::Relaxed);
        task
    }

    fn take_warmest(&mut self, least_heat: u32) -> Option<Body> {
        loop {
            let (index, &entry) = self.warm.iter().enumerate().max_by_key(|&(_, &entry)| worth(entry))?;
            if worth(entry) < least_heat {
                return None;
            }
            self.warm.swap_remove(index);
            if policy::claim_warm(entry.0) {
                return Some(entry.0);
            }
        }
    }

    fn count_at_least(&self, heat: u32) -> usize {
        let warm = self.warm.iter().filter(|&&entry| worth(entry) >= heat && policy::lacks_provisional_code(entry.0));
        warm.count() + if heat == 0 { self.waiting.len() } else { 0 }
    }
}
