//! The stubs through which compiled code calls the VM. They are made with the first compilation.

use std::mem::offset_of;
use std::sync::LazyLock;

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use rjvm_heap::layout::{ARRAY_ELEMENTS_OFFSET, YOUNG_START};
use rjvm_jit_compiler::Helper;

use super::CALL_SIZE;
use super::registers::{emit_throw_to_caller, emit_transfer};
use crate::compiled::{helpers, transfer};
use crate::stack::RUNTIME_CALL_TAG;
use crate::stubs::{
    ARGUMENTS, Assembler, PENDING_EXCEPTION, assemble, emit_anchor, emit_open_frame, load_arguments, save_arguments,
};
use crate::threads::{Thread, monitor_stub};

const REMEMBERED_TOP: i32 = offset_of!(Thread, mutator.remembered_top) as i32;
const REMEMBERED_END: i32 = offset_of!(Thread, mutator.remembered_end) as i32;

/// The general registers that a C function may change: rax, rcx, rdx, rsi, rdi and r8 to r11.
const VOLATILE: [u8; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
const VECTORS: u8 = 16;
const VECTOR_AREA: i32 = VECTORS as i32 * 16;
const SAVE_AREA: i32 = VECTOR_AREA + (VOLATILE.len() * 8).next_multiple_of(16) as i32;

static HELPERS: LazyLock<[u32; Helper::ALL.len()]> =
    LazyLock::new(|| Helper::ALL.map(|helper| assemble(format_args!("{helper:?}"), |code| emit_helper(code, helper))));

/// Called from where a call returns to, as if that call had been to it.
pub(super) static LEAVE_INVALID: LazyLock<u32> = LazyLock::new(|| {
    assemble(format_args!("leave invalid code"), |code| {
        dynasm!(code; .arch x64; sub QWORD [rsp], CALL_SIZE as i32);
        emit_transfer(code, transfer::leave_invalid);
    })
});

/// Makes the running helper, which reaches no more safepoints, return to a stub that deoptimises its caller's frame.
#[cold]
pub(in crate::compiled) fn deoptimize_after_helper(thread: &mut Thread) {
    static LEAVE: LazyLock<u32> = LazyLock::new(|| {
        assemble(format_args!("leave a frame"), |code| {
            dynasm!(code; .arch x64; push QWORD [r15 + ARGUMENTS + 8]);
            emit_transfer(code, transfer::leave_invalid);
        })
    });
    let return_address = (thread.anchor - RUNTIME_CALL_TAG + size_of::<usize>()) as *mut u64;
    // SAFETY: a helper's stub anchors its own frame, which has the return address there.
    thread.arguments[1] = unsafe { return_address.replace((*LEAVE).into()) };
}

pub(in crate::compiled) fn helper_stub(helper: Helper) -> u32 {
    HELPERS[helper as usize]
}

fn emit_helper(code: &mut Assembler, helper: Helper) {
    match helper {
        Helper::Deoptimize => return emit_transfer(code, transfer::exit),
        Helper::Throw => {
            dynasm!(code; .arch x64; mov [r15 + PENDING_EXCEPTION], edi);
            return emit_throw_to_caller(code);
        }
        Helper::CopyBytes => {
            return dynasm!(code; .arch x64
                ; mov eax, edi
                ; mov edx, edx
                ; lea rsi, [rsi + rax * 8 + ARRAY_ELEMENTS_OFFSET as i32]
                ; lea rdi, [rcx + rdx * 8 + ARRAY_ELEMENTS_OFFSET as i32]
                ; mov rdx, r8
                ; mov rax, QWORD libc::memmove as *const () as i64
                ; jmp rax
            );
        }
        Helper::MonitorEnter => monitor_stub::emit_enter(code),
        Helper::MonitorExit => monitor_stub::emit_exit(code),
        Helper::RememberSlot => dynasm!(code; .arch x64
            ; push rax
            ; push rcx
            ; mov rcx, rdi
            ; shr rcx, 8
            ; cmp rcx, (YOUNG_START >> 8) as i32
            ; jae >known
            ; mov rax, QWORD rjvm_heap::remembered_bitmap() as i64
            ; mov rax, [rax + rcx * 8]
            ; mov ecx, edi
            ; shr ecx, 2
            ; bt rax, rcx
            ; jnc >log
            ; known:
            ; pop rcx
            ; pop rax
            ; ret
            ; log:
            ; pop rcx
            ; mov rax, [r15 + REMEMBERED_TOP]
            ; mov [rax], rdi
            ; add rax, 8
            ; mov [r15 + REMEMBERED_TOP], rax
            ; cmp rax, [r15 + REMEMBERED_END]
            ; pop rax
            ; je >drain
            ; ret
            ; drain:
        ),
        _ => {}
    }
    emit_runtime_call(code, helper);
}

fn emit_runtime_call(code: &mut Assembler, helper: Helper) {
    let (class, routine) = (helper.class(), helpers::routine(helper).expect("the helper has a routine"));
    let is_java_call = matches!(helper, Helper::ResolveCall | Helper::DispatchInterface);
    emit_open_frame(code);
    if class.preserves_all {
        save_volatile_registers(code);
    }
    if is_java_call {
        save_arguments(code);
    }
    if class.is_safepoint {
        emit_anchor(code, RUNTIME_CALL_TAG);
    }
    dynasm!(code; .arch x64
        ; mov r9, r8
        ; mov r8, rcx
        ; mov rcx, rdx
        ; mov rdx, rsi
        ; mov rsi, rdi
        ; mov rdi, r15
        ; mov rax, QWORD routine as i64
        ; call rax
    );
    if helper == Helper::MonitorEnter {
        dynasm!(code; .arch x64; mov eax, eax; test eax, eax; jz >held; call rax; held:);
    }
    if class.is_safepoint {
        dynasm!(code; .arch x64; cmp DWORD [r15 + PENDING_EXCEPTION], 0; jne >throw);
    }
    if class.preserves_all {
        if helper != Helper::RememberSlot {
            dynasm!(code; .arch x64; mov [r15 + ARGUMENTS], rax);
        }
        restore_volatile_registers(code);
    }
    if is_java_call {
        dynasm!(code; .arch x64;; load_arguments(code); mov eax, eax; leave; jmp rax);
    } else {
        dynasm!(code; .arch x64; leave; ret);
    }
    if class.is_safepoint {
        dynasm!(code; .arch x64; throw:; leave;; emit_throw_to_caller(code));
    }
}

fn save_volatile_registers(code: &mut Assembler) {
    dynasm!(code; .arch x64; sub rsp, SAVE_AREA);
    for (offset, register) in (VECTOR_AREA..).step_by(8).zip(VOLATILE) {
        dynasm!(code; .arch x64; mov [rsp + offset], Rq(register));
    }
    for (offset, register) in (0..).step_by(16).zip(0..VECTORS) {
        dynasm!(code; .arch x64; movups [rsp + offset], Rx(register));
    }
}

fn restore_volatile_registers(code: &mut Assembler) {
    for (offset, register) in (VECTOR_AREA..).step_by(8).zip(VOLATILE) {
        dynasm!(code; .arch x64; mov Rq(register), [rsp + offset]);
    }
    for (offset, register) in (0..).step_by(16).zip(0..VECTORS) {
        dynasm!(code; .arch x64; movups Rx(register), [rsp + offset]);
    }
}
