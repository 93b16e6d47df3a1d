//! The counts and times that `--stats` prints.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::loading::Loader;
use crate::{compiled, footprint, unloading, vm};

pub struct Count(AtomicU64);

impl Count {
    pub const fn zero() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) static CLASSES_VERIFIED: Count = Count::zero();
pub(crate) static METHODS_TRANSLATED: Count = Count::zero();

/// Classes that came from class files, unloaded since or not.
pub fn classes_loaded() -> usize {
    let permanent = Loader::permanent().into_iter().flat_map(Loader::defined_classes);
    permanent.filter(|class| class.pool().is_some()).count() + unloading::classes_defined() as usize
}

pub fn report() {
    unloading::stop();
    let heap = vm().heap.statistics();
    let collections = |totals: rjvm_heap::CollectionTotals| format!("{} in {:.1?}", totals.count, totals.time);
    let kib = |bytes: usize| format!("{} KiB", bytes >> 10);
    let mut lines = vec![
        ("run time", format!("{:.1?}", vm().started.elapsed())),
        ("classes loaded", classes_loaded().to_string()),
        ("classes unloaded", unloading::classes_unloaded().to_string()),
        ("classes verified", CLASSES_VERIFIED.get().to_string()),
        ("methods translated", METHODS_TRANSLATED.get().to_string()),
    ];
    lines.push(("boot image", crate::boot_image::describe()));
    lines.extend(compiled::statistics());
    lines.extend(crate::cache::statistics());
    lines.extend([
        ("minor collections", collections(heap.minor)),
        ("markings", collections(heap.markings)),
        ("full collections", collections(heap.full)),
        ("heap in use", kib(heap.total().used)),
    ]);
    lines.extend(footprint::statistics().map(|(name, bytes)| (name, kib(bytes))));
    eprint!("{}", lines.iter().map(|(name, value)| format!("{name:<28}{value}\n")).collect::<String>());
}
