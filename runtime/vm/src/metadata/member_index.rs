//! Finding a member by name and descriptor in constant time, however many members its class has.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Arena, Meta, MetaCell, MetaSlice, Symbol};

/// Searching so few is as fast as hashing.
const UNINDEXED: usize = 24;

/// A name and a descriptor.
type Key = (Symbol, Symbol);

/// An open-addressed table of positions plus one, built at the first search. A class file has at most 65,535 of either
/// sort of member.
#[derive(Default)]
pub(crate) struct MemberIndex(MetaCell<MetaSlice<u16>>);

/// The cells of a table of this size, in the order in which `key` probes them.
fn probe(size: usize, key: Key) -> impl Iterator<Item = usize> {
    let home = FxBuildHasher.hash_one(key) as usize;
    (0..size).map(move |step| home.wrapping_add(step) & (size - 1))
}

impl MemberIndex {
    #[inline]
    pub(super) fn find<T>(
        &self,
        arena: &Arena,
        members: MetaSlice<T>,
        key_of: fn(&T) -> Key,
        key: Key,
    ) -> Option<Meta<T>> {
        if members.len() <= UNINDEXED {
            return members.ids().find(|member| key_of(member) == key);
        }
        let table = self.0.get().unwrap_or_else(|| self.0.publish(arena.add(arena.copy(&build(&members, key_of)))));
        let positions = probe(table.len(), key).map_while(|cell| usize::from(table[cell]).checked_sub(1));
        positions.filter_map(|position| members.at(position)).find(|member| key_of(member) == key)
    }
}

#[cold]
fn build<T>(members: &[T], key_of: fn(&T) -> Key) -> Vec<u16> {
    let mut table = vec![0; (2 * members.len()).next_power_of_two()];
    for (entry, member) in (1..=u16::MAX).zip(members) {
        let vacant = probe(table.len(), key_of(member)).find(|&cell| table[cell] == 0);
        table[vacant.expect("the table is at most half full")] = entry;
    }
    table
}
