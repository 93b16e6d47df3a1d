//! Throwing, landing pads, and the search for a handler through the inlined methods.
//!
//! Only handlers that have been entered are compiled. An exception for any other is thrown from a point whose record
//! makes the VM deoptimise the frame, and the interpreter finds the handler.

use rjvm_classfile::{BasicType, Handler, Kind};

use super::scope::Scope;
use super::{Builder, Ended, Step};
use crate::ir::{Access, Base, Callee, Op, State, Value, Values};
use crate::{Constant, Helper, ImplicitException, Resume, Symbol};

/// The share of a call's executions that are taken to throw, if some have, and if none is known to.
const THROWING_SHARE: f32 = 0.02;
const UNLIKELY_SHARE: f32 = 1e-4;

impl<'a> Builder<'a> {
    /// Adds a call that can throw, with a landing pad if it needs one.
    pub(super) fn throwing_call(&mut self, callee: Callee, args: &[Value], kind: Kind, resume: Resume) -> Value {
        let state = self.state(resume);
        let result = self.append(Op::Call(callee), kind, args, Some(state));
        self.clobber_memory();
        if self.graph.states[state].catches {
            let threw = self.site().threw;
            let has_use_for_pad = |scope: &Scope| {
                threw && scope.own_lock().is_some() || scope.handlers().any(|handler| self.is_compiled(scope, handler))
            };
            if self.scopes.iter().any(has_use_for_pad) {
                self.land(if threw { THROWING_SHARE } else { UNLIKELY_SHARE }, resume);
            }
        }
        result
    }

    fn is_compiled(&self, scope: &Scope, handler: Handler) -> bool {
        !scope.has_profile || self.answers.handler_entered(scope.method, handler.handler)
    }

    /// Builds the landing pad of the call just added, and goes on where that returns.
    fn land(&mut self, share: f32, resume: Resume) {
        let (returned, thrown) = (self.offshoot(self.path.frequency), self.offshoot(self.path.frequency * share));
        self.terminate(Op::Catch, &[], &[returned.block, thrown.block]);
        self.path = thrown;
        let pending = Access::new(Base::Thread, self.layout.thread.pending_exception, BasicType::Reference);
        let (exception, null) = (self.load(pending, &[]), self.constant(Constant::Null));
        self.append(Op::Store(pending), Kind::Top, &[null], None);
        self.knowledge.types.set_never_null(exception);
        let _ = self.dispatch(exception, resume);
        self.path = returned;
    }

    pub(super) fn throw_implicit(&mut self, exception: ImplicitException, details: &[Value]) -> Step {
        let mut args = Values::from_slice(&[self.int(exception as i32)]);
        args.extend_from_slice(details);
        if self.scopes.iter().any(Scope::catches) {
            // This call is removed if the handler has no use for the object.
            let state = self.state(Resume::At);
            let made = self.append(Op::Call(Callee::Helper(Helper::NewImplicit)), Kind::Reference, &args, Some(state));
            self.knowledge.types.set_never_null(made);
            if let Some(class) = self.answers.exception_class(exception) {
                self.refine(made, class, true, self.path.block);
            }
            self.path.guard_state = None;
            return self.dispatch(made, Resume::At);
        }
        let state = self.positions(Resume::At);
        self.call_without_return(Helper::ThrowImplicit, &args, state)
    }

    fn call_without_return(&mut self, helper: Helper, args: &[Value], state: State) -> Step {
        self.append(Op::Call(Callee::Helper(helper)), Kind::Top, args, Some(state));
        self.terminate(Op::Unreachable, &[], &[]);
        Err(Ended)
    }

    /// Sends an exception from the current instruction to its handler, or out of the compiled frame.
    pub(super) fn dispatch(&mut self, exception: Value, resume: Resume) -> Step {
        let mut unwound = Vec::new();
        let ended = self.search(exception, resume, &mut unwound);
        self.scopes.extend(unwound.into_iter().rev());
        ended
    }

    /// Moves the scopes that the exception leaves to `unwound`.
    fn search(&mut self, exception: Value, mut resume: Resume, unwound: &mut Vec<Scope<'a>>) -> Step {
        while self.scopes.iter().any(Scope::catches) {
            for handler in self.scope().handlers() {
                self.try_handler(exception, handler, resume)?;
            }
            if let Some(monitor) = self.scope().own_lock() {
                self.synchronize(Op::MonitorExit, monitor, resume);
            }
            if self.scopes.len() == 1 {
                break;
            }
            self.path.frame = self.scope().caller_frame.clone();
            unwound.extend(self.scopes.pop());
            resume = Resume::InCall;
        }
        let state = self.positions(resume);
        self.call_without_return(Helper::Throw, &[exception], state)
    }

    /// Goes on only where the handler does not match.
    fn try_handler(&mut self, exception: Value, handler: Handler, resume: Resume) -> Step {
        let leave_to_interpreter = |this: &mut Self| {
            let state = this.state(resume);
            this.call_without_return(Helper::Throw, &[exception], state)
        };
        let enter = |this: &mut Self| {
            if !this.is_compiled(this.scope(), handler) {
                return leave_to_interpreter(this);
            }
            this.path.frame.stack.clear();
            this.push(exception);
            this.jump(handler.handler)
        };
        if handler.catch_type == 0 {
            return enter(self);
        }
        let Some(class) = self.resolved_class(handler.catch_type) else { return leave_to_interpreter(self) };
        let class = self.symbol(Symbol::Class(class));
        let matches = self.is_instance(exception, class);
        self.when(matches, 0.5, enter)
    }
}
