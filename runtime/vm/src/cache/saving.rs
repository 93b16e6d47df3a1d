//! Gathering new entries into a pack, and publishing it: now and then from a thread of its own, and at exit.

use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::folder::Draft;
use super::pack::PackWriter;
use super::{Cache, Key, upkeep};

/// A VM that is killed loses at most what it has learnt since the last of these pauses, which double.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(64);

/// One program may fill this share of the cache.
const PROGRAM_SHARE: u64 = 4;

/// A run may be short, so at its start it merges no more than this.
const QUICK_MERGE_SIZE: usize = 16 << 20;

/// For a merge to notice that it is overdue, and delete its draft.
const GIVING_UP_TIME: Duration = Duration::from_millis(10);

const STACK_SIZE: usize = 256 << 10;

enum Output {
    Idle,
    Writing(PackWriter, Draft),
    /// The disk is full, the folder cannot be written, or the VM is ending.
    Closed,
}

static OUTPUT: Mutex<Output> = Mutex::new(Output::Idle);

/// Held while a pack is published or merged, so that exit can wait for that.
static TIDYING: Mutex<()> = Mutex::new(());

static HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// Exit can wait no longer for a merge.
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

fn fail(_: io::Error) -> Output {
    HAS_FAILED.store(true, Relaxed);
    Output::Closed
}

pub(super) fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

impl Cache {
    fn program_limit(&self) -> usize {
        (self.limit / PROGRAM_SHARE).min(u64::from(u32::MAX / 2)) as usize
    }

    /// Says whether it was written. Only an entry that `is_new` replaces one that this run has added.
    pub(super) fn add(&'static self, key: Key, bytes: &[u8], is_new: bool) -> bool {
        let mut output = OUTPUT.lock();
        if let Output::Idle = *output {
            *output = self.shelf.begin_pack().map_or_else(fail, |(writer, draft)| Output::Writing(writer, draft));
            self.start_tidying();
        }
        let Output::Writing(writer, _) = &mut *output else { return false };
        let is_wanted = writer.size() + bytes.len() <= self.program_limit() && (is_new || !writer.has(key));
        is_wanted && writer.add(key, bytes).map_err(|error| *output = fail(error)).is_ok()
    }

    pub(super) fn start_tidying(&'static self) {
        static STARTED: Once = Once::new();
        let tidy = || {
            self.merge(QUICK_MERGE_SIZE);
            for pause in std::iter::successors(Some(FIRST_PAUSE), |&pause| Some(LONGEST_PAUSE.min(pause * 2))) {
                std::thread::sleep(pause);
                let tidying = TIDYING.lock();
                self.publish(Output::Idle);
                drop(tidying);
                self.merge(usize::MAX);
            }
        };
        STARTED.call_once(|| _ = std::thread::Builder::new().name("cache".into()).stack_size(STACK_SIZE).spawn(tidy));
    }

    fn merge(&self, most: usize) {
        let _tidying = TIDYING.lock();
        let _ = self.shelf.merge(most, self.program_limit(), &IS_OVERDUE);
    }

    fn publish(&self, next: Output) {
        let mut output = OUTPUT.lock();
        if let Output::Closed = *output {
            return;
        }
        let Output::Writing(writer, draft) = std::mem::replace(&mut *output, next) else { return };
        drop(output);
        let _ = self.shelf.publish(writer, draft);
        self.trim();
    }

    pub(super) fn trim(&self) {
        upkeep::trim(&self.shelf.folder.root, self.limit);
    }

    /// Publishes what is left, and gives a merge that is under way this long to end.
    pub(super) fn close(&self, patience: Duration) {
        self.publish(Output::Closed);
        if self.is_filling {
            self.merge(usize::MAX);
        }
        // No merge may begin after this, as it would leave its draft behind.
        std::mem::forget(TIDYING.try_lock_for(patience).or_else(|| {
            IS_OVERDUE.store(true, Relaxed);
            TIDYING.try_lock_for(GIVING_UP_TIME)
        }));
    }
}
