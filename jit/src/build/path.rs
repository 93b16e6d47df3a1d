//! One path through the code being built: what it has in its frame, and how paths split and merge.

use std::rc::Rc;

use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::memory::Memory;
use super::threading::Merged;
use super::{Builder, Ended, Step};
use crate::ir::{Block, Graph, Node, Op, State, Value, Values};

#[derive(Clone)]
pub struct Path {
    /// Where it goes on. That block has no terminator yet.
    pub block: Block,
    /// The expected number of executions for each call of the compiled method.
    pub frequency: f32,
    pub frame: Frame,
    pub memory: Memory,
    /// A state since which nothing has had an effect, so a failed guard may resume there.
    pub guard_state: Option<State>,
    /// The latest merge in the current method.
    pub merged: Option<Rc<Merged>>,
}

impl Default for Path {
    fn default() -> Path {
        Path {
            block: Graph::ENTRY,
            frequency: 0.0,
            frame: Frame::default(),
            memory: Memory::default(),
            guard_state: None,
            merged: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Frame {
    /// By JVM slot.
    pub locals: SmallVec<[Option<Value>; 6]>,
    pub stack: SmallVec<[Value; 6]>,
    /// What the current instruction has taken off the stack, the former top first.
    pub popped: Values,
}

/// The paths of one instruction that are to meet again, each with its result.
pub type Alternatives = SmallVec<[Path; 2]>;

impl Builder<'_> {
    pub(super) fn push(&mut self, value: Value) {
        self.path.frame.stack.push(value);
    }

    pub(super) fn pop(&mut self) -> Value {
        let value = self.path.frame.stack.pop().expect("verified code has its operands");
        self.path.frame.popped.push(value);
        value
    }

    /// Pops operands, and returns them in the order in which they were pushed.
    pub(super) fn pop_many(&mut self, count: usize) -> Values {
        let mut operands: Values = (0..count).map(|_| self.pop()).collect();
        operands.reverse();
        operands
    }

    pub(super) fn pop_array<const N: usize>(&mut self) -> [Value; N] {
        let mut operands = std::array::from_fn(|_| self.pop());
        operands.reverse();
        operands
    }

    pub(super) fn new_block(&mut self, dominator: Option<Block>, frequency: f32) -> Block {
        let block = self.graph.make_block(frequency);
        self.knowledge.dominators.add(block, dominator);
        block
    }

    pub(super) fn new_param(&mut self, block: Block, kind: Kind) -> Value {
        let param = self.graph.nodes.push(Node { op: Op::Param, kind, args: Values::new(), state: None });
        self.graph.blocks[block].params.push(param);
        param
    }

    pub(super) fn terminate(&mut self, op: Op, args: &[Value], successors: &[Block]) {
        self.append(op, Kind::Top, args, None);
        self.graph.blocks[self.path.block].successors = successors.into();
    }

    /// A copy of the current path in a new block, which is to be a successor of the current one.
    pub(super) fn offshoot(&mut self, frequency: f32) -> Path {
        Path { block: self.new_block(Some(self.path.block), frequency), frequency, ..self.path.clone() }
    }

    pub(super) fn set_frequency(&mut self, path: &mut Path, frequency: f32) {
        path.frequency = frequency;
        self.graph.blocks[path.block].frequency = frequency;
    }

    /// Branches on a condition that holds with this probability. Goes on where it holds, and returns the other path.
    pub(super) fn branch(&mut self, condition: Condition, probability: f32) -> Path {
        let frequency = self.path.frequency;
        self.branch_with_frequencies(condition, frequency * probability, frequency * (1.0 - probability))
    }

    pub(super) fn branch_with_frequencies(&mut self, condition: Condition, holds: f32, fails: f32) -> Path {
        let block = self.new_block(Some(self.path.block), holds);
        let other = self.offshoot(fails);
        let Condition { test, left, right } = self.simplify(condition);
        self.terminate(Op::Branch(test), &[left, right], &[block, other.block]);
        (self.path.block, self.path.frequency) = (block, holds);
        self.learn(condition, block);
        self.learn(condition.negated(), other.block);
        other
    }

    /// Runs `action`, which ends its path, where the condition holds. Goes on where it does not.
    pub(super) fn when(
        &mut self,
        condition: Condition,
        probability: f32,
        action: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        match self.decide(condition) {
            Some(true) => action(self),
            Some(false) => Ok(()),
            None => {
                let other = self.branch(condition, probability);
                let ended = action(self).is_err();
                debug_assert!(ended, "the action must end its path");
                self.path = other;
                Ok(())
            }
        }
    }

    /// Ends the current path as one of `alternatives`.
    pub(super) fn offer(&mut self, alternatives: &mut Alternatives, result: Option<Value>) -> Step {
        self.path.frame.stack.extend(result);
        alternatives.push(std::mem::take(&mut self.path));
        Err(Ended)
    }

    /// Lets `build` offer alternatives until it has ended every path, and goes on where they meet.
    pub(super) fn choose(&mut self, build: impl FnOnce(&mut Self, &mut Alternatives) -> Step) -> Step<Option<Value>> {
        let height = self.path.frame.stack.len();
        let mut alternatives = Alternatives::new();
        let ended = build(self, &mut alternatives).is_err();
        debug_assert!(ended, "every path must be offered or ended");
        self.merge(alternatives.into_vec())?;
        Ok(if self.path.frame.stack.len() > height { self.path.frame.stack.pop() } else { None })
    }

    /// As [`choose`](Self::choose), for alternatives that have a result.
    pub(super) fn choose_value(&mut self, build: impl FnOnce(&mut Self, &mut Alternatives) -> Step) -> Step<Value> {
        Ok(self.choose(build)?.expect("each alternative has a result"))
    }

    /// Makes the current path the continuation of all these, which have frames of the same shape.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>) -> Step {
        if paths.len() <= 1 {
            self.path = paths.pop().ok_or(Ended)?;
            return Ok(());
        }
        let dominator = paths.iter().map(|path| path.block).reduce(|a, b| self.knowledge.dominators.common(a, b));
        let frequency = paths.iter().map(|path| path.frequency).sum();
        let block = self.new_block(dominator, frequency);
        let mut args = vec![Values::new(); paths.len()];
        let mut frame = paths[0].frame.clone();
        for (slot, local) in frame.locals.iter_mut().enumerate() {
            *local = local.map(|first| self.meet(block, first, &paths, &mut args, |frame| frame.locals[slot]));
        }
        for (index, entry) in frame.stack.iter_mut().enumerate() {
            *entry = self.meet(block, *entry, &paths, &mut args, |frame| frame.stack.get(index).copied());
        }
        let mut memory = paths[0].memory.clone();
        for (path, args) in paths.iter().zip(&args) {
            memory.intersect(&path.memory, args);
            self.path.block = path.block;
            self.terminate(Op::Goto, args, &[block]);
        }
        let guard_state =
            paths[0].guard_state.filter(|&state| paths.iter().all(|path| path.guard_state == Some(state)));
        paths.iter_mut().for_each(|path| path.merged = None);
        let merged = Some(Rc::new(Merged { block, paths }));
        self.path = Path { block, frequency, frame, memory, guard_state, merged };
        Ok(())
    }

    /// The value that one entry of the frame has after a merge: the same as before, or a new parameter.
    fn meet(
        &mut self,
        block: Block,
        first: Value,
        paths: &[Path],
        args: &mut [Values],
        entry: impl Fn(&Frame) -> Option<Value>,
    ) -> Value {
        if paths.iter().all(|path| entry(&path.frame) == Some(first)) {
            return first;
        }
        let kind = self.graph.kind(first);
        let param = self.new_param(block, kind);
        let mut inputs = SmallVec::<[(Value, Block); 4]>::new();
        for (path, args) in paths.iter().zip(args) {
            let input = self.of_kind(entry(&path.frame), kind);
            args.push(input);
            inputs.push((input, path.block));
        }
        if kind == Kind::Reference {
            self.set_merged_type(param, &inputs);
        } else if let Some(maximum) = inputs.iter().try_fold(0, |most, input| Some(self.maximum(input.0)?.max(most))) {
            self.knowledge.maxima.insert(param, maximum);
        }
        param
    }

    /// The value if it has this kind. If not, verification ensures that nothing reads it, and any value will do.
    pub(super) fn of_kind(&mut self, value: Option<Value>, kind: Kind) -> Value {
        value.filter(|&value| self.graph.kind(value) == kind).unwrap_or_else(|| self.zero(kind))
    }
}
