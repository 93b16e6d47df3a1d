//! Guards, the checks that throw, and linking at run time.

use std::hash::{Hash, Hasher};

use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHasher;

use super::knowledge::Condition;
use super::{Builder, Ended, Step};
use crate::ir::{Access, Base, BinaryOp, Graph, Op, Test, Value};
use crate::{ClassId, ExitAction, Fact, ImplicitException, Resume};

/// How likely a check is taken to fail where it has failed before.
const FAILURE_PROBABILITY: f32 = 0.01;

/// Whatever the path to it, a block that ends in an exit is cold.
const EXIT_FREQUENCY: f32 = 1e-4;

/// Under stress, one instruction in this many gets an exit.
const STRESS_SPACING: u64 = 16;

impl Builder<'_> {
    /// Leaves for the interpreter unless the condition holds.
    pub(super) fn guard(&mut self, condition: Condition, action: ExitAction) -> Step {
        match self.decide(condition) {
            Some(true) => Ok(()),
            Some(false) => self.exit(action),
            None => {
                let state = self.guard_state();
                let Condition { test, left, right } = self.simplify(condition);
                self.append(Op::Guard(test, action), Kind::Top, &[left, right], Some(state));
                self.learn(condition, self.path.block);
                Ok(())
            }
        }
    }

    pub(super) fn exit(&mut self, action: ExitAction) -> Step {
        let state = self.guard_state();
        if self.path.block != Graph::ENTRY {
            let block = &mut self.graph.blocks[self.path.block];
            block.frequency = block.frequency.min(EXIT_FREQUENCY);
        }
        self.append(Op::Exit(action), Kind::Top, &[], Some(state));
        Err(Ended)
    }

    /// Leaves for the interpreter, which will throw, unless the condition holds.
    pub(super) fn guard_against_exception(&mut self, condition: Condition) -> Step {
        self.guard(condition, if self.scope().speculates { ExitAction::Invalidate } else { ExitAction::Keep })
    }

    /// Throws unless the condition holds: from compiled code if that has happened before, else from the interpreter.
    pub(super) fn check(&mut self, condition: Condition, exception: ImplicitException, details: &[Value]) -> Step {
        if self.decide(condition) == Some(true) {
            Ok(())
        } else if self.site().threw {
            self.when(condition.negated(), FAILURE_PROBABILITY, |this| this.throw_implicit(exception, details))
        } else {
            self.guard_against_exception(condition)
        }
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Step {
        let is_not_null = self.is_nonzero(object);
        self.check(is_not_null, ImplicitException::NullPointer, &[])
    }

    /// Whether code may use a class without checking that it is initialised.
    pub(super) fn is_initialized(&mut self, class: ClassId) -> bool {
        if self.answers.class(class).is_initialized {
            self.rely_on(Fact::Initialized(class));
            return true;
        }
        let root = self.scopes[0].info;
        root.is_static && root.holder == class
    }

    /// An instruction that is not linked because it has never run is left to the interpreter.
    pub(super) fn prune_if_unreached(&mut self) -> Step {
        if self.scope().speculates && !self.site().reached { self.exit(ExitAction::Invalidate) } else { Ok(()) }
    }

    /// Links the current instruction at run time. See [`Helper::Link`](crate::Helper::Link) for the result.
    pub(super) fn link(&mut self) -> Step<Value> {
        self.prune_if_unreached()?;
        let (cell, state) = (self.new_cell(), self.state(Resume::At));
        let result = self.append(Op::Link, Kind::Int, &[cell], Some(state));
        self.clobber_memory();
        Ok(result)
    }

    /// Under stress, makes some instructions leave for the interpreter on one execution in every few.
    pub(super) fn stress(&mut self) -> Step {
        let Some(seed) = self.request.stress_seed else { return Ok(()) };
        let mut hasher = FxHasher::default();
        (seed, self.scope().info.name, self.scope().bci, self.scopes.len()).hash(&mut hasher);
        let random = hasher.finish();
        if !random.is_multiple_of(STRESS_SPACING) {
            return Ok(());
        }
        let (cell, access) = (self.new_cell(), Access::new(Base::Address, 0, BasicType::Int));
        let [one, mask, phase] = [1, (16 << ((random >> 8) % 8)) - 1, (random >> 16) as i32 & 7].map(|n| self.int(n));
        let count = self.load(access, &[cell]);
        let next = self.binary(BinaryOp::Add, count, one);
        self.append(Op::Store(access), Kind::Top, &[cell, next], None);
        let turn = self.binary(BinaryOp::And, count, mask);
        self.guard(Condition::new(Test::NE, turn, phase), ExitAction::Keep)
    }
}
