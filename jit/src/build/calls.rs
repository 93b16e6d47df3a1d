//! Invoke instructions: finding as exact a target as types, the hierarchy and the profile allow.

use rjvm_classfile::{BasicType, InvokeKind, Kind, MethodDescriptor};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step, argument_kinds};
use crate::ir::{Callee, Test, Value, Verdict};
use crate::{ClassId, ConstantSource, Dispatch, ExitAction, Fact, Intrinsic, MethodId, Resume, Symbol};

/// Where more than two classes were seen, one is tested for only if it has this share of the calls.
const MIN_RECEIVER_SHARE: f32 = 0.4;

/// The operands of a call, and the kind of result that its caller expects: `Top` for none.
#[derive(Clone, Copy)]
pub struct Call<'v> {
    pub args: &'v [Value],
    pub result: Kind,
}

/// A class that the profile has seen as the receiver.
struct Receiver {
    class: ClassId,
    target: MethodId,
    count: f32,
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
        if self.should_inline(target, self.path.frequency)
            && let Some(body) = self.answers.body(target)
        {
            let result = self.inline(target, body, call.args)?;
            return Ok((call.result != Kind::Top).then(|| self.of_kind(result, call.result)));
        }
        let result = self.emit_call(Callee::Direct(Some(target)), call);
        if let Some(result) = result {
            self.set_declared_type(result, MethodDescriptor::new(info.descriptor).result(), None);
        }
        Ok(result)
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
        let info = self.answers.class(class);
        if info.is_final || info.array.is_some() {
            return self.answers.select(class, method);
        }
        let target = self.answers.sole_implementation(class, method)?;
        self.rely_on(Fact::SoleImplementation { receiver: class, method, target });
        Some(target)
    }

    /// Tests for the receivers that the profile has seen, and dispatches on the rest or leaves them to the interpreter.
    fn call_by_profile(&mut self, method: MethodId, named: Option<ClassId>, call: Call) -> Step<Option<Value>> {
        let site = self.site();
        let seen = || site.classes.into_iter().flatten();
        let total = seen().map(|(_, count)| count as f32).sum::<f32>() + site.other_classes as f32;
        let is_monomorphic = seen().count() == 1 && site.other_classes == 0;
        let bound = self.bound(call.args[0]).map(|bound| bound.class);
        let is_possible = |class| named.into_iter().chain(bound).all(|sup| self.answers.is_subtype(class, sup));
        let worth_testing = |(class, count): (ClassId, u32)| {
            let target = self.answers.select(class, method).filter(|_| is_possible(class))?;
            let share = count as f32 / total.max(1.0);
            let is_common = site.other_classes == 0 || share >= MIN_RECEIVER_SHARE;
            let gains = is_monomorphic || is_common && self.should_inline(target, self.path.frequency * share);
            gains.then_some(Receiver { class, target, count: count as f32 })
        };
        let mut receivers: SmallVec<[Receiver; 2]> = seen().filter_map(worth_testing).collect();
        receivers.sort_by(|a, b| b.count.total_cmp(&a.count));
        let are_all = self.scope().speculates && site.other_classes == 0 && receivers.len() == seen().count();

        self.choose(|this, alternatives| {
            let mut remaining = total;
            for (index, receiver) in receivers.iter().enumerate() {
                let has_class = this.has_class(call.args[0], receiver.class);
                let mut call_target = |this: &mut Self| {
                    let result = this.call_exact(receiver.target, call)?;
                    this.offer(alternatives, result)
                };
                if are_all && index + 1 == receivers.len() {
                    this.guard(has_class, ExitAction::Invalidate)?;
                    return call_target(this);
                }
                this.when(has_class, (receiver.count / remaining.max(1.0)).min(0.999), call_target)?;
                remaining -= receiver.count;
            }
            let result = this.call_through_table(method, call)?;
            this.offer(alternatives, result)
        })
    }

    pub(super) fn call_through_table(&mut self, method: MethodId, call: Call) -> Step<Option<Value>> {
        let info = self.answers.method(method);
        let class = self.class_of(call.args[0]);
        let index = match info.dispatch {
            Dispatch::Direct => return self.call_exact(method, call),
            Dispatch::Interface => return Ok(self.emit_indirect_call(Callee::Interface(method), class, call)),
            Dispatch::Virtual(index) => index as i32,
        };
        let selected = self.class_word(class, self.layout.class.vtable + 4 * index, BasicType::Int);
        if info.intrinsic != Some(Intrinsic::HashCode) {
            return Ok(self.emit_indirect_call(Callee::Computed, selected, call));
        }
        // Many keys do not override `hashCode`, and a native call costs far more than reading the header.
        let is_inherited = Condition::new(Test::EQ, selected, self.symbol(Symbol::Method(method)));
        let (stored, none) = (self.stored_hash(call.args[0]), self.int(0));
        let hash = self.select(is_inherited, stored, none);
        self.hash_or(hash, 0.3, |this| Ok(this.emit_indirect_call(Callee::Computed, selected, call)))
    }
}
