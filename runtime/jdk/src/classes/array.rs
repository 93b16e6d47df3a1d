//! `java.lang.reflect.Array`.

use rjvm_classfile::{BasicType, MAX_DIMENSIONS};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, Value, boxing};
use rjvm_vm::threads::Thread;

use super::conversion;
use crate::export::exports;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/reflect/Array" {
        "getLength(Ljava/lang/Object;)I" => length,
        "get(Ljava/lang/Object;I)Ljava/lang/Object;" => get,
        "set(Ljava/lang/Object;ILjava/lang/Object;)V" => set,
        "newArray(Ljava/lang/Class;I)Ljava/lang/Object;" => new_array,
    }
};

exports! {
    JVM_GetArrayLength => length,
    JVM_GetArrayElement => get,
    JVM_SetArrayElement => set,
    JVM_GetPrimitiveArrayElement => get_primitive,
    JVM_SetPrimitiveArrayElement => set_primitive,
    JVM_NewArray => new_array,
    JVM_NewMultiArray => new_multi_array,
}

/// The type that `newarray` gives this number (JVMS 6.5).
fn type_of_code(code: i8) -> BasicType {
    use BasicType::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
    [Boolean, Char, Float, Double, Byte, Short, Int, Long][code as usize - 4]
}

fn component(thread: &mut Thread, array: Handle) -> Result<Class> {
    array.class().component.ok_or_else(|| thread.throw(Exception::IllegalArgumentException, "Argument is not an array"))
}

fn primitive_component(thread: &mut Thread, array: Handle) -> Result<BasicType> {
    match component(thread, array)?.basic_type() {
        BasicType::Reference => {
            Err(thread.throw(Exception::IllegalArgumentException, "Argument is not an array of primitive type"))
        }
        primitive => Ok(primitive),
    }
}

fn checked_index(thread: &mut Thread, array: Handle, index: i32) -> Result<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < array.length());
    index.ok_or_else(|| thread.throw_without_message(Exception::ArrayIndexOutOfBoundsException))
}

fn length(thread: &mut Thread, array: Handle) -> Result<i32> {
    component(thread, array)?;
    Ok(array.length() as i32)
}

fn get(thread: &mut Thread, array: Handle, index: i32) -> Result<Option<Handle>> {
    let element = component(thread, array)?.basic_type();
    let index = checked_index(thread, array, index)?;
    let value = array.element_value(thread, index);
    boxing::boxed(thread, value, element)
}

fn set(thread: &mut Thread, array: Handle, index: i32, object: Option<Handle>) -> Result<()> {
    let component = component(thread, array)?;
    if component.is_primitive() && object.is_none() {
        return Err(thread.throw_without_message(Exception::IllegalArgumentException));
    }
    let index = checked_index(thread, array, index)?;
    let value = match component.basic_type() {
        BasicType::Reference if object.is_none_or(|object| object.is_instance_of(component)) => object.into(),
        BasicType::Reference => {
            return Err(thread.throw(Exception::IllegalArgumentException, "array element type mismatch"));
        }
        primitive => conversion::to_primitive(thread, object, primitive)?,
    };
    array.set_element_value(thread, index, value);
    Ok(())
}

/// The result is a `jvalue`, which C returns in an integer register whatever it holds.
fn get_primitive(thread: &mut Thread, array: Handle, index: i32, code: i8) -> Result<Value> {
    let element = primitive_component(thread, array)?;
    let index = checked_index(thread, array, index)?;
    let value = array.element_value(thread, index);
    conversion::widen(thread, value, element, type_of_code(code))
}

fn set_primitive(thread: &mut Thread, array: Handle, index: i32, bits: i64, code: i8) -> Result<()> {
    let (element, given) = (primitive_component(thread, array)?, type_of_code(code));
    let index = checked_index(thread, array, index)?;
    // SAFETY: the type is primitive.
    let value = unsafe { Value::from_bits(thread, bits as u64, given) };
    let value = conversion::widen(thread, value, given, element)?;
    array.set_element_value(thread, index, value);
    Ok(())
}

/// The class of an array of `element` with these lengths.
fn array_class(thread: &mut Thread, element: Class, lengths: &[i32]) -> Result<Class> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(thread.throw(Exception::NegativeArraySizeException, negative));
    }
    if element.basic_type() == BasicType::Void {
        return Err(thread.throw_without_message(Exception::IllegalArgumentException));
    }
    lengths.iter().try_fold(element, |class, _| class.array_class(thread))
}

fn new_array(thread: &mut Thread, element: Class, length: i32) -> Result<Handle> {
    let class = array_class(thread, element, &[length])?;
    thread.new_array(class, length as usize)
}

fn new_multi_array(thread: &mut Thread, element: Class, lengths: Handle) -> Result<Handle> {
    let lengths = lengths.elements::<i32>(thread).to_vec();
    if !(1..=MAX_DIMENSIONS).contains(&lengths.len()) {
        return Err(thread.throw_without_message(Exception::IllegalArgumentException));
    }
    let class = array_class(thread, element, &lengths)?;
    thread.new_multi_array(class, &lengths)
}
