//! `Method.invoke` and `Constructor.newInstance`, for when the JDK leaves them to the VM.

use rjvm_classfile::BasicType;
use rjvm_vm::exception::{Exception, Result, Thrown};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, Value, boxing};
use rjvm_vm::threads::Thread;
use smallvec::SmallVec;

use super::{conversion, reflection};
use crate::export::exports;

static WRAP_FAILURE: KnownMethod =
    KnownMethod::new("java/lang/reflect/InvocationTargetException", "<init>", "(Ljava/lang/Throwable;)V");

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" {
        "invoke0(Ljava/lang/reflect/Method;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;" => invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" {
        "newInstance0(Ljava/lang/reflect/Constructor;[Ljava/lang/Object;)Ljava/lang/Object;" => construct,
    }
};

exports! {
    JVM_InvokeMethod => invoke,
    JVM_NewInstanceFromConstructor => construct,
}

fn invoke(
    thread: &mut Thread,
    executable: Handle,
    receiver: Option<Handle>,
    boxes: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = reflection::method_of(thread, executable);
    method.class.initialize(thread)?;
    let receiver = (!method.is_static()).then(|| thread.non_null(receiver)).transpose()?;
    if receiver.is_some_and(|receiver| !receiver.is_instance_of(method.class)) {
        return Err(thread.throw(Exception::IllegalArgumentException, "object is not an instance of declaring class"));
    }
    let arguments = arguments(thread, executable, receiver, boxes)?;
    let result = thread.call_selected(method, &arguments).map_err(|thrown| wrap(thread, thrown))?;
    boxing::boxed(thread, result, method.result)
}

fn construct(thread: &mut Thread, executable: Handle, boxes: Option<Handle>) -> Result<Handle> {
    let constructor = reflection::method_of(thread, executable);
    let class = constructor.class;
    class.initialize(thread)?;
    if class.is_abstract() {
        return Err(thread.throw(Exception::InstantiationException, class));
    }
    let object = thread.new_instance(class)?;
    let arguments = arguments(thread, executable, Some(object), boxes)?;
    thread.call(constructor, &arguments).map_err(|thrown| wrap(thread, thrown))?;
    Ok(object)
}

/// The receiver, then each of `boxes` as its parameter's type.
fn arguments(
    thread: &mut Thread,
    executable: Handle,
    receiver: Option<Handle>,
    boxes: Option<Handle>,
) -> Result<SmallVec<[Value; 8]>> {
    let types = reflection::parameter_types(thread, executable);
    if boxes.map_or(0, Handle::length) != types.length() {
        return Err(thread.throw(Exception::IllegalArgumentException, "wrong number of arguments"));
    }
    let mut arguments: SmallVec<_> = receiver.into_iter().map(Value::from).collect();
    for index in 0..types.length() {
        let class = Class::from_mirror(types.element(thread, index).expect("a parameter has a type"));
        let object = boxes.and_then(|boxes| boxes.element(thread, index));
        arguments.push(match class.basic_type() {
            BasicType::Reference if object.is_none_or(|object| object.is_instance_of(class)) => object.into(),
            BasicType::Reference => return Err(conversion::mismatch(thread)),
            primitive => conversion::to_primitive(thread, object, primitive)?,
        });
    }
    Ok(arguments)
}

fn wrap(thread: &mut Thread, thrown: Thrown) -> Thrown {
    let failure = thread.catch(thrown);
    thread.throw_made(|thread| WRAP_FAILURE.construct(thread, &[failure.into()]))
}
