//! Backing a growing region's next huge page on another thread.
//!
//! The kernel takes up to a millisecond to clear one, and a short program meets dozens, while other processors are idle.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::layout::{HUGE_PAGE_SIZE, KIB, MIB};
use crate::memory::{self, Mapping};

/// A program that stays below this pays for neither the thread nor a page that it may not need.
const SMALL: usize = 6 * MIB;

/// Further requests are dropped, since the thread is too far behind to help.
const BACKLOG: usize = 4;

static IS_ALLOWED: AtomicBool = AtomicBool::new(true);
static REQUESTS: LazyLock<SyncSender<usize>> = LazyLock::new(|| {
    let (sender, pages) = sync_channel(BACKLOG);
    let work = move || pages.iter().for_each(|page: usize| memory::populate(page..page + HUGE_PAGE_SIZE));
    let _ = std::thread::Builder::new().name("page ahead".into()).stack_size(64 * KIB).spawn(work);
    sender
});

pub(crate) fn allow(is_allowed: bool) {
    IS_ALLOWED.store(is_allowed, Relaxed);
}

impl Mapping {
    /// It fills from the bottom, and `fresh` is about to be used for the first time.
    #[inline]
    pub fn note_growth(&self, fresh: Range<usize>) {
        let next = fresh.end.next_multiple_of(HUGE_PAGE_SIZE);
        let enters_page = next > fresh.start.next_multiple_of(HUGE_PAGE_SIZE);
        if enters_page
            && IS_ALLOWED.load(Relaxed)
            && fresh.end > self.start() + SMALL
            && next + HUGE_PAGE_SIZE <= self.end()
        {
            let _ = REQUESTS.try_send(next);
        }
    }
}
