//! How a body's state changes as its code is made, installed, found hot and dropped.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_jit_compiler::HOT_CALLS;

use super::{USUAL, heat, thresholds_for};
use crate::compiled::code::{Code, Grade, State};
use crate::compiled::queue::Task;
use crate::compiled::{call_sites, reuse};
use crate::interpreter::Body;

/// A call of provisional code costs about this much less than an interpreted one.
const PROVISIONAL_SPEED: u32 = 8;

pub(in crate::compiled) fn note_installed(code: Code) {
    let body = code.task.body;
    let state = &body.compiled;
    state.turns_at_change.store(body.loops.total(), Relaxed);
    if code.task.loop_entry.is_some() {
        return state.newest_loop.set(code);
    }
    state.code.get().inspect(|replaced| _ = replaced.advance_to(State::Retired));
    state.code.set(code);
    state.suspended_until.store(0, Relaxed);
    note_made(body, code.grade);
}

pub(in crate::compiled) fn note_made(body: Body, grade: Grade) {
    (if grade == Grade::Full { &body.compiled.is_hot } else { &body.compiled.has_provisional }).store(true, Relaxed);
}

/// Sends the body's calls to the interpreter for this much heat, and then has it compiled in full.
fn suspend(body: Body, duration: u32) {
    body.compiled.is_hot.store(true, Relaxed);
    interpret_for(body, duration);
}

pub(super) fn interpret_for(body: Body, duration: u32) {
    body.compiled.suspended_until.store(heat(body).saturating_add(duration).max(1), Relaxed);
    body.calls.grant(0);
    call_sites::update_entry(body);
}

/// Provisional code has used up its count.
pub(in crate::compiled) fn note_hot(code: Code) {
    let (body, state) = (code.task.body, &code.task.body.compiled);
    state
        .provisional_heat
        .store(state.provisional_heat.load(Relaxed).saturating_add(HOT_CALLS / PROVISIONAL_SPEED), Relaxed);
    if state.code() == Some(code) && !state.requested(code.task).load(Relaxed) && thresholds_for(body).is_some() {
        // The next call looks for full code in the cache. If there is none, the profile may have to grow first.
        let profiled = reuse::Profile::of(body.method).map_or(body.calls.total(), |profile| profile.invocations);
        suspend(body, USUAL.compile.saturating_sub(profiled));
    }
}

/// See [`renewal`](crate::compiled::renewal).
pub(in crate::compiled) fn renew(body: Body) {
    match body.compiled.code() {
        Some(_) if thresholds_for(body).is_some() => suspend(body, USUAL.compile),
        _ => body.start_profiling(),
    }
}

/// The task is off the queue, whatever became of it.
pub(in crate::compiled) fn note_finished(task: Task) {
    task.body.compiled.requested(task).store(false, Relaxed);
}

/// The body gets no more code.
pub(in crate::compiled) fn note_declined(body: Body) {
    body.compiled.is_declined.store(true, Relaxed);
    if body.compiled.suspended_until.swap(0, Relaxed) != 0 {
        call_sites::update_entry(body);
    }
}

/// Full code links less at run time, and may fit where provisional code does not.
pub(in crate::compiled) fn note_uncompilable(task: Task, grade: Grade) {
    match grade {
        Grade::Full => note_declined(task.body),
        Grade::Provisional => {
            [Grade::Provisional, Grade::Full].into_iter().for_each(|grade| note_made(task.body, grade))
        }
    }
}

/// The code is out of use, and the interpreter gathers a new profile.
pub(in crate::compiled) fn note_dropped(code: Code) {
    let body = code.task.body;
    if code.grade == Grade::Provisional {
        body.compiled.has_provisional.store(false, Relaxed);
    }
    postpone(body);
}

/// The body must grow hot again to be compiled.
pub(in crate::compiled) fn postpone(body: Body) {
    body.compiled.heat_at_drop.store(heat(body).max(1), Relaxed);
    body.compiled.turns_at_change.store(body.loops.total(), Relaxed);
    body.calls.grant(0);
}

/// The world is stopped, and the code is about to be freed.
pub(in crate::compiled) fn note_condemned(code: Code) {
    let state = &code.task.body.data().compiled;
    let loops = std::iter::successors(Some(&state.newest_loop), |cell| Some(&cell.get()?.data().earlier_loop));
    if let Some(cell) = loops.chain([&state.code]).find(|cell| cell.get() == Some(code)) {
        code.earlier_loop.get().map_or_else(|| cell.clear(), |earlier| cell.set(earlier));
    }
}
