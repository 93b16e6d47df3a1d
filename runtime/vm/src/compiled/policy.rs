//! Tiering: when a method starts to be profiled, when it is compiled, and when it is compiled again.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;
use rjvm_jit_compiler::{Bci, MethodProfile};
use rustc_hash::FxHashMap;

use super::code::{Code, CodeData};
use super::invalidation;
use super::queue::{self, Task};
use crate::interpreter::Body;
use crate::metadata::{MetaCell, Method};
use crate::options::ExecutionMode;
use crate::stack::{self, PhysicalFrame};
use crate::threads::Thread;
use crate::vm;

/// A call warms a method as much as this many turns of its loops.
const TURNS_PER_CALL: u32 = 8;

/// Each time this many more tasks wait, the thresholds grow by their first value.
const TASKS_PER_STEP: u32 = 24;

/// The events between looks at a body that is not going to be compiled.
const IDLE_GRANT: u16 = 8192;

/// The turns between looks while a loop's code exists or is on its way. Prime, so that every header gets a look.
const LOOP_GRANT: u16 = 251;

/// A frame that leaves for the interpreter stays there for this many turns, as each change of tier is costly.
const TURNS_AFTER_EXIT: u16 = 1021;

/// While a method waits to be compiled, a loop gets code of its own only if it turns this often in each call.
const LONG_LOOP: u32 = 1000;

/// After this many exits to throw or catch, the profile has something new to say.
const HARMLESS_EXIT_LIMIT: u32 = 4;

/// Under `-Xcomp` there is no profile, and new code gains only from the classes that handlers have resolved since.
const EAGER_RECOMPILATIONS: u32 = 1;

/// A method that broken facts have invalidated this often is compiled without any that can break.
const INVALIDATION_LIMIT: u32 = 40;

/// Under `--stress=deopt`: the chances against invalidating a live frame at each occasion, and how often for a method.
const STRESS_ODDS: u64 = 64;
const STRESS_INVALIDATIONS: u32 = 2;

/// In calls, but for `loop_turns`.
struct Thresholds {
    profile: u32,
    compile: u32,
    /// Since the last code was dropped.
    recompile: u32,
    loop_turns: u32,
}

const USUAL: Thresholds = Thresholds { profile: 96, compile: 800, recompile: 400, loop_turns: 12_000 };
const STRESSED: Thresholds = Thresholds { profile: 20, compile: 200, recompile: 100, loop_turns: 1500 };
const EAGER: Thresholds = Thresholds { profile: 0, compile: 0, recompile: 0, loop_turns: 1500 };

/// Empty until `start`, and under `-Xint`.
static THRESHOLDS: OnceLock<Thresholds> = OnceLock::new();

/// The compiled method, and the position of a loop's header in that or in a method that it inlines.
type LoopKey = (Method, Method, Bci);

/// Few loops ever get an entry.
static HOISTING_FAILURES: LazyLock<Mutex<FxHashMap<LoopKey, u32>>> = LazyLock::new(Mutex::default);

/// What tiering keeps for each body.
#[derive(Default)]
pub struct BodyState {
    code: MetaCell<CodeData>,
    newest_loop: MetaCell<CodeData>,
    /// Whether a task is queued or running, for calls and for a loop.
    is_requested: [AtomicBool; 2],
    is_declined: AtomicBool,
    /// Its heat when its code was last dropped, or 0.
    heat_at_drop: AtomicU32,
    /// Its loop count when it last got or lost code.
    turns_at_change: AtomicU32,
    wrong_guesses: AtomicU32,
    invalidations: AtomicU32,
}

impl BodyState {
    /// The code that calls run.
    pub(super) fn code(&self) -> Option<Code> {
        self.code.get().filter(|code| code.is_in_use())
    }

    pub(super) fn newest_loop(&self) -> Option<Code> {
        self.newest_loop.get()
    }

    fn loops(&self) -> impl Iterator<Item = Code> {
        std::iter::successors(self.newest_loop(), |code| code.earlier_loop).filter(|code| code.is_in_use())
    }

    fn requested(&self, task: Task) -> &AtomicBool {
        &self.is_requested[usize::from(task.loop_entry.is_some())]
    }
}

/// Allows compilation from now on. The compiler's thread starts with the first request.
pub fn start() {
    let options = &vm().options;
    match options.mode {
        ExecutionMode::Interpret => {}
        ExecutionMode::Compile => _ = THRESHOLDS.set(EAGER),
        ExecutionMode::Mixed => _ = THRESHOLDS.set(if options.stress.deopt { STRESSED } else { USUAL }),
    }
}

fn is_eager() -> bool {
    vm().options.mode == ExecutionMode::Compile
}

fn thresholds_for(body: Body) -> Option<&'static Thresholds> {
    THRESHOLDS.get().filter(|_| !body.compiled.is_declined.load(Relaxed) && !body.lists_locks && body.code().is_some())
}

/// How much the interpreter has run it, in calls.
pub(super) fn heat(body: Body) -> u32 {
    body.calls.total().saturating_add(body.loops.total() / TURNS_PER_CALL)
}

fn scaled(threshold: u32) -> u32 {
    threshold.saturating_add(threshold.saturating_mul(queue::length()) / TASKS_PER_STEP)
}

/// Moves the body up a tier if it is hot enough. Returns about how many more calls the next step takes.
fn warm(thread: &mut Thread, body: Body, thresholds: &Thresholds) -> u32 {
    let (heat, heat_at_drop) = (heat(body), body.compiled.heat_at_drop.load(Relaxed));
    if heat < thresholds.profile {
        return thresholds.profile - heat;
    }
    body.start_profiling();
    let due = match heat_at_drop {
        0 => scaled(thresholds.compile),
        // A method that keeps meeting new cases gets longer to meet the rest.
        _ => {
            let waits = body.compiled.wrong_guesses.load(Relaxed).max(1);
            heat_at_drop.saturating_add(scaled(thresholds.recompile.saturating_mul(waits)))
        }
    };
    // A method that has been called once may never be called again, however much it loops.
    let is_called_again = is_eager() || body.calls.total() > 2;
    if heat >= due && is_called_again && body.compiled.code().is_none() {
        request(thread, Task { body, loop_entry: None });
    }
    due.checked_sub(heat).unwrap_or(thresholds.profile)
}

fn request(thread: &mut Thread, task: Task) {
    if !task.body.compiled.requested(task).swap(true, Relaxed) {
        queue::submit(thread, task, vm().options.batch || is_eager());
    }
}

/// The body's call counter is due. Returns the compiled code to run instead.
pub(crate) fn on_call(thread: &mut Thread, body: Body) -> Option<u32> {
    let Some(thresholds) = thresholds_for(body) else {
        body.calls.grant(IDLE_GRANT);
        return None;
    };
    stress(thread);
    let remaining = warm(thread, body, thresholds);
    body.calls.grant(remaining.saturating_sub(1).min(IDLE_GRANT.into()) as u16);
    body.compiled.code().map(|code| code.start)
}

/// The body's loop counter is due, at `entry` if compiled code may take over there. Returns that code.
pub(crate) fn on_loop(thread: &mut Thread, body: Body, entry: Option<u32>) -> Option<u32> {
    let Some(thresholds) = thresholds_for(body) else {
        body.loops.grant(IDLE_GRANT);
        return None;
    };
    let state = &body.compiled;
    let existing = || state.loops().find(|code| code.task.loop_entry == entry);
    if !is_eager() {
        warm(thread, body, thresholds);
    }
    let turns = body.loops.total().saturating_sub(state.turns_at_change.load(Relaxed));
    let next_call_will_do = state.is_requested[0].load(Relaxed) && turns / LONG_LOOP < body.calls.total();
    if entry.is_some() && turns >= scaled(thresholds.loop_turns) && !next_call_will_do && existing().is_none() {
        request(thread, Task { body, loop_entry: entry });
    }
    body.loops.grant(LOOP_GRANT - 1);
    existing().map(|code| code.start)
}

/// What the compiler may know of the body's past.
pub(super) fn profile(body: Body) -> Option<MethodProfile> {
    let invocations = body.calls.total();
    (invocations != 0 && !is_eager())
        .then(|| MethodProfile { invocations, deopts: body.compiled.wrong_guesses.load(Relaxed) })
}

/// Whether the body's code may rely on facts that can break.
pub(super) fn may_assume(body: Body) -> bool {
    body.compiled.invalidations.load(Relaxed) < INVALIDATION_LIMIT
}

pub(super) fn note_installed(code: Code) {
    let body = code.task.body;
    let cell = if code.task.loop_entry.is_some() { &body.compiled.newest_loop } else { &body.compiled.code };
    cell.set(code);
    body.compiled.turns_at_change.store(body.loops.total(), Relaxed);
}

/// The task is off the queue, whatever became of it.
pub(super) fn note_finished(task: Task) {
    task.body.compiled.requested(task).store(false, Relaxed);
}

/// The body stays interpreted.
pub(super) fn note_declined(body: Body) {
    body.compiled.is_declined.store(true, Relaxed);
}

/// The code is out of use, and the interpreter gathers a new profile.
pub(super) fn note_dropped(code: Code) {
    let body = code.task.body;
    body.compiled.heat_at_drop.store(heat(body), Relaxed);
    body.compiled.turns_at_change.store(body.loops.total(), Relaxed);
    body.calls.grant(0);
}

pub(super) fn note_broken_fact(body: Body) {
    body.compiled.invalidations.fetch_add(1, Relaxed);
}

/// A frame of the code has left for the interpreter of its own accord. Retires the code if new code would do better.
///
/// Each retirement counts towards the limit at which the compiler stops guessing, and after it nothing is retired.
pub(super) fn note_exit(code: Code, was_wrong: bool) {
    let body = code.task.body;
    body.loops.grant(TURNS_AFTER_EXIT);
    let attempts = if is_eager() { EAGER_RECOMPILATIONS } else { MethodProfile::DEOPT_LIMIT };
    let can_learn = || body.compiled.wrong_guesses.load(Relaxed) < attempts;
    let limit = if vm().options.stress.deopt { HARMLESS_EXIT_LIMIT << 6 } else { HARMLESS_EXIT_LIMIT };
    let is_stale = was_wrong || code.harmless_exits.fetch_add(1, Relaxed) >= limit && can_learn();
    if is_stale && invalidation::retire(code) {
        body.compiled.wrong_guesses.fetch_add(1, Relaxed);
    }
}

/// A guard that the compiler moved in front of this loop has failed. That says nothing against its other guesses.
pub(super) fn note_failed_hoisting(code: Code, method: Method, header: Bci) {
    code.task.body.loops.grant(TURNS_AFTER_EXIT);
    if invalidation::retire(code) {
        *HOISTING_FAILURES.lock().entry((code.task.body.method, method, header)).or_default() += 1;
    }
}

pub(super) fn hoisting_failures(key: LoopKey) -> u32 {
    HOISTING_FAILURES.lock().get(&key).copied().unwrap_or(0)
}

/// Under `--stress=deopt`, now and then invalidates the code of one of the thread's newest compiled frames.
#[inline]
pub(super) fn stress(thread: &mut Thread) {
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
