//! Boxes of primitive values.

use rjvm_classfile::BasicType;

use super::{Handle, Value};
use crate::exception::Result;
use crate::known::KnownField;
use crate::metadata::Class;
use crate::threads::Thread;

static BOXES: [(BasicType, KnownField); 8] = [
    (BasicType::Int, KnownField::new("java/lang/Integer", "value")),
    (BasicType::Long, KnownField::new("java/lang/Long", "value")),
    (BasicType::Boolean, KnownField::new("java/lang/Boolean", "value")),
    (BasicType::Double, KnownField::new("java/lang/Double", "value")),
    (BasicType::Char, KnownField::new("java/lang/Character", "value")),
    (BasicType::Byte, KnownField::new("java/lang/Byte", "value")),
    (BasicType::Short, KnownField::new("java/lang/Short", "value")),
    (BasicType::Float, KnownField::new("java/lang/Float", "value")),
];

/// The internal name of a primitive type's box.
pub(crate) fn box_name(basic_type: BasicType) -> Option<&'static str> {
    BOXES.iter().find(|(boxed, _)| *boxed == basic_type).map(|(_, field)| field.class().name())
}

/// The primitive type that a class is the box of.
pub(crate) fn boxed_type(class: Class) -> Option<BasicType> {
    BOXES.iter().find(|(_, field)| field.class().is(class)).map(|&(basic_type, _)| basic_type)
}

/// A fresh box for a primitive value; a reference itself; null for `void`.
pub fn boxed(thread: &mut Thread, value: Value, basic_type: BasicType) -> Result<Option<Handle>> {
    let Some((_, field)) = BOXES.iter().find(|(boxed, _)| *boxed == basic_type) else {
        return Ok(if basic_type == BasicType::Void { None } else { value.object() });
    };
    let class = field.class().initialized(thread)?;
    let object = thread.new_instance(class)?;
    object.set_value(thread, field.get(), value);
    Ok(Some(object))
}

/// What a box holds, or `None` for any other object.
pub fn unboxed(thread: &mut Thread, object: Handle) -> Option<(BasicType, Value)> {
    let (basic_type, field) = BOXES.iter().find(|(_, field)| field.class().is(object.class()))?;
    Some((*basic_type, object.get_value(thread, field.get())))
}
