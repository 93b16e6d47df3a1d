//! The strip of a counted loop as copies of its turn, with the indices of its arrays kept as longs.

use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copying::{Copies, Outcomes, Turn};
use super::counted::{Start, index_root};
use super::forest::Loop;
use crate::ir::BinaryOp::{Add, Mul};
use crate::ir::{Base, BinaryOp, Block, Graph, Node, Op, Test, Value, Values};

const MAX_FACTOR: usize = 8;

/// Unrolling stops at this size, where going round costs next to nothing beside the turns themselves.
const UNROLLED_SIZE: usize = 64;

/// A loop should have this many turns for each copy, or too many are left over.
const TURNS_PER_COPY: f32 = 8.0;

/// Each takes a register.
const MAX_WIDE_INDICES: usize = 4;

/// How many copies of the turn to make: a power of two.
pub fn factor(graph: &Graph, body: &Loop, outcomes: &Outcomes, budget: usize) -> usize {
    let dropped_cost = |&value: &Value| match graph.nodes[value].op {
        Op::Guard(..) => 3,
        op => usize::from(op != Op::Poll),
    };
    let size = body.size(graph).saturating_sub(outcomes.keys().map(dropped_cost).sum()).max(1);
    let most = (UNROLLED_SIZE.min(budget) / size).min((body.turns(graph) / TURNS_PER_COPY) as usize);
    1 << most.clamp(1, MAX_FACTOR).ilog2()
}

/// An access whose index is a wide one plus a constant.
struct Indexed {
    wide: usize,
    offset: i32,
}

/// Gives the block after the strip, without a terminator, and the values of the header's parameters there.
pub fn emit(
    start: &mut Start,
    copies: &mut Copies,
    outcomes: &Outcomes,
    count: Value,
    factor: usize,
) -> (Block, Values) {
    let body = start.body;
    let (roots, accesses) = find_indices(start);
    let sums = if factor > 1 { find_sums(start, outcomes) } else { Vec::new() };
    let params = start.code.graph.blocks[body.header].params.clone();
    let slopes: SmallVec<[i64; 4]> = roots.iter().map(|&root| start.slope(root)).collect();
    let mut firsts: Values = roots.iter().map(|&root| start.wide_index(root)).collect();
    firsts.extend(start.values.clone());

    // The strip ends when one of its variables has come far enough.
    let induction = start.induction;
    let all_slopes = slopes.iter().map(|&slope| Some(slope)).chain(params.iter().map(|&param| induction.slope(param)));
    let (counter, slope) = all_slopes.enumerate().find_map(|(at, slope)| Some((at, slope?))).expect("the loop counts");
    let turns = start.code.resize(count, start.code.graph.kind(firsts[counter]));
    let change = start.code.binary_with(Mul, turns, slope);
    let last = start.code.binary(Add, firsts[counter], change);

    let code = &mut start.code;
    let share = 1.0 / factor as f32;
    let frequency = body.frequency(code.graph) * share;
    let header = code.graph.make_block(frequency);
    code.graph.terminate(code.block, Op::Goto, &firsts, &[header]);
    code.block = header;
    let all: Values = firsts.iter().map(|&first| code.graph.make_param(header, code.graph.kind(first))).collect();
    let (wides, values) = all.split_at(roots.len());
    let mut values = Values::from_slice(values);
    for (value, param) in values.iter_mut().zip(&params) {
        if let Some(position) = roots.iter().position(|root| root == param) {
            *value = code.resize(wides[position], Kind::Int);
        }
    }
    let mut totals = Values::new();
    for &(position, _) in &sums {
        let zero = code.graph.make_integer(code.graph.kind(values[position]), 0);
        totals.push(std::mem::replace(&mut values[position], zero));
    }
    for copy in 0..factor as i32 {
        let adjust = |original: Value, node: &mut Node| {
            if let (Some(indexed), Op::Load(access) | Op::Store(access)) = (accesses.get(&original), &mut node.op) {
                access.offset +=
                    (indexed.offset + copy * slopes[indexed.wide] as i32) << access.index_shift.unwrap_or(0);
                node.args[1] = wides[indexed.wide];
            }
        };
        let turn = Turn { values: &values, outcomes, share, adjust: &adjust };
        (code.block, values) = copies.copy_turn(code.graph, body, code.block, turn).expect("a strip stays in the loop");
    }
    for (&(position, op), total) in sums.iter().zip(totals) {
        values[position] = code.binary(op, total, values[position]);
    }
    let mut next: Values =
        wides.iter().zip(&slopes).map(|(&wide, slope)| code.binary_with(Add, wide, slope * factor as i64)).collect();
    next.extend(values.clone());
    let (again, end) = (code.graph.make_edge(frequency, header, &next), code.graph.make_block(start.entries));
    code.graph.terminate(code.block, Op::Branch(Test::NE), &[next[counter], last], &[again, end]);
    (end, values)
}

/// The parameters, by position, that only add up integers and that nothing looks at during a strip. The copies can add
/// up their own terms first, and so need not wait for the total.
fn find_sums(start: &Start, outcomes: &Outcomes) -> Vec<(usize, BinaryOp)> {
    let (graph, body) = (&*start.code.graph, start.body);
    let kept = || body.nodes(graph).filter(|(_, value, _)| !outcomes.contains_key(value)).map(|(_, _, node)| node);
    if kept().any(|node| node.state.is_some() || node.op.is_terminator() && node.op != Op::Goto) {
        return Vec::new();
    }
    let is_used_once = |value: Value| kept().flat_map(|node| &node.args).filter(|&&arg| arg == value).count() == 1;
    let sum = |(position, (&param, &next)): (usize, (&Value, &Value))| match graph.nodes[next] {
        Node { op: Op::Binary(op @ (Add | BinaryOp::Xor)), kind: Kind::Int | Kind::Long, ref args, .. } => {
            let is_sum = args.contains(&param) && start.induction.slope(param).is_none();
            (is_sum && is_used_once(param) && is_used_once(next)).then_some((position, op))
        }
        _ => None,
    };
    graph.blocks[body.header]
        .params
        .iter()
        .zip(&graph.terminator(body.latch).args)
        .enumerate()
        .filter_map(sum)
        .collect()
}

/// The ints that the usual accesses count their indices from, and those accesses.
fn find_indices(start: &Start) -> (Values, FxHashMap<Value, Indexed>) {
    let (graph, mut roots, mut accesses) = (&*start.code.graph, Values::new(), FxHashMap::default());
    for (block, value, node) in start.body.nodes(graph) {
        let (Op::Load(access) | Op::Store(access)) = node.op else { continue };
        if access.base != Base::Object || access.index_shift.is_none() || graph.kind(node.args[1]) != Kind::Int {
            continue;
        }
        let (root, offset) = index_root(graph, node.args[1]);
        let has_room = roots.len() < MAX_WIDE_INDICES && start.body.is_usual(graph, block);
        if has_room && !roots.contains(&root) && start.induction.slope(root).is_some_and(|slope| slope != 0) {
            roots.push(root);
        }
        accesses.extend(roots.iter().position(|&other| other == root).map(|wide| (value, Indexed { wide, offset })));
    }
    (roots, accesses)
}
