//! The process and its services: objects, time, memory, properties, references, signals, threads and `Unsafe`.

mod archive;
mod chaining;
pub mod clock;
pub mod crash;
mod features;
mod inflater;
mod mapped_faults;
mod objects;
mod perf;
pub mod platform_string;
pub mod properties;
mod references;
mod runtime;
mod scoped_memory;
pub mod signals;
pub mod threads;
pub mod unsafe_memory;
mod unsafe_objects;

use rjvm_vm::native::NativeClass;
use rjvm_vm::threads::Thread;
pub use runtime::{finish, halt};

pub const NATIVES: &[&[NativeClass]] = &[
    archive::NATIVES,
    clock::NATIVES,
    features::NATIVES,
    inflater::NATIVES,
    objects::NATIVES,
    perf::NATIVES,
    references::NATIVES,
    runtime::NATIVES,
    scoped_memory::NATIVES,
    threads::NATIVES,
    unsafe_memory::ACCESSORS,
    unsafe_memory::NATIVES,
    unsafe_objects::NATIVES,
];

/// For a `registerNatives` whose natives are all in the tables above, and for notices that this VM has no use for.
pub fn nothing_to_do(_: &mut Thread) {}
