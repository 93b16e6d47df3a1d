//! Keeps the constants of a loop that are no instruction's immediate in registers.

use smallvec::SmallVec;

use super::forest::Loop;
use crate::Constant;
use crate::ir::{Graph, Op, Value};

/// How many registers of each bank a loop can spare.
const MAX_INTEGERS: usize = 4;
const MAX_FLOATS: usize = 8;

const MIN_TURNS: f32 = 2.0;

pub fn hold(graph: &mut Graph, body: &Loop) {
    if body.turns(graph) < MIN_TURNS || body.usually_calls(graph) {
        return;
    }
    let is_user =
        |op: Op| op.is_arithmetic() || matches!(op, Op::Load(_) | Op::Store(_) | Op::Guard(..) | Op::Branch(_));
    let users = body.nodes(graph).filter(|&(block, _, node)| is_user(node.op) && body.is_usual(graph, block));
    let users: Vec<Value> = users.map(|(_, value, _)| value).collect();
    let mut held = SmallVec::<[(Value, Value); 8]>::new();
    let (mut integers, mut floats) = (MAX_INTEGERS, MAX_FLOATS);
    for user in users {
        for index in 0..graph.nodes[user].args.len() {
            let constant = graph.nodes[user].args[index];
            let spare = match graph.constant(constant) {
                Some(Constant::Float(_) | Constant::Double(_)) => &mut floats,
                Some(Constant::Long(long)) if i32::try_from(long).is_err() => &mut integers,
                Some(Constant::Object(_)) => &mut integers,
                _ => continue,
            };
            if *spare > 0 && held.iter().all(|entry| entry.0 != constant) {
                *spare -= 1;
                held.push((constant, graph.append(body.entry, Op::Held, graph.kind(constant), &[constant])));
                let nodes = &mut graph.blocks[body.entry].nodes;
                let last = nodes.len() - 1;
                nodes.swap(last - 1, last);
            }
            graph.nodes[user].args[index] =
                held.iter().find(|entry| entry.0 == constant).map_or(constant, |entry| entry.1);
        }
    }
}
