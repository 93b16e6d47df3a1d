//! What a compilation may know of the run's progress.
//!
//! Cached code can be installed only once all the classes that it mentions are ready. So provisional code is compiled as
//! if at its method's first calls, and links whatever came later when it gets there.

use crate::cache::{self, Moment};
use crate::loading::Loader;
use crate::metadata::Class;

#[derive(Clone, Copy)]
pub(super) struct Horizon(pub Moment);

impl Horizon {
    pub const OPEN: Horizon = Horizon(Moment(Moment::NEVER.0 - 1));

    pub fn is_open(self) -> bool {
        self.0 == Self::OPEN.0
    }

    pub fn shows(self, class: Class) -> bool {
        class.loaded_at() <= self.0
    }

    pub fn shows_initialized(self, class: Class) -> bool {
        if class.is_array() { self.shows(class) } else { class.initialized_at() <= self.0 }
    }

    /// Whether the loader would have given the class without being asked.
    pub fn shows_to(self, loader: Loader, class: Class) -> bool {
        self.is_open() || self.shows(class) && cache::first_given(loader, class.innermost_element()) <= self.0
    }
}
