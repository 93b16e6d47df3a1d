//! Mirrors: the `java.lang.Class` of each class, followed by the class's static fields.
//!
//! A mirror lives in its class's arena and never moves, so a static field has a fixed address.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::{Access, BasicType};
use rjvm_heap::{ObjectRef, Slot};

use super::Handle;
use crate::known::{self, KnownField};
use crate::metadata::{Arena, Class};
use crate::threads::Thread;

/// Where static fields begin. It is fixed, so that classes can be laid out before `java.lang.Class` is.
pub(crate) const STATICS_OFFSET: u32 = 112;

/// Injected: the id of the class that the mirror stands for.
pub static CLASS_ID: KnownField = KnownField::new("java/lang/Class", "vmClass");
pub static PROTECTION_DOMAIN: KnownField = KnownField::new("java/lang/Class", "protectionDomain");
pub static SIGNERS: KnownField = KnownField::new("java/lang/Class", "signers");
pub static CLASS_DATA: KnownField = KnownField::new("java/lang/Class", "classData");
pub static NAME: KnownField = KnownField::new("java/lang/Class", "name");
pub static COMPONENT_TYPE: KnownField = KnownField::new("java/lang/Class", "componentType");
static MODULE: KnownField = KnownField::new("java/lang/Class", "module");
pub static CLASS_LOADER: KnownField = KnownField::new("java/lang/Class", "classLoader");
static MODIFIERS: KnownField = KnownField::new("java/lang/Class", "modifiers");
static PRIMITIVE: KnownField = KnownField::new("java/lang/Class", "primitive");

/// Zeroed memory for a mirror whose statics end at `end`. It is no object until [`complete`].
pub(crate) fn reserve(arena: &Arena, end: u32) -> ObjectRef {
    ObjectRef::from_address(arena.zeroed(end as usize, 8))
}

/// Gives the mirror its header and the fields that the VM sets.
pub(crate) fn complete(thread: &mut Thread, class: Class) {
    // SAFETY: `reserve` set aside more than an instance of `java.lang.Class` needs.
    unsafe { ObjectRef::init_instance(class.mirror.address(), known::CLASS.loaded().id()) };
    let mirror = class.mirror();
    mirror.set(CLASS_ID.get(), class.id());
    thread.scope(|thread| {
        mirror.set_object(thread, COMPONENT_TYPE.get(), class.component.map(Class::mirror));
        set_owners(thread, class);
    });
    if let (Some(modifiers), Some(primitive)) = (MODIFIERS.find(), PRIMITIVE.find()) {
        mirror.set(modifiers, class.modifiers());
        mirror.set(primitive, u8::from(class.is_primitive()));
    }
}

/// Its loader and its module, as far as they have objects yet.
pub(crate) fn set_owners(thread: &mut Thread, class: Class) {
    let (loader, module) = (class.loader.object(thread), class.module.object(thread));
    class.mirror().set_object(thread, CLASS_LOADER.get(), loader);
    class.mirror().set_object(thread, MODULE.get(), module);
}

/// The mirror's own references and the class's static ones.
pub(crate) fn for_each_slot(class: Class, mut visit: impl FnMut(Slot)) {
    let own = known::CLASS.loaded().shape.runs().iter().flat_map(|run| run.offsets());
    let statics = class.fields.iter().filter(|field| field.is_static() && field.basic_type == BasicType::Reference);
    own.chain(statics.map(|field| field.offset as usize)).for_each(|offset| visit(class.mirror.slot(offset)));
}

impl Class {
    /// Its `java.lang.Class`. The handle is valid in any scope and on any thread, but does not keep the class loaded.
    #[inline]
    pub fn mirror(self) -> Handle {
        // SAFETY: the cell lives as long as the class, and its object never moves.
        unsafe { Handle::from_cell(std::ptr::from_ref(&self.data().mirror).cast()).unwrap_unchecked() }
    }

    #[inline]
    pub fn from_mirror(mirror: Handle) -> Class {
        Class::from_mirror_ref(mirror.raw())
    }

    #[inline]
    pub fn from_mirror_ref(mirror: ObjectRef) -> Class {
        // SAFETY: `complete` stored a class's id there.
        unsafe { Class::from_valid_id(((mirror.address() + CLASS_ID.offset()) as *const u32).read()) }
    }

    /// As `Class.getModifiers`: a nested class has those of its `InnerClasses` entry.
    #[inline]
    pub fn modifiers(self) -> u16 {
        // No class has this bit, so it marks modifiers that have been read.
        const KNOWN: u16 = 1 << 15;
        if self.state.modifiers.load(Relaxed) == 0 {
            self.state.modifiers.store(self.read_modifiers() | KNOWN, Relaxed);
        }
        self.state.modifiers.load(Relaxed) & !KNOWN
    }

    fn read_modifiers(self) -> u16 {
        const VISIBILITY: u16 = Access::PUBLIC.0 | Access::PRIVATE.0 | Access::PROTECTED.0;
        const WRITTEN: u16 = 0x7fff & !Access::SUPER.0;
        let Some(pool) = self.pool() else {
            let visibility = self.component.map_or(Access::PUBLIC.0, |element| element.modifiers() & VISIBILITY);
            return visibility | Access::ABSTRACT.0 | Access::FINAL.0;
        };
        let constants = pool.constants();
        let name = constants.class_name(pool.this_class);
        let entry = pool
            .attributes()
            .inner_classes()
            .find(|entry| entry.inner != 0 && constants.class_name(entry.inner) == name);
        entry.map_or(self.access, |entry| entry.access).0 & WRITTEN
    }
}
