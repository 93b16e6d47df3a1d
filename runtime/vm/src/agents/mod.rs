//! What agents do to classes: transforming their bytes as they are defined, and giving them new versions later.

mod compatibility;
mod numbering;
mod redefinition;
mod transformation;
mod versions;

use std::sync::atomic::{AtomicBool, Ordering};

pub use compatibility::Mismatch;
pub use redefinition::{Refusal, is_modifiable, redefine};
pub(crate) use transformation::define_transformed;
pub use transformation::{Round, Subject, Transformer, is_transforming, set_transformer};
pub(crate) use versions::versions_made;

static ARE_PRESENT: AtomicBool = AtomicBool::new(false);

/// Whether any agent has been loaded. One may have extended the class paths, and may ask to see class files.
#[inline]
pub fn are_present() -> bool {
    ARE_PRESENT.load(Ordering::Acquire)
}

pub fn note_present() {
    ARE_PRESENT.store(true, Ordering::Release);
}

pub(crate) fn forget(dead: &crate::unloading::Dead) {
    numbering::forget(dead);
    versions::forget(dead);
    transformation::forget(dead);
}
