//! Turns division by a constant into multiplication (Granlund and Montgomery, 1994).

use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;

use crate::ir::BinaryOp::*;
use crate::ir::{Emitter, Graph, Node, Op, UnaryOp, Value, width};

pub fn expand(graph: &mut Graph) {
    let divisor_of = |graph: &Graph, node: &Node| match node.op {
        Op::Binary(Div | Rem | NaturalDiv | NaturalRem) => graph.integer(node.args[1]).filter(|&divisor| divisor != 0),
        _ => None,
    };
    if !graph.placed_nodes().any(|node| divisor_of(graph, node).is_some()) {
        return;
    }
    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    for block in graph.order.clone() {
        for value in std::mem::take(&mut graph.blocks[block].nodes) {
            let node = &graph.nodes[value];
            let (Op::Binary(op), Some(divisor)) = (node.op, divisor_of(graph, node)) else {
                graph.blocks[block].nodes.push(value);
                continue;
            };
            let x = replacements[node.args[0]].unwrap_or(node.args[0]);
            let (code, is_natural) = (&mut Emitter { graph, block }, matches!(op, NaturalDiv | NaturalRem));
            replacements[value] = Some(match op {
                Div | NaturalDiv => quotient(code, x, divisor, is_natural),
                NaturalRem if divisor.count_ones() == 1 => code.binary_with(And, x, divisor.wrapping_sub(1)),
                _ => {
                    let quotient = quotient(code, x, divisor, is_natural);
                    let product = code.binary_with(Mul, quotient, divisor);
                    code.binary(Sub, x, product)
                }
            });
        }
    }
    graph.replace_uses(|value| replacements[value].unwrap_or(value));
    super::numbering::run(graph);
    super::tidy(graph);
}

/// With `is_natural`, `x` is not negative.
pub fn quotient(code: &mut Emitter, x: Value, divisor: i64, is_natural: bool) -> Value {
    let kind = code.graph.kind(x);
    let (bits, magnitude) = (i64::from(width(kind)), divisor.unsigned_abs());
    if magnitude == 1 {
        return code.binary_with(Mul, x, divisor);
    }
    let sign = if is_natural { code.graph.make_integer(kind, 0) } else { code.binary_with(Shr, x, bits - 1) };
    let quotient = if magnitude.is_power_of_two() {
        let log = i64::from(magnitude.trailing_zeros());
        let bias = code.binary_with(Ushr, if log == 1 && !is_natural { x } else { sign }, bits - log);
        let biased = code.binary(Add, x, bias);
        code.binary_with(Shr, biased, log)
    } else {
        let (multiplier, shift) = reciprocal(magnitude.into(), bits);
        let floor = if kind == Kind::Long {
            let high = code.binary_with(MultiplyHigh, x, multiplier);
            // With its top bit set, the multiplier falls short by 2^64 as a signed number.
            let corrected = if multiplier < 0 { code.binary(Add, high, x) } else { high };
            code.binary_with(Shr, corrected, shift)
        } else {
            let wide = code.resize(x, Kind::Long);
            let product = code.binary_with(Mul, wide, multiplier);
            let shifted = code.binary_with(Shr, product, bits + shift);
            code.resize(shifted, Kind::Int)
        };
        code.binary(Sub, floor, sign)
    };
    if divisor < 0 { code.emit(Op::Unary(UnaryOp::Negate), kind, &[quotient]) } else { quotient }
}

/// The smallest multiplier that is close enough to `2^(bits + shift) / divisor`, and that shift.
fn reciprocal(divisor: u128, bits: i64) -> (i64, i64) {
    let multiplier = |shift: i64| (1u128 << (bits + shift)) / divisor + 1;
    let is_close = |&shift: &i64| multiplier(shift) * divisor - (1 << (bits + shift)) <= 2 << shift;
    let shift = (0..bits).find(is_close).expect("the error is at most the divisor");
    (multiplier(shift) as i64, shift)
}
