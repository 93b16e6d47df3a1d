//! Unrolls a small loop that soon ends in one of several ways, and keeps the exits of each copy.
//!
//! When such a loop ends depends on its data. A processor predicts that from the last so many jumps that were taken, so
//! it sees further back if turns fall through into each other.

use super::copying::{Copies, Outcomes, Turn};
use super::forest::Loop;
use crate::ir::{Graph, Op, Values};

const COPIES: usize = 4;
const MAX_SIZE: usize = 24;
const USUAL_TURNS: std::ops::Range<f32> = 1.5..8.0;

/// Only a loop that is entered again and again is worth the code.
const MIN_ENTRIES: f32 = 3.0;

/// Returns whether the loop was unrolled.
pub fn unroll(graph: &mut Graph, body: &Loop, copies: &mut Copies, budget: &mut usize) -> bool {
    let size = body.size(graph);
    let is_search = body.exits(graph) > 1 && USUAL_TURNS.contains(&body.turns(graph));
    if !is_search || graph.blocks[body.entry].frequency < MIN_ENTRIES || size > MAX_SIZE.min(*budget / COPIES) {
        return false;
    }
    *budget -= size * COPIES;

    // Each copy runs as much less often than the one before as a turn is likely to go round.
    let going_on = 1.0 - 1.0 / (body.turns(graph) + 1.0);
    let mut share = (1.0 - going_on) / (1.0 - going_on.powi(COPIES as i32));
    let header = graph.make_block(graph.blocks[body.header].frequency * share);
    let params: Values = body.first_values(graph).iter().map(|&it| graph.make_param(header, graph.kind(it))).collect();
    graph.blocks[body.entry].successors[0] = header;

    let (mut end, mut values, mut outcomes) = (header, params, Outcomes::default());
    for _ in 0..COPIES {
        let turn = Turn { values: &values, outcomes: &outcomes, share, adjust: &|_, _| {} };
        (end, values) = copies.copy_turn(graph, body, end, turn).expect("no branch is decided");
        outcomes.extend(body.poll(graph).map(|poll| (poll, true)));
        share *= going_on;
    }
    graph.terminate(end, Op::Goto, &values, &[header]);
    true
}
