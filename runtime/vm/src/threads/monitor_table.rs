//! Inflated monitors, and the side table that finds an object's monitor by its identity hash.
//!
//! A monitor is detached from its object only while the world is stopped, and is then kept for reuse. So a reference
//! to one never dangles, and it names the same object until the next safepoint, or for as long as it has users.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rjvm_heap::ObjectRef;
use rjvm_heap::layout::{LOCK_INFLATED, LOCK_LOCKED, LOCK_UNLOCKED};

use super::locks::{change_lock_bits, lock_bits};
use super::monitor_lock::MonitorLock;
use super::{Shared, Thread, World};
use crate::objects::{Handle, Root, Strength, identity_hash};

pub(super) const RECENT_SIZE: usize = 512;

static TABLE: Mutex<Table> = Mutex::new(Table { attached: HashTable::new(), spare: Vec::new() });
/// Spares most look-ups the table's lock. An entry may be stale, which its monitor's object shows.
pub(super) static RECENT: [AtomicPtr<Monitor>; RECENT_SIZE] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; RECENT_SIZE];

struct Table {
    /// Each with its object's identity hash.
    attached: HashTable<(u32, &'static Monitor)>,
    /// Locked and without an owner, which is how a monitor starts.
    spare: Vec<&'static Monitor>,
}

/// A thread in `Object.wait`, or a virtual thread that is entering a monitor.
pub(super) struct Waiter {
    pub(super) thread: Waiting,
    pub(super) is_notified: AtomicBool,
    /// It is in the queue of a monitor's lock, whose own lock guards this.
    pub(super) is_queued: AtomicBool,
}

/// Each has the `java.lang.Thread`.
pub(super) enum Waiting {
    Platform(Arc<Shared>, Option<Handle>),
    Virtual(Root),
}

impl Waiter {
    pub(super) fn new(thread: Waiting) -> Arc<Self> {
        Arc::new(Self { thread, is_notified: AtomicBool::new(false), is_queued: AtomicBool::new(false) })
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Waiting::Virtual(root) = self.thread {
            root.release(Strength::Strong);
        }
    }
}

// SAFETY: others use the handle only under the wait set's lock, which the waiter takes before it frees the handle.
unsafe impl Send for Waiter {}
// SAFETY: as above.
unsafe impl Sync for Waiter {}

pub(super) struct Monitor {
    /// Held on behalf of Java code, so across safepoints: a thread waits for it only in the safe state.
    pub(super) lock: MonitorLock,
    /// A thread's id. It is 0 when the monitor is free, and also while the owner has the object on its lock stack.
    pub(super) owner: AtomicU64,
    /// How many times the owner has entered. Only the owner uses it.
    pub(super) depth: AtomicU64,
    /// The threads that are blocked on it or waiting in it.
    pub(super) users: AtomicU32,
    pub(super) wait_set: Mutex<VecDeque<Arc<Waiter>>>,
    pub(super) object: Root,
}

impl Monitor {
    fn new(thread: &mut Thread) -> &'static Self {
        Box::leak(Box::new(Self {
            lock: MonitorLock::locked(),
            owner: AtomicU64::new(0),
            depth: AtomicU64::new(0),
            users: AtomicU32::new(0),
            wait_set: Mutex::default(),
            object: Root::with_strength(thread, None, Strength::Weak),
        }))
    }

    /// Takes a thread whose wait is over out of the wait set, and says whether a notification had done so.
    pub(super) fn stop_waiting(&self, waiter: &Arc<Waiter>) -> bool {
        let mut wait_set = self.wait_set.lock();
        let was_notified = waiter.is_notified.load(Acquire);
        // Waits that time out mostly do so in order, so the search is short.
        if !was_notified && let Some(index) = wait_set.iter().position(|other| Arc::ptr_eq(other, waiter)) {
            wait_set.remove(index);
        }
        was_notified
    }

    /// The monitor of an object whose lock bits say that it has one.
    #[inline]
    pub(super) fn of(object: ObjectRef) -> &'static Self {
        let recent = &RECENT[object.hash_word().load(Relaxed) as usize % RECENT_SIZE];
        // SAFETY: monitors are never freed.
        match unsafe { recent.load(Acquire).as_ref() } {
            Some(monitor) if monitor.object.raw() == Some(object) => monitor,
            _ => {
                let monitor = Self::look_up(object);
                recent.store(std::ptr::from_ref(monitor).cast_mut(), Release);
                monitor
            }
        }
    }

    #[cold]
    fn look_up(object: ObjectRef) -> &'static Self {
        let table = TABLE.lock();
        let hash = spread(object.hash_word().load(Relaxed));
        let entry = table.attached.find(hash, |(_, monitor)| monitor.object.raw() == Some(object));
        entry.expect("an inflated object has a monitor").1
    }

    pub(super) fn if_inflated(object: ObjectRef) -> Option<&'static Self> {
        (lock_bits(object) == LOCK_INFLATED).then(|| Self::of(object))
    }

    /// Gives a monitor to an object that is on some thread's lock stack, and leaves any other object alone.
    pub(super) fn inflate(thread: &mut Thread, object: ObjectRef) {
        let hash = identity_hash(thread, object) as u32;
        let mut table = TABLE.lock();
        // Whoever sees the new bits before the monitor is attached waits for the table's lock.
        if change_lock_bits(object, LOCK_LOCKED, LOCK_INFLATED) {
            let monitor = table.spare.pop().unwrap_or_else(|| Self::new(thread));
            thread.scope(|thread| {
                let object = thread.handle(object);
                monitor.object.set(thread, object);
            });
            table.attached.insert_unique(spread(hash), (hash, monitor), |&(hash, _)| spread(hash));
        }
    }

    /// The objects whose monitors have this owner.
    pub(super) fn objects_owned_by(id: u64) -> Vec<ObjectRef> {
        let table = TABLE.lock();
        let owned = table.attached.iter().filter(|(_, monitor)| monitor.owner.load(Relaxed) == id);
        owned.filter_map(|(_, monitor)| monitor.object.raw()).collect()
    }
}

/// The table wants all 64 bits to vary.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 33 | u64::from(hash)
}

/// Takes back the monitors that no thread is using, and those whose objects have died.
pub fn deflate_idle(_world: &mut World<'_>) {
    let Table { attached, spare } = &mut *TABLE.lock();
    if attached.is_empty() {
        return;
    }
    attached.retain(|&mut (_, monitor)| {
        if monitor.users.load(Relaxed) != 0 {
            return true;
        }
        let was_free = monitor.lock.try_lock();
        if let Some(object) = monitor.object.raw() {
            if !was_free {
                return true;
            }
            change_lock_bits(object, LOCK_INFLATED, LOCK_UNLOCKED);
        }
        monitor.object.0.store(0, Relaxed);
        monitor.owner.store(0, Relaxed);
        spare.push(monitor);
        false
    });
}
