//! Copies the turns of an innermost loop, and then lets the code after it find whichever copy of a value has run.
//!
//! The copies must be reachable without passing through the original.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::forest::Loop;
use crate::ir::{Block, Dominators, Folded, Graph, Node, Op, Value, Values};

type Renaming = FxHashMap<Value, Value>;

/// The outcome of some of a loop's guards and branches. Its poll can go too.
pub type Outcomes = FxHashMap<Value, bool>;

/// How to copy one turn.
pub struct Turn<'a> {
    /// The values of the header's parameters.
    pub values: &'a [Value],
    pub outcomes: &'a Outcomes,
    /// The copy's frequency, as a share of the original's.
    pub share: f32,
    /// May change the copy of the node with this original.
    pub adjust: &'a dyn Fn(Value, &mut Node),
}

#[derive(Default)]
pub struct Copies {
    /// The block of each value that has copies.
    homes: SecondaryMap<Value, Option<Block>>,
    /// For a block by which a copied turn leaves its loop, the names in that turn.
    exits: FxHashMap<Block, Rc<Renaming>>,
    prepared: Vec<Block>,
}

impl Copies {
    /// Copies a turn, to follow `from`, which has no terminator yet. If the turn can go round, gives its last block, in
    /// the same condition, and the values for the next turn.
    pub fn copy_turn(&mut self, graph: &mut Graph, body: &Loop, from: Block, turn: Turn) -> Option<(Block, Values)> {
        self.prepare(graph, body);
        let mut names: Renaming =
            graph.blocks[body.header].params.iter().copied().zip(turn.values.iter().copied()).collect();
        let (mut blocks, mut states) = (FxHashMap::<Block, Block>::default(), FxHashMap::default());
        let (mut exits, mut end) = (Vec::new(), None);
        let first = graph.make_block(graph.blocks[body.header].frequency * turn.share);
        graph.terminate(from, Op::Goto, &[], &[first]);
        blocks.insert(body.header, first);
        for &original in &body.blocks {
            let Some(&block) = blocks.get(&original) else { continue };
            for param in graph.blocks[original].params.clone().into_iter().filter(|_| original != body.header) {
                names.insert(param, graph.make_param(block, graph.kind(param)));
            }
            let mut successors = graph.blocks[original].successors.clone();
            for value in graph.blocks[original].nodes.clone() {
                let mut node = graph.nodes[value].clone();
                let rename = |value: Value| names.get(&value).copied().unwrap_or(value);
                node.args.iter_mut().for_each(|arg| *arg = rename(*arg));
                match (node.op, turn.outcomes.get(&value)) {
                    (Op::Goto, _) if original == body.latch => {
                        end = Some((block, node.args));
                        successors.clear();
                    }
                    (Op::Branch(_), Some(&holds)) => {
                        successors.remove(usize::from(holds));
                        graph.append(block, Op::Goto, node.kind, &[]);
                    }
                    (_, Some(_)) => {}
                    (_, None) => {
                        node.state = node.state.map(|state| graph.map_state(state, &mut states, &mut |_, v| rename(v)));
                        (turn.adjust)(value, &mut node);
                        names.insert(value, place(graph, block, node));
                    }
                }
            }
            for successor in &mut successors {
                let frequency = graph.blocks[*successor].frequency * turn.share;
                *successor = if body.contains(*successor) {
                    *blocks.entry(*successor).or_insert_with(|| graph.make_block(frequency))
                } else {
                    exits.push(graph.make_edge(frequency, graph.blocks[*successor].successors[0], &[]));
                    exits[exits.len() - 1]
                };
            }
            graph.blocks[block].successors = successors;
        }
        let names = Rc::new(names);
        self.exits.extend(exits.into_iter().map(|exit| (exit, names.clone())));
        end
    }

    /// Puts a block on each way out, so that the copies can meet the original after it.
    fn prepare(&mut self, graph: &mut Graph, body: &Loop) {
        if self.prepared.contains(&body.header) {
            return;
        }
        self.prepared.push(body.header);
        for &block in &body.blocks {
            let data = &graph.blocks[block];
            data.params.iter().chain(&data.nodes).for_each(|&value| self.homes[value] = Some(block));
            for (index, exit) in data.successors.clone().into_iter().enumerate() {
                if !body.contains(exit) && block != body.latch {
                    graph.blocks[block].successors[index] = graph.make_edge(graph.blocks[exit].frequency, exit, &[]);
                }
            }
        }
    }

    /// Restores SSA form and tidies the graph, if anything was copied. Returns whether it was.
    pub fn repair(self, graph: &mut Graph) -> bool {
        if self.prepared.is_empty() {
            return false;
        }
        graph.compute_order();
        let mut repair = Repair {
            dominators: Dominators::new(graph),
            copies: self,
            found: FxHashMap::default(),
            unfilled: Vec::new(),
        };
        let mut states = FxHashMap::default();
        for block in graph.order.clone() {
            states.clear();
            for value in graph.blocks[block].nodes.clone() {
                for index in 0..graph.nodes[value].args.len() {
                    graph.nodes[value].args[index] = repair.find(graph, graph.nodes[value].args[index], block);
                }
                let Some(state) = graph.nodes[value].state else { continue };
                if graph.state_values(Some(state)).any(|used| repair.is_doubtful(used, block)) {
                    let mut find = |graph: &mut Graph, used| repair.find(graph, used, block);
                    graph.nodes[value].state = Some(graph.map_state(state, &mut states, &mut find));
                }
            }
        }
        repair.fill_params(graph);
        crate::passes::tidy(graph);
        true
    }
}

fn place(graph: &mut Graph, block: Block, mut node: Node) -> Value {
    if node.op.is_arithmetic() {
        match graph.fold(node.op, node.kind, &node.args) {
            Folded::Value(value) => return value,
            Folded::Node(op, args) => (node.op, node.args) = (op, args),
        }
    }
    let value = graph.nodes.push(node);
    graph.blocks[block].nodes.push(value);
    value
}

struct Repair {
    copies: Copies,
    dominators: Dominators,
    found: FxHashMap<(Value, Block), Value>,
    /// The new parameters in the order of their making, each as its block and the value that it stands for.
    unfilled: Vec<(Block, Value)>,
}

impl Repair {
    fn is_doubtful(&self, value: Value, block: Block) -> bool {
        self.copies.homes[value].is_some_and(|home| !self.dominators.dominates(home, block))
    }

    /// What stands for a value in this block.
    fn find(&mut self, graph: &mut Graph, mut value: Value, mut block: Block) -> Value {
        while self.is_doubtful(value, block) {
            if let Some(&copy) = self.copies.exits.get(&block).and_then(|names| names.get(&value)) {
                value = copy;
            } else if let [only] = graph.blocks[block].predecessors[..] {
                block = only;
            } else {
                return *self.found.entry((value, block)).or_insert_with(|| {
                    self.unfilled.push((block, value));
                    graph.make_param(block, graph.kind(value))
                });
            }
        }
        value
    }

    fn fill_params(&mut self, graph: &mut Graph) {
        let mut next = 0;
        while let Some(&(block, value)) = self.unfilled.get(next) {
            assert!(block != Graph::ENTRY, "{value} is not defined on some path");
            for from in graph.blocks[block].predecessors.clone() {
                let input = self.find(graph, value, from);
                graph.terminator_mut(from).args.push(input);
            }
            next += 1;
        }
    }
}
