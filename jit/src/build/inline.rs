//! Inlining: which callees are worth it, and building one in place.

use std::rc::Rc;

use rjvm_classfile::MethodBody;

use super::outline::Outline;
use super::{Builder, Step};
use crate::ir::{Value, Verdict};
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
        let mut verdict = self.judge(method, frequency);
        let is_wanted = !matches!(verdict, Verdict::Called(_));
        if self.graph.origins.is_kept && is_wanted && self.answers.body(method).is_none() {
            verdict = Verdict::Called("its bytecode is not available");
        }
        self.note_call(Some(method), verdict, frequency);
        is_wanted
    }

    fn judge(&self, method: MethodId, frequency: f32) -> Verdict {
        use Verdict::{Called, Inlined, Intrinsic};
        let info = self.answers.method(method);
        let (used, budget) = (self.graph.nodes.len(), self.request.inline_budget as usize);
        let depth = || self.scopes.iter().filter(|scope| !scope.info.force_inline).count();
        if info.code_size == 0 {
            if info.intrinsic.is_some() { Intrinsic } else { Called("it has no bytecode") }
        } else if info.dont_inline {
            Called("marked not to be inlined")
        } else if used > budget * BUDGET_SLACK {
            Called("the caller is far over its budget")
        } else if self.scopes.len() > MAX_FORCED_DEPTH {
            Called("too deep")
        } else if info.force_inline && frequency >= MIN_FORCED_FREQUENCY {
            Inlined("@ForceInline")
        } else if self.scopes.iter().filter(|scope| scope.method == method).count() > 1 {
            Called("recursive")
        } else if info.code_size <= TRIVIAL_SIZE {
            Inlined("trivial")
        } else if self.root_profile.is_none() {
            Called("the caller has no profile")
        } else if depth() > MAX_DEPTH {
            Called("too deep")
        } else if used + info.code_size as usize / 2 > budget {
            Called("the caller's budget is spent")
        } else if !SIZE_BY_FREQUENCY.iter().any(|&(least, size)| frequency >= least && info.code_size <= size) {
            Called("too large for its frequency")
        } else if info.compiled_size > MAX_COMPILED_SIZE {
            Called("already compiled to much code")
        } else {
            Inlined("small enough for its frequency")
        }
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
