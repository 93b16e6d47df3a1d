//! Loading (JVMS 5.3): finding a class's bytes, and deriving the class from them.

mod array;
mod define;
mod field_layout;
pub(crate) mod hierarchy;
mod image;
mod loader;
pub mod module;
mod vtable;

pub(crate) use array::create_primitive_classes;
pub use array::{primitive_array_class, primitive_class};
pub use define::{Definition, Hidden};
pub(crate) use define::complete_first_mirrors;
pub use image::{Image, ImageError};
pub use loader::{Loader, LoaderData};
pub use module::{Module, ModuleData};
