//! The slow path of each instruction. The frame's position is saved, so it may throw, block and collect.

use std::sync::atomic::Ordering;

use super::frame::Frame;
use super::instruction::{Call, Instruction, Op};
use super::run::Next;
use super::{locks, quicken, unwind};
use crate::exception::{Exception, Result, Thrown};
use crate::linking::method_handles;
use crate::metadata::{Class, Method};
use crate::objects::{Handle, Value};
use crate::threads::{Thread, continuation, monitor};
use crate::{compiled, native, stubs};

pub(super) enum Step {
    /// At the position of the newest frame.
    Continue,
    /// Make the call at the frame's position, to this method.
    Call(Method),
    Leave(Next),
}

#[inline(never)]
pub(super) fn step(thread: &mut Thread, frame: Frame) -> Step {
    match thread.scope(|thread| execute(thread, frame, frame.instruction())) {
        Ok(step) => step,
        Err(_) if unwind::unwind(thread) => Step::Continue,
        Err(_) => Step::Leave(Next::throw()),
    }
}

pub(super) fn advance(frame: Frame) -> Result<Step> {
    frame.set_position(frame.body().instruction(frame.index() + 1));
    Ok(Step::Continue)
}

/// Completes an instruction that has a result.
pub(super) fn give(frame: Frame, value: impl Into<Value>) -> Result<Step> {
    frame.set(frame.instruction().a, value.into().to_bits());
    advance(frame)
}

/// The object in a register, or a `NullPointerException`.
pub(super) fn object(thread: &mut Thread, frame: Frame, register: u16) -> Result<Handle> {
    let object = frame.object(register).map(|object| thread.handle(object));
    thread.non_null(object)
}

fn execute(thread: &mut Thread, frame: Frame, at: &Instruction) -> Result<Step> {
    // SAFETY: it is called only for instructions whose `x` is a class.
    let class = || unsafe { Class::from_valid_id(at.x()) };
    let method = frame.body().method;
    match at.op() {
        Op::Enter => enter(thread, frame),
        Op::Loop => repeat_loop(thread, frame, at.a != 0),
        Op::IntDiv | Op::IntRem | Op::LongDiv | Op::LongRem => Err(thread.throw_division_by_zero()),
        Op::Throw => object(thread, frame, at.a).and_then(|exception| Err(thread.throw_object(exception))),
        Op::MonitorEnter => {
            let object = object(thread, frame, at.a)?;
            // As in compiled code, a blocked frame stands after the instruction.
            let next = advance(frame);
            let is_held = monitor::enter_or_defer(thread, object);
            if is_held { next } else { Ok(Step::Leave(Next::call(continuation::deferred_entry_from_segment()))) }
        }
        Op::MonitorExit => {
            let object = object(thread, frame, at.a)?;
            monitor::exit(thread, object)?;
            advance(frame)
        }
        op @ (Op::ListedEnter | Op::ListedExit) => {
            let object = object(thread, frame, at.a)?;
            if op == Op::ListedEnter {
                locks::enter(thread, frame, object)?
            } else {
                locks::exit(thread, frame, object)?
            }
            advance(frame)
        }
        Op::CheckReleased => locks::check_released(thread, frame).and_then(|()| advance(frame)),
        Op::RegisterFinalizer => {
            let receiver = object(thread, frame, 0)?;
            thread.register_finalizer(receiver).and_then(|()| advance(frame))
        }
        Op::LoadByte | Op::LoadChar | Op::LoadShort | Op::LoadWord | Op::LoadLong => {
            Err(element_fault(thread, frame, at))
        }
        Op::StoreByte | Op::StoreShort | Op::StoreWord | Op::StoreLong | Op::StoreReference => {
            Err(element_fault(thread, frame, at))
        }
        Op::New => give(frame, thread.new_instance(class())?),
        Op::NewArray => give(frame, thread.new_array_checked(class(), frame.get(at.b) as i32)?),
        Op::NewMultiArray => {
            let class = frame.body().pool.resolve_class(thread, at.c)?;
            let lengths: Vec<i32> = (at.b..).take(at.x() as usize).map(|register| frame.get(register) as i32).collect();
            give(frame, thread.new_multi_array(class, &lengths)?)
        }
        Op::CheckCast => match frame.object(at.b).map(Class::of).filter(|actual| !actual.is_subtype_of(class())) {
            Some(actual) => Err(thread.throw_class_cast(actual, class())),
            None => advance(frame),
        },
        Op::CallDirect | Op::CallVirtual | Op::CallInterface | Op::CallOwn => {
            // SAFETY: the instruction is a call.
            let receiver = object(thread, frame, unsafe { Call::at(at) }.arguments[0])?;
            if at.op() == Op::CallInterface {
                // SAFETY: its `x` is a method.
                receiver.class().select(thread, unsafe { Method::from_valid_id(at.x()) })?;
            } else if at.op() == Op::CallOwn {
                method.class.check_own_receiver(thread, receiver.class())?;
            }
            Ok(Step::Continue)
        }
        Op::Abstract => Err(object(thread, frame, 0)?.class().abstract_method_error(thread, method)),
        Op::DispatchHandle => dispatch_handle(thread, frame),
        Op::TooLarge => Err(thread.throw(
            Exception::InternalError,
            format_args!("{method} uses more than 65,530 locals and stack values at once"),
        )),
        op if op.is_link() => quicken::link(thread, frame, at),
        op if op.needs_object() && frame.object(at.b).is_none() => {
            Err(thread.throw_without_message(Exception::NullPointerException))
        }
        // Another thread has quickened it meanwhile.
        _ => Ok(Step::Continue),
    }
}

fn element_fault(thread: &mut Thread, frame: Frame, at: &Instruction) -> Thrown {
    let Some(array) = frame.object(at.b) else { return thread.throw_without_message(Exception::NullPointerException) };
    let index = frame.get(at.c) as i32;
    match frame.object(at.a).filter(|_| (index as u32) < array.array_length()) {
        Some(value) => thread.throw(Exception::ArrayStoreException, Class::of(value)),
        None => thread.throw_out_of_bounds(index, array.array_length()),
    }
}

fn enter(thread: &mut Thread, frame: Frame) -> Result<Step> {
    thread.check_stack()?;
    thread.poll_java()?;
    let body = frame.body();
    let on_call = if body.method.is_native() { native::on_call } else { compiled::on_call };
    match body.calls.count().then(|| on_call(thread, body)).flatten() {
        Some(entry) => Ok(replace_with_call(thread, frame, body.method, entry)),
        None => advance(frame),
    }
}

fn repeat_loop(thread: &mut Thread, frame: Frame, is_entry: bool) -> Result<Step> {
    thread.poll_java()?;
    let body = frame.body();
    match body.loops.count().then(|| compiled::on_loop(thread, body, is_entry.then(|| frame.bci()))).flatten() {
        Some(entry) => {
            thread.arguments[0] = frame.export();
            frame.set_position(std::ptr::null());
            Ok(Step::Leave(Next::call(entry)))
        }
        None => advance(frame),
    }
}

/// Runs compiled code in place of a frame that holds only arguments so far.
fn replace_with_call(thread: &mut Thread, frame: Frame, method: Method, entry: u32) -> Step {
    for (register, argument) in (0..method.argument_count).zip(&mut thread.arguments) {
        *argument = frame.get(register);
    }
    thread.callee = method.id();
    frame.set_position(std::ptr::null());
    Step::Leave(Next::call(entry))
}

/// The target's arguments are the first of ours, so it takes over the frame.
fn dispatch_handle(thread: &mut Thread, frame: Frame) -> Result<Step> {
    let intrinsic = frame.body().method;
    let target = method_handles::dispatch(thread, intrinsic, |index| frame.object(index))?;
    let entry = target.entry.load(Ordering::Acquire);
    if entry != stubs::get().interpret {
        return Ok(replace_with_call(thread, frame, target, entry));
    }
    let body = target.body();
    frame.set_body(body);
    frame.set_position(body.instruction(body.calls.try_count().into()));
    Ok(Step::Continue)
}
