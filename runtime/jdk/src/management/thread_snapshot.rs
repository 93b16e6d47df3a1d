//! `ThreadSnapshot`, from which JDK 25 writes its dumps of platform and virtual threads.

use rjvm_heap::ObjectRef;
use rjvm_vm::exception::Result;
use rjvm_vm::known::{KnownClass, KnownField, KnownMethod};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::stack::JavaFrame;
use rjvm_vm::threads::{Status, Thread, World, continuation, monitor};

use super::thread_state::{self, Detail, PARK_BLOCKER};
use crate::classes::{fields, stack_trace};
use crate::export::exports;
use crate::system::threads::registry;

static SNAPSHOT: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot");
static LOCK: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot$ThreadLock");
static STATE: KnownMethod = KnownMethod::new("java/lang/Thread", "threadState", "()Ljava/lang/Thread$State;");
static ABBREVIATE: KnownMethod = KnownMethod::new(
    "java/lang/StackTraceElement",
    "of",
    "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;",
);
fields!("jdk/internal/vm/ThreadSnapshot" {
    NAME = "name", STATUS = "threadStatus", CARRIER = "carrierThread", TRACE = "stackTrace", LOCKS = "locks",
    BLOCKER_TYPE = "blockerTypeOrdinal", BLOCKER = "blockerObject",
});
fields!("jdk/internal/vm/ThreadSnapshot$ThreadLock" { LOCK_DEPTH = "depth", LOCK_OBJECT = "obj" });
static THREAD_NAME: KnownField = KnownField::new("java/lang/Thread", "name");
static CONTINUATION: KnownField = KnownField::new("java/lang/VirtualThread", "cont");
static STATE_NAME: KnownField = KnownField::new("java/lang/Enum", "name");

exports! { JVM_CreateThreadSnapshot => create }

/// The ordinals of `BlockerLockType`.
enum Blocker {
    Park,
    Entry,
    Wait,
}

struct Sight {
    frames: Vec<JavaFrame>,
    monitors: Vec<(ObjectRef, Option<usize>)>,
    awaited: Option<ObjectRef>,
    carrier: Option<ObjectRef>,
}

fn look(world: &mut World<'_>, object: Handle) -> Option<Sight> {
    let (is_virtual, object) = (registry::is_virtual(object), object.raw());
    let runs_it = |thread: &&mut Thread| [thread.carrier_ref(), thread.mounted_thread()].contains(&Some(object));
    if let Some(thread) = world.threads().find(runs_it) {
        let detail = Detail { depth: usize::MAX, monitors: true, synchronizers: false };
        let (frames, monitors) = thread_state::frames_and_monitors(thread, !is_virtual, detail);
        let awaited = monitor::awaited_object(thread).filter(|_| is_virtual == thread.mounted_thread().is_some());
        return Some(Sight { frames, monitors, awaited, carrier: thread.carrier_ref().filter(|_| is_virtual) });
    }
    let frozen = is_virtual.then(|| object.slot(CONTINUATION.offset()).load())??;
    let locked = continuation::locked_objects(frozen);
    let (frames, monitors) =
        thread_state::place_monitors(&locked, usize::MAX, |visit| continuation::walk(frozen, &locked, visit));
    Some(Sight { frames, monitors, awaited: continuation::awaited_object(frozen), carrier: None })
}

/// `None` unless the thread is alive. Only the library knows the state of a virtual thread.
fn status_of(thread: &mut Thread, object: Handle) -> Result<Option<Status>> {
    let state = STATE.call(thread, &[object.into()])?.object();
    let name = state.and_then(|state| state.get_object(thread, STATE_NAME.get()));
    Ok(match name.map(|name| string::to_string(thread, name)).as_deref() {
        Some("RUNNABLE") => Some(Status::Runnable),
        Some("BLOCKED") => Some(Status::Blocked),
        Some("WAITING") => Some(Status::Waiting),
        Some("TIMED_WAITING") => Some(Status::TimedWaiting),
        _ => None,
    })
}

fn create(thread: &mut Thread, object: Handle) -> Result<Option<Handle>> {
    let Some(status) = status_of(thread, object)? else { return Ok(None) };
    let Some(sight) = thread.stop_the_world(|world| look(world, object)) else { return Ok(None) };
    thread.hold_classes_of(&sight.frames);
    let [awaited, carrier] = [sight.awaited, sight.carrier].map(|found| found.map(|found| thread.handle(found)));
    let placed = sight.monitors.into_iter().filter_map(|(locked, depth)| Some((thread.handle(locked), depth?)));
    let monitors: Vec<_> = placed.collect();
    let (kind, blocker) = match awaited {
        Some(_) if status == Status::Blocked => (Blocker::Entry, awaited),
        Some(_) => (Blocker::Wait, awaited),
        None => (Blocker::Park, object.get_object(thread, PARK_BLOCKER.get())),
    };

    let [snapshot_class, lock_class] = [SNAPSHOT.initialized(thread)?, LOCK.initialized(thread)?];
    let locks = thread.new_object_array(lock_class, monitors, |thread, (locked, depth)| {
        let lock = thread.new_instance(lock_class)?;
        lock.set(LOCK_DEPTH.get(), depth as i32);
        lock.set_object(thread, LOCK_OBJECT.get(), locked);
        Ok(lock)
    })?;
    let (trace, snapshot) = (stack_trace::elements(thread, &sight.frames)?, thread.new_instance(snapshot_class)?);
    ABBREVIATE.call(thread, &[trace.into()])?;
    let name = object.get_object(thread, THREAD_NAME.get());
    for (field, value) in
        [(&NAME, name), (&CARRIER, carrier), (&TRACE, Some(trace)), (&LOCKS, Some(locks)), (&BLOCKER, blocker)]
    {
        snapshot.set_object(thread, field.get(), value);
    }
    snapshot.set(STATUS.get(), status as i32);
    snapshot.set(BLOCKER_TYPE.get(), kind as i32);
    Ok(Some(snapshot))
}
