//! What a `java.lang.Class` says of its own class: kind, supertypes, flags and attributes.

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::loading::primitive_class;
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, mirror};
use rjvm_vm::threads::Thread;

use super::attributes::Table;
use super::names::{self, CText};
use super::{attributes, mirrors};
use crate::export::exports;
use crate::release;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Class" {
        "isInstance(Ljava/lang/Object;)Z" => is_instance,
        "isAssignableFrom(Ljava/lang/Class;)Z" => is_assignable_from,
        "isArray()Z" => is_array,
        "isInterface()Z" => is_interface,
        "isPrimitive()Z" => is_primitive,
        "isHidden()Z" => is_hidden,
        "isRecord0()Z" => is_record,
        "getSuperclass()Ljava/lang/Class;" => superclass,
        "getInterfaces0()[Ljava/lang/Class;" => interfaces,
        "getModifiers()I" => modifiers,
        "initClassName()Ljava/lang/String;" => names::of_class,
    }
    "jdk/internal/reflect/Reflection" { "getClassAccessFlags(Ljava/lang/Class;)I" => access_flags }
};

exports! {
    JVM_FindPrimitiveClass => find_primitive,
    JVM_InitClassName => names::of_class,
    JVM_IsArrayClass => is_array,
    JVM_IsInterface => is_interface,
    JVM_IsPrimitiveClass => is_primitive,
    JVM_IsHiddenClass => is_hidden,
    JVM_IsRecord => is_record,
    JVM_GetClassInterfaces => interfaces,
    JVM_GetClassModifiers => modifiers,
    JVM_GetClassAccessFlags => access_flags,
    JVM_GetClassFileVersion => file_version,
    JVM_GetClassSignature => generic_signature,
    JVM_GetClassAnnotations => annotations,
    JVM_GetClassTypeAnnotations => type_annotations,
    JVM_GetClassSigners => signers,
    JVM_SetClassSigners => set_signers,
    JVM_GetProtectionDomain => protection_domain,
}

fn find_primitive(_: &mut Thread, name: CText) -> Option<Class> {
    let name = name.bytes()?;
    let mut types = BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]);
    types.find(|basic_type| basic_type.java_name().as_bytes() == name).map(primitive_class)
}

fn is_instance(_: &mut Thread, class: Class, object: Option<Handle>) -> bool {
    object.is_some_and(|object| object.is_instance_of(class))
}

fn is_assignable_from(_: &mut Thread, class: Class, other: Class) -> bool {
    other.is_subtype_of(class)
}

fn is_array(_: &mut Thread, class: Class) -> bool {
    class.is_array()
}

fn is_interface(_: &mut Thread, class: Class) -> bool {
    class.is_interface()
}

fn is_primitive(_: &mut Thread, class: Class) -> bool {
    class.is_primitive()
}

fn is_hidden(_: &mut Thread, class: Class) -> bool {
    class.is_hidden
}

fn is_record(_: &mut Thread, class: Class) -> bool {
    class.is_record()
}

fn superclass(_: &mut Thread, class: Class) -> Option<Class> {
    class.superclass.filter(|_| !class.is_interface())
}

fn interfaces(thread: &mut Thread, class: Class) -> Result<Handle> {
    mirrors(thread, class.interfaces.iter().copied())
}

fn modifiers(_: &mut Thread, class: Class) -> i32 {
    class.modifiers().into()
}

fn access_flags(_: &mut Thread, class: Class) -> i32 {
    class.access.0.into()
}

/// The minor version in the high half, and the major one in the low half.
fn file_version(thread: &mut Thread, class: Class) -> i32 {
    let (major, minor) =
        thread.version_of(class).map_or((release::class_file_major(), 0), |pool| (pool.major, pool.minor));
    i32::from(minor) << 16 | i32::from(major)
}

fn generic_signature(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let table = Table::of_class(thread, class);
    attributes::signature(thread, table)
}

fn annotations(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let table = Table::of_class(thread, class);
    attributes::bytes(thread, table, attributes::ANNOTATIONS)
}

fn type_annotations(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let table = Table::of_class(thread, class);
    attributes::bytes(thread, table, attributes::TYPE_ANNOTATIONS)
}

fn signers(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let signers = class.mirror().get_object(thread, mirror::SIGNERS.get());
    signers.map(|signers| thread.shallow_copy(signers)).transpose()
}

fn set_signers(thread: &mut Thread, class: Class, signers: Option<Handle>) {
    if !class.is_array() && !class.is_primitive() {
        class.mirror().set_object(thread, mirror::SIGNERS.get(), signers);
    }
}

fn protection_domain(thread: &mut Thread, class: Class) -> Option<Handle> {
    class.protection_domain(thread)
}
