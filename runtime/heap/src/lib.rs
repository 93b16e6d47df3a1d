//! The Java heap: object layout, allocation, barriers and collection.
//!
//! Threads bump-allocate in eden through their [`Mutator`]. A minor collection copies what is alive in the nursery to
//! a survivor space or, once aged, to the old space, where large objects start out. A full collection marks everything
//! in a side table and slides it to the bottom of the old space.
//!
//! The crate knows no VM type. It learns about classes from their [`Shape`] and about the rest from [`Roots`].
//! It lives at fixed addresses ([`layout`]), so a process has one [`Heap`] at a time.

pub mod layout;

mod collector;
mod compact;
mod heap;
mod live_map;
mod mark;
mod memory;
mod mutator;
mod object;
mod page_ahead;
mod policy;
mod references;
mod remembered;
mod roots;
mod scavenge;
mod shape;
mod space;
mod statistics;
mod verify;

pub use heap::{Collection, Heap, HeapConfig, HeapError, Outcome, Request};
pub use mutator::Mutator;
pub use object::{ObjectRef, Slot};
pub use references::ReferenceLayout;
pub use remembered::remembered_bitmap;
pub use roots::{Globals, Roots};
pub use shape::{Kind, ReferenceKind, ReferenceRun, Shape};
pub use statistics::{CollectionTotals, PoolUsage, Statistics};
