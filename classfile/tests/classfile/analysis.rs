//! Blocks, frame kinds and liveness.

use rjvm_classfile::Kind::{Double, Float, Int, Long, Reference, Top};
use rjvm_classfile::{Flow, Instruction, KindFrame, Liveness, MethodBody, StackOp};

use crate::builder::{Builder, Method, op::*};

/// Loops while its argument is zero; local 1 is an int on entry to the loop and a float afterwards.
pub fn looping() -> Method {
    let code = [ICONST_0, ISTORE_1, FCONST_0, FSTORE_1, ILOAD_0, IFEQ, 0xff, 0xfd, RETURN, RETURN];
    Method::new("(I)V", &code).frames(&[&[2], &[6]])
}

#[test]
fn declared_and_inferred_kinds_agree() {
    for major in [49, 52] {
        let body = Builder::new(major).body(looping());
        let flow = Flow::of(&body);
        let blocks: Vec<_> = flow.blocks().iter().map(|block| (block.start, block.is_loop_header)).collect();
        assert_eq!(blocks, [(0, false), (2, true), (8, false), (9, false)]);
        assert_eq!((flow.successors(1), flow.reverse_postorder()), (&[2, 1][..], &[0, 1, 2][..]));
        assert_eq!(flow.entry_frame(1).unwrap().locals, [Int, Top, Top, Top]);
        assert_eq!(flow.frame_at(&body, 5).unwrap().stack, [Int]);
        assert_eq!(flow.entry_frame(flow.block_at(9)), None);
    }
}

#[test]
fn a_store_into_the_second_half_destroys_a_long() {
    let body = Builder::new(52).body(Method::new("(JI)V", &[RETURN]));
    let mut frame = KindFrame::on_entry(&body);
    assert_eq!(frame.locals, [Long, Top, Int, Top]);
    frame.step(&Instruction::NullConst, body.pool);
    frame.step(&Instruction::Store(Reference, 1), body.pool);
    assert_eq!(frame.locals, [Top, Reference, Int, Top]);
}

#[test]
fn shuffles_count_values_not_slots() {
    let shuffled = |op: StackOp, before: &str| {
        let mut stack: Vec<char> = before.chars().collect();
        op.shuffle(before.chars().rev().map(|name| if name.is_uppercase() { Double } else { Int }))?.apply(&mut stack);
        Some(String::from_iter(stack))
    };
    let cases = [
        (StackOp::Pop2, "abc", "a"),
        (StackOp::Pop2, "aB", "a"),
        (StackOp::Swap, "ab", "ba"),
        (StackOp::DupX1, "ab", "bab"),
        (StackOp::DupX2, "abc", "cabc"),
        (StackOp::DupX2, "Ab", "bAb"),
        (StackOp::Dup2, "ab", "abab"),
        (StackOp::Dup2X1, "abc", "bcabc"),
        (StackOp::Dup2X2, "abcd", "cdabcd"),
        (StackOp::Dup2X2, "abC", "CabC"),
        (StackOp::Dup2X2, "AB", "BAB"),
    ];
    for (op, before, after) in cases {
        assert_eq!(shuffled(op, before).as_deref(), Some(after), "{op:?}");
    }
    assert_eq!([shuffled(StackOp::Dup, "A"), shuffled(StackOp::Pop2, "Ab")], [None, None]);
}

#[test]
fn liveness_follows_loops_and_handlers() {
    let live = |method: Method, bci| {
        let body = Builder::new(49).body(method);
        Liveness::of(&body, &Flow::of(&body)).live_at(bci).iter().collect::<Vec<_>>()
    };
    assert_eq!((live(looping(), 5), live(looping(), 8)), (vec![0], vec![]));
    let guarded = Method::new("(II)I", &[ICONST_0, ISTORE_1, ILOAD_0, IRETURN, ILOAD_1, IRETURN]);
    assert_eq!(live(guarded.clone(), 0), [0]);
    assert_eq!(live(guarded.handler(0, 3, 4, 0), 0), [0, 1]);
}

#[test]
fn a_stale_stack_map_is_ignored_in_unverified_code() {
    let says_float = Method::new("(I)V", &[GOTO, 0, 3, RETURN]).frames(&[&[255, 0, 3, 0, 1, 2, 0, 0]]);
    let class = Builder::new(61).method(says_float).parsed();
    let first_local = |has_sound_frames| {
        let body = MethodBody { has_sound_frames, ..class.body(&class.methods[0]).unwrap() };
        Flow::of(&body).entry_frame(1).unwrap().locals[0]
    };
    assert_eq!([true, false].map(first_local), [Float, Int]);
}
