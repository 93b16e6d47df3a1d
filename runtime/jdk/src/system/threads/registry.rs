//! The platform threads that are alive. Each one's `eetop` field holds the address of its [`Shared`].

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use rjvm_vm::known::{KnownClass, KnownField};
use rjvm_vm::objects::{Handle, Root, Strength};
use rjvm_vm::threads::{Shared, Thread};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// How many ended threads it takes to be worth a safepoint.
const RETIRED_LIMIT: usize = 4096;

static EETOP: KnownField = KnownField::new("java/lang/Thread", "eetop");
static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    entries: FxHashMap::with_hasher(FxBuildHasher),
    retired: Vec::new(),
    census: Census { started: 0, live: 0, daemons: 0, peak: 0, allocated_by_ended: 0 },
});
static NON_DAEMON_ENDED: Condvar = Condvar::new();

/// Figures for `ThreadMXBean`.
#[derive(Clone, Copy)]
pub struct Census {
    pub started: u64,
    pub live: u64,
    pub daemons: u64,
    pub peak: u64,
    /// Bytes.
    pub allocated_by_ended: u64,
}

struct Entry {
    object: Root,
    is_daemon: bool,
    /// How many platform threads started before it.
    order: u64,
    shared: Arc<Shared>,
}

struct Registry {
    entries: FxHashMap<usize, Entry>,
    /// Of threads that have ended. Another thread may be using one until its next safepoint.
    retired: Vec<Arc<Shared>>,
    census: Census,
}

fn key(shared: &Arc<Shared>) -> usize {
    Arc::as_ptr(shared) as usize
}

pub fn is_virtual(object: Handle) -> bool {
    VIRTUAL_THREAD.if_loaded().is_some_and(|class| object.is_instance_of(class))
}

pub(super) fn is_alive(object: Handle) -> bool {
    object.get::<i64>(EETOP.get()) != 0
}

/// `None` unless the object's thread is alive. It borrows the caller, which therefore reaches no safepoint.
pub fn shared(_caller: &Thread, object: Handle) -> Option<&Shared> {
    // SAFETY: `remove` keeps what the field pointed at until every thread has passed a safepoint.
    unsafe { (object.get::<i64>(EETOP.get()) as *const Shared).as_ref() }
}

/// Makes the object's thread alive, and returns a root that holds the object until [`remove`].
pub(super) fn add(thread: &mut Thread, object: Handle, shared: &Arc<Shared>, is_daemon: bool) -> Root {
    let root = Root::new(thread, object);
    object.set(EETOP.get(), key(shared) as i64);
    let Registry { entries, census, .. } = &mut *REGISTRY.lock();
    entries.insert(key(shared), Entry { object: root, is_daemon, order: census.started, shared: Arc::clone(shared) });
    census.started += 1;
    census.live += 1;
    census.daemons += u64::from(is_daemon);
    census.peak = census.peak.max(census.live);
    root
}

/// Undoes [`add`], for a thread that allocated so many bytes in its life.
pub(super) fn remove(thread: &mut Thread, object: Handle, shared: &Arc<Shared>, allocated: u64) {
    let mut registry = REGISTRY.lock();
    let entry = registry.entries.remove(&key(shared)).expect("the thread is alive");
    registry.census.live -= 1;
    registry.census.daemons -= u64::from(entry.is_daemon);
    registry.census.allocated_by_ended += allocated;
    object.set(EETOP.get(), 0i64);
    registry.retired.push(entry.shared);
    let retired = (registry.retired.len() >= RETIRED_LIMIT).then(|| std::mem::take(&mut registry.retired));
    drop(registry);

    entry.object.release(Strength::Strong);
    if !entry.is_daemon {
        NON_DAEMON_ENDED.notify_all();
    }
    if let Some(retired) = retired {
        thread.stop_the_world(|_| drop(retired));
    }
}

/// Returns once every thread but the caller is a daemon.
pub fn wait_for_non_daemons(thread: &mut Thread) {
    let caller = key(&thread.shared);
    thread.blocking(|| {
        NON_DAEMON_ENDED.wait_while(&mut REGISTRY.lock(), |Registry { entries, census, .. }| {
            let is_counted = entries.get(&caller).is_some_and(|entry| !entry.is_daemon);
            census.live - census.daemons > u64::from(is_counted)
        });
    });
}

/// The live platform threads, oldest first.
pub fn platform_threads(thread: &mut Thread) -> Vec<Handle> {
    let registry = REGISTRY.lock();
    let mut entries: Vec<_> = registry.entries.values().collect();
    entries.sort_unstable_by_key(|entry| entry.order);
    entries.iter().filter_map(|entry| entry.object.get(thread)).collect()
}

pub fn census() -> Census {
    REGISTRY.lock().census
}

pub fn reset_peak() {
    let census = &mut REGISTRY.lock().census;
    census.peak = census.live;
}
