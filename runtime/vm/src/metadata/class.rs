//! A loaded class, interface, array class or primitive type.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU64, Ordering};

use rjvm_classfile::{Access, Attributes, BasicType};
use rjvm_heap::{ObjectRef, Shape};

use super::member_index::MemberIndex;
use super::{Field, FieldData, Meta, MetaCell, MetaSlice, Method, MethodData, Pool, PoolData, Symbol};
use crate::linking::lookup_table::LookupTable;
use crate::loading::{Loader, Module};

pub type Class = Meta<ClassData>;

/// Superclasses this near to `Object` are found without a search.
pub const DISPLAY_SIZE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Instance,
    Interface,
    /// With the type of its elements.
    Array(BasicType),
    Primitive(BasicType),
}

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InitState {
    Loaded,
    Linked,
    Initializing,
    Failed,
    Initialized,
}

/// The vtable follows it in the arena. The header of each instance holds its address.
#[repr(C, align(64))]
pub struct ClassData {
    /// First, because the collector reads it through an object's header.
    pub shape: Shape,
    /// Its superclasses by depth, itself included, as far as they fit.
    pub display: [Option<Class>; DISPLAY_SIZE],
    /// The reference to its `java.lang.Class`, which never moves.
    pub(crate) mirror: ObjectRef,
    /// The type of an array's elements.
    pub component: Option<Class>,
    pub name: Symbol,
    pub loader: Loader,
    pub module: Module,
    /// With slashes; empty for the unnamed package.
    pub package: Symbol,
    /// `Object` for an interface or an array class.
    pub superclass: Option<Class>,
    pub interfaces: MetaSlice<Class>,
    /// Every interface that it implements or extends, directly or not. Those of its superclass come first.
    pub all_interfaces: MetaSlice<Class>,
    /// In declaration order, then those that the VM injected.
    pub fields: MetaSlice<FieldData>,
    pub methods: MetaSlice<MethodData>,
    /// Where the fields of a subclass may begin.
    pub(crate) fields_end: u32,
    pub(crate) vtable_len: u32,
    /// The class file's flags. Reflection's modifiers may differ, for a nested class.
    pub access: Access,
    pub kind: ClassKind,
    /// Its index in the display of its subclasses, or `DISPLAY_SIZE` or more if it is in none.
    pub depth: u8,
    pub is_hidden: bool,
    /// Part of the JDK, so that its annotations may instruct the VM.
    pub is_privileged: bool,
    pub(crate) needs_verification: bool,
    pub has_finalizer: bool,
    /// An interface that declares an instance method with code, so that it is initialised with its implementations.
    pub(crate) has_default_methods: bool,
    pub state: ClassState,
}

/// The part of a class that changes as the program runs.
#[repr(C)]
#[derive(Default)]
pub struct ClassState {
    pub lookup: LookupTable,
    pub(crate) identity: crate::cache::Identity,
    /// The id of the thread that is running `<clinit>`.
    pub(crate) initializer: AtomicU64,
    pub(crate) pool: MetaCell<PoolData>,
    pub(crate) array_class: MetaCell<ClassData>,
    pub(crate) nest_host: MetaCell<ClassData>,
    /// For an interface: the topmost class that implements it, or the interface itself if there are several.
    pub(crate) implementor: MetaCell<ClassData>,
    pub(crate) method_index: MemberIndex,
    pub(crate) field_index: MemberIndex,
    /// 0 until `Class::modifiers` has read them.
    pub(crate) modifiers: AtomicU16,
    pub(crate) has_subclass: AtomicBool,
    /// An [`InitState`].
    pub init: AtomicU8,
}

impl ClassData {
    pub const VTABLE_OFFSET: usize = size_of::<Self>();

    #[inline]
    pub fn init_state(&self) -> InitState {
        const STATES: [InitState; 5] =
            [InitState::Loaded, InitState::Linked, InitState::Initializing, InitState::Failed, InitState::Initialized];
        STATES[usize::from(self.state.init.load(Ordering::Acquire))]
    }

    #[inline]
    pub fn is_initialized(&self) -> bool {
        self.state.init.load(Ordering::Acquire) == InitState::Initialized as u8
    }

    pub fn is_interface(&self) -> bool {
        self.kind == ClassKind::Interface
    }

    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self.kind, ClassKind::Primitive(_))
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    pub fn is_record(&self) -> bool {
        self.superclass.is_some_and(|superclass| superclass.name.is("java/lang/Record"))
            && self.access.contains(Access::FINAL)
            && self.attributes().is_some_and(|attributes| attributes.find(b"Record").is_some())
    }

    /// How a value of this type is stored.
    pub fn basic_type(&self) -> BasicType {
        if let ClassKind::Primitive(basic_type) = self.kind { basic_type } else { BasicType::Reference }
    }

    /// The type of the elements, for an array class.
    #[inline]
    pub fn element_type(&self) -> Option<BasicType> {
        if let ClassKind::Array(element) = self.kind { Some(element) } else { None }
    }

    /// Array classes and primitive types have none.
    #[inline]
    pub fn has_class_file(&self) -> bool {
        self.pool().is_some()
    }

    /// The current version of its class file, until the next safepoint. `Thread::version_of` gives it for longer.
    #[inline]
    pub(crate) fn pool(&self) -> Option<Pool> {
        self.state.pool.get()
    }

    fn attributes(&self) -> Option<Attributes<'static>> {
        Some(self.pool()?.attributes())
    }

    #[inline]
    pub fn mirror_ref(&self) -> ObjectRef {
        self.mirror
    }

    pub fn has_subclass(&self) -> bool {
        self.state.has_subclass.load(Ordering::Acquire)
    }

    pub fn declared_method(&self, name: Symbol, descriptor: Symbol) -> Option<Method> {
        let key_of = |method: &MethodData| (method.name, method.descriptor);
        self.state.method_index.find(self.arena(), self.methods, key_of, (name, descriptor))
    }

    pub fn declared_field(&self, name: Symbol, descriptor: Symbol) -> Option<Field> {
        let key_of = |field: &FieldData| (field.name, field.descriptor);
        let found = self.state.field_index.find(self.arena(), self.fields, key_of, (name, descriptor));
        found.filter(|field| !field.is_injected())
    }

    /// The fields that its class file declares.
    pub fn declared_fields(&self) -> impl Iterator<Item = Field> + use<> {
        self.fields.ids().filter(|field| !field.is_injected())
    }

    /// Its field descriptor: `I`, `[I` or `Ljava/lang/String;`.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.kind {
            ClassKind::Primitive(basic_type) => vec![basic_type.descriptor_char()],
            ClassKind::Array(_) => self.name.to_vec(),
            ClassKind::Instance | ClassKind::Interface => [b"L", self.name.bytes(), b";"].concat(),
        }
    }
}

impl Class {
    /// Whether it is this class of the boot loader, or a subclass of it.
    pub fn extends(self, name: &str) -> bool {
        self.ancestry().any(|class| class.name.is(name) && class.loader.is_boot())
    }

    #[inline]
    pub fn of(object: ObjectRef) -> Self {
        // SAFETY: an object's header holds the address of its class.
        unsafe { Self::from_valid_id(object.class_address()) }
    }

    #[inline]
    pub fn vtable(self) -> &'static [Method] {
        // SAFETY: the class was allocated with its filled vtable after it.
        unsafe { std::slice::from_raw_parts(self.vtable_start(), self.vtable_len as usize) }
    }

    /// # Safety
    /// Nothing has read the vtable yet, and no other thread knows of the class.
    pub(crate) unsafe fn fill_vtable(self, methods: impl Iterator<Item = Method>) {
        for (slot, method) in methods.take(self.vtable_len as usize).enumerate() {
            // SAFETY: the class was allocated with room for its vtable.
            unsafe { self.vtable_start().add(slot).write(method) };
        }
    }

    #[inline]
    fn vtable_start(self) -> *mut Method {
        (self.address() + ClassData::VTABLE_OFFSET) as *mut Method
    }

    /// Itself, then each superclass.
    pub fn ancestry(self) -> impl Iterator<Item = Class> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    /// What remains of an array class without its dimensions; any other class itself.
    pub fn innermost_element(self) -> Class {
        self.component.map_or(self, Class::innermost_element)
    }

    /// Whether a value of this type may be assigned to `other`.
    #[inline]
    pub fn is_subtype_of(self, other: Class) -> bool {
        match self.display.get(usize::from(other.depth)) {
            Some(&at_depth) => at_depth == Some(other),
            None => self == other || self.has_secondary_supertype(other),
        }
    }

    /// The class that every loaded implementation of this interface is or extends.
    pub fn sole_implementor(self) -> Option<Class> {
        self.state.implementor.get().filter(|&implementor| implementor != self)
    }

    pub fn same_package(self, other: Class) -> bool {
        self.loader == other.loader && self.package == other.package
    }
}

/// The name that `Class.getName` gives.
impl fmt::Display for ClassData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = self.name.dotted();
        let is_hidden = self.is_hidden || self.component.is_some_and(|class| class.innermost_element().is_hidden);
        if let Some(plus) = name.rfind('+').filter(|_| is_hidden) {
            name.replace_range(plus..=plus, "/");
        }
        f.write_str(&name)
    }
}
