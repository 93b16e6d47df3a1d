//! Takes the poll and the range checks out of a counted loop that has too few turns for a strip.
//!
//! Guards in front of it check all its turns at once. They are guesses, as the loop might leave early in another way.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use rjvm_classfile::Kind;

use super::forest::{Forest, Loop};
use super::hoisting;
use super::induction::Induction;
use crate::ir::BinaryOp::{Add, Sub};
use crate::ir::{Block, Emitter, Graph, Node, Op, State, Test, Value, Values};
use crate::{Answers, ExitAction};

/// Together these bound the time without a poll.
const MAX_TURNS: i64 = 1 << 18;
const MAX_SIZE: usize = 80;

/// With fewer the guards cost as much as they save. With more, the loop may well be a long one at times.
const USUAL_TURNS: std::ops::Range<f32> = 1.5..16.0;

/// A range check in advance costs about as much as in this many turns.
const MIN_CHECKED_TURNS: f32 = 2.5;

/// A loop that nearly always ends in another way, as a search does, may have a limit that is far off.
const MIN_EXIT_SHARE: f32 = 0.05;

/// The loop goes on while one int is below another, and each turn brings them one nearer without wrapping.
struct Count {
    /// Ends in that test.
    block: Block,
    low: Value,
    high: Value,
    is_inclusive: bool,
}

/// Returns whether the loop changed.
pub fn run(graph: &mut Graph, forest: &Forest, body: &Loop, answers: &dyn Answers) -> bool {
    let calls = body.nodes(graph).any(|(_, _, node)| matches!(node.op, Op::Call(_) | Op::NewArray(_)));
    if calls || !USUAL_TURNS.contains(&body.turns(graph)) || body.size(graph) > MAX_SIZE {
        return false;
    }
    let induction = Induction::new(graph, body);
    let mut exits = body.blocks.iter().filter(|&&block| forest.is_in_every_turn(body, block));
    let Some(count) = exits.find_map(|&block| Count::find(graph, body, &induction, block)) else { return false };
    let state = body.entry_state(graph, &body.own_values(graph));
    let Some(state) = state.filter(|&state| hoisting::failures(graph, state, answers) == 0) else { return false };

    let checks_pay = body.exits(graph) == 1 && body.turns(graph) >= MIN_CHECKED_TURNS;
    let is_range_check = |&(block, _, node): &(Block, Value, &Node)| {
        matches!(node.op, Op::Guard(Test::BELOW, _))
            && block != count.block
            && forest.dominators.dominates(count.block, block)
            && forest.is_in_every_turn(body, block)
            && graph.kind(node.args[0]) == Kind::Int
            && matches!(induction.slope(node.args[0]), Some(1 | -1))
            && !induction.is_own(node.args[1])
    };
    let mut gone: Values = body.nodes(graph).filter(|it| checks_pay && is_range_check(it)).map(|it| it.1).collect();
    let (poll, first_values) = (body.poll(graph), body.first_values(graph));

    graph.blocks[body.entry].nodes.pop();
    let code = Emitter { graph, block: body.entry };
    let mut front = Front { code, body, induction: &induction, first_values: &first_values, state };
    let turns = front.count_turns(&count);
    gone.iter().for_each(|&check| front.check_range(check, turns));
    graph.terminate(body.entry, Op::Goto, &first_values, &[body.header]);
    gone.extend(poll);
    body.blocks.iter().for_each(|&block| graph.blocks[block].nodes.retain(|value| !gone.contains(value)));
    true
}

impl Count {
    fn find(graph: &Graph, body: &Loop, induction: &Induction, block: Block) -> Option<Count> {
        let (stays, branch) = (body.staying_outcome(graph, block)?, graph.terminator(block));
        let Op::Branch(Test::Int(code)) = branch.op else { return None };
        let (code, [left, right]) = (if stays { code } else { code.complement() }, [branch.args[0], branch.args[1]]);
        let (code, low, high) = match code {
            IntCC::SignedGreaterThan | IntCC::SignedGreaterThanOrEqual => (code.swap_args(), right, left),
            _ => (code, left, right),
        };
        let is_inclusive = code == IntCC::SignedLessThanOrEqual;
        let can_be_passed = |end| graph.integer(end).is_some_and(|number| number.abs() < i32::MAX.into());
        let ends = code == IntCC::SignedLessThan || is_inclusive && (can_be_passed(low) || can_be_passed(high));
        let exit = &graph.blocks[graph.blocks[block].successors[usize::from(stays)]];
        let is_usual_end = exit.frequency >= MIN_EXIT_SHARE * graph.blocks[body.entry].frequency;
        let closes = matches!((induction.slope(low)?, induction.slope(high)?), (1, 0) | (0, -1));
        let is_counted = ends && closes && is_usual_end && graph.kind(low) == Kind::Int;
        is_counted.then_some(Count { block, low, high, is_inclusive })
    }
}

/// The code in front of the loop.
struct Front<'a> {
    code: Emitter<'a>,
    body: &'a Loop,
    induction: &'a Induction,
    first_values: &'a [Value],
    state: State,
}

impl Front<'_> {
    /// What an int with a slope is in the first turn.
    fn first(&mut self, value: Value) -> Value {
        let params = &self.code.graph.blocks[self.body.header].params;
        match params.iter().position(|&param| param == value) {
            Some(position) => self.first_values[position],
            None if !self.induction.is_own(value) => value,
            None => {
                let node = self.code.graph.nodes[value].clone();
                let args: Values = node.args.iter().map(|&arg| self.first(arg)).collect();
                self.code.emit(node.op, node.kind, &args)
            }
        }
    }

    fn guard(&mut self, code: IntCC, left: Value, right: Value) {
        let op = Op::Guard(Test::Int(code), ExitAction::Hoisted);
        let guard = self.code.graph.append(self.code.block, op, Kind::Top, &[left, right]);
        self.code.graph.nodes[guard].state = Some(self.state);
    }

    fn guard_with(&mut self, code: IntCC, left: Value, constant: i64) {
        let right = self.code.graph.make_integer(self.code.graph.kind(left), constant);
        self.guard(code, left, right);
    }

    /// How many turns pass the loop's test, as a long that is negative or zero for none.
    fn count_turns(&mut self, count: &Count) -> Value {
        let [low, high] = [count.low, count.high].map(|end| {
            let first = self.first(end);
            self.code.resize(first, Kind::Long)
        });
        let gap = self.code.binary(Sub, high, low);
        let turns = self.code.binary_with(Add, gap, count.is_inclusive.into());
        self.guard_with(IntCC::SignedLessThan, turns, MAX_TURNS);
        turns
    }

    fn check_range(&mut self, check: Value, turns: Value) {
        let [index, length] = [0, 1].map(|at| self.code.graph.nodes[check].args[at]);
        let first = self.first(index);
        let wide = self.code.resize(first, Kind::Long);
        if self.induction.slope(index) == Some(1) {
            self.guard_with(IntCC::SignedGreaterThanOrEqual, first, 0);
            let (end, length) = (self.code.binary(Add, wide, turns), self.code.resize(length, Kind::Long));
            self.guard(IntCC::SignedLessThanOrEqual, end, length);
        } else {
            self.guard(IntCC::SignedLessThan, first, length);
            let end = self.code.binary(Sub, wide, turns);
            self.guard_with(IntCC::SignedGreaterThanOrEqual, end, -1);
        }
    }
}
