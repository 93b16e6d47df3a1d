//! The processor's state just after a call, as the unwinder and deoptimisation change it.

use std::mem::offset_of;

use dynasmrt::{DynasmApi, dynasm};

use crate::compiled::transfer;
use crate::interpreter::Mode;
use crate::stubs::Assembler;
use crate::threads::Thread;

#[repr(C)]
pub(in crate::compiled) struct Registers {
    /// rbx, r12, r13 and r14.
    preserved: [u64; 4],
    pub frame_pointer: usize,
    pub stack_pointer: usize,
    pub position: usize,
    /// rax, which is passed on as it is.
    pub result: u64,
    /// The first argument of the call on the way in, and the second of the next one on the way out.
    pub argument: u64,
}

impl Registers {
    /// A callee-saved register, by its hardware number.
    pub fn preserved(&mut self, number: u8) -> &mut u64 {
        &mut self.preserved[if number == 3 { 0 } else { usize::from(number) - 11 }]
    }

    /// As `leave` and `ret`.
    ///
    /// # Safety
    /// The frame pointer is that of a live frame.
    pub unsafe fn pop_frame(&mut self) {
        self.stack_pointer = self.frame_pointer + 2 * size_of::<usize>();
        // SAFETY: a frame begins with its caller's frame pointer and its return address.
        [self.frame_pointer, self.position] = unsafe { (self.frame_pointer as *const [usize; 2]).read() };
    }

    /// Makes the call that has just been popped again, to the stub at `target`. Its return address is still in place.
    pub fn call_instead(&mut self, target: usize, mode: Mode) {
        self.stack_pointer -= size_of::<usize>();
        (self.position, self.argument) = (target, mode as u64);
    }
}

/// Code that is entered like a function, has `decide` change the registers of its caller, and goes on with those.
pub(super) fn emit_transfer(code: &mut Assembler, decide: unsafe extern "C" fn(&mut Thread, &mut Registers)) {
    const SIZE: i32 = size_of::<Registers>() as i32;
    const _: () = assert!(SIZE % 16 == 8, "with the return address, it aligns the stack");
    const FRAME_POINTER: i32 = offset_of!(Registers, frame_pointer) as i32;
    const STACK_POINTER: i32 = offset_of!(Registers, stack_pointer) as i32;
    const POSITION: i32 = offset_of!(Registers, position) as i32;
    const RESULT: i32 = offset_of!(Registers, result) as i32;
    const ARGUMENT: i32 = offset_of!(Registers, argument) as i32;
    dynasm!(code; .arch x64
        ; sub rsp, SIZE
        ; mov [rsp], rbx
        ; mov [rsp + 8], r12
        ; mov [rsp + 16], r13
        ; mov [rsp + 24], r14
        ; mov [rsp + FRAME_POINTER], rbp
        ; mov [rsp + RESULT], rax
        ; mov [rsp + ARGUMENT], rdi
        ; lea rax, [rsp + SIZE + 8]
        ; mov [rsp + STACK_POINTER], rax
        ; mov rax, [rsp + SIZE]
        ; mov [rsp + POSITION], rax

        ; mov rdi, r15
        ; mov rsi, rsp
        ; mov rax, QWORD decide as usize as i64
        ; call rax

        ; mov rbx, [rsp]
        ; mov r12, [rsp + 8]
        ; mov r13, [rsp + 16]
        ; mov r14, [rsp + 24]
        ; mov rbp, [rsp + FRAME_POINTER]
        ; mov rax, [rsp + RESULT]
        ; mov rsi, [rsp + ARGUMENT]
        ; mov r11, [rsp + POSITION]
        ; mov rsp, [rsp + STACK_POINTER]
        ; jmp r11
    );
}

/// The code that passes the pending exception to the caller whose return address is on top of the stack.
pub(crate) fn emit_throw_to_caller(code: &mut Assembler) {
    emit_transfer(code, transfer::unwind);
}
