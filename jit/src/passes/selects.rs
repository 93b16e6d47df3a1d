//! Replaces a branch that could go either way, and only chooses between cheap values, by selecting among them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::EntitySet;
use rjvm_classfile::Kind;

use crate::ir::{BinaryOp, Block, Emitter, Graph, Op, Test, UnaryOp, Value, Values};

/// A side that is taken less often than this is likely to be predicted.
const MIN_SHARE: f32 = 0.12;

/// The nodes of both sides, and the selections.
const MAX_COST: usize = 7;

/// The same where the test waits for the turn before. A branch lets the next turn start before its test is done.
const MAX_COST_IN_RECURRENCE: usize = 2;

/// How far back from a test to look for the turn before.
const RECURRENCE_DEPTH: u32 = 5;

/// Returns whether the graph changed, which leaves its order stale.
pub fn run(graph: &mut Graph) -> bool {
    let (mut changed, mut recurrences) = (false, None);
    for block in graph.order.clone().into_iter().rev() {
        if let Op::Branch(test) = graph.terminator(block).op
            && let Some(cost) = cost_of_converting(graph, block)
            && (cost <= MAX_COST_IN_RECURRENCE || {
                let recurrences = recurrences.get_or_insert_with(|| find_recurrences(graph));
                !depends_on(graph, graph.blocks[block].terminator(), recurrences, RECURRENCE_DEPTH)
            })
        {
            convert(graph, block, test);
            changed = true;
        }
    }
    changed
}

/// The parameters of loops that do more than count.
fn find_recurrences(graph: &Graph) -> EntitySet<Value> {
    let (indices, mut recurrences) = (graph.order_indices(), EntitySet::new());
    for (index, data) in graph.order.iter().map(|&block| &graph.blocks[block]).enumerate() {
        for &latch in data.predecessors.iter().filter(|&&from| indices[from] >= index) {
            let steps = data.params.iter().zip(&graph.terminator(latch).args);
            recurrences
                .extend(steps.filter(|&(&param, &next)| graph.split_offset(next).0 != param).map(|step| *step.0));
        }
    }
    recurrences
}

fn depends_on(graph: &Graph, value: Value, sources: &EntitySet<Value>, depth: u32) -> bool {
    sources.contains(value)
        || depth > 0 && graph.nodes[value].args.iter().any(|&arg| depends_on(graph, arg, sources, depth - 1))
}

/// `None` if the branch must stay, or is better.
fn cost_of_converting(graph: &Graph, block: Block) -> Option<usize> {
    let sides = [0, 1].map(|index| graph.blocks[block].successors[index]);
    let ([yes, no], [yes_jump, no_jump]) =
        (sides.map(|side| &graph.blocks[side]), sides.map(|side| graph.terminator(side)));
    if yes_jump.op != Op::Goto || no_jump.op != Op::Goto || yes.successors != no.successors {
        return None;
    }
    let computed = || [yes, no].into_iter().flat_map(|side| &side.nodes[..side.nodes.len() - 1]);
    let chosen = || yes_jump.args.iter().zip(&no_jump.args).filter(|(a, b)| a != b);
    let is_unpredictable = yes.frequency.min(no.frequency) >= MIN_SHARE * (yes.frequency + no.frequency);
    // The processor has no conditional move for floating point.
    let is_movable = |(&value, _): (&Value, &Value)| !matches!(graph.kind(value), Kind::Float | Kind::Double);
    let cost = computed().count() + chosen().count();
    let is_possible = chosen().all(is_movable) && computed().all(|&value| is_cheap(graph, value));
    (cost == 0 || is_unpredictable && cost <= MAX_COST && is_possible).then_some(cost)
}

fn is_cheap(graph: &Graph, value: Value) -> bool {
    use BinaryOp::*;
    let node = &graph.nodes[value];
    node.args.iter().all(|&arg| !matches!(graph.kind(arg), Kind::Float | Kind::Double))
        && matches!(
            node.op,
            Op::Binary(Add | Sub | Mul | Shl | Shr | Ushr | And | Or | Xor | Min | Max | RotateLeft | RotateRight)
                | Op::Unary(UnaryOp::Negate | UnaryOp::Convert(_) | UnaryOp::Abs)
                | Op::Compare(_)
                | Op::Select(_)
        )
}

fn convert(graph: &mut Graph, block: Block, test: Test) {
    let operands = graph.terminator(block).args.clone();
    let sides = [0, 1].map(|index| graph.blocks[block].successors[index]);
    graph.blocks[block].nodes.pop();
    let [yes, no] = sides.map(|side| {
        let nodes = graph.blocks[side].nodes.clone();
        graph.blocks[block].nodes.extend(&nodes[..nodes.len() - 1]);
        graph.terminator(side).args.clone()
    });
    let code = &mut Emitter { graph, block };
    let args: Values =
        yes.iter().zip(&no).map(|(&yes, &no)| select(code, test, [operands[0], operands[1], yes, no])).collect();
    let merge = graph.blocks[sides[0]].successors[0];
    graph.terminate(block, Op::Goto, &args, &[merge]);
}

fn select(code: &mut Emitter, test: Test, args @ [left, right, yes, no]: [Value; 4]) -> Value {
    use IntCC::*;
    let kind = code.graph.kind(yes);
    match (code.graph.integer(yes), code.graph.integer(no), kind) {
        (Some(1), Some(0), Kind::Int) => return code.emit(Op::Compare(test), kind, &[left, right]),
        (Some(0), Some(1), Kind::Int) => return code.emit(Op::Compare(test.negated()), kind, &[left, right]),
        _ => {}
    }
    let ordered =
        if (yes, no) == (right, left) { Some(test.swapped()) } else { ((yes, no) == (left, right)).then_some(test) };
    match ordered {
        Some(Test::Int(SignedLessThan | SignedLessThanOrEqual)) => code.binary(BinaryOp::Min, left, right),
        Some(Test::Int(SignedGreaterThan | SignedGreaterThanOrEqual)) => code.binary(BinaryOp::Max, left, right),
        _ => code.emit(Op::Select(test), kind, &args),
    }
}
