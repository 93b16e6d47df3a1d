//! Which values are live into each block and across each safepoint, and over what span each needs a stack slot.

use std::ops::Range;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use crate::ir::{BinaryOp, Block, Graph, Op, State, UnaryOp, Value};

pub struct Liveness {
    /// The lists that `live_in` and `live_across` point into.
    lists: Vec<Value>,
    live_in: SecondaryMap<Block, Range<usize>>,
    live_across: FxHashMap<Value, Range<usize>>,
    /// The first and last position at which a value is live, counting nodes in the graph's order.
    spans: SecondaryMap<Value, (u32, u32)>,
    deferred: EntitySet<Value>,
    only_compared: EntitySet<Value>,
}

impl Liveness {
    pub fn new(graph: &Graph) -> Liveness {
        let mut liveness = Liveness {
            lists: Vec::new(),
            live_in: SecondaryMap::with_capacity(graph.blocks.len()),
            live_across: FxHashMap::default(),
            spans: SecondaryMap::with_capacity(graph.nodes.len()),
            deferred: EntitySet::new(),
            only_compared: EntitySet::new(),
        };
        let indices = graph.order_indices();
        let has_loops = graph
            .order
            .iter()
            .any(|&block| graph.blocks[block].successors.iter().any(|&successor| indices[successor] <= indices[block]));
        if has_loops {
            liveness.deferred = deferred_values(graph);
        }
        let mut live = ValueSet::new(graph.nodes.len());
        while has_loops && liveness.sweep(graph, &mut live, false) {}
        liveness.sweep(graph, &mut live, true);
        liveness
    }

    /// Without the block's parameters.
    pub fn live_in(&self, block: Block) -> &[Value] {
        &self.lists[self.live_in[block].clone()]
    }

    /// The values from before a safepoint or a call that are used after it.
    pub fn live_across(&self, safepoint: Value) -> &[Value] {
        &self.lists[self.live_across[&safepoint].clone()]
    }

    /// Whether only exits need the value, and compute it themselves. Its first argument is then live in its place.
    pub fn is_deferred(&self, value: Value) -> bool {
        self.deferred.contains(value)
    }

    /// Whether it is a load whose only use is in the guard or branch that follows it.
    pub fn is_only_compared(&self, value: Value) -> bool {
        self.only_compared.contains(value)
    }

    pub fn span(&self, value: Value) -> (u32, u32) {
        self.spans[value]
    }

    /// Goes backwards through the graph once, and returns whether the set of a loop's header grew.
    fn sweep(&mut self, graph: &Graph, live: &mut ValueSet, is_last: bool) -> bool {
        let mut position: u32 = graph.order.iter().map(|&block| graph.blocks[block].nodes.len() as u32 + 1).sum();
        let mut grew = false;
        for &block in graph.order.iter().rev() {
            let data = &graph.blocks[block];
            live.clear();
            for &successor in &data.successors {
                self.lists[self.live_in[successor].clone()].iter().for_each(|&value| live.insert(value));
            }
            if is_last {
                live.members.iter().for_each(|&value| self.extend_span(value, position));
            }
            // A value is defined before the state that holds it, so a state that repeats adds nothing.
            let mut last_state = None;
            for (index, &value) in data.nodes.iter().enumerate().rev() {
                let node = &graph.nodes[value];
                live.remove(value);
                if is_last {
                    self.spans[value].0 = position;
                    if node.op.is_safepoint() || matches!(node.op, Op::Call(_)) {
                        let list = self.push_list(&live.members);
                        self.live_across.insert(value, list);
                    }
                }
                let new_state = node.state.filter(|&state| last_state.replace(state) != Some(state));
                let mut mentions = 0;
                let load = data.nodes[..index].last().copied().filter(|&load| {
                    is_last
                        && matches!((graph.nodes[load].op, node.op), (Op::Load(_), Op::Guard(..) | Op::Branch(_)))
                        && node.args.contains(&load)
                        && !live.contains(load)
                });
                for mut used in node.args.iter().copied().chain(graph.state_values(new_state)) {
                    mentions += usize::from(Some(used) == load);
                    while self.is_deferred(used) {
                        used = graph.nodes[used].args[0];
                    }
                    if !graph.nodes[used].op.is_floating() {
                        live.insert(used);
                        if is_last {
                            self.extend_span(used, position);
                        }
                    }
                }
                self.only_compared.extend(load.filter(|_| mentions == 1));
                position -= 1;
            }
            for &param in &data.params {
                live.remove(param);
                self.spans[param].0 = position;
            }
            position -= 1;
            if live.members.len() != self.live_in[block].len() {
                self.live_in[block] = self.push_list(&live.members);
                grew |= data.predecessors.len() > 1;
            }
        }
        grew
    }

    fn extend_span(&mut self, value: Value, position: u32) {
        let end = &mut self.spans[value].1;
        *end = position.max(*end);
    }

    fn push_list(&mut self, values: &[Value]) -> Range<usize> {
        self.lists.extend_from_slice(values);
        self.lists.len() - values.len()..self.lists.len()
    }
}

/// An unrolled loop has a copy of its counter for each turn, which only the states of its guards mention.
fn deferred_values(graph: &Graph) -> EntitySet<Value> {
    let (mut deferred, mut needed) = (EntitySet::new(), EntitySet::with_capacity(graph.nodes.len()));
    let mut seen = EntitySet::<State>::new();
    for &value in graph.order.iter().flat_map(|&block| &graph.blocks[block].nodes).rev() {
        let node = &graph.nodes[value];
        let is_trivial = match node.op {
            Op::Binary(BinaryOp::Add) => graph.integer(node.args[1]).is_some(),
            Op::Unary(UnaryOp::Convert(BasicType::Int)) => graph.kind(node.args[0]) == Kind::Long,
            _ => false,
        };
        if is_trivial && !needed.contains(value) {
            deferred.insert(value);
            continue;
        }
        needed.extend(node.args.iter().copied());
        let state = node.state.filter(|_| node.op.is_safepoint());
        for state in graph.state_chain(state).take_while(|&state| seen.insert(state)) {
            needed.extend(graph.states[state].values.iter().copied());
        }
    }
    deferred
}

/// A sparse set: every operation takes constant time, and listing it takes time by its size.
pub struct ValueSet {
    pub members: Vec<Value>,
    indices: Vec<u32>,
}

impl ValueSet {
    pub fn new(value_count: usize) -> ValueSet {
        ValueSet { members: Vec::new(), indices: vec![0; value_count] }
    }

    pub fn contains(&self, value: Value) -> bool {
        self.members.get(self.indices[value.index()] as usize) == Some(&value)
    }

    pub fn insert(&mut self, value: Value) {
        if !self.contains(value) {
            self.indices[value.index()] = self.members.len() as u32;
            self.members.push(value);
        }
    }

    fn remove(&mut self, value: Value) {
        if self.contains(value) {
            let index = self.indices[value.index()];
            self.members.swap_remove(index as usize);
            if let Some(moved) = self.members.get(index as usize) {
                self.indices[moved.index()] = index;
            }
        }
    }

    pub fn clear(&mut self) {
        self.members.clear();
    }
}
