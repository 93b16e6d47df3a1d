//! Object monitors (JLS 17.1, 17.2): locking, waiting and notifying.
//!
//! An object is locked by its header's lock bits and an entry on the owner's lock stack. It gets a [`Monitor`] when
//! that is not enough. A contender may inflate it at any time; the owner then finds the changed bits at its next step
//! and claims the monitor.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use rjvm_heap::ObjectRef;

pub use super::monitor_table::deflate_idle;
use super::monitor_table::{Monitor, Waiter, Waiting};
use super::{Status, Thread, virtual_monitors};
use crate::exception::{Exception, Result, Thrown};
use crate::host;
use crate::objects::Handle;

/// A contender tries this often before it blocks, and pauses twice as long each time, at first.
const SPIN_ROUNDS: u32 = 12;
const MAX_DOUBLINGS: u32 = 2;
/// About a microsecond. A contender that looks sooner takes the lock's cache line from a busy owner at every turn.
const FIRST_PAUSE: u32 = 96;
const MAX_PATIENCE: u32 = 4;
/// More rounds mean that the lock is held for long, and then it should change hands as soon as it is free.
const PATIENT_ROUNDS: u32 = 4;

/// A thread that has to wait again as soon as it has had its turn gains nothing from quick turns, and each costs both
/// threads several cache misses. So it pauses longer from the start.
#[derive(Default)]
pub(super) struct Patience {
    /// Of the first pause.
    doublings: u32,
    /// Until when contention counts as more of the same.
    lasts_until: Option<Instant>,
}

impl Patience {
    fn pause(&mut self, round: u32) {
        let start = Instant::now();
        if round == 0 {
            let is_soon = self.lasts_until.is_some_and(|end| start < end);
            self.doublings = if is_soon { MAX_PATIENCE.min(self.doublings + 1) } else { 0 };
        }
        if round == PATIENT_ROUNDS {
            self.doublings = 0;
        }
        (0..FIRST_PAUSE << round.min(MAX_DOUBLINGS).max(self.doublings)).for_each(|_| std::hint::spin_loop());
        self.lasts_until = (round < PATIENT_ROUNDS).then(|| start + 4 * start.elapsed());
    }
}

/// Locks the object if that takes only its header and the lock stack. Never a safepoint.
#[inline(always)]
pub fn try_enter(thread: &mut Thread, object: ObjectRef) -> bool {
    thread.locks.try_lock(object)
}

/// Unlocks the object if that takes only its header and the lock stack. Never a safepoint.
#[inline(always)]
pub fn try_exit(thread: &mut Thread, object: ObjectRef) -> bool {
    thread.locks.try_unlock(object)
}

/// Blocks the carrier if need be.
pub fn enter(thread: &mut Thread, object: Handle) {
    if let Some(monitor) = contend(thread, object.raw(), Contention::Spin) {
        while_using(thread, object, monitor, |thread| block_on(thread, monitor, 1));
    }
}

/// As [`enter`], but a virtual thread that should unmount gets false. The caller then leaves Rust at once, for a stub
/// such as [`deferred_entry_from_helper`](super::continuation::deferred_entry_from_helper).
pub(crate) fn enter_or_defer(thread: &mut Thread, object: Handle) -> bool {
    let Some(monitor) = contend(thread, object.raw(), Contention::Spin) else { return true };
    if thread.unmounts_for_monitors() {
        thread.arguments[0] = object.raw().bits().into();
        return false;
    }
    while_using(thread, object, monitor, |thread| block_on(thread, monitor, 1));
    true
}

#[derive(PartialEq)]
pub(super) enum Contention {
    Spin,
    GiveUp,
}

/// Locks the object, or else returns the monitor to wait for. Never a safepoint.
pub(super) fn contend(thread: &mut Thread, raw: ObjectRef, contention: Contention) -> Option<&'static Monitor> {
    let mut round = if contention == Contention::Spin { 0 } else { SPIN_ROUNDS };
    while !try_enter(thread, raw) {
        if let Some(monitor) = owned_monitor(thread, raw) {
            monitor.depth.store(monitor.depth.load(Relaxed) + 1, Relaxed);
            break;
        }
        let monitor = Monitor::if_inflated(raw);
        match monitor {
            Some(monitor) if monitor.lock.try_lock() => {
                become_owner(thread, monitor, 1);
                break;
            }
            None if thread.locks.is_full() => {
                // The oldest lock is the least likely to be needed soon.
                let oldest = thread.locks.entries[0].expect("a live entry is not null");
                claim(thread, oldest);
            }
            _ if round < SPIN_ROUNDS && host::processor_count() > 1 => {
                thread.patience.pause(round);
                round += 1;
            }
            Some(monitor) => return Some(monitor),
            None => Monitor::inflate(thread, raw),
        }
    }
    None
}

/// Moves all of the thread's locks to monitors.
#[inline]
pub(super) fn empty_lock_stack(thread: &mut Thread) {
    while let Some(&Some(object)) = thread.locks.live().first() {
        claim(thread, object);
    }
}

/// It reaches a safepoint only to throw.
pub fn exit(thread: &mut Thread, object: Handle) -> Result<()> {
    if unlock(thread, object.raw()) { Ok(()) } else { Err(not_owner(thread)) }
}

/// Runs `body` with the object locked.
pub fn synchronized<T>(thread: &mut Thread, object: Handle, body: impl FnOnce(&mut Thread) -> T) -> T {
    enter(thread, object);
    let result = body(thread);
    unlock(thread, object.raw());
    result
}

pub fn holds_lock(thread: &Thread, object: ObjectRef) -> bool {
    thread.locks.contains(object)
        || Monitor::if_inflated(object).is_some_and(|monitor| monitor.owner.load(Relaxed) == thread.id)
}

/// `Object.wait`. A thread that is both notified and interrupted returns normally, so no notification is lost.
pub fn wait(thread: &mut Thread, object: Handle, timeout: Option<Duration>) -> Result<()> {
    let monitor = owned_monitor(thread, object.raw()).ok_or_else(|| not_owner(thread))?;
    let was_notified = !thread.is_interrupted()
        && thread.scope(|thread| while_using(thread, object, monitor, |thread| wait_in(thread, monitor, timeout)));
    if !was_notified && thread.take_interrupt() {
        return Err(thread.throw_without_message(Exception::InterruptedException));
    }
    Ok(())
}

/// Whether a notification ended the wait.
fn wait_in(thread: &mut Thread, monitor: &Monitor, timeout: Option<Duration>) -> bool {
    let waiter = Waiter::new(Waiting::Platform(Arc::clone(&thread.shared), thread.carrier()));
    thread.set_status(if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting });
    monitor.wait_set.lock().push_back(Arc::clone(&waiter));
    let depth = release(thread, monitor);

    thread.pause(timeout, || waiter.is_notified.load(Acquire));

    let was_notified = monitor.stop_waiting(&waiter);
    block_on(thread, monitor, depth);
    was_notified
}

pub fn notify(thread: &mut Thread, object: Handle) -> Result<()> {
    wake_waiters(thread, object.raw(), 1)
}

pub fn notify_all(thread: &mut Thread, object: Handle) -> Result<()> {
    wake_waiters(thread, object.raw(), usize::MAX)
}

/// Whether the thread holds the lock, and can tell at once that nothing waits for a notification.
pub fn has_no_waiters(thread: &Thread, object: ObjectRef) -> bool {
    // Its monitor, if any, is newer than this thread's hold on the lock, so nothing has waited in it.
    thread.locks.contains(object)
}

fn wake_waiters(thread: &mut Thread, object: ObjectRef, most: usize) -> Result<()> {
    if has_no_waiters(thread, object) {
        return Ok(());
    }
    let monitor = owned_monitor(thread, object).ok_or_else(|| not_owner(thread))?;
    let mut wait_set = monitor.wait_set.lock();
    let count = most.min(wait_set.len());
    for waiter in wait_set.drain(..count) {
        match &waiter.thread {
            Waiting::Platform(shared, object) => {
                object.iter().for_each(|object| Status::Blocked.store_in(object.raw()));
                waiter.is_notified.store(true, Release);
                shared.wake_up.unpark();
            }
            Waiting::Virtual(root) => {
                waiter.is_notified.store(true, Release);
                virtual_monitors::notify(monitor, &waiter, root.raw().expect("a waiter holds its thread"));
            }
        }
    }
    Ok(())
}

/// Unlocks whatever a thread that is ending still holds, as it may through JNI.
#[inline]
pub fn exit_all(thread: &mut Thread) {
    // Every virtual thread ends here, and even an empty list shows in its cost.
    if thread.locks.top == 0 && thread.locks.monitors_owned == 0 {
        return;
    }
    for object in locked_objects(thread) {
        while unlock(thread, object) {}
    }
}

/// The objects that the calling thread or a stopped one has locked, each once.
pub fn locked_objects(thread: &Thread) -> Vec<ObjectRef> {
    let mut objects: Vec<_> = thread.locks.live().iter().rev().flatten().copied().collect();
    objects.dedup();
    if thread.locks.monitors_owned != 0 {
        objects.extend(Monitor::objects_owned_by(thread.id));
    }
    objects
}

/// The object whose monitor a stopped thread is entering or waiting in.
pub fn awaited_object(thread: &Thread) -> Option<ObjectRef> {
    // SAFETY: the cell is named only while its thread is in a call that was given its handle.
    unsafe { thread.shared.monitor_object.load(Relaxed).as_ref() }.and_then(|&bits| ObjectRef::from_bits(bits))
}

#[cold]
fn not_owner(thread: &mut Thread) -> Thrown {
    thread.throw(Exception::IllegalMonitorStateException, "current thread is not owner")
}

/// False if the thread has not locked the object.
fn unlock(thread: &mut Thread, object: ObjectRef) -> bool {
    if try_exit(thread, object) {
        return true;
    }
    let Some(monitor) = owned_monitor(thread, object) else { return false };
    match monitor.depth.load(Relaxed) {
        1 => _ = release(thread, monitor),
        depth => monitor.depth.store(depth - 1, Relaxed),
    }
    true
}

/// The object's monitor if this thread has locked the object, which is inflated if need be.
pub(super) fn owned_monitor(thread: &mut Thread, object: ObjectRef) -> Option<&'static Monitor> {
    if thread.locks.contains(object) {
        return Some(claim(thread, object));
    }
    Monitor::if_inflated(object).filter(|monitor| monitor.owner.load(Relaxed) == thread.id)
}

/// Moves a lock from this thread's lock stack to a monitor.
fn claim(thread: &mut Thread, object: ObjectRef) -> &'static Monitor {
    Monitor::inflate(thread, object);
    let monitor = Monitor::of(object);
    let depth = thread.locks.remove(object);
    become_owner(thread, monitor, depth.into());
    monitor
}

/// For a thread that has the monitor's lock.
pub(super) fn become_owner(thread: &mut Thread, monitor: &Monitor, depth: u64) {
    monitor.owner.store(thread.id, Relaxed);
    monitor.depth.store(depth, Relaxed);
    thread.locks.monitors_owned += 1;
}

/// Gives up a monitor that this thread owns, and tells how many times it had entered.
pub(super) fn release(thread: &mut Thread, monitor: &Monitor) -> u64 {
    let depth = monitor.depth.load(Relaxed);
    thread.locks.monitors_owned -= 1;
    monitor.owner.store(0, Relaxed);
    monitor.lock.unlock();
    depth
}

/// Keeps the monitor attached to its object across the safepoints in `body`.
fn while_using<T>(thread: &mut Thread, object: Handle, monitor: &Monitor, body: impl FnOnce(&mut Thread) -> T) -> T {
    monitor.users.fetch_add(1, Relaxed);
    thread.shared.set_monitor_object(Some(object));
    let result = body(thread);
    thread.shared.set_monitor_object(None);
    monitor.users.fetch_sub(1, Relaxed);
    result
}

fn block_on(thread: &mut Thread, monitor: &Monitor, depth: u64) {
    let shared = Arc::clone(&thread.shared);
    thread.set_status(Status::Blocked);
    thread.blocking(|| shared.blocked.record(|| monitor.lock.lock()));
    become_owner(thread, monitor, depth);
    thread.set_status(Status::Runnable);
}
