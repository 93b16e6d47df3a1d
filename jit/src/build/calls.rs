//! Invoke instructions: finding as exact a target as types, the hierarchy and the profile allow.

use rjvm_classfile::{InvokeKind, Kind, MethodDescriptor};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step, argument_kinds};
use crate::ir::{Callee, Test, Value, Verdict};
use crate::{ClassId, ConstantSource, Dispatch, ExitAction, Fact, Intrinsic, MethodId, Resume, Symbol};

/// The operands of a call, and the kind of result that its caller expects: `Top` for none.
#[derive(Clone, Copy)]
pub struct Call<'v> {
    pub args: &'v [Value],
    pub result: Kind,
}

impl Builder<'_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Step<Option<Value>> {
        let (method, bci) = (self.scope().method, self.scope().bci);
        let descriptor = self.scope().body.pool.descriptor(index);
        let mut args = self.pop_many(argument_kinds(descriptor, kind.has_receiver()).count());
        let result = MethodDescriptor::new(descriptor).result_type().kind();
        let linked = self.answers.resolved_call(method, bci, index).filter(|linked| {
            kind != InvokeKind::Static || self.is_initialized(self.answers.method(linked.method).holder)
        });
        let Some(linked) = linked else {
            self.prune_if_unreached()?;
            if kind.has_receiver() {
                // A link error comes before a null receiver's exception, and the interpreter has them in that order.
                let is_not_null = self.is_nonzero(args[0]);
                self.guard(is_not_null, ExitAction::Keep)?;
            }
            self.note_call(None, Verdict::Called("not linked or initialised yet"), self.path.frequency);
            return Ok(self.emit_call(Callee::Direct(None), Call { args: &args, result }));
        };
        self.rely_on(Fact::ResolvesCall { method, bci, target: linked.method });
        if kind.has_receiver() {
            self.check_not_null(args[0])?;
        }
        args.extend(linked.appendix.map(|appendix| self.folded(ConstantSource::Appendix { method, bci }, appendix)));
        let call = Call { args: &args, result };
        let is_dispatched = matches!(kind, InvokeKind::Virtual | InvokeKind::Interface);
        let dispatch = if is_dispatched { self.answers.method(linked.method).dispatch } else { Dispatch::Direct };
        if let Some(named) = linked.receiver_class
            && dispatch != Dispatch::Interface
            && self.answers.class(named).is_interface
        {
            let interface = self.symbol(Symbol::Class(named));
            let implements = self.is_instance(args[0], interface);
            self.guard(implements, ExitAction::Keep)?;
        }
        if dispatch == Dispatch::Direct {
            return self.call_exact(linked.method, call);
        }
        match self.devirtualize(linked.method, args[0], linked.receiver_class) {
            Some(target) => self.call_exact(target, call),
            None => self.call_by_profile(linked.method, linked.receiver_class, call),
        }
    }

    /// Calls a method with no dispatch, or does what it would do. Any receiver is not null.
    pub(super) fn call_exact(&mut self, target: MethodId, call: Call) -> Step<Option<Value>> {
        let info = self.answers.method(target);
        if let Some(result) = info.intrinsic.and_then(|intrinsic| self.access_field_by_offset(intrinsic, call.args)) {
            self.note_call(Some(target), Verdict::Intrinsic, self.path.frequency);
            return Ok(result);
        }
        if let Some(intrinsic) = info.intrinsic
            && let Some(result) = self.intrinsic(intrinsic, target, call)?
        {
            self.note_call(Some(target), Verdict::Intrinsic, self.path.frequency);
            return Ok(result);
        }
        if let Some(boxed) = self.new_box(target, call.args) {
            self.note_call(Some(target), Verdict::Intrinsic, self.path.frequency);
            return Ok(Some(boxed));
        }
        if let Some(leaf) = self.answers.leaf(target) {
            self.note_call(Some(target), Verdict::Intrinsic, self.path.frequency);
            return self.call_leaf(target, leaf, call);
        }
        if self.should_inline(target, self.path.frequency, call.args)
            && let Some(body) = self.answers.body(target)
        {
            let result = self.inline(target, body, call.args)?;
            return Ok((call.result != Kind::Top).then(|| self.of_kind(result, call.result)));
        }
        let result = self.emit_call(Callee::Direct(Some(target)), call);
        Ok(self.typed_as_result_of(target, result))
    }

    fn typed_as_result_of(&mut self, method: MethodId, result: Option<Value>) -> Option<Value> {
        if let Some(result) = result.filter(|&result| self.graph.kind(result) == Kind::Reference) {
            let descriptor = MethodDescriptor::new(self.answers.method(method).descriptor).result();
            self.set_declared_type(result, descriptor, self.answers.result_class(method));
        }
        result
    }

    pub(super) fn emit_call(&mut self, callee: Callee, call: Call) -> Option<Value> {
        let result = self.throwing_call(callee, call.args, call.result, Resume::InCall);
        (call.result != Kind::Top).then_some(result)
    }

    /// As [`emit_call`](Self::emit_call), for a callee that is found through `lead`.
    pub(super) fn emit_indirect_call(&mut self, callee: Callee, lead: Value, call: Call) -> Option<Value> {
        self.note_call(None, Verdict::Called("the target is known only at run time"), self.path.frequency);
        let args: SmallVec<[Value; 8]> = call.args.iter().copied().chain([lead]).collect();
        self.emit_call(callee, Call { args: &args, ..call })
    }

    /// The one method that a call can reach, by the receiver's type or by the hierarchy below it.
    pub(super) fn devirtualize(
        &mut self,
        method: MethodId,
        receiver: Value,
        named: Option<ClassId>,
    ) -> Option<MethodId> {
        if let Some(class) = self.exact_class(receiver) {
            return self.answers.select(class, method);
        }
        let holder = self.answers.method(method).holder;
        let candidates = [Some(holder), named, self.bound(receiver).map(|bound| bound.class)].into_iter().flatten();
        let classes = candidates
            .filter(|&class| !self.answers.class(class).is_interface && self.answers.is_subtype(class, holder));
        let class = classes.reduce(|best, next| if self.answers.is_subtype(next, best) { next } else { best })?;
        self.sole_target(class, method)
    }

    /// The one method that a call reaches on any instance of a class.
    pub(super) fn sole_target(&mut self, class: ClassId, method: MethodId) -> Option<MethodId> {
        let info = self.answers.class(class);
        if info.is_final || info.array.is_some() {
            return self.answers.select(class, method);
        }
        let target = self.answers.sole_implementation(class, method)?;
        self.rely_on(Fact::SoleImplementation { receiver: class, method, target });
        Some(target)
    }

    pub(super) fn call_through_table(&mut self, method: MethodId, call: Call) -> Step<Option<Value>> {
        let info = self.answers.method(method);
        let selected = match info.dispatch {
            Dispatch::Direct => return self.call_exact(method, call),
            Dispatch::Interface => {
                let class = self.class_of(call.args[0]);
                let result = self.emit_indirect_call(Callee::Interface(method), class, call);
                return Ok(self.typed_as_result_of(method, result));
            }
            Dispatch::Virtual => self.vtable_entry(call.args[0], method),
        };
        if info.intrinsic != Some(Intrinsic::HashCode) {
            let result = self.emit_indirect_call(Callee::Computed, selected, call);
            return Ok(self.typed_as_result_of(method, result));
        }
        // Many keys do not override `hashCode`, and a native call costs far more than reading the header.
        let is_inherited = Condition::new(Test::EQ, selected, self.symbol(Symbol::Method(method)));
        let (stored, none) = (self.stored_hash(call.args[0]), self.int(0));
        let hash = self.select(is_inherited, stored, none);
        self.hash_or(hash, 0.3, |this| Ok(this.emit_indirect_call(Callee::Computed, selected, call)))
    }
}
