//! `java.lang.ref.Reference` objects: their fields, and the list on which collections hand them to the program.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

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
