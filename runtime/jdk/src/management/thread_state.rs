//! What threads are doing at one moment: their frames, their locks, what they wait for, and deadlocks among them.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_heap::ObjectRef;
use rjvm_vm::known::{KnownClass, KnownField};
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::Handle;
use rjvm_vm::stack::{self, JavaFrame};
use rjvm_vm::threads::{Stalls, Status, TIME_STALLS, Thread, World, monitor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::attributes::milliseconds;
use crate::system::threads::registry;
use crate::system::threads::snapshot::{self, Stopped};

const SYNCHRONIZER_NAME: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";
static SYNCHRONIZER: KnownClass = KnownClass::new(SYNCHRONIZER_NAME);
static SYNCHRONIZER_OWNER: KnownField = KnownField::new(SYNCHRONIZER_NAME, "exclusiveOwnerThread");
pub static PARK_BLOCKER: KnownField = KnownField::new("java/lang/Thread", "parkBlocker");

#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub depth: usize,
    pub monitors: bool,
    pub synchronizers: bool,
}

/// `R` is a raw reference while the world is stopped, and a handle afterwards.
pub struct ThreadState<R = Handle> {
    pub object: R,
    pub status: Status,
    pub is_in_native: bool,
    pub os_id: Option<libc::pid_t>,
    /// What it is blocked on, waiting in or parked for, and the thread that owns that.
    pub awaited: Option<R>,
    pub owner: Option<R>,
    /// The count and the milliseconds, of blocking and then of waiting.
    pub stalls: [[i64; 2]; 2],
    pub frames: Vec<JavaFrame>,
    /// Each with the index of the frame that locked it, if one of `frames` did.
    pub monitors: Vec<(R, Option<usize>)>,
    pub synchronizers: Vec<R>,
}

impl ThreadState<ObjectRef> {
    fn into_handles(self, thread: &mut Thread) -> ThreadState {
        let Self { status, is_in_native, os_id, stalls, frames, .. } = self;
        thread.hold_classes_of(&frames);
        let mut handle = |object| thread.handle(object);
        ThreadState {
            object: handle(self.object),
            awaited: self.awaited.map(&mut handle),
            owner: self.owner.map(&mut handle),
            monitors: self.monitors.into_iter().map(|(object, depth)| (handle(object), depth)).collect(),
            synchronizers: self.synchronizers.into_iter().map(&mut handle).collect(),
            status,
            is_in_native,
            os_id,
            stalls,
            frames,
        }
    }
}

impl<R> ThreadState<R> {
    pub fn is_parked(&self) -> bool {
        matches!(self.status, Status::Parked | Status::TimedParked)
    }
}

/// The state of each platform thread, or `None` for one that is not alive.
pub fn capture(thread: &mut Thread, objects: &[Option<Handle>], detail: Detail) -> Vec<Option<ThreadState>> {
    let states: Vec<_> = thread.stop_the_world(|world| {
        let synchronizers = if detail.synchronizers { synchronizers_by_owner(world) } else { FxHashMap::default() };
        let threads = snapshot::stopped(world);
        let capture_one = |object: &Option<Handle>| {
            let object = object.as_ref()?.raw();
            let (other, status) = (*threads.get(&object)?, Status::of(object));
            let (awaited, owner) = obstacle(&threads, object);
            let (frames, monitors) = frames_and_monitors(other, true, detail);
            let is_in_native = status == Status::Runnable
                && other.is_in_safe_state()
                && snapshot::visible_frames(other, 1).first().is_some_and(|frame| frame.method().is_native());
            Some(ThreadState {
                object,
                status,
                is_in_native,
                os_id: other.shared.os_id(),
                awaited,
                owner,
                stalls: [&other.shared.blocked, &other.shared.waited].map(stall_figures),
                frames,
                monitors,
                synchronizers: synchronizers.get(&object).cloned().unwrap_or_default(),
            })
        };
        objects.iter().map(capture_one).collect()
    });
    states.into_iter().map(|state| state.map(|state| state.into_handles(thread))).collect()
}

/// The state of every platform thread, oldest first.
pub fn capture_all(thread: &mut Thread, detail: Detail) -> Vec<ThreadState> {
    let objects: Vec<_> = registry::platform_threads(thread).into_iter().map(Some).collect();
    capture(thread, &objects, detail).into_iter().flatten().collect()
}

/// Of a stopped platform thread, or of the virtual thread that is mounted on it.
pub fn frames_and_monitors(
    thread: &Thread,
    of_carrier: bool,
    detail: Detail,
) -> (Vec<JavaFrame>, Vec<(ObjectRef, Option<usize>)>) {
    let has_locks = detail.monitors && of_carrier == thread.mounted_thread().is_none();
    let locked = if has_locks { monitor::locked_objects(thread) } else { Vec::new() };
    place_monitors(&locked, detail.depth, |visit| stack::walk_with_locks(thread, of_carrier, &locked, visit))
}

/// The newest visible frames of a walk, and for each of `locked` the index of the frame that locked it.
pub fn place_monitors(
    locked: &[ObjectRef],
    depth: usize,
    walk: impl FnOnce(&mut dyn FnMut(JavaFrame, &[ObjectRef]) -> ControlFlow<()>),
) -> (Vec<JavaFrame>, Vec<(ObjectRef, Option<usize>)>) {
    let (mut frames, mut monitors) = (Vec::new(), Vec::new());
    walk(&mut |frame, held| {
        if frames.len() == depth {
            return ControlFlow::Break(());
        }
        if !frame.method().is_hidden() {
            monitors.extend(held.iter().map(|&object| (object, Some(frames.len()))));
            frames.push(frame);
        }
        ControlFlow::Continue(())
    });
    let placed: FxHashSet<_> = monitors.iter().map(|&(object, _)| object).collect();
    monitors.extend(locked.iter().filter(|object| !placed.contains(object)).map(|&object| (object, None)));
    (frames, monitors)
}

fn synchronizer_owner(object: ObjectRef) -> Option<ObjectRef> {
    SYNCHRONIZER.if_loaded().filter(|&class| Class::of(object).is_subtype_of(class))?;
    object.slot(SYNCHRONIZER_OWNER.offset()).load()
}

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
    let mut owned = FxHashMap::<_, Vec<_>>::default();
    if SYNCHRONIZER.if_loaded().is_some() {
        world.for_each_object(|object| {
            synchronizer_owner(object).into_iter().for_each(|owner| owned.entry(owner).or_default().push(object));
        });
    }
    owned
}

fn stall_figures(stalls: &Stalls) -> [i64; 2] {
    [stalls.count() as i64, if TIME_STALLS.load(Relaxed) { milliseconds(stalls.time()) } else { -1 }]
}

/// The groups of threads that wait for each other in a cycle.
pub fn deadlocks(states: &[ThreadState], monitors_only: bool) -> Vec<Vec<&ThreadState>> {
    let indices: FxHashMap<_, _> =
        states.iter().enumerate().map(|(index, state)| (state.object.raw(), index)).collect();
    let next = |index: usize| {
        let state = &states[index];
        let owner = *indices.get(&state.owner?.raw())?;
        // One that has the monitor already is about to run on.
        (state.status == Status::Blocked && owner != index || state.is_parked() && !monitors_only).then_some(owner)
    };
    let cycles = find_cycles(states.len(), next).into_iter();
    cycles.map(|cycle| cycle.into_iter().map(|index| &states[index]).collect()).collect()
}

/// Every cycle that following `next` from the first `count` nodes leads to.
fn find_cycles(count: usize, next: impl Fn(usize) -> Option<usize>) -> Vec<Vec<usize>> {
    let mut seen = FxHashSet::default();
    let cycle_from = |start| {
        let (mut path, mut cursor) = (Vec::new(), Some(start));
        while let Some(node) = cursor.filter(|&node| seen.insert(node)) {
            path.push(node);
            cursor = next(node);
        }
        Some(path.split_off(path.iter().position(|&node| Some(node) == cursor)?))
    };
    (0..count).filter_map(cycle_from).collect()
}

#[cfg(test)]
mod tests {
    use super::find_cycles;

    #[test]
    fn what_only_leads_into_a_cycle_is_left_out() {
        let next = [Some(1), Some(2), Some(1), Some(2), None, Some(4), Some(6)];
        assert_eq!(find_cycles(next.len(), |node| next[node]), [&[1, 2][..], &[6]]);
    }
}
