//! Checks the invariants of the IR. Debug builds run this after building and after the passes.

use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;

use super::{BinaryOp, Block, Dominators, Graph, Op, Value};

impl Graph {
    /// Describes the first broken invariant. The order must be up to date.
    pub fn verify(&self) -> Result<(), String> {
        let dominators = Dominators::new(self);
        let mut definitions = SecondaryMap::<Value, Option<Block>>::new();
        for &block in &self.order {
            let data = &self.blocks[block];
            for (position, &value) in data.params.iter().chain(&data.nodes).enumerate() {
                let node = &self.nodes[value];
                for used in node.args.iter().copied().chain(self.state_values(node.state)) {
                    let dominates = |defining| dominators.dominates(defining, block);
                    if !self.nodes[used].op.is_floating() && !definitions[used].is_some_and(dominates) {
                        return Err(format!("{value} in {block} uses {used}, which does not dominate it"));
                    }
                    if self.kind(used) == Kind::Top {
                        return Err(format!("{value} in {block} uses {used}, which has no result"));
                    }
                }
                if node.op.is_terminator() != (position + 1 == data.params.len() + data.nodes.len()) {
                    return Err(format!("{block} does not have exactly one terminator, at its end"));
                }
                self.verify_node(value).map_err(|problem| format!("{value} in {block}: {problem}"))?;
                definitions[value] = Some(block);
            }
            self.verify_edges(block).map_err(|problem| format!("{block}: {problem}"))?;
        }
        Ok(())
    }

    fn verify_node(&self, value: Value) -> Result<(), &'static str> {
        use BinaryOp::*;
        let node = &self.nodes[value];
        let kind = |index: usize| self.kind(node.args[index]);
        if node.state.is_some()
            != (node.op.is_safepoint() || node.op.resumes_before() || matches!(node.op, Op::Exit(_)))
        {
            return Err("a frame state is missing or needless");
        }
        let is_described =
            |id| node.state.is_some_and(|it| self.states[it].objects.iter().any(|object| object.id == id));
        if self.state_values(node.state).any(|it| matches!(self.nodes[it].op, Op::Virtual(id) if !is_described(id))) {
            return Err("its state lacks a virtual object");
        }
        let kinds_agree = match node.op {
            Op::Binary(Shl | Shr | Ushr | RotateLeft | RotateRight) => kind(0) == node.kind && kind(1) == Kind::Int,
            Op::Binary(ThreeWay(_)) | Op::Compare(_) | Op::Guard(..) | Op::Branch(_) => kind(0) == kind(1),
            Op::Binary(_) => kind(0) == node.kind && kind(1) == node.kind,
            Op::Select(_) => kind(0) == kind(1) && kind(2) == node.kind && kind(3) == node.kind,
            Op::Store(access) => kind(access.address_args()) == access.ty.kind(),
            Op::Return => node.args.first().map(|&result| self.kind(result)) == self.result,
            _ => true,
        };
        if kinds_agree { Ok(()) } else { Err("the kinds of its arguments are wrong") }
    }

    fn verify_edges(&self, block: Block) -> Result<(), &'static str> {
        let data = &self.blocks[block];
        let terminator = &self.nodes[*data.nodes.last().ok_or("it is empty")?];
        let kinds = |values: &[Value]| values.iter().map(|&value| self.kind(value)).collect::<Vec<_>>();
        for target in data.successors.iter().map(|&successor| &self.blocks[successor]) {
            if terminator.op == Op::Goto && kinds(&terminator.args) != kinds(&target.params) {
                return Err("its arguments do not match its successor's parameters");
            }
            if terminator.op != Op::Goto && (target.predecessors.len() != 1 || !target.params.is_empty()) {
                return Err("it has a critical edge");
            }
        }
        Ok(())
    }
}
