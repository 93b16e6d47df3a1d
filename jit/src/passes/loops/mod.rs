//! The optimisation of loops.
//!
//! `shape` gives each loop one way in and one way round, and `forest` finds such loops. [`simplify`] then moves out
//! what does not change (`hoisting`) and specialises what it can (`specializing`). [`speed_up`] puts a faster loop in
//! front of each hot counted one (`counted`), which is unrolled (`unrolling`) or vectorised (`vectors`). One
//! that is too `short` for that has its checks made in advance, and short `searches` are unrolled with their exits.

mod constants;
mod copying;
mod counted;
mod forest;
mod hoisting;
mod induction;
mod searches;
mod shape;
mod short;
mod specializing;
mod unrolling;
mod vectors;

use self::copying::Copies;
use self::forest::Forest;
use super::{numbering, tidy};
use crate::Answers;
use crate::ir::{Graph, Op};

/// How many nodes each of the two stages may add to a method by copying loops.
const GROWTH_BUDGET: usize = 700;

/// Specialising a loop can free more to be hoisted, or make the loop around it an innermost one.
const MAX_ROUNDS: usize = 3;

/// A block that runs in a smaller share of the turns is laid out away from its loop.
const RARE_SHARE: f32 = 0.08;

pub fn exist(graph: &Graph) -> bool {
    graph.placed_nodes().any(|node| node.op == Op::Poll)
}

pub fn simplify(graph: &mut Graph, answers: &dyn Answers) {
    shape::normalize(graph);
    let mut budget = GROWTH_BUDGET;
    for round in 1..=MAX_ROUNDS {
        let mut forest = Forest::new(graph);
        if hoisting::run(graph, &forest, answers) || round > 1 {
            renumber(graph);
            forest = Forest::new(graph);
        }
        let mut copies = Copies::default();
        for body in forest.hot_innermost(graph).into_iter().filter(|_| round < MAX_ROUNDS) {
            specializing::run(graph, &forest, body, &mut copies, &mut budget);
        }
        if !copies.repair(graph) {
            break;
        }
        renumber(graph);
    }
    shape::remove_needless_polls(graph);
}

pub fn speed_up(graph: &mut Graph, answers: &dyn Answers) {
    let (forest, mut copies, mut budget) = (Forest::new(graph), Copies::default(), GROWTH_BUDGET);
    let mut changed = false;
    for body in forest.hot_innermost(graph) {
        if counted::run(graph, &forest, body, &mut copies, &mut budget) {
            changed = true;
        } else {
            changed |= short::run(graph, &forest, body, answers);
            changed |= searches::unroll(graph, body, &mut copies, &mut budget);
        }
    }
    if changed {
        if !copies.repair(graph) {
            tidy(graph);
        }
        renumber(graph);
    }
}

/// Prepares loops for lowering. Comes after everything that looks for constants.
pub fn finish(graph: &mut Graph) {
    let forest = Forest::new(graph);
    for body in forest.hot_innermost(graph) {
        constants::hold(graph, body);
        let rare = RARE_SHARE * body.frequency(graph);
        for &block in body.blocks.iter().filter(|&&block| !forest.is_in_every_turn(body, block)) {
            graph.blocks[block].is_rare = graph.blocks[block].frequency < rare;
        }
    }
}

fn renumber(graph: &mut Graph) {
    numbering::run(graph);
    tidy(graph);
}
