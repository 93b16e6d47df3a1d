//! Boxes of primitive values.

use rjvm_classfile::BasicType;

use super::{Handle, Value};
use crate::exception::Result;
use crate::known::KnownField;
use crate::metadata::{Class, Field};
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

/// The arrays from which `valueOf` takes the boxes of small numbers.
static CACHES: [(BasicType, KnownField); 4] = [
    (BasicType::Int, KnownField::new("java/lang/Integer$IntegerCache", "cache")),
    (BasicType::Long, KnownField::new("java/lang/Long$LongCache", "cache")),
    (BasicType::Char, KnownField::new("java/lang/Character$CharacterCache", "cache")),
    (BasicType::Short, KnownField::new("java/lang/Short$ShortCache", "cache")),
];

fn cache(basic_type: BasicType) -> Option<Field> {
    let (_, field) = CACHES.iter().find(|(cached, _)| *cached == basic_type)?;
    field.class().if_loaded().filter(|class| class.is_initialized()).and_then(|_| field.find())
}

/// The static field with the cache of `class`, if that is the box of this type and its cache is ready.
pub(crate) fn cache_of(class: Class, basic_type: BasicType) -> Option<Field> {
    (boxed_type(class) == Some(basic_type)).then(|| cache(basic_type))?
}

/// The box that `valueOf` would find in its cache.
pub(crate) fn cached(thread: &mut Thread, value: Value, basic_type: BasicType) -> Option<Handle> {
    let field = cache(basic_type)?;
    let boxes = field.class.mirror().get_object(thread, field)?;
    let number = if basic_type == BasicType::Long { value.long() } else { value.int().into() };
    let index = usize::try_from(number.checked_sub(rjvm_jit_compiler::lowest_cached_box(basic_type).into())?).ok()?;
    (index < boxes.length()).then(|| boxes.element(thread, index))?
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
