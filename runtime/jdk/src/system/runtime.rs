//! `java.lang.Runtime`: memory, processors, collection on request, and ending the process.

use std::sync::atomic::{AtomicI64, Ordering};

use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::Value;
use rjvm_vm::threads::Thread;
use rjvm_vm::{cache, gc, host, natives, statistics, vm};

use crate::export::Env;
use crate::launch::embedding;

/// The uptime, in milliseconds, of the last collection that the program asked for.
static LAST_REQUESTED_COLLECTION: AtomicI64 = AtomicI64::new(0);

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Runtime" {
        "gc()V" => collect,
        "availableProcessors()I" => |_: &mut Thread| JVM_ActiveProcessorCount(),
        "maxMemory()J" => |_: &mut Thread| JVM_MaxMemory(),
        "totalMemory()J" => |_: &mut Thread| JVM_TotalMemory(),
        "freeMemory()J" => |_: &mut Thread| JVM_FreeMemory(),
    }
    "java/lang/Shutdown" {
        "beforeHalt()V" => crate::launch::explain_refused_jar,
        "halt0(I)V" => |thread: &mut Thread, status: i32| thread.blocking::<()>(|| halt(status)),
    }
};

unsafe extern "C" {
    /// Flushes C's streams as `exit` does.
    fn fcloseall() -> libc::c_int;
}

/// The VM's last work. The calling thread is safe, or not attached.
pub fn finish() {
    crate::diagnostics::remove_files();
    rjvm_vm::boot_image::finish();
    // SAFETY: it is the running thread's own, if it has one, and no caller goes on to use it.
    unsafe { Thread::current().as_mut() }.into_iter().for_each(Thread::enter_safe_state);
    cache::finish();
    if vm().options.stats {
        statistics::report();
    }
}

/// Ends the process. In the executable, exit handlers do not run: they would free what live threads are using.
pub fn halt(status: i32) -> ! {
    finish();
    if let Some(host) = embedding::host() {
        host.exit(status);
    }
    // SAFETY: it has no preconditions, and glibc's leaves the streams usable.
    unsafe { fcloseall() };
    host::exit_at_once(status)
}

fn uptime_millis() -> i64 {
    vm().started.elapsed().as_millis() as i64
}

fn collect(thread: &mut Thread) {
    if vm().options.explicit_collections {
        gc::collect_for_program(thread);
    }
    LAST_REQUESTED_COLLECTION.store(uptime_millis(), Ordering::Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn JVM_Halt(status: i32) -> ! {
    halt(status)
}

/// It announces the end to a flight recorder, and there is none.
#[unsafe(no_mangle)]
extern "C" fn JVM_BeforeHalt() {}

#[unsafe(no_mangle)]
extern "C" fn JVM_GC() {
    // SAFETY: the JDK calls this from a native method, so the thread is attached and in native code.
    unsafe {
        Env::of(&mut *Thread::current()).enter(|thread| {
            collect(thread);
            Ok(Value::Void)
        });
    }
}

/// An upper bound on the time since the whole heap was examined. RMI asks for a collection when it grows too long.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    uptime_millis() - LAST_REQUESTED_COLLECTION.load(Ordering::Relaxed)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    host::processor_count() as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> i64 {
    vm().heap.max_size() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> i64 {
    let heap = vm().heap.statistics().total();
    heap.committed.min(heap.max) as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> i64 {
    let heap = vm().heap.statistics().total();
    heap.committed.min(heap.max).saturating_sub(heap.used) as i64
}
