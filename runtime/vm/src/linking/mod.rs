//! Linking and initialisation (JVMS 5.4 and 5.5).

pub mod access;
pub(crate) mod bootstraps;
mod call_target;
pub mod constraints;
pub mod failure;
mod initialization;
pub mod lookup;
pub mod lookup_table;
pub mod method_handles;
mod resolution;
mod selection;
mod verification;

pub use call_target::{CallSite, CallTarget, Link};
pub use resolution::FieldUse;
