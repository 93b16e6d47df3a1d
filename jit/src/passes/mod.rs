//! Passes over the whole graph, after building has done the local optimisations.

mod boxes;
mod dead_code;
mod escape;
mod lock_coarsening;
mod redundant_params;

pub use self::escape::HOT_ESCAPE;
use crate::ir::{Graph, Op};

pub fn run(graph: &mut Graph) {
    graph.compute_order();
    check(graph, "building");
    remove_leaf_stack_check(graph);
    redundant_params::remove(graph);
    dead_code::remove(graph);
    if escape::run(graph) {
        graph.compute_order();
        check(graph, "escape analysis");
        redundant_params::remove(graph);
    }
    dead_code::remove(graph);
    lock_coarsening::run(graph);
    if boxes::expand(graph) {
        graph.compute_order();
    }
    check(graph, "the passes");
}

fn check(graph: &Graph, stage: &str) {
    if cfg!(debug_assertions)
        && let Err(problem) = graph.verify()
    {
        panic!("invalid IR after {stage}: {problem}\n{graph}");
    }
}

/// A method that calls no other cannot recurse, and its frame fits in the margin below the stack limit.
fn remove_leaf_stack_check(graph: &mut Graph) {
    let Graph { blocks, nodes, order, .. } = graph;
    let calls_java = |op| matches!(op, Op::Call(callee) if callee.is_java());
    if !order.iter().flat_map(|&block| &blocks[block].nodes).any(|&value| calls_java(nodes[value].op)) {
        blocks[Graph::ENTRY].nodes.retain(|&value| nodes[value].op != Op::StackCheck);
    }
}
