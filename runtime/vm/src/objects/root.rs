//! Roots: references that outlive any call, held by the VM, by compiled code or through JNI.
//!
//! Their cells lie outside the heap and are written through the barrier, so a minor collection never scans them.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_heap::{ObjectRef, Slot};

use super::Handle;
use crate::metadata::{Arena, Meta, MetaSlice};
use crate::threads::Thread;

/// In cells. Each chunk of a table is twice as large as the one before.
const SMALLEST_CHUNK: usize = 8;
const DOUBLINGS: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// Cleared by a full collection once nothing else holds the object.
    Weak,
}

#[derive(Default)]
pub(crate) struct RootTable {
    /// By address.
    chunks: Vec<MetaSlice<AtomicU32>>,
    free: Vec<Root>,
}

impl RootTable {
    pub fn take(&mut self, arena: &Arena) -> Root {
        if self.free.is_empty() {
            let chunk =
                arena.collect((0..SMALLEST_CHUNK << self.chunks.len().min(DOUBLINGS)).map(|_| AtomicU32::new(0)));
            self.chunks.insert(self.chunks.partition_point(|other| other.address() < chunk.address()), chunk);
            self.free.extend(chunk.ids().rev().map(Root));
        }
        self.free.pop().expect("the table was just extended")
    }

    pub fn give_back(&mut self, root: Root) {
        root.0.store(0, Ordering::Relaxed);
        self.free.push(root);
    }

    pub fn for_each_slot(&self, visit: impl FnMut(Slot)) {
        for_each_filled(&self.chunks, visit);
    }
}

fn for_each_filled(chunks: &[MetaSlice<AtomicU32>], visit: impl FnMut(Slot)) {
    let roots = chunks.iter().flat_map(|chunk| chunk.ids()).map(Root);
    roots.filter(|root| root.raw().is_some()).map(Root::slot).for_each(visit);
}

static ARENA: Arena = Arena::new();
static TABLES: [Mutex<RootTable>; 2] = [const { Mutex::new(RootTable { chunks: Vec::new(), free: Vec::new() }) }; 2];

/// A cell at a fixed 32-bit address that holds a reference or null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Root(pub(crate) Meta<AtomicU32>);

impl Root {
    pub fn new(thread: &mut Thread, object: impl Into<Option<Handle>>) -> Self {
        Self::with_strength(thread, object, Strength::Strong)
    }

    pub fn with_strength(thread: &mut Thread, object: impl Into<Option<Handle>>, strength: Strength) -> Self {
        let root = TABLES[strength as usize].lock().take(&ARENA);
        root.set(thread, object);
        root
    }

    /// The root whose cell is at `address`, and its strength.
    pub fn at(address: usize) -> Option<(Self, Strength)> {
        [Strength::Strong, Strength::Weak].into_iter().find_map(|strength| {
            let table = TABLES[strength as usize].lock();
            let after = table.chunks.partition_point(|chunk| chunk.address() as usize <= address);
            let chunk = *table.chunks[..after].last()?;
            Some((Root(chunk.at((address - chunk.address() as usize) / size_of::<u32>())?), strength))
        })
    }

    /// Gives the cell back. `strength` is the one that it was made with, and no copy of the root is used again.
    pub fn release(self, strength: Strength) {
        TABLES[strength as usize].lock().give_back(self);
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

/// Not those that cohorts hold. It holds no lock meanwhile, as marking may take long.
pub fn for_each_root(strength: Strength, visit: impl FnMut(Slot)) {
    let chunks = TABLES[strength as usize].lock().chunks.clone();
    for_each_filled(&chunks, visit);
}
