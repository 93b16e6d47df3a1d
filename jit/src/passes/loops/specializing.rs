//! Replaces a loop by copies that know more: one for each of its few turns, or one for each side of a fixed branch.

use super::copying::{Copies, Outcomes, Turn};
use super::forest::{Forest, Loop};
use crate::ir::{Block, Folded, Graph, Op, Value, Values};

const MAX_UNROLLED_TURNS: usize = 16;
const MAX_UNROLLED_SIZE: usize = 240;

const MAX_UNSWITCHED_SIZE: usize = 100;
const MIN_UNSWITCHED_TURNS: f32 = 6.0;

/// Bounds the work of finding a value from the loop's variables.
const MAX_EXPRESSION_DEPTH: u32 = 3;

pub fn run(graph: &mut Graph, forest: &Forest, body: &Loop, copies: &mut Copies, budget: &mut usize) {
    let size = body.size(graph);
    if body.usually_calls(graph) {
        return;
    }
    let most_turns = (MAX_UNROLLED_SIZE.min(*budget) / size.max(1)).min(MAX_UNROLLED_TURNS);
    if let Some((exit, turns)) = constant_turns(graph, forest, body, most_turns) {
        *budget -= size * turns;
        unroll_fully(graph, body, copies, exit, turns);
    } else if size <= MAX_UNSWITCHED_SIZE.min(*budget)
        && body.turns(graph) >= MIN_UNSWITCHED_TURNS
        && let Some(block) = fixed_branch(graph, body)
    {
        *budget -= size;
        unswitch(graph, body, copies, block);
    }
}

/// The block whose branch leaves the loop after a known number of whole turns, and that number.
fn constant_turns(graph: &mut Graph, forest: &Forest, body: &Loop, most: usize) -> Option<(Block, usize)> {
    let mut exits = body.blocks.iter().copied().filter(|&block| forest.is_in_every_turn(body, block));
    exits.find_map(|block| {
        let stays = body.staying_outcome(graph, block)?;
        let branch = graph.terminator(block).clone();
        let Op::Branch(test) = branch.op else { return None };
        let mut values: Vec<_> = body.first_values(graph).into_iter().map(Some).collect();
        for turn in 0..=most {
            let mut evaluate = |value| evaluate(graph, body, &values, value, MAX_EXPRESSION_DEPTH);
            let (left, right) = (evaluate(branch.args[0])?, evaluate(branch.args[1])?);
            if graph.fold_test(test, left, right)? != stays {
                return Some((block, turn));
            }
            let next = graph.terminator(body.latch).args.clone();
            values =
                next.iter().map(|&next| self::evaluate(graph, body, &values, next, MAX_EXPRESSION_DEPTH)).collect();
        }
        None
    })
}

/// The constant that a value is in a turn whose parameters have these values.
fn evaluate(graph: &mut Graph, body: &Loop, params: &[Option<Value>], value: Value, depth: u32) -> Option<Value> {
    let position = graph.blocks[body.header].params.iter().position(|&param| param == value);
    let known = position.map_or(Some(value), |position| params[position])?;
    if graph.integer(known).is_some() {
        return Some(known);
    }
    let (node, depth) =
        (Some(graph.nodes[value].clone()).filter(|node| node.op.is_arithmetic())?, depth.checked_sub(1)?);
    let args: Option<Values> = node.args.iter().map(|&arg| evaluate(graph, body, params, arg, depth)).collect();
    match graph.fold(node.op, node.kind, &args?) {
        Folded::Value(constant) => Some(constant),
        Folded::Node(..) => None,
    }
}

fn unroll_fully(graph: &mut Graph, body: &Loop, copies: &mut Copies, exit: Block, turns: usize) {
    let stays = body.staying_outcome(graph, exit) == Some(true);
    let (branch, share) = (graph.blocks[exit].terminator(), 1.0 / body.turns(graph).max(1.0));
    let mut outcomes: Outcomes = body.poll(graph).map(|poll| (poll, true)).into_iter().collect();
    let mut next = Some((body.entry, body.first_values(graph)));
    graph.blocks[body.entry].nodes.pop();
    for turn in 0..=turns {
        let Some((from, values)) = next else { break };
        outcomes.insert(branch, stays == (turn < turns));
        next = copies.copy_turn(
            graph,
            body,
            from,
            Turn { values: &values, outcomes: &outcomes, share, adjust: &|_, _| {} },
        );
    }
}

/// A block whose branch goes the same way in every turn.
fn fixed_branch(graph: &Graph, body: &Loop) -> Option<Block> {
    let own = body.own_values(graph);
    body.blocks.iter().copied().find(|&block| {
        let node = graph.terminator(block);
        matches!(node.op, Op::Branch(_))
            && body.is_usual(graph, block)
            && node.args.iter().all(|&arg| !own.contains(arg))
    })
}

/// The original stays for where the test fails.
fn unswitch(graph: &mut Graph, body: &Loop, copies: &mut Copies, block: Block) {
    let (branch, first) = (graph.terminator(block).clone(), body.first_values(graph));
    let sides = [0, 1].map(|index| graph.blocks[block].successors[index]);
    let [yes, no] = sides.map(|side| graph.blocks[side].frequency);
    let share = (yes / (yes + no).max(f32::MIN_POSITIVE)).clamp(0.01, 0.99);
    let entries = graph.blocks[body.entry].frequency;

    let header = graph.make_block(graph.blocks[body.header].frequency * share);
    let values: Values = first.iter().map(|&value| graph.make_param(header, graph.kind(value))).collect();
    let outcomes = Outcomes::from_iter([(graph.blocks[block].terminator(), true)]);
    let turn = Turn { values: &values, outcomes: &outcomes, share, adjust: &|_, _| {} };
    if let Some((latch, next)) = copies.copy_turn(graph, body, header, turn) {
        graph.terminate(latch, Op::Goto, &next, &[header]);
    }
    body.scale(graph, 1.0 - share);
    graph.decide_branch(block, false);

    let ways =
        [(share, header), (1.0 - share, body.header)].map(|(share, to)| graph.make_edge(entries * share, to, &first));
    graph.blocks[body.entry].nodes.pop();
    graph.terminate(body.entry, branch.op, &branch.args, &ways);
}
