//! Frame states: snapshots from which the interpreter can take over.

use rjvm_classfile::Handler;
use smallvec::SmallVec;

use super::Builder;
use super::scope::Scope;
use crate::Resume;
use crate::ir::{FrameState, State, Value};

impl<'a> Scope<'a> {
    /// The handlers that cover the current instruction, in the order of searching.
    pub fn handlers(&self) -> impl Iterator<Item = Handler> + use<'a> {
        let bci = self.bci;
        self.body.code.handlers().filter(move |handler| handler.covers(bci))
    }

    /// The object that the method must unlock when it ends.
    pub fn own_lock(&self) -> Option<Value> {
        self.monitor.filter(|_| !self.is_lock_elided)
    }

    /// Whether an exception at the current instruction needs more than popping this method's frame.
    pub fn catches(&self) -> bool {
        self.own_lock().is_some() || self.handlers().next().is_some()
    }
}

impl Builder<'_> {
    /// The state at the current instruction: `At` only before it has had an effect or pushed its result.
    pub(super) fn state(&mut self, resume: Resume) -> State {
        self.state_of_scope(self.scopes.len() - 1, resume)
    }

    /// The state for a guard. An earlier one does as well, and guards that have the same one share their exit.
    pub(super) fn guard_state(&mut self) -> State {
        let state = self.path.guard_state.unwrap_or_else(|| self.state(Resume::At));
        *self.path.guard_state.insert(state)
    }

    fn state_of_scope(&mut self, depth: usize, resume: Resume) -> State {
        let parent = depth.checked_sub(1).map(|caller| {
            let state = self.scopes[depth].caller_state.unwrap_or_else(|| self.state_of_scope(caller, Resume::InCall));
            *self.scopes[depth].caller_state.insert(state)
        });
        let scope = &self.scopes[depth];
        let frame = self.scopes.get(depth + 1).map_or(&self.path.frame, |callee| &callee.caller_frame);
        let mut state = blank_state(scope, parent, resume);
        let is_set = |slot: &usize| frame.locals[*slot].is_some();
        state.local_slots = match resume {
            // Not only the live ones: a synchronized method still has to lock its receiver.
            Resume::Entry => (0..frame.locals.len()).filter(is_set).map(|slot| slot as u16).collect(),
            _ => scope.outline.liveness.live_at(scope.bci).iter().filter(is_set).map(|slot| slot as u16).collect(),
        };
        state.values.extend(state.local_slots.iter().filter_map(|&slot| frame.locals[usize::from(slot)]));
        state.values.extend_from_slice(&frame.stack);
        if resume == Resume::At {
            state.values.extend(frame.popped.iter().rev().copied());
        }
        state.values.extend(scope.monitor);
        (state.has_monitor, state.is_lock_elided) = (scope.monitor.is_some(), scope.is_lock_elided);
        state.catches = resume != Resume::Entry && scope.catches()
            || parent.is_some_and(|parent| self.graph.states[parent].catches);
        self.graph.states.push(state)
    }

    /// A state that is only good for a stack trace, for an exception that leaves the compiled frame.
    pub(super) fn positions(&mut self, resume: Resume) -> State {
        let mut parent = None;
        for (depth, scope) in self.scopes.iter().enumerate() {
            let resume = if depth + 1 == self.scopes.len() { resume } else { Resume::InCall };
            parent = Some(self.graph.states.push(blank_state(scope, parent, resume)));
        }
        parent.expect("a method is being built")
    }
}

fn blank_state(scope: &Scope, parent: Option<State>, resume: Resume) -> FrameState {
    FrameState {
        parent,
        method: scope.method,
        bci: scope.bci,
        resume,
        values: SmallVec::new(),
        local_slots: SmallVec::new(),
        has_monitor: false,
        is_lock_elided: false,
        catches: false,
        objects: Vec::new(),
    }
}
