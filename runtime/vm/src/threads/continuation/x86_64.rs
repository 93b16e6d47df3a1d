//! The stubs that enter, leave and resume a continuation. They are made when the first one runs.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};

use super::{Mount, Outcome, block, finish, mount, size_of_rest, thaw, thaw_rest, wait, yield_};
use crate::known;
use crate::metadata::Symbol;
use crate::stack::{NATIVE_TAG, RUNTIME_CALL_TAG};
use crate::stubs::{self, Assembler, emit_anchor, emit_open_frame, emit_return_or_throw, load_arguments};
use crate::threads::Thread;

/// rbx and r12 to r14. Frames that move hold values of their old callers for these, so both sides save them.
const PRESERVED_BYTES: i32 = 32;
/// Below the frame pointer of the stub for `enterSpecial`.
pub(super) const MOUNT_OFFSET: usize = PRESERVED_BYTES as usize + size_of::<Mount>();

/// The length of a short jump.
const BARRIER_DISTANCE: usize = 2;

static STUBS: LazyLock<Stubs> = LazyLock::new(generate);
static RETURN_ADDRESS: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Stubs {
    pub enter: u32,
    pub yield_: u32,
    pub wait: u32,
    pub block: u32,
    pub block_in_segment: u32,
}

pub(super) fn stubs() -> &'static Stubs {
    &STUBS
}

/// Whether this is the return address of a continuation's first method, or the barrier.
#[inline]
pub(crate) fn returns_to_mount(address: usize) -> bool {
    address.wrapping_sub(RETURN_ADDRESS.load(Ordering::Relaxed)) <= BARRIER_DISTANCE
}

/// The return address of a frame whose caller is still frozen.
pub(super) fn barrier() -> usize {
    RETURN_ADDRESS.load(Ordering::Relaxed) + BARRIER_DISTANCE
}

fn call(code: &mut Assembler, function: *const ()) {
    dynasm!(code; .arch x64; mov rdi, r15; mov rax, QWORD function as i64; call rax);
}

/// For `suspend`.
fn choose(code: &mut Assembler, routine: extern "C" fn(&mut Thread, usize) -> Outcome) {
    dynasm!(code; .arch x64; mov rax, QWORD routine as usize as i64);
}

fn generate() -> Stubs {
    let descriptor = Symbol::new("(J)V");
    let wait0 =
        known::OBJECT.loaded().declared_method(Symbol::new("wait0"), descriptor).expect("continuations imply it");
    let mut code = Assembler::new(0);
    let enter = code.offset().0;
    dynasm!(code; .arch x64
        ;; emit_open_frame(&mut code)
        ; push rbx; push r12; push r13; push r14
        ; sub rsp, size_of::<Mount>() as i32
        ;; emit_anchor(&mut code, RUNTIME_CALL_TAG)
        ; mov r8, rsp
        ; mov ecx, edx
        ; mov edx, esi
        ; mov esi, edi
        ;; call(&mut code, mount as _)
        ; test rdx, rdx
        ; jnz ->thaw
        ; test rax, rax
        ; jz ->unmounted
        ;; load_arguments(&mut code)
        ; call rax
    );
    let return_address = code.offset().0;
    dynasm!(code; .arch x64
        ; jmp BYTE >finished

        ; push rax; push rax
        ;; call(&mut code, size_of_rest as _)
        ; pop rcx; pop rcx
        ; sub rsp, rax
        ; mov rsi, rsp
        ; push rcx; push rcx
        ;; call(&mut code, thaw_rest as _)
        ; mov rbp, rax
        ; pop rax
        ; jmp ->leave

        ; finished:
        ;; call(&mut code, finish as _)
        ; ->unmounted:
        ; lea rsp, [rbp - PRESERVED_BYTES]
        ; pop r14; pop r13; pop r12; pop rbx
        ; ->leave:
        ;; emit_return_or_throw(&mut code)

        ; ->thaw:
        ; sub rsp, rdx
        ; mov rsi, rsp
        ;; call(&mut code, thaw as _)
        ; mov rbp, rax
        ; xor eax, eax
        ; jmp ->resume

        // Called from an anchored frame. It runs the routine in rax, and returns when and where the frames go on.
        ; ->suspend:
        ; push rbx; push r12; push r13; push r14; push rax
        ; mov rdi, r15
        ; mov rsi, rsp
        ; call rax
        ; test rdx, rdx
        ; jz ->resume
        ; mov rbp, rdx
        ; jmp ->unmounted
        ; ->resume:
        ; pop rcx; pop r14; pop r13; pop r12; pop rbx
        ; ret
    );
    let yield_start = code.offset().0;
    dynasm!(code; .arch x64
        ;; emit_open_frame(&mut code)
        ;; emit_anchor(&mut code, RUNTIME_CALL_TAG)
        ;; choose(&mut code, yield_)
        ; call ->suspend
        ; jmp ->leave
    );
    let wait_start = code.offset().0;
    dynasm!(code; .arch x64
        ;; emit_open_frame(&mut code)
        ; push DWORD wait0.id() as i32
        ; push rax
        ;; emit_anchor(&mut code, NATIVE_TAG)
        ;; choose(&mut code, wait)
        ; call ->suspend
        ; jmp ->leave
    );
    let block_start = code.offset().0;
    dynasm!(code; .arch x64
        ; ->block:
        ;; choose(&mut code, block)
        ; jmp ->suspend
    );
    let block_in_segment = code.offset().0;
    dynasm!(code; .arch x64
        ; pop rax
        ; call ->block
        ; mov ecx, stubs::get().segment_continue as i32
        ; jmp rcx
    );
    let base = stubs::install(format_args!("continuations"), code);
    RETURN_ADDRESS.store(base + return_address, Ordering::Relaxed);
    let [enter, yield_, wait, block, block_in_segment] =
        [enter, yield_start, wait_start, block_start, block_in_segment].map(|offset| (base + offset) as u32);
    Stubs { enter, yield_, wait, block, block_in_segment }
}
