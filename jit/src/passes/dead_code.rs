//! Removes the nodes and block parameters that nothing with an effect depends on.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::{Block, Graph, Op, State, Value};

pub fn remove(graph: &mut Graph) {
    let live = mark(graph);
    let Graph { order, blocks, nodes, .. } = graph;
    for &block in order.iter() {
        let data = &blocks[block];
        if data.params.iter().any(|&param| !live.contains(param)) {
            for &predecessor in &data.predecessors {
                let mut params = data.params.iter();
                let jump = &mut nodes[blocks[predecessor].terminator()];
                jump.args.retain(|_| params.next().is_some_and(|&param| live.contains(param)));
            }
        }
        blocks[block].params.retain(|param| live.contains(*param));
        blocks[block].nodes.retain(|&value| live.contains(value));
    }
}

fn mark(graph: &Graph) -> EntitySet<Value> {
    let mut owners = SecondaryMap::<Value, Option<(Block, u32)>>::new();
    let mut work = Vec::with_capacity(graph.nodes.len());
    for &block in &graph.order {
        let data = &graph.blocks[block];
        data.params.iter().zip(0..).for_each(|(&param, index)| owners[param] = Some((block, index)));
        work.extend(data.nodes.iter().filter(|&&value| !graph.nodes[value].op.is_removable()));
    }
    let mut live = EntitySet::with_capacity(graph.nodes.len());
    let mut live_states = EntitySet::<State>::with_capacity(graph.states.len());
    while let Some(value) = work.pop() {
        if !live.insert(value) {
            continue;
        }
        let node = &graph.nodes[value];
        if let Some((block, index)) = owners[value] {
            let jumps = graph.blocks[block].predecessors.iter().map(|&from| graph.blocks[from].terminator());
            work.extend(jumps.map(|jump| graph.nodes[jump].args[index as usize]));
        } else if node.op != Op::Goto {
            work.extend(&node.args);
        }
        for state in graph.state_chain(node.state).take_while(|&state| live_states.insert(state)) {
            work.extend(&graph.states[state].values);
        }
    }
    live
}
