//! The size and bounds of a thread's machine stack.

/// HotSpot's default for `-Xss`.
pub const DEFAULT_STACK_SIZE: usize = 1 << 20;

/// Kept below the limit for the VM's own code and for native methods, which do not check.
const RESERVE: usize = 384 << 10;

/// Our frames can be larger than HotSpot's, and programs count on the depth that it reaches.
const SCALE: usize = 4;

/// The machine stack to give a thread with this `-Xss`.
pub fn machine_stack_size(stack_size: usize) -> usize {
    stack_size.saturating_mul(SCALE).saturating_add(2 * RESERVE)
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// The lowest stack pointer that Java code may use on the calling thread.
pub(super) fn java_limit(stack_size: usize) -> usize {
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are initialised before they are read, and destroyed afterwards.
    unsafe {
        let mut attributes = std::mem::zeroed();
        libc::pthread_getattr_np(libc::pthread_self(), &mut attributes);
        libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
        libc::pthread_attr_destroy(&mut attributes);
    }
    let wanted = stack_pointer().saturating_sub(stack_size.saturating_mul(SCALE));
    wanted.max(lowest as usize + RESERVE.min(size / 2))
}
