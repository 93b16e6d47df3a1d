//! The integers that change by the same amount, their slope, in every turn of a loop. Like Java's, they may wrap.

use cranelift_entity::EntitySet;
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use super::forest::Loop;
use crate::ir::{BinaryOp, Graph, Node, Op, UnaryOp, Value, width};

/// With the limit on a strip's turns, keeps a value's whole change in one strip far below the range of an int.
const MAX_SLOPE: i64 = 1 << 12;

pub struct Induction {
    own: EntitySet<Value>,
    slopes: FxHashMap<Value, i64>,
}

impl Induction {
    pub fn new(graph: &Graph, body: &Loop) -> Induction {
        let mut induction = Induction { own: body.own_values(graph), slopes: FxHashMap::default() };
        for (&param, &next) in graph.blocks[body.header].params.iter().zip(&graph.terminator(body.latch).args) {
            let (base, step) = graph.split_offset(next);
            induction.note(param, (base == param && step != 0).then_some(step));
        }
        for (_, value, node) in body.nodes(graph).filter(|(_, _, node)| matches!(node.kind, Kind::Int | Kind::Long)) {
            induction.note(value, induction.derive(graph, node));
        }
        induction
    }

    /// 0 for a value from outside the loop. A long that was widened from an int has one only while that does not wrap.
    pub fn slope(&self, value: Value) -> Option<i64> {
        if self.is_own(value) { self.slopes.get(&value).copied() } else { Some(0) }
    }

    pub fn is_own(&self, value: Value) -> bool {
        self.own.contains(value)
    }

    fn note(&mut self, value: Value, slope: Option<i64>) {
        self.slopes.extend(slope.filter(|slope| (-MAX_SLOPE..=MAX_SLOPE).contains(slope)).map(|slope| (value, slope)));
    }

    fn derive(&self, graph: &Graph, node: &Node) -> Option<i64> {
        let slope = |index: usize| self.slope(node.args[index]);
        match node.op {
            Op::Binary(BinaryOp::Add) => Some(slope(0)? + slope(1)?),
            Op::Binary(BinaryOp::Sub) => Some(slope(0)? - slope(1)?),
            Op::Binary(BinaryOp::Mul) => slope(0)?.checked_mul(graph.integer(node.args[1])?),
            Op::Binary(BinaryOp::Shl) => {
                slope(0)?.checked_mul(1 << (graph.integer(node.args[1])? as u32 % width(node.kind)))
            }
            Op::Unary(UnaryOp::Negate) => Some(-slope(0)?),
            Op::Unary(UnaryOp::Convert(BasicType::Int | BasicType::Long)) => slope(0),
            _ => None,
        }
    }
}
