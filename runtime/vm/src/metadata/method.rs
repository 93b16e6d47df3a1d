//! A method of a loaded class.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, AtomicUsize, Ordering};

use rjvm_classfile::{Access, Attributes, BasicType, MethodDescriptor, external_name};

use super::{Annotations, Class, ClassData, Meta, MetaCell, Pool, Symbol};
use crate::interpreter::BodyData;
use crate::stubs;

pub type Method = Meta<MethodData>;

/// The methods of `MethodHandle` that the VM carries out. There is one `Method` for each basic signature in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HandleIntrinsic {
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
    /// Its entry point is a stub, so it is never interpreted.
    LinkToNative,
}

/// Aligned so that neighbours take different entries of a class's lookup table.
#[repr(C, align(64))]
pub struct MethodData {
    /// The address to call: compiled code, or the stub that enters the interpreter.
    pub entry: AtomicU32,
    /// The current version, made on first use.
    pub(crate) current_body: MetaCell<BodyData>,
    pub class: Class,
    pub name: Symbol,
    pub descriptor: Symbol,
    /// 0 for a method that the VM made.
    attributes_offset: u32,
    /// [`MethodData::NO_VTABLE_SLOT`] unless a class declares the method and calls select it by receiver.
    pub vtable_slot: u32,
    pub access: Access,
    /// Counting the receiver, and a `long` or `double` once.
    pub argument_count: u16,
    annotations: AtomicU16,
    pub result: BasicType,
    pub handle_intrinsic: Option<HandleIntrinsic>,
    /// Some loaded class overrides it.
    pub(crate) overridden: AtomicBool,
    rewritten: AtomicBool,
    /// The `NativeFn` of a native method, or 0 until it is bound.
    pub(crate) native: AtomicUsize,
    /// The id of a JNI method's binding to its C function, or 0.
    pub jni_binding: AtomicU32,
}

impl MethodData {
    pub const NO_VTABLE_SLOT: u32 = u32::MAX;

    pub(crate) fn new(class: Class, name: Symbol, descriptor: Symbol, access: Access, attributes_offset: u32) -> Self {
        let mut parameters = MethodDescriptor::new(descriptor.bytes()).parameters();
        Self {
            entry: AtomicU32::new(stubs::get().interpret),
            current_body: MetaCell::empty(),
            class,
            name,
            descriptor,
            attributes_offset,
            vtable_slot: Self::NO_VTABLE_SLOT,
            access,
            argument_count: parameters.by_ref().count() as u16 + u16::from(!access.is_static()),
            annotations: AtomicU16::new(0),
            result: BasicType::of_descriptor(parameters.result()),
            handle_intrinsic: None,
            overridden: AtomicBool::new(false),
            rewritten: AtomicBool::new(false),
            native: AtomicUsize::new(0),
            jni_binding: AtomicU32::new(0),
        }
    }

    pub fn is_static(&self) -> bool {
        self.access.is_static()
    }

    pub fn is_native(&self) -> bool {
        self.access.contains(Access::NATIVE)
    }

    pub fn is_abstract(&self) -> bool {
        self.access.contains(Access::ABSTRACT)
    }

    pub fn is_private(&self) -> bool {
        self.access.contains(Access::PRIVATE)
    }

    pub fn is_public(&self) -> bool {
        self.access.contains(Access::PUBLIC)
    }

    pub fn is_synchronized(&self) -> bool {
        self.access.contains(Access::SYNCHRONIZED)
    }

    pub fn is_constructor(&self) -> bool {
        self.name.is("<init>")
    }

    pub fn is_object_constructor(&self) -> bool {
        self.class.superclass.is_none() && self.is_constructor()
    }

    pub fn is_class_initializer(&self) -> bool {
        self.name.is("<clinit>")
    }

    /// The VM wrote it for an `invokedynamic` site to call, and Java code does not know of it.
    pub fn is_site_entry(&self) -> bool {
        self.class.is_hidden && self.name.is(crate::linking::bootstraps::ENTRY)
    }

    /// Selection may choose it in place of another method (JVMS 5.4.5).
    pub fn can_override(&self) -> bool {
        !self.access.intersects(Access::STATIC | Access::PRIVATE)
    }

    /// No receiver can select another method in its place.
    pub fn is_statically_bound(&self) -> bool {
        self.is_static()
            || self.is_private()
            || self.access.contains(Access::FINAL)
            || self.class.access.contains(Access::FINAL)
            || self.is_constructor()
    }

    /// Whether any loaded class overrides this method of a class.
    pub fn is_overridden(&self) -> bool {
        self.overridden.load(Ordering::Acquire)
    }

    /// Where its slot is, from the address of a class that has it.
    pub fn vtable_offset(&self) -> u32 {
        ClassData::VTABLE_OFFSET as u32 + self.vtable_slot * size_of::<Method>() as u32
    }

    pub fn signature(&self) -> MethodDescriptor<'static> {
        MethodDescriptor::new(self.descriptor.bytes())
    }

    /// The type of each argument, the receiver first.
    pub fn argument_types(&self) -> impl Iterator<Item = BasicType> + use<> {
        let receiver = (!self.is_static()).then_some(BasicType::Reference);
        receiver.into_iter().chain(self.signature().parameters().map(BasicType::of_descriptor))
    }

    /// A method that the VM made is not among its class's, so it must not depend on a version that may be freed.
    pub(crate) fn pool(&self) -> Pool {
        let current = self.class.pool().expect("only classes with a class file have methods");
        if self.attributes_offset == 0 { current.first() } else { current }
    }

    pub(crate) fn attributes(&self) -> Option<Attributes<'static>> {
        self.attributes_in(self.pool())
    }

    pub fn attributes_in(&self, version: Pool) -> Option<Attributes<'static>> {
        self.attributes_offset_in(version).map(|offset| version.attributes_at(offset))
    }

    pub(crate) fn attributes_offset_in(&self, version: Pool) -> Option<u32> {
        let revised = || version.revision.map(|revision| revision.methods[self.class.methods.position_of(self)]);
        (self.attributes_offset != 0).then(|| revised().unwrap_or(self.attributes_offset))
    }

    /// The body of its `Code` attribute in a version of its class.
    pub(crate) fn code_in(&self, version: Pool) -> Option<&'static [u8]> {
        self.attributes_in(version).filter(|_| !self.is_native())?.find(b"Code")
    }

    /// An agent has replaced its code, so nothing of the VM's may stand in for it.
    pub fn is_rewritten(&self) -> bool {
        self.rewritten.load(Ordering::Relaxed)
    }

    pub(crate) fn note_rewritten(&self) {
        self.rewritten.store(!self.is_native(), Ordering::Relaxed);
        self.annotations.store(0, Ordering::Relaxed);
    }

    pub fn annotations(&self) -> Annotations {
        let mut bits = self.annotations.load(Ordering::Relaxed);
        if bits == 0 {
            let declared = self.attributes().filter(|_| self.class.is_privileged).map(Annotations::read);
            bits = declared.unwrap_or_default().0 | Annotations::READ.0;
            self.annotations.store(bits, Ordering::Relaxed);
        }
        Annotations(bits)
    }

    /// It only passes on someone else's call, so a caller-sensitive method looks through it.
    pub fn is_transparent(&self) -> bool {
        let is_reflective_invoke = self.class.name.is("java/lang/reflect/Method")
            && self.name.is("invoke")
            && self.descriptor.is("(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;");
        is_reflective_invoke
            || self.handle_intrinsic.is_some()
            || self.annotations().contains(Annotations::LAMBDA_FORM)
            || self.class.extends("jdk/internal/reflect/MethodAccessorImpl")
    }

    /// Stack traces leave its frames out. An abstract method has one only to throw on its caller's behalf.
    pub fn is_hidden(&self) -> bool {
        self.class.is_hidden
            || self.is_abstract()
            || self.handle_intrinsic.is_some()
            || self.annotations().contains(Annotations::HIDDEN)
    }
}

impl Method {
    /// Its position in its class, which reflection calls its slot.
    pub fn slot(self) -> usize {
        self.class.methods.position_of(&self)
    }
}

/// A method as error messages name it: `void a.B.run(int, java.lang.String)`.
pub(crate) fn describe(class: impl fmt::Display, name: Symbol, descriptor: Symbol) -> String {
    let signature = MethodDescriptor::new(descriptor.bytes());
    let parameters: Vec<String> = signature.parameters().map(external_name).collect();
    format!("{} {class}.{name}({})", external_name(signature.result()), parameters.join(", "))
}

impl fmt::Display for MethodData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self.class, self.name, self.descriptor))
    }
}
