//! Backing a growing region's next huge pages on another thread.
//!
//! The kernel takes up to a few milliseconds to provide one. A short program meets dozens while other processors are
//! idle, and a pause should meet none.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::layout::{HUGE_PAGE_SIZE, KIB, MIB};
use crate::memory::{self, Mapping};

/// A program that stays below this pays for neither the thread nor a page that it may not need.
const SMALL: usize = 6 * MIB;

/// Further requests are dropped, since the thread is too far behind to help.
const BACKLOG: usize = 192;

static IS_ALLOWED: AtomicBool = AtomicBool::new(true);
/// The pages that have been asked for and are not backed yet.
static OUTSTANDING: AtomicUsize = AtomicUsize::new(0);
static REQUESTS: LazyLock<SyncSender<usize>> = LazyLock::new(|| {
    let (sender, pages) = sync_channel(BACKLOG);
    let work = move || {
        for page in pages {
            memory::populate(page..page + HUGE_PAGE_SIZE);
            OUTSTANDING.fetch_sub(1, Relaxed);
        }
    };
    let _ = std::thread::Builder::new().name("page ahead".into()).stack_size(64 * KIB).spawn(work);
    sender
});

pub(crate) fn allow(is_allowed: bool) {
    IS_ALLOWED.store(is_allowed, Relaxed);
}

/// False if the huge page at `start` will not be backed.
pub(crate) fn request(start: usize) -> bool {
    OUTSTANDING.fetch_add(1, Relaxed);
    let is_sent = IS_ALLOWED.load(Relaxed) && REQUESTS.try_send(start).is_ok();
    if !is_sent {
        OUTSTANDING.fetch_sub(1, Relaxed);
    }
    is_sent
}

pub(crate) fn outstanding() -> usize {
    OUTSTANDING.load(Relaxed)
}

impl Mapping {
    /// It fills from the bottom, and `fresh` is about to be used for the first time.
    #[inline]
    pub fn note_growth(&self, fresh: Range<usize>) {
        let next = fresh.end.next_multiple_of(HUGE_PAGE_SIZE);
        let enters_page = next > fresh.start.next_multiple_of(HUGE_PAGE_SIZE);
        if enters_page && fresh.end > self.start() + SMALL && next + HUGE_PAGE_SIZE <= self.end() {
            request(next);
        }
    }
}
