//! The usual cases of entering and leaving an inflated monitor, in x86-64 code that keeps every register.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use rjvm_heap::layout::{HASH_OFFSET, LOCK_INFLATED, LOCK_MASK};

use super::Thread;
use super::monitor_lock::{LOCKED, MonitorLock};
use super::monitor_table::{Monitor, RECENT, RECENT_SIZE};
use crate::stubs::Assembler;

const STATE: i32 = (offset_of!(Monitor, lock) + offset_of!(MonitorLock, state)) as i32;
const OWNER: i32 = offset_of!(Monitor, owner) as i32;
const DEPTH: i32 = offset_of!(Monitor, depth) as i32;
const THREAD_ID: i32 = offset_of!(Thread, id) as i32;
const MONITORS_OWNED: i32 = offset_of!(Thread, locks.monitors_owned) as i32;

/// Returns if the monitor of the object in edi was free, and is now the thread's. Otherwise it falls through.
pub(crate) fn emit_enter(code: &mut Assembler) {
    with_monitor(code, |code| {
        dynasm!(code; .arch x64
            ; mov eax, [rcx + STATE]
            ; test eax, eax
            ; jnz >declined
            ; mov edx, LOCKED
            ; lock cmpxchg [rcx + STATE], edx
            ; jne >declined
            ; mov rax, [r15 + THREAD_ID]
            ; mov [rcx + OWNER], rax
            ; mov QWORD [rcx + DEPTH], 1
            ; inc DWORD [r15 + MONITORS_OWNED]
        );
    });
}

/// The same for leaving a monitor that the thread has entered once, if there is no one to wake.
pub(crate) fn emit_exit(code: &mut Assembler) {
    with_monitor(code, |code| {
        dynasm!(code; .arch x64
            ; mov rax, [r15 + THREAD_ID]
            ; cmp [rcx + OWNER], rax
            ; jne >declined
            ; cmp QWORD [rcx + DEPTH], 1
            ; jne >declined
            ; xor edx, edx
            ; mov [rcx + OWNER], rdx
            ; mov eax, LOCKED
            ; lock cmpxchg [rcx + STATE], edx
            ; je >released
            ; mov rax, [r15 + THREAD_ID]
            ; mov [rcx + OWNER], rax
            ; jmp >declined
            ; released:
            ; dec DWORD [r15 + MONITORS_OWNED]
        );
    });
}

/// Runs `body` with a recently used monitor in rcx. It may change rax and rdx, and jump to `declined`.
fn with_monitor(code: &mut Assembler, body: impl FnOnce(&mut Assembler)) {
    dynasm!(code; .arch x64
        ; push rax; push rcx; push rdx
        ; mov ecx, edi
        ; mov eax, [rcx * 8]
        ; and eax, LOCK_MASK as i32
        ; cmp eax, LOCK_INFLATED as i32
        ; jne >declined
        ; mov ecx, [rcx * 8 + HASH_OFFSET as i32]
        ; and ecx, RECENT_SIZE as i32 - 1
        ; mov rax, QWORD RECENT.as_ptr() as i64
        ; mov rcx, [rax + rcx * 8]
        ; test rcx, rcx
        ; jz >declined
        ; mov eax, [rcx + offset_of!(Monitor, object) as i32]
        ; cmp [rax], edi
        ; jne >declined
        ;; body(code)
        ; pop rdx; pop rcx; pop rax
        ; ret
        ; declined:
        ; pop rdx; pop rcx; pop rax
    );
}
