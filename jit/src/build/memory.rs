//! Loads and stores, and remembering what memory holds so that it need not be read again.

use rjvm_classfile::{BasicType, Kind};
use smallvec::SmallVec;

use super::Builder;
use crate::ir::{Access, Base, Op, Region, Value};
use crate::passes::HOT_ESCAPE;
use crate::{Effect, Ordering};

/// These bound the cost of copying a path, and the registers that remembered values take.
const CAPACITY: usize = 24;
const PRIVATE_CAPACITY: usize = 6;

/// Fields, statics and array elements whose values are known on a path.
#[derive(Clone, Default)]
pub struct Memory {
    cells: Vec<(Cell, Value)>,
    private: SmallVec<[Private; 2]>,
    /// Escape analysis has a state since which only new objects have been changed.
    has_checkpoint: bool,
}

/// A new object that only its own node refers to, so that nothing else can change it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Private {
    object: Value,
    /// Whatever is not among the cells is still zero.
    is_complete: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    access: Access,
    base: Value,
    index: Option<Value>,
    /// It has no index, or a constant one.
    is_fixed: bool,
}

impl Memory {
    /// Keeps what holds on the other path too, which passes `passed` to the merge.
    pub fn intersect(&mut self, other: &Memory, passed: &[Value]) {
        self.private.retain(|mine| {
            let theirs = other.private(mine.object).filter(|_| !passed.contains(&mine.object));
            let only_theirs = |entry: &(Cell, Value)| entry.0.base == mine.object && !self.cells.contains(entry);
            mine.is_complete &= theirs.is_some_and(|theirs| theirs.is_complete) && !other.cells.iter().any(only_theirs);
            theirs.is_some()
        });
        self.forget(|entry| !other.cells.contains(entry));
        self.has_checkpoint = false;
    }

    /// Notes what a new node does to the privacy of its arguments.
    pub fn note_uses(&mut self, op: Op, args: &[Value]) {
        use Op::*;
        if !matches!(op, Load(_) | ClassOf | Compare(_) | Guard(..) | Branch(_) | MonitorEnter | MonitorExit) {
            self.private.retain(|private| !args.contains(&private.object));
        }
    }

    fn private(&self, object: Value) -> Option<Private> {
        self.private.iter().copied().find(|private| private.object == object)
    }

    fn forget(&mut self, mut is_lost: impl FnMut(&(Cell, Value)) -> bool) {
        for (cell, _) in self.cells.extract_if(.., |entry| is_lost(entry)) {
            self.private.iter_mut().filter(|it| it.object == cell.base).for_each(|it| it.is_complete = false);
        }
    }

    fn forget_shared(&mut self) {
        self.cells.retain(|entry| self.private.iter().any(|private| private.object == entry.0.base));
    }

    fn remember(&mut self, cell: Cell, value: Value) {
        if self.cells.len() == CAPACITY {
            let oldest = self.cells[0];
            self.forget(|entry| *entry == oldest);
        }
        self.cells.push((cell, value));
    }
}

impl Builder<'_> {
    /// Notes an effect that may have changed any memory, or made another thread's changes visible.
    pub(super) fn clobber_memory(&mut self) {
        self.path.memory.forget_shared();
        self.path.memory.has_checkpoint = false;
        self.path.guard_state = None;
    }

    /// Notes what the call just added may have changed.
    pub(super) fn note_effect(&mut self, effect: Effect) {
        match effect {
            Effect::Pure | Effect::Reads => {}
            Effect::Writes => {
                let is_primitive = |region| matches!(region, Region::Elements(ty) if ty != BasicType::Reference);
                self.path.memory.forget(|entry| is_primitive(entry.0.access.region));
                self.path.memory.has_checkpoint = false;
                self.path.guard_state = None;
            }
            Effect::Any => self.clobber_memory(),
        }
    }

    /// Notes an object that was just allocated, all zero.
    pub(super) fn note_private(&mut self, object: Value) {
        let private = &mut self.path.memory.private;
        if private.len() == PRIVATE_CAPACITY {
            private.remove(0);
        }
        private.push(Private { object, is_complete: true });
    }

    /// An object that is stored somewhere is removable only as long as its holder is.
    pub(super) fn note_plain_escapes(&mut self, op: Op, args: &[Value]) {
        let escaping = match op {
            Op::Call(_) => args,
            Op::Store(access) => &args[access.address_args()..],
            _ => return,
        };
        let frequency = self.path.frequency;
        self.removable_objects.retain(|(object, made)| frequency < HOT_ESCAPE * made || !escaping.contains(object));
    }

    /// Escape analysis may move an allocation to wherever the object is first needed, and must find a state there.
    pub(super) fn checkpoint(&mut self) {
        if !self.removable_objects.is_empty() && !std::mem::replace(&mut self.path.memory.has_checkpoint, true) {
            let state = self.guard_state();
            self.append(Op::Checkpoint, Kind::Top, &[], Some(state));
        }
    }

    /// Loads from a place that may alias anything.
    pub(super) fn load(&mut self, access: Access, address: &[Value]) -> Value {
        if access.ordering != Ordering::Plain {
            self.path.memory.forget_shared();
        }
        self.append(Op::Load(access), access.ty.kind(), address, None)
    }

    /// Stores to a place that may alias anything.
    pub(super) fn store(&mut self, access: Access, address: &[Value], value: Value) {
        self.append(Op::Store(access), Kind::Top, &store_args(address, value), None);
        self.clobber_memory();
    }

    fn cell(&self, access: Access, address: &[Value]) -> Cell {
        let index = address.get(1).copied();
        Cell { access, base: address[0], index, is_fixed: index.is_none_or(|it| self.graph.integer(it).is_some()) }
    }

    /// What a resolved field or an array element is known to hold.
    pub(super) fn known_variable(&mut self, access: Access, address: &[Value]) -> Option<Value> {
        let (cell, memory) = (self.cell(access, address), &self.path.memory);
        if let Some(&(_, known)) = memory.cells.iter().find(|entry| entry.0 == cell) {
            return Some(known);
        }
        let is_zero = cell.is_fixed && access.ordering == Ordering::Plain && memory.private(cell.base)?.is_complete;
        is_zero.then(|| self.zero(access.ty.kind()))
    }

    /// Loads a resolved field or an array element. Returns also whether the load is new.
    pub(super) fn load_variable(&mut self, access: Access, address: &[Value]) -> (Value, bool) {
        if let Some(known) = self.known_variable(access, address) {
            return (known, false);
        }
        let value = self.load(access, address);
        if access.ordering == Ordering::Plain {
            self.remember_variable(access, address, value);
        }
        (value, true)
    }

    pub(super) fn remember_variable(&mut self, access: Access, address: &[Value], value: Value) {
        let cell = self.cell(access, address);
        self.path.memory.cells.retain(|entry| entry.0 != cell);
        self.path.memory.remember(cell, value);
    }

    /// Stores to a resolved field or an array element.
    pub(super) fn store_variable(&mut self, access: Access, address: &[Value], value: Value) {
        let is_private = self.path.memory.private(address[0]).is_some();
        // No other thread can tell how a store to a private object is ordered, and it is published by a later one.
        let plain = access.ordered(Ordering::Plain);
        if access != plain && !is_private {
            return self.store(access, address, value);
        }
        if is_private && self.known_variable(plain, address) == Some(value) {
            return;
        }
        let cell = self.cell(plain, address);
        self.path.memory.note_uses(Op::Store(plain), &[value]);
        self.place(Op::Store(plain), Kind::Top, &store_args(address, value), None);
        self.path.guard_state = None;

        let (graph, memory) = (&self.graph, &mut self.path.memory);
        let is_new = |object: Value| matches!(graph.nodes[object].op, Op::New(_) | Op::NewArray(_));
        let private = memory.private.clone();
        let is_private = |object: Value| private.iter().any(|private| private.object == object);
        // Fields are told apart by offset and type, elements by type, and statics by their symbols.
        let may_alias = |other: Cell| match other.base == cell.base {
            _ if other.access != plain || other.is_fixed && cell.is_fixed && other.index != cell.index => false,
            true => true,
            false if is_private(cell.base) || is_private(other.base) => false,
            false => access.base == Base::Object && !(is_new(cell.base) && is_new(other.base)),
        };
        memory.cells.retain(|entry| entry.0 != cell);
        memory.forget(|entry| may_alias(entry.0));
        memory.private.iter_mut().filter(|it| it.object == cell.base).for_each(|it| it.is_complete &= cell.is_fixed);
        memory.has_checkpoint &= is_new(cell.base);
        let as_loaded = self.narrow(value, access.ty);
        self.path.memory.remember(cell, as_loaded);
    }
}

fn store_args(address: &[Value], value: Value) -> SmallVec<[Value; 3]> {
    address.iter().copied().chain([value]).collect()
}
