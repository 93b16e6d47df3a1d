//! One installed compilation, and finding it from an address in it.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::CODE_RANGE;
use rjvm_jit_compiler::{NULL_PAGE_SIZE, Safepoint, SafepointTable, SavedRegister};
use serde::{Deserialize, Serialize};

use super::call_sites::Site;
use super::queue::Task;
use super::retention::Retention;
use crate::code_heap::{self, ALIGNMENT};
use crate::metadata::{Field, Meta, MetaCell, Method, Slab};
use crate::unloading::{Cohort, Keeper, Role, pressure};

pub(crate) type Code = Meta<CodeData>;

/// Holds what describes code, and the cells that code writes: a store into the code heap would flush the pipeline.
static SLAB: Slab = Slab::new();

const GRANULES: usize = (CODE_RANGE.end - CODE_RANGE.start) / ALIGNMENT;

/// The code that each granule of the code heap belongs to. Only the pages in use are ever touched.
static OWNERS: [MetaCell<CodeData>; GRANULES] = [const { MetaCell::empty() }; GRANULES];

/// All that is not condemned.
static ALL: Mutex<Vec<Code>> = Mutex::new(Vec::new());

#[repr(u8)]
#[derive(Clone, Copy)]
pub(super) enum State {
    InUse,
    /// Nothing enters it any more, but its frames run on.
    Retired,
    /// A fact that it relies on is false. Each of its frames is deoptimised as soon as control comes back to it.
    Invalid,
    /// It has no frames either, and is about to be freed.
    Condemned,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Grade {
    /// Made quickly, and so that a later run can install it at the method's first calls. It counts its use.
    Provisional,
    Full,
}

/// The words that a piece of code reads and writes outside itself.
pub(super) struct Cells {
    pub address: u32,
    size: u32,
}

impl Cells {
    pub fn new(size: usize) -> Self {
        Self { address: if size == 0 { 0 } else { SLAB.take(size) as u32 }, size: size as u32 }
    }
}

impl Drop for Cells {
    fn drop(&mut self) {
        if self.size != 0 {
            // SAFETY: they are dropped with their code.
            unsafe { SLAB.give_back(self.address as usize, self.size as usize) };
        }
    }
}

#[repr(C)]
pub(crate) struct CodeData {
    /// Each of the code's frames holds it.
    pub keeper: Keeper,
    pub(super) task: Task,
    pub(super) grade: Grade,
    /// It comes from an earlier run, or rests on a profile that does.
    pub(super) is_inherited: AtomicBool,
    /// Its place in the order of compilations, from 1. 0 for code from the cache.
    pub(super) number: u32,
    pub(super) start: u32,
    pub(super) size: u32,
    pub(super) frame_size: u32,
    pub(super) saved_registers: Box<[SavedRegister]>,
    pub(super) safepoints: SafepointTable,
    /// In the order of their addresses.
    pub(super) sites: Box<[Site]>,
    pub(super) inlined: Box<[Method]>,
    /// The static fields whose values it has built in.
    pub(super) folded: Box<[Field]>,
    /// The same method's previous compilation for a loop.
    pub(super) earlier_loop: MetaCell<CodeData>,
    /// How often a frame left for the interpreter though no guess was wrong.
    pub(super) harmless_exits: AtomicU32,
    pub(super) state: AtomicU8,
    /// See [`eviction`](super::eviction).
    pub(super) is_asleep: AtomicBool,
    pub(super) retention: Retention,
    pub(super) _cells: Cells,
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
    pub(super) fn register(data: impl FnOnce(Keeper) -> CodeData) -> Code {
        let address = SLAB.take(size_of::<CodeData>());
        // SAFETY: the block was just set aside.
        let code = unsafe {
            (address as *mut CodeData).write(data(Keeper::new(address, Role::Code)));
            Code::from_valid_id(address as u32)
        };
        code.owners().iter().for_each(|owner| owner.set(code));
        ALL.lock().push(code);
        code
    }

    fn owners(self) -> &'static [MetaCell<CodeData>] {
        // The last call may return to the very end.
        &OWNERS[granule(self.start as usize)..=granule((self.start + self.size) as usize)]
    }

    /// Takes code off the list of all.
    pub(super) fn extract(is_wanted: impl Fn(Code) -> bool) -> Vec<Code> {
        ALL.lock().extract_if(.., |code| is_wanted(*code)).collect()
    }

    /// # Safety
    /// It is condemned, and no table or thread has it any more.
    pub(crate) unsafe fn free(self) {
        self.owners().iter().for_each(MetaCell::clear);
        let thunks = self.sites.iter().filter_map(Site::own_thunk);
        // SAFETY: by the caller's word. Only this code went through those thunks.
        unsafe {
            thunks.chain([self.start]).for_each(|block| code_heap::free(block));
            (self.address() as *mut CodeData).drop_in_place();
            SLAB.give_back(self.address(), size_of::<CodeData>());
        }
    }

    /// Of the classes that it mentions, and the versions whose bodies it contains.
    pub(crate) fn cohorts(self) -> impl Iterator<Item = Cohort> {
        self.data().retention.cohorts.iter().copied()
    }

    pub(crate) fn own_cohort(self) -> Option<Cohort> {
        self.task.body.pool.cohort()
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
        Self::if_containing(address).expect("the address is in compiled code")
    }

    /// `None` for a stub.
    #[inline]
    pub(super) fn if_containing(address: usize) -> Option<Code> {
        OWNERS[granule(address)].get()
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
        self.state.load(Ordering::Acquire) >= State::Invalid as u8
    }

    pub(super) fn is_condemned(self) -> bool {
        self.state.load(Ordering::Acquire) == State::Condemned as u8
    }

    /// Moves it on to a later state, and says whether it was not there yet.
    pub(super) fn advance_to(self, state: State) -> bool {
        let before = self.state.fetch_max(state as u8, Ordering::AcqRel);
        if before == State::InUse as u8 {
            pressure::add(self.size as usize);
        }
        before < state as u8
    }
}

impl fmt::Display for CodeData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grade = if self.grade == Grade::Provisional { " (provisional)" } else { "" };
        write!(f, "#{} {}{grade}", self.number, self.task)
    }
}
