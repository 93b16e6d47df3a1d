//! Takes a branch back into the paths that decide it.
//!
//! An inlined method that returns a boolean, or an `instanceof`, merges its paths only to test the result at once.
//! Each path can go straight to where its own result leads.

use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;
use smallvec::smallvec;

use crate::ir::{Block, BlockData, Graph, Node, Op, Test, Value, Values};

/// Returns whether the graph changed, which leaves its order stale.
pub fn run(graph: &mut Graph) -> bool {
    let (uses, indices) = (count_uses(graph), graph.order_indices());
    let mut changed = false;
    // Backwards, because a path that takes over a branch may itself be such a merge.
    for index in (0..graph.order.len()).rev() {
        let block = graph.order[index];
        let data = &graph.blocks[block];
        let (&[param], &[branch]) = (&data.params[..], &data.nodes[..]) else { continue };
        let branch = &graph.nodes[branch];
        let Op::Branch(test @ (Test::EQ | Test::NE)) = branch.op else { continue };
        let tests_param = branch.args[0] == param && uses[param] == 1 && graph.integer(branch.args[1]) == Some(0);
        let is_loop = data.predecessors.iter().any(|&from| indices[from] >= index);
        if !tests_param
            || is_loop
            || !data.predecessors.iter().any(|&from| graph.constant(input(graph, from)).is_some())
        {
            continue;
        }
        let (zero, when_zero) = (branch.args[1], usize::from(test == Test::NE));
        let targets = [data.successors[when_zero], data.successors[1 - when_zero]];
        for from in data.predecessors.clone() {
            take_over(graph, from, zero, targets);
        }
        changed = true;
    }
    changed
}

fn input(graph: &Graph, from: Block) -> Value {
    graph.nodes[graph.blocks[from].terminator()].args[0]
}

/// Makes `from` go to the first target if the value that it passes is zero, else to the second.
fn take_over(graph: &mut Graph, from: Block, zero: Value, targets: [Block; 2]) {
    let value = input(graph, from);
    let (op, args, successors) = match (graph.integer(value), graph.nodes[value].op) {
        (Some(known), _) => (Op::Goto, Values::new(), smallvec![targets[usize::from(known != 0)]]),
        (None, op) => {
            let total = targets.iter().map(|&target| graph.blocks[target].frequency).sum::<f32>();
            let share = graph.blocks[from].frequency / total.max(f32::MIN_POSITIVE);
            let edges = targets.iter().map(|&target| edge(graph, target, share)).collect();
            match op {
                Op::Compare(test) => (Op::Branch(test.negated()), graph.nodes[value].args.clone(), edges),
                _ => (Op::Branch(Test::EQ), smallvec![value, zero], edges),
            }
        }
    };
    let terminator = graph.blocks[from].terminator();
    graph.nodes[terminator] = Node { op, kind: Kind::Top, args, state: None };
    graph.blocks[from].successors = successors;
}

/// A block that only goes to `target`, with this share of its frequency.
fn edge(graph: &mut Graph, target: Block, share: f32) -> Block {
    let goto = graph.nodes.push(Node { op: Op::Goto, kind: Kind::Top, args: Values::new(), state: None });
    let frequency = graph.blocks[target].frequency * share.min(1.0);
    graph.blocks.push(BlockData { nodes: vec![goto], successors: smallvec![target], frequency, ..BlockData::default() })
}

fn count_uses(graph: &Graph) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::with_capacity(graph.nodes.len());
    let mut seen = SecondaryMap::<_, bool>::with_capacity(graph.states.len());
    for node in graph.order.iter().flat_map(|&block| &graph.blocks[block].nodes).map(|&value| &graph.nodes[value]) {
        node.args.iter().for_each(|&arg| uses[arg] += 1);
        for state in graph.state_chain(node.state).take_while(|&state| !std::mem::replace(&mut seen[state], true)) {
            graph.states[state].values.iter().for_each(|&value| uses[value] += 1);
        }
    }
    uses
}
