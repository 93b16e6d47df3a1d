//! Loads and stores, and remembering what memory holds so that it need not be read again.

use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::Builder;
use crate::Ordering;
use crate::ir::{Access, Base, Op, Value};

/// Bounds the cost of copying a path, and the registers that remembered values take.
const CAPACITY: usize = 12;

/// Fields, statics and array elements whose values are known on a path.
#[derive(Clone, Default)]
pub struct Memory(Vec<(Cell, Value)>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    access: Access,
    base: Value,
    index: Option<Value>,
}

impl Cell {
    fn new(access: Access, address: &[Value]) -> Cell {
        Cell { access, base: address[0], index: address.get(1).copied() }
    }

    /// Fields are told apart by offset and type, elements by type, and statics by their symbols.
    fn may_alias(self, other: Cell) -> bool {
        self.access == other.access && (self.access.base == Base::Object || self.base == other.base)
    }
}

impl Memory {
    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|entry| other.0.contains(entry));
    }

    fn remember(&mut self, cell: Cell, value: Value) {
        if self.0.len() == CAPACITY {
            self.0.remove(0);
        }
        self.0.push((cell, value));
    }
}

impl Builder<'_> {
    /// Notes an effect that may have changed any memory, or made another thread's changes visible.
    pub(super) fn clobber_memory(&mut self) {
        self.path.memory.0.clear();
        self.path.guard_state = None;
    }

    /// Loads from a place that may alias anything.
    pub(super) fn load(&mut self, access: Access, address: &[Value]) -> Value {
        if access.ordering != Ordering::Plain {
            self.path.memory.0.clear();
        }
        self.append(Op::Load(access), access.ty.kind(), address, None)
    }

    /// Stores to a place that may alias anything.
    pub(super) fn store(&mut self, access: Access, address: &[Value], value: Value) {
        self.append_store(access, address, value);
        self.clobber_memory();
    }

    /// Loads a resolved field or an array element. Returns also whether the load is new.
    pub(super) fn load_variable(&mut self, access: Access, address: &[Value]) -> (Value, bool) {
        let cell = Cell::new(access, address);
        if let Some(&(_, known)) = self.path.memory.0.iter().find(|entry| entry.0 == cell) {
            return (known, false);
        }
        let value = self.load(access, address);
        if access.ordering == Ordering::Plain {
            self.path.memory.remember(cell, value);
        }
        (value, true)
    }

    /// Stores to a resolved field or an array element.
    pub(super) fn store_variable(&mut self, access: Access, address: &[Value], value: Value) {
        if access.ordering != Ordering::Plain {
            return self.store(access, address, value);
        }
        let cell = Cell::new(access, address);
        self.append_store(access, address, value);
        self.path.guard_state = None;
        self.path.memory.0.retain(|entry| !entry.0.may_alias(cell));
        let as_loaded = self.narrow(value, access.ty);
        self.path.memory.remember(cell, as_loaded);
    }

    fn append_store(&mut self, access: Access, address: &[Value], value: Value) {
        let args: SmallVec<[Value; 3]> = address.iter().copied().chain([value]).collect();
        self.append(Op::Store(access), Kind::Top, &args, None);
    }
}
