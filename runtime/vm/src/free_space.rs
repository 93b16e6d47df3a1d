//! The gaps in an address range, for the allocators of metadata and of code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) struct FreeSpace {
    /// The end of each gap, by its start. No two touch.
    ends: BTreeMap<usize, usize>,
    /// The size and the start of each.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeSpace {
    pub const fn new() -> Self {
        Self { ends: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    /// From the smallest gap that has room.
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let &(room, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start..start + room);
        if room > size {
            self.insert(start + size..start + room);
        }
        Some(start)
    }

    /// Returns the gap that the range has become part of.
    pub fn add(&mut self, mut gap: Range<usize>) -> Range<usize> {
        if let Some((&start, &end)) = self.ends.range(..gap.start).next_back().filter(|(_, end)| **end == gap.start) {
            self.remove(start..end);
            gap.start = start;
        }
        if let Some(&end) = self.ends.get(&gap.end) {
            self.remove(gap.end..end);
            gap.end = end;
        }
        self.insert(gap.clone());
        gap
    }

    fn insert(&mut self, gap: Range<usize>) {
        self.ends.insert(gap.start, gap.end);
        self.by_size.insert((gap.len(), gap.start));
    }

    fn remove(&mut self, gap: Range<usize>) {
        self.ends.remove(&gap.start);
        self.by_size.remove(&(gap.len(), gap.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_and_the_best_fit_is_taken() {
        let mut space = FreeSpace::new();
        [10..20, 30..40, 100..105].into_iter().for_each(|gap| _ = space.add(gap));
        assert_eq!(space.take(11), None);
        assert_eq!(space.add(20..30), 10..40);
        assert_eq!([4, 4, 26, 1, 1].map(|size| space.take(size)), [Some(100), Some(10), Some(14), Some(104), None]);
    }
}
