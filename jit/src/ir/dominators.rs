//! The dominator tree of a finished graph (Cooper, Harvey and Kennedy), with queries in constant time.

use cranelift_entity::SecondaryMap;

use super::{Block, Graph};

pub struct Dominators {
    places: SecondaryMap<Block, Option<Place>>,
}

#[derive(Clone, Copy)]
struct Place {
    parent: Block,
    /// In a preorder of the tree, the block has the number `first`, and those below it follow.
    first: u32,
    size: u32,
}

impl Dominators {
    /// The graph's order must be up to date.
    pub fn new(graph: &Graph) -> Dominators {
        let parents = immediate_dominators(graph);
        let mut sizes = vec![1; parents.len()];
        (1..parents.len()).rev().for_each(|index| sizes[parents[index]] += sizes[index]);
        let mut next_free = vec![0; parents.len()];
        let mut places = SecondaryMap::with_capacity(graph.blocks.len());
        for (index, &block) in graph.order.iter().enumerate() {
            let (first, size) = (next_free[parents[index]], sizes[index]);
            next_free[parents[index]] += size;
            next_free[index] = first + 1;
            places[block] = Some(Place { parent: graph.order[parents[index]], first, size });
        }
        Dominators { places }
    }

    /// A block dominates itself. One that was unreachable, or is new, dominates none and is dominated by none.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let both = self.places[above].zip(self.places[below]);
        both.is_some_and(|(above, below)| below.first.wrapping_sub(above.first) < above.size)
    }

    /// The immediate dominator. The entry is its own.
    pub fn parent(&self, block: Block) -> Block {
        self.places[block].expect("the block is reachable").parent
    }
}

/// By index in the order.
fn immediate_dominators(graph: &Graph) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let indices = graph.order_indices();
    let mut dominators = vec![UNKNOWN; graph.order.len()];
    dominators[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, &block) in graph.order.iter().enumerate().skip(1) {
            let predecessors = graph.blocks[block].predecessors.iter().map(|&predecessor| indices[predecessor]);
            let common = predecessors.filter(|&at| dominators[at] != UNKNOWN).reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (a.min(b), dominators[a.max(b)]);
                }
                a
            });
            let common = common.expect("a block follows one of its predecessors");
            changed |= std::mem::replace(&mut dominators[index], common) != common;
        }
    }
    dominators
}
