//! Which allocations are worth following, which values may refer to them, and where those are live.

use cranelift_entity::{EntitySet, SecondaryMap};
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use super::HOT_ESCAPE;
use crate::ir::{Base, Block, Graph, Op, State, Value, Values};
use crate::{ClassId, Shape, Symbol};

/// A longer array has too many elements to keep in values.
const MAX_LENGTH: i64 = 32;

pub struct Tracking {
    candidates: FxHashMap<Value, (ClassId, Shape)>,
    /// For each merge, the values that may refer to a candidate and are live on entry, but for its parameters.
    live_in: SecondaryMap<Block, Values>,
}

impl Tracking {
    /// `None` if every allocation plainly escapes.
    pub fn new(graph: &Graph) -> Option<Tracking> {
        let nodes = graph.order.iter().flat_map(|&block| &graph.blocks[block].nodes);
        let candidates = nodes.filter_map(|&value| Some((value, candidate(graph, value)?))).collect();
        let mut tracking = Tracking { candidates, live_in: SecondaryMap::new() };
        if tracking.candidates.is_empty() {
            return None;
        }
        tracking.drop_plain_escapes(graph);
        if tracking.candidates.is_empty() {
            return None;
        }
        tracking.find_liveness(graph);
        Some(tracking)
    }

    pub fn candidates(&self) -> impl Iterator<Item = Value> {
        self.candidates.keys().copied()
    }

    pub fn candidate(&self, value: Value) -> Option<(ClassId, Shape)> {
        self.candidates.get(&value).copied()
    }

    pub fn live_in(&self, block: Block) -> &[Value] {
        &self.live_in[block]
    }

    /// The block that defines each value that may refer to a candidate.
    fn referrers(&self, graph: &Graph) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(graph.nodes.len());
        let mut entered = EntitySet::<Block>::with_capacity(graph.blocks.len());
        let mut grew_backwards = true;
        while std::mem::take(&mut grew_backwards) {
            entered.clear();
            for &block in &graph.order {
                entered.insert(block);
                let data = &graph.blocks[block];
                for &value in &data.nodes {
                    let node = &graph.nodes[value];
                    let refers = match node.op {
                        Op::Load(access) if access.ty == BasicType::Reference && access.base == Base::Object => {
                            homes[node.args[0]].is_some()
                        }
                        Op::Select(_) => homes[node.args[2]].or(homes[node.args[3]]).is_some(),
                        _ => node.kind == Kind::Reference && self.candidates.contains_key(&value),
                    };
                    homes[value] = refers.then_some(block);
                }
                let (jump, Some(&target)) = (&graph.nodes[data.terminator()], data.successors.first()) else {
                    continue;
                };
                for (&arg, &param) in jump.args.iter().zip(&graph.blocks[target].params) {
                    if homes[arg].is_some() && homes[param].replace(target).is_none() {
                        grew_backwards |= entered.contains(target);
                    }
                }
            }
        }
        homes
    }

    /// Backwards, because what an object is stored in tends to escape after that store.
    fn drop_plain_escapes(&mut self, graph: &Graph) {
        let mut homes = self.referrers(graph);
        for data in graph.order.iter().rev().map(|&block| &graph.blocks[block]) {
            for node in data.nodes.iter().rev().map(|&value| &graph.nodes[value]) {
                let escaping = match node.op {
                    Op::Call(_) | Op::Return | Op::Atomic(..) => &node.args[..],
                    Op::Store(access) if access.base != Base::Object || homes[node.args[0]].is_none() => &node.args[..],
                    Op::Load(access) | Op::Store(access) if access.index_shift.is_some() => {
                        let index = graph.nodes[node.args[access.address_args() - 1]].op;
                        if index == Op::Param { &node.args[..1] } else { continue }
                    }
                    _ => continue,
                };
                for &value in escaping {
                    let is_hot = |home: Block| data.frequency >= HOT_ESCAPE * graph.blocks[home].frequency;
                    if homes[value].is_some_and(is_hot) && self.candidates.remove(&value).is_some() {
                        homes[value] = None;
                    }
                }
            }
        }
    }

    /// Walks up from each use to the definition.
    fn find_liveness(&mut self, graph: &Graph) {
        let homes = self.referrers(graph);
        let mut uses = Vec::new();
        let mut scanned_in = SecondaryMap::<State, Option<Block>>::with_capacity(graph.states.len());
        for &block in &graph.order {
            for node in graph.blocks[block].nodes.iter().map(|&value| &graph.nodes[value]) {
                let states = graph.state_chain(node.state);
                let states = states.take_while(|&state| scanned_in[state].replace(block) != Some(block));
                let used = node.args.iter().chain(states.flat_map(|state| &graph.states[state].values));
                uses.extend(used.filter(|&&used| homes[used].is_some_and(|home| home != block)).map(|&v| (v, block)));
            }
        }
        uses.sort_unstable();
        let mut last_live = SecondaryMap::<Block, Option<Value>>::with_capacity(graph.blocks.len());
        let mut work = Vec::new();
        for (value, user) in uses {
            work.push(user);
            while let Some(block) = work.pop() {
                if homes[value] != Some(block) && last_live[block].replace(value) != Some(value) {
                    let data = &graph.blocks[block];
                    if data.predecessors.len() > 1 || !data.params.is_empty() {
                        self.live_in[block].push(value);
                    }
                    work.extend(&data.predecessors);
                }
            }
        }
    }
}

fn candidate(graph: &Graph, value: Value) -> Option<(ClassId, Shape)> {
    let node = &graph.nodes[value];
    let shape = match node.op {
        Op::New(Some(size)) => Shape::Instance(size),
        Op::NewArray(element) => {
            let length = graph.integer(node.args[1]).filter(|length| (0..=MAX_LENGTH).contains(length))?;
            Shape::Array(element, length as u32)
        }
        Op::Box(_) => Shape::Box,
        _ => return None,
    };
    match graph.nodes[node.args[0]].op {
        Op::Symbol(Symbol::Class(class)) => Some((class, shape)),
        _ => None,
    }
}
