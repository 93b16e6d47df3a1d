//! What is known at a point in the code: the values already computed, and the conditions already tested.
//!
//! Each finding is tagged with the block where it was made, and holds in the blocks that this one dominates. Nothing
//! has to be copied when paths split, nor intersected when they merge.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::{Kind, NanIs};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::types::Types;
use crate::ir::{BinaryOp, Block, Graph, Op, Test, Value, Values, compare};
use crate::{Constant, Symbol};

#[derive(Default)]
pub struct Knowledge {
    pub dominators: Dominators,
    pub types: Types,
    /// For a constant `@Stable` array, how many of its dimensions are stable.
    pub stable_dimensions: FxHashMap<Value, usize>,
    /// Upper bounds of values that are never negative, where their operations do not show it.
    pub maxima: FxHashMap<Value, i64>,
    /// For a new object and the offset of a final field: what its constructor stored, and where.
    pub finals: FxHashMap<(Value, u32), (Value, Block)>,
    /// Values read from `@Stable` fields that are not final.
    pub set_once: FxHashSet<Value>,
    numbered: FxHashMap<(Op, Values), (Value, Block)>,
    conditions: FxHashMap<Condition, Block>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub test: Test,
    pub left: Value,
    pub right: Value,
}

impl Condition {
    pub fn new(test: Test, left: Value, right: Value) -> Condition {
        Condition { test, left, right }
    }

    pub fn negated(self) -> Condition {
        Condition { test: self.test.negated(), ..self }
    }
}

impl Builder<'_> {
    /// A node that depends on its arguments alone: an equal one that dominates this point, or a new one.
    pub(super) fn pure(&mut self, op: Op, kind: Kind, args: &[Value]) -> Value {
        let key = (op, Values::from_slice(args));
        if let Some(&(value, block)) = self.knowledge.numbered.get(&key)
            && self.knowledge.dominators.dominates(block, self.path.block)
        {
            return value;
        }
        let value = self.append(op, kind, args, None);
        self.knowledge.numbered.insert(key, (value, self.path.block));
        value
    }

    pub(super) fn is_zero(&mut self, value: Value) -> Condition {
        Condition::new(Test::EQ, value, self.zero(self.graph.kind(value)))
    }

    pub(super) fn is_nonzero(&mut self, value: Value) -> Condition {
        self.is_zero(value).negated()
    }

    /// 1 if the condition holds, else 0.
    pub(super) fn truth(&mut self, condition: Condition) -> Value {
        if let Some(holds) = self.decide(condition) {
            return self.int(holds.into());
        }
        let Condition { test, left, right } = self.simplify(condition);
        self.pure(Op::Compare(test), Kind::Int, &[left, right])
    }

    pub(super) fn select(&mut self, condition: Condition, yes: Value, no: Value) -> Value {
        if let Some(holds) = self.decide(condition) {
            return if holds { yes } else { no };
        }
        let Condition { test, left, right } = self.simplify(condition);
        self.pure(Op::Select(test), self.graph.kind(yes), &[left, right, yes, no])
    }

    /// The same condition in canonical form: any constant on the right, and no comparison of a comparison's result.
    pub(super) fn simplify(&self, condition: Condition) -> Condition {
        let Condition { test, left, right } = condition;
        let order = |value: Value| (self.graph.nodes[value].op.is_floating(), value);
        if order(left) > order(right) {
            return self.simplify(Condition::new(test.swapped(), right, left));
        }
        let node = &self.graph.nodes[left];
        let test = match (node.op, test, self.graph.integer(right)) {
            (Op::Compare(inner), Test::NE, Some(0)) | (Op::Compare(inner), Test::EQ, Some(1)) => inner,
            (Op::Compare(inner), Test::EQ, Some(0)) | (Op::Compare(inner), Test::NE, Some(1)) => inner.negated(),
            (Op::Binary(BinaryOp::ThreeWay(nan)), Test::Int(code), Some(0)) => match float_code(code, nan) {
                Some(_) if self.graph.kind(node.args[0]) == Kind::Long => test,
                Some(code) => Test::Float(code),
                None => return condition,
            },
            _ => return condition,
        };
        self.simplify(Condition::new(test, node.args[0], node.args[1]))
    }

    /// Whether a condition holds here, if that is known.
    pub(super) fn decide(&self, condition: Condition) -> Option<bool> {
        self.decide_in(condition, self.path.block)
    }

    pub(super) fn decide_in(&self, condition: Condition, block: Block) -> Option<bool> {
        let condition = self.simplify(condition);
        if let Test::Int(code) = condition.test
            && let Some(holds) = self.evaluate(code, condition.left, condition.right)
        {
            return Some(holds);
        }
        let is_known = |condition| {
            let learnt_in = self.knowledge.conditions.get(&condition);
            learnt_in.is_some_and(|&learnt_in| self.knowledge.dominators.dominates(learnt_in, block))
        };
        if is_known(condition) { Some(true) } else { is_known(condition.negated()).then_some(false) }
    }

    /// Decides a test from what its operands are, wherever they are.
    fn evaluate(&self, code: IntCC, left: Value, right: Value) -> Option<bool> {
        if left == right {
            return Some(compare(code, 0, 0));
        }
        if let Some(limit) = self.graph.integer(right) {
            if let Some(number) = self.graph.integer(left) {
                return Some(compare(code, number, limit));
            }
            // Every ordering test is monotonic over numbers that are not negative.
            let maximum = self.maximum(left)?;
            let (at_zero, at_maximum) = (compare(code, 0, limit), compare(code, maximum, limit));
            let is_equality = matches!(code, IntCC::Equal | IntCC::NotEqual);
            return (at_zero == at_maximum && !(is_equality && (0..=maximum).contains(&limit))).then_some(at_zero);
        }
        let are_equal = match (self.graph.nodes[left].op, self.graph.nodes[right].op) {
            (Op::Const(Constant::Object(a)), Op::Const(Constant::Object(b))) => a == b,
            (Op::Const(_), Op::Const(_)) | (Op::Symbol(_), Op::Symbol(_)) => false,
            (_, Op::Const(Constant::Null)) if self.knowledge.types.is_never_null(left) => false,
            _ => return None,
        };
        Some(are_equal == (code == IntCC::Equal))
    }

    /// Notes that a condition holds from the end of `block` on.
    pub(super) fn learn(&mut self, condition: Condition, block: Block) {
        let simple = self.simplify(condition);
        self.knowledge.conditions.insert(simple, block);
        if condition.test == Test::NE && self.graph.integer(condition.right) == Some(0) {
            self.learn_from_instance_test(condition.left, block);
        }
        let (left, right) = (&self.graph.nodes[simple.left], &self.graph.nodes[simple.right]);
        if let (Test::EQ, Op::ClassOf, Op::Symbol(Symbol::Class(class))) = (simple.test, left.op, right.op) {
            self.refine(left.args[0], class, true, block);
        }
    }
}

/// The test of two floats that equals this test of their three-way comparison against zero.
fn float_code(code: IntCC, nan: NanIs) -> Option<FloatCC> {
    Some(match (code, nan) {
        (IntCC::Equal, _) => FloatCC::Equal,
        (IntCC::NotEqual, _) => FloatCC::NotEqual,
        (IntCC::SignedLessThan, NanIs::Less) => FloatCC::UnorderedOrLessThan,
        (IntCC::SignedLessThan, NanIs::Greater) => FloatCC::LessThan,
        (IntCC::SignedLessThanOrEqual, NanIs::Less) => FloatCC::UnorderedOrLessThanOrEqual,
        (IntCC::SignedLessThanOrEqual, NanIs::Greater) => FloatCC::LessThanOrEqual,
        (IntCC::SignedGreaterThan, NanIs::Less) => FloatCC::GreaterThan,
        (IntCC::SignedGreaterThan, NanIs::Greater) => FloatCC::UnorderedOrGreaterThan,
        (IntCC::SignedGreaterThanOrEqual, NanIs::Less) => FloatCC::GreaterThanOrEqual,
        (IntCC::SignedGreaterThanOrEqual, NanIs::Greater) => FloatCC::UnorderedOrGreaterThanOrEqual,
        _ => return None,
    })
}

/// The dominator tree, grown a leaf at a time. Skew-binary skip pointers make a query take logarithmic time.
#[derive(Default)]
pub struct Dominators(SecondaryMap<Block, Ancestry>);

#[derive(Clone, Copy)]
struct Ancestry {
    depth: u32,
    parent: Block,
    skip: Block,
}

impl Default for Ancestry {
    fn default() -> Ancestry {
        Ancestry { depth: 0, parent: Graph::ENTRY, skip: Graph::ENTRY }
    }
}

impl Dominators {
    pub fn add(&mut self, block: Block, dominator: Option<Block>) {
        let Some(parent) = dominator else { return };
        let above = self.0[parent];
        let skipped = self.0[above.skip];
        let spans_match = above.depth - skipped.depth == skipped.depth - self.0[skipped.skip].depth;
        self.0[block] =
            Ancestry { depth: above.depth + 1, parent, skip: if spans_match { skipped.skip } else { parent } };
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.ancestor(below, self.0[above].depth) == above
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let (mut a, mut b) = (self.ancestor(a, self.0[b].depth), self.ancestor(b, self.0[a].depth));
        while a != b {
            let (of_a, of_b) = (self.0[a], self.0[b]);
            (a, b) = if of_a.skip == of_b.skip { (of_a.parent, of_b.parent) } else { (of_a.skip, of_b.skip) };
        }
        a
    }

    fn ancestor(&self, mut block: Block, depth: u32) -> Block {
        while self.0[block].depth > depth {
            let Ancestry { parent, skip, .. } = self.0[block];
            block = if self.0[skip].depth >= depth { skip } else { parent };
        }
        block
    }
}
