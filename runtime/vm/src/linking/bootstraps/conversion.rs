//! The conversions between a lambda's interface and its implementation, as `LambdaMetafactory` specifies them.

use rjvm_classfile::BasicType;
use rjvm_classfile::writer::{CodeWriter, MemberName};

use crate::known;
use crate::metadata::Class;
use crate::objects::boxing;

fn widens(from: BasicType, to: BasicType) -> bool {
    use BasicType::{Byte, Char, Double, Float, Int, Long, Short};
    let rank = |type_| [Byte, Short, Int, Long, Float, Double].iter().position(|&ranked| ranked == type_);
    from == to
        || match (from, rank(from), rank(to)) {
            (Char, _, to) => to >= rank(Int),
            (_, Some(from), Some(to)) => from < to,
            _ => false,
        }
}

/// Whether a value converts with no cast. Boxing to anything but the box itself or `Object` is left to the JDK.
pub(super) fn converts(from: Class, to: Class) -> bool {
    match (from.is_primitive(), to.is_primitive()) {
        (false, false) => from.is_subtype_of(to),
        (true, true) => widens(from.basic_type(), to.basic_type()),
        (true, false) => {
            from.basic_type() != BasicType::Void
                && (known::OBJECT.is(to) || boxing::boxed_type(to) == Some(from.basic_type()))
        }
        (false, true) => boxing::boxed_type(from).is_some_and(|unboxed| widens(unboxed, to.basic_type())),
    }
}

/// A result may also be dropped or cast.
pub(super) fn converts_result(from: Class, to: Class) -> bool {
    to.basic_type() == BasicType::Void || !from.is_primitive() || converts(from, to)
}

pub(super) fn box_value(code: &mut CodeWriter<'_>, type_: BasicType) {
    if let Some(class) = boxing::box_name(type_) {
        let descriptor = format!("({})L{class};", char::from(type_.descriptor_char()));
        code.invokestatic(MemberName::new(class, "valueOf", &descriptor));
    }
}

pub(super) fn cast(code: &mut CodeWriter<'_>, from: Class, to: Class) {
    if from != to && !known::OBJECT.is(to) {
        code.checkcast(&to.name);
    }
}

/// Converts the value on top of the stack. The types were found to convert, and neither is `void`.
pub(super) fn convert(code: &mut CodeWriter<'_>, from: Class, to: Class) {
    let target = to.basic_type();
    match (from.is_primitive(), to.is_primitive()) {
        (false, false) => cast(code, from, to),
        (true, true) => _ = code.convert(from.basic_type().kind(), target.kind()),
        (true, false) => box_value(code, from.basic_type()),
        (false, true) => {
            let is_number = |type_: &BasicType| !matches!(type_, BasicType::Char | BasicType::Boolean);
            let unboxed = boxing::boxed_type(from).filter(|boxed| !is_number(boxed)).unwrap_or(target);
            let class = boxing::box_name(unboxed).filter(|_| !is_number(&unboxed)).unwrap_or("java/lang/Number");
            let (name, descriptor) = (format!("{}Value", unboxed.java_name()), [b'(', b')', unboxed.descriptor_char()]);
            code.checkcast(class.as_bytes()).invokevirtual(MemberName::new(class, &name, &descriptor));
            code.convert(unboxed.kind(), target.kind());
        }
    }
}
