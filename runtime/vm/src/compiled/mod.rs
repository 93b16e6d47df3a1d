//! The VM's side of compiled code: when to compile, what the compiler is told, and running and undoing its work.
//!
//! `policy` puts hot methods on the `queue`. The `worker` compiles them from the VM's `layout` and `answers`, and
//! `install` makes a piece of `code` of the result, which `placement` puts in the code heap. That calls other methods
//! through `call_sites` and the VM through `helpers`. It leaves by returning or by a `transfer`, and `invalidation` takes
//! it out of use. The machine code in between is in `x86_64`. `reuse` carries code and profiles from run to run.
//! `retention` says what code keeps alive, `eviction` retires what is cold, and `reclaiming` finds what can be freed.

mod answers;
mod bisection;
mod call_sites;
mod code;
mod constants;
mod ending;
mod eviction;
mod frame;
mod helpers;
mod horizon;
mod ids;
mod inspection;
mod install;
mod invalidation;
mod layout;
mod placement;
mod policy;
pub mod post_mortem;
mod queue;
mod reclaiming;
mod renewal;
mod report;
mod retention;
mod reuse;
mod stale_loads;
mod transfer;
mod versions;
mod virtual_objects;
mod worker;
mod x86_64;

pub(crate) use call_sites::set_entry;
pub(crate) use code::Code;
pub use code::after_null_fault;
pub(crate) use ending::finish;
pub(crate) use frame::CompiledFrame;
pub(crate) use invalidation::hierarchy_grew;
pub use invalidation::{call_site_changed, static_may_change};
pub use policy::{BodyState, note_program_begins, start};
pub(crate) use policy::{on_call, on_loop};
pub(crate) use queue::await_compiler;
pub(crate) use reclaiming::{condemn, forget, take_thunks};
pub(crate) use report::statistics;
pub use report::total_time;
pub use reuse::is_entry;
pub use stale_loads::forget_loads;
pub(crate) use versions::{drop_code_of, without_compiler};
pub use worker::survives_panic;
pub(crate) use x86_64::emit_throw_to_caller;
