//! One installed compilation, and finding it from an address in it.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::CODE_RANGE;
use rjvm_jit_compiler::{NULL_PAGE_SIZE, Safepoint, SafepointTable, SavedRegister};
use serde::{Deserialize, Serialize};

use super::call_sites::Site;
use super::queue::Task;
use crate::code_heap::ALIGNMENT;
use crate::metadata::{Arena, Field, Meta, MetaCell, Method};

pub(super) type Code = Meta<CodeData>;

/// Holds what describes code, and the cells that code writes: a store into the code heap would flush the pipeline.
pub(super) static ARENA: Arena = Arena::new();

const GRANULES: usize = (CODE_RANGE.end - CODE_RANGE.start) / ALIGNMENT;

/// The code that each granule of the code heap belongs to. Only the pages in use are ever touched.
static OWNERS: [MetaCell<CodeData>; GRANULES] = [const { MetaCell::empty() }; GRANULES];

static ALL: Mutex<Vec<Code>> = Mutex::new(Vec::new());

#[repr(u8)]
#[derive(Clone, Copy)]
pub(super) enum State {
    InUse,
    /// Nothing enters it any more, but its frames run on.
    Retired,
    /// A fact that it relies on is false. Each of its frames is deoptimised as soon as control comes back to it.
    Invalid,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Tier {
    /// Made quickly, and so that a later run can install it at the method's first calls. It counts its use.
    Provisional,
    Full,
}

pub(super) struct CodeData {
    pub task: Task,
    pub tier: Tier,
    /// It comes from an earlier run, or rests on a profile that does.
    pub is_inherited: AtomicBool,
    /// Its place in the order of compilations, from 1. 0 for code from the cache.
    pub number: u32,
    pub start: u32,
    pub size: u32,
    pub frame_size: u32,
    pub saved_registers: Box<[SavedRegister]>,
    pub safepoints: SafepointTable,
    /// In the order of their addresses.
    pub sites: Box<[Site]>,
    pub inlined: Box<[Method]>,
    /// The static fields whose values it has built in.
    pub folded: Box<[Field]>,
    /// The same method's previous compilation for a loop.
    pub earlier_loop: Option<Code>,
    /// How often a frame left for the interpreter though no guess was wrong.
    pub harmless_exits: AtomicU32,
    pub state: AtomicU8,
}

fn granule(address: usize) -> usize {
    (address - CODE_RANGE.start) / ALIGNMENT
}

/// For a signal handler: where compiled code goes on if its instruction at `pc` has faulted at `address` as a null check.
pub fn after_null_fault(pc: usize, address: usize) -> Option<usize> {
    let is_candidate = address < NULL_PAGE_SIZE as usize && CODE_RANGE.contains(&pc);
    let code = is_candidate.then(|| OWNERS[granule(pc)].get())??;
    Some((code.start + code.safepoints.after_null_fault(pc as u32 - code.start)?) as usize)
}

impl Code {
    pub(super) fn register(data: CodeData) -> Code {
        let code = ARENA.add(data);
        // The last call may return to the very end.
        let granules = granule(code.start as usize)..=granule((code.start + code.size) as usize);
        OWNERS[granules].iter().for_each(|owner| owner.set(code));
        ALL.lock().push(code);
        code
    }

    /// Whatever its state: invalid code may still have frames.
    pub(super) fn all() -> Vec<Code> {
        ALL.lock().clone()
    }

    /// The methods whose bodies it contains.
    pub(super) fn methods(self) -> impl Iterator<Item = Method> {
        self.data().inlined.iter().copied().chain([self.task.body.method])
    }

    #[inline]
    pub(super) fn containing(address: usize) -> Code {
        OWNERS[granule(address)].get().expect("the address is in compiled code")
    }

    #[inline]
    pub(super) fn safepoint(self, return_address: usize) -> Safepoint<'static> {
        let offset = return_address as u32 - self.start;
        self.data().safepoints.find(offset).unwrap_or_else(|| panic!("{self} has no safepoint at offset {offset}"))
    }

    pub(super) fn is_in_use(self) -> bool {
        self.state.load(Ordering::Acquire) == State::InUse as u8
    }

    pub(super) fn is_invalid(self) -> bool {
        self.state.load(Ordering::Acquire) == State::Invalid as u8
    }

    /// Moves it on to a later state, and says whether it was not there yet.
    pub(super) fn advance_to(self, state: State) -> bool {
        self.state.fetch_max(state as u8, Ordering::AcqRel) < state as u8
    }
}

impl fmt::Display for CodeData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tier = if self.tier == Tier::Provisional { " (provisional)" } else { "" };
        write!(f, "#{} {}{tier}", self.number, self.task)
    }
}
