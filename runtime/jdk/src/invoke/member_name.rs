//! `MemberName`: how `java.lang.invoke` names a method or field, and has the VM resolve it.

use rjvm_classfile::{BasicType, ReferenceKind};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::{self, KnownField};
use rjvm_vm::linking::method_handles::{self, MEMBER_TARGET};
use rjvm_vm::linking::{CallTarget, MemberReference};
use rjvm_vm::metadata::{Annotations, Class, Field, Method, Symbol};
use rjvm_vm::objects::{Handle, Value, boxing, string};
use rjvm_vm::threads::Thread;

use crate::classes::reflection;

static CLASS: KnownField = KnownField::new("java/lang/invoke/MemberName", "clazz");
static NAME: KnownField = KnownField::new("java/lang/invoke/MemberName", "name");
static TYPE: KnownField = KnownField::new("java/lang/invoke/MemberName", "type");
static FLAGS: KnownField = KnownField::new("java/lang/invoke/MemberName", "flags");
static RESULT_TYPE: KnownField = KnownField::new("java/lang/invoke/MethodType", "rtype");
static PARAMETER_TYPES: KnownField = KnownField::new("java/lang/invoke/MethodType", "ptypes");

const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: i32 = 24;
/// The lookup mode of `MethodHandles.publicLookup`.
const UNCONDITIONAL: i32 = 1 << 5;
const METHOD_MODIFIERS: u16 = 0x1dff;
const FIELD_MODIFIERS: u16 = 0x50df;

#[derive(Clone, Copy)]
enum Member {
    Method(Method),
    Field(Field),
}

fn member_of(name: Handle) -> Option<Member> {
    if name.get::<i32>(FLAGS.get()) & IS_FIELD == 0 {
        return method_handles::member_target(name.raw()).map(Member::Method);
    }
    // SAFETY: the `MemberName` of a field holds 0 or the id of a field.
    unsafe { Field::from_id(name.get(MEMBER_TARGET.get())) }.map(Member::Field)
}

fn kind_of(name: Handle) -> Option<ReferenceKind> {
    ReferenceKind::from_number((name.get::<i32>(FLAGS.get()) >> KIND_SHIFT & 0xf) as u8)
}

fn store(thread: &mut Thread, name: Handle, holder: Class, id: u32, flags: i32, kind: ReferenceKind) {
    name.set(MEMBER_TARGET.get(), id);
    name.set(FLAGS.get(), flags | (kind as i32) << KIND_SHIFT);
    name.set_object(thread, CLASS.get(), holder.mirror());
}

/// The kind tells the JDK which `linkTo*` reaches the method, when a reference to `named` resolved to it.
fn store_method(thread: &mut Thread, name: Handle, named: Class, method: Method, is_exact: bool) {
    let (holder, kind) = match CallTarget::dispatching(method) {
        _ if method.is_static() => (method.class, ReferenceKind::InvokeStatic),
        _ if is_exact || method.is_statically_bound() => (method.class, ReferenceKind::InvokeSpecial),
        CallTarget::Interface(_) if named.is_interface() => (method.class, ReferenceKind::InvokeInterface),
        CallTarget::Interface(_) => (named, ReferenceKind::InvokeVirtual),
        _ => (method.class, ReferenceKind::InvokeVirtual),
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitivity = if method.annotations().contains(Annotations::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    store(thread, name, holder, method.id(), i32::from(method.access.0 & METHOD_MODIFIERS) | sort | sensitivity, kind);
}

fn store_field(thread: &mut Thread, name: Handle, field: Field, is_write: bool) {
    let kind = match (field.is_static(), is_write) {
        (false, false) => ReferenceKind::GetField,
        (true, false) => ReferenceKind::GetStatic,
        (false, true) => ReferenceKind::PutField,
        (true, true) => ReferenceKind::PutStatic,
    };
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    store(thread, name, field.class, field.id(), i32::from(field.access.0 & FIELD_MODIFIERS) | IS_FIELD | trust, kind);
}

/// Makes `name` stand for the method, whose class is linked.
pub fn init_method(thread: &mut Thread, name: Handle, method: Method) {
    store_method(thread, name, method.class, method, false);
}

/// From a reflected member. A signature-polymorphic method is left unresolved, which the JDK expects.
pub(super) fn init(thread: &mut Thread, name: Handle, reflected: Handle) -> Result<()> {
    if reflected.class().name.is("java/lang/reflect/Field") {
        let field = reflection::field_of(thread, reflected);
        store_field(thread, name, field, false);
        return Ok(());
    }
    let method = reflection::method_of(thread, reflected);
    if !method.is_signature_polymorphic() {
        method.class.link(thread)?;
        init_method(thread, name, method);
    }
    Ok(())
}

/// Fills in the name and type of a resolved member.
pub(super) fn expand(thread: &mut Thread, name: Handle) -> Result<()> {
    let Some(member) = member_of(name) else { return Err(thread.throw(Exception::InternalError, "nothing to expand")) };
    let (simple_name, descriptor) = match member {
        Member::Method(method) => (method.name, method.descriptor),
        Member::Field(field) => (field.name, field.descriptor),
    };
    for (field, text) in [(NAME.get(), simple_name), (TYPE.get(), descriptor)] {
        if name.get_object(thread, field).is_none() {
            let text = string::intern_mutf8(thread, &text)?;
            name.set_object(thread, field, text);
        }
    }
    Ok(())
}

/// The descriptor of a `MethodType`, a `Class` or a `String`.
fn descriptor_of(thread: &mut Thread, type_: Handle) -> Result<Vec<u8>> {
    if known::STRING.is(type_.class()) {
        return Ok(string::to_mutf8(thread, type_));
    }
    if known::CLASS.is(type_.class()) {
        return Ok(Class::from_mirror(type_).descriptor());
    }
    if !RESULT_TYPE.class().is(type_.class()) {
        return Err(thread.throw(Exception::InternalError, "unrecognized type"));
    }
    let descriptor =
        |mirror: Option<Handle>| Class::from_mirror(mirror.expect("a method type is complete")).descriptor();
    let parameters = type_.get_object(thread, PARAMETER_TYPES.get()).expect("a method type is complete");
    let mut text = vec![b'('];
    text.extend((0..parameters.length()).flat_map(|index| descriptor(parameters.element(thread, index))));
    text.push(b')');
    text.extend(descriptor(type_.get_object(thread, RESULT_TYPE.get())));
    Ok(text)
}

/// A speculative resolution that fails gives null.
pub(super) fn resolve(
    thread: &mut Thread,
    name: Handle,
    caller: Option<Class>,
    mode: i32,
    is_speculative: bool,
) -> Result<Option<Handle>> {
    if member_of(name).is_some() {
        return Ok(Some(name));
    }
    let parts = [&CLASS, &NAME, &TYPE].map(|field| name.get_object(thread, field.get()));
    let ([Some(class), Some(simple_name), Some(type_)], Some(kind)) = (parts, kind_of(name)) else {
        return Err(thread.throw(Exception::IllegalArgumentException, "nothing to resolve"));
    };
    let (class, descriptor) = (Class::from_mirror(class), Symbol::lease(descriptor_of(thread, type_)?));
    let simple_name = Symbol::lease(string::to_mutf8(thread, simple_name));
    let reference = MemberReference {
        caller,
        is_constrained: mode & UNCONDITIONAL == 0,
        class,
        name: *simple_name,
        descriptor: *descriptor,
        kind,
    };
    // The JDK probes for many pregenerated forms that do not exist; making an error for each would be slow.
    if is_speculative && !kind.is_field() && class.find_method(reference.name, *descriptor).is_none() {
        return Ok(None);
    }
    match resolve_into(thread, &reference, name) {
        Ok(()) => Ok(Some(name)),
        Err(thrown) if is_speculative => {
            thread.catch(thrown);
            Ok(None)
        }
        Err(thrown) => Err(thrown),
    }
}

fn resolve_into(thread: &mut Thread, reference: &MemberReference, member: Handle) -> Result<()> {
    if reference.kind.is_field() {
        let field = reference.field(thread)?;
        store_field(
            thread,
            member,
            field,
            matches!(reference.kind, ReferenceKind::PutField | ReferenceKind::PutStatic),
        );
        return Ok(());
    }
    let mut method = reference.method(thread)?;
    if method.is_signature_polymorphic() {
        let intrinsic = method_handles::intrinsic(method, &reference.descriptor);
        method = intrinsic.ok_or_else(|| thread.throw(Exception::NoSuchMethodError, "method resolution failed"))?;
    }
    store_method(thread, member, reference.class, method, reference.kind == ReferenceKind::InvokeSpecial);
    Ok(())
}

fn field_of(thread: &mut Thread, name: Handle) -> Result<Field> {
    match member_of(name) {
        Some(Member::Field(field)) => Ok(field),
        _ => Err(thread.throw(Exception::InternalError, "mname not resolved")),
    }
}

pub(super) fn field_offset(thread: &mut Thread, name: Handle) -> Result<i64> {
    Ok(field_of(thread, name)?.offset.into())
}

pub(super) fn static_base(thread: &mut Thread, name: Handle) -> Result<Class> {
    Ok(field_of(thread, name)?.class)
}

/// For the JDK's assertions: a field's offset and class, or a method's slot (negative if calls need none) and name.
pub(super) fn vm_info(thread: &mut Thread, name: Handle) -> Result<Handle> {
    let dispatches = matches!(kind_of(name), Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface));
    let (index, target) = match member_of(name) {
        Some(Member::Field(field)) => (i64::from(field.offset), field.class.mirror()),
        Some(Member::Method(method)) if dispatches => (i64::from(method.vtable_slot), name),
        _ => (-1, name),
    };
    let index = boxing::boxed(thread, Value::Long(index), BasicType::Long)?;
    thread.new_object_array(known::OBJECT.loaded(), [index, Some(target)], |_, element| Ok(element))
}
