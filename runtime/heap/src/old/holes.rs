//! Gaps between live objects that did not suit the object at hand, kept by size for those to come.

use std::ops::Range;

use crate::layout::OBJECT_ALIGNMENT;

/// Up to this many words each size has a bin of its own. From there on, four bins share each power of two.
const EXACT_WORDS: usize = 32;
pub(super) const SMALL_SIZE: usize = EXACT_WORDS * OBJECT_ALIGNMENT;
const BIN_COUNT: usize = u128::BITS as usize;
/// Few objects fit a smaller hole.
const MIN_SIZE: usize = 16;
/// Further holes of a size are lost until the next marking.
const BIN_CAPACITY: usize = 2048;

/// The first word and the number of words.
type Hole = (u32, u32);

pub(super) struct Holes {
    bins: Box<[Vec<Hole>; BIN_COUNT]>,
    /// A bit for each bin that is not empty.
    filled: u128,
}

impl Default for Holes {
    fn default() -> Self {
        Self { bins: Box::new([const { Vec::new() }; BIN_COUNT]), filled: 0 }
    }
}

#[inline(always)]
fn bin_of(words: usize) -> usize {
    if words <= EXACT_WORDS {
        return words;
    }
    let power = words.ilog2();
    EXACT_WORDS + 1 + 4 * (power - EXACT_WORDS.ilog2()) as usize + (words >> (power - 2) & 3)
}

impl Holes {
    /// False if it had to drop a hole that could have been used.
    #[inline]
    pub fn put(&mut self, hole: Range<usize>) -> bool {
        if hole.len() < MIN_SIZE {
            return true;
        }
        let (start, words) = (hole.start / OBJECT_ALIGNMENT, hole.len() / OBJECT_ALIGNMENT);
        let bin = bin_of(words);
        let has_room = self.bins[bin].len() < BIN_CAPACITY;
        if has_room {
            self.bins[bin].push((start as u32, words as u32));
            self.filled |= 1 << bin;
        }
        has_room
    }

    /// As [`Self::take`], but only a hole that no object above [`SMALL_SIZE`] could use.
    #[inline(always)]
    pub fn take_small(&mut self, size: usize) -> Option<Range<usize>> {
        let fitting = self.filled as u64 & u64::MAX << (size / OBJECT_ALIGNMENT) & !(u64::MAX << (EXACT_WORDS + 1));
        (fitting != 0).then(|| self.pop(fitting.trailing_zeros() as usize))
    }

    /// One of the smallest holes of at least `size` bytes.
    pub fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let words = size / OBJECT_ALIGNMENT;
        let own = bin_of(words);
        let fits_own = self.bins[own].last().is_some_and(|&(_, length)| length as usize >= words);
        let fitting = self.filled & u128::MAX << (own + usize::from(!fits_own));
        (fitting != 0).then(|| self.pop(fitting.trailing_zeros() as usize))
    }

    #[inline(always)]
    fn pop(&mut self, bin: usize) -> Range<usize> {
        let (start, words) = self.bins[bin].pop().expect("the bin is filled");
        if self.bins[bin].is_empty() {
            self.filled &= !(1 << bin);
        }
        start as usize * OBJECT_ALIGNMENT..(start as usize + words as usize) * OBJECT_ALIGNMENT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hole_that_is_taken_fits_and_is_given_once() {
        let (mut holes, mut random) = (Holes::default(), fastrand::Rng::with_seed(1));
        let mut size = || 8 * (2 + random.usize(..20_000) / random.usize(1..1000));
        let mut kept: std::collections::HashSet<_> =
            (0..1000).map(|index| index << 20..(index << 20) + size()).collect();
        kept.iter().for_each(|hole| assert!(holes.put(hole.clone())));
        for _ in 0..100_000 {
            let size = size();
            let small = if size <= SMALL_SIZE { holes.take_small(size) } else { None };
            if let Some(hole) = small.or_else(|| holes.take(size)) {
                assert!(hole.len() >= size && kept.remove(&hole));
            }
        }
        assert!(kept.is_empty());
    }
}
