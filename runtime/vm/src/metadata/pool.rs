//! One version of a class file: its bytes, its constant pool, and what each entry has resolved to.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::{Attributes, ConstantPool};

use super::{Class, Meta, MetaSlice, Symbol};
use crate::cache::Key;

pub type Pool = Meta<PoolData>;

pub struct PoolData {
    pub class: Class,
    /// In the JDK's mapped image, in the cache, or kept by the loader's arena.
    pub bytes: &'static [u8],
    /// Names those bytes across runs.
    pub(crate) digest: Key,
    pub major: u16,
    pub minor: u16,
    /// The pool index of the class itself.
    pub this_class: u16,
    pub(crate) offsets: MetaSlice<u32>,
    pub(crate) attributes_offset: u32,
    /// By pool index: 0 until resolved, then a class, field or method id, a symbol or a root's address, as the entry's tag says.
    pub cells: MetaSlice<AtomicU32>,
    /// `None` in the version that the class was defined from.
    pub(crate) revision: Option<Meta<Revision>>,
}

/// Where a later version of a class has the attributes of each declared member, by the member's slot.
pub(crate) struct Revision {
    pub first: Pool,
    pub fields: MetaSlice<u32>,
    pub methods: MetaSlice<u32>,
}

impl PoolData {
    #[inline]
    pub fn constants(&self) -> ConstantPool<'static> {
        ConstantPool::new(self.bytes, self.offsets.as_slice())
    }

    /// The name and the descriptor in a reference to a field or method.
    #[inline]
    pub(crate) fn member_symbols(&self, index: u16) -> (Symbol, Symbol) {
        let constants = self.constants();
        let [name, descriptor] = constants.member_texts(index).map(|text| {
            // SAFETY: format checking saw that it is a Utf8 entry, whose cell holds only its symbol.
            unsafe { Symbol::cached_in(&self.cells[usize::from(text)], self.class.cohort(), || constants.utf8(text)) }
        });
        (name, descriptor)
    }

    /// The attributes of the class itself.
    pub fn attributes(&self) -> Attributes<'static> {
        self.attributes_at(self.attributes_offset)
    }

    pub(crate) fn attributes_at(&self, offset: u32) -> Attributes<'static> {
        Attributes::at(self.constants(), offset)
    }

    /// # Safety
    /// The entry at `index` is one that resolves to a `T`.
    #[inline]
    pub(crate) unsafe fn resolved<T>(&self, index: u16) -> Option<Meta<T>> {
        // SAFETY: by the caller's word, the cell holds 0 or the id of a `T`.
        unsafe { Meta::from_id(self.cells[usize::from(index)].load(Ordering::Acquire)) }
    }

    /// Fills a cell unless another thread was first, and returns what it holds.
    ///
    /// # Safety
    /// The entry at `index` is one that resolves to a `T`.
    pub(crate) unsafe fn publish<T>(&self, index: u16, value: Meta<T>) -> Meta<T> {
        let cell = &self.cells[usize::from(index)];
        let first = cell.compare_exchange(0, value.id(), Ordering::AcqRel, Ordering::Acquire).err();
        // SAFETY: by the caller's word, whatever was there is the id of a `T`.
        first.map_or(value, |id| unsafe { Meta::from_valid_id(id) })
    }
}
