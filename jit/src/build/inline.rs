//! Inlining: which callees are worth it, and building one in place.

use std::rc::Rc;

use rjvm_classfile::MethodBody;

use super::outline::Outline;
use super::{Builder, Step};
use crate::ir::Value;
use crate::{Fact, MethodId};

/// No larger than the call that it replaces, in bytes of bytecode.
const TRIVIAL_SIZE: u32 = 10;
const SMALL_SIZE: u32 = 35;

/// The largest callee to inline at a site that runs at least so often for each call of the compiled method.
const SIZE_BY_FREQUENCY: [(f32, u32); 3] = [(2.0, 325), (0.25, 120), (0.01, SMALL_SIZE)];

/// Below this frequency, even `@ForceInline` is not worth the time.
const MIN_FORCED_FREQUENCY: f32 = 0.001;

/// A callee with more machine code than this has inlined much itself.
const MAX_COMPILED_SIZE: u32 = 2500;

/// Forced callees do not count towards the first.
const MAX_DEPTH: usize = 10;
const MAX_FORCED_DEPTH: usize = 48;

/// Trivial and forced callees may exceed the budget by this factor.
const BUDGET_SLACK: usize = 6;

impl<'a> Builder<'a> {
    pub(super) fn should_inline(&self, method: MethodId, frequency: f32) -> bool {
        let info = self.answers.method(method);
        let (used, budget) = (self.graph.nodes.len(), self.request.inline_budget as usize);
        if info.intrinsic.is_some() && info.code_size == 0 {
            return true;
        }
        if info.dont_inline
            || info.code_size == 0
            || used > budget * BUDGET_SLACK
            || self.scopes.len() > MAX_FORCED_DEPTH
        {
            return false;
        }
        if info.force_inline && frequency >= MIN_FORCED_FREQUENCY {
            return true;
        }
        if self.scopes.iter().filter(|scope| scope.method == method).count() > 1 {
            return false;
        }
        let depth = self.scopes.iter().filter(|scope| !scope.info.force_inline).count();
        let has_room =
            self.root_profile.is_some() && depth <= MAX_DEPTH && used + info.code_size as usize / 2 <= budget;
        let by_frequency = SIZE_BY_FREQUENCY.iter().find(|&&(least, _)| has_room && frequency >= least);
        let limit = by_frequency.map_or(TRIVIAL_SIZE, |&(_, size)| size);
        info.code_size <= limit && (info.code_size <= TRIVIAL_SIZE || info.compiled_size <= MAX_COMPILED_SIZE)
    }

    pub(super) fn inline(&mut self, method: MethodId, body: MethodBody<'a>, args: &[Value]) -> Step<Option<Value>> {
        self.rely_on(Fact::Inlined(method));
        let outline = self.outlines.entry(method).or_insert_with(|| Rc::new(Outline::new(&body, 0))).clone();
        let frequency = self.path.frequency;
        self.push_scope(method, body, outline);
        let info = self.scope().info;
        if !info.is_static && self.verified_bound(info.holder).is_some() {
            self.refine(args[0], info.holder, false, self.path.block);
        }
        self.bind_arguments(args);
        self.lock_method(args);
        self.build_scope();

        let scope = self.scopes.pop().expect("the callee's scope is still there");
        self.merge(scope.returns.into_vec())?;
        if scope.outline.blocks.iter().any(|block| block.is_in_loop) {
            // The callee's loop counts are those of all its callers, and need not add up to this call's frequency.
            self.path.frequency = frequency;
            self.graph.blocks[self.path.block].frequency = frequency;
        }
        Ok(std::mem::replace(&mut self.path.frame, scope.caller_frame).stack.pop())
    }
}
