//! `ThreadInfo` objects.

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownClass, KnownMethod};
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;

use super::thread_state::{self, Detail, ThreadState};
use super::thread_usage::find_all;
use crate::classes::stack_trace;

const IN_NATIVE: i32 = 0x40_0000;
/// Of a monitor that none of the frames has locked.
const NO_DEPTH: i32 = -1;

const INFO_NAME: &str = "java/lang/management/ThreadInfo";
static INFO: KnownClass = KnownClass::new(INFO_NAME);
static NEW_INFO: KnownMethod = KnownMethod::new(
    INFO_NAME,
    "<init>",
    "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
     [Ljava/lang/Object;[I[Ljava/lang/Object;)V",
);

fn new_info(thread: &mut Thread, state: ThreadState) -> Result<Handle> {
    let trace = stack_trace::elements(thread, &state.frames)?;
    let (monitors, depths): (Vec<_>, Vec<_>) =
        state.monitors.iter().map(|&(object, depth)| (object, depth.map_or(NO_DEPTH, |depth| depth as i32))).unzip();
    let depths = thread.new_primitive_array(BasicType::Int, &depths)?;
    let mut array = |objects| thread.new_object_array(known::OBJECT.loaded(), objects, |_, object| Ok(object));
    let (monitors, synchronizers) = (array(monitors)?, array(state.synchronizers)?);
    let status = state.status as i32 | if state.is_in_native { IN_NATIVE } else { 0 };
    let mut arguments = vec![state.object.into(), status.into(), state.awaited.into(), state.owner.into()];
    arguments.extend(state.stalls.into_iter().flatten().map(Value::Long));
    arguments.extend([trace, monitors, depths, synchronizers].map(Value::from));
    NEW_INFO.construct(thread, &arguments)
}

/// A `ThreadInfo[]`, with null for a thread that is not alive.
fn new_infos(thread: &mut Thread, states: Vec<Option<ThreadState>>) -> Result<Handle> {
    let class = INFO.load(thread)?;
    thread.new_object_array(class, states, |thread, state| state.map(|state| new_info(thread, state)).transpose())
}

/// A negative depth means the whole stack.
fn most_frames(depth: i32) -> usize {
    usize::try_from(depth).unwrap_or(usize::MAX)
}

pub(super) fn fill(thread: &mut Thread, ids: Handle, depth: i32, results: Handle) -> Result<i32> {
    let objects = find_all(thread, ids);
    let states = thread_state::capture(thread, &objects, Detail { depth: most_frames(depth), ..Detail::default() });
    let infos = new_infos(thread, states)?;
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
    let detail = Detail { depth: most_frames(depth), monitors, synchronizers };
    let states = match ids.map(|ids| find_all(thread, ids)) {
        Some(objects) => thread_state::capture(thread, &objects, detail),
        None => thread_state::capture_all(thread, detail).into_iter().map(Some).collect(),
    };
    new_infos(thread, states)
}

/// The threads that wait for each other in a cycle, or null if none do.
pub(super) fn deadlocked(thread: &mut Thread, monitors_only: bool) -> Result<Option<Handle>> {
    let states = thread_state::capture_all(thread, Detail::default());
    let members = thread_state::deadlocks(&states, monitors_only).concat();
    let new_array = || thread.new_object_array(known::THREAD.loaded(), &members, |_, state| Ok(state.object));
    (!members.is_empty()).then(new_array).transpose()
}
