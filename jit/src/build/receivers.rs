//! Calls whose target the types leave open: testing for the receivers that the profile has seen.

use rjvm_classfile::{BasicType, Kind};
use smallvec::SmallVec;

use super::calls::Call;
use super::knowledge::Condition;
use super::path::Alternatives;
use super::{Builder, Step};
use crate::ir::{Access, Base, Op, Region, Test, Value};
use crate::{ClassId, Dispatch, ExitAction, MethodId, SiteProfile, Symbol};

/// A target is tested for only if it has this share of the calls that the tests before it have left.
const MIN_SHARE: f32 = 0.24;

/// With this share of all calls, a test and a direct call beat a search of the lookup table.
const DOMINANT_SHARE: f32 = 0.9;

/// A method that the call has reached, and the receivers that led to it.
struct Target {
    method: MethodId,
    classes: SmallVec<[(ClassId, f32); 2]>,
    count: f32,
}

impl Builder<'_> {
    /// Tests for the receivers that the profile has seen, and dispatches on the rest or leaves them to the interpreter.
    pub(super) fn call_by_profile(
        &mut self,
        method: MethodId,
        named: Option<ClassId>,
        call: Call,
    ) -> Step<Option<Value>> {
        let site = self.site();
        let seen = site.classes.iter().flatten().count();
        if (seen != 1 || site.other_classes != 0)
            && let Some(target) = self.assume_sole_implementor(method, named, call.args[0])?
        {
            return self.call_exact(target, call);
        }
        let (targets, total) = self.targets_worth_testing(method, named, &site, call);
        let tested: usize = targets.iter().map(|target| target.classes.len()).sum();
        // A site that has seen more than two classes will see another.
        let are_all = self.scope().speculates && site.other_classes == 0 && tested == seen && seen <= 2;

        self.choose(|this, results| {
            let mut remaining = total;
            for (index, target) in targets.iter().enumerate() {
                let mut matched = Alternatives::new();
                let is_last = are_all && index + 1 == targets.len();
                let others = this.test_for(method, target, call.args[0], is_last, &mut remaining, &mut matched);
                let rest = std::mem::take(&mut this.path);
                let called = this.merge(matched.into_vec()).and_then(|()| this.call_exact(target.method, call));
                let _ = called.and_then(|result| this.offer(results, result));
                others?;
                this.path = rest;
            }
            let result = this.call_through_table(method, call)?;
            this.offer(results, result)
        })
    }

    /// If all that implement an interface so far share one method, checks that the receiver is one of them.
    fn assume_sole_implementor(
        &mut self,
        method: MethodId,
        named: Option<ClassId>,
        receiver: Value,
    ) -> Step<Option<MethodId>> {
        let is_wanted = self.scope().speculates && self.answers.method(method).dispatch == Dispatch::Interface;
        let class = named.filter(|_| is_wanted).and_then(|interface| self.answers.sole_implementor(interface));
        let Some((class, target)) = class.and_then(|class| Some((class, self.sole_target(class, method)?))) else {
            return Ok(None);
        };
        let symbol = self.symbol(Symbol::Class(class));
        let is_instance = self.is_instance(receiver, symbol);
        self.guard(is_instance, ExitAction::Invalidate)?;
        self.refine(receiver, class, false, self.path.block);
        Ok(Some(target))
    }

    /// The likeliest first, and the count of all calls.
    fn targets_worth_testing(
        &mut self,
        method: MethodId,
        named: Option<ClassId>,
        site: &SiteProfile,
        call: Call,
    ) -> (SmallVec<[Target; 2]>, f32) {
        let (mut targets, mut total) = (SmallVec::<[Target; 2]>::new(), site.other_classes as f32);
        let bound = self.bound(call.args[0]).map(|bound| bound.class);
        // A method that many call has seen receivers that this caller cannot pass.
        let is_possible = |class| named.into_iter().chain(bound).all(|sup| self.answers.is_subtype(class, sup));
        for (class, count) in site.classes.into_iter().flatten().filter(|row| is_possible(row.0)) {
            let count = count as f32;
            total += count;
            let Some(selected) = self.answers.select(class, method) else { continue };
            let index = targets.iter().position(|target| target.method == selected).unwrap_or_else(|| {
                targets.push(Target { method: selected, classes: SmallVec::new(), count: 0.0 });
                targets.len() - 1
            });
            targets[index].classes.push((class, count));
            targets[index].count += count;
        }
        targets.sort_by(|a, b| b.count.total_cmp(&a.count));
        let is_looked_up = self.answers.method(method).dispatch == Dispatch::Interface;
        let mut remaining = total;
        targets.retain(|target| {
            let share = target.count / total;
            let is_dominant = target.classes.len() == 1 && (share == 1.0 || is_looked_up && share >= DOMINANT_SHARE);
            let gains = is_dominant
                || target.count >= MIN_SHARE * remaining
                    && self.should_inline(target.method, self.path.frequency * share, call.args);
            remaining -= if gains { target.count } else { 0.0 };
            gains
        });
        (targets, total)
    }

    /// Adds the paths on which the call goes to `target` to `matched`, and goes on with the other receivers, if any.
    fn test_for(
        &mut self,
        method: MethodId,
        target: &Target,
        receiver: Value,
        is_last: bool,
        remaining: &mut f32,
        matched: &mut Alternatives,
    ) -> Step {
        let mut tests = SmallVec::<[(Condition, f32); 2]>::new();
        match self.answers.method(method).dispatch {
            // This admits also the classes that the profile had no room for, and those still to come.
            Dispatch::Virtual if target.classes.len() > 1 => {
                let selected = self.vtable_entry(receiver, method);
                tests.push((
                    Condition::new(Test::EQ, selected, self.symbol(Symbol::Method(target.method))),
                    target.count,
                ));
            }
            _ => tests.extend(target.classes.iter().map(|&(class, count)| (self.has_class(receiver, class), count))),
        }
        for (index, &(condition, count)) in tests.iter().enumerate() {
            if is_last && index + 1 == tests.len() {
                self.guard(condition, ExitAction::Invalidate)?;
                return self.offer(matched, None);
            }
            self.when(condition, (count / remaining.max(1.0)).min(0.999), |this| this.offer(matched, None))?;
            *remaining -= count;
        }
        Ok(())
    }

    /// The id of the method that a receiver has in this slot.
    pub(super) fn vtable_entry(&mut self, receiver: Value, method: MethodId) -> Value {
        let args = [self.class_of(receiver), self.symbol(Symbol::VtableEntry(method))];
        let access = Access::new(Base::Address, 0, BasicType::Int).indexed(0).within(Region::Immutable);
        self.pure(Op::Load(access), Kind::Int, &args)
    }
}
