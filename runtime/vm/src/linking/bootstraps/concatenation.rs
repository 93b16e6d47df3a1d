//! `StringConcatFactory`: measure the parts, then fill one array of the exact size, with the JDK's own helpers.

use rjvm_classfile::writer::{ClassWriter, CodeWriter, Local, MemberName};
use rjvm_classfile::{BasicType, Kind, MethodDescriptor, mutf8};

use super::{BRANCHING_MAJOR, Site, write_entry};
use crate::exception::Result;
use crate::known;
use crate::linking::Link;
use crate::threads::Thread;

const HELPER: &str = "java/lang/StringConcatHelper";
const STRING: &str = "Ljava/lang/String;";

/// In a recipe: the next operand, and the next static argument.
const OPERAND: u8 = 1;
const CONSTANT: u8 = 2;

/// The JDK refuses more.
const MAX_SLOTS: usize = 200;

/// The helpers carry a length in the low half of a `long`, and this in the high half unless all is Latin-1.
const UTF16: i64 = 1 << 32;

pub(super) fn link(thread: &mut Thread, site: &Site) -> Result<Option<Link>> {
    let signature = site.own_signature(thread)?;
    let is_usual = |texts: &Vec<Vec<u8>>| {
        known::STRING.is(signature.result)
            && texts.len() == signature.parameters.len() + 1
            && texts.iter().all(|text| u16::try_from(text.len()).is_ok())
            && MethodDescriptor::new(signature.descriptor).parameter_slots() <= MAX_SLOTS
    };
    let Some(texts) = texts(site).filter(is_usual) else { return Ok(None) };
    let types: Vec<BasicType> = signature.parameters.iter().map(|class| class.basic_type()).collect();
    let descriptor = format!("({}){STRING}", types.iter().map(|&type_| erased(type_)).collect::<String>());
    // It joins `String`'s package to reach the helpers.
    let mut writer = ClassWriter::new(BRANCHING_MAJOR, b"java/lang/String$$StringConcat");
    write_entry(&mut writer, descriptor.as_bytes(), 8, |code| write(code, &texts, &types, descriptor.as_bytes()));
    Ok(Some(Link { adapter: site.define(thread, known::STRING.loaded(), writer)?, appendix: None }))
}

/// The constant text before each operand, and after the last.
fn texts(site: &Site) -> Option<Vec<Vec<u8>>> {
    let mut arguments = site.arguments.iter().map(|&index| site.string(index));
    let (mut texts, mut text) = (Vec::new(), Vec::new());
    for &byte in arguments.next()?? {
        match byte {
            OPERAND => texts.push(std::mem::take(&mut text)),
            CONSTANT => text.extend(arguments.next()??),
            _ => text.push(byte),
        }
    }
    texts.push(text);
    arguments.next().is_none().then_some(texts)
}

fn erased(type_: BasicType) -> String {
    match type_ {
        BasicType::Reference => "Ljava/lang/Object;".into(),
        BasicType::Byte | BasicType::Short => "I".into(),
        _ => char::from(type_.descriptor_char()).into(),
    }
}

fn write(code: &mut CodeWriter<'_>, texts: &[Vec<u8>], types: &[BasicType], descriptor: &[u8]) {
    let mut operand = |(local, &type_): (Local, &BasicType)| {
        let (class, name) = match type_ {
            BasicType::Reference => (HELPER, "stringOf"),
            BasicType::Float | BasicType::Double => ("java/lang/String", "valueOf"),
            _ => return (local, erased(type_)),
        };
        code.load(local).invokestatic(MemberName::new(class, name, &format!("({}){STRING}", erased(type_))));
        (code.store_new(Kind::Reference), STRING.into())
    };
    let operands: Vec<(Local, String)> =
        Local::parameters(descriptor, 0).into_iter().zip(types).map(&mut operand).collect();
    let (suffix, prefixes) = texts.split_last().expect("there is text after the last operand");

    let length: usize = prefixes.iter().map(|text| mutf8::units(text).count()).sum();
    let is_latin1 = texts.iter().all(|text| mutf8::units(text).all(|unit| unit <= 0xff));
    code.ldc_long(length as i64 | if is_latin1 { 0 } else { UTF16 });
    for (local, type_) in &operands {
        code.load(*local).invokestatic(MemberName::new(HELPER, "mix", &format!("(J{type_})J")));
    }
    let end = code.store_new(Kind::Long);
    match suffix.is_empty() {
        true => code.load(end).invokestatic(MemberName::new(HELPER, "newArray", "(J)[B")),
        false => code.ldc_string(suffix).load(end).invokestatic(MemberName::new(
            HELPER,
            "newArrayWithSuffix",
            "(Ljava/lang/String;J)[B",
        )),
    };
    let bytes = code.store_new(Kind::Reference);
    code.load(bytes).load(end);
    for ((local, type_), prefix) in operands.iter().zip(prefixes).rev() {
        code.load(bytes).load(*local).ldc_string(prefix);
        code.invokestatic(MemberName::new(HELPER, "prepend", &format!("(J[B{type_}{STRING})J")));
    }
    code.invokestatic(MemberName::new(HELPER, "newString", "([BJ)Ljava/lang/String;")).return_(BasicType::Reference);
}
