//! The interpreter: Rust over a register form that is made on a method's first call and quickened as it runs.
//!
//! In tier 0 it counts calls, loops and branches, and notes the first class seen at each site. In tier 1 it also
//! counts the classes at sites that have seen several.

mod body;
mod frame;
mod instruction;
mod locks;
mod operands;
mod profile;
mod quicken;
mod run;
mod slow;
mod translate;
mod translation;
mod unwind;

pub use body::{Body, BodyData, Counter};
pub(crate) use frame::{Frame, InterpreterStack, Rebuilt};
pub(crate) use run::{Mode, Next, run};

pub(crate) fn forget(dead: &crate::unloading::Dead) {
    frame::forget(dead);
    profile::forget(dead);
}
