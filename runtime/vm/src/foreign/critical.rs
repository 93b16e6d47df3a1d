//! JNI's critical sections, in which C holds the address of an array's elements.
//!
//! The thread is safe as in any native code, so only a collection has to wait for it, and the world runs on meanwhile.
//! While one waits, no thread begins a section.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::threads::{Thread, World};

/// A collection looks again after this long, for a section that ended just before it waited, or with its thread.
const RETRY_DELAY: Duration = Duration::from_millis(1);
/// Then the heap grows instead, as the section may be waiting for the thread that allocates.
const PATIENCE: Duration = Duration::from_millis(100);

static WAITING_COLLECTIONS: AtomicU32 = AtomicU32::new(0);
static LOCK: Mutex<()> = Mutex::new(());
static SECTION_ENDED: Condvar = Condvar::new();
static COLLECTION_ENDED: Condvar = Condvar::new();

fn is_collection_waiting() -> bool {
    WAITING_COLLECTIONS.load(SeqCst) != 0
}

impl Thread {
    pub(crate) fn is_in_critical_section(&self) -> bool {
        self.critical_depth != 0
    }

    /// Objects may move before it returns, and then stay put until [`Thread::leave_critical_section`].
    #[inline]
    pub fn enter_critical_section(&mut self) {
        if self.critical_depth == 0 && is_collection_waiting() {
            self.blocking(|| COLLECTION_ENDED.wait_while(&mut LOCK.lock(), |()| is_collection_waiting()));
        }
        self.critical_depth += 1;
    }

    #[inline]
    pub fn leave_critical_section(&mut self) {
        self.critical_depth = self.critical_depth.saturating_sub(1);
        if self.critical_depth == 0 && is_collection_waiting() {
            SECTION_ENDED.notify_all();
        }
    }
}

/// Runs `collect` with the world stopped and no thread in a section. `None` if the caller is in one, or another lasts.
pub(crate) fn without_critical_sections<T>(
    thread: &mut Thread,
    mut collect: impl FnMut(&mut World<'_>) -> T,
) -> Option<T> {
    if thread.is_in_critical_section() {
        return None;
    }
    let mut attempt = |thread: &mut Thread| {
        thread.stop_the_world(|world| {
            let may_move = world.threads().all(|other| !other.is_in_critical_section());
            may_move.then(|| collect(world))
        })
    };
    attempt(thread).or_else(|| {
        let deadline = Instant::now() + PATIENCE;
        WAITING_COLLECTIONS.fetch_add(1, SeqCst);
        let mut result = None;
        while result.is_none() && Instant::now() < deadline {
            thread.blocking(|| SECTION_ENDED.wait_for(&mut LOCK.lock(), RETRY_DELAY));
            result = attempt(thread);
        }
        let guard = LOCK.lock();
        WAITING_COLLECTIONS.fetch_sub(1, SeqCst);
        drop(guard);
        COLLECTION_ENDED.notify_all();
        result
    })
}
