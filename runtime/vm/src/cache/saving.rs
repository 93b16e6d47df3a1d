//! Gathering new entries into a pack, and publishing it: now and then from a thread of its own, and at exit.

use std::sync::Once;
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

impl Cache {
    fn program_limit(&self) -> usize {
        (self.limit / PROGRAM_SHARE).min(u64::from(u32::MAX / 2)) as usize
    }

    pub(super) fn add(&'static self, key: Key, bytes: &[u8]) {
        let mut output = OUTPUT.lock();
        if let Output::Idle = *output {
            *output = self.shelf.begin_pack().map_or(Output::Closed, |(writer, draft)| Output::Writing(writer, draft));
            self.start_tidying();
        }
        if let Output::Writing(writer, _) = &mut *output
            && writer.size() + bytes.len() <= self.program_limit()
            && writer.add(key, bytes).is_err()
        {
            *output = Output::Closed;
        }
    }

    pub(super) fn start_tidying(&'static self) {
        static STARTED: Once = Once::new();
        let tidy = || {
            for pause in std::iter::successors(Some(FIRST_PAUSE), |&pause| Some(LONGEST_PAUSE.min(pause * 2))) {
                self.merge();
                while !matches!(*OUTPUT.lock(), Output::Writing(..)) {
                    std::thread::sleep(pause);
                }
                std::thread::sleep(pause);
                let _tidying = TIDYING.lock();
                self.publish(Output::Idle);
            }
        };
        STARTED.call_once(|| _ = std::thread::Builder::new().name("cache".into()).stack_size(STACK_SIZE).spawn(tidy));
    }

    fn merge(&self) {
        let _tidying = TIDYING.lock();
        let _ = self.shelf.merge(self.program_limit());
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
            self.merge();
        }
        // No merge may begin after this, as it would leave its draft behind.
        std::mem::forget(TIDYING.try_lock_for(patience));
    }
}
