//! Which callees are worth inlining.

use rjvm_classfile::{BitSet, Instruction};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use crate::ir::{Op, Value, Verdict};
use crate::{Bci, Constant, MethodId};

/// No larger than the call that it replaces. Sizes count the bytes of bytecode that have ever run.
const TRIVIAL_SIZE: u32 = 10;
const SMALL_SIZE: u32 = 35;

/// What is inlined at a site that runs at least so often for each call of the compiled method.
struct Allowance {
    frequency: f32,
    size: u32,
    /// The share of the budget that may be used up. Code is built in order, so rare sites must leave room for others.
    budget: f32,
}

const ALLOWANCES: [Allowance; 4] = [
    Allowance { frequency: 2.0, size: 325, budget: 1.5 },
    Allowance { frequency: 0.25, size: 200, budget: 1.0 },
    Allowance { frequency: 0.1, size: 70, budget: 0.8 },
    Allowance { frequency: 0.015, size: SMALL_SIZE, budget: 0.6 },
];

/// A callee with more machine code than this has inlined much itself.
const MAX_COMPILED_SIZE: u32 = 2000;

/// A callee that is given a new object or a constant one is likely to shrink, and to let that object be removed.
const KNOWN_ARGUMENT_BONUS: f32 = 4.0;

/// A method with a long loop is compiled after few calls, so what is rare in that loop is rare altogether.
const MAX_LOOP_WEIGHT: f32 = 10.0;

/// Below this frequency, even `@ForceInline` is not worth the time.
const MIN_FORCED_FREQUENCY: f32 = 0.001;

/// Forced callees do not count towards the first.
const MAX_DEPTH: usize = 15;
const MAX_FORCED_DEPTH: usize = 60;

/// Trivial and forced callees may exceed the budget by this factor.
const BUDGET_SLACK: f32 = 6.0;

impl Builder<'_> {
    pub(super) fn should_inline(&self, method: MethodId, frequency: f32, args: &[Value]) -> bool {
        let mut verdict = self.judge(method, frequency, args);
        let is_wanted = !matches!(verdict, Verdict::Called(_));
        if self.graph.origins.is_kept && is_wanted && self.answers.body(method).is_none() {
            verdict = Verdict::Called("its bytecode is not available");
        }
        self.note_call(Some(method), verdict, frequency);
        is_wanted
    }

    fn judge(&self, method: MethodId, frequency: f32, args: &[Value]) -> Verdict {
        use Verdict::{Called, Inlined, Intrinsic};
        let info = self.answers.method(method);
        let frequency = frequency * (MAX_LOOP_WEIGHT / self.scope().loop_frequency()).min(1.0);
        let depth = || self.scopes.iter().filter(|scope| !scope.info.force_inline).count();
        // A small method that passes a call on, as a wrapper does, is often inside itself with no recursion.
        let max_copies = if info.code_size <= SMALL_SIZE { 2 } else { 1 };
        if info.code_size == 0 {
            if info.intrinsic.is_some() { Intrinsic } else { Called("it has no bytecode") }
        } else if info.dont_inline {
            Called("marked not to be inlined")
        } else if self.spent_budget() > BUDGET_SLACK {
            Called("the caller is far over its budget")
        } else if self.scopes.len() > MAX_FORCED_DEPTH {
            Called("too deep")
        } else if info.force_inline && frequency >= MIN_FORCED_FREQUENCY {
            Inlined("@ForceInline")
        } else if self.scopes.iter().filter(|scope| scope.method == method).count() > max_copies {
            Called("recursive")
        } else if info.code_size <= TRIVIAL_SIZE {
            Inlined("trivial")
        } else if self.root_profile.is_none() {
            Called("the caller has no profile")
        } else if depth() > MAX_DEPTH {
            Called("too deep")
        } else {
            self.weigh(method, frequency, args)
        }
    }

    /// Sets a callee's size against what inlining it gains.
    fn weigh(&self, method: MethodId, frequency: f32, args: &[Value]) -> Verdict {
        let info = self.answers.method(method);
        let has_known_argument = args.iter().any(|&arg| self.is_known_object(arg));
        let worth = if has_known_argument { frequency * KNOWN_ARGUMENT_BONUS } else { frequency };
        let Some(allowance) = ALLOWANCES.iter().find(|allowance| worth >= allowance.frequency) else {
            return Verdict::Called("the call is rare");
        };
        let (limit, objection) = match self.spent_budget() / allowance.budget {
            ..1.0 => (allowance.size, "too large for its frequency"),
            ..2.0 => (SMALL_SIZE, "the caller's budget is spent"),
            _ => (TRIVIAL_SIZE, "the caller's budget is spent"),
        };
        if info.compiled_size > MAX_COMPILED_SIZE << u32::from(has_known_argument) {
            Verdict::Called("already compiled to much code")
        } else if info.code_size <= limit || self.runs_at_most(method, limit) {
            Verdict::Inlined("small enough for its frequency")
        } else {
            Verdict::Called(objection)
        }
    }

    /// As a share of the budget.
    fn spent_budget(&self) -> f32 {
        self.graph.nodes.len() as f32 / self.request.inline_budget as f32
    }

    fn is_known_object(&self, value: Value) -> bool {
        match self.graph.nodes[value].op {
            Op::Const(Constant::Object(_)) => self.scope().info.force_inline,
            Op::New(_) | Op::NewArray(_) => self.removable_objects.iter().any(|entry| entry.0 == value),
            _ => false,
        }
    }

    /// Whether no more than this many bytes of a method's code have ever run. The rest would not be built.
    fn runs_at_most(&self, method: MethodId, limit: u32) -> bool {
        let Some(body) = self.answers.body(method).filter(|_| self.may_speculate_in(method)) else { return false };
        let mut seen = BitSet::new(body.code.bytecode.len());
        let (mut work, mut size): (SmallVec<[Bci; 8]>, _) = (smallvec![0], 0);
        while let Some(bci) = work.pop().filter(|_| size <= limit) {
            if !seen.insert(bci as usize) {
                continue;
            }
            let (instruction, next) = body.code.decode(bci);
            size += next - bci;
            match (instruction.branch_target(), instruction) {
                (_, Instruction::Goto(target)) => work.push(target),
                (_, Instruction::Switch(_)) => {
                    let switch = body.code.switch(bci);
                    let targets = switch.cases().map(|case| case.1).chain([switch.default()]).take(limit as usize);
                    work.extend(targets.filter(|&target| self.answers.switch_count(method, bci, target) > 0));
                }
                (Some(target), _) => {
                    let site = self.answers.site_profile(method, bci);
                    work.extend(
                        [(site.taken, target), (site.not_taken, next)].iter().filter(|it| it.0 > 0).map(|it| it.1),
                    );
                }
                (None, other) => work.extend(other.falls_through().then_some(next)),
            }
        }
        size <= limit
    }
}
