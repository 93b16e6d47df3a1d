//! The constants of a redefined class as reflection numbers them.
//!
//! A reflected member keeps its annotations undecoded, with pool indices in them, and may outlive its class's version.
//! So an index never changes its meaning: the first version's stay, and constants of later ones are added after them.
//! A version that has added one stays as long as its class.

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::metadata::{Class, Pool};
use crate::threads::Thread;
use crate::unloading::{Cohort, Dead};

static ADDED: Mutex<FxHashMap<Class, Vec<(Pool, u16)>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

impl Pool {
    /// Reflection's index for a text or a number in this version, or 0 if none is left.
    pub fn reflected_index(self, thread: &mut Thread, index: u16) -> u16 {
        let is_same = |(other, at): (Pool, u16)| other.constants().get(at) == self.constants().get(index);
        if is_same((self.first(), index)) {
            return index;
        }
        let mut all = ADDED.lock();
        let added = all.entry(self.class).or_default();
        let position = added.iter().copied().position(is_same).unwrap_or_else(|| {
            Cohort::depend(thread, self.class.cohort(), self.cohort());
            added.push((self, index));
            added.len() - 1
        });
        u16::try_from(self.first().constants().len() + position).unwrap_or(0)
    }
}

impl Class {
    /// The version and the entry that one of reflection's indices stands for.
    pub fn reflected_constant(self, index: u16) -> Option<(Pool, u16)> {
        let first = self.pool()?.first();
        match usize::from(index).checked_sub(first.constants().len()) {
            None => Some((first, index)),
            Some(position) => ADDED.lock().get(&self)?.get(position).copied(),
        }
    }

    pub fn reflected_constant_count(self) -> usize {
        self.pool().map_or(0, |pool| pool.first().constants().len()) + ADDED.lock().get(&self).map_or(0, Vec::len)
    }
}

pub(super) fn forget(dead: &Dead) {
    ADDED.lock().retain(|&class, _| !dead.has(class));
}
