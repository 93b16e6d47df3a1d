//! The short routines between a direct call and a callee that takes more than a jump to reach.
//!
//! Each leaves the arguments in place, and may change rax, r10 and r11.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use rjvm_heap::layout::CLASS_MASK;
use rjvm_jit_compiler::{HandleLayout, Helper};

use super::helper_stub;
use crate::compiled::layout::handle_layout;
use crate::compiled::report::Name;
use crate::linking::lookup_table::KEY_SHIFT;
use crate::metadata::{ClassData, HandleIntrinsic, Method, MethodData};
use crate::objects::Root;
use crate::stubs::{ARGUMENT_REGISTERS, Assembler, CALLEE, argument_offset, assemble, load_reference_argument};

const ENTRY: i32 = offset_of!(MethodData, entry) as i32;
const VTABLE_SLOT: i32 = offset_of!(MethodData, vtable_slot) as i32;
const LOOKUP: i32 = offset_of!(ClassData, state.lookup) as i32;
const VTABLE: i32 = ClassData::VTABLE_OFFSET as i32;

/// Enters a method that has no compiled code.
pub fn direct(method: Method) -> u32 {
    assemble(format_args!("call {}", Name(method)), |code| {
        if let Some((intrinsic, layout)) = method.handle_intrinsic.zip(handle_layout()) {
            follow_handle(code, intrinsic, layout, method.argument_count.into());
        }
        enter_method(code, method);
    })
}

/// Enters what the receiver selects for `method`.
pub fn dispatching(method: Method) -> u32 {
    assemble(format_args!("dispatch {}", Name(method)), |code| {
        load_receiver_class(code);
        if !method.class.is_interface() {
            let offset = method.vtable_offset() as i32;
            dynasm!(code; .arch x64; mov eax, [r10 + offset];; enter(code));
            return;
        }
        dynasm!(code; .arch x64
            ; mov eax, method.id() as i32
            ;; look_up_and_enter(code)
            ; miss:
            ; mov [r15 + CALLEE], eax
            ; mov eax, helper_stub(Helper::DispatchInterface) as i32
            ; jmp rax
        );
    })
}

/// Enters `adapter` with the root's object as one more argument, after the first `count`.
pub fn appending(appendix: Root, count: usize, adapter: Method) -> u32 {
    assemble(format_args!("call {} with an appendix", Name(adapter)), |code| {
        dynasm!(code; .arch x64; mov eax, appendix.address() as i32; mov eax, [rax]);
        match ARGUMENT_REGISTERS.get(count) {
            Some(&register) => dynasm!(code; .arch x64; mov Rq(register), rax),
            None => dynasm!(code; .arch x64; mov [r15 + argument_offset(count)], rax),
        }
        enter_method(code, adapter);
    })
}

/// Carries out `invokeBasic` or a `linkTo*`. Falls through if that takes the interpreter: to throw, or to search.
fn follow_handle(code: &mut Assembler, intrinsic: HandleIntrinsic, layout: HandleLayout, argument_count: usize) {
    let follow = |code: &mut Assembler, offset: u32| {
        dynasm!(code; .arch x64; test eax, eax; jz >miss; mov eax, [rax * 8 + offset as i32]);
    };
    if intrinsic == HandleIntrinsic::InvokeBasic {
        dynasm!(code; .arch x64; mov eax, edi);
        follow(code, layout.handle_form);
        follow(code, layout.form_entry);
    } else {
        load_reference_argument(code, argument_count - 1);
    }
    follow(code, layout.member_target);
    dynasm!(code; .arch x64; test eax, eax; jz >miss);
    if !matches!(intrinsic, HandleIntrinsic::InvokeBasic | HandleIntrinsic::LinkToStatic) {
        dynasm!(code; .arch x64; test edi, edi; jz >miss);
    }
    if matches!(intrinsic, HandleIntrinsic::LinkToVirtual | HandleIntrinsic::LinkToInterface) {
        dynasm!(code; .arch x64
            ;; load_receiver_class(code)
            ; mov r11d, [rax + VTABLE_SLOT]
            ; cmp r11d, MethodData::NO_VTABLE_SLOT as i32
            ; je >look_up
            ; mov eax, [r10 + r11 * 4 + VTABLE]
            ;; enter(code)
            ; look_up:
            ;; look_up_and_enter(code)
        );
    } else {
        enter(code);
    }
    dynasm!(code; .arch x64; miss:);
}

/// Into r10.
fn load_receiver_class(code: &mut Assembler) {
    dynasm!(code; .arch x64; mov r10d, edi; mov r10d, [r10 * 8]; and r10d, CLASS_MASK as i32);
}

/// Enters what the lookup table of the class in r10 has for the method in eax, or jumps to the next `miss`.
fn look_up_and_enter(code: &mut Assembler) {
    dynasm!(code; .arch x64
        ; mov r10, [r10 + LOOKUP]
        ; mov r11, rax
        ; shl r11, 32 - KEY_SHIFT as i8
        ; and r11, r10
        ; shr r11, 32
        ; mov r10d, r10d
        ; mov r10, [r10 + r11 * 8]
        ; cmp r10d, eax
        ; jne >miss
        ; mov rax, r10
        ; shr rax, 32
        ;; enter(code)
    );
}

fn enter_method(code: &mut Assembler, method: Method) {
    dynasm!(code; .arch x64; mov eax, method.id() as i32;; enter(code));
}

/// Enters the method in eax.
fn enter(code: &mut Assembler) {
    dynasm!(code; .arch x64; mov [r15 + CALLEE], eax; mov eax, [rax + ENTRY]; jmp rax);
}
