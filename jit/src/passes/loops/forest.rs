//! The natural loops of a graph that have one way in and one way round.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Dominators, Graph, Node, Op, State, Value, Values};

/// A loop is worth effort if it turns this often in each call of the compiled method.
const HOT_FREQUENCY: f32 = 2.0;

/// What runs in this share of a loop's turns is part of what it usually does.
pub const USUAL_SHARE: f32 = 0.25;

pub struct Loop {
    /// The block that enters the loop, and the one that goes round it. Both end in a `Goto`.
    pub entry: Block,
    pub latch: Block,
    pub header: Block,
    /// In the graph's order, with those of inner loops.
    pub blocks: Vec<Block>,
    members: EntitySet<Block>,
    pub is_innermost: bool,
}

pub struct Forest {
    pub dominators: Dominators,
    /// An inner loop comes before the one around it.
    pub loops: Vec<Loop>,
}

impl Forest {
    pub fn new(graph: &Graph) -> Forest {
        let (dominators, indices) = (Dominators::new(graph), graph.order_indices());
        let mut loops = Vec::new();
        for &header in graph.order.iter().rev() {
            let &[entry, latch] = &graph.blocks[header].predecessors[..] else { continue };
            if !dominators.dominates(header, latch) {
                continue;
            }
            let (mut members, mut blocks, mut work) = (EntitySet::new(), vec![header], vec![latch]);
            members.insert(header);
            let (mut is_innermost, mut is_reducible) = (true, true);
            while let Some(block) = work.pop() {
                if members.insert(block) {
                    blocks.push(block);
                    for &from in &graph.blocks[block].predecessors {
                        is_innermost &= indices[from] < indices[block];
                        is_reducible &= indices[from] < indices[block] || dominators.dominates(block, from);
                        work.push(from);
                    }
                }
            }
            blocks.sort_unstable_by_key(|&block| indices[block]);
            if is_reducible {
                loops.push(Loop { entry, latch, header, blocks, members, is_innermost });
            }
        }
        Forest { dominators, loops }
    }

    /// The hottest first.
    pub fn hot_innermost<'f>(&'f self, graph: &Graph) -> Vec<&'f Loop> {
        let mut hot: Vec<_> = self.loops.iter().filter(|body| body.is_innermost && body.is_hot(graph)).collect();
        hot.sort_by(|a, b| b.frequency(graph).total_cmp(&a.frequency(graph)));
        hot
    }

    /// Whether every turn that goes round passes through the block.
    pub fn is_in_every_turn(&self, body: &Loop, block: Block) -> bool {
        self.dominators.dominates(block, body.latch)
    }
}

impl Loop {
    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(block)
    }

    pub fn frequency(&self, graph: &Graph) -> f32 {
        graph.blocks[self.latch].frequency
    }

    /// The expected number of turns each time that it is entered.
    pub fn turns(&self, graph: &Graph) -> f32 {
        self.frequency(graph) / graph.blocks[self.entry].frequency.max(f32::MIN_POSITIVE)
    }

    pub fn is_hot(&self, graph: &Graph) -> bool {
        self.frequency(graph) >= HOT_FREQUENCY
    }

    pub fn is_usual(&self, graph: &Graph, block: Block) -> bool {
        graph.blocks[block].frequency >= USUAL_SHARE * self.frequency(graph)
    }

    /// Its nodes in order, each with its block.
    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = (Block, Value, &'a Node)> {
        let of_block =
            move |&block: &Block| graph.blocks[block].nodes.iter().map(move |&v| (block, v, &graph.nodes[v]));
        self.blocks.iter().flat_map(of_block)
    }

    /// What it would cost to copy, in nodes. Those with a state make much more code than the others.
    pub fn size(&self, graph: &Graph) -> usize {
        let cost = |node: &Node| match node.op {
            Op::Goto | Op::Poll => 0,
            _ if node.op.is_safepoint() => 8,
            _ => 1 + 2 * usize::from(node.state.is_some()),
        };
        self.nodes(graph).map(|(_, _, node)| cost(node)).sum()
    }

    /// A call costs more than any of these passes could save, and leaves few registers to keep values in.
    pub fn usually_calls(&self, graph: &Graph) -> bool {
        self.nodes(graph).any(|(block, _, node)| matches!(node.op, Op::Call(_)) && self.is_usual(graph, block))
    }

    /// The parameters and nodes of its blocks.
    pub fn own_values(&self, graph: &Graph) -> EntitySet<Value> {
        let mut values = EntitySet::with_capacity(graph.nodes.len());
        for data in self.blocks.iter().map(|&block| &graph.blocks[block]) {
            values.extend(data.params.iter().chain(&data.nodes).copied());
        }
        values
    }

    /// The values of the header's parameters in the first turn.
    pub fn first_values(&self, graph: &Graph) -> Values {
        graph.terminator(self.entry).args.clone()
    }

    /// The poll in its header, if that comes before any effect, so that its state holds at the start of a turn.
    pub fn poll(&self, graph: &Graph) -> Option<Value> {
        let mut nodes = graph.blocks[self.header].nodes.iter().copied();
        nodes.find(|&value| !graph.nodes[value].op.is_removable()).filter(|&value| graph.nodes[value].op == Op::Poll)
    }

    /// The state in front of the loop: that of its poll, with the values of the first turn.
    pub fn entry_state(&self, graph: &mut Graph, own: &EntitySet<Value>) -> Option<State> {
        let state = graph.nodes[self.poll(graph)?].state?;
        let first: FxHashMap<_, _> =
            graph.blocks[self.header].params.iter().copied().zip(self.first_values(graph)).collect();
        if graph.state_values(Some(state)).any(|value| own.contains(value) && !first.contains_key(&value)) {
            return None;
        }
        let mut map = |_: &mut Graph, value| first.get(&value).copied().unwrap_or(value);
        Some(graph.map_state(state, &mut FxHashMap::default(), &mut map))
    }

    /// For a block that ends in a branch with one side outside the loop, the outcome that stays inside.
    pub fn staying_outcome(&self, graph: &Graph, block: Block) -> Option<bool> {
        let Op::Branch(_) = graph.terminator(block).op else { return None };
        let [yes, no] = [0, 1].map(|index| self.contains(graph.blocks[block].successors[index]));
        (yes != no).then_some(yes)
    }

    /// How many of its branches can leave it.
    pub fn exits(&self, graph: &Graph) -> usize {
        self.blocks.iter().filter(|&&block| self.staying_outcome(graph, block).is_some()).count()
    }

    /// Multiplies the frequency of each block.
    pub fn scale(&self, graph: &mut Graph, factor: f32) {
        self.blocks.iter().for_each(|&block| graph.blocks[block].frequency *= factor);
    }
}
