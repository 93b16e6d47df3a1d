//! Safepoints: stopping every thread where its references are known.
//!
//! A thread is either running Java or VM code, and polls, or it is safe: blocked or in native code. No lock that a
//! running thread may wait for is ever held across a safepoint, so each running thread reaches a poll.

use std::sync::atomic::{AtomicBool, Ordering};

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rjvm_heap::{ObjectRef, Slot};

use super::Thread;
use crate::stubs::Assembler;

const SAFETY: i32 = std::mem::offset_of!(Thread, safety) as i32;

const RUNNING: u8 = 0;
pub(super) const SAFE: u8 = 1;
/// Safe, and it has not run since a collection left it with no young reference.
const SETTLED: u8 = 2;

#[derive(Clone, Copy, PartialEq)]
struct Attached(*mut Thread);

// SAFETY: another thread's state is touched only through atomics, or while that thread is stopped.
unsafe impl Send for Attached {}

/// Whoever stops the world holds this throughout.
static THREADS: Mutex<Vec<Attached>> = Mutex::new(Vec::new());
static STOPPING: AtomicBool = AtomicBool::new(false);
static HAS_ENDED: AtomicBool = AtomicBool::new(false);
static RESUME_LOCK: Mutex<()> = Mutex::new(());
static RESUMED: Condvar = Condvar::new();

pub(super) fn register(thread: &mut Thread) {
    THREADS.lock().push(Attached(thread));
    thread.leave_safe_state();
}

pub(super) fn unregister(thread: &mut Thread) {
    thread.enter_safe_state();
    let leaving = Attached(thread);
    THREADS.lock().retain(|&attached| attached != leaving);
}

/// Every attached thread, all stopped but the caller.
pub struct World<'a>(&'a [Attached]);

impl World<'_> {
    /// The caller's own thread is among them.
    pub fn threads(&mut self) -> impl Iterator<Item = &mut Thread> {
        // SAFETY: each is stopped, or is the caller, who gave up its own borrow.
        self.0.iter().map(|attached| unsafe { &mut *attached.0 })
    }

    /// For a minor collection, which need not read the stack of a thread that has slept since it last held a young
    /// object. Nothing else puts a reference there.
    pub(crate) fn for_each_changed_slot(&mut self, visit: &mut dyn FnMut(Slot)) {
        for thread in self.threads().filter(|thread| thread.safety.load(Ordering::Relaxed) != SETTLED) {
            let mut holds_young = false;
            thread.for_each_slot(&mut |slot| {
                visit(slot);
                holds_young |= slot.load().is_some_and(ObjectRef::is_young);
            });
            if !holds_young {
                let _ = thread.safety.compare_exchange(SAFE, SETTLED, Ordering::Relaxed, Ordering::Relaxed);
            }
        }
    }
}

impl Thread {
    /// From now until [`Thread::leave_safe_state`], the thread touches no object and no handle.
    #[inline]
    pub fn enter_safe_state(&mut self) {
        self.safety.store(SAFE, Ordering::Release);
    }

    #[inline]
    pub fn leave_safe_state(&mut self) {
        self.safety.store(RUNNING, Ordering::SeqCst);
        if STOPPING.load(Ordering::SeqCst) {
            self.wait_for_resume();
        }
    }

    pub fn is_in_safe_state(&self) -> bool {
        self.safety.load(Ordering::Relaxed) != RUNNING
    }

    /// Runs something that may block or take long, and that touches no object. It must release the locks that it takes.
    #[inline]
    pub fn blocking<T>(&mut self, body: impl FnOnce() -> T) -> T {
        self.enter_safe_state();
        let result = body();
        self.leave_safe_state();
        result
    }

    /// Runs `body` as VM code and in a scope of its own, even if the thread is safe.
    pub(crate) fn running<T>(&mut self, body: impl FnOnce(&mut Thread) -> T) -> T {
        if !self.is_in_safe_state() {
            return self.scope(body);
        }
        self.leave_safe_state();
        let result = self.scope(body);
        self.enter_safe_state();
        result
    }

    #[inline]
    pub(crate) fn safepoint_wanted(&self) -> bool {
        self.stack_limit.load(Ordering::Relaxed) == usize::MAX
    }

    /// Stops here if another thread is stopping the world.
    #[inline]
    pub fn poll(&mut self) {
        if STOPPING.load(Ordering::SeqCst) {
            self.wait_for_resume();
        }
    }

    #[cold]
    fn wait_for_resume(&mut self) {
        while STOPPING.load(Ordering::SeqCst) {
            self.enter_safe_state();
            RESUMED.wait_while(&mut RESUME_LOCK.lock(), |()| STOPPING.load(Ordering::SeqCst));
            self.safety.store(RUNNING, Ordering::SeqCst);
        }
    }

    /// Runs `body` while no other thread runs Java or VM code. Objects may move before it starts.
    pub fn stop_the_world<T>(&mut self, body: impl FnOnce(&mut World<'_>) -> T) -> T {
        let threads = self.stop_others();
        let result = body(&mut World(&threads));
        let unfaulted = others(&threads, self).filter(|thread| !thread.has_faulted.load(Ordering::SeqCst));
        unfaulted.for_each(|thread| thread.stack_limit.store(thread.real_stack_limit, Ordering::Relaxed));

        let guard = RESUME_LOCK.lock();
        STOPPING.store(false, Ordering::SeqCst);
        drop(guard);
        RESUMED.notify_all();
        result
    }

    /// The process is ending. The caller must not enter the safe state again.
    pub(crate) fn stop_the_world_for_good(&mut self) {
        std::mem::forget(self.stop_others());
        HAS_ENDED.store(true, Ordering::Release);
    }

    fn stop_others(&mut self) -> MutexGuard<'static, Vec<Attached>> {
        self.enter_safe_state();
        let threads = THREADS.lock();
        self.safety.store(RUNNING, Ordering::SeqCst);
        stop(&threads, self);
        threads
    }
}

fn stop(threads: &[Attached], caller: *const Thread) {
    STOPPING.store(true, Ordering::SeqCst);
    others(threads, caller).for_each(|thread| thread.stack_limit.store(usize::MAX, Ordering::Relaxed));
    others(threads, caller).for_each(wait_until_safe);
}

/// Whether the world has been stopped for good.
pub fn has_ended() -> bool {
    HAS_ENDED.load(Ordering::Acquire)
}

/// Returns once that is so, whichever thread has done it. The caller is safe, or not attached.
pub fn stop_all_for_good() {
    while !has_ended() {
        if let Some(threads) = THREADS.try_lock_for(std::time::Duration::from_millis(1)) {
            stop(&threads, std::ptr::null());
            std::mem::forget(threads);
            HAS_ENDED.store(true, Ordering::Release);
        }
    }
}

fn others(threads: &[Attached], caller: *const Thread) -> impl Iterator<Item = &Thread> {
    // SAFETY: a listed thread is alive, and only its atomics and constants are read while it runs.
    threads.iter().filter(move |attached| !std::ptr::eq(attached.0, caller)).map(|attached| unsafe { &*attached.0 })
}

/// [`Thread::enter_safe_state`] in x86-64 code.
pub(crate) fn emit_enter_safe_state(code: &mut Assembler) {
    dynasm!(code; .arch x64; mov BYTE [r15 + SAFETY], SAFE as i8);
}

/// [`Thread::leave_safe_state`] in x86-64 code, as a call of C that keeps rax.
pub(crate) fn emit_leave_safe_state(code: &mut Assembler) {
    extern "C" fn wait(thread: &mut Thread, kept: u64) -> u64 {
        thread.wait_for_resume();
        kept
    }
    dynasm!(code; .arch x64
        ; xor ecx, ecx
        ; xchg [r15 + SAFETY], cl
        ; mov rcx, QWORD STOPPING.as_ptr() as i64
        ; cmp BYTE [rcx], 0
        ; je >running
        ; mov rdi, r15
        ; mov rsi, rax
        ; mov rax, QWORD wait as *const () as i64
        ; call rax
        ; running:
    );
}

fn wait_until_safe(thread: &Thread) {
    for attempt in 0u32.. {
        match attempt {
            _ if thread.safety.load(Ordering::SeqCst) != RUNNING => return,
            0..200 => std::hint::spin_loop(),
            200..220 => std::thread::yield_now(),
            _ => std::thread::sleep(std::time::Duration::from_micros(20)),
        }
    }
}
