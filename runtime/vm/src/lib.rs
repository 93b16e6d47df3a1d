//! The virtual machine: loaders, linking, threads, interpreter and tiering.

pub mod agents;
pub mod backtrace;
mod boot;
pub mod boot_image;
pub mod cache;
mod call;
pub mod code_heap;
pub mod compiled;
pub mod exception;
mod footprint;
pub mod foreign;
mod free_space;
pub mod gc;
pub mod gc_history;
pub mod host;
pub mod interpreter;
pub mod known;
pub mod leaves;
pub mod linking;
pub mod loading;
pub mod log;
pub mod mapped_faults;
pub mod metadata;
pub mod native;
pub mod objects;
pub mod options;
mod out_of_memory;
mod perf_map;
mod release;
mod root_set;
pub mod stack;
pub mod statistics;
mod stubs;
pub mod threads;
pub mod unloading;

pub use boot::{BootError, Hooks, REFERENT, Vm, try_vm, vm};

/// Ends the process for a reason that no Java exception can carry.
pub fn fatal(reason: std::fmt::Arguments<'_>) -> ! {
    eprintln!("rjvm-jit: {reason}");
    host::exit_at_once(1)
}
