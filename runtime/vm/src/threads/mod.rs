//! Threads, safepoints and monitors.

pub mod continuation;
mod locks;
mod machine_stack;
pub mod monitor;
mod monitor_lock;
pub(crate) mod monitor_stub;
mod monitor_table;
mod parker;
mod pause;
mod safepoint;
mod shared;
mod status;
mod thread;
mod virtual_monitors;

pub(crate) use locks::LockStack;
pub(crate) use machine_stack::stack_pointer;
pub use machine_stack::{DEFAULT_STACK_SIZE, machine_stack_size, start_os_thread};
pub use safepoint::{World, has_ended, stop_all_for_good};
pub(crate) use safepoint::{emit_enter_safe_state, emit_leave_safe_state};
pub use shared::{Shared, Stalls, TIME_STALLS};
pub use status::{HeldField, Status};
pub use thread::{MAX_ARGUMENTS, Thread};
pub use virtual_monitors::take_threads_to_unblock;
