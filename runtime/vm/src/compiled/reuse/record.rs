//! The variants of code that a method has in the cache, and which of them this run has used up.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use parking_lot::Mutex;
use rjvm_jit_compiler::Bci;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::cache::{self, Key, Kind};
use crate::compiled::code::Grade;

/// A method keeps this many variants in all, and this many for each entry and grade.
const SLOTS: u8 = 8;
const MAX_ALIKE: usize = 2;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Variant {
    /// Part of its code's key. A new variant takes over a slot, so no code is left that nothing names.
    slot: u8,
    loop_entry: Option<Bci>,
    pub grade: Grade,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// How much a run has interpreted the method without finding the time to compile it.
    pub heat: u32,
    /// How often its provisional code has guessed wrongly. At a limit, the compiler stops guessing.
    pub wrong_guesses: u8,
    /// The newest first.
    variants: Vec<Variant>,
}

impl Variant {
    fn is(&self, loop_entry: Option<Bci>, grade: Grade) -> bool {
        (self.loop_entry, self.grade) == (loop_entry, grade)
    }
}

impl Record {
    pub fn has(&self, loop_entry: Option<Bci>, grade: Grade) -> bool {
        self.variants.iter().any(|variant| variant.is(loop_entry, grade))
    }
}

pub(in crate::compiled) struct Memory {
    key: Key,
    pub(super) record: Mutex<Record>,
    /// A bit for each slot whose code has been installed, is wrong for this run, or was made by it.
    used_up: AtomicU8,
    /// A thread is trying its variants.
    pub(super) is_busy: AtomicBool,
}

impl Memory {
    pub(super) fn new(key: Key, record: Record) -> Self {
        Self { key, record: Mutex::new(record), used_up: AtomicU8::new(0), is_busy: AtomicBool::new(false) }
    }

    pub(super) fn key_of(&self, variant: Variant) -> Key {
        Key::of(&(self.key, variant.slot))
    }

    /// The best first.
    pub(super) fn candidates(&self, loop_entry: Option<Bci>, least: Grade) -> SmallVec<[Variant; 4]> {
        let (record, used_up) = (self.record.lock(), self.used_up.load(Relaxed));
        let fits = |it: &Variant| it.loop_entry == loop_entry && it.grade >= least && used_up >> it.slot & 1 == 0;
        let mut candidates: SmallVec<[Variant; 4]> = record.variants.iter().copied().filter(fits).collect();
        candidates.sort_by_key(|variant| std::cmp::Reverse(variant.grade));
        candidates
    }

    pub(super) fn use_up(&self, variant: Variant) {
        self.used_up.fetch_or(1 << variant.slot, Relaxed);
    }

    /// The code that was last used has guessed wrongly. So would any that is older, and in later runs too.
    pub(super) fn drop_failed(&self, loop_entry: Option<Bci>, grade: Grade, heat: u32) {
        let (mut record, used_up, mut has_failed) = (self.record.lock(), self.used_up.load(Relaxed), false);
        record.variants.retain(|variant| {
            has_failed |= variant.is(loop_entry, grade) && used_up >> variant.slot & 1 != 0;
            !(has_failed && variant.is(loop_entry, grade))
        });
        if grade == Grade::Provisional {
            record.wrong_guesses = record.wrong_guesses.saturating_add(1);
            record.heat = record.heat.max(heat);
        }
    }

    /// Makes room for a new variant.
    pub(super) fn add(&self, loop_entry: Option<Bci>, grade: Grade) -> Variant {
        let Record { heat, variants, .. } = &mut *self.record.lock();
        let alike = (0..variants.len()).filter(|&index| variants[index].is(loop_entry, grade)).nth(MAX_ALIKE - 1);
        let free = (0..SLOTS).find(|&slot| variants.iter().all(|variant| variant.slot != slot));
        let slot = match (alike, free) {
            (None, Some(slot)) => slot,
            _ => variants.remove(alike.unwrap_or(variants.len() - 1)).slot,
        };
        let variant = Variant { slot, loop_entry, grade };
        variants.insert(0, variant);
        if grade == Grade::Provisional {
            *heat = 0;
        }
        self.use_up(variant);
        variant
    }

    pub(super) fn save(&self) {
        let record = self.record.lock();
        cache::save(Kind::Method, self.key, postcard::to_stdvec(&*record).expect("a vector has room"));
    }
}
