//! `ThreadInfo` objects, and finding deadlocks.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::BasicType;
use rjvm_heap::ObjectRef;
use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownClass, KnownField, KnownMethod};
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::stack::JavaFrame;
use rjvm_vm::threads::{Stalls, Status, TIME_STALLS, Thread, World, monitor};
use rjvm_vm::vm;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::milliseconds;
use super::thread_usage::find_all;
use crate::classes::stack_trace;
use crate::system::threads::registry;
use crate::system::threads::snapshot::{self, Stopped};

const IN_NATIVE: i32 = 0x40_0000;
/// Frames do not record which of them took a lock.
const UNKNOWN_DEPTH: i32 = -1;

const INFO_NAME: &str = "java/lang/management/ThreadInfo";
const SYNCHRONIZER_NAME: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

static INFO: KnownClass = KnownClass::new(INFO_NAME);
static NEW_INFO: KnownMethod = KnownMethod::new(
    INFO_NAME,
    "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
     [Ljava/lang/Object;[I[Ljava/lang/Object;)V",
);
static SYNCHRONIZER: KnownClass = KnownClass::new(SYNCHRONIZER_NAME);
static SYNCHRONIZER_OWNER: KnownField = KnownField::new(SYNCHRONIZER_NAME, "exclusiveOwnerThread");
static PARK_BLOCKER: KnownField = KnownField::new("java/lang/Thread", "parkBlocker");

#[derive(Clone, Copy)]
struct Detail {
    /// Negative for the whole stack.
    depth: i32,
    monitors: bool,
    synchronizers: bool,
}

/// One thread at one moment. `R` is a raw reference while the world is stopped, and a handle afterwards.
struct Info<R> {
    object: R,
    state: i32,
    awaited: Option<R>,
    owner: Option<R>,
    /// The count and the milliseconds, of blocking and then of waiting.
    stalls: [[i64; 2]; 2],
    frames: Vec<JavaFrame>,
    monitors: Vec<R>,
    synchronizers: Vec<R>,
}

impl Info<ObjectRef> {
    fn into_handles(self, thread: &mut Thread) -> Info<Handle> {
        let mut handle = |object| thread.handle(object);
        Info {
            object: handle(self.object),
            awaited: self.awaited.map(&mut handle),
            owner: self.owner.map(&mut handle),
            monitors: self.monitors.into_iter().map(&mut handle).collect(),
            synchronizers: self.synchronizers.into_iter().map(&mut handle).collect(),
            state: self.state,
            stalls: self.stalls,
            frames: self.frames,
        }
    }
}

impl Info<Handle> {
    fn into_object(self, thread: &mut Thread) -> Result<Handle> {
        let trace = stack_trace::elements(thread, &self.frames)?;
        let depths = thread.new_primitive_array(BasicType::Int, &vec![UNKNOWN_DEPTH; self.monitors.len()])?;
        let mut array = |objects| thread.new_object_array(known::OBJECT.loaded(), objects, |_, object| Ok(object));
        let (monitors, synchronizers) = (array(self.monitors)?, array(self.synchronizers)?);
        let mut arguments = vec![self.object.into(), self.state.into(), self.awaited.into(), self.owner.into()];
        arguments.extend(self.stalls.into_iter().flatten().map(Value::Long));
        arguments.extend([trace, monitors, depths, synchronizers].map(Value::from));
        NEW_INFO.construct(thread, &arguments)
    }
}

fn synchronizer_owner(object: ObjectRef) -> Option<ObjectRef> {
    SYNCHRONIZER.if_loaded().filter(|&class| Class::of(object).is_subtype_of(class))?;
    object.slot(SYNCHRONIZER_OWNER.offset()).load()
}

/// What a stopped thread is blocked on, waiting in or parked for, and the thread that owns that.
fn obstacle(threads: &Stopped<'_>, object: ObjectRef) -> (Option<ObjectRef>, Option<ObjectRef>) {
    if matches!(Status::of(object), Status::Parked | Status::TimedParked) {
        let blocker = object.slot(PARK_BLOCKER.offset()).load();
        return (blocker, blocker.and_then(synchronizer_owner));
    }
    let awaited = threads.get(&object).and_then(|thread| monitor::awaited_object(thread));
    let owner = awaited.and_then(|awaited| threads.iter().find(|(_, thread)| monitor::holds_lock(thread, awaited)));
    (awaited, owner.map(|(&owner, _)| owner))
}

/// The `java.util.concurrent` locks that each thread owns. Only a walk of the heap finds them.
fn synchronizers_by_owner(world: &mut World<'_>) -> FxHashMap<ObjectRef, Vec<ObjectRef>> {
    let (heap, mut owned) = (&vm().heap, FxHashMap::<_, Vec<_>>::default());
    world.threads().for_each(|thread| heap.retire(&mut thread.mutator));
    let visit =
        |object| synchronizer_owner(object).into_iter().for_each(|owner| owned.entry(owner).or_default().push(object));
    // SAFETY: the world is stopped, every mutator is retired, and `World` reports all roots.
    unsafe { heap.for_each_object(world, visit) };
    owned
}

fn stall_figures(stalls: &Stalls) -> [i64; 2] {
    [stalls.count() as i64, if TIME_STALLS.load(Relaxed) { milliseconds(stalls.time()) } else { -1 }]
}

/// A `ThreadInfo[]`, with null for a thread that is not alive.
fn describe(thread: &mut Thread, objects: &[Option<Handle>], detail: Detail) -> Result<Handle> {
    let class = INFO.load(thread)?;
    let infos: Vec<_> = thread.stop_the_world(|world| {
        let synchronizers = if detail.synchronizers { synchronizers_by_owner(world) } else { FxHashMap::default() };
        let threads = snapshot::stopped(world);
        let describe_one = |object: &Option<Handle>| {
            let object = object.as_ref()?.raw();
            let (other, status) = (*threads.get(&object)?, Status::of(object));
            let is_in_native = status == Status::Runnable
                && other.is_in_safe_state()
                && snapshot::visible_frames(other, 1).first().is_some_and(|frame| frame.method().is_native());
            let (awaited, owner) = obstacle(&threads, object);
            Some(Info {
                object,
                state: status as i32 | if is_in_native { IN_NATIVE } else { 0 },
                awaited,
                owner,
                stalls: [&other.shared.blocked, &other.shared.waited].map(stall_figures),
                frames: snapshot::visible_frames(other, usize::try_from(detail.depth).unwrap_or(usize::MAX)),
                monitors: if detail.monitors { monitor::locked_objects(other) } else { Vec::new() },
                synchronizers: synchronizers.get(&object).cloned().unwrap_or_default(),
            })
        };
        objects.iter().map(describe_one).collect()
    });
    let infos: Vec<_> = infos.into_iter().map(|info| info.map(|info| info.into_handles(thread))).collect();
    thread.new_object_array(class, infos, |thread, info| info.map(|info| info.into_object(thread)).transpose())
}

pub(super) fn fill(thread: &mut Thread, ids: Handle, depth: i32, results: Handle) -> Result<i32> {
    let objects = find_all(thread, ids);
    let infos = describe(thread, &objects, Detail { depth, monitors: false, synchronizers: false })?;
    for index in 0..infos.length().min(results.length()) {
        let info = infos.element(thread, index);
        results.set_element(thread, index, info);
    }
    Ok(0)
}

/// Describes the threads with these ids, or all of them.
pub(super) fn dump(
    thread: &mut Thread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> Result<Handle> {
    let detail = Detail { depth, monitors, synchronizers };
    if let Some(ids) = ids {
        let objects = find_all(thread, ids);
        return describe(thread, &objects, detail);
    }
    let objects: Vec<_> = registry::platform_threads(thread).into_iter().map(Some).collect();
    let infos = describe(thread, &objects, detail)?;
    // A thread may have ended since it was listed.
    let alive: Vec<_> = (0..infos.length()).filter_map(|index| infos.element(thread, index)).collect();
    thread.new_object_array(INFO.loaded(), alive, |_, info| Ok(info))
}

/// The threads that wait for each other in a cycle, or null if none do.
pub(super) fn deadlocked(thread: &mut Thread, monitors_only: bool) -> Result<Option<Handle>> {
    let objects = registry::platform_threads(thread);
    let cycles = thread.stop_the_world(|world| {
        let threads = snapshot::stopped(world);
        find_cycles(objects.iter().map(|object| object.raw()), |object| match Status::of(object) {
            // One that has the monitor already is about to run on.
            Status::Blocked => obstacle(&threads, object).1.filter(|&owner| owner != object),
            Status::Parked | Status::TimedParked if !monitors_only => obstacle(&threads, object).1,
            _ => None,
        })
    });
    if cycles.is_empty() {
        return Ok(None);
    }
    let cycles: Vec<_> = cycles.into_iter().map(|object| thread.handle(object)).collect();
    thread.new_object_array(known::THREAD.loaded(), cycles, |_, object| Ok(object)).map(Some)
}

/// The members of every cycle that following `next` from these nodes leads to.
fn find_cycles<T: Copy + Eq + std::hash::Hash>(
    nodes: impl Iterator<Item = T>,
    next: impl Fn(T) -> Option<T>,
) -> Vec<T> {
    let (mut seen, mut members) = (FxHashSet::default(), Vec::new());
    for start in nodes {
        let (mut path, mut cursor) = (Vec::new(), Some(start));
        while let Some(node) = cursor.filter(|&node| seen.insert(node)) {
            path.push(node);
            cursor = next(node);
        }
        members.extend(path.into_iter().skip_while(|&node| Some(node) != cursor));
    }
    members
}

#[cfg(test)]
mod tests {
    use super::find_cycles;

    #[test]
    fn what_only_leads_into_a_cycle_is_left_out() {
        let next = [Some(1), Some(2), Some(1), Some(2), None, Some(4), Some(6)];
        assert_eq!(find_cycles(0..next.len(), |node| next[node]), [1, 2, 6]);
    }
}
