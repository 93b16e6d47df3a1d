//! Linking and initialisation (JVMS 5.4 and 5.5).

pub mod access;
pub(crate) mod bootstraps;
mod call_target;
pub mod constraints;
mod failure;
mod initialization;
pub mod lookup;
pub mod lookup_table;
mod member_reference;
pub mod method_handles;
mod nest;
mod quiet;
mod resolution;
mod selection;
pub(crate) mod trace;
pub(crate) mod verification;
mod verification_record;

pub use call_target::{CallSite, CallTarget, Link};
pub use member_reference::MemberReference;
pub use resolution::FieldUse;
pub(crate) use resolution::STRICT_FINALS_MAJOR;

pub(crate) fn forget(dead: &crate::unloading::Dead) {
    call_target::forget(dead);
    constraints::forget(dead);
    failure::forget(dead);
    initialization::forget(dead);
    method_handles::forget(dead);
    nest::forget(dead);
    selection::forget(dead);
}
