//! The machine code between Rust, the interpreter and compiled methods, for x86-64.
//!
//! Every Java method is entered with the thread in r15 and each argument in one integer register or, from the seventh
//! on, in `Thread::arguments`. The result comes back in rax. An entry or a segment learns of an exception from
//! `Thread::pending_exception` when its callee returns; compiled callers are unwound instead.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts each register number that it is given")]

use std::fmt;
use std::mem::offset_of;
use std::sync::OnceLock;

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, DynasmLabelApi, VecAssembler, dynasm};

use crate::interpreter::{self, Mode, Next};
use crate::threads::Thread;
use crate::{code_heap, compiled, perf_map};

pub(crate) type Assembler = VecAssembler<X64Relocation>;

/// Below an entry's frame pointer: the anchor of the Java frames before it.
pub(crate) const ENTRY_ANCHOR_OFFSET: usize = 16;

const ANCHOR: i32 = offset_of!(Thread, anchor) as i32;
pub(crate) const ARGUMENTS: i32 = offset_of!(Thread, arguments) as i32;
pub(crate) const CALLEE: i32 = offset_of!(Thread, callee) as i32;
pub(crate) const PENDING_EXCEPTION: i32 = offset_of!(Thread, pending_exception) as i32;

/// rdi, rsi, rdx, rcx, r8 and r9, as in System V.
pub(crate) const ARGUMENT_REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];

static STUBS: OnceLock<Stubs> = OnceLock::new();

pub(crate) struct Stubs {
    entry: usize,
    /// The return address of a method that Rust called.
    pub entry_return: usize,
    /// The entry point of every method that is not compiled. It opens a segment and calls `Thread::callee`.
    pub interpret: u32,
    /// Entered like a method, it opens a segment for the frames that deoptimisation has pushed. The interpreter goes
    /// on in the [`Mode`] in esi, with the value in rax.
    pub interpret_rebuilt: usize,
    /// The return address of a compiled method that the interpreter called.
    pub segment_return: usize,
    /// Jumped to with a segment's frame and stack pointer, it goes on at the position of the newest interpreted frame.
    pub segment_continue: usize,
}

#[inline]
pub(crate) fn get() -> &'static Stubs {
    STUBS.get().expect("the stubs are made when the VM is")
}

impl Stubs {
    /// # Safety
    /// `entry` is the entry point of `thread.callee`, whose arguments are in `thread.arguments`.
    pub(crate) unsafe fn call_java(&self, thread: &mut Thread, entry: u32) -> u64 {
        // SAFETY: the entry stub has this signature, and restores the registers that C preserves.
        unsafe {
            std::mem::transmute::<usize, unsafe extern "C" fn(*mut Thread, usize) -> u64>(self.entry)(
                thread,
                entry as usize,
            )
        }
    }
}

/// From r15 to an argument's place in the thread.
pub(crate) fn argument_offset(index: usize) -> i32 {
    ARGUMENTS + 8 * index as i32
}

/// Into eax, from wherever the caller has put it.
pub(crate) fn load_reference_argument(code: &mut Assembler, index: usize) {
    match ARGUMENT_REGISTERS.get(index) {
        Some(&register) => dynasm!(code; .arch x64; mov eax, Rd(register)),
        None => dynasm!(code; .arch x64; mov eax, [r15 + argument_offset(index)]),
    }
}

pub(crate) fn load_arguments(code: &mut Assembler) {
    dynasm!(code; .arch x64
        ; mov rdi, [r15 + ARGUMENTS]
        ; mov rsi, [r15 + ARGUMENTS + 8]
        ; mov rdx, [r15 + ARGUMENTS + 16]
        ; mov rcx, [r15 + ARGUMENTS + 24]
        ; mov r8, [r15 + ARGUMENTS + 32]
        ; mov r9, [r15 + ARGUMENTS + 40]
    );
}

pub(crate) fn save_arguments(code: &mut Assembler) {
    dynasm!(code; .arch x64
        ; mov [r15 + ARGUMENTS], rdi
        ; mov [r15 + ARGUMENTS + 8], rsi
        ; mov [r15 + ARGUMENTS + 16], rdx
        ; mov [r15 + ARGUMENTS + 24], rcx
        ; mov [r15 + ARGUMENTS + 32], r8
        ; mov [r15 + ARGUMENTS + 40], r9
    );
}

pub(crate) fn emit_open_frame(code: &mut Assembler) {
    dynasm!(code; .arch x64; push rbp; mov rbp, rsp);
}

/// Makes the open frame the one at which a walk of the [`stack`](crate::stack) begins. It changes rax.
pub(crate) fn emit_anchor(code: &mut Assembler, tag: usize) {
    dynasm!(code; .arch x64; lea rax, [rbp + tag as i32]; mov [r15 + ANCHOR], rax);
}

/// Ends a stub that was entered like a method and has a frame pointer.
pub(crate) fn emit_return_or_throw(code: &mut Assembler) {
    dynasm!(code; .arch x64
        ; leave
        ; cmp DWORD [r15 + PENDING_EXCEPTION], 0
        ; jne >throw
        ; ret
        ; throw:
        ;; compiled::emit_throw_to_caller(code)
    );
}

pub(crate) fn generate() {
    let mut code = Assembler::new(0);
    let entry = code.offset().0;
    dynasm!(code; .arch x64
        ;; emit_open_frame(&mut code)
        ; push r15
        ; push QWORD [rdi + ANCHOR]
        ; mov r15, rdi
        ; mov rax, rsi
        ;; load_arguments(&mut code)
        ; call rax
    );
    let entry_return = code.offset().0;
    dynasm!(code; .arch x64
        ; pop QWORD [r15 + ANCHOR]
        ; pop r15
        ; pop rbp
        ; ret

        ; .align 16
    );
    let interpret = code.offset().0;
    dynasm!(code; .arch x64
        ;; save_arguments(&mut code)
        ; mov esi, Mode::Enter as i32
    );
    let interpret_rebuilt = code.offset().0;
    dynasm!(code; .arch x64
        ;; emit_open_frame(&mut code)
        ; run:
        ; mov [r15 + ANCHOR], rbp
        ; mov rdi, r15
        ; mov rdx, rax
        ; mov rax, QWORD interpreter::run as *const () as i64
        ; call rax
        ; cmp rdx, Next::THROW as i32
        ; ja >call_compiled
        ; pop rbp
        ; je >throw
        ; ret

        ; call_compiled:
        ; mov rax, rdx
        ;; load_arguments(&mut code)
        ; call rax
    );
    let segment_return = code.offset().0;
    dynasm!(code; .arch x64
        ; mov esi, Mode::Return as i32
        ; jmp <run

        ; throw:
        ;; compiled::emit_throw_to_caller(&mut code)
    );
    let segment_continue = code.offset().0;
    dynasm!(code; .arch x64; mov esi, Mode::Continue as i32; jmp <run);
    let end = code.offset().0;
    let base = code_heap::add(&code.finalize().expect("every label is defined")).expect("the code heap is empty");
    perf_map::add(base, interpret, format_args!("stub: call from Rust"));
    perf_map::add(base + interpret, end - interpret, format_args!("stub: interpreter"));
    STUBS.get_or_init(|| Stubs {
        entry: base + entry,
        entry_return: base + entry_return,
        interpret: (base + interpret) as u32,
        interpret_rebuilt: base + interpret_rebuilt,
        segment_return: base + segment_return,
        segment_continue: base + segment_continue,
    });
}

/// Puts position-independent code into the code heap, and returns its address. The name is for `perf`.
pub(crate) fn assemble(name: fmt::Arguments<'_>, emit: impl FnOnce(&mut Assembler)) -> u32 {
    let mut code = Assembler::new(0);
    emit(&mut code);
    install(name, code) as u32
}

/// Puts the code in the code heap for good, and returns its address.
pub(crate) fn install(name: fmt::Arguments<'_>, code: Assembler) -> usize {
    install_with(code_heap::add, name, code).unwrap_or_else(|| crate::fatal(format_args!("the code heap is full")))
}

/// As [`install`], for a stub whose user can cope without it: `None` once the code heap is at its limit.
pub(crate) fn try_install(name: fmt::Arguments<'_>, code: Assembler) -> Option<u32> {
    install_with(code_heap::add_within_limit, name, code).map(|address| address as u32)
}

fn install_with(add: fn(&[u8]) -> Option<usize>, name: fmt::Arguments<'_>, code: Assembler) -> Option<usize> {
    let code = code.finalize().expect("every label is defined");
    let address = add(&code)?;
    perf_map::add(address, code.len(), format_args!("stub: {name}"));
    Some(address)
}
