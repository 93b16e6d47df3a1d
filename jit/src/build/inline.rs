//! Building a callee in place of its call.

use std::rc::Rc;

use rjvm_classfile::MethodBody;

use super::outline::Outline;
use super::{Builder, Step};
use crate::ir::Value;
use crate::{Fact, MethodId};

impl<'a> Builder<'a> {
    pub(super) fn inline(&mut self, method: MethodId, body: MethodBody<'a>, args: &[Value]) -> Step<Option<Value>> {
        self.rely_on(Fact::Inlined(method));
        let outline = self.outlines.entry(method).or_insert_with(|| Rc::new(Outline::new(&body, 0))).clone();
        let (frequency, merged) = (self.path.frequency, self.path.merged.clone());
        self.push_scope(method, body, outline);
        let info = self.scope().info;
        if !info.is_static && self.verified_bound(info.holder).is_some() {
            self.refine(args[0], info.holder, false, self.path.block);
        }
        self.bind_arguments(args);
        self.lock_method(args);
        self.build_scope();

        let mut scope = self.scopes.pop().expect("the callee's scope is still there");
        // What the callee's profile gives to ways that this caller has ruled out goes the other ways.
        let returned: f32 = scope.returns.iter().map(|path| path.frequency).sum();
        if returned > 0.0 && returned < frequency && !self.site().threw {
            scope.returns.iter_mut().for_each(|path| self.set_frequency(path, frequency * (path.frequency / returned)));
        }
        self.merge(scope.returns.into_vec())?;
        if merged.as_ref().is_some_and(|merged| merged.block == self.path.block) {
            self.path.merged = merged;
        }
        if scope.outline.blocks.iter().any(|block| block.is_in_loop) {
            // The callee's loop counts are those of all its callers, and need not add up to this call's frequency.
            self.path.frequency = frequency;
            self.graph.blocks[self.path.block].frequency = frequency;
        }
        Ok(std::mem::replace(&mut self.path.frame, scope.caller_frame).stack.pop())
    }
}
