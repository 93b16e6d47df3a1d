//! What `Unsafe` tells about and does with classes and objects.

use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::loading::{Definition, Loader};
use rjvm_vm::metadata::{Class, Field, Symbol};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::stack::{self, JavaFrame};
use rjvm_vm::threads::Thread;
use rjvm_vm::{compiled, known, natives};

use crate::classes::reflection;

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives()V" => |_: &mut Thread| (),
        "objectFieldOffset0(Ljava/lang/reflect/Field;)J" => instance_offset,
        "objectFieldOffset1(Ljava/lang/Class;Ljava/lang/String;)J" => offset_by_name,
        "staticFieldOffset0(Ljava/lang/reflect/Field;)J" => static_offset,
        "staticFieldBase0(Ljava/lang/reflect/Field;)Ljava/lang/Object;" => static_base,
        "arrayBaseOffset0(Ljava/lang/Class;)I" => array_base,
        "arrayIndexScale0(Ljava/lang/Class;)I" => array_scale,
        "shouldBeInitialized0(Ljava/lang/Class;)Z" => |_: &mut Thread, _: Handle, class: Class| !class.is_initialized(),
        "ensureClassInitialized0(Ljava/lang/Class;)V" => |thread: &mut Thread, _: Handle, class: Class| class.initialize(thread),
        "allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;" => allocate_instance,
        "throwException(Ljava/lang/Throwable;)V" => throw,
        "defineClass0(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;" => define_class,
        "getLoadAverage0([DI)I" => load_average,
    }
};

fn field(thread: &mut Thread, reflected: Handle, is_static: bool) -> Result<Field> {
    let field = Some(reflection::field_of(thread, reflected)).filter(|field| field.is_static() == is_static);
    field.ok_or_else(|| thread.throw_without_message(Exception::IllegalArgumentException))
}

fn instance_offset(thread: &mut Thread, _: Handle, reflected: Handle) -> Result<i64> {
    Ok(field(thread, reflected, false)?.offset.into())
}

fn static_offset(thread: &mut Thread, _: Handle, reflected: Handle) -> Result<i64> {
    let field = field(thread, reflected, true)?;
    // Reflection also asks in order to read, and writes no field that it takes to be final.
    let outside = |frame: JavaFrame| Some(frame.method().class).filter(|it| !it.name.is("jdk/internal/misc/Unsafe"));
    let is_reflection = stack::find_map(thread, outside).is_some_and(|it| it.package.is("jdk/internal/reflect"));
    if !(is_reflection && reflection::claims_to_be_final(reflected)) {
        compiled::static_may_change(thread, field);
    }
    Ok(field.offset.into())
}

fn static_base(thread: &mut Thread, _: Handle, reflected: Handle) -> Result<Class> {
    Ok(field(thread, reflected, true)?.class)
}

fn offset_by_name(thread: &mut Thread, _: Handle, class: Class, name: Handle) -> Result<i64> {
    let lease = Symbol::lease(string::to_mutf8(thread, name));
    let name = *lease;
    let field = class.declared_fields().find(|field| field.name == name);
    field.map(|field| field.offset.into()).ok_or_else(|| thread.throw(Exception::InternalError, name))
}

fn array_scale(thread: &mut Thread, _: Handle, class: Class) -> Result<i32> {
    class
        .element_type()
        .map(|element| element.size() as i32)
        .ok_or_else(|| thread.throw_named("java/io/InvalidClassException", class))
}

fn array_base(thread: &mut Thread, this: Handle, class: Class) -> Result<i32> {
    array_scale(thread, this, class).map(|_| ARRAY_ELEMENTS_OFFSET as i32)
}

fn allocate_instance(thread: &mut Thread, _: Handle, class: Class) -> Result<Handle> {
    if class.is_abstract() {
        return Err(thread.throw(Exception::InstantiationException, class));
    }
    if known::CLASS.is(class) {
        return Err(thread.throw(Exception::IllegalAccessException, class));
    }
    thread.instantiate(class)
}

fn throw(thread: &mut Thread, _: Handle, exception: Handle) -> Result<()> {
    Err(thread.throw_object(exception))
}

#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
fn define_class(
    thread: &mut Thread,
    _: Handle,
    name: Option<Handle>,
    bytes: Handle,
    start: i32,
    length: i32,
    loader: Option<Handle>,
    protection_domain: Option<Handle>,
) -> Result<Class> {
    let part = bytes
        .elements::<u8>(thread)
        .get(start as usize..)
        .and_then(|rest| rest.get(..length as usize))
        .map(<[u8]>::to_vec);
    let bytes = part.ok_or_else(|| thread.throw_without_message(Exception::ArrayIndexOutOfBoundsException))?;
    let lease = name.map(|name| Symbol::from_dotted(&string::to_mutf8(thread, name)));
    let name = lease.as_deref().copied();
    Loader::of(thread, loader).define(thread, &bytes, Definition { name, protection_domain, ..Definition::default() })
}

fn load_average(thread: &mut Thread, _: Handle, averages: Handle, count: i32) -> i32 {
    let averages = averages.elements_mut::<f64>(thread);
    // SAFETY: it writes no more elements than the array has.
    unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(averages.len() as i32)) }
}
