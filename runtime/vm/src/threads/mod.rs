//! Threads, safepoints and monitors.

mod locks;
mod machine_stack;
pub mod monitor;
mod safepoint;
mod shared;
mod thread;

pub(crate) use machine_stack::stack_pointer;
pub use machine_stack::{DEFAULT_STACK_SIZE, machine_stack_size};
pub use safepoint::World;
pub use shared::Shared;
pub use thread::{MAX_ARGUMENTS, Thread};
