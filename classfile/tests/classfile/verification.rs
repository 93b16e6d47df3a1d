//! What the verifier accepts and refuses, by type checking and by inference.

use rjvm_classfile::{VerifyFailure, verify};

use crate::builder::{Builder, Method, OPTIONS, i32s, op::*};
use crate::hierarchy::World;
use crate::{analysis, subroutines};

/// The verdict on `builder`'s class with one more method, at this version.
fn verdict(builder: &Builder, major: u16, method: Method) -> Result<(), VerifyFailure<String>> {
    let mut builder = builder.clone();
    builder.major = major;
    let class = builder.method(method).parsed();
    verify(class, OPTIONS.max_major, &mut World::around(class))
}

#[track_caller]
fn rejects_at(builder: &Builder, major: u16, method: Method, cause: &str) {
    let verdict = verdict(builder, major, method);
    assert!(matches!(&verdict, Err(VerifyFailure::Rejected(text)) if text.contains(cause)), "{major}: {verdict:?}");
}

#[track_caller]
fn rejects(builder: &Builder, method: Method, cause: &str) {
    rejects_at(builder, 49, method.clone(), cause);
    rejects_at(builder, 61, method, cause);
}

#[track_caller]
fn accepts(builder: &Builder, method: Method) {
    assert_eq!([49, 61].map(|major| verdict(builder, major, method.clone())), [Ok(()), Ok(())]);
}

#[test]
fn the_message_says_where_and_why() {
    let message = "Bad return type\nException Details:\n  Location:\n    Test.m(LLeft;)LRight; @1\n  Reason:\n    \
                   Type 'Left' is not assignable to 'Right'";
    rejects(&Builder::new(0), Method::new("(LLeft;)LRight;", &[ALOAD_0, ARETURN]), message);
}

#[test]
fn refuses_ill_formed_code() {
    let unsorted = [&[ICONST_0, LOOKUPSWITCH, 0, 0][..], &i32s(&[27, 2, 5, 27, 5, 27]), &[RETURN]].concat();
    let cases: [(&str, &[u8], &str); 14] = [
        ("()V", &[POP, RETURN], "underflow"),
        ("()V", &[LCONST_0, LCONST_0, ICONST_0, RETURN], "overflow"),
        ("()V", &[LCONST_0, DUP, RETURN], "Bad type on operand stack"),
        ("(F)I", &[ILOAD_0, IRETURN], "Bad local variable type"),
        ("(J)V", &[ICONST_0, ISTORE_1, LLOAD_0, RETURN], "Bad local variable type"),
        ("()V", &[IINC, 4, 1, RETURN], "Illegal local variable number"),
        ("()I", &[RETURN], "expects a return value"),
        ("([B)I", &[ALOAD_0, ICONST_0, IALOAD, IRETURN], "array of int"),
        ("(LLeft;)V", &[ALOAD_0, ATHROW], "java/lang/Throwable"),
        ("()V", &[GOTO, 0, 1], " target"),
        ("()V", &[LDC, 1, RETURN], "Illegal type at constant pool entry 1"),
        ("()V", &[RETURN, BIPUSH], "Bad instruction"),
        ("()V", &[NOP], " end"),
        ("()V", &unsorted, "Bad lookupswitch"),
    ];
    for (descriptor, code, cause) in cases {
        rejects(&Builder::new(0), Method::new(descriptor, code), cause);
    }
}

#[test]
fn assigns_references_as_the_specification_does() {
    let (builder, returns) = (Builder::new(0), |descriptor| Method::new(descriptor, &[ALOAD_0, ARETURN]));
    for good in ["([LLeft;)[Lother/Base;", "(LLeft;)LShape;", "([[I)[Ljava/lang/Object;"] {
        accepts(&builder, returns(good));
    }
    for bad in ["([I)[Ljava/lang/Object;", "([[I)LShape;", "([B)[Z", "(Lother/Base;)LLeft;"] {
        rejects(&builder, returns(bad), "Bad return type");
    }
    assert_eq!([49, 61].map(|major| verdict(&builder, major, returns("([I)LShape;")).is_ok()), [true, false]);
    accepts(&builder, Method::new("([Z)I", &[ALOAD_0, ICONST_0, BALOAD, IRETURN]));
}

#[test]
fn loads_only_what_it_must() {
    let returns = |descriptor| Method::new(descriptor, &[ALOAD_0, ARETURN]);
    let class =
        Builder::new(61).method(returns("(LLost;)LLost;")).method(returns("(LLost;)Ljava/lang/Object;")).parsed();
    let mut world = World::around(class);
    assert_eq!((verify(class, OPTIONS.max_major, &mut world), world.questions), (Ok(()), 0));
    accepts(&Builder::new(0), returns("(LLost;)LShape;"));
    assert_eq!(verdict(&Builder::new(0), 61, returns("(LLost;)LLeft;")), Err(VerifyFailure::Hierarchy("Lost".into())));
}

#[test]
fn tracks_uninitialised_objects() {
    let mut builder = Builder::new(0);
    builder.field(0, "own", "I", &[]);
    let (left, left_init) = (builder.class("Left"), builder.member("Left", "<init>", "()V"));
    let super_init = builder.member("java/lang/Object", "<init>", "()V");
    let (own, inherited) = (builder.member("Test", "own", "I"), builder.member("Test", "inherited", "I"));
    let create = |init| Method::new("()LLeft;", &[NEW, 0, left, DUP, INVOKESPECIAL, 0, init, ARETURN]);
    accepts(&builder, create(left_init));
    rejects(&builder, create(super_init), "wrong <init>");
    rejects(&builder, Method::new("()LLeft;", &[NEW, 0, left, ARETURN]), "uninitialized 0");
    let constructor = |field, init| {
        Method::new("()V", &[ALOAD_0, ICONST_0, PUTFIELD, 0, field, ALOAD_0, INVOKESPECIAL, 0, init, RETURN])
            .instance("<init>")
    };
    accepts(&builder, constructor(own, super_init));
    rejects(&builder, constructor(inherited, super_init), "uninitializedThis");
    rejects(&builder, constructor(own, left_init), "Bad <init> method call");
    rejects(&builder, Method::new("()V", &[RETURN]).instance("<init>"), "must call super()");
    let forgets = Method::new("()V", &[GOTO, 0, 3, RETURN]).instance("<init>").frames(&[&[250, 0, 3]]);
    rejects_at(&builder, 61, forgets, "flags are not assignable");
    let swallows = Method::new("()V", &[ALOAD_0, INVOKESPECIAL, 0, super_init, RETURN, RETURN]).instance("<init>");
    rejects_at(&builder, 49, swallows.handler(1, 4, 5, 0), "must call super()");
}

#[test]
fn guards_protected_members() {
    let mut builder = Builder::new(0);
    builder.superclass = "other/Base";
    let field = builder.member("other/Base", "guarded", "I");
    let clone = builder.member("java/lang/Object", "clone", "()Ljava/lang/Object;");
    accepts(&builder, Method::new("(LTest;)I", &[ALOAD_0, GETFIELD, 0, field, IRETURN]));
    rejects(&builder, Method::new("(LLeft;)I", &[ALOAD_0, GETFIELD, 0, field, IRETURN]), "protected");
    accepts(&builder, Method::new("([I)V", &[ALOAD_0, INVOKEVIRTUAL, 0, clone, RETURN]));
    rejects(&builder, Method::new("(LLeft;)V", &[ALOAD_0, INVOKEVIRTUAL, 0, clone, RETURN]), "protected");
}

#[test]
fn handlers_see_every_state_of_the_locals() {
    let mut builder = Builder::new(0);
    let (error, left) = (builder.class("java/lang/Error"), builder.class("Left"));
    let code = [FCONST_0, FSTORE_1, ICONST_0, IRETURN, ILOAD_1, IRETURN];
    let guarded = |end, class| Method::new("(II)I", &code).handler(0, end, 4, class).frames(&[&[68, 7, 0, class]]);
    accepts(&builder, guarded(2, error));
    rejects_at(&builder, 61, guarded(3, error), "exception handler 4");
    rejects_at(&builder, 49, guarded(3, error), "Bad local variable type");
    rejects(&builder, guarded(2, left), "not a subclass of Throwable");
}

#[test]
fn inference_merges_to_the_common_superclass() {
    let code = [ALOAD_0, IFNULL, 0, 5, ALOAD_1, ASTORE_0, ALOAD_0, ARETURN];
    assert_eq!(verdict(&Builder::new(0), 49, Method::new("([LLeft;[LRight;)[Lother/Base;", &code)), Ok(()));
    rejects_at(&Builder::new(0), 49, Method::new("(LLeft;LRight;)LLeft;", &code), "'other/Base' is not assignable");
    rejects_at(&Builder::new(0), 49, Method::new("()V", &[ICONST_0, GOTO, 0xff, 0xff]), "Inconsistent stack height");
}

#[test]
fn only_version_50_falls_back_on_inference() {
    let (builder, frameless) = (Builder::new(0), Method::new("()V", &[GOTO, 0, 3, RETURN]));
    accepts(&builder, analysis::looping());
    assert_eq!(verdict(&builder, 50, frameless.clone()), Ok(()));
    rejects_at(&builder, 51, frameless.clone(), "Expecting a stackmap frame at branch target 3");
    assert!(matches!(verdict(&builder, 51, frameless.frames(&[&[200]])), Err(VerifyFailure::Malformed(_))));
}

#[test]
fn return_addresses_are_opaque() {
    let builder = Builder::new(0);
    assert_eq!(verdict(&builder, 50, subroutines::nested()), Ok(()));
    rejects_at(&builder, 51, subroutines::nested(), "Bad instruction");
    let calling = |subroutine: &[u8]| Method::new("()V", &[&[JSR, 0, 4, RETURN, ASTORE_1], subroutine].concat());
    rejects_at(&builder, 49, calling(&[ALOAD_1, POP, RET, 1]), "Test.m()V @5");
    rejects_at(&builder, 49, calling(&[ACONST_NULL, ASTORE_1, RET, 1]), "does not contain return address");
    rejects_at(&builder, 49, Method::new("()V", &[RET, 0]), "does not contain return address");
    rejects_at(&builder, 49, calling(&[ICONST_0, IFEQ, 0, 5, RET, 1, RET, 1]), "Multiple returns to single jsr");
}
