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
        let address = *EMPTY.get_or_init(|| Arena::new().zeroed(size_of::<u64>(), 8) as u32);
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
        // SAFETY: the word describes entries in an arena, which are never reused.
        unsafe { std::slice::from_raw_parts(word as u32 as usize as *const AtomicU64, (word >> 32) as usize + 1) }
    }

    #[inline]
    pub fn get(&self, key: u32) -> Option<u32> {
        let filled = probe(self.entries(), key).map(|cell| cell.load(Ordering::Acquire)).take_while(|&entry| entry != 0);
        filled.filter(|&entry| entry as u32 == key).map(|entry| (entry >> 32) as u32).next()
    }

    pub(crate) fn insert(&self, arena: &Arena, key: u32, answer: u32) {
        let _guard = WRITING.lock();
        if self.get(key).is_some() {
            return;
        }
        let (current, new) = (self.entries(), u64::from(answer) << 32 | u64::from(key));
        let all: Vec<u64> = current.iter().map(|cell| cell.load(Ordering::Relaxed)).filter(|&entry| entry != 0).chain([new]).collect();
        let collides = |size: usize| {
            let home = |entry: u64| (entry as u32 >> KEY_SHIFT) as usize & (size - 1);
            all.iter().any(|&other| other != new && home(other) == home(new))
        };
        let mut size = current.len().max(SMALLEST);
        while size < 2 * all.len() || (collides(size) && 2 * size <= SPARSEST * all.len()) {
            size *= 2;
        }
        if size == current.len() {
            return put(current, new);
        }
        let grown = arena.collect((0..size).map(|_| AtomicU64::new(0)));
        all.iter().for_each(|&entry| put(&grown, entry));
        self.0.store((size as u64 - 1) << 32 | u64::from(grown.address()), Ordering::Release);
    }
}
