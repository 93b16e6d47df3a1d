//! What tiering learns from failed guards and broken facts, so that no method is compiled again and again.

use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rjvm_jit_compiler::{Bci, MethodProfile};
use rustc_hash::FxHashMap;

use super::transitions::interpret_for;
use super::{WARM, is_eager, thresholds_for};
use crate::compiled::code::Code;
use crate::compiled::{invalidation, reuse};
use crate::interpreter::Body;
use crate::metadata::Method;
use crate::stack::{self, PhysicalFrame};
use crate::threads::Thread;
use crate::unloading::Dead;
use crate::vm;

/// A frame that leaves for the interpreter stays there for this many turns, as each change of tier is costly.
const TURNS_AFTER_EXIT: u16 = 1021;

/// After this many exits to throw or catch, the profile has something new to say.
const HARMLESS_EXIT_LIMIT: u32 = 4;

/// From this many wrong guesses on, what the code has inlined is interpreted for a few calls, though it has code.
const STUBBORN_GUESSES: u8 = 2;
const GLIMPSE_CALLS: u32 = 8;

/// Under `-Xcomp` there is no profile, and new code gains only from the classes that handlers have resolved since.
const EAGER_RECOMPILATIONS: u32 = 1;

/// A method that broken facts have invalidated this often is compiled without any that can break.
const INVALIDATION_LIMIT: u32 = 40;

/// Under `--stress=deopt`: the chances against invalidating a live frame at each occasion, and how often for a method.
const STRESS_ODDS: u64 = 64;
const STRESS_INVALIDATIONS: u32 = 2;

/// The compiled method, and the position of a loop's header in that or in a method that it inlines.
type LoopKey = (Method, Method, Bci);

/// Few loops ever get an entry.
static HOISTING_FAILURES: LazyLock<Mutex<FxHashMap<LoopKey, u32>>> = LazyLock::new(Mutex::default);

/// Whether the body's code may rely on facts that can break.
pub(in crate::compiled) fn may_assume(body: Body) -> bool {
    body.compiled.invalidations.load(Relaxed) < INVALIDATION_LIMIT
}

pub(in crate::compiled) fn note_broken_fact(body: Body) {
    body.compiled.invalidations.fetch_add(1, Relaxed);
}

/// A frame of the code has left for the interpreter of its own accord. Retires the code if new code would do better.
///
/// Each retirement counts towards the limit at which the compiler stops guessing, and after it nothing is retired.
pub(in crate::compiled) fn note_exit(code: Code, was_wrong: bool) {
    let body = code.task.body;
    body.loops.grant(TURNS_AFTER_EXIT);
    let attempts = if is_eager() { EAGER_RECOMPILATIONS } else { MethodProfile::DEOPT_LIMIT };
    let can_learn = || body.compiled.wrong_guesses(code.grade) < attempts;
    let limit = if vm().options.stress.deopt { HARMLESS_EXIT_LIMIT << 6 } else { HARMLESS_EXIT_LIMIT };
    let is_stale = was_wrong || code.harmless_exits.fetch_add(1, Relaxed) >= limit && can_learn();
    if is_stale && invalidation::retire(code) {
        let count = &body.compiled.wrong_guesses[code.grade as usize];
        count.store(count.load(Relaxed).saturating_add(1), Relaxed);
        reuse::note_wrong(code, WARM);
        if was_wrong && count.load(Relaxed) >= STUBBORN_GUESSES {
            // The guess may be a callee's. The interpreter makes that call again, but learns nothing if it runs code.
            let callees = code.methods().filter_map(|method| method.existing_body());
            let has_code = |&it: &Body| it.compiled.code().is_some() && thresholds_for(it).is_some();
            callees.filter(has_code).for_each(|it| interpret_for(it, GLIMPSE_CALLS));
        }
    }
}

/// A guard that the compiler moved in front of this loop has failed. That says nothing against its other guesses.
pub(in crate::compiled) fn note_failed_hoisting(code: Code, method: Method, header: Bci) {
    code.task.body.loops.grant(TURNS_AFTER_EXIT);
    if invalidation::retire(code) {
        reuse::note_wrong(code, WARM);
        *HOISTING_FAILURES.lock().entry((code.task.body.method, method, header)).or_default() += 1;
    }
}

pub(in crate::compiled) fn hoisting_failures(key: LoopKey) -> u32 {
    HOISTING_FAILURES.lock().get(&key).copied().unwrap_or(0)
}

/// Under `--stress=deopt`, now and then invalidates the code of one of the thread's newest compiled frames.
#[inline]
pub(in crate::compiled) fn stress(thread: &mut Thread) {
    if !vm().options.stress.deopt || !thread.next_random().is_multiple_of(STRESS_ODDS) {
        return;
    }
    let (mut to_skip, mut victim) = (thread.next_random() % 4, None);
    let _ = stack::walk_physical(thread, |frame| {
        let PhysicalFrame::Compiled(frame) = frame else { return ControlFlow::Continue(()) };
        victim = Some(frame.code);
        to_skip.checked_sub(1).map_or(ControlFlow::Break(()), |fewer| {
            to_skip = fewer;
            ControlFlow::Continue(())
        })
    });
    if let Some(code) = victim.filter(|code| code.task.body.compiled.invalidations.load(Relaxed) < STRESS_INVALIDATIONS)
    {
        invalidation::invalidate(thread, format_args!("stress"), || vec![code]);
    }
}

pub(in crate::compiled) fn forget(dead: &Dead) {
    HOISTING_FAILURES.lock().retain(|&(root, method, _), _| !dead.has(root) && !dead.has(method));
}
