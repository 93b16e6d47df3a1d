//! Gives each loop one way in and one way round, and drops the polls that no loop needs.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::forest::Forest;
use crate::ir::{Block, Dominators, Graph, Op, Value, Values};

/// A way round that is this much rarer than another, and changes what that one leaves alone, is an outer loop's.
const OUTER_SHARE: f32 = 0.35;

type Blocks = SmallVec<[Block; 4]>;

pub fn normalize(graph: &mut Graph) {
    let dominators = Dominators::new(graph);
    let mut changed = false;
    for header in graph.order.clone() {
        let predecessors = graph.blocks[header].predecessors.iter().copied();
        let (latches, entries): (Blocks, Blocks) = predecessors.partition(|&from| dominators.dominates(header, from));
        if !latches.is_empty() && latches.len() + entries.len() > 2 {
            reshape(graph, header, &entries, &latches);
            changed = true;
        }
    }
    if changed {
        crate::passes::tidy(graph);
    }
}

/// Nested loops share a header if one begins with the other, or if the code is entered at the inner one.
fn reshape(graph: &mut Graph, header: Block, entries: &[Block], latches: &[Block]) {
    let frequency = |block: Block| graph.blocks[block].frequency;
    let hottest = latches.iter().copied().max_by(|&a, &b| frequency(a).total_cmp(&frequency(b))).expect("it is a loop");
    let changes_more = |latch: Block| {
        let passed = graph.terminator(hottest).args.iter().zip(&graph.terminator(latch).args);
        graph.blocks[header].params.iter().zip(passed).any(|(param, (usual, other))| usual == param && other != param)
    };
    let poll = Some(graph.blocks[header].nodes[0]).filter(|&first| graph.nodes[first].op == Op::Poll);
    let is_outer =
        |latch: Block| poll.is_some() && frequency(latch) < OUTER_SHARE * frequency(hottest) && changes_more(latch);
    let (outer, inner): (Blocks, Blocks) = latches.iter().copied().partition(|&latch| is_outer(latch));
    gather(graph, &inner, header);
    let entry = gather(graph, entries, header);
    if let (Some(poll), false) = (poll, outer.is_empty()) {
        let latch = gather(graph, &outer, header);
        let outer_header = gather(graph, &[entry, latch], header);
        copy_poll(graph, poll, header, outer_header);
    }
}

/// Lets blocks that go to `target` meet first, and returns the one block that then goes there in their place.
fn gather(graph: &mut Graph, sources: &[Block], target: Block) -> Block {
    if let [only] = *sources {
        return only;
    }
    let meeting = graph.make_block(sources.iter().map(|&source| graph.blocks[source].frequency).sum());
    let params = graph.blocks[target].params.clone();
    let args: Values = params.iter().map(|&param| graph.make_param(meeting, graph.kind(param))).collect();
    graph.terminate(meeting, Op::Goto, &args, &[target]);
    sources.iter().for_each(|&source| graph.blocks[source].successors[0] = meeting);
    meeting
}

fn copy_poll(graph: &mut Graph, poll: Value, from: Block, to: Block) {
    let params: FxHashMap<_, _> =
        graph.blocks[from].params.iter().copied().zip(graph.blocks[to].params.clone()).collect();
    let mut copy = graph.nodes[poll].clone();
    let mut map = |_: &mut Graph, value| params.get(&value).copied().unwrap_or(value);
    copy.state = copy.state.map(|state| graph.map_state(state, &mut FxHashMap::default(), &mut map));
    let copy = graph.nodes.push(copy);
    graph.blocks[to].nodes.insert(0, copy);
}

/// A loop that never went round, or that was unrolled, has left its poll behind.
pub fn remove_needless_polls(graph: &mut Graph) {
    let (forest, indices) = (Forest::new(graph), graph.order_indices());
    let goes_back = |&&block: &&Block| graph.blocks[block].successors.iter().any(|&to| indices[to] <= indices[block]);
    let polls: Vec<Value> = forest.loops.iter().filter_map(|body| body.poll(graph)).collect();
    if graph.order.iter().filter(goes_back).count() == polls.len() {
        let mut needed = EntitySet::new();
        needed.extend(polls);
        for &block in &graph.order {
            graph.blocks[block].nodes.retain(|&value| graph.nodes[value].op != Op::Poll || needed.contains(value));
        }
    }
}
