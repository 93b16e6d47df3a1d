//! The Java heap: object layout, allocation, barriers and collection.
//!
//! Threads bump-allocate in eden through their [`Mutator`]. A minor collection copies what is alive in the nursery to
//! a survivor space or, once aged, to the old space, where large objects start out. The old space is marked beside the program
//! and swept by the promotions that follow. A full collection, the last resort, marks everything and slides it together.
//!
//! The crate knows no VM type. It learns about classes from their [`Shape`] and about the rest from [`Roots`].
//! It lives at fixed addresses ([`layout`]), so a process has one [`Heap`] at a time.

pub mod layout;

mod claims;
mod collector;
mod compact;
mod crew;
mod cycle;
mod heap;
mod live_map;
mod mark;
mod memory;
mod mutator;
mod object;
mod old;
mod page_ahead;
mod policy;
mod references;
mod remembered;
mod roots;
mod scavenge;
mod shape;
mod side_table;
mod space;
mod statistics;
mod sync;
mod verify;
mod work_pool;

pub use collector::Chore;
pub use heap::{Collection, Heap, HeapConfig, HeapError, Outcome, Request};
pub use mutator::Mutator;
pub use object::{ObjectRef, Slot};
pub use policy::{Aim, Host};
pub use references::{ReferenceLayout, SoftClock};
pub use remembered::remembered_bitmap;
pub use roots::{Globals, Roots};
pub use shape::{Kind, ReferenceKind, ReferenceRun, Shape};
pub use space::Grant;
pub use statistics::{CollectionTotals, PoolUsage, Statistics};
