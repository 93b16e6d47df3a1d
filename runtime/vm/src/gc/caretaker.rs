//! The thread that collects when no allocation would: it ends markings, and trims the heap of an idle program.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rjvm_heap::{Aim, Chore, Outcome};

use crate::objects::string;
use crate::threads::{DEFAULT_STACK_SIZE, Thread};
use crate::vm;

/// A program that cannot have it only keeps its memory for longer.
static CARETAKER: LazyLock<Option<std::thread::Thread>> = LazyLock::new(|| {
    let spawn = || std::thread::Builder::new().name("heap caretaker".into()).spawn(serve).ok();
    (vm().options.collector.aim != Aim::NoHelperThreads).then(spawn)?.map(|handle| handle.thread().clone())
});
/// It waits for no time, so each collection has to see whether there is a chore.
static IS_RESTING: AtomicBool = AtomicBool::new(true);
static HAS_DEAD_STRINGS: AtomicBool = AtomicBool::new(false);

/// False if there is no caretaker.
pub(super) fn wake() -> bool {
    CARETAKER.as_ref().map(std::thread::Thread::unpark).is_some()
}

pub(super) fn note(outcome: &Outcome) {
    if outcome.has_begun_marking || IS_RESTING.load(SeqCst) && vm().heap.next_chore() != Chore::Rest {
        wake();
    }
}

/// Keeps a large table of interned strings from holding up the thread that happened to collect.
pub(super) fn sweep_strings() {
    HAS_DEAD_STRINGS.store(true, SeqCst);
    if !wake() {
        string::sweep_interned(|| ());
    }
}

fn serve() {
    let Ok(thread) = Thread::attach(DEFAULT_STACK_SIZE, Default::default()) else { return };
    loop {
        if HAS_DEAD_STRINGS.swap(false, SeqCst) {
            string::sweep_interned(|| thread.poll());
        }
        let chore = vm().heap.next_chore();
        IS_RESTING.store(chore == Chore::Rest, SeqCst);
        match chore {
            Chore::Collect(request) => drop(super::collect(thread, request)),
            Chore::Wait(time) => thread.blocking(|| std::thread::park_timeout(time)),
            Chore::Rest => thread.blocking(std::thread::park),
        }
    }
}
