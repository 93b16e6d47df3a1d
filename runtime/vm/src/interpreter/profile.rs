//! What the interpreter learns as it runs. It is kept in the instructions, from a method's first call on.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_classfile::Instruction as Bytecode;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Body;
use super::instruction::{Instruction, Op, SwitchCase, flag};
use crate::metadata::{Class, ClassData, Meta, MetaCell};
use crate::unloading::Dead;

/// A site's `y` is 0, the one class that it has seen, or this bit with the id of a [`ClassCounts`] (0 in tier 0).
const SEVERAL: u32 = 1;

const CLASSES: usize = rjvm_jit_compiler::SiteProfile::CLASSES;

/// Each time that this many more have found no row, the rarest class may lose its own.
const MISSES_PER_REVIEW: u32 = 32;

/// The bodies whose profiles have named a class that may be unloaded before them.
static OBSERVERS: Mutex<FxHashSet<Body>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));

/// A branch runs at most once for each call or turn. Its counts have 16 bits, and thousands may come between two looks.
const MAX_COUNTED_EVENTS: u32 = 48_000;

#[derive(Default)]
struct ClassCounts {
    rows: [(MetaCell<ClassData>, AtomicU32); CLASSES],
    others: AtomicU32,
}

/// What one bytecode has done. The only class of a site that has seen no other has a count of 1.
type SiteProfile = rjvm_jit_compiler::SiteProfile<Class>;

#[inline(always)]
pub(super) fn bump(count: &AtomicU32) {
    count.store(count.load(Ordering::Relaxed).saturating_add(1), Ordering::Relaxed);
}

/// The low half of `y` counts a branch's jumps, and the high half its falls.
#[inline(always)]
fn branch_count(branch: &Instruction, taken: bool) -> &AtomicU16 {
    // SAFETY: each half of the word is used only as a counter, and races merely lose counts.
    unsafe { AtomicU16::from_ptr(branch.y.as_ptr().cast::<u16>().add(usize::from(!taken))) }
}

#[inline(always)]
pub(super) fn count_branch(branch: &Instruction, taken: bool) {
    let count = branch_count(branch, taken);
    count.store(count.load(Ordering::Relaxed).saturating_add(1), Ordering::Relaxed);
}

/// None, unless it is a switch.
fn cases_of(site: &Instruction) -> &[SwitchCase] {
    // SAFETY: the instruction is a switch.
    if matches!(site.op(), Op::TableSwitch | Op::LookupSwitch) { unsafe { SwitchCase::all_of(site) } } else { &[] }
}

#[inline(always)]
pub(super) fn note_class(site: &Instruction, class: Class, body: impl FnOnce() -> Body) {
    if site.y() != class.id() {
        note_another_class(site, class, body());
    }
}

#[inline(never)]
fn note_another_class(site: &Instruction, class: Class, body: Body) {
    match site.y() {
        0 => site.y.store(body.observe(class).id(), Ordering::Relaxed),
        _ if !body.is_profiling() => site.y.store(SEVERAL, Ordering::Relaxed),
        seen => counts_of(seen).unwrap_or_else(|| start_counting(site, seen, body)).count(class, body),
    }
}

fn counts_of(seen: u32) -> Option<Meta<ClassCounts>> {
    // SAFETY: only the id of a `ClassCounts` is stored with that bit.
    (seen & SEVERAL != 0).then(|| unsafe { Meta::from_id(seen & !SEVERAL) }).flatten()
}

fn sole_class(seen: u32) -> Option<Class> {
    // SAFETY: without that bit, only the id of a class is stored.
    (seen & SEVERAL == 0).then(|| unsafe { Class::from_id(seen) }).flatten()
}

#[cold]
fn start_counting(site: &Instruction, seen: u32, body: Body) -> Meta<ClassCounts> {
    let counts = body.pool.arena().add(ClassCounts::default());
    if let Some(first) = sole_class(seen).filter(|class| !class.is_unloaded()) {
        // The site has seen only this class so far, in about as many runs as its method has had.
        counts.rows[0].0.set(first);
        counts.rows[0].1.store(body.calls.total().clamp(1, 64), Ordering::Relaxed);
    }
    site.y.store(counts.id() | SEVERAL, Ordering::Release);
    counts
}

impl ClassCounts {
    #[inline]
    fn count(&self, class: Class, body: Body) {
        let row =
            self.rows.iter().find(|(seen, _)| seen.get().unwrap_or_else(|| seen.publish(body.observe(class))) == class);
        bump(row.map_or(&self.others, |(_, count)| count));
        if row.is_none() && self.others.load(Ordering::Relaxed).is_multiple_of(MISSES_PER_REVIEW) {
            self.admit(class, body);
        }
    }

    /// The first classes to come need not be the common ones, and one that misses often is likely to be this one.
    #[cold]
    fn admit(&self, class: Class, body: Body) {
        let others = self.others.load(Ordering::Relaxed);
        let (seen, count) = self.rows.iter().min_by_key(|row| row.1.load(Ordering::Relaxed)).expect("there are rows");
        let rarest = count.load(Ordering::Relaxed);
        if rarest < others / 8 {
            seen.set(body.observe(class));
            count.store(others / 4, Ordering::Relaxed);
            self.others.store(others - others / 4 + rarest, Ordering::Relaxed);
        }
    }
}

impl Instruction {
    fn profiles_classes(&self) -> bool {
        self.op().slots() == 2 || matches!(self.op(), Op::CheckCast | Op::InstanceOf | Op::StoreReference)
    }
}

impl Body {
    /// The class is about to enter its profile.
    #[cold]
    fn observe(self, class: Class) -> Class {
        if class.may_die_before(&self.method.class) {
            OBSERVERS.lock().insert(self);
        }
        class
    }

    fn events(self) -> u32 {
        self.calls.total().saturating_add(self.loops.total())
    }

    fn counted_events(self) -> u32 {
        self.events().saturating_sub(self.forgotten.load(Ordering::Relaxed))
    }

    /// The number of calls that the counts of its branches stand for.
    pub fn profiled_calls(self) -> u32 {
        let counted = u64::from(self.calls.total()) * u64::from(self.counted_events());
        counted.div_ceil(self.events().max(1).into()) as u32
    }

    /// Halves all counts before one is full. While the method waits for the compiler, the rarer ways would otherwise
    /// catch up with the usual ones, and its loops would seem to have few turns.
    pub(crate) fn keep_counts_in_proportion(self) {
        let counted = self.counted_events();
        if counted < MAX_COUNTED_EVENTS {
            return;
        }
        self.forgotten.fetch_add(counted / 2, Ordering::Relaxed);
        for (_, site) in self.instructions_from(self.prologue.into()) {
            if site.op().is_conditional_branch() {
                for count in [true, false].map(|taken| branch_count(site, taken)) {
                    count.store(count.load(Ordering::Relaxed).div_ceil(2), Ordering::Relaxed);
                }
            }
            for SwitchCase { count, .. } in cases_of(site) {
                count.store(count.load(Ordering::Relaxed).div_ceil(2), Ordering::Relaxed);
            }
        }
    }

    pub fn site_profile(self, bci: u32) -> SiteProfile {
        self.instruction_for(bci).map_or(SiteProfile { reached: true, ..SiteProfile::default() }, Self::profile_of)
    }

    /// Of each bytecode that has an instruction of its own, in order.
    pub fn site_profiles(self) -> impl Iterator<Item = (u32, SiteProfile)> {
        let mut previous = None;
        let working = self.instructions_from(self.prologue.into()).filter(|(_, site)| site.does_the_work());
        let sites = working.map(move |(index, site)| (u32::from(self.bcis[index]), site));
        sites
            .filter(move |&(bci, _)| previous.replace(bci) != Some(bci))
            .map(|(bci, site)| (bci, Self::profile_of(site)))
    }

    fn profile_of(site: &Instruction) -> SiteProfile {
        let (op, y) = (site.op(), site.y.load(Ordering::Acquire));
        let mut profile = SiteProfile {
            reached: site.has(flag::REACHED),
            null_seen: site.has(flag::NULL_SEEN),
            threw: site.has(flag::THREW),
            ..SiteProfile::default()
        };
        if op.is_conditional_branch() {
            (profile.taken, profile.not_taken) = (y & 0xffff, y >> 16);
        } else if site.profiles_classes() {
            if let Some(counts) = counts_of(y) {
                profile.classes = counts
                    .rows
                    .each_ref()
                    .map(|(class, count)| Some((class.get()?, count.load(Ordering::Relaxed).max(1))));
                profile.other_classes = counts.others.load(Ordering::Relaxed);
            } else {
                profile.classes[0] = sole_class(y).map(|class| (class, 1));
                profile.other_classes = y & SEVERAL;
            }
        }
        profile
    }

    /// How often the switch at `bci` went to `target`, by any of its cases.
    pub fn switch_count(self, bci: u32, target: u32) -> u32 {
        let Some(code) = self.code().filter(|code| matches!(code.decode(bci).0, Bytecode::Switch(_))) else { return 0 };
        let switch = code.switch(bci);
        let targets = switch.cases().map(|(_, target)| target).chain([switch.default()]);
        let counts = self.case_counts(bci).zip(targets).filter(|&(_, to)| to == target);
        counts.fold(0, |total, (count, _)| total.saturating_add(count))
    }

    /// For a switch: how often each case was taken, and then the default.
    pub fn case_counts(self, bci: u32) -> impl Iterator<Item = u32> {
        self.instruction_for(bci).into_iter().flat_map(cases_of).map(|case| case.count.load(Ordering::Relaxed))
    }

    /// Whether the method's leaf has ever left a call to the method itself.
    pub fn leaf_has_declined(self) -> bool {
        self.instructions_from(1).next().is_some_and(|(_, leaf)| leaf.has(flag::DECLINED))
    }

    /// Where the handlers start that an exception has been tested against.
    pub fn reached_handlers(self) -> impl Iterator<Item = u32> {
        self.catches.as_slice().iter().filter(|it| it.reached.load(Ordering::Relaxed)).map(|it| it.handler.handler)
    }
}

pub(super) fn forget(dead: &Dead) {
    let mut observers = OBSERVERS.lock();
    observers.retain(|&body| !dead.has(body));
    let bodies = Vec::from_iter(observers.iter().copied());
    drop(observers);
    for (_, site) in bodies.iter().flat_map(|body| body.instructions_from(0)).filter(|(_, it)| it.profiles_classes()) {
        let seen = site.y.load(Ordering::Acquire);
        if sole_class(seen).is_some_and(|class| dead.has(class)) {
            let _ = site.y.compare_exchange(seen, 0, Ordering::Relaxed, Ordering::Relaxed);
        }
        for (class, count) in counts_of(seen).into_iter().flat_map(|counts| &counts.data().rows) {
            if class.get().is_some_and(|class| dead.has(class)) {
                count.store(0, Ordering::Relaxed);
                class.clear();
            }
        }
    }
}
