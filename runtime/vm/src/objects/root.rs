//! Roots: references that outlive any call, held by the VM, by compiled code or through JNI.
//!
//! Their cells lie outside the heap and are written through the barrier, so a minor collection never scans them.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_heap::{ObjectRef, Slot};

use super::Handle;
use crate::metadata::{Arena, Meta, MetaSlice};
use crate::threads::Thread;

const CHUNK_CELLS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// Cleared by a full collection once nothing else holds the object.
    Weak,
}

struct Table {
    chunks: Vec<MetaSlice<AtomicU32>>,
    free: Vec<Root>,
}

static ARENA: Arena = Arena::new();
static TABLES: [Mutex<Table>; 2] = [const { Mutex::new(Table { chunks: Vec::new(), free: Vec::new() }) }; 2];

/// A cell at a fixed 32-bit address that holds a reference or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Root(pub(crate) Meta<AtomicU32>);

impl Root {
    pub fn new(thread: &mut Thread, object: impl Into<Option<Handle>>) -> Self {
        Self::with_strength(thread, object, Strength::Strong)
    }

    pub fn with_strength(thread: &mut Thread, object: impl Into<Option<Handle>>, strength: Strength) -> Self {
        let root = {
            let mut table = TABLES[strength as usize].lock();
            if table.free.is_empty() {
                let chunk = ARENA.collect((0..CHUNK_CELLS).map(|_| AtomicU32::new(0)));
                table.chunks.push(chunk);
                table.free.extend(chunk.ids().rev().map(Root));
            }
            table.free.pop().expect("the table was just extended")
        };
        root.set(thread, object);
        root
    }

    /// The root whose cell is at `address`, and its strength.
    pub fn at(address: usize) -> Option<(Self, Strength)> {
        [Strength::Strong, Strength::Weak].into_iter().find_map(|strength| {
            let table = TABLES[strength as usize].lock();
            // Chunks are taken at rising addresses.
            let after = table.chunks.partition_point(|chunk| chunk.address() as usize <= address);
            let chunk = *table.chunks[..after].last()?;
            Some((Root(chunk.at((address - chunk.address() as usize) / size_of::<u32>())?), strength))
        })
    }

    /// Gives the cell back. `strength` is the one that it was made with, and no copy of the root is used again.
    pub fn release(self, strength: Strength) {
        self.0.store(0, Ordering::Relaxed);
        TABLES[strength as usize].lock().free.push(self);
    }

    pub(crate) fn strong_chunks() -> Vec<MetaSlice<AtomicU32>> {
        TABLES[Strength::Strong as usize].lock().chunks.clone()
    }

    /// Takes on those of the boot image, before any root is made.
    pub(crate) fn adopt_strong_chunks(chunks: &[MetaSlice<AtomicU32>]) {
        TABLES[Strength::Strong as usize].lock().chunks.extend(chunks);
    }

    pub fn address(self) -> u32 {
        self.0.id()
    }

    fn slot(self) -> Slot {
        Slot::from_address(self.0.address())
    }

    /// Where the object is now. Stale after the next safepoint.
    #[inline]
    pub fn raw(self) -> Option<ObjectRef> {
        self.slot().load()
    }

    pub fn get(self, thread: &mut Thread) -> Option<Handle> {
        self.raw().map(|object| thread.handle(object))
    }

    pub fn set(self, thread: &mut Thread, object: impl Into<Option<Handle>>) {
        thread.mutator.write(self.slot(), object.into().map(Handle::raw));
    }
}

pub fn for_each_root(strength: Strength, mut visit: impl FnMut(Slot)) {
    let table = TABLES[strength as usize].lock();
    for root in table.chunks.iter().flat_map(|chunk| chunk.ids()).map(Root).filter(|root| root.raw().is_some()) {
        visit(root.slot());
    }
}
