//! Java objects as runtime code sees them: through handles and roots, which the collector keeps right.

mod allocation;
pub mod array_copy;
pub mod boxing;
mod graph;
mod handle;
mod identity;
mod locals;
pub mod mirror;
mod root;
pub mod string;
mod value;

pub use graph::{Graph, Limits};
pub(crate) use handle::HandleStack;
pub use handle::{Handle, HandleMark, Primitive};
pub use identity::identity_hash;
pub(crate) use identity::identity_hash_aside;
pub(crate) use locals::Locals;
pub(crate) use root::RootTable;
pub use root::{Root, Strength, for_each_root};
pub use value::Value;
