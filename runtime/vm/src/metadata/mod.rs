//! Classes, methods and fields as the VM keeps them: data in arenas, linked by 32-bit addresses.

mod annotations;
mod arena;
mod class;
mod field;
mod member_index;
mod meta;
mod method;
mod pool;
mod region;
mod slab;
mod symbol;
mod symbol_table;

pub use annotations::Annotations;
pub use arena::Arena;
pub use class::{Class, ClassData, ClassKind, ClassState, DISPLAY_SIZE, InitState};
pub use field::{Field, FieldData};
pub use meta::{Meta, MetaCell, MetaSlice};
pub(crate) use method::describe as describe_method;
pub use method::{HandleIntrinsic, Method, MethodData};
pub(crate) use pool::Revision;
pub use pool::{Pool, PoolData};
pub(crate) use region::{CHUNK_ALIGNMENT, fill_range, reserve_regions, used_range};
pub(crate) use slab::Slab;
pub(crate) use symbol::{CountedLease, IdleSymbols};
pub use symbol::{Lease, Symbol};
pub(crate) use symbol_table::Symbols;
