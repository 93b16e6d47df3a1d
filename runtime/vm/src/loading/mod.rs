//! Loading (JVMS 5.3): finding a class's bytes, and deriving the class from them.

mod array;
mod boot_path;
mod build;
mod built_in;
mod define;
mod field_layout;
pub(crate) mod hierarchy;
mod image;
mod image_library;
mod loader;
pub mod module;
mod request;
mod search;
mod supertypes;
mod vtable;

pub(crate) use array::{adopt_primitive_class, create_primitive_classes};
pub use array::{primitive_array_class, primitive_class};
pub use boot_path::BootPath;
pub(crate) use built_in::admit_preloaded;
pub(crate) use define::complete_first_mirrors;
pub use define::{Definition, Hidden};
pub use image::{Image, ImageError, Stored};
pub use loader::{Loader, LoaderData, all_classes};
pub use module::{Module, ModuleData};
pub use request::Need;
pub(crate) use request::{Requests, has_security_manager};

pub(crate) fn forget(dead: &crate::unloading::Dead) {
    hierarchy::forget(dead);
    module::forget(dead);
}
