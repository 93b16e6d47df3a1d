//! Tiering: when a method starts to be profiled, when it is compiled, and when it is compiled again.
//!
//! While the cache is being written, a method first gets provisional code, and full code only if it proves hot.

mod setbacks;
mod state;
mod transitions;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_jit_compiler::{HOT_CALLS, MethodProfile, TURNS_PER_CALL};

pub(super) use self::setbacks::{
    forget, hoisting_failures, may_assume, note_broken_fact, note_exit, note_failed_hoisting, stress,
};
pub use self::state::BodyState;
pub(super) use self::transitions::{
    note_condemned, note_declined, note_dropped, note_finished, note_hot, note_installed, note_made, note_uncompilable,
    postpone, renew,
};
use super::code::{Code, Grade};
use super::horizon::Horizon;
use super::queue::{self, Task};
use super::{call_sites, eviction, renewal, reuse};
use crate::cache::Moment;
use crate::interpreter::Body;
use crate::metadata::Method;
use crate::options::ExecutionMode;
use crate::threads::Thread;
use crate::vm;

/// Each time this many more tasks wait, the thresholds grow by their first value.
const TASKS_PER_STEP: u32 = 24;

/// The events between looks at a body that is not going to be compiled.
const IDLE_GRANT: u16 = 8192;

/// The turns between looks while a loop's code exists or is on its way. Prime, so that every header gets a look.
const LOOP_GRANT: u16 = 251;

/// While a method waits to be compiled, a loop gets code of its own only if it turns this often in each call.
const LONG_LOOP: u32 = 1000;

/// Provisional code is to be ready by this call. Earlier, it would know too few of the classes that the method uses.
const HORIZON_CALLS: u32 = 3;

/// Installing cached code costs about as much as interpreting this many calls.
const WARM: u32 = 200;

/// In calls, but for `loop_turns`.
struct Thresholds {
    profile: u32,
    compile: u32,
    /// Since the last code was dropped.
    recompile: u32,
    loop_turns: u32,
}

const USUAL: Thresholds = Thresholds { profile: 32, compile: 800, recompile: 400, loop_turns: 12_000 };
const STRESSED: Thresholds = Thresholds { profile: 20, compile: 200, recompile: 100, loop_turns: 1500 };
const LOW: Thresholds = Thresholds { profile: 4, compile: 80, recompile: 40, loop_turns: 500 };
const EAGER: Thresholds = Thresholds { profile: 0, compile: 0, recompile: 0, loop_turns: 1500 };

/// Empty until `start`, and under `-Xint`.
static THRESHOLDS: OnceLock<Thresholds> = OnceLock::new();

static HAS_PROGRAM_BEGUN: AtomicBool = AtomicBool::new(false);

/// Allows compilation from now on. The compiler's thread starts with the first request.
pub fn start() {
    let options = &vm().options;
    match options.mode {
        ExecutionMode::Interpret => {}
        ExecutionMode::Compile => _ = THRESHOLDS.set(EAGER),
        ExecutionMode::Mixed if options.stress.thresholds => _ = THRESHOLDS.set(LOW),
        ExecutionMode::Mixed => _ = THRESHOLDS.set(if options.stress.deopt { STRESSED } else { USUAL }),
    }
}

/// What comes before is the same short work in every run, and compiling it for the cache would cost more than it saves.
pub fn note_program_begins() {
    HAS_PROGRAM_BEGUN.store(true, Relaxed);
}

pub(super) fn has_program_begun() -> bool {
    HAS_PROGRAM_BEGUN.load(Relaxed)
}

pub(super) fn is_eager() -> bool {
    vm().options.mode == ExecutionMode::Compile
}

fn thresholds_for(body: Body) -> Option<&'static Thresholds> {
    THRESHOLDS.get().filter(|_| !body.compiled.is_declined.load(Relaxed) && body.is_compilable())
}

/// In calls.
pub(super) fn interpreted_heat(body: Body) -> u32 {
    body.calls.total().saturating_add(body.loops.total() / TURNS_PER_CALL)
}

/// The time that it has taken without full code, in interpreted calls.
pub(super) fn heat(body: Body) -> u32 {
    interpreted_heat(body).saturating_add(body.compiled.provisional_heat.load(Relaxed))
}

fn scaled(threshold: u32) -> u32 {
    threshold.saturating_add(threshold.saturating_mul(queue::length()) / TASKS_PER_STEP)
}

/// Moves the body up a tier if it is hot enough. Returns about how many more calls the next step takes.
fn warm(thread: &mut Thread, body: Body, thresholds: &Thresholds) -> u32 {
    let (state, task) = (&body.compiled, Task { body, loop_entry: None });
    let (heat, heat_at_drop) = (heat(body), state.heat_at_drop.load(Relaxed));
    if let until @ 1.. = state.suspended_until.load(Relaxed) {
        if heat < until {
            return until - heat;
        }
        state.suspended_until.store(0, Relaxed);
        call_sites::update_entry(body);
        if state.is_hot.load(Relaxed) {
            request(thread, task);
        }
        return 0;
    }
    if heat < thresholds.profile {
        return thresholds.profile - heat;
    }
    body.start_profiling();
    body.keep_counts_in_proportion();
    // A method that keeps meeting new cases gets longer to meet the rest.
    let waits = state.wrong_guesses(grade_for(task)).max(1);
    let due = match heat_at_drop {
        0 => scaled(thresholds.compile),
        _ => heat_at_drop.saturating_add(scaled(thresholds.recompile.saturating_mul(waits))),
    };
    let warm_due = if heat_at_drop == 0 { WARM } else { heat_at_drop.saturating_add(WARM / 4 * waits) };
    // A method that has been called once may never be called again, however much it loops.
    if (is_eager() || body.calls.total() > 2) && state.code().is_none() {
        if heat >= warm_due {
            queue_as_warm(body);
        }
        if heat >= due {
            request(thread, task);
        }
    }
    let next = [due, warm_due].into_iter().filter(|&due| due > heat).min();
    next.map_or(thresholds.recompile / 4, |due| due - heat)
}

fn request(thread: &mut Thread, task: Task) {
    if eviction::make_room() && !task.body.compiled.requested(task).swap(true, Relaxed) {
        if vm().options.batch || is_eager() { queue::submit_and_wait(thread, task) } else { queue::submit(task) }
    }
}

fn makes_provisional_code() -> bool {
    reuse::is_saving() && !is_eager()
}

fn queue_as_warm(body: Body) {
    let options = &vm().options;
    // Under `-Xbatch`, nothing is compiled that no thread waits for.
    let is_wanted = makes_provisional_code() && has_program_begun() && (!options.batch || options.cache.fill);
    let is_wanted = is_wanted && body.method.class.is_worth_saving() && eviction::make_room();
    if is_wanted && !body.compiled.is_queued_as_warm.swap(true, Relaxed) {
        queue::submit_warm(body);
    }
}

/// Whether a later run would gain from new provisional code.
pub(super) fn lacks_provisional_code(body: Body) -> bool {
    let state = &body.compiled;
    let came_soon_enough = state.own_code().is_some() && interpreted_heat(body) < WARM;
    !(state.has_provisional.load(Relaxed) || state.is_declined.load(Relaxed) || came_soon_enough)
}

/// The body is off the queue of warm ones. Says whether to compile it.
pub(super) fn claim_warm(body: Body) -> bool {
    body.compiled.is_queued_as_warm.store(false, Relaxed);
    lacks_provisional_code(body)
}

/// What a task from the queue of hot ones is to become.
pub(super) fn grade_for(task: Task) -> Grade {
    let is_hot = task.loop_entry.is_some() || task.body.compiled.is_hot.load(Relaxed) || heat(task.body) >= HOT_CALLS;
    if is_hot || !makes_provisional_code() { Grade::Full } else { Grade::Provisional }
}

/// Whether code that is as good has come from the cache while the task waited.
pub(super) fn is_served(task: Task, grade: Grade) -> bool {
    let state = &task.body.compiled;
    let code = state.loops().chain(state.code()).find(|code| code.task == task);
    code.is_some_and(|code| code.grade >= grade) && !awaits_renewal(task)
}

/// Its old code runs meanwhile, so its heat says nothing.
pub(super) fn awaits_renewal(task: Task) -> bool {
    let is_due = |code: Code| code.task == task && code.grade == Grade::Full && !code.is_inherited.load(Relaxed);
    renewal::has_happened() && task.body.compiled.code().is_some_and(is_due)
}

/// Whether to install new code. A method that has proved hot gets provisional code only for later runs.
pub(super) fn is_wanted_now(task: Task, grade: Grade) -> bool {
    let state = &task.body.compiled;
    grade == Grade::Full || state.own_code().is_none() && !state.is_hot.load(Relaxed)
}

pub(super) fn horizon(body: Body, grade: Grade) -> Horizon {
    if grade == Grade::Full { Horizon::OPEN } else { Horizon(Moment(body.compiled.horizon.load(Relaxed))) }
}

/// The body's call counter is due. Returns the compiled code to run instead.
pub(crate) fn on_call(thread: &mut Thread, body: Body) -> Option<u32> {
    body.compiled.own_code().into_iter().for_each(eviction::wake);
    let Some(thresholds) = thresholds_for(body) else {
        body.calls.grant(IDLE_GRANT);
        return None;
    };
    stress(thread);
    let until_next_try = if reuse::is_on() { try_cache(thread, body) } else { u32::MAX };
    let remaining = warm(thread, body, thresholds).min(until_next_try);
    body.calls.grant(remaining.saturating_sub(1).min(IDLE_GRANT.into()) as u16);
    body.compiled.code().map(|code| code.start)
}

/// Returns how many calls may pass before the next try.
fn try_cache(thread: &mut Thread, body: Body) -> u32 {
    let (state, calls, task) = (&body.compiled, body.calls.total(), Task { body, loop_entry: None });
    if calls <= HORIZON_CALLS {
        state.horizon.store(Moment::now().0, Relaxed);
    }
    if state.own_code().is_none_or(|code| code.grade == Grade::Provisional) && reuse::recall(body, calls <= 1) {
        body.start_profiling();
        let least = if is_wanted_now(task, Grade::Provisional) { Grade::Provisional } else { Grade::Full };
        reuse::try_install(thread, body, None, least);
        if calls >= HORIZON_CALLS && reuse::saved_heat(body) != 0 && state.code.get().is_none() {
            queue_as_warm(body);
        }
        if state.code().is_none() && reuse::has_variant(task, least) {
            return (calls / 2).clamp(1, 4 * WARM);
        }
    }
    if calls < HORIZON_CALLS { HORIZON_CALLS - calls } else { u32::MAX }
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
    // Each try that fails costs about as much as the turns until the next.
    if entry.is_some() && body.loops.total() > 1 && existing().is_none() && !renewal::has_happened() {
        reuse::try_install(thread, body, entry, Grade::Full);
    }
    let turns = body.loops.total().saturating_sub(state.turns_at_change.load(Relaxed));
    let next_call_will_do =
        state.requested(Task { body, loop_entry: None }).load(Relaxed) && turns / LONG_LOOP < body.calls.total();
    if entry.is_some() && turns >= scaled(thresholds.loop_turns) && !next_call_will_do && existing().is_none() {
        request(thread, Task { body, loop_entry: entry });
    }
    body.loops.grant(LOOP_GRANT - 1);
    existing().inspect(|&code| eviction::wake(code)).map(|code| code.start)
}

/// What the compiler may know of a method's past, given how often it has been called.
pub(super) fn profile(method: Method, invocations: u32, grade: Grade) -> Option<MethodProfile> {
    let in_all_runs = |body| if grade == Grade::Provisional { reuse::wrong_guesses(body) } else { 0 };
    let deopts = method.existing_body().map_or(0, |body| body.compiled.wrong_guesses(grade).max(in_all_runs(body)));
    (invocations != 0 && !is_eager()).then_some(MethodProfile { invocations, deopts })
}
