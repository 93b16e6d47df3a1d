//! The natives of `Thread`, of `Object`'s monitor methods and of `LockSupport`.

mod lifecycle;
pub mod registry;
pub mod snapshot;

use std::sync::atomic::AtomicI64;
use std::time::{Duration, SystemTime};

pub use lifecycle::{
    attach, await_early_threads, create_main, detach_native, exit_current, name_of, rank_of, spawn_system,
};
pub use registry::wait_for_non_daemons;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::{Shared, Thread, monitor, take_threads_to_unblock};
use rjvm_vm::{known, natives};

use super::nothing_to_do;
use crate::export::exports;
use crate::release;

/// The library hands out ids from here. Smaller ones are kept for the main thread.
static NEXT_THREAD_ID: AtomicI64 = AtomicI64::new(4);

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Thread" {
        "currentThread()Ljava/lang/Thread;" => Thread::object,
        "currentCarrierThread()Ljava/lang/Thread;" => Thread::carrier,
        "holdsLock(Ljava/lang/Object;)Z" => holds_lock,
        "scopedValueCache()[Ljava/lang/Object;" => Thread::scoped_value_cache,
        "setScopedValueCache([Ljava/lang/Object;)V" => Thread::set_scoped_value_cache,
        "ensureMaterializedForStackWalk(Ljava/lang/Object;)V" => nothing_to_do,
        "clearInterruptEvent()V" => nothing_to_do,
        "interrupt0()V" => interrupt,
    }
    "java/lang/Object" {
        "wait(J)V" => wait,
        "wait0(J)V" => wait,
        "notify()V" => monitor::notify,
        "notifyAll()V" => monitor::notify_all,
    }
    "jdk/internal/misc/Unsafe" {
        "park(ZJ)V" => park,
        "unpark(Ljava/lang/Object;)V" => unpark,
    }
    "jdk/internal/vm/Continuation" {
        "pin()V" => |thread: &mut Thread| change_pins(thread, 1, "Pin overflow"),
        "unpin()V" => |thread: &mut Thread| change_pins(thread, -1, "Not pinned"),
        "isPinned0(Ljdk/internal/vm/ContinuationScope;)I" => Thread::pinned_reason,
    }
};

exports! {
    JVM_StartThread => lifecycle::start,
    JVM_CurrentThread => Thread::object,
    JVM_CurrentCarrierThread => Thread::carrier,
    JVM_SetCurrentThread => |thread: &mut Thread, _: Handle, object: Handle| thread.set_object(Some(object)),
    JVM_IsThreadAlive => |_: &mut Thread, object: Handle| registry::is_alive(object),
    JVM_GetNextThreadIdOffset => |_: &mut Thread| NEXT_THREAD_ID.as_ptr(),
    JVM_SetNativeThreadName => lifecycle::set_native_name,
    // As on HotSpot, priorities are not passed to the kernel.
    JVM_SetThreadPriority => nothing_to_do,
    JVM_Yield => |thread: &mut Thread| thread.blocking(std::thread::yield_now),
    JVM_Sleep => sleep,
    JVM_SleepNanos => sleep,
    JVM_Interrupt => interrupt,
    JVM_HoldsLock => |thread: &mut Thread, _: Handle, object: Handle| holds_lock(thread, object),
    JVM_MonitorWait => wait,
    JVM_MonitorNotify => monitor::notify,
    JVM_MonitorNotifyAll => monitor::notify_all,
    JVM_RegisterContinuationMethods => nothing_to_do,
    JVM_TakeVirtualThreadListToUnblock => take_threads_to_unblock,
    JVM_GetAllThreads => all_threads,
    JVM_DumpThreads => snapshot::stack_traces,
    JVM_GetStackTrace => snapshot::stack_trace,

    JVM_StopThread => stop,
    JVM_SuspendThread => |thread: &mut Thread| unsupported(thread, "Thread.suspend"),
    // No thread is ever suspended.
    JVM_ResumeThread => nothing_to_do,

    JVM_ScopedValueCache => Thread::scoped_value_cache,
    JVM_SetScopedValueCache => |thread: &mut Thread, _: Handle, cache: Option<Handle>| thread.set_scoped_value_cache(cache),
    // The library asks this only of a thread whose field has no bindings. This VM never clears the field, so there are none.
    JVM_FindScopedValueBindings => |_: &mut Thread| None::<Handle>,

    // Notifications for debuggers and profilers.
    JVM_VirtualThreadStart => nothing_to_do,
    JVM_VirtualThreadEnd => nothing_to_do,
    JVM_VirtualThreadMount => nothing_to_do,
    JVM_VirtualThreadUnmount => nothing_to_do,
    JVM_VirtualThreadHideFrames => nothing_to_do,
    JVM_VirtualThreadDisableSuspend => nothing_to_do,
    JVM_VirtualThreadPinnedEvent => nothing_to_do,
}

fn change_pins(thread: &mut Thread, change: i32, complaint: &str) -> Result<()> {
    if thread.change_pins(change) { Ok(()) } else { Err(thread.throw(Exception::IllegalStateException, complaint)) }
}

fn unsupported(thread: &mut Thread, what: &str) -> Result<()> {
    Err(thread.throw(Exception::UnsupportedOperationException, format_args!("{what} is not supported")))
}

fn stop(thread: &mut Thread, object: Handle, exception: Handle) -> Result<()> {
    if lifecycle::is_current(thread, object) {
        return Err(thread.throw_object(exception));
    }
    if registry::is_alive(object) { unsupported(thread, "Thread.stop on another thread") } else { Ok(()) }
}

fn all_threads(thread: &mut Thread) -> Result<Handle> {
    let objects = registry::platform_threads(thread);
    thread.new_object_array(known::THREAD.loaded(), objects, |_, object| Ok(object))
}

fn holds_lock(thread: &mut Thread, object: Handle) -> bool {
    monitor::holds_lock(thread, object.raw())
}

fn checked_timeout(thread: &mut Thread, time: i64) -> Result<u64> {
    u64::try_from(time).map_err(|_| thread.throw(Exception::IllegalArgumentException, "timeout value is negative"))
}

fn sleep(thread: &mut Thread, _class: Handle, time: i64) -> Result<()> {
    let time = checked_timeout(thread, time)?;
    thread.sleep(if release::sleeps_in_nanoseconds() {
        Duration::from_nanos(time)
    } else {
        Duration::from_millis(time)
    })
}

fn wait(thread: &mut Thread, object: Handle, milliseconds: i64) -> Result<()> {
    let milliseconds = checked_timeout(thread, milliseconds)?;
    monitor::wait(thread, object, (milliseconds != 0).then(|| Duration::from_millis(milliseconds)))
}

fn interrupt(thread: &mut Thread, object: Handle) {
    if let Some(shared) = registry::shared(thread, object) {
        shared.interrupt();
    }
}

/// An absolute `time` is in milliseconds since 1970. A relative one is in nanoseconds, and 0 means for ever.
fn park(thread: &mut Thread, _unsafe: Handle, is_absolute: bool, time: i64) {
    let amount = time.max(0).unsigned_abs();
    let timeout = if is_absolute {
        Some(Duration::from_millis(amount).saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()))
    } else {
        (time != 0).then(|| Duration::from_nanos(amount))
    };
    thread.park(timeout);
}

fn unpark(thread: &mut Thread, _unsafe: Handle, object: Option<Handle>) {
    object.and_then(|object| registry::shared(thread, object)).into_iter().for_each(Shared::unpark);
}
