//! The set of all symbols. It lies in an arena, so the boot image has it, and finding a symbol takes no lock.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::prefetch;

use super::{Arena, Meta, MetaCell, MetaSlice};

/// Enough for the boot image, which therefore has no outgrown table in it.
const FIRST_SIZE: usize = 1 << 16;

/// Open-addressed. A cell is 0, or has a symbol's hash in its high half and its id in the low half, so neither a
/// mismatch nor growth reads a symbol.
type Cells = MetaSlice<AtomicU64>;

static ARENA: Arena = Arena::new();
static CELLS: MetaCell<Cells> = MetaCell::empty();
/// How many cells are filled. Held to fill one.
static COUNT: Mutex<usize> = Mutex::new(0);

/// The table as a boot image keeps it.
#[derive(Clone, Copy)]
pub(crate) struct Symbols {
    cells: Meta<Cells>,
    count: usize,
}

impl Symbols {
    pub fn current() -> Self {
        let count = COUNT.lock();
        Self { cells: CELLS.get().expect("there are symbols"), count: *count }
    }

    /// Before any symbol is made.
    pub fn adopt(self) {
        CELLS.set(self.cells);
        *COUNT.lock() = self.count;
    }
}

#[inline]
fn cells() -> &'static [AtomicU64] {
    CELLS.get().map_or(&[], |cells| cells.as_slice())
}

/// The cells in the order in which a hash probes them.
#[inline]
fn probe(cells: &[AtomicU64], hash: u32) -> impl Iterator<Item = &AtomicU64> {
    (0..cells.len()).map(move |step| &cells[(hash as usize + step) & (cells.len() - 1)])
}

fn put(cells: &[AtomicU64], entry: u64) {
    let vacant = probe(cells, (entry >> 32) as u32).find(|cell| cell.load(Ordering::Relaxed) == 0);
    vacant.expect("the table is never full").store(entry, Ordering::Release);
}

/// Starts fetching the memory that a search for this hash reads first.
#[inline]
pub(super) fn expect(hash: u32) {
    if let Some(home) = probe(cells(), hash).next() {
        prefetch(home.as_ptr().addr());
    }
}

/// The id with this hash that `is_wanted`.
#[inline]
pub(super) fn find(hash: u32, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
    let filled = probe(cells(), hash).map(|cell| cell.load(Ordering::Acquire)).take_while(|&entry| entry != 0);
    filled.filter(|&entry| (entry >> 32) as u32 == hash).map(|entry| entry as u32).find(|&id| is_wanted(id))
}

/// Enters the id that `make` gives, unless another thread has just entered one that `is_wanted`.
pub(super) fn add(hash: u32, is_wanted: impl Fn(u32) -> bool, make: impl FnOnce(&Arena) -> u32) -> u32 {
    let mut count = COUNT.lock();
    find(hash, is_wanted).unwrap_or_else(|| {
        *count += 1;
        if 4 * *count > 3 * cells().len() {
            grow();
        }
        let id = make(&ARENA);
        put(cells(), u64::from(hash) << 32 | u64::from(id));
        id
    })
}

#[cold]
fn grow() {
    let grown = ARENA.collect((0..FIRST_SIZE.max(2 * cells().len())).map(|_| AtomicU64::new(0)));
    let filled = cells().iter().map(|cell| cell.load(Ordering::Relaxed)).filter(|&entry| entry != 0);
    filled.for_each(|entry| put(&grown, entry));
    CELLS.set(ARENA.add(grown));
}
