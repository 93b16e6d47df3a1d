//! What the heap reports of itself, for `Runtime` and the management beans.

use std::time::Duration;

/// Bytes in one pool, with `used <= committed <= max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PoolUsage {
    pub used: usize,
    /// What the pool may fill before the next collection. Pages that were never touched cost no memory.
    pub committed: usize,
    pub max: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CollectionTotals {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub eden: PoolUsage,
    pub survivor: PoolUsage,
    /// Includes the large objects.
    pub old: PoolUsage,
    pub minor: CollectionTotals,
    /// The markings beside the program that have ended, and what they added to pauses.
    pub markings: CollectionTotals,
    pub full: CollectionTotals,
}

impl Statistics {
    /// The whole heap. The old space can grow to all of it, so its maximum is the heap's.
    pub fn total(&self) -> PoolUsage {
        PoolUsage {
            used: self.eden.used + self.survivor.used + self.old.used,
            committed: self.eden.committed + self.survivor.committed + self.old.committed,
            max: self.old.max,
        }
    }
}
