//! Virtual threads that unmount to enter a monitor or to wait in one: the VM's half of `VirtualThread`'s states.
//!
//! The thread may be continued before its turn has come. It then looks at the monitor, and stays frozen.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};

use parking_lot::{Condvar, Mutex};
use rjvm_heap::ObjectRef;

use super::Thread;
use super::monitor::{self, Contention};
use super::monitor_table::{Monitor, Waiter, Waiting};
use crate::known::KnownField;
use crate::objects::{Handle, Root};

const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";

static STATE: KnownField = KnownField::new(VIRTUAL_THREAD, "state");
static NOTIFIED: KnownField = KnownField::new(VIRTUAL_THREAD, "notified");
static TIMEOUT: KnownField = KnownField::new(VIRTUAL_THREAD, "timeout");
static NEXT: KnownField = KnownField::new(VIRTUAL_THREAD, "next");
static IS_LISTED: KnownField = KnownField::new(VIRTUAL_THREAD, "onWaitingList");
static INTERRUPTED: KnownField = KnownField::new("java/lang/Thread", "interrupted");

// The values of `VirtualThread.state`.
const RUNNING: u32 = 2;
const BLOCKING: u32 = 12;
const BLOCKED: u32 = 13;
const WAITING: u32 = 15;
const WAIT: u32 = 16;
const TIMED_WAITING: u32 = 17;
const TIMED_WAIT: u32 = 18;

static TO_UNBLOCK: Mutex<Vec<Arc<Waiter>>> = Mutex::new(Vec::new());
static HAS_THREADS_TO_UNBLOCK: Condvar = Condvar::new();

fn state(object: ObjectRef) -> &'static AtomicU32 {
    object.slot(STATE.offset()).atomic()
}

fn flag(object: ObjectRef, field: &KnownField) -> &'static AtomicU8 {
    // SAFETY: that is a `boolean` field, and the callers reach no safepoint while they use it.
    unsafe { AtomicU8::from_ptr((object.address() + field.offset()) as *mut u8) }
}

fn current(thread: &Thread) -> ObjectRef {
    thread.current_thread.expect("a virtual thread is mounted")
}

/// Whether the mounted virtual thread is not already on its way to unmounting.
pub(super) fn is_running(thread: &Thread) -> bool {
    state(current(thread)).load(Relaxed) == RUNNING
}

pub(super) fn is_interrupted(thread: &Thread) -> bool {
    flag(current(thread), &INTERRUPTED).load(SeqCst) != 0
}

/// What a frozen virtual thread needs before it can go on. It counts as one of the monitor's users.
pub(super) struct Obstacle {
    monitor: &'static Monitor,
    waiter: Arc<Waiter>,
    depth: u64,
    /// It is in `Object.wait`.
    is_wait: bool,
    may_be_in_wait_set: bool,
}

impl Obstacle {
    fn new(thread: &mut Thread, monitor: &'static Monitor, is_wait: bool) -> Box<Self> {
        let object = thread.object();
        let waiter = Waiter::new(Waiting::Virtual(Root::new(thread, object)));
        monitor.users.fetch_add(1, Relaxed);
        Box::new(Self { monitor, waiter, depth: 1, is_wait, may_be_in_wait_set: is_wait })
    }

    /// Locks the object, or else queues the mounted thread for it. Never a safepoint.
    pub(super) fn to_enter(thread: &mut Thread, object: Handle) -> Option<Box<Self>> {
        let monitor = monitor::contend(thread, object.raw(), Contention::GiveUp)?;
        let mut obstacle = Self::new(thread, monitor, false);
        (!obstacle.try_pass(thread)).then_some(obstacle)
    }

    /// Adds the mounted thread to the wait set of a monitor that it owns, and releases that. Never a safepoint.
    pub(super) fn to_wait(thread: &mut Thread, monitor: &'static Monitor, milliseconds: i64) -> Box<Self> {
        let mut obstacle = Self::new(thread, monitor, true);
        let object = thread.object().expect("a virtual thread is mounted");
        flag(object.raw(), &NOTIFIED).store(0, Relaxed);
        object.set(TIMEOUT.get(), milliseconds);
        state(object.raw()).store(if milliseconds == 0 { WAITING } else { TIMED_WAITING }, SeqCst);
        monitor.wait_set.lock().push_back(Arc::clone(&obstacle.waiter));
        obstacle.depth = monitor::release(thread, monitor);
        obstacle
    }

    /// Makes the mounted thread the monitor's owner, or else leaves it queued and ready to unmount.
    pub(super) fn try_pass(&mut self, thread: &mut Thread) -> bool {
        if std::mem::take(&mut self.may_be_in_wait_set) {
            self.monitor.stop_waiting(&self.waiter);
        }
        if !self.monitor.lock.lock_or_queue(&self.waiter) {
            state(current(thread)).store(BLOCKING, SeqCst);
            return false;
        }
        monitor::become_owner(thread, self.monitor, self.depth);
        self.monitor.users.fetch_sub(1, Relaxed);
        true
    }

    /// Whether a wait that has been passed ends in an `InterruptedException`.
    pub(super) fn was_interrupted(&self, thread: &Thread) -> bool {
        self.is_wait && !self.waiter.is_notified.load(Acquire) && is_interrupted(thread)
    }
}

/// For the monitor's owner, who has taken the thread out of the wait set.
pub(super) fn notify(monitor: &Monitor, waiter: &Arc<Waiter>, object: ObjectRef) {
    flag(object, &NOTIFIED).store(1, SeqCst);
    let _ = state(object).fetch_update(SeqCst, SeqCst, |state| matches!(state, WAIT | TIMED_WAIT).then_some(BLOCKED));
    monitor.lock.queue(waiter);
}

/// Has the JDK's unblocker thread schedule the virtual thread.
pub(super) fn unblock(waiter: Arc<Waiter>) {
    TO_UNBLOCK.lock().push(waiter);
    HAS_THREADS_TO_UNBLOCK.notify_one();
}

/// Waits until there are virtual threads to unblock, and returns the first of a list of them.
pub fn take_threads_to_unblock(thread: &mut Thread) -> Option<Handle> {
    thread.blocking(|| HAS_THREADS_TO_UNBLOCK.wait_while(&mut TO_UNBLOCK.lock(), |waiters| waiters.is_empty()));
    let waiters = std::mem::take(&mut *TO_UNBLOCK.lock());
    let mut first = None;
    for waiter in waiters.iter().rev() {
        if let Waiting::Virtual(root) = waiter.thread
            && let Some(object) = root.get(thread).filter(|object| flag(object.raw(), &IS_LISTED).swap(1, SeqCst) == 0)
        {
            object.set_object(thread, NEXT.get(), first.replace(object));
        }
    }
    first
}
