//! The size and bounds of a thread's machine stack, and starting a thread on one.

use std::ffi::c_void;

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

/// Runs `body` on a new detached thread with this `-Xss`, and says whether the system granted one.
///
/// `std::thread` would also map a signal stack for each thread, and panic if that failed.
pub fn start_os_thread<Body: FnOnce() + Send + 'static>(stack_size: usize, body: Body) -> bool {
    extern "C" fn run<Body: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box below, which only the one thread that starts takes.
        let body = unsafe { Box::from_raw(body.cast::<Body>()) };
        body();
        std::ptr::null_mut()
    }
    let body = Box::into_raw(Box::new(body));
    // SAFETY: the attributes are initialised before they are read, and destroyed afterwards.
    let start = |size: usize| unsafe {
        let mut attributes: libc::pthread_attr_t = std::mem::zeroed();
        let mut id: libc::pthread_t = 0;
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        let has_started = libc::pthread_attr_setstacksize(&mut attributes, size) == 0
            && libc::pthread_create(&mut id, &attributes, run::<Body>, body.cast()) == 0;
        libc::pthread_attr_destroy(&mut attributes);
        has_started
    };
    // The kernel refuses a stack larger than its memory, which the size that was asked for may not be.
    let has_started = start(machine_stack_size(stack_size)) || start(stack_size.saturating_add(2 * RESERVE));
    if !has_started {
        // SAFETY: no thread has taken the box.
        drop(unsafe { Box::from_raw(body) });
    }
    has_started
}

/// Compiled code finds some null references by faulting, which would end the process if a thread had that blocked.
pub(super) fn unblock_faults() {
    // SAFETY: zeros are an empty set.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigaddset(&mut signals, libc::SIGSEGV);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, std::ptr::null_mut());
    }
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
