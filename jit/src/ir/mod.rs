//! The compiler's SSA form: blocks of nodes, with block parameters for phis.
//!
//! - Every instruction, terminators included, is a [`Node`]: an [`Op`], arguments, and perhaps a frame state. A pass
//!   that only follows uses needs no knowledge of operations.
//! - Constants and symbols are in no block. Everything else stays where it was put: a load depends on the guards
//!   before it only by its position.
//! - Only `Goto` leads to a block with several predecessors or with parameters, so no edge is critical.
//! - Allocation, locking and write barriers stay whole until lowering.

mod dominators;
mod edit;
mod fold;
pub mod kernel;
mod op;
mod origins;
mod text;
mod verify;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use dominators::Dominators;
pub use fold::{Emitter, Folded, width};
pub use op::{Access, AtomicOp, Base, BinaryOp, Callee, Op, Region, Test, UnaryOp, Writes, compare};

pub use self::origins::{Decision, Origins, Position, Verdict};
use crate::{Bci, ClassId, Constant, FieldId, MethodId, Resume, Shape};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(u32);
entity_impl!(State, "s");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    /// `Top` if it has no result. Class ids, method ids and other low addresses are ints.
    pub kind: Kind,
    pub args: Values,
    pub state: Option<State>,
}

#[derive(Default)]
pub struct BlockData {
    pub params: Values,
    /// The last one is the terminator.
    pub nodes: Vec<Value>,
    pub successors: SmallVec<[Block; 2]>,
    /// Filled in by [`Graph::compute_order`].
    pub predecessors: SmallVec<[Block; 2]>,
    /// The expected number of executions for each call of the method.
    pub frequency: f32,
    /// It runs far less often than the code around it.
    pub is_rare: bool,
}

impl BlockData {
    pub fn terminator(&self) -> Value {
        *self.nodes.last().expect("a block ends in a terminator")
    }

    pub fn is_cold(&self) -> bool {
        self.is_rare || self.frequency < 0.004
    }
}

/// What the interpreter would hold for one frame, inlined or not.
#[derive(Clone)]
pub struct FrameState {
    /// The caller's state, if this method is inlined.
    pub parent: Option<State>,
    pub method: MethodId,
    pub bci: Bci,
    pub resume: Resume,
    /// The live locals, then the stack, then the monitor, then the fields of `objects`.
    pub values: SmallVec<[Value; 6]>,
    /// The slot of each local in `values`.
    pub local_slots: SmallVec<[u16; 8]>,
    pub has_monitor: bool,
    /// A caller holds that lock, so it has not been taken again.
    pub is_lock_elided: bool,
    /// An exception here concerns this frame or a parent: it has a handler in range, or a lock to release.
    pub catches: bool,
    /// In an innermost state, the virtual objects that it and its parents can reach.
    pub objects: Vec<ObjectState>,
}

impl FrameState {
    /// The values of the frame itself, and those of the fields of `objects`.
    pub fn split_values(&self) -> (&[Value], &[Value]) {
        let fields: usize = self.objects.iter().map(|object| object.fields.len()).sum();
        self.values.split_at(self.values.len() - fields)
    }
}

/// An object that escape analysis has removed.
#[derive(Clone, PartialEq, Eq)]
pub struct ObjectState {
    pub id: u32,
    pub class: ClassId,
    pub shape: Shape,
    pub locks: u16,
    /// The offset, type and region of each field that has a value.
    pub fields: SmallVec<[(u32, BasicType, Region); 4]>,
}

/// The cases of a switch: each key with the index of its successor. Successor 0 is the default.
pub type SwitchCases = Vec<(i32, u32)>;

#[derive(Default)]
pub struct Graph {
    /// The instance fields whose offsets serve only to reach them, so that the code can be adapted to others.
    pub movable_fields: FxHashSet<FieldId>,
    /// The classes whose instance sizes are symbols.
    pub resizable_classes: FxHashSet<ClassId>,
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub states: PrimaryMap<State, FrameState>,
    pub switches: Vec<SwitchCases>,
    pub kernels: Vec<kernel::Kernel>,
    /// The kinds of the compiled code's own arguments.
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
    /// How many `Symbol::Cell`s are in use.
    pub cells: u32,
    /// The reachable blocks in reverse postorder. Filled in by [`Graph::compute_order`].
    pub order: Vec<Block>,
    pub origins: Origins,
    /// Each constant and symbol has one node.
    floating: FxHashMap<Op, Value>,
}

impl Graph {
    pub fn movable_field(&self, region: Region) -> Option<FieldId> {
        if let Region::Field(field) = region { self.movable_fields.get(&field).copied() } else { None }
    }

    pub const ENTRY: Block = Block(0);

    pub fn kind(&self, value: Value) -> Kind {
        self.nodes[value].kind
    }

    pub fn constant(&self, value: Value) -> Option<Constant> {
        match self.nodes[value].op {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }

    /// The value of an int or long constant.
    pub fn integer(&self, value: Value) -> Option<i64> {
        match self.constant(value)? {
            Constant::Int(int) => Some(int.into()),
            Constant::Long(long) => Some(long),
            _ => None,
        }
    }

    /// A state and its parents, innermost first.
    pub fn state_chain(&self, state: Option<State>) -> impl Iterator<Item = State> + '_ {
        std::iter::successors(state, |&state| self.states[state].parent)
    }

    /// The values of a state and its parents.
    pub fn state_values(&self, state: Option<State>) -> impl Iterator<Item = Value> + '_ {
        self.state_chain(state).flat_map(|state| self.states[state].values.iter().copied())
    }

    /// Orders the blocks so that the likeliest successor of each tends to follow it, and lists their predecessors.
    pub fn compute_order(&mut self) {
        let mut seen = SecondaryMap::<Block, bool>::with_capacity(self.blocks.len());
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut work = vec![(Self::ENTRY, false)];
        while let Some((block, is_finished)) = work.pop() {
            if is_finished {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block], true) {
                work.push((block, true));
                let first = work.len();
                work.extend(self.blocks[block].successors.iter().rev().map(|&successor| (successor, false)));
                work[first..].sort_by(|a, b| self.blocks[b.0].frequency.total_cmp(&self.blocks[a.0].frequency));
            }
        }
        order.reverse();
        self.blocks.values_mut().for_each(|block| block.predecessors.clear());
        for &block in &order {
            for index in 0..self.blocks[block].successors.len() {
                let successor = self.blocks[block].successors[index];
                self.blocks[successor].predecessors.push(block);
            }
        }
        self.order = order;
    }

    /// The index of each block in `order`.
    pub fn order_indices(&self) -> SecondaryMap<Block, usize> {
        let mut indices = SecondaryMap::with_capacity(self.blocks.len());
        self.order.iter().enumerate().for_each(|(index, &block)| indices[block] = index);
        indices
    }
}
