//! Marks the rarer ways into a merge, so that they are laid out elsewhere and the usual way need not jump over them.

use crate::ir::{Block, Dominators, Graph};

/// A detour takes two jumps, and saves the usual way one.
const MAX_SHARE: f32 = 0.25;

pub fn mark(graph: &mut Graph) {
    let (dominators, indices, mut work) = (Dominators::new(graph), graph.order_indices(), Vec::new());
    for (index, &merge) in graph.order.iter().enumerate() {
        let data = &graph.blocks[merge];
        if data.predecessors.len() < 2 || data.predecessors.iter().any(|&from| indices[from] >= index) {
            continue;
        }
        let frequencies = data.predecessors.iter().map(|&from| graph.blocks[from].frequency);
        let limit = MAX_SHARE * frequencies.fold(0.0, f32::max);
        work.extend_from_slice(&data.predecessors);
        while let Some(block) = work.pop() {
            let data = &mut graph.blocks[block];
            if data.frequency < limit && !data.is_rare && !dominators.dominates(block, merge) {
                data.is_rare = true;
                work.extend_from_slice(&data.predecessors);
            }
        }
    }
    // A block that leads only to detours would be a detour itself, and one that the usual way has to jump over.
    for &block in graph.order.iter().rev() {
        let successors = &graph.blocks[block].successors;
        let is_detour = |&next: &Block| graph.blocks[next].is_rare && graph.blocks[next].predecessors.len() == 1;
        let is_minor = |from: Block| graph.blocks[block].frequency < graph.blocks[from].frequency / 2.0;
        let is_side = matches!(graph.blocks[block].predecessors[..], [from] if is_minor(from));
        if is_side && successors.len() > 1 && successors.iter().all(is_detour) {
            graph.blocks[block].is_rare = true;
        }
    }
}
