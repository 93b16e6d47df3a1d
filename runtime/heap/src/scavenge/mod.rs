//! The minor collection: copies the nursery's live objects, depth first, so that children land beside their parents.
//!
//! A small one runs on the thread that filled the nursery. For a large one helpers join in, and objects are then claimed
//! with atomic operations. While the old space is being marked, it hands the marking every old object that it sees.

mod copier;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::crew::Crew;
use crate::layout::AGE_SHIFT;
use crate::mark::Marking;
use crate::object::{ObjectRef, Slot};
use crate::old::{Destination, OldSpace, Promoter};
use crate::references::{PendingList, ReferenceLayout};
use crate::remembered::{Bitmap, DirtyWord, RememberedSet};
use crate::space::Space;
use crate::work_pool::WorkPool;
use copier::{Copier, copy_of};

const RETAINED_ENTRIES: usize = 16 << 10;

/// What a copying thread keeps between collections, and what it has found in the last.
#[derive(Default)]
pub(crate) struct Worker {
    promoter: Promoter,
    /// Slots, each with its object, which may not have been copied yet.
    slots: Vec<(Slot, ObjectRef)>,
    /// Copied weak and phantom references whose referents are young.
    discovered: Vec<ObjectRef>,
    dirty_words: Vec<DirtyWord>,
    copied: Copied,
}

/// In bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Copied {
    pub promoted: usize,
    /// Of the objects that had survived a collection before.
    pub aged: usize,
}

/// One minor collection. The old space must have room for the whole nursery.
pub(crate) struct Scavenge<'a> {
    pub survivor: &'a mut Space,
    pub survivor_capacity: usize,
    pub old: &'a OldSpace,
    pub marking: Option<&'a Marking>,
    /// Objects that have survived this many collections are promoted.
    pub tenuring_age: u32,
    pub reference_layout: Option<ReferenceLayout>,
    pub remembered: &'a mut RememberedSet,
    pub workers: &'a mut Vec<Worker>,
    pub crew: &'a mut Crew,
    pub helpers: usize,
}

/// What the threads of a collection have in common.
struct Shared<'a> {
    survivor: Range<usize>,
    survivor_top: AtomicUsize,
    destination: Destination<'a>,
    marking: Option<&'a Marking>,
    tenuring_age_bits: u32,
    reference_layout: Option<ReferenceLayout>,
    bitmap: &'a Bitmap,
    /// What the remembered set held at the start, and how much of that threads have claimed.
    words: &'a [DirtyWord],
    claimed_words: AtomicUsize,
    pool: WorkPool<(Slot, ObjectRef)>,
}

impl Scavenge<'_> {
    pub fn run(mut self, for_each_root: impl FnOnce(&mut dyn FnMut(Slot)), pending: &PendingList) -> Copied {
        let mut words = std::mem::take(&mut self.remembered.dirty_words);
        let shared = Shared {
            survivor: self.survivor.bottom()..self.survivor.bottom() + self.survivor_capacity,
            survivor_top: AtomicUsize::new(self.survivor.top()),
            destination: Destination { space: self.old, marks: self.marking.map(|marking| &*marking.marks) },
            marking: self.marking,
            tenuring_age_bits: self.tenuring_age << AGE_SHIFT,
            reference_layout: self.reference_layout,
            bitmap: &self.remembered.bitmap,
            words: &words,
            claimed_words: AtomicUsize::new(0),
            pool: WorkPool::new(),
        };
        let roots = |visit: &mut dyn FnMut(Slot)| {
            for_each_root(visit);
            visit(pending.head());
        };
        self.workers.resize_with(self.workers.len().max(1 + self.helpers), Worker::default);
        let (own, others) = self.workers.split_first_mut().expect("there is a worker");
        if self.helpers == 0 {
            Copier::<false>::run(&shared, shared.pool.begin(), own, roots);
        } else {
            let (shift, others) = (shared.pool.begin(), Mutex::new(others.iter_mut()));
            let help = || {
                let worker = others.lock().next().expect("each helper has a worker");
                Copier::<true>::run(&shared, shared.pool.begin(), worker, |_| ());
            };
            self.crew.with_help(self.helpers, &help, || Copier::<true>::run(&shared, shift, own, roots));
        }
        self.survivor.set_top(shared.survivor_top.load(Relaxed));
        words.clear();
        self.remembered.dirty_words = words;
        self.gather(pending)
    }

    fn gather(&mut self, pending: &PendingList) -> Copied {
        let mut total = Copied::default();
        for worker in self.workers.iter_mut() {
            let Copied { promoted, aged } = std::mem::take(&mut worker.copied);
            total = Copied { promoted: total.promoted + promoted, aged: total.aged + aged };
            self.remembered.dirty_words.append(&mut worker.dirty_words);
            if let Some(layout) = self.reference_layout {
                worker.discovered.drain(..).for_each(|reference| settle(reference, layout, self.remembered, pending));
            }
            worker.slots.shrink_to(RETAINED_ENTRIES);
            worker.discovered.shrink_to(RETAINED_ENTRIES);
            worker.dirty_words.shrink_to(RETAINED_ENTRIES);
        }
        total
    }
}

/// Soft and final references count as strong here, so a referent that nothing has copied is beyond all of them.
fn settle(reference: ObjectRef, layout: ReferenceLayout, remembered: &mut RememberedSet, pending: &PendingList) {
    let referent = layout.referent(reference);
    let copy = referent.load().and_then(copy_of);
    referent.release(copy);
    if copy.is_some() {
        remembered.insert_if_old_to_young(referent);
    } else {
        pending.push(reference, layout);
        remembered.insert_if_old_to_young(layout.discovered(reference));
    }
}
