//! The address ranges that arenas take their chunks from.

use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::{
    GIB, HUGE_PAGE_SIZE, KIB, METADATA_RANGE, MIB, Mapping, PAGE_SIZE, Protection, reserve, reserve_anywhere,
};

use crate::free_space::FreeSpace;

/// Of a chunk's address and its size.
pub(crate) const CHUNK_ALIGNMENT: usize = 64;

/// Nothing needs a 32-bit id for a class file, so those lie outside the scarce metadata range.
const CLASS_FILE_SPACE: usize = 8 * GIB;

/// Most programs copy fewer class files than this, and are not worth a huge page that they would hardly use.
const FEW_CLASS_FILES: usize = 4 * MIB;

/// Metadata grows slowly, so the next huge page is backed only when this much of the present one is used.
const LATENESS: usize = 1536 * KIB;

/// A chunk this large is about to be filled, so one system call beats a fault for each of its pages.
const POPULATED_SIZE: usize = 16 * KIB;

/// A gap this large gives its pages back to the system.
const RELEASED_SIZE: usize = 256 * KIB;

static REGIONS: OnceLock<[Region; 2]> = OnceLock::new();

pub(super) struct Region {
    memory: Mapping,
    used: AtomicUsize,
    /// Below `used`, and zeroed.
    gaps: Mutex<FreeSpace>,
    gap_bytes: AtomicUsize,
}

/// Before anything is put in an arena.
pub(crate) fn reserve_regions() -> io::Result<()> {
    let records = reserve(METADATA_RANGE, Protection::ReadWrite)?;
    let class_files = reserve_anywhere(CLASS_FILE_SPACE, Protection::ReadWrite)?;
    REGIONS.get_or_init(|| [Region::new(records, 0), Region::new(class_files, FEW_CLASS_FILES)]);
    Ok(())
}

pub(super) fn records() -> &'static Region {
    &REGIONS.get().expect("the regions are reserved first")[0]
}

pub(super) fn class_files() -> &'static Region {
    &REGIONS.get().expect("the regions are reserved first")[1]
}

/// The part of the metadata range that arenas have taken, while no other thread uses it.
pub(crate) fn used_range() -> &'static [u8] {
    // SAFETY: it is mapped for good.
    unsafe { std::slice::from_raw_parts(records().memory.start() as *const u8, records().used()) }
}

/// Lets `fill` write the first `size` bytes of the metadata range, if no arena has taken any. They stay if it succeeds.
pub(crate) fn fill_range<T>(size: usize, fill: impl FnOnce(&mut [u8]) -> Option<T>) -> Option<T> {
    let Region { memory, used, .. } =
        Some(records()).filter(|it| it.used() == 0 && size < it.memory.range().len() / 2)?;
    let pages = memory.start()..memory.start() + size.next_multiple_of(PAGE_SIZE);
    // SAFETY: the memory is mapped, and nothing else uses it.
    let outcome = fill(unsafe { std::slice::from_raw_parts_mut(memory.start() as *mut u8, size) });
    match outcome {
        Some(_) => used.store(pages.len(), Ordering::Relaxed),
        None => memory.release(pages),
    }
    outcome
}

impl Region {
    fn new(memory: Mapping, in_small_pages: usize) -> Self {
        memory.prefer_huge_pages((memory.start() + in_small_pages).next_multiple_of(HUGE_PAGE_SIZE)..memory.end());
        Self { memory, used: 0.into(), gaps: Mutex::new(FreeSpace::new()), gap_bytes: 0.into() }
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// Without what has been given back.
    pub fn in_use(&self) -> usize {
        self.used().saturating_sub(self.gap_bytes.load(Ordering::Relaxed))
    }

    /// Zeroed memory.
    pub fn take(&self, size: usize) -> usize {
        let address = self.take_from_gap(size).unwrap_or_else(|| self.grow(size));
        if size >= POPULATED_SIZE {
            self.memory.populate(address / PAGE_SIZE * PAGE_SIZE..(address + size).next_multiple_of(PAGE_SIZE));
        }
        address
    }

    fn take_from_gap(&self, size: usize) -> Option<usize> {
        let address = (self.gap_bytes.load(Ordering::Relaxed) >= size).then(|| self.gaps.lock().take(size))??;
        self.gap_bytes.fetch_sub(size, Ordering::Relaxed);
        Some(address)
    }

    fn grow(&self, size: usize) -> usize {
        let address = self.memory.start() + self.used.fetch_add(size, Ordering::Relaxed);
        if address + size > self.memory.end() {
            crate::fatal(format_args!("class metadata has filled its {} MiB", self.memory.range().len() / MIB));
        }
        self.memory.note_growth(address - LATENESS..address + size - LATENESS);
        address
    }

    /// # Safety
    /// They were taken from this region, and are not used again.
    pub unsafe fn give_back(&self, mut chunks: Vec<Range<usize>>) {
        chunks.sort_unstable_by_key(|chunk| chunk.start);
        // A limit keeps the lock's holds short.
        chunks.dedup_by(|next, run| {
            let continues = run.end == next.start && run.len() < MIB;
            run.end = if continues { next.end } else { run.end };
            continues
        });
        let mut may_have_huge_pages = true;
        for run in chunks {
            let mut gaps = self.gaps.lock();
            let gap = gaps.add(run.clone());
            let (below, above) = (|at: usize| at / PAGE_SIZE * PAGE_SIZE, |at: usize| at.next_multiple_of(PAGE_SIZE));
            let pages = below(run.start).max(above(gap.start))..above(run.end).min(below(gap.end));
            let is_released = gap.len() >= RELEASED_SIZE && !pages.is_empty();
            let kept = if is_released { [run.start..pages.start, pages.end..run.end] } else { [run.clone(), 0..0] };
            for part in kept.into_iter().filter(|part| !part.is_empty()) {
                // SAFETY: by the caller's word, and no thread can take it before the lock is free.
                unsafe { (part.start as *mut u8).write_bytes(0, part.len()) };
            }
            if is_released && std::mem::take(&mut may_have_huge_pages) {
                // The kernel would otherwise fill the gaps again, to make huge pages of them.
                let start = self.memory.start();
                let end = (start + self.used()).next_multiple_of(HUGE_PAGE_SIZE).min(self.memory.end());
                self.memory.avoid_huge_pages(start..end);
            }
            if is_released {
                self.memory.release(pages);
            }
            self.gap_bytes.fetch_add(run.len(), Ordering::Relaxed);
        }
    }
}
