//! Compiled code's part in unloading: which code dies with a marking, and which tables must forget it.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_heap::ObjectRef;

use super::code::{Code, State};
use super::report::Event;
use super::{call_sites, constants, invalidation, policy, queue, reuse, versions};
use crate::stubs;
use crate::unloading::{Cohort, Dead};

/// The code that is out of use or mentions a dead or doomed class, and has no frame. The cohorts have just been condemned.
pub(crate) fn condemn(is_live: &dyn Fn(ObjectRef) -> bool) -> Vec<Code> {
    let is_useless = |code: Code| {
        !code.is_in_use() || code.cohorts().any(|it| it.is_dead() || it.is_doomed_for(code.task.body.method.class))
    };
    let dead = Code::extract(|code| is_useless(code) && !is_live(code.keeper.object()));
    for &code in &dead {
        // The callers of a dead method mention its class, and die too.
        if !code.task.body.method.class.is_unloaded() {
            invalidation::retire(code);
            policy::note_condemned(code);
        }
        code.advance_to(State::Condemned);
    }
    dead
}

pub(crate) fn forget(dead: &Dead) {
    queue::forget(dead);
    reuse::forget(dead);
    policy::forget(dead);
    constants::forget(dead);
    invalidation::forget();
    versions::forget();
}

/// Forgets the calls of dead methods and in dead code, and gives the machine code that only those methods needed.
pub(crate) fn take_thunks(dead: &Dead) -> Vec<u32> {
    let natives = dead.classes.iter().flat_map(|class| class.methods.ids()).filter(|method| method.is_native());
    let stubs = natives.map(|method| method.entry.load(Relaxed)).filter(|&entry| entry != stubs::get().interpret);
    stubs.chain(call_sites::forget(dead)).collect()
}

impl Code {
    /// Only its frames keep the cohort loaded. Hot code always has a frame, so it must go for the cohort to go.
    pub(crate) fn unpin(self, cohort: Cohort) {
        cohort.note_pinned();
        invalidation::end_frames(self, format_args!("only its frames keep a class loaded"));
    }

    /// The caller is not in the safe state.
    pub(crate) fn release_constants(self) {
        Event::Freed.note(format_args!("{self}"));
        self.retention.release();
    }
}
