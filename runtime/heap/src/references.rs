//! `java.lang.ref.Reference` objects: their fields, and the list on which collections hand them to the program.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicI64, AtomicU32};

use crate::object::{ObjectRef, Slot};

/// Byte offsets of the fields of `java.lang.ref.Reference`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReferenceLayout {
    pub referent: u32,
    pub next: u32,
    pub discovered: u32,
}

impl ReferenceLayout {
    #[inline(always)]
    pub(crate) fn referent(self, reference: ObjectRef) -> Slot {
        reference.slot(self.referent as usize)
    }

    /// Null for as long as a final reference is active.
    #[inline(always)]
    pub(crate) fn next(self, reference: ObjectRef) -> Slot {
        reference.slot(self.next as usize)
    }

    #[inline(always)]
    pub(crate) fn discovered(self, reference: ObjectRef) -> Slot {
        reference.slot(self.discovered as usize)
    }
}

/// How a `SoftReference` tells when it was last used: it copies a clock, in milliseconds, that collections set.
#[derive(Clone, Copy, Debug)]
pub struct SoftClock {
    pub clock: &'static AtomicI64,
    /// The byte offset of the copy.
    pub timestamp: u32,
}

/// Which soft references keep their referents alive.
#[derive(Clone, Copy)]
pub(crate) enum SoftReferences {
    All,
    /// Those last used at this time or later.
    UsedSince(SoftClock, i64),
    None,
}

impl SoftReferences {
    pub fn include(self, reference: ObjectRef) -> bool {
        let Self::UsedSince(clock, time) = self else { return matches!(self, Self::All) };
        // SAFETY: a soft reference has an aligned `long` there.
        let timestamp = unsafe { AtomicI64::from_ptr((reference.address() + clock.timestamp as usize) as *mut i64) };
        timestamp.load(Relaxed) >= time
    }
}

/// References that are cleared or due for finalisation. The head is a root of every collection.
#[derive(Default)]
pub(crate) struct PendingList {
    head: AtomicU32,
}

impl PendingList {
    pub fn head(&self) -> Slot {
        Slot::from_ptr(self.head.as_ptr())
    }

    /// Adds a reference during a collection. The caller sees to the barrier for its `discovered` field.
    pub fn push(&self, reference: ObjectRef, layout: ReferenceLayout) {
        layout.discovered(reference).store(self.head().load());
        self.head().store(Some(reference));
    }

    pub fn is_empty(&self) -> bool {
        self.head.load(Acquire) == 0
    }

    pub fn take(&self) -> Option<ObjectRef> {
        ObjectRef::from_bits(self.head.swap(0, AcqRel))
    }
}
