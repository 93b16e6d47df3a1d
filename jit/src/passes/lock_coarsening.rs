//! Keeps a lock that is released only to be taken again at once, as in a chain of calls to synchronized methods.

use crate::ir::{Graph, Op};

/// Other threads wait a little longer for the lock, so only a few nodes may lie between.
const MAX_GAP: usize = 16;

pub fn run(graph: &mut Graph) {
    let Graph { order, blocks, nodes, .. } = graph;
    for &block in order.iter() {
        let list = &mut blocks[block].nodes;
        for exit in (0..list.len()).rev() {
            if nodes[list[exit]].op != Op::MonitorExit {
                continue;
            }
            // No frame state may see the lock held where the program has released it.
            let next = list.iter().enumerate().skip(exit + 1).take(MAX_GAP).find(|&(_, &it)| nodes[it].state.is_some());
            if let Some((enter, &next)) = next
                && nodes[next].op == Op::MonitorEnter
                && nodes[next].args == nodes[list[exit]].args
            {
                list.remove(enter);
                list.remove(exit);
            }
        }
    }
}
