//! Inlining `jsr` and `ret`, judged by the path that execution takes.

use rjvm_classfile::{Code, Condition, Instruction, SubroutineError, inline_subroutines};

use crate::builder::{Builder, Method, i32s, op::*, u16s};

fn holds_for_zero(condition: Condition) -> bool {
    matches!(condition, Condition::Eq | Condition::Ge | Condition::Le)
}

fn inlined(method: Method) -> Result<Option<Code<'static>>, SubroutineError> {
    let body = Builder::new(48).body(method);
    Ok(inline_subroutines(body.pool, body.code)?.map(|bytes| Code::new(bytes.leak())))
}

/// The amounts of the `iinc`s that run, when every tested int is 0 and every handler matches.
fn trace(code: Code) -> Vec<i16> {
    let (mut bci, mut marks) = (0, Vec::new());
    loop {
        let (instruction, next) = code.decode(bci);
        bci = match instruction {
            Instruction::Increment(_, mark) => {
                marks.push(mark);
                next
            }
            Instruction::If(condition, target) if holds_for_zero(condition) => target,
            Instruction::Goto(target) => target,
            Instruction::Switch(bci) => code.switch(bci).case(0).1,
            Instruction::Throw => code.handlers().find(|row| row.covers(bci)).unwrap().handler,
            Instruction::Return(_) => return marks,
            Instruction::Jsr(_) | Instruction::Ret(_) => panic!("a subroutine remains"),
            _ => next,
        };
    }
}

/// Calls a subroutine twice, which calls another.
pub fn nested() -> Method {
    let main = [JSR, 0, 10, IINC, 0, 1, JSR, 0, 4, RETURN];
    let outer = [ASTORE_1, JSR, 0, 8, IINC, 0, 2, RET, 1];
    let inner = [ASTORE_2, IINC, 0, 3, RET, 2];
    Method::new("(I)V", &[&main[..], &outer, &inner].concat())
}

#[test]
fn leaves_other_code_alone() {
    assert!(inlined(Method::new("()I", &[BIPUSH, JSR, IRETURN])).unwrap().is_none());
}

#[test]
fn each_call_returns_to_its_own_site() {
    assert_eq!(trace(inlined(nested()).unwrap().unwrap()), [3, 2, 1, 3, 2]);
}

#[test]
fn ret_can_leave_two_subroutines() {
    let code = [JSR, 0, 7, IINC, 0, 1, RETURN, ASTORE_1, JSR, 0, 4, RETURN, ASTORE_2, IINC, 0, 2, RET, 1];
    assert_eq!(trace(inlined(Method::new("(I)V", &code)).unwrap().unwrap()), [2, 1]);
}

#[test]
fn inner_handlers_stay_first_and_lines_survive() {
    let main = [JSR, 0, 11, JSR, 0, 8, RETURN, IINC, 0, 9, RETURN];
    let subroutine = [ASTORE_1, ACONST_NULL, ATHROW, POP, IINC, 0, 1, RET, 1];
    let method = Method::new("(I)V", &[&main[..], &subroutine].concat()).handler(12, 14, 14, 0).handler(0, 20, 7, 0);
    let body = Builder::new(48).body(method.attribute("LineNumberTable", u16s(&[2, 0, 10, 11, 20])));
    let bytes = inline_subroutines(body.pool, body.code).unwrap().unwrap();
    let code = Code::new(&bytes);
    assert_eq!(trace(code), [1, 1]);
    let marks = code.instructions().filter(|(_, instruction)| matches!(instruction, Instruction::Increment(..)));
    assert_eq!(marks.map(|(bci, _)| code.line_number(body.pool, bci).unwrap()).collect::<Vec<_>>(), [10, 20, 20]);
}

#[test]
fn widens_branches_and_realigns_switches() {
    let main = [JSR, 0, 10, JSR, 0, 7, IINC, 0, 9, RETURN];
    let switch = [&[ASTORE_1, ICONST_0, LOOKUPSWITCH, 0, 0, 0][..], &i32s(&[20, 1, 0, 23]), &[IINC, 0, 8]].concat();
    // The second copy's branch back into the method's own code is too far for 16 bits.
    let exit = [&[IINC, 0, 1][..], &[NOP; 20_000], &[ICONST_1, IFEQ], &(-20_033i16).to_be_bytes(), &[RET, 1]].concat();
    let code = inlined(Method::new("(I)V", &[&main[..], &switch, &exit].concat())).unwrap().unwrap();
    assert_eq!(trace(code), [1, 9]);
    let exits = code.instructions().filter_map(|(bci, instruction)| instruction.branch_target().map(|to| (bci, to)));
    assert!(exits.filter(|&(bci, target)| bci > target + 0x8000).any(|(bci, _)| {
        matches!(code.try_decode(bci - 3), Some((Instruction::If(condition, _), _)) if !holds_for_zero(condition))
    }));
}

#[test]
fn refuses_recursion_and_explosion() {
    let recursive = Method::new("()V", &[JSR, 0, 4, RETURN, ASTORE_1, JSR, 0xff, 0xff, RET, 1]);
    assert_eq!(inlined(recursive).unwrap_err(), SubroutineError::Recursive { bci: 5 });
    let calls_of_next: Vec<u8> = (1..=80).rev().flat_map(|left| [JSR, 0, 3 * left + 2]).collect();
    let level = |slot| [&[ASTORE_0 + slot][..], &calls_of_next, &[RET, slot]].concat();
    let code = [&[JSR, 0, 4, RETURN][..], &level(0), &level(1), &level(2), &[ASTORE_0 + 3, RET, 3]].concat();
    assert_eq!(inlined(Method::new("()V", &code)).unwrap_err(), SubroutineError::TooLarge);
}
