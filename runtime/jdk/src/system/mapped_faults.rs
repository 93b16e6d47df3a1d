//! Surviving an access to a mapped file that has been truncated, which the kernel answers with `SIGBUS`.

use std::arch::asm;
use std::cell::Cell;

use rjvm_vm::exception::Result;
use rjvm_vm::threads::Thread;

thread_local! {
    /// During a guarded access, the stack pointer to go back to, where the address to go on from lies. Otherwise 0.
    static RECOVERY: Cell<usize> = const { Cell::new(0) };
}

/// Runs `access`, and throws `InternalError` if it faults.
#[inline]
pub(super) fn guarded<T>(thread: &mut Thread, access: impl FnOnce() -> T + Copy) -> Result<T> {
    attempt(access).ok_or_else(|| thread.throw_mapped_fault())
}

/// `None` if `access` faults. It is abandoned midway then, so it must own nothing, which `Copy` comes close to saying.
#[inline]
pub(super) fn attempt<T, F: FnOnce() -> T + Copy>(access: F) -> Option<T> {
    extern "C" fn run<T, F: FnOnce() -> T + Copy>(job: &mut (F, Option<T>)) {
        job.1 = Some(job.0());
    }
    let mut job = (access, None);
    // SAFETY: this is a call of `run`. Whether that returns or `recover` cuts it short, execution reaches the label with
    // the stack as it was before the call, and every register is either restored or declared clobbered.
    unsafe {
        asm!(
            "push rbx",
            "push rbp",
            "push rsi",
            "lea rax, [rip + 2f]",
            "push rax",
            "mov [rsi], rsp",
            "call rdx",
            "2:",
            "pop rax",
            "pop rsi",
            "mov qword ptr [rsi], 0",
            "pop rbp",
            "pop rbx",
            in("rdi") &raw mut job,
            in("rsi") RECOVERY.with(Cell::as_ptr),
            in("rdx") run::<T, F> as extern "C" fn(_),
            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
            clobber_abi("C"),
        );
    }
    job.1
}

/// Called for a `SIGBUS` with the registers that the thread will resume with. Says whether it may.
pub(super) fn recover(registers: &mut [libc::greg_t]) -> bool {
    let stack_pointer = RECOVERY.get();
    if stack_pointer != 0 {
        registers[libc::REG_RSP as usize] = stack_pointer as libc::greg_t;
        // SAFETY: `attempt` pushed the address there, and has not returned.
        registers[libc::REG_RIP as usize] = unsafe { *(stack_pointer as *const libc::greg_t) };
        return true;
    }
    let pc = &mut registers[libc::REG_RIP as usize];
    rjvm_vm::mapped_faults::skip_compiled_access(*pc as usize).map(|next| *pc = next as libc::greg_t).is_some()
}
