//! Decides tests of integers, range checks above all, from what can be proved of their operands.
//!
//! Each value has an interval, from its operation and from the tests that dominate its use. Where intervals do not
//! tell, a short search follows relations such as `i < n <= length`.
//!
//! A load may afterwards depend on any earlier test, so nothing may be hoisted once this has run.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::{BasicType, Kind};
use smallvec::SmallVec;

use super::interval::Interval;
use crate::ir::{BinaryOp, Block, Dominators, Graph, Op, Test, UnaryOp, Value};

/// How many relations one proof may chain.
const SEARCH_DEPTH: u32 = 3;

/// How many tests of one value are looked at, from the latest backwards.
const RELATIONS_PER_VALUE: usize = 12;

/// Just before the node with this index.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    index: usize,
}

/// How a value compares with another, from a point on.
#[derive(Clone, Copy)]
struct Relation {
    code: IntCC,
    other: Value,
    from: Point,
}

struct Ranges<'g> {
    graph: &'g Graph,
    dominators: Dominators,
    relations: SecondaryMap<Value, Vec<Relation>>,
    /// Wherever the value is used.
    intervals: SecondaryMap<Value, Option<Interval>>,
    /// For a loop's variable that only ever falls, its first value.
    ceilings: SecondaryMap<Value, Option<Value>>,
}

enum Change {
    Decide(bool),
    /// A division of numbers that are not negative.
    Unsigned(BinaryOp),
    /// Only whether a remainder by this power of two is zero matters.
    TestLowBits(Value, i64),
}

/// Returns whether the graph changed, which leaves its order stale.
pub fn run(graph: &mut Graph) -> bool {
    let changes = Ranges::new(graph).find_changes();
    // Backwards, so that the points still to come stay where they were.
    for &(Point { block, index }, ref change) in changes.iter().rev() {
        let value = graph.blocks[block].nodes[index];
        match (change, graph.nodes[value].op) {
            (&Change::Decide(holds), Op::Branch(_)) => graph.decide_branch(block, holds),
            (Change::Decide(_), _) => _ = graph.blocks[block].nodes.remove(index),
            (&Change::Unsigned(op), _) => graph.nodes[value].op = Op::Binary(op),
            (&Change::TestLowBits(dividend, divisor), _) => {
                let kind = graph.kind(dividend);
                let mask = graph.make_integer(kind, divisor - 1);
                graph.nodes[value].args[0] = graph.append(block, Op::Binary(BinaryOp::And), kind, &[dividend, mask]);
                graph.blocks[block].nodes[index..].rotate_right(1);
            }
        }
    }
    !changes.is_empty()
}

fn is_integer(kind: Kind) -> bool {
    matches!(kind, Kind::Int | Kind::Long)
}

impl<'g> Ranges<'g> {
    fn new(graph: &'g Graph) -> Ranges<'g> {
        let mut relations = SecondaryMap::<Value, Vec<Relation>>::new();
        let mut note = |code: IntCC, args: &[Value], from: Point| {
            for (code, value, other) in [(code, args[0], args[1]), (code.swap_args(), args[1], args[0])] {
                if is_integer(graph.kind(value)) && !graph.nodes[value].op.is_floating() {
                    relations[value].push(Relation { code, other, from });
                }
            }
        };
        for &block in &graph.order {
            let data = &graph.blocks[block];
            for (index, node) in data.nodes.iter().map(|&value| &graph.nodes[value]).enumerate() {
                match node.op {
                    Op::Guard(Test::Int(code), _) => note(code, &node.args, Point { block, index: index + 1 }),
                    Op::Branch(Test::Int(code)) => {
                        note(code, &node.args, Point { block: data.successors[0], index: 0 });
                        note(code.complement(), &node.args, Point { block: data.successors[1], index: 0 });
                    }
                    _ => {}
                }
            }
        }
        let (intervals, ceilings) = (SecondaryMap::new(), SecondaryMap::new());
        Ranges { graph, dominators: Dominators::new(graph), relations, intervals, ceilings }
    }

    fn find_changes(mut self) -> Vec<(Point, Change)> {
        let (graph, mut changes) = (self.graph, Vec::new());
        for &block in &graph.order {
            let data = &graph.blocks[block];
            for (position, &param) in
                data.params.iter().enumerate().filter(|(_, param)| is_integer(graph.kind(**param)))
            {
                self.intervals[param] = Some(self.interval_of_param(block, position));
            }
            for (index, &value) in data.nodes.iter().enumerate() {
                let at = Point { block, index };
                if is_integer(graph.kind(value)) {
                    self.intervals[value] = Interval::of_node(graph, value, |arg| self.interval(arg, at));
                }
                changes.extend(self.change(value, at).map(|change| (at, change)));
            }
        }
        changes
    }

    fn change(&self, value: Value, at: Point) -> Option<Change> {
        let node = &self.graph.nodes[value];
        let args = &node.args[..];
        if !args.first().is_some_and(|&first| is_integer(self.graph.kind(first))) {
            return None;
        }
        match node.op {
            Op::Guard(Test::Int(code), _) if self.proves(code, args[0], args[1], at) => Some(Change::Decide(true)),
            Op::Branch(Test::Int(code)) if self.proves(code, args[0], args[1], at) => Some(Change::Decide(true)),
            Op::Branch(Test::Int(code)) if self.proves(code.complement(), args[0], args[1], at) => {
                Some(Change::Decide(false))
            }
            Op::Guard(test, _) | Op::Branch(test) | Op::Compare(test) | Op::Select(test) => {
                let tested = &self.graph.nodes[args[0]];
                let tests_zero = matches!(test, Test::EQ | Test::NE) && self.graph.integer(args[1]) == Some(0);
                let divisor = (tests_zero && tested.op == Op::Binary(BinaryOp::Rem)).then(|| tested.args[1])?;
                let divisor = self.graph.integer(divisor).filter(|&number| number > 0 && number.count_ones() == 1)?;
                Some(Change::TestLowBits(tested.args[0], divisor))
            }
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)) => {
                let unsigned = if op == BinaryOp::Div { BinaryOp::NaturalDiv } else { BinaryOp::NaturalRem };
                args.iter().all(|&arg| self.interval(arg, at).low >= 0).then_some(Change::Unsigned(unsigned))
            }
            _ => None,
        }
    }

    fn relations(&self, value: Value, at: Point) -> impl Iterator<Item = Relation> {
        let holds = move |Relation { from, .. }: &Relation| match from.block == at.block {
            true => from.index <= at.index,
            false => self.dominators.dominates(from.block, at.block),
        };
        self.relations[value].iter().rev().take(RELATIONS_PER_VALUE).copied().filter(holds)
    }

    fn own_interval(&self, value: Value) -> Interval {
        let constant = self.graph.integer(value).map(Interval::point);
        constant.or(self.intervals[value]).unwrap_or(Interval::all(self.graph.kind(value)))
    }

    fn interval(&self, value: Value, at: Point) -> Interval {
        let narrow = |known: Interval, Relation { code, other, .. }| known.given(code, self.own_interval(other));
        self.relations(value, at).fold(self.own_interval(value), narrow)
    }

    fn end_of(&self, block: Block) -> Point {
        Point { block, index: self.graph.blocks[block].nodes.len() }
    }

    /// The values that come round a loop have no interval of their own yet, but the tests on the way tell something.
    fn interval_of_param(&mut self, block: Block, position: usize) -> Interval {
        let (graph, data) = (self.graph, &self.graph.blocks[block]);
        let (param, all) = (data.params[position], Interval::all(graph.kind(data.params[position])));
        let inputs = data.predecessors.iter().map(|&from| (graph.terminator(from).args[position], self.end_of(from)));
        let (steps, others): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
            inputs.partition(|&(input, _)| graph.split_offset(input).0 == param);
        let Some(first) = others.iter().map(|&(input, at)| self.interval(input, at)).reduce(Interval::union) else {
            return all;
        };
        let &[(next, at)] = &steps[..] else { return if steps.is_empty() { first } else { all } };
        let step = i128::from(graph.split_offset(next).1);
        let (before, after) = (self.interval(param, at), self.interval(next, at));
        // The step must not wrap, from any value that it is taken from.
        let reached = first.union(after);
        let stepped = Interval { low: reached.low.max(before.low) + step, high: reached.high.min(before.high) + step };
        if step >= 0 && stepped.high <= all.high {
            Interval { low: first.low, high: first.high.max(stepped.high.min(after.high)) }
        } else if step < 0 && stepped.low >= all.low {
            if let [(start, entry)] = others[..]
                && !self.dominators.dominates(block, entry.block)
            {
                self.ceilings[param] = Some(start);
            }
            Interval { low: first.low.min(stepped.low.max(after.low)), high: first.high }
        } else {
            all
        }
    }

    fn proves(&self, code: IntCC, left: Value, right: Value, at: Point) -> bool {
        let at_most = |a, b, slack| self.is_at_most(a, b, slack, at, SEARCH_DEPTH);
        match code {
            _ if self.relations(left, at).any(|known| known.code == code && known.other == right) => true,
            IntCC::SignedLessThan => at_most(left, right, -1),
            IntCC::SignedLessThanOrEqual => at_most(left, right, 0),
            IntCC::UnsignedLessThan => self.is_natural(left, at) && at_most(left, right, -1),
            IntCC::UnsignedLessThanOrEqual => self.is_natural(left, at) && at_most(left, right, 0),
            IntCC::Equal => {
                let both = self.interval(left, at).union(self.interval(right, at));
                both.low == both.high
            }
            IntCC::NotEqual => {
                let (a, b) = (self.interval(left, at), self.interval(right, at));
                a.high < b.low || b.high < a.low
            }
            _ => self.proves(code.swap_args(), right, left, at),
        }
    }

    fn is_natural(&self, value: Value, at: Point) -> bool {
        let is_above_natural = |Relation { code, other, .. }| match code {
            IntCC::SignedGreaterThan | IntCC::SignedGreaterThanOrEqual => self.interval(other, at).low >= 0,
            _ => false,
        };
        self.interval(value, at).low >= 0
            || self.exact_offset(value, at).is_some_and(|(base, offset)| self.interval(base, at).low + offset >= 0)
            || self.relations(value, at).any(is_above_natural)
    }

    /// As another value plus a constant, if that sum does not wrap.
    fn exact_offset(&self, value: Value, at: Point) -> Option<(Value, i128)> {
        let (base, offset) = Some(self.graph.split_offset(value)).filter(|&(base, _)| base != value)?;
        let sum = self.interval(base, at).plus(Interval::point(offset));
        sum.fits(self.graph.kind(value)).then_some((base, offset.into()))
    }

    /// Whether `a <= b + slack`, as whole numbers.
    fn is_at_most(&self, a: Value, b: Value, slack: i128, at: Point, depth: u32) -> bool {
        if a == b {
            return slack >= 0;
        }
        if self.interval(a, at).high <= self.interval(b, at).low + slack {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let follows = |(bound, offset): (Value, i128)| self.is_at_most(bound, b, slack - offset, at, depth);
        self.upper_bounds(a, at).into_iter().any(follows)
            || self.exact_offset(b, at).is_some_and(|(b, offset)| self.is_at_most(a, b, slack + offset, at, depth))
    }

    /// Other values that, with a constant added, are no less than this one.
    fn upper_bounds(&self, value: Value, at: Point) -> SmallVec<[(Value, i128); 4]> {
        use BinaryOp::*;
        let is_natural = |value| self.interval(value, at).low >= 0;
        let bound = |Relation { code, other, .. }| match code {
            _ if self.graph.constant(other).is_some() => None,
            IntCC::SignedLessThan => Some((other, -1)),
            IntCC::SignedLessThanOrEqual | IntCC::Equal => Some((other, 0)),
            IntCC::UnsignedLessThan if is_natural(other) => Some((other, -1)),
            IntCC::UnsignedLessThanOrEqual if is_natural(other) => Some((other, 0)),
            _ => None,
        };
        let mut bounds: SmallVec<_> = self.relations(value, at).filter_map(bound).take(3).collect();
        bounds.extend(self.exact_offset(value, at));
        bounds.extend(self.ceilings[value].map(|start| (start, 0)));
        let node = &self.graph.nodes[value];
        match (node.op, &node.args[..]) {
            (Op::Binary(Min), &[x, y]) => bounds.extend([(x, 0), (y, 0)]),
            (Op::Binary(And), &[x, y]) => {
                bounds.extend([x, y].into_iter().filter(|&mask| self.is_natural(mask, at)).map(|mask| (mask, 0)));
            }
            (Op::Binary(Rem | NaturalRem), &[_, y]) if is_natural(y) => bounds.push((y, -1)),
            (Op::Binary(Shr | Ushr), &[x, _]) if is_natural(x) => bounds.push((x, 0)),
            (Op::Binary(Sub | Div | NaturalDiv), &[x, y]) if is_natural(x) && is_natural(y) => bounds.push((x, 0)),
            (Op::Unary(UnaryOp::Convert(BasicType::Long)), &[x]) if self.graph.kind(x) == Kind::Int => {
                bounds.push((x, 0));
            }
            _ => {}
        }
        bounds
    }
}
