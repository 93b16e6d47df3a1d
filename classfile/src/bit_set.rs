//! A dense set of small numbers: local slots, bytecode indices or blocks.

use smallvec::{SmallVec, smallvec};

/// A set of numbers below a bound that is fixed at creation. Small ones do not allocate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BitSet {
    words: SmallVec<[u64; 2]>,
}

impl BitSet {
    #[inline]
    pub fn new(bound: usize) -> Self {
        Self { words: smallvec![0; bound.div_ceil(64)] }
    }

    /// False for a number beyond the bound.
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        self.words.get(number / 64).is_some_and(|word| word >> (number % 64) & 1 != 0)
    }

    /// Returns whether the number is new.
    #[inline]
    pub fn insert(&mut self, number: usize) -> bool {
        let (word, bit) = (&mut self.words[number / 64], 1 << (number % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }

    #[inline]
    pub fn remove(&mut self, number: usize) {
        self.words[number / 64] &= !(1 << (number % 64));
    }

    /// The smallest member that is at least `from`.
    #[inline]
    pub(crate) fn first_from(&self, from: usize) -> Option<usize> {
        let mut words = self.words.iter().enumerate().skip(from / 64);
        words.find_map(|(index, &word)| {
            let word = if index == from / 64 { word & u64::MAX << (from % 64) } else { word };
            (word != 0).then(|| index * 64 + word.trailing_zeros() as usize)
        })
    }

    #[inline]
    pub fn union_with(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(word, other)| *word |= other);
    }

    /// The members in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.words.iter().enumerate().flat_map(|(index, &word)| {
            let mut rest = word;
            std::iter::from_fn(move || {
                let bit = (rest != 0).then_some(rest.trailing_zeros())?;
                rest &= rest - 1;
                Some(index * 64 + bit as usize)
            })
        })
    }
}
