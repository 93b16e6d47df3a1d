//! Takes a merge apart again when the next thing built is a test that its paths decide.
//!
//! An inlined `equals` or `compareTo`, a search that may give null, or an `instanceof` merges its paths only to have
//! the result tested at once. Each path can go straight to where its own result leads, with all that it knows.

use std::rc::Rc;

use rjvm_classfile::{Instruction, InvokeKind, Kind};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::path::{Alternatives, Path};
use super::{Builder, Ended, Step};
use crate::ir::{Block, Op, Test, Value};

/// These bound the code that is built more than once.
const MAX_COPIES: usize = 6;
const MAX_GETTER_SIZE: u32 = 16;

/// The paths that met in a block.
pub struct Merged {
    pub block: Block,
    pub paths: Vec<Path>,
}

impl Builder<'_> {
    /// The merge that the current path has come from, if nothing has been built since.
    fn undoable_merge(&self) -> Option<Rc<Merged>> {
        let nodes = &self.graph.blocks[self.path.block].nodes;
        let is_empty = || nodes.iter().all(|&node| self.graph.nodes[node].op == Op::Checkpoint);
        self.path.merged.as_ref().filter(|merged| merged.block == self.path.block && is_empty()).cloned()
    }

    /// The caller's frame is out of reach while a callee is built, so a merge whose parameters it holds must stay.
    pub(super) fn settle_merge_for_call(&mut self) {
        let (params, frame) = (&self.graph.blocks[self.path.block].params, &self.path.frame);
        if frame.locals.iter().flatten().chain(&frame.stack).any(|value| params.contains(value)) {
            self.path.merged = None;
        }
    }

    /// Builds an instruction. One that only looks at an object is built on each path of the latest merge, if that has
    /// brought together objects that are known one by one, such as an empty `Optional` and a new one.
    pub(super) fn instruction_on_each_source(&mut self, instruction: Instruction) -> Step {
        let Some(merged) = self.undoable_merge().filter(|merged| self.looks_at_known_object(instruction, merged))
        else {
            return self.instruction(instruction);
        };
        let mut results = Alternatives::new();
        for path in self.split(&merged) {
            self.path = path;
            let _ = self.instruction(instruction).and_then(|()| self.offer(&mut results, None));
        }
        self.merge(results.into_vec())
    }

    fn looks_at_known_object(&self, instruction: Instruction, merged: &Merged) -> bool {
        let Some(&object) = self.path.frame.stack.last() else { return false };
        let is_known = |path| {
            matches!(self.graph.nodes[self.before_merge(object, path)].op, Op::Const(_) | Op::New(_) | Op::Box(_))
        };
        let is_getter = |kind: InvokeKind, index| {
            let scope = self.scope();
            kind.has_receiver()
                && scope.body.pool.descriptor(index).starts_with(b"()")
                && (self.answers.resolved_call(scope.method, scope.bci, index))
                    .is_some_and(|call| self.answers.method(call.method).code_size <= MAX_GETTER_SIZE)
        };
        self.graph.kind(object) == Kind::Reference
            && self.graph.blocks[merged.block].params.contains(&object)
            && merged.paths.len() <= MAX_COPIES
            && merged.paths.iter().all(is_known)
            && match instruction {
                Instruction::GetField(_) | Instruction::InstanceOf(_) | Instruction::CheckCast(_) => true,
                Instruction::Invoke(kind, index) => is_getter(kind, index),
                _ => false,
            }
    }

    /// What a value of the current path is on one that was merged into it.
    fn before_merge(&self, value: Value, from: &Path) -> Value {
        let index = self.graph.blocks[self.path.block].params.iter().position(|&param| param == value);
        index.map_or(value, |index| self.graph.nodes[self.graph.blocks[from.block].terminator()].args[index])
    }

    /// The paths of the latest merge, each with its own form of the condition, if it pays to test that on each.
    pub(super) fn split_for_test(&mut self, condition: Condition) -> Option<SmallVec<[(Path, Condition); 3]>> {
        let merged = self.undoable_merge()?;
        let on_path = |path| Condition {
            left: self.before_merge(condition.left, path),
            right: self.before_merge(condition.right, path),
            ..condition
        };
        let conditions: SmallVec<[Condition; 3]> = merged.paths.iter().map(on_path).collect();
        let decided =
            conditions.iter().zip(&merged.paths).filter(|(it, path)| self.decide_in(**it, path.block).is_some());
        // A number that is a constant on some paths only, as a clamped one is, may do better with no branch at all.
        let needed = if matches!(condition.test, Test::EQ | Test::NE) { 1 } else { conditions.len() };
        (decided.count() >= needed).then(|| self.split(&merged).into_iter().zip(conditions).collect())
    }

    /// Runs `action`, which ends its path, on a value: once for each path of the latest merge if any makes it constant.
    pub(super) fn for_each_source(&mut self, value: Value, mut action: impl FnMut(&mut Self, Value) -> Step) -> Step {
        let Some(merged) = self.undoable_merge() else { return action(self, value) };
        let sources: SmallVec<[Value; 4]> = merged.paths.iter().map(|path| self.before_merge(value, path)).collect();
        if sources[0] == value || sources.iter().all(|&source| self.graph.constant(source).is_none()) {
            return action(self, value);
        }
        for (path, source) in self.split(&merged).into_iter().zip(sources) {
            self.path = path;
            let _ = action(self, source);
        }
        Err(Ended)
    }

    /// Whether a value is a constant on each path of the latest merge.
    pub(super) fn is_constant_on_each_path(&self, value: Value) -> bool {
        let is_constant = |path: &Path| self.graph.constant(self.before_merge(value, path)).is_some();
        self.undoable_merge().is_some_and(|merged| merged.paths.iter().all(is_constant))
    }

    /// Gives the paths back, each with its form of the current frame. The merge's block is left unreachable.
    fn split(&mut self, merged: &Merged) -> SmallVec<[Path; 3]> {
        let total: f32 = merged.paths.iter().map(|path| path.frequency).sum();
        let restore = |path: &Path| {
            let mut frame = self.path.frame.clone();
            let values = frame.locals.iter_mut().flatten().chain(&mut frame.stack).chain(&mut frame.popped);
            values.for_each(|value| *value = self.before_merge(*value, path));
            let frequency = self.path.frequency * (path.frequency / total.max(f32::MIN_POSITIVE));
            Path { frame, frequency, memory: path.memory.clone(), merged: None, ..*path }
        };
        let paths: SmallVec<[Path; 3]> = merged.paths.iter().map(restore).collect();
        for path in &paths {
            let data = &mut self.graph.blocks[path.block];
            data.nodes.pop();
            data.successors.clear();
        }
        paths
    }
}
