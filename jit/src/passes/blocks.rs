//! Joins each block to the one after it, if that has no other way in.

use crate::ir::{Graph, Op};

/// Keeps the order and the predecessors up to date.
pub fn join(graph: &mut Graph) {
    let mut order = std::mem::take(&mut graph.order);
    order.retain(|&block| {
        if graph.blocks[block].nodes.is_empty() {
            return false;
        }
        while graph.terminator(block).op == Op::Goto {
            let next = graph.blocks[block].successors[0];
            if graph.blocks[next].predecessors.len() > 1 || !graph.blocks[next].params.is_empty() {
                break;
            }
            let taken = std::mem::take(&mut graph.blocks[next]);
            for &successor in &taken.successors {
                let predecessors = graph.blocks[successor].predecessors.iter_mut();
                predecessors.filter(|from| **from == next).for_each(|from| *from = block);
            }
            let data = &mut graph.blocks[block];
            data.nodes.pop();
            data.nodes.extend(taken.nodes);
            data.successors = taken.successors;
            // The frequency of a loop's header may be a mere guess.
            if data.predecessors.len() > 1 {
                data.frequency = taken.frequency;
            }
        }
        true
    });
    graph.order = order;
}
