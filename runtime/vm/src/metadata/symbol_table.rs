//! The set of all symbols. The table of permanent ones lies in an arena, so the boot image has it, and a search of it
//! takes no lock. Leased ones are counted in a table apart.

use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashTable;
use hashbrown::hash_table::OccupiedEntry;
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
/// Held to fill a cell.
static STATE: Mutex<State> = Mutex::new(State { count: 0, leased: HashTable::new(), idle: Vec::new() });

struct State {
    /// How many cells are filled.
    count: usize,
    leased: HashTable<Leased>,
    /// Those that have been without a lease at some time since the last were taken.
    idle: Vec<Listing>,
}

#[derive(Clone, Copy)]
pub(super) struct Listing {
    pub hash: u32,
    pub id: u32,
}

struct Leased {
    listing: Listing,
    leases: u32,
    is_among_idle: bool,
}

impl State {
    fn entry(&mut self, hash: u32, is_wanted: impl Fn(u32) -> bool) -> Option<OccupiedEntry<'_, Leased>> {
        self.leased.find_entry(spread(hash), |it| it.listing.hash == hash && is_wanted(it.listing.id)).ok()
    }
}

/// That table wants all 64 bits to vary.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// The table as a boot image keeps it.
#[derive(Clone, Copy)]
pub(crate) struct Symbols {
    cells: Meta<Cells>,
    count: usize,
}

impl Symbols {
    pub fn current() -> Self {
        let state = STATE.lock();
        Self { cells: CELLS.get().expect("there are symbols"), count: state.count }
    }

    /// Before any symbol is made.
    pub fn adopt(self) {
        CELLS.set(self.cells);
        STATE.lock().count = self.count;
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

/// The permanent id with this hash that `is_wanted`.
#[inline]
pub(super) fn find(hash: u32, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
    let filled = probe(cells(), hash).map(|cell| cell.load(Ordering::Acquire)).take_while(|&entry| entry != 0);
    filled.filter(|&entry| (entry >> 32) as u32 == hash).map(|entry| entry as u32).find(|&id| is_wanted(id))
}

/// Permanent or not.
#[inline]
pub(super) fn find_any(hash: u32, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
    find(hash, &is_wanted).or_else(|| {
        let mut state = STATE.lock();
        state.entry(hash, &is_wanted).map(|entry| entry.get().listing.id).or_else(|| find(hash, &is_wanted))
    })
}

/// The id that `is_wanted`, which `make` gives if there is none, and whether a lease on it has been counted.
pub(super) fn lease(hash: u32, is_wanted: impl Fn(u32) -> bool, make: impl FnOnce() -> u32) -> (u32, bool) {
    let mut state = STATE.lock();
    if let Some(leased) = state.entry(hash, &is_wanted).map(OccupiedEntry::into_mut) {
        leased.leases += 1;
        return (leased.listing.id, true);
    }
    find(hash, is_wanted).map(|id| (id, false)).unwrap_or_else(|| {
        let leased = Leased { listing: Listing { hash, id: make() }, leases: 1, is_among_idle: false };
        (state.leased.insert_unique(spread(hash), leased, |it| spread(it.listing.hash)).get().listing.id, true)
    })
}

/// Ends a counted lease, whose symbol may have become permanent meanwhile.
pub(super) fn release(listing: Listing) {
    let mut state = STATE.lock();
    let Some(leased) = state.entry(listing.hash, |id| id == listing.id).map(OccupiedEntry::into_mut) else { return };
    leased.leases -= 1;
    if leased.leases == 0 && !std::mem::replace(&mut leased.is_among_idle, true) {
        state.idle.push(listing);
    }
}

pub(super) fn idle_count() -> usize {
    STATE.lock().idle.len()
}

/// Removes the symbols that have no lease.
pub(super) fn take_idle() -> Vec<u32> {
    let idle = std::mem::take(&mut STATE.lock().idle);
    let remove = |listing: Listing| {
        let mut state = STATE.lock();
        let mut entry = state.entry(listing.hash, |id| id == listing.id)?;
        entry.get_mut().is_among_idle = false;
        (entry.get().leases == 0).then(|| entry.remove().0.listing.id)
    };
    idle.into_iter().filter_map(remove).collect()
}

/// Makes the id that `is_wanted` permanent. `make` gives it if there is none.
pub(super) fn add(hash: u32, is_wanted: impl Fn(u32) -> bool, make: impl FnOnce(&Arena) -> u32) -> u32 {
    let mut state = STATE.lock();
    find(hash, &is_wanted).unwrap_or_else(|| {
        state.count += 1;
        if 4 * state.count > 3 * cells().len() {
            grow();
        }
        let id = state.entry(hash, is_wanted).map_or_else(|| make(&ARENA), |entry| entry.remove().0.listing.id);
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
