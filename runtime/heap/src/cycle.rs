//! A marking that runs beside the program: its helpers, and the help that the program gives when they fall behind.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use crate::crew::Crew;
use crate::mark::Marking;
use crate::policy::Pace;

/// How often a helper without work looks for what barriers and minor collections have found since.
const POLL_TIME: Duration = Duration::from_micros(500);
/// How much of the old space's growth during a marking gets its marks backed at a time.
const GROWTH: usize = 64 << 20;
/// How long a thread of the program marks at a time.
pub(crate) const ASSIST_TIME: Duration = Duration::from_micros(250);

/// A static, because the barrier has only its thread at hand. It changes only while the world is stopped.
static CURRENT: RwLock<Option<Arc<Cycle>>> = RwLock::new(None);

pub(crate) fn current() -> Option<Arc<Cycle>> {
    CURRENT.read().clone()
}

pub(crate) struct Cycle {
    pub marking: Marking,
    pub pace: Pace,
    /// The bytes that minor collections have promoted, and so marked, since it began.
    pub promoted: AtomicUsize,
    /// The old space's size, as the pace sees it.
    pub old_used: AtomicUsize,
    /// The marks have memory, or soon will, for objects up to here.
    backed_end: AtomicUsize,
    /// True until the global roots have been handed to the marking.
    lacks_globals: Mutex<bool>,
    has_run_dry: AtomicBool,
    is_over: AtomicBool,
}

impl Cycle {
    /// A minor collection has to follow in the same pause.
    pub fn begin(marking: Marking, pace: Pace) -> Arc<Self> {
        let cycle = Arc::new(Self {
            marking,
            pace,
            promoted: AtomicUsize::new(0),
            old_used: AtomicUsize::new(pace.start),
            backed_end: AtomicUsize::new(usize::MAX),
            lacks_globals: Mutex::new(true),
            has_run_dry: AtomicBool::new(false),
            is_over: AtomicBool::new(false),
        });
        *CURRENT.write() = Some(Arc::clone(&cycle));
        cycle
    }

    /// `extent` is where the old objects lie.
    pub fn start_helpers(self: &Arc<Self>, crew: &mut Crew, count: usize, extent: std::ops::Range<usize>) {
        self.backed_end.store(extent.end + GROWTH, Relaxed);
        let cycle = Arc::clone(self);
        let lead = move || {
            cycle.marking.marks.back(extent.start..extent.end + GROWTH);
            cycle.add_globals();
            cycle.marking.work(None);
            cycle.marking.drop_live_references();
            cycle.has_run_dry.store(true, Release);
            cycle.mark_until_over();
        };
        if !crew.start(lead) {
            self.add_globals();
            self.has_run_dry.store(true, Release);
        }
        for _ in 1..count {
            let cycle = Arc::clone(self);
            crew.start(move || cycle.mark_until_over());
        }
    }

    /// With the world stopped. The old space may soon reach `top`.
    pub fn back_marks_ahead(&self, top: usize) {
        let backed_end = self.backed_end.load(Relaxed);
        if top + GROWTH / 2 > backed_end {
            self.marking.marks.back_ahead(backed_end..top + GROWTH);
            self.backed_end.store(top + GROWTH, Relaxed);
        }
    }

    /// Returns when they have been added, by whichever thread.
    pub fn add_globals(&self) {
        let mut is_lacking = self.lacks_globals.lock();
        if std::mem::take(&mut *is_lacking) {
            self.marking.add_global_roots();
        }
    }

    fn mark_until_over(&self) {
        while !self.is_over.load(Relaxed) {
            self.marking.work(None);
            std::thread::sleep(POLL_TIME);
        }
    }

    /// Whether little work can be left, so that a pause should try to finish it. The global roots are in by then.
    pub fn has_run_dry(&self) -> bool {
        self.has_run_dry.load(Acquire)
    }

    /// Whether the old space has grown further than the marking's progress allows.
    pub fn is_behind(&self) -> bool {
        !self.is_over.load(Relaxed) && self.pace.is_behind(self.marking.traced_bytes(), self.old_used.load(Relaxed))
    }

    /// With the world stopped. Afterwards no thread looks at an object for it.
    pub fn end(&self) {
        *CURRENT.write() = None;
        self.is_over.store(true, Relaxed);
        *self.lacks_globals.lock() = false;
        self.marking.abandon();
    }
}
