//! Views and format checks.

use rjvm_classfile::*;

use crate::builder::{Builder, Method, OPTIONS, PUBLIC, STATIC, i32s, op::*, u16s};

/// A class with most of the attributes that have a typed reader.
pub fn decorated() -> Builder {
    let mut builder = Builder::new(61);
    let (this, other, text) = (builder.class("Test"), builder.class("Other"), builder.utf8("text"));
    let (seven, int) = (builder.constant(3, &i32s(&[7])), builder.utf8("I"));
    let target = builder.member("Other", "bootstrap", "()V");
    let (handle, site) = (builder.constant(15, &[6, 0, target]), builder.name_and_type("run", "()J"));
    builder.constant(18, &[0, 0, 0, site]);
    let (first, second) = (builder.utf8("LFirst;"), builder.utf8("LSecond;"));
    let nested = [0, 2, 0, first, 0, 1, 0, text, b'[', 0, 1, b'@', 0, second, 0, 0, 0, second, 0, 0];
    let value = builder.encode_attribute("ConstantValue", &[0, seven]);
    let signature = builder.encode_attribute("Signature", &[0, text]);
    builder
        .field(STATIC, "seven", "I", &[value])
        .attribute("SourceFile", &[0, text])
        .attribute("NestMembers", &[0, 1, 0, other])
        .attribute("PermittedSubclasses", &[0, 1, 0, other])
        .attribute("EnclosingMethod", &[0, other, 0, 0])
        .attribute("InnerClasses", &[0, 1, 0, other, 0, this, 0, text, 0, 9])
        .attribute("BootstrapMethods", &[0, 2, 0, handle, 0, 1, 0, seven, 0, handle, 0, 0])
        .attribute("Record", &[&[0, 2, 0, text, 0, int, 0, 1], &signature[..], &[0, int, 0, int, 0, 0]].concat())
        .attribute("RuntimeVisibleAnnotations", &nested);
    builder
}

fn fault(bytes: &[u8]) -> FormatError {
    ClassFile::parse(bytes, OPTIONS).unwrap_err()
}

#[test]
fn reads_attributes() {
    let class = decorated().parsed();
    let (pool, attributes) = (class.pool(), class.attributes());
    assert_eq!((class.name(), class.super_name()), (&b"Test"[..], Some(&b"java/lang/Object"[..])));
    assert_eq!(pool.get(class.member_attributes(&class.fields[0]).constant_value().unwrap()), Constant::Integer(7));
    assert_eq!(attributes.source_file().unwrap(), b"text");
    assert_eq!(attributes.nest_members().map(|index| pool.class_name(index)).collect::<Vec<_>>(), [b"Other"]);
    assert_eq!(attributes.inner_classes().next().unwrap().access, Access::PUBLIC | Access::STATIC);
    assert_eq!(attributes.bootstrap_methods().map(|method| method.arguments.len()).collect::<Vec<_>>(), [1, 0]);
    let signatures: Vec<_> = attributes.record().unwrap().map(|component| component.attributes.signature()).collect();
    assert_eq!(signatures, [Some(&b"text"[..]), None]);
    assert_eq!(attributes.annotation_types().collect::<Vec<_>>(), [&b"LFirst;"[..], b"LSecond;"]);
    assert_eq!([pool.get(0), pool.get(u16::MAX)], [Constant::Invalid; 2]);
}

#[test]
fn ignores_attributes_newer_than_the_class() {
    assert_eq!(Builder::new(52).attribute("NestMembers", &[9]).parsed().attributes().nest_members().len(), 0);
    assert!(matches!(fault(&Builder::new(55).attribute("NestMembers", &[9]).build()), FormatError::Malformed(_)));
}

#[test]
fn refuses_unknown_versions_and_modules() {
    for (major, minor, cause) in [(70, 0, "more recent"), (44, 0, "invalid major"), (69, 0xffff, "--enable-preview")] {
        let mut builder = Builder::new(major);
        builder.minor = minor;
        let error = fault(&builder.build());
        assert!(matches!(&error, FormatError::UnsupportedVersion(message) if message.contains(cause)), "{error:?}");
    }
    let mut module = Builder::new(53);
    module.access = 0x8000;
    assert_eq!(fault(&module.build()).java_class(), "java/lang/NoClassDefFoundError");
}

#[test]
fn names_format_faults() {
    type Damage = fn(&mut Builder);
    let cases: [(Damage, &str); 9] = [
        (|b| _ = b.class("a.b"), "Illegal class name \"a.b\" in class file Test"),
        (|b| _ = b.constant(1, &[0, 1, 0]), "Illegal UTF8 string"),
        (|b| _ = b.constant(8, &[0, 99]), "Invalid constant pool index 99"),
        (|b| _ = b.member("A", "<init>", "()I"), "has illegal signature"),
        (|b| _ = b.field(0, "f", "I", &[]).field(PUBLIC, "f", "I", &[]), "Duplicate field name \"f\""),
        (|b| _ = b.field(3, "f", "I", &[]), "Illegal field modifiers in class Test: 0x3"),
        (|b| _ = b.method(Method::new("(JJJ)V", &[RETURN])), "Arguments can't fit into locals"),
        (|b| _ = b.method(Method::new("()V", &[RETURN]).handler(0, 2, 0, 0)), "Illegal exception table range"),
        (|b| _ = b.method(Method::new("()V", &[RETURN]).instance("<clinit>")), "<clinit> is not static"),
    ];
    for (damage, expected) in cases {
        let mut builder = Builder::new(61);
        damage(&mut builder);
        let message = fault(&builder.build()).to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn refuses_every_prefix_and_extra_bytes() {
    let bytes = decorated().build();
    for length in 0..bytes.len() {
        assert_eq!(fault(&bytes[..length]).to_string(), "Truncated class file");
    }
    assert_eq!(fault(&[bytes, vec![0]].concat()).to_string(), "Extra bytes at the end of class file Test");
}

#[test]
fn normalises_instructions() {
    let head =
        [BIPUSH, 0xff, WIDE, IINC, 1, 0, 0xff, 0xfe, LSTORE_0, 0x7d, 0x8f, 0x92, IFNULL, 0xff, 0xf6, TABLESWITCH];
    let code = Builder::new(52).body(Method::new("()V", &[&head[..], &i32s(&[-15, 4, 5, -13, -7])].concat())).code;
    let mut decoded: Vec<_> = code.instructions().map(|(_, instruction)| instruction).collect();
    let Some(Instruction::Switch(bci)) = decoded.pop() else { panic!("no switch") };
    let switch = code.switch(bci);
    assert_eq!(size_of::<Instruction>(), 8);
    assert_eq!((switch.default(), switch.cases().collect()), (0, vec![(4, 2), (5, 8)]));
    let expected = [
        Instruction::IntConst(-1),
        Instruction::Increment(256, -2),
        Instruction::Store(Kind::Long, 0),
        Instruction::Binary(BinaryOp::Ushr, Kind::Long),
        Instruction::Convert(Kind::Double, BasicType::Long),
        Instruction::Convert(Kind::Int, BasicType::Char),
        Instruction::IfNull(Condition::Eq, 2),
    ];
    assert_eq!(decoded, expected);
}

#[test]
fn finds_lines_in_an_unsorted_table() {
    let method =
        Method::new("()V", &[NOP, NOP, NOP, NOP, RETURN]).attribute("LineNumberTable", u16s(&[2, 3, 30, 1, 10]));
    let body = Builder::new(52).body(method);
    assert_eq!([0, 1, 2, 4].map(|bci| body.code.line_number(body.pool, bci)), [None, Some(10), Some(10), Some(30)]);
}

#[test]
fn splits_descriptors() {
    let descriptor = MethodDescriptor::new(b"(J[[La)b;I)[D");
    assert_eq!(descriptor.parameters().map(external_name).collect::<Vec<_>>(), ["long", "a)b[][]", "int"]);
    assert_eq!((descriptor.result(), descriptor.parameter_slots()), (&b"[D"[..], 4));
}

#[test]
fn modified_utf8_keeps_every_unit() {
    let units: Vec<u16> = (0..=u16::MAX).collect();
    let bytes = mutf8::from_utf16(&units);
    assert!(mutf8::is_well_formed(&bytes, false) && !bytes.contains(&0));
    assert_eq!(mutf8::to_utf16(&bytes), units);
    assert_eq!(mutf8::to_string_lossy(&mutf8::from_str("a\0é😀")), "a\0é😀");
    for malformed in [&[0][..], &[0x80], &[0xc1, 0x81], &[0xe2, 0x82], "😀".as_bytes()] {
        assert!(!mutf8::is_well_formed(malformed, false), "{malformed:?}");
    }
}
