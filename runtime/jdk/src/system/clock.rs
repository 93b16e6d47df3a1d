//! The wall clock and the monotonic clock.

use rjvm_vm::native::NativeClass;
use rjvm_vm::threads::Thread;
use rjvm_vm::{host, natives};

use super::nothing_to_do;
use crate::export::exports;

pub(super) const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/misc/VM" {
        "initialize()V" => nothing_to_do,
    }
};

exports! {
    JVM_CurrentTimeMillis => |_: &mut Thread| current_time_millis(),
    JVM_NanoTime => |_: &mut Thread| nano_time(),
    JVM_GetNanoTimeAdjustment => |_: &mut Thread, _class: *const (), second: i64| nanos_since(second),
}

fn read(clock: libc::clockid_t) -> libc::timespec {
    host::read_clock(clock).unwrap_or(libc::timespec { tv_sec: 0, tv_nsec: 0 })
}

pub fn current_time_millis() -> i64 {
    let now = read(libc::CLOCK_REALTIME);
    now.tv_sec * 1000 + now.tv_nsec / 1_000_000
}

pub fn nano_time() -> i64 {
    let now = read(libc::CLOCK_MONOTONIC);
    now.tv_sec * NANOS_PER_SECOND + now.tv_nsec
}

/// The time since this second of the epoch, or -1 to ask for a nearer second.
pub fn nanos_since(second: i64) -> i64 {
    const MAX_SECONDS: u64 = 1 << 32;
    let now = read(libc::CLOCK_REALTIME);
    if now.tv_sec.abs_diff(second) >= MAX_SECONDS {
        return -1;
    }
    (now.tv_sec - second) * NANOS_PER_SECOND + now.tv_nsec
}
