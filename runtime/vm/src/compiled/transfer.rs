//! Leaving compiled frames other than by returning: unwinding for an exception, and deoptimisation.
//!
//! A stub hands over the [`Registers`] of a point just after a call, and jumps to where they are left pointing.
//! Nothing here is a safepoint, but for making a frame's virtual objects.

use std::fmt;

use rjvm_heap::ObjectRef;
use rjvm_jit_compiler::{ExitAction, Frame, FrameValue, OnException, Resume};
use smallvec::{SmallVec, smallvec};

use super::frame::CompiledFrame;
use super::report::{Event, Name};
use super::virtual_objects::Completed;
use super::x86_64::Registers;
use super::{policy, reuse};
use crate::interpreter::{Mode, Rebuilt};
use crate::stack::JavaFrame;
use crate::stubs;
use crate::threads::{Thread, continuation, monitor};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    WrongGuess,
    Hoisted,
    Hot,
    /// The interpreter is to throw, or stress asked for it.
    Exit,
    Exception,
    Invalid,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WrongGuess => "a guard failed",
            Self::Hoisted => "a guard in front of a loop failed",
            Self::Hot => "it is hot enough for better code",
            Self::Exit => "a rare case is left to the interpreter",
            Self::Exception => "an exception needs a handler that is not compiled",
            Self::Invalid => "the code was invalidated",
        })
    }
}

/// # Safety
/// The registers are those of a compiled frame.
unsafe fn frame_of(registers: &Registers) -> CompiledFrame {
    // SAFETY: as the caller says.
    unsafe { CompiledFrame::at(registers.frame_pointer, registers.position) }
}

/// Passes the pending exception to the nearest frame that has a use for it. Segments, entries and mounts always do.
///
/// # Safety
/// The registers are those that the caller of the frame which has thrown would have after a return.
pub(super) unsafe extern "C" fn unwind(thread: &mut Thread, registers: &mut Registers) {
    let stubs = stubs::get();
    let is_stub = |address| {
        address == stubs.segment_return || address == stubs.entry_return || continuation::returns_to_mount(address)
    };
    while !is_stub(registers.position) {
        // SAFETY: any other caller is compiled code.
        let frame = unsafe { frame_of(registers) };
        match frame.safepoint.on_exception() {
            OnException::Unwind => pop(frame, registers),
            _ if frame.code.is_invalid() => return deoptimize(thread, frame, registers, Reason::Invalid),
            OnException::Deoptimize => return deoptimize(thread, frame, registers, Reason::Exception),
            OnException::LandingPad(offset) => {
                registers.stack_pointer = frame.frame_pointer - frame.code.frame_size as usize;
                registers.position = (frame.code.start + offset) as usize;
                return;
            }
        }
    }
}

/// # Safety
/// The registers are those of a compiled frame that has called `Helper::Deoptimize`.
pub(super) unsafe extern "C" fn exit(thread: &mut Thread, registers: &mut Registers) {
    let reason = match registers.argument as u32 {
        action if action == ExitAction::Invalidate as u32 => Reason::WrongGuess,
        action if action == ExitAction::Hoisted as u32 => Reason::Hoisted,
        action if action == ExitAction::Hot as u32 => Reason::Hot,
        _ => Reason::Exit,
    };
    // SAFETY: only compiled code calls the helper.
    let frame = unsafe { frame_of(registers) };
    deoptimize(thread, frame, registers, reason);
}

/// # Safety
/// The registers are those of a frame of invalid code, to which a call has returned.
pub(super) unsafe extern "C" fn leave_invalid(thread: &mut Thread, registers: &mut Registers) {
    // SAFETY: the stub is called only from where a call in compiled code returns to.
    deoptimize(thread, unsafe { frame_of(registers) }, registers, Reason::Invalid);
}

/// Makes the registers those that the frame's caller would have after a return.
fn pop(frame: CompiledFrame, registers: &mut Registers) {
    for saved in &frame.code.saved_registers {
        *registers.preserved(saved.register) = frame.word(saved.offset);
    }
    // SAFETY: the registers are those of a live frame.
    unsafe { registers.pop_frame() };
}

/// Replaces the frame with a segment of interpreter frames, which goes on from where it stands.
fn deoptimize(thread: &mut Thread, frame: CompiledFrame, registers: &mut Registers, reason: Reason) {
    let JavaFrame { body, bci } = frame.activation(frame.innermost());
    Event::Deoptimized.note(format_args!("{} in {}@{bci}: {reason}", frame.code, Name(body.method)));
    match reason {
        Reason::Invalid => {}
        Reason::Hoisted => policy::note_failed_hoisting(frame.code, body.method, bci),
        Reason::Hot => policy::note_hot(frame.code),
        _ => {
            if policy::has_program_begun() {
                frame.safepoint.frames().for_each(|it| reuse::note_learnt(frame.activation(it).body));
            }
            policy::note_exit(frame.code, reason == Reason::WrongGuess);
        }
    }
    thread.scope(|thread| {
        let values = Completed::new(thread, frame, registers.position, &mut registers.result);
        take_elided_locks(thread, frame, &values);
        replace(thread, frame, &values, registers);
    });
}

/// The thread holds each of them already, so this neither waits nor stops.
fn take_elided_locks(thread: &mut Thread, frame: CompiledFrame, values: &Completed) {
    for value in frame.safepoint.frames().filter(|frame| frame.is_lock_elided).flat_map(Frame::values) {
        if let FrameValue::Monitor(at) = value {
            let object =
                thread.handle(ObjectRef::from_bits(values.value(at) as u32).expect("a locked object is not null"));
            monitor::enter(thread, object);
        }
    }
}

fn replace(thread: &mut Thread, frame: CompiledFrame, values: &Completed, registers: &mut Registers) {
    let (stubs, innermost) = (stubs::get(), frame.innermost());
    pop(frame, registers);

    let mode = if innermost.resume == Resume::Entry {
        let arguments =
            innermost.values().filter_map(|value| if let FrameValue::Local(_, at) = value { Some(at) } else { None });
        thread.arguments.iter_mut().zip(arguments).for_each(|(argument, at)| *argument = values.value(at));
        thread.callee = frame.activation(innermost).body.method.id();
        Mode::Enter
    } else {
        // If the code ran in the place of an interpreter frame, that place is taken back. Otherwise a loop that keeps
        // entering and leaving compiled code would fill the stacks.
        let replaced =
            (registers.position == stubs.segment_return).then(|| thread.interpreter.pop_replaced()).flatten();
        if replaced.is_some() {
            // SAFETY: the caller is a segment, whose frame the stub makes again.
            unsafe { registers.pop_frame() };
        }
        let mut starts_segment = replaced.is_none_or(|started_segment| started_segment);
        let activations: SmallVec<[Frame<'_>; 8]> = frame.safepoint.frames().collect();
        for &activation in activations.iter().rev() {
            rebuild(thread, values, activation, std::mem::take(&mut starts_segment));
        }
        if innermost.resume == Resume::InCall { Mode::Return } else { Mode::Continue }
    };
    registers.call_instead(stubs.interpret_rebuilt, mode);
}

fn rebuild(thread: &mut Thread, completed: &Completed, state: Frame<'_>, starts_segment: bool) {
    let JavaFrame { body, bci } = completed.frame.activation(state);
    let mut locals: SmallVec<[u64; 16]> = smallvec![0; body.code().map_or(0, |code| code.max_locals).into()];
    let (mut stack, mut lock) = (SmallVec::<[u64; 8]>::new(), None);
    for value in state.values() {
        match value {
            FrameValue::Local(slot, at) => locals[usize::from(slot)] = completed.value(at),
            FrameValue::Stack(at) => stack.push(completed.value(at)),
            FrameValue::Monitor(at) => lock = ObjectRef::from_bits(completed.value(at) as u32),
        }
    }
    let rebuilt =
        Rebuilt { body, bci, is_in_call: state.resume == Resume::InCall, locals: &locals, stack: &stack, lock };
    thread.interpreter.push_rebuilt(&rebuilt, starts_segment);
}
