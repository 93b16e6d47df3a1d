//! Helpful `NullPointerException` messages.

use rjvm_classfile::describe_null_access;

use crate::builder::{Builder, Method, op::*, u16s};

#[test]
fn names_the_action_and_the_culprit() {
    let mut builder = Builder::new(49);
    let next = builder.member("Test", "next", "LTest;");
    let call = builder.member("java/lang/String", "get", "(Ljava/lang/StringBuilder;)[I");
    let (name, int_array) = (builder.utf8("values"), builder.utf8("[I"));
    let message = |method: Method, bci| describe_null_access(&builder.body(method), bci);
    let because = |method: Method, bci, culprit: &str| {
        assert_eq!(message(method, bci).unwrap(), format!("Cannot read the array length{culprit}"));
    };

    let length = Method::new("([I)I", &[ALOAD_0, ARRAYLENGTH, IRETURN]);
    assert_eq!(message(length.clone(), 0), None);
    because(length.clone(), 1, r#" because "<parameter1>" is null"#);
    let table = u16s(&[1, 0, 3, name.into(), int_array.into(), 0]);
    because(length.attribute("LocalVariableTable", table), 1, r#" because "values" is null"#);
    let overwritten = Method::new("([I)I", &[ACONST_NULL, ASTORE_0, ALOAD_0, ARRAYLENGTH, IRETURN]);
    because(overwritten, 3, r#" because "<local0>" is null"#);
    let element = Method::new("([[I)I", &[ALOAD_0, BIPUSH, 9, AALOAD, ARRAYLENGTH, IRETURN]);
    because(element, 4, r#" because "<parameter1>[9]" is null"#);
    let either = Method::new("([I[I)I", &[ALOAD_0, DUP, IFNULL, 0, 5, POP, ALOAD_1, ARRAYLENGTH, IRETURN]);
    because(either, 7, "");

    let result = Method::new("()I", &[ACONST_NULL, ACONST_NULL, INVOKEVIRTUAL, 0, call, ARRAYLENGTH, IRETURN]);
    because(result.clone(), 5, r#" because the return value of "String.get(StringBuilder)" is null"#);
    assert_eq!(message(result, 2).unwrap(), r#"Cannot invoke "String.get(StringBuilder)" because "null" is null"#);

    let chain = Method::new("()V", &[&[ALOAD_0][..], &[GETFIELD, 0, next].repeat(7), &[RETURN]].concat()).instance("m");
    assert_eq!(message(chain.clone(), 4).unwrap(), r#"Cannot read field "next" because "this.next" is null"#);
    assert_eq!(message(chain, 19).unwrap(), r#"Cannot read field "next" because "next.next.next.next.next" is null"#);
}

#[test]
fn a_handler_of_dead_code_is_not_followed() {
    let code = [GOTO, 0, 6, RETURN, POP, POP, ALOAD_0, ARRAYLENGTH, IRETURN];
    let body = Builder::new(49).body(Method::new("([I)I", &code).handler(3, 4, 4, 0));
    let message = r#"Cannot read the array length because "<parameter1>" is null"#;
    assert_eq!(describe_null_access(&body, 7).unwrap(), message);
}
