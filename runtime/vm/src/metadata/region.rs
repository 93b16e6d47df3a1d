//! The address ranges that arenas take their chunks from.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rjvm_heap::layout::{GIB, KIB, METADATA_RANGE, MIB, Mapping, PAGE_SIZE, Protection, reserve, reserve_anywhere};

/// Nothing needs a 32-bit id for a class file, so those lie outside the scarce metadata range.
const CLASS_FILE_SPACE: usize = 8 * GIB;

/// A chunk this large is about to be filled, so one system call beats a fault for each of its pages.
const POPULATED_SIZE: usize = 32 * KIB;

static REGIONS: OnceLock<[Region; 2]> = OnceLock::new();

pub(super) struct Region {
    memory: Mapping,
    used: AtomicUsize,
}

/// Before anything is put in an arena.
pub(crate) fn reserve_regions() -> io::Result<()> {
    let records = reserve(METADATA_RANGE, Protection::ReadWrite)?;
    let class_files = reserve_anywhere(CLASS_FILE_SPACE, Protection::ReadWrite)?;
    REGIONS.get_or_init(|| [records, class_files].map(Region::new));
    Ok(())
}

pub(super) fn records() -> &'static Region {
    &REGIONS.get().expect("the regions are reserved first")[0]
}

pub(super) fn class_files() -> &'static Region {
    &REGIONS.get().expect("the regions are reserved first")[1]
}

impl Region {
    fn new(memory: Mapping) -> Self {
        Self { memory, used: AtomicUsize::new(0) }
    }

    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    pub fn take(&self, size: usize) -> usize {
        let address = self.memory.start() + self.used.fetch_add(size, Ordering::Relaxed);
        if address + size > self.memory.end() {
            crate::fatal(format_args!("class metadata has filled its {} MiB", self.memory.range().len() / MIB));
        }
        if size >= POPULATED_SIZE {
            self.memory.populate(address / PAGE_SIZE * PAGE_SIZE..(address + size).next_multiple_of(PAGE_SIZE));
        }
        address
    }
}
