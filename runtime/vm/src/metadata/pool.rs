//! One version of a class file: its bytes, its constant pool, and what each entry has resolved to.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::{Attributes, ClassFile, Constant, ConstantPool};

use super::{Arena, Class, Field, Meta, MetaSlice, Method, Symbol};
use crate::cache::Key;
use crate::objects::Root;
use crate::unloading::Cohort;

pub type Pool = Meta<PoolData>;

pub struct PoolData {
    pub class: Class,
    /// In the JDK's mapped image, in the cache, or kept by its arena.
    pub bytes: &'static [u8],
    /// Names those bytes across runs.
    pub(crate) digest: Key,
    pub major: u16,
    pub minor: u16,
    /// The pool index of the class itself.
    pub this_class: u16,
    pub(crate) offsets: MetaSlice<u16>,
    pub(crate) attributes_offset: u32,
    /// By pool index: 0 until resolved, then a class, field or method id, a symbol or a root's address, as the entry's tag says.
    pub cells: MetaSlice<AtomicU32>,
    /// `None` in the version that the class was defined from.
    pub(crate) revision: Option<Meta<Revision>>,
}

/// Where a later version of a class has the attributes of each declared member, by the member's slot.
pub(crate) struct Revision {
    pub first: Pool,
    /// The version's own, so that it can be freed before its class. `None` under `-Xnoclassgc`.
    pub cohort: Option<Cohort>,
    pub fields: MetaSlice<u32>,
    pub methods: MetaSlice<u32>,
}

impl PoolData {
    /// `bytes` are those of `file`, where they will stay. There is a cell for each entry; the class's own is filled here.
    pub(crate) fn new(
        arena: &Arena,
        class: Class,
        file: &ClassFile<'_>,
        bytes: &'static [u8],
        digest: Key,
        cells: MetaSlice<AtomicU32>,
        revision: Option<Meta<Revision>>,
    ) -> Self {
        cells[usize::from(file.this_class)].store(class.id(), Ordering::Relaxed);
        Self {
            class,
            bytes,
            digest,
            major: file.major,
            minor: file.minor,
            this_class: file.this_class,
            offsets: arena.copy(&file.pool_offsets),
            attributes_offset: file.attributes_offset,
            cells,
            revision,
        }
    }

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
            unsafe { Symbol::cached_in(&self.cells[usize::from(text)], self.cohort(), || constants.utf8(text)) }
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
    unsafe fn publish<T>(&self, index: u16, value: Meta<T>) -> Meta<T> {
        let cell = &self.cells[usize::from(index)];
        let first = cell.compare_exchange(0, value.id(), Ordering::AcqRel, Ordering::Acquire).err();
        // SAFETY: by the caller's word, whatever was there is the id of a `T`.
        first.map_or(value, |id| unsafe { Meta::from_valid_id(id) })
    }
}

impl Pool {
    /// The version that the class was defined from, which lives as long as the class.
    pub(crate) fn first(self) -> Pool {
        self.revision.map_or(self, |revision| revision.first)
    }

    pub fn is_first(self) -> bool {
        self.revision.is_none()
    }
}

/// The cells by the tags of their entries. Each `publish_*` returns what the cell holds: the first thread wins.
impl Pool {
    pub fn resolved_class(self, index: u16) -> Option<Class> {
        assert!(is_class(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    pub fn resolved_field(self, index: u16) -> Option<Field> {
        assert!(is_field(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    pub fn resolved_method(self, index: u16) -> Option<Method> {
        assert!(is_method(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    /// The root of a string, method type, method handle or dynamic constant. A primitive dynamic constant is boxed.
    pub fn resolved_constant(self, index: u16) -> Option<Root> {
        assert!(has_root(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }.map(Root)
    }

    pub(crate) fn publish_class(self, index: u16, class: Class) -> Class {
        assert!(is_class(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.publish(index, class) }
    }

    pub(crate) fn publish_field(self, index: u16, field: Field) -> Field {
        assert!(is_field(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.publish(index, field) }
    }

    pub(crate) fn publish_method(self, index: u16, method: Method) -> Method {
        assert!(is_method(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.publish(index, method) }
    }

    pub(crate) fn publish_constant(self, index: u16, root: Root) -> Root {
        assert!(has_root(self.constants().get(index)));
        // SAFETY: the entry's tag was just checked.
        Root(unsafe { self.publish(index, root.0) })
    }
}

#[inline]
fn is_class(entry: Constant<'_>) -> bool {
    matches!(entry, Constant::Class(..))
}

#[inline]
fn is_field(entry: Constant<'_>) -> bool {
    matches!(entry, Constant::Field { .. })
}

#[inline]
fn is_method(entry: Constant<'_>) -> bool {
    matches!(entry, Constant::Method { .. } | Constant::InterfaceMethod { .. })
}

#[inline]
fn has_root(entry: Constant<'_>) -> bool {
    matches!(
        entry,
        Constant::String(..) | Constant::MethodType(..) | Constant::MethodHandle { .. } | Constant::Dynamic { .. }
    )
}
