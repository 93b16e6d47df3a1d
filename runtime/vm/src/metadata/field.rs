//! A field of a loaded class.

use std::fmt;

use rjvm_classfile::{Access, Attributes, BasicType};

use super::{Annotations, Class, Meta, Pool, Symbol};

pub type Field = Meta<FieldData>;

pub struct FieldData {
    pub class: Class,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// From the start of an instance or, for a static field, of the class's mirror.
    pub offset: u32,
    pub access: Access,
    pub basic_type: BasicType,
    /// 0 for a field that the VM injected.
    pub(crate) attributes_offset: u32,
}

impl FieldData {
    /// Added by the VM for its own use, and unknown to Java code.
    pub fn is_injected(&self) -> bool {
        self.attributes_offset == 0
    }

    pub fn is_static(&self) -> bool {
        self.access.is_static()
    }

    pub fn attributes_in(&self, version: Pool) -> Option<Attributes<'static>> {
        let revised = || version.revision.map(|revision| revision.fields[self.class.fields.position_of(self)]);
        (!self.is_injected()).then(|| version.attributes_at(revised().unwrap_or(self.attributes_offset)))
    }

    pub fn annotations(&self) -> Annotations {
        let pool = self.class.pool().filter(|_| self.class.is_privileged);
        pool.and_then(|pool| self.attributes_in(pool)).map(Annotations::read).unwrap_or_default()
    }

    /// Final, and beyond the reach of reflection.
    pub fn is_trusted_final(&self) -> bool {
        self.access.contains(Access::FINAL) && (self.is_static() || self.class.is_hidden || self.class.is_record())
    }

    /// Where a static field lives. Mirrors never move.
    pub fn static_address(&self) -> u32 {
        debug_assert!(self.is_static());
        self.class.mirror_ref().address() as u32 + self.offset
    }
}

impl Field {
    /// Its position in its class, which reflection calls its slot.
    pub fn slot(self) -> usize {
        self.class.fields.position_of(&self)
    }
}

impl fmt::Display for FieldData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.name)
    }
}
