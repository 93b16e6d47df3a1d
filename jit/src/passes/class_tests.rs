//! Tests an object for one class with no masking: its header and that class differ only in the low bits.
//!
//! Other passes know nothing of this form, so it comes last.

use cranelift_entity::SecondaryMap;
use rjvm_classfile::{BasicType, Kind};
use smallvec::smallvec;

use crate::interface::object::CLASS_MASK;
use crate::ir::{Access, Base, BinaryOp, Graph, Node, Op, Test, Value};

pub fn shorten(graph: &mut Graph) {
    // No frame state holds a class id.
    let mut uses = SecondaryMap::<Value, u32>::with_capacity(graph.nodes.len());
    let nodes = graph.order.iter().flat_map(|&block| &graph.blocks[block].nodes);
    nodes.flat_map(|&value| &graph.nodes[value].args).for_each(|&arg| uses[arg] += 1);
    for index in 0..graph.order.len() {
        let block = graph.order[index];
        for position in (1..graph.blocks[block].nodes.len()).rev() {
            let [class, user] = [position - 1, position].map(|at| graph.blocks[block].nodes[at]);
            if graph.nodes[class].op == Op::ClassOf
                && uses[class] == 1
                && let Some(difference) = test_header(graph, class, user)
            {
                graph.blocks[block].nodes.insert(position, difference);
            }
        }
    }
}

/// Makes `class` load the header, and `user` test the node that is returned.
fn test_header(graph: &mut Graph, class: Value, user: Value) -> Option<Value> {
    let &[tested, expected] = &graph.nodes[user].args[..] else { return None };
    let shortened = |test| match test {
        Test::EQ => Some(Test::BELOW),
        Test::NE => Some(Test::BELOW.negated()),
        _ => None,
    };
    let op = match graph.nodes[user].op {
        _ if tested != class => return None,
        Op::Guard(test, action) => Op::Guard(shortened(test)?, action),
        Op::Branch(test) => Op::Branch(shortened(test)?),
        _ => return None,
    };
    graph.nodes[class].op = Op::Load(Access::new(Base::Object, 0, BasicType::Int));
    let xor = Node { op: Op::Binary(BinaryOp::Xor), kind: Kind::Int, args: smallvec![class, expected], state: None };
    let (difference, limit) = (graph.nodes.push(xor), graph.make_integer(Kind::Int, -CLASS_MASK));
    (graph.nodes[user].op, graph.nodes[user].args) = (op, smallvec![difference, limit]);
    Some(difference)
}
