//! Moves arithmetic, and loads of what never changes, down to the one block that uses it, if that runs less often.

use cranelift_entity::SecondaryMap;

use crate::ir::{Block, Graph, State, Value};

/// Anything that runs more often than this share of a block may be in a loop that follows it.
const MAX_SHARE: f32 = 0.6;

#[derive(Clone, Copy, Default, PartialEq)]
enum Uses {
    #[default]
    None,
    In(Block),
    Spread,
}

impl Uses {
    /// Returns whether that is news.
    fn add(&mut self, block: Block) -> bool {
        let now = if *self == Uses::None || *self == Uses::In(block) { Uses::In(block) } else { Uses::Spread };
        std::mem::replace(self, now) != now
    }
}

pub fn run(graph: &mut Graph) {
    let mut uses = SecondaryMap::<Value, Uses>::with_capacity(graph.nodes.len());
    let mut state_uses = SecondaryMap::<State, Uses>::with_capacity(graph.states.len());
    for index in (0..graph.order.len()).rev() {
        let block = graph.order[index];
        for position in (0..graph.blocks[block].nodes.len()).rev() {
            let value = graph.blocks[block].nodes[position];
            let (node, limit) = (&graph.nodes[value], MAX_SHARE * graph.blocks[block].frequency);
            let home = match uses[value] {
                Uses::In(user) if node.op.is_function_of_args() && graph.blocks[user].frequency < limit => user,
                _ => block,
            };
            node.args.iter().for_each(|&arg| _ = uses[arg].add(home));
            for state in graph.state_chain(node.state).take_while(|&state| state_uses[state].add(home)) {
                graph.states[state].values.iter().for_each(|&used| _ = uses[used].add(home));
            }
            if home != block {
                graph.blocks[block].nodes.remove(position);
                graph.blocks[home].nodes.insert(0, value);
            }
        }
    }
}
