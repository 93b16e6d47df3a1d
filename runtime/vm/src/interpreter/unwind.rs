//! Finding the handler of an exception among a segment's frames.

use std::sync::atomic::Ordering;

use super::frame::Frame;
use super::instruction::flag;
use super::locks;
use crate::exception::Result;
use crate::threads::{Thread, monitor};

/// Pops frames until one catches the pending exception, and says whether one did before the segment ran out.
#[cold]
pub(super) fn unwind(thread: &mut Thread) -> bool {
    loop {
        let frame = thread.interpreter.top().expect("a segment has a frame");
        if !frame.is_replaced() && frame.index() >= frame.body().prologue.into() {
            frame.instruction().mark(flag::THREW);
            if catch(thread, frame) {
                return true;
            }
            if frame.body().lists_locks {
                locks::release_all(thread, frame);
            }
            release_method_lock(thread, frame);
        }
        thread.interpreter.set_top(frame.caller());
        if frame.starts_segment() {
            return false;
        }
    }
}

fn catch(thread: &mut Thread, frame: Frame) -> bool {
    let (body, mut bci) = (frame.body(), frame.bci());
    // As on HotSpot, an error in resolving a handler's class counts as thrown in that handler. Handlers may cover each
    // other, so the rounds are counted.
    'search: for _ in 0..=body.catches.len() {
        for entry in body.catches.iter().filter(|entry| entry.handler.covers(bci)) {
            entry.reached.store(true, Ordering::Relaxed);
            match is_instance(thread, frame, entry.handler.catch_type) {
                Ok(true) => {
                    let exception = thread.pending_exception.take().expect("an exception is pending");
                    frame.set(frame.registers().stack(0), exception.bits().into());
                    frame.set_position(body.instruction(entry.target as usize));
                    return true;
                }
                Ok(false) => {}
                Err(_) => {
                    bci = entry.handler.handler;
                    continue 'search;
                }
            }
        }
        break;
    }
    false
}

/// If the class cannot be resolved, that error takes the exception's place.
fn is_instance(thread: &mut Thread, frame: Frame, catch_type: u16) -> Result<bool> {
    if catch_type == 0 {
        return Ok(true);
    }
    thread.scope(|thread| {
        let exception = thread.take_exception().expect("an exception is pending");
        let caught = frame.body().pool.resolve_class(thread, catch_type)?;
        let _ = thread.throw_object(exception);
        Ok(exception.is_instance_of(caught))
    })
}

/// If the lock is not held, that error takes the exception's place.
fn release_method_lock(thread: &mut Thread, frame: Frame) {
    let has_lock = frame.body().method.is_synchronized();
    let Some(lock) = has_lock.then(|| frame.object(frame.registers().lock())).flatten() else { return };
    thread.scope(|thread| {
        let (lock, exception) = (thread.handle(lock), thread.take_exception().expect("an exception is pending"));
        if monitor::exit(thread, lock).is_ok() {
            let _ = thread.throw_object(exception);
        }
    });
}
