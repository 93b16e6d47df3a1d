//! The compiler's own IR, with names, frequencies and positions.

use super::{Line, Namer};
use crate::ir::{Graph, Op, Position, Region, Value};

pub fn list(namer: Namer, graph: &Graph) -> Vec<Line> {
    // The IR's text has a line for each block and each node.
    let text = graph.to_string();
    let mut texts = text.lines().map(|line| namer.replace_ids(line));
    let mut lines = Vec::new();
    for block in graph.order.iter().map(|&block| &graph.blocks[block]) {
        let frequency = format!("frequency {:.3}", block.frequency);
        lines.extend(texts.next().map(|text| Line::heading(text).commented(frequency)));
        for (&node, text) in block.nodes.iter().zip(&mut texts) {
            lines.push(Line::new(text, graph.origins.nodes[node].clone()).commented(field(namer, graph, node)));
        }
    }
    lines
}

/// The field that a node reads or writes, if any.
fn field(namer: Namer, graph: &Graph, node: Value) -> String {
    match graph.nodes[node].op {
        Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => match access.region {
            Region::Field(field) => namer.names.field(field),
            _ => String::new(),
        },
        _ => String::new(),
    }
}

/// Gives each node that a pass has made the position of its state, or else that of the next or last node that has one.
pub fn place_new_nodes(graph: &mut Graph) {
    let mut positions = std::mem::take(&mut graph.origins.nodes);
    let of_state = |node: Value| -> Option<Position> {
        let chain = graph.state_chain(Some(graph.nodes[node].state?)).map(|state| &graph.states[state]);
        let sites: Vec<_> = chain.map(|state| (state.method, state.bci)).collect();
        Some(sites.into_iter().rev().collect())
    };
    for nodes in graph.order.iter().map(|&block| &graph.blocks[block].nodes) {
        let mut neighbour = nodes.iter().rev().find_map(|&node| positions[node].clone());
        for &node in nodes.iter().rev() {
            neighbour = positions[node].take().or_else(|| of_state(node)).or(neighbour);
            positions[node] = neighbour.clone();
        }
    }
    graph.origins.nodes = positions;
}
