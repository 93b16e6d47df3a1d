//! Which activation has taken which lock, for thread dumps.
//!
//! Frames keep no list of their locks. But a `synchronized` block has a handler that unlocks its object, and that names
//! the local with the object in it.

use std::ops::ControlFlow;

use rjvm_classfile::{Instruction, Kind};
use rjvm_heap::ObjectRef;
use smallvec::SmallVec;

use super::{JavaFrame, Link, PhysicalFrame, walk_thread};
use crate::threads::Thread;

/// Where a frame may have a locked object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LockPlace {
    Local(u16),
    /// That of a synchronized method.
    Method,
}

impl JavaFrame {
    /// Innermost first.
    fn lock_places(self) -> impl Iterator<Item = LockPlace> {
        let handlers =
            self.body.code().into_iter().flat_map(|code| code.handlers().map(move |handler| (code, handler)));
        let covering = handlers.filter(move |(_, handler)| handler.catch_type == 0 && handler.covers(self.bci));
        let locals = covering.filter_map(|(code, handler)| {
            let instructions = code.instructions_in(handler.handler, code.bytecode.len() as u32);
            let mut steps =
                instructions.map(|(_, step)| step).skip_while(|step| matches!(step, Instruction::Store(..)));
            match (steps.next()?, steps.next()?) {
                (Instruction::Load(Kind::Reference, slot), Instruction::MonitorExit) => Some(LockPlace::Local(slot)),
                _ => None,
            }
        });
        locals.chain(self.method().is_synchronized().then_some(LockPlace::Method))
    }
}

/// Visits a stopped thread's activations, newest first, each with those of `locked` that it has locked. They are the
/// platform thread's own or else those of the virtual thread that is mounted on it.
pub fn walk_with_locks(
    thread: &Thread,
    of_carrier: bool,
    locked: &[ObjectRef],
    mut visit: impl FnMut(JavaFrame, &[ObjectRef]) -> ControlFlow<()>,
) {
    let mut is_in_carrier = thread.mounted_thread().is_none();
    let _ = walk_thread(thread, |link| {
        is_in_carrier |= link.starts_virtual_thread();
        if is_in_carrier == of_carrier { link.walk_with_locks(locked, &mut visit) } else { ControlFlow::Continue(()) }
    });
}

impl Link {
    pub(crate) fn walk_with_locks(
        self,
        locked: &[ObjectRef],
        visit: &mut impl FnMut(JavaFrame, &[ObjectRef]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut depth = 0;
        self.walk_activations(&mut |frame| {
            let bits = |place| match self.physical()? {
                PhysicalFrame::Interpreted(physical) => Some(physical.lock_bits(place)),
                PhysicalFrame::Compiled(physical) => physical.lock_bits(depth, place),
            };
            // A place may hold anything before its lock is taken, so only known objects count.
            let held = frame.lock_places().filter_map(bits).filter_map(ObjectRef::from_bits);
            let held: SmallVec<[_; 2]> = held.filter(|object| locked.contains(object)).collect();
            depth += 1;
            visit(frame, &held)
        })
    }
}
