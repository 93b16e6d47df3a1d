//! Puts a faster loop, without a poll and without the tests that count, in front of each turn of a counted loop.
//!
//! ```text
//! start:     how many turns will pass every test of an induction variable? Too few: go to the original.
//! strip:     that many turns, up to a limit, unrolled or vectorised
//! original:  one turn with its poll and all its tests, which may leave the loop. Then back to the start.
//! ```
//!
//! So the original does the odd turns at either end, throws any exception, and bounds the time between polls. Nothing
//! is guessed, and no deoptimisation is added.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use super::copying::{Copies, Outcomes};
use super::forest::{Forest, Loop};
use super::induction::Induction;
use super::{unrolling, vectors};
use crate::ir::BinaryOp::{Add, And, Min, Mul, Sub};
use crate::ir::{Emitter, Graph, Op, Test, UnaryOp, Value, Values, width};
use crate::passes::division;

/// The most turns between two polls.
const STRIP_TURNS: i64 = 1 << 16;
const STRIP_NODES: usize = 1 << 19;

/// An index is counted from a neighbour only if they are this close.
const MAX_INDEX_OFFSET: i64 = 1 << 16;

const MIN_TURNS: f32 = 7.0;
const MIN_FREQUENCY: f32 = 7.0;
const MAX_SIZE: usize = 300;

/// The strip must save a test for every so many nodes of the loop.
const MAX_SIZE_PER_TEST: usize = 24;

/// A guard in a rarer block may well fail in the turns that skip it, which would keep them all out of the strip.
const MIN_GUARD_SHARE: f32 = 0.9;

/// A test of two values with slopes, which must hold for a turn to be part of a strip.
#[derive(Clone, Copy)]
struct Bound {
    code: IntCC,
    left: Value,
    right: Value,
}

/// Returns whether the loop got a strip.
pub fn run(graph: &mut Graph, forest: &Forest, body: &Loop, copies: &mut Copies, budget: &mut usize) -> bool {
    let (size, turns) = (body.size(graph), body.turns(graph));
    let Some(poll) = body.poll(graph) else { return false };
    if turns < MIN_TURNS
        || body.frequency(graph) < MIN_FREQUENCY
        || size > MAX_SIZE.min(*budget)
        || body.usually_calls(graph)
    {
        return false;
    }
    let induction = Induction::new(graph, body);
    let (bounds, mut outcomes) = find_bounds(graph, forest, body, &induction);
    if !bounds.iter().any(|bound| bound.closing_speed(&induction) > 0) || size > MAX_SIZE_PER_TEST * (bounds.len() + 1)
    {
        return false;
    }
    outcomes.insert(poll, true);
    let kernel = vectors::plan(graph, body, &induction, &outcomes).filter(|plan| turns >= 1.5 * plan.turns() as f32);
    let factor =
        kernel.as_ref().map_or_else(|| unrolling::factor(graph, body, &outcomes, *budget), vectors::Plan::turns);
    *budget -= if kernel.is_some() { size } else { (size * factor).min(*budget) };

    let mut start = Start::new(graph, body, &induction, factor);
    let most = if kernel.is_some() { STRIP_TURNS } else { (STRIP_NODES / size).next_power_of_two() as i64 };
    let count = start.count_turns(&bounds, most.min(STRIP_TURNS), factor as i64);
    let (end, mut values) = match kernel {
        Some(plan) => plan.emit(&mut start, count),
        None => unrolling::emit(&mut start, copies, &outcomes, count, factor),
    };
    start.code.block = end;
    for (value, &param) in values.iter_mut().zip(&start.code.graph.blocks[body.header].params.clone()) {
        if induction.slope(param).is_some() {
            *value = start.after(param, count);
        }
    }
    let odd_turns = start.frequency;
    graph.terminate(end, Op::Goto, &values, &[body.header]);
    body.scale(graph, (odd_turns / body.frequency(graph)).min(1.0));
    true
}

fn find_bounds(graph: &Graph, forest: &Forest, body: &Loop, induction: &Induction) -> (Vec<Bound>, Outcomes) {
    let (mut bounds, mut outcomes) = (Vec::new(), Outcomes::default());
    for (block, value, node) in body.nodes(graph) {
        let is_always = forest.is_in_every_turn(body, block);
        let is_nearly_always = is_always || graph.blocks[block].frequency >= MIN_GUARD_SHARE * body.frequency(graph);
        let (code, holds) = match (node.op, body.staying_outcome(graph, block)) {
            (Op::Guard(Test::Int(code), _), _) if is_nearly_always => (code, true),
            (Op::Branch(Test::Int(code)), Some(stays)) if is_always => (code, stays),
            _ => continue,
        };
        if let Some(bound) =
            Bound::new(induction, if holds { code } else { code.complement() }, node.args[0], node.args[1])
        {
            bounds.push(bound);
            outcomes.insert(value, holds);
        }
    }
    (bounds, outcomes)
}

impl Bound {
    fn new(induction: &Induction, code: IntCC, left: Value, right: Value) -> Option<Bound> {
        use IntCC::*;
        let (rise, fall) = (induction.slope(left)?, induction.slope(right)?);
        match code {
            _ if rise == fall => None,
            SignedLessThan | SignedLessThanOrEqual => Some(Bound { code, left, right }),
            UnsignedLessThan | UnsignedLessThanOrEqual => (fall == 0).then_some(Bound { code, left, right }),
            NotEqual if rise > fall => Some(Bound { code, left, right }),
            Equal => None,
            _ => Bound::new(induction, code.swap_args(), right, left),
        }
    }

    /// How much nearer each turn brings it to failing.
    fn closing_speed(self, induction: &Induction) -> i64 {
        let speed = induction.slope(self.left).unwrap_or(0) - induction.slope(self.right).unwrap_or(0);
        if self.is_unsigned() { speed.abs() } else { speed }
    }

    fn is_unsigned(self) -> bool {
        matches!(self.code, IntCC::UnsignedLessThan | IntCC::UnsignedLessThanOrEqual)
    }
}

/// The code before a strip, which works with the values of the strip's first turn.
pub struct Start<'a> {
    pub code: Emitter<'a>,
    pub body: &'a Loop,
    pub induction: &'a Induction,
    /// The values of the header's parameters.
    pub values: Values,
    computed: FxHashMap<Value, Value>,
    /// How often the loop is entered, and how often the start runs.
    pub entries: f32,
    frequency: f32,
    /// How often the next test is taken to fail. Only the first, which is the loop's own, usually does.
    failures: f32,
}

impl<'a> Start<'a> {
    fn new(graph: &'a mut Graph, body: &'a Loop, induction: &'a Induction, factor: usize) -> Start<'a> {
        let entries = graph.blocks[body.entry].frequency;
        let frequency = entries * (1.0 + (factor as f32 / 8.0).min(1.0));
        let block = graph.make_block(frequency);
        let params = graph.blocks[body.header].params.clone();
        let values: Values = params.iter().map(|&param| graph.make_param(block, graph.kind(param))).collect();
        for from in [body.entry, body.latch] {
            graph.blocks[from].successors[0] = block;
        }
        let computed = params.into_iter().zip(values.clone()).collect();
        Start {
            code: Emitter { graph, block },
            body,
            induction,
            values,
            computed,
            entries,
            frequency,
            failures: entries / 2.0,
        }
    }

    /// Leaves this turn to the original loop unless the test holds.
    pub fn require(&mut self, test: Test, left: Value, right: Value) {
        let graph = &mut *self.code.graph;
        let next = graph.make_block(self.entries);
        let original = graph.make_edge(std::mem::take(&mut self.failures), self.body.header, &self.values);
        graph.terminate(self.code.block, Op::Branch(test), &[left, right], &[next, original]);
        self.code.block = next;
    }

    pub fn require_with(&mut self, code: IntCC, left: Value, constant: i64) {
        let right = self.code.graph.make_integer(self.code.graph.kind(left), constant);
        self.require(Test::Int(code), left, right);
    }

    /// What a value that has a slope is in the first turn.
    pub fn first(&mut self, value: Value) -> Value {
        if !self.induction.is_own(value) {
            return value;
        }
        if let Some(&known) = self.computed.get(&value) {
            return known;
        }
        let node = self.code.graph.nodes[value].clone();
        let args: Values = node.args.iter().map(|&arg| self.first(arg)).collect();
        if node.op == Op::Unary(UnaryOp::Convert(BasicType::Long)) {
            self.require_no_wrap(args[0], self.slope(value));
        }
        let first = self.code.emit(node.op, node.kind, &args);
        self.computed.insert(value, first);
        first
    }

    pub fn slope(&self, value: Value) -> i64 {
        self.induction.slope(value).expect("it is an induction variable")
    }

    fn after(&mut self, value: Value, turns: Value) -> Value {
        let (first, slope) = (self.first(value), self.slope(value));
        let turns = self.code.resize(turns, self.code.graph.kind(value));
        let change = self.code.binary_with(Mul, turns, slope);
        self.code.binary(Add, first, change)
    }

    /// The first value of an int that indices are counted from, as a long that never wraps in the strip.
    ///
    /// Of all longs with those low bits, this is the one near the ints that are not negative. So the index of any
    /// element that a turn does reach is exact, even if the first turn would have been out of bounds.
    pub fn wide_index(&mut self, root: Value) -> Value {
        const MIDDLE: i64 = 1 << 30;
        let first = self.first(root);
        let centred = self.code.binary_with(Sub, first, MIDDLE);
        let wide = self.code.resize(centred, Kind::Long);
        self.code.binary_with(Add, wide, MIDDLE)
    }

    fn require_no_wrap(&mut self, first: Value, slope: i64) {
        let max = i64::MAX >> (64 - width(self.code.graph.kind(first)));
        match slope {
            0 => {}
            1.. => self.require_with(IntCC::SignedLessThanOrEqual, first, max - slope * STRIP_TURNS),
            _ => self.require_with(IntCC::SignedGreaterThanOrEqual, first, -max - slope * STRIP_TURNS),
        }
    }

    /// The number of turns in the strip, a long: a positive multiple of `factor`, which is a power of two.
    fn count_turns(&mut self, bounds: &[Bound], most: i64, factor: i64) -> Value {
        let limit = self.code.graph.make_integer(Kind::Long, most);
        let (mut count, mut limits) = (limit, 0);
        for &bound in bounds {
            let Some(turns) = self.turns_within(bound) else { continue };
            // The first is usually the loop's own test, which sends the last few turns away at little cost.
            if limits == 0 {
                self.require_with(IntCC::SignedGreaterThanOrEqual, turns, factor);
            }
            count = self.code.binary(Min, count, turns);
            limits += 1;
        }
        if limits > 1 {
            self.require_with(IntCC::SignedGreaterThanOrEqual, count, factor);
        }
        self.code.binary_with(And, count, -factor)
    }

    /// For how many turns a bound holds at least, which may be negative. `None` for as many as a strip can have.
    fn turns_within(&mut self, bound: Bound) -> Option<Value> {
        let (speed, rise, fall) =
            (bound.closing_speed(self.induction), self.slope(bound.left), self.slope(bound.right));
        let (left, right) = (self.first(bound.left), self.first(bound.right));
        let is_int = self.code.graph.kind(left) == Kind::Int;
        let mut is_inclusive = matches!(bound.code, IntCC::SignedLessThanOrEqual | IntCC::UnsignedLessThanOrEqual);
        let room = if bound.code == IntCC::NotEqual {
            let distance = self.code.binary(Sub, right, left);
            let wide = self.code.resize(distance, Kind::Long);
            self.code.binary_with(And, wide, if is_int { u32::MAX.into() } else { -1 })
        } else {
            // Between ints, the room itself tells whether the first turn passes.
            if bound.is_unsigned() || speed < 0 || !is_int {
                self.require(Test::Int(bound.code), left, right);
            }
            if !bound.is_unsigned() {
                self.require_no_wrap(left, rise.min(0));
                self.require_no_wrap(right, fall.max(0));
            }
            let [left, right] = [left, right].map(|end| self.code.resize(end, Kind::Long));
            let falls_to_zero = bound.is_unsigned() && rise < 0;
            is_inclusive |= falls_to_zero;
            if falls_to_zero { left } else { self.code.binary(Sub, right, left) }
        };
        (speed > 0).then(|| {
            let padded = self.code.binary_with(Add, room, speed - i64::from(!is_inclusive));
            // For a negative number this rounds down, which does no harm.
            division::quotient(&mut self.code, padded, speed, true)
        })
    }
}

/// An index as another that has the same slope, plus a small constant.
pub fn index_root(graph: &Graph, index: Value) -> (Value, i32) {
    let (root, offset) = graph.split_offset(index);
    if (-MAX_INDEX_OFFSET..=MAX_INDEX_OFFSET).contains(&offset) { (root, offset as i32) } else { (index, 0) }
}
