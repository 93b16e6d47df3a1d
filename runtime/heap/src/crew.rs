//! The collector's helper threads, which start when there is first work for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, RwLock};

use crate::layout::KIB;
use crate::policy::Goals;

const STACK_SIZE: usize = 256 * KIB;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    running: usize,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_job: Condvar,
}

pub(crate) struct Crew {
    goals: Goals,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    pub fn new(goals: Goals) -> Self {
        Self { goals, shared: Arc::default(), threads: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    /// How many jobs it has that are not finished.
    pub fn load(&self) -> usize {
        let queue = self.shared.queue.lock();
        queue.running + queue.jobs.len()
    }

    /// Has a helper run `job`. If the system has no thread to give, the job is dropped and the answer is false.
    pub fn start(&mut self, job: impl FnOnce() + Send + 'static) -> bool {
        if self.threads.len() < self.goals.helpers().max(1).min(self.load() + 1) {
            let shared = Arc::clone(&self.shared);
            let builder = std::thread::Builder::new().name("collector".into()).stack_size(STACK_SIZE);
            self.threads.extend(builder.spawn(move || serve(&shared)));
        }
        if !self.threads.is_empty() {
            self.shared.queue.lock().jobs.push_back(Box::new(job));
            self.shared.has_job.notify_one();
        }
        !self.threads.is_empty()
    }

    /// Runs `own`, while up to `count` helpers run `help`. It does not wait for a helper that has yet to wake up.
    pub fn with_help(&mut self, count: usize, help: &(dyn Fn() + Sync), own: impl FnOnce()) {
        type Gate = RwLock<Option<&'static (dyn Fn() + Sync)>>;
        struct Closing(Arc<Gate>);
        impl Drop for Closing {
            fn drop(&mut self) {
                *self.0.write() = None;
            }
        }
        // SAFETY: helpers use it only under the gate's lock, and the gate is emptied before this call returns or unwinds.
        let help = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
        let closing = Closing(Arc::new(RwLock::new(Some(help))));
        for _ in 0..count {
            let gate = Arc::clone(&closing.0);
            self.start(move || gate.read().iter().for_each(|help| help()));
        }
        own();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.shared.queue.lock().is_closed = true;
        self.shared.has_job.notify_all();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn serve(shared: &Shared) {
    let mut queue = shared.queue.lock();
    while !queue.is_closed {
        let Some(job) = queue.jobs.pop_front() else {
            shared.has_job.wait(&mut queue);
            continue;
        };
        queue.running += 1;
        parking_lot::MutexGuard::unlocked(&mut queue, job);
        queue.running -= 1;
    }
}

/// Waiting for work that another thread holds. That thread may need this processor.
#[derive(Default)]
pub(crate) struct Backoff(u32);

impl Backoff {
    pub fn wait(&mut self) {
        self.0 += 1;
        match self.0 {
            ..256 => std::hint::spin_loop(),
            256..4096 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}
