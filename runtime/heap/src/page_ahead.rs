//! Backing a growing region's next huge pages on another thread.
//!
//! The kernel takes up to a few milliseconds to provide one. A short program meets dozens while other processors are
//! idle, and a pause should meet none.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::{Condvar, Mutex};

use crate::layout::{HUGE_PAGE_SIZE, KIB, MIB};
use crate::memory::{self, Mapping};

/// A program that stays below this pays for neither the thread nor a page that it may not need.
const SMALL: usize = 6 * MIB;

/// Further requests are dropped, since the thread is too far behind to help.
const BACKLOG: usize = 192;

static IS_ALLOWED: AtomicBool = AtomicBool::new(true);
/// The pages that have been asked for and are not backed yet. The thread may be at work on the first.
static REQUESTS: Mutex<VecDeque<Range<usize>>> = Mutex::new(VecDeque::new());
/// Their number, which each allocating thread asks for often.
static OUTSTANDING: AtomicUsize = AtomicUsize::new(0);
static CHANGED: Condvar = Condvar::new();
static HAS_THREAD: LazyLock<bool> =
    LazyLock::new(|| std::thread::Builder::new().name("page ahead".into()).stack_size(64 * KIB).spawn(work).is_ok());

fn work() {
    // A pause asks for pages, and must not lose its processor to the thread that it wakes. Failing is harmless.
    // SAFETY: the parameter is valid, and only this thread's scheduling changes.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &libc::sched_param { sched_priority: 0 }) };
    loop {
        let mut requests = REQUESTS.lock();
        CHANGED.wait_while(&mut requests, |requests| requests.is_empty());
        let page = requests[0].clone();
        drop(requests);
        // SAFETY: its mapping is writable, and stays until the request has gone.
        unsafe { memory::touch(page) };
        change(|requests| _ = requests.pop_front());
    }
}

fn change(edit: impl FnOnce(&mut VecDeque<Range<usize>>)) {
    let mut requests = REQUESTS.lock();
    edit(&mut requests);
    OUTSTANDING.store(requests.len(), Relaxed);
    CHANGED.notify_all();
}

pub(crate) fn allow(is_allowed: bool) {
    IS_ALLOWED.store(is_allowed, Relaxed);
}

pub(crate) fn outstanding() -> usize {
    OUTSTANDING.load(Relaxed)
}

/// Before `range` is released or unmapped.
pub(crate) fn withdraw(range: Range<usize>) {
    if REQUESTS.lock().is_empty() {
        return;
    }
    let is_within = |page: &Range<usize>| range.contains(&page.start);
    change(|requests| {
        let mut is_first = true;
        requests.retain(|page| std::mem::take(&mut is_first) || !is_within(page));
    });
    CHANGED.wait_while(&mut REQUESTS.lock(), |requests| requests.front().is_some_and(is_within));
}

impl Mapping {
    /// False if the huge page at `start`, which is writable, will not be backed.
    pub(crate) fn back_ahead(&self, start: usize) -> bool {
        let is_taken = IS_ALLOWED.load(Relaxed) && *HAS_THREAD && outstanding() < BACKLOG;
        if is_taken {
            change(|requests| requests.push_back(self.huge_page_at(start)));
        }
        is_taken
    }

    /// It fills from the bottom, and `fresh` is about to be used for the first time.
    #[inline]
    pub fn note_growth(&self, fresh: Range<usize>) {
        let next = fresh.end.next_multiple_of(HUGE_PAGE_SIZE);
        let enters_page = next > fresh.start.next_multiple_of(HUGE_PAGE_SIZE);
        if enters_page && fresh.end > self.start() + SMALL && next + HUGE_PAGE_SIZE <= self.end() {
            self.back_ahead(next);
        }
    }
}
