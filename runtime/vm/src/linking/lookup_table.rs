//! Each class's cache of answers that take a search: the method that it selects for an interface's method, and whether
//! it is a subtype of a type outside its display. It is filled on demand, so a class pays only for what is used.

use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::metadata::Arena;

/// Classes and methods are aligned to this many bits.
pub const KEY_SHIFT: u32 = 6;
const SMALLEST: usize = 4;
/// The table grows to part colliding keys until it is this many times larger than its contents.
const SPARSEST: usize = 16;

static WRITING: Mutex<()> = Mutex::new(());

/// The address of the entries in the low half, and the mask of their indices in the high half. An entry has its key in
/// the low half and its answer in the high half. Generated code probes once, at `key >> KEY_SHIFT & mask`.
#[repr(transparent)]
pub struct LookupTable(AtomicU64);

impl Default for LookupTable {
    fn default() -> Self {
        static EMPTY: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
        let address = *EMPTY.get_or_init(|| (Arena::new().zeroed(size_of::<[u64; 2]>(), 8) + size_of::<u64>()) as u32);
        Self(AtomicU64::new(address.into()))
    }
}

/// The entries in the order in which `key` probes them.
#[inline]
fn probe(entries: &[AtomicU64], key: u32) -> impl Iterator<Item = &AtomicU64> {
    (0..entries.len()).map(move |step| &entries[((key >> KEY_SHIFT) as usize + step) & (entries.len() - 1)])
}

fn put(entries: &[AtomicU64], entry: u64) {
    let vacant = probe(entries, entry as u32).find(|cell| cell.load(Ordering::Relaxed) == 0);
    vacant.expect("the table is at most half full").store(entry, Ordering::Release);
}

impl LookupTable {
    #[inline]
    fn entries(&self) -> &[AtomicU64] {
        let word = self.0.load(Ordering::Acquire);
        // SAFETY: the word describes entries in an arena, which outlives the table.
        unsafe { std::slice::from_raw_parts(word as u32 as usize as *const AtomicU64, (word >> 32) as usize + 1) }
    }

    #[inline]
    pub fn get(&self, key: u32) -> Option<u32> {
        let filled =
            probe(self.entries(), key).map(|cell| cell.load(Ordering::Acquire)).take_while(|&entry| entry != 0);
        filled.filter(|&entry| entry as u32 == key).map(|entry| (entry >> 32) as u32).next()
    }

    pub(crate) fn insert(&self, arena: &Arena, key: u32, answer: u32) {
        let _guard = WRITING.lock();
        if self.get(key).is_some() {
            return;
        }
        let (current, new) = (self.entries(), u64::from(answer) << 32 | u64::from(key));
        let count = self.count().load(Ordering::Relaxed) as usize + 1;
        let is_too_small = |size: usize, collides: bool| size < 2 * count || (collides && 2 * size <= SPARSEST * count);
        let collides = probe(current, key).next().is_some_and(|home| home.load(Ordering::Relaxed) != 0);
        if !is_too_small(current.len(), collides) {
            self.count().store(count as u64, Ordering::Relaxed);
            return put(current, new);
        }
        let old = current.iter().map(|cell| cell.load(Ordering::Relaxed)).filter(|&entry| entry != 0);
        let shares_home =
            |size: usize| old.clone().any(|entry| ((entry as u32 ^ key) >> KEY_SHIFT) as usize & (size - 1) == 0);
        let mut size = (2 * current.len()).max(SMALLEST);
        while is_too_small(size, shares_home(size)) {
            size *= 2;
        }
        let grown = arena.collect((0..size + 1).map(|cell| AtomicU64::new(if cell == 0 { count as u64 } else { 0 })));
        old.chain([new]).for_each(|entry| put(&grown[1..], entry));
        self.0.store((size as u64 - 1) << 32 | grown[1..].as_ptr() as u64, Ordering::Release);
    }

    /// The gaps may hide entries that collided with these. They are then entered again, as if for the first time.
    pub(crate) fn remove(&self, is_unwanted: impl Fn(u32) -> bool) {
        let _guard = WRITING.lock();
        let filled = self.entries().iter().filter(|cell| cell.load(Ordering::Relaxed) != 0);
        for cell in filled.filter(|cell| is_unwanted(cell.load(Ordering::Relaxed) as u32)) {
            cell.store(0, Ordering::Release);
            self.count().fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// How many entries are filled.
    fn count(&self) -> &AtomicU64 {
        // SAFETY: every table is allocated with this word before its entries.
        unsafe { &*((self.0.load(Ordering::Acquire) as u32 as usize - size_of::<u64>()) as *const AtomicU64) }
    }
}
