//! Linking through `java.lang.invoke` (JVMS 5.4.3.5 and 5.4.3.6): the JDK does the work, and the VM keeps the result.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_classfile::{Access, BasicType, Constant, InvokeKind, MethodDescriptor, ReferenceKind};
use rjvm_heap::ObjectRef;
use rustc_hash::FxHashMap;

use super::failure::{self, Resolvable};
use super::lookup::describe_alone;
use super::{CallSite, Link, MemberReference, access, bootstraps, trace};
use crate::cache::Moment;
use crate::exception::{Exception, Result};
use crate::known::{self, KnownClass, KnownField, KnownMethod};
use crate::metadata::{Class, HandleIntrinsic, Method, MethodData, Pool, Symbol};
use crate::objects::{Handle, Root, Value, boxing, string};
use crate::threads::Thread;
use crate::unloading::{Cohort, Dead};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

pub static METHOD_HANDLE: KnownClass = KnownClass::new("java/lang/invoke/MethodHandle");
pub static HANDLE_FORM: KnownField = KnownField::new("java/lang/invoke/MethodHandle", "form");
pub static FORM_ENTRY: KnownField = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");
/// Injected: the id of the method or field that a resolved `MemberName` stands for.
pub static MEMBER_TARGET: KnownField = KnownField::new("java/lang/invoke/MemberName", "vmtarget");

static FIND_TYPE: KnownMethod = KnownMethod::new(
    NATIVES,
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);
static LINK_HANDLE: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_METHOD: KnownMethod = KnownMethod::new(
    NATIVES,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);
static NATIVES_CLASS: KnownClass = KnownClass::new(NATIVES);

const INVOKE_VIRTUAL: i32 = ReferenceKind::InvokeVirtual as i32;

static LINKS: LazyLock<Mutex<FxHashMap<Resolvable, (Link, Moment)>>> = LazyLock::new(Mutex::default);
static INTRINSICS: LazyLock<Mutex<FxHashMap<(HandleIntrinsic, Symbol), Method>>> = LazyLock::new(Mutex::default);

/// Each `invokedynamic` instruction links by itself; signature-polymorphic calls share their pool entry's link.
fn key(site: CallSite) -> Resolvable {
    if site.kind == InvokeKind::Dynamic {
        Resolvable::CallSite(site.body, site.bci)
    } else {
        Resolvable::Entry(site.body.pool, site.index)
    }
}

pub(super) fn existing_link(site: CallSite) -> Option<Link> {
    LINKS.lock().get(&key(site)).map(|entry| entry.0)
}

/// When the site was linked, for one that has been.
pub(crate) fn linked_at(site: CallSite) -> Moment {
    LINKS.lock().get(&key(site)).map_or(Moment::NEVER, |entry| entry.1)
}

/// Links a call of `invokeBasic` or `linkTo*`, which takes no Java code and so can be done at any time.
pub(super) fn link_intrinsic(site: CallSite, declaration: Method) {
    if let Some(adapter) = intrinsic(declaration, site.body.pool.constants().descriptor(site.index)) {
        LINKS.lock().insert(key(site), (Link { adapter, appendix: None }, Moment::default()));
    }
}

fn link_once(thread: &mut Thread, site: CallSite, link: impl FnOnce(&mut Thread) -> Result<Link>) -> Result<Link> {
    let publish = |_: &mut Thread, fresh| LINKS.lock().entry(key(site)).or_insert((fresh, Moment::next())).0;
    failure::resolve_once(thread, key(site), || existing_link(site), link, publish)
        .inspect_err(|_| trace::unresolved(thread, site.body.pool, site.index))
}

/// Runs an upcall that returns a `MemberName` and leaves the appendix in the array that it is given.
fn adapter_from(
    thread: &mut Thread,
    site: CallSite,
    upcall: impl FnOnce(&mut Thread, Handle) -> Result<Value>,
) -> Result<Link> {
    let appendix_box = thread.new_object_array(known::OBJECT.loaded(), [()], |_, ()| Ok(None))?;
    let member = upcall(thread, appendix_box)?.object();
    let adapter =
        thread.non_null(member).map(|member| member_target(member.raw()))?.expect("the JDK resolves the adapter");
    adapter.class.initialize(thread)?;
    let holder = site.body.pool.cohort();
    Cohort::depend(thread, holder, adapter.class.cohort());
    let appendix = appendix_box.element(thread, 0).map(|appendix| Root::held_by(thread, holder, appendix));
    Ok(Link { adapter, appendix })
}

pub(super) fn link_polymorphic(thread: &mut Thread, site: CallSite, declaration: Method) -> Result<Link> {
    link_intrinsic(site, declaration);
    link_once(thread, site, |thread| {
        let pool = site.body.pool;
        let descriptor = pool.constants().descriptor(site.index);
        let (name, type_) =
            (string::intern_mutf8(thread, &declaration.name)?, method_type(thread, pool.class, descriptor)?);
        adapter_from(thread, site, |thread, appendix| {
            let arguments = [
                pool.class.into(),
                INVOKE_VIRTUAL.into(),
                declaration.class.into(),
                name.into(),
                type_.into(),
                appendix.into(),
            ];
            LINK_METHOD.call(thread, &arguments)
        })
    })
}

pub(super) fn link_dynamic(thread: &mut Thread, site: CallSite) -> Result<Link> {
    link_once(thread, site, |thread| {
        if let Some(link) = bootstraps::link(thread, site)? {
            return Ok(link);
        }
        adapter_from(thread, site, |thread, appendix| {
            bootstrap(thread, site.body.pool, site.index, "linkCallSite", Some(appendix))
        })
    })
}

/// The object for a `MethodType`, `MethodHandle` or `Dynamic` entry.
pub(super) fn compute_constant(thread: &mut Thread, pool: Pool, index: u16) -> Result<Option<Handle>> {
    // Dynamic constants can refer to each other without end.
    thread.check_stack()?;
    let constants = pool.constants();
    match constants.get(index) {
        Constant::MethodType(descriptor) => method_type(thread, pool.class, constants.utf8(descriptor)).map(Some),
        Constant::MethodHandle { kind, member } => {
            let (member_index, member) = (member, constants.member(member));
            let (holder, name) =
                (pool.resolve_class(thread, member.class)?, string::intern_mutf8(thread, member.name)?);
            let type_ = type_object(thread, pool.class, member.descriptor)?;
            check_handle(thread, pool, index, kind, member_index)?;
            let arguments = [pool.class.into(), (kind as i32).into(), holder.into(), name.into(), type_.into()];
            LINK_HANDLE.call(thread, &arguments).map(Value::object)
        }
        _ => bootstrap(thread, pool, index, "linkDynamicConstant", None).map(Value::object),
    }
}

/// Throws what an instruction with the handle's member would, where the JDK would throw something else.
fn check_handle(thread: &mut Thread, pool: Pool, index: u16, kind: ReferenceKind, member_index: u16) -> Result<()> {
    let (member, class) = (pool.constants().member(member_index), pool.named_class(member_index));
    let (name, descriptor) = pool.member_symbols(member_index);
    let reference = MemberReference { caller: Some(pool.class), is_constrained: true, class, name, descriptor, kind };
    if kind.is_field() {
        return reference.field(thread).map(drop);
    }
    if member.is_interface != class.is_interface() {
        let tag = |is_interface| if is_interface { "CONSTANT_InterfaceMethodRef" } else { "CONSTANT_MethodRef" };
        let (method, found, wanted) =
            (describe_alone(name, descriptor), tag(member.is_interface), tag(class.is_interface()));
        let message = format!(
            "Inconsistent constant pool data in classfile for class {}. Method '{method}' at index {index} is {found} \
             and should be {wanted}",
            class.name
        );
        return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
    }
    reference.method(thread).map(drop)
}

/// Has the JDK call the bootstrap method of a call site or a dynamic constant.
fn bootstrap(thread: &mut Thread, pool: Pool, index: u16, upcall: &str, appendix: Option<Handle>) -> Result<Value> {
    let reference = pool.constants().dynamic(index);
    let specifier =
        pool.attributes().bootstrap_methods().nth(reference.bootstrap.into()).expect("format checking saw it");
    let handle = pool.resolve_constant(thread, specifier.handle)?.get(thread);
    let (name, type_) =
        (string::intern_mutf8(thread, reference.name)?, type_object(thread, pool.class, reference.descriptor)?);
    let statics = thread.new_object_array(known::OBJECT.loaded(), specifier.arguments, |thread, index| {
        static_argument(thread, pool, index)
    })?;

    let natives = NATIVES_CLASS.initialized(thread)?;
    let upcall =
        natives.methods.ids().find(|method| method.name.is(upcall)).expect("every supported JDK has the upcall");
    // Older releases also take the pool index, which they only pass on.
    let takes_index = upcall.argument_types().any(|argument| argument == BasicType::Int);
    let arguments = [Some(pool.class.into()), takes_index.then_some(Value::Int(index.into()))].into_iter().flatten();
    let arguments =
        arguments.chain([handle.into(), name.into(), type_.into(), statics.into()]).chain(appendix.map(Value::from));
    let result = thread.call(upcall, &arguments.collect::<Vec<_>>())?;
    let sort = if appendix.is_some() { "call site" } else { "dynamic constant" };
    trace::resolved(thread, pool, index, sort, *Symbol::lease(reference.name));
    Ok(result)
}

fn static_argument(thread: &mut Thread, pool: Pool, index: u16) -> Result<Option<Handle>> {
    match pool.constants().get(index) {
        Constant::Integer(value) => boxing::boxed(thread, value.into(), BasicType::Int),
        Constant::Long(value) => boxing::boxed(thread, value.into(), BasicType::Long),
        Constant::Float(value) => boxing::boxed(thread, value.into(), BasicType::Float),
        Constant::Double(value) => boxing::boxed(thread, value.into(), BasicType::Double),
        Constant::Class(_) => Ok(Some(pool.resolve_class(thread, index)?.mirror())),
        _ => Ok(pool.resolve_constant(thread, index)?.get(thread)),
    }
}

pub(super) fn accessible_type(thread: &mut Thread, from: Class, descriptor: &[u8]) -> Result<Class> {
    let class = from.resolve_type(thread, descriptor)?;
    access::check_class(thread, from, class)?;
    Ok(class)
}

/// The `MethodType` for a method descriptor, or the `Class` for a field descriptor.
fn type_object(thread: &mut Thread, from: Class, descriptor: &[u8]) -> Result<Handle> {
    if descriptor.starts_with(b"(") {
        method_type(thread, from, descriptor)
    } else {
        accessible_type(thread, from, descriptor).map(Class::mirror)
    }
}

fn method_type(thread: &mut Thread, from: Class, descriptor: &[u8]) -> Result<Handle> {
    let signature = MethodDescriptor::new(descriptor);
    let parameters = thread.new_object_array(known::CLASS.loaded(), signature.parameters(), |thread, type_| {
        accessible_type(thread, from, type_).map(Class::mirror)
    })?;
    let result = accessible_type(thread, from, signature.result())?;
    let type_ = FIND_TYPE.call(thread, &[result.into(), parameters.into()])?.object();
    thread.non_null(type_)
}

/// The method that carries out a call of `invokeBasic` or `linkTo*`; `None` for other signature-polymorphic methods.
pub fn intrinsic(declaration: Method, descriptor: &[u8]) -> Option<Method> {
    let kind = match declaration.name.bytes() {
        b"invokeBasic" => HandleIntrinsic::InvokeBasic,
        b"linkToStatic" => HandleIntrinsic::LinkToStatic,
        b"linkToSpecial" => HandleIntrinsic::LinkToSpecial,
        b"linkToVirtual" => HandleIntrinsic::LinkToVirtual,
        b"linkToInterface" => HandleIntrinsic::LinkToInterface,
        b"linkToNative" => HandleIntrinsic::LinkToNative,
        _ => return None,
    };
    let basic = basic_descriptor(MethodDescriptor::new(descriptor));
    Some(*INTRINSICS.lock().entry((kind, basic)).or_insert_with(|| {
        let access = Access::NATIVE | Access::SYNTHETIC | Access::FINAL | (declaration.access & Access::STATIC);
        let mut method = MethodData::new(declaration.class, declaration.name, basic, access, 0);
        method.handle_intrinsic = Some(kind);
        if kind == HandleIntrinsic::LinkToNative {
            method.entry = crate::foreign::link_to_native(method.argument_count.into()).into();
        }
        declaration.class.arena().add(method)
    }))
}

/// With `Object` for every reference type, and `int` for the narrower ones.
fn basic_descriptor(signature: MethodDescriptor<'_>) -> Symbol {
    let basic = |descriptor: &'_ [u8]| -> &'static [u8] {
        match descriptor[0] {
            b'L' | b'[' => b"Ljava/lang/Object;",
            b'J' => b"J",
            b'F' => b"F",
            b'D' => b"D",
            b'V' => b"V",
            _ => b"I",
        }
    };
    let parts =
        [&b"("[..]].into_iter().chain(signature.parameters().map(basic)).chain([&b")"[..], basic(signature.result())]);
    Symbol::new(parts.flatten().copied().collect::<Vec<u8>>())
}

/// The method of a resolved `MemberName` of a method.
#[inline]
pub fn member_target(member: ObjectRef) -> Option<Method> {
    // SAFETY: only the id of a method is stored in the `MemberName` of one.
    unsafe { Method::from_id(((member.address() + MEMBER_TARGET.offset()) as *const u32).read_volatile()) }
}

/// The method that `invokeBasic` runs.
#[inline]
pub fn handle_target(handle: ObjectRef) -> Option<Method> {
    member_target(handle.slot(HANDLE_FORM.offset()).load()?.slot(FORM_ENTRY.offset()).load()?)
}

/// The method that a call of a handle intrinsic goes on to, given its reference arguments by position.
#[inline]
pub(crate) fn dispatch(
    thread: &mut Thread,
    intrinsic: Method,
    argument: impl Fn(u16) -> Option<ObjectRef>,
) -> Result<Method> {
    let member = || argument(intrinsic.argument_count - 1).and_then(member_target);
    let target = match intrinsic.handle_intrinsic.expect("a handle intrinsic") {
        HandleIntrinsic::InvokeBasic => argument(0).and_then(handle_target),
        HandleIntrinsic::LinkToStatic => member(),
        HandleIntrinsic::LinkToNative => unreachable!("it has a stub"),
        HandleIntrinsic::LinkToSpecial => argument(0).and(member()),
        HandleIntrinsic::LinkToVirtual | HandleIntrinsic::LinkToInterface => argument(0)
            .zip(member())
            .map(|(receiver, method)| Class::of(receiver).select(thread, method))
            .transpose()?,
    };
    target.ok_or_else(|| thread.throw_without_message(Exception::NullPointerException))
}

pub(super) fn forget(dead: &Dead) {
    LINKS.lock().retain(|site, _| !dead.has(site.pool()));
}
