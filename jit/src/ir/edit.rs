//! Small changes to a graph that many passes make.

use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;

use super::{Block, BlockData, Graph, Node, Op, State, Value, Values};
use crate::{Constant, Symbol};

impl Graph {
    pub fn make_constant(&mut self, constant: Constant) -> Value {
        let kind = match constant {
            Constant::Int(_) => Kind::Int,
            Constant::Long(_) => Kind::Long,
            Constant::Float(_) => Kind::Float,
            Constant::Double(_) => Kind::Double,
            Constant::Null | Constant::Object(_) | Constant::Mirror(_) => Kind::Reference,
        };
        self.make_floating(Op::Const(constant), kind)
    }

    /// An int, which takes the low bits, or a long.
    pub fn make_integer(&mut self, kind: Kind, number: i64) -> Value {
        self.make_constant(if kind == Kind::Long { Constant::Long(number) } else { Constant::Int(number as i32) })
    }

    pub fn make_symbol(&mut self, symbol: Symbol) -> Value {
        self.make_floating(Op::Symbol(symbol), Kind::Int)
    }

    pub fn make_floating(&mut self, op: Op, kind: Kind) -> Value {
        let node = || Node { op, kind, args: Values::new(), state: None };
        *self.floating.entry(op).or_insert_with(|| self.nodes.push(node()))
    }

    /// A block without nodes.
    pub fn make_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() })
    }

    pub fn make_param(&mut self, block: Block, kind: Kind) -> Value {
        let param = self.nodes.push(Node { op: Op::Param, kind, args: Values::new(), state: None });
        self.blocks[block].params.push(param);
        param
    }

    /// Adds a node that has no state to the end of a block.
    pub fn append(&mut self, block: Block, op: Op, kind: Kind, args: &[Value]) -> Value {
        let value = self.nodes.push(Node { op, kind, args: args.into(), state: None });
        self.blocks[block].nodes.push(value);
        value
    }

    pub fn terminate(&mut self, block: Block, op: Op, args: &[Value], successors: &[Block]) {
        self.append(block, op, Kind::Top, args);
        self.blocks[block].successors = successors.into();
    }

    pub fn terminator(&self, block: Block) -> &Node {
        &self.nodes[self.blocks[block].terminator()]
    }

    pub fn terminator_mut(&mut self, block: Block) -> &mut Node {
        &mut self.nodes[self.blocks[block].terminator()]
    }

    /// A block that only goes to `target`.
    pub fn make_edge(&mut self, frequency: f32, target: Block, args: &[Value]) -> Block {
        let block = self.make_block(frequency);
        self.terminate(block, Op::Goto, args, &[target]);
        block
    }

    /// Turns the branch that ends a block into a jump to the side for this outcome.
    pub fn decide_branch(&mut self, block: Block, holds: bool) {
        let target = self.blocks[block].successors[usize::from(!holds)];
        self.blocks[block].nodes.pop();
        self.terminate(block, Op::Goto, &[], &[target]);
    }

    /// The state with `map` applied to its values. States are shared, so those that change are copied, once for each
    /// `copies`.
    pub fn map_state(
        &mut self,
        state: State,
        copies: &mut FxHashMap<State, State>,
        map: &mut impl FnMut(&mut Graph, Value) -> Value,
    ) -> State {
        if let Some(&copy) = copies.get(&state) {
            return copy;
        }
        let mut copy = self.states[state].clone();
        copy.parent = copy.parent.map(|parent| self.map_state(parent, copies, map));
        copy.values.iter_mut().for_each(|value| *value = map(self, *value));
        let is_same = copy.parent == self.states[state].parent && copy.values == self.states[state].values;
        let copy = if is_same { state } else { self.states.push(copy) };
        copies.insert(state, copy);
        copy
    }

    /// Changes every use, in nodes and in states.
    pub fn replace_uses(&mut self, replacement: impl Fn(Value) -> Value) {
        let arguments = self.nodes.values_mut().flat_map(|node| &mut node.args);
        let state_values = self.states.values_mut().flat_map(|state| &mut state.values);
        arguments.chain(state_values).for_each(|value| *value = replacement(*value));
    }

    /// The nodes of all reachable blocks.
    pub fn placed_nodes(&self) -> impl Iterator<Item = &Node> {
        self.order.iter().flat_map(|&block| &self.blocks[block].nodes).map(|&value| &self.nodes[value])
    }
}
