//! Calls of leaves, the functions that stand in for methods, and what follows if one declines.

use rjvm_classfile::{BasicType, Kind};

use super::calls::Call;
use super::knowledge::Condition;
use super::{Builder, Step};
use crate::ir::{Callee, Op, Test, UnaryOp, Value, Values};
use crate::{Effect, LeafInfo, MethodId};

/// How often a leaf is taken to do the work, once it has been seen to decline.
const SUCCESS_PROBABILITY: f32 = 0.9;

impl Builder<'_> {
    pub(super) fn call_leaf(&mut self, method: MethodId, leaf: LeafInfo, call: Call) -> Step<Option<Value>> {
        let (bits, is_done) = self.try_leaf(method, leaf, call);
        if let Some(is_done) = is_done.filter(|_| leaf.has_declined) {
            self.note_effect(leaf.effect);
            return self.choose(|this, alternatives| {
                this.when(is_done, SUCCESS_PROBABILITY, |this| {
                    let result = this.leaf_result(bits, call.result);
                    this.offer(alternatives, result)
                })?;
                let result = this.emit_call(Callee::Direct(Some(method)), call);
                this.offer(alternatives, result)
            });
        }
        // A leaf that declines has done nothing, so the interpreter can make the call again.
        is_done.map_or(Ok(()), |is_done| self.guard_against_exception(is_done))?;
        self.note_effect(leaf.effect);
        Ok(self.leaf_result(bits, call.result))
    }

    /// Starts the compiled method with its own leaf, if it has one. It comes before any point that can deoptimise,
    /// since the interpreter would go on in the bytecode, whose result may differ in the last bit.
    pub(super) fn enter_leaf(&mut self, args: &[Value]) {
        let method = self.request.method;
        let Some(leaf) = self.answers.leaf(method) else { return };
        let call = Call { args, result: self.graph.result.unwrap_or(Kind::Top) };
        let (bits, is_done) = self.try_leaf(method, leaf, call);
        let always = self.int(1);
        let is_done = is_done.unwrap_or(Condition::new(Test::EQ, always, always));
        let declined = self.branch(is_done, 0.5);
        let result = self.leaf_result(bits, call.result);
        self.terminate(Op::Return, result.as_slice(), &[]);
        self.path = declined;
    }

    /// Gives what the leaf returns and, if it can decline, the condition that it did not.
    fn try_leaf(&mut self, method: MethodId, leaf: LeafInfo, call: Call) -> (Value, Option<Condition>) {
        let passed = call.args.iter().enumerate().filter(|(index, _)| leaf.passed >> index & 1 != 0);
        let args: Values = passed.map(|(_, &arg)| arg).collect();
        let is_widened = leaf.may_decline && call.result != Kind::Reference;
        let (op, kind) =
            (Op::Call(Callee::Leaf(method, leaf.effect)), if is_widened { Kind::Long } else { call.result });
        let bits =
            if leaf.effect == Effect::Pure { self.pure(op, kind, &args) } else { self.append(op, kind, &args, None) };
        let test = if is_widened { Test::GE } else { Test::NE };
        (bits, leaf.may_decline.then(|| Condition::new(test, bits, self.zero(kind))))
    }

    fn leaf_result(&mut self, bits: Value, kind: Kind) -> Option<Value> {
        match kind {
            Kind::Top => None,
            _ if self.graph.kind(bits) == kind => Some(bits),
            _ => {
                let int = self.convert(bits, BasicType::Int);
                Some(if kind == Kind::Int { int } else { self.pure(Op::Unary(UnaryOp::BitCast), kind, &[int]) })
            }
        }
    }
}
