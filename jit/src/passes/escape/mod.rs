//! Partial escape analysis (after Stadler, Würthinger and Mössenböck, 2014).
//!
//! A walk in the graph's order keeps each new object *virtual*: its fields are SSA values, and its locks a count. Where
//! a path needs the object itself, it is allocated there. A frame state describes the virtual objects that it can
//! reach, and the VM makes them if the frame is deoptimised.
//!
//! The walk guesses at a loop's header, and it may find that an object is needed where it cannot be made. It then notes
//! a [`Lessons`] entry and is repeated. Only a walk that has learnt nothing changes the graph.

mod heap;
mod materialize;
mod merges;
mod nodes;
mod states;
mod tracking;

use std::rc::Rc;

use cranelift_entity::{EntitySet, SecondaryMap};
use rjvm_classfile::Kind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::heap::{Field, Heap};
use self::merges::Header;
use self::tracking::Tracking;
use crate::Constant;
use crate::ir::{Block, Graph, Node, Op, State, Value, Values};

/// The graph is left alone if this many walks have all had something to learn.
const MAX_WALKS: usize = 10;

/// An object that is needed at least this often for each allocation is best left where it is.
pub const HOT_ESCAPE: f32 = 0.75;

/// Returns whether any object became virtual, which leaves the order stale.
pub fn run(graph: &mut Graph) -> bool {
    let changed = Tracking::new(graph).is_some_and(|tracking| replace_objects(graph, &tracking));
    let Graph { blocks, nodes, .. } = graph;
    blocks.values_mut().for_each(|block| block.nodes.retain(|&value| nodes[value].op != Op::Checkpoint));
    changed
}

fn replace_objects(graph: &mut Graph, tracking: &Tracking) -> bool {
    let mut lessons = Lessons::default();
    for _ in 0..MAX_WALKS {
        let known = lessons.count();
        let mut walk = Walk::new(graph, tracking, &mut lessons);
        if walk.run().is_none() {
            break;
        }
        if walk.lessons.count() == known {
            walk.commit();
            return true;
        }
        if tracking.candidates().all(|candidate| lessons.kept.contains(&candidate)) {
            break;
        }
    }
    false
}

/// What earlier walks have found out. An object goes by its *name*: the node that would have allocated it.
#[derive(Default)]
struct Lessons {
    /// Allocations that stay as they are.
    kept: FxHashSet<Value>,
    /// Objects that must exist before this loop.
    real_in_loop: FxHashSet<(Block, Value)>,
    /// Fields that some loop changes.
    varying: FxHashMap<Value, SmallVec<[Field; 4]>>,
    /// Merges at which an object may not meet null and stay virtual.
    strict_merges: FxHashSet<Block>,
}

impl Lessons {
    fn count(&self) -> usize {
        let varying: usize = self.varying.values().map(SmallVec::len).sum();
        self.kept.len() + self.real_in_loop.len() + varying + self.strict_merges.len()
    }
}

/// What holds at a point of the walk.
#[derive(Clone)]
struct Flow {
    block: Block,
    heap: Rc<Heap>,
    /// The first and the last point since the latest effect from which the interpreter could take over. An allocation
    /// that has been put off uses one as its state.
    restarts: Option<[Restart; 2]>,
}

#[derive(Clone)]
struct Restart {
    state: State,
    heap: Rc<Heap>,
}

/// What a block is to become.
#[derive(Clone, Default)]
struct Rewrite {
    params: Values,
    /// Without the terminator.
    nodes: Vec<Value>,
    /// `Some` if it is to end in a `Goto`: where to, and with what.
    jump: Option<(Block, Values)>,
}

struct Walk<'a> {
    /// Until the commit it only gains nodes and states, which are in no block.
    graph: &'a mut Graph,
    tracking: &'a Tracking,
    lessons: &'a mut Lessons,
    names: EntitySet<Value>,
    /// What stands for a node that is removed: another value, or a name.
    aliases: SecondaryMap<Value, Option<Value>>,
    arrivals: SecondaryMap<Block, SmallVec<[Flow; 1]>>,
    headers: FxHashMap<Block, Header>,
    rewrites: SecondaryMap<Block, Option<Rewrite>>,
    edits: Vec<(Value, Node)>,
    /// The last form that each state was given, to share it if the next is the same.
    described: SecondaryMap<State, Option<State>>,
    /// For an object that is still to be allocated where it was: how often that was, less what `HOT_ESCAPE` allows.
    savings: FxHashMap<Value, f32>,
}

impl<'a> Walk<'a> {
    fn new(graph: &'a mut Graph, tracking: &'a Tracking, lessons: &'a mut Lessons) -> Walk<'a> {
        Walk {
            tracking,
            lessons,
            names: EntitySet::new(),
            aliases: SecondaryMap::with_capacity(graph.nodes.len()),
            arrivals: SecondaryMap::with_capacity(graph.blocks.len()),
            headers: FxHashMap::default(),
            rewrites: SecondaryMap::with_capacity(graph.blocks.len()),
            edits: Vec::new(),
            described: SecondaryMap::new(),
            savings: FxHashMap::default(),
            graph,
        }
    }

    /// Fails if a folded branch leaves a loop with no way in but a back edge.
    fn run(&mut self) -> Option<()> {
        let indices = self.graph.order_indices();
        self.arrivals[Graph::ENTRY].push(Flow { block: Graph::ENTRY, heap: Rc::default(), restarts: None });
        for index in 0..self.graph.order.len() {
            let block = self.graph.order[index];
            let is_loop = self.graph.blocks[block].predecessors.iter().any(|&from| indices[from] >= index);
            let Some(mut flow) = self.enter(block, is_loop) else { continue };
            for position in 0..self.graph.blocks[block].nodes.len() - 1 {
                self.visit(&mut flow, self.graph.blocks[block].nodes[position]);
            }
            for successor in self.visit_terminator(&mut flow) {
                if indices[successor] <= index {
                    self.close_loop(successor, &mut flow)?;
                } else {
                    self.arrivals[successor].push(flow.clone());
                }
            }
        }
        self.lessons.kept.extend(self.savings.iter().filter(|&(_, &saved)| saved < 0.0).map(|(&name, _)| name));
        Some(())
    }

    fn commit(self) {
        let Walk { graph, edits, mut rewrites, .. } = self;
        edits.into_iter().for_each(|(value, node)| graph.nodes[value] = node);
        for (block, rewrite) in rewrites.iter_mut() {
            let Some(Rewrite { params, mut nodes, jump }) = rewrite.take() else { continue };
            let data = &mut graph.blocks[block];
            nodes.push(data.terminator());
            if let Some((target, args)) = jump {
                graph.nodes[data.terminator()] = Node { op: Op::Goto, kind: Kind::Top, args, state: None };
                data.successors = [target][..].into();
            }
            (data.params, data.nodes) = (params, nodes);
        }
    }

    fn rewrite_of(&mut self, block: Block) -> &mut Rewrite {
        self.rewrites[block].get_or_insert_default()
    }

    /// Adds a new node where the flow is.
    fn emit(&mut self, flow: &Flow, op: Op, kind: Kind, args: &[Value], state: Option<State>) -> Value {
        let value = self.graph.nodes.push(Node { op, kind, args: args.into(), state });
        self.rewrite_of(flow.block).nodes.push(value);
        value
    }

    fn int(&mut self, int: i32) -> Value {
        self.graph.make_constant(Constant::Int(int))
    }

    fn zero(&mut self, kind: Kind) -> Value {
        self.graph.make_constant(Constant::zero(kind))
    }

    /// The value that stands for this one now: a name only if the object is virtual.
    fn resolve(&self, heap: &Heap, value: Value) -> Value {
        let value = self.aliases[value].unwrap_or(value);
        if self.names.contains(value) { heap.real(value).unwrap_or(value) } else { value }
    }

    /// For a resolved value.
    fn is_virtual(&self, value: Value) -> bool {
        self.names.contains(value)
    }
}
