//! Looking at other threads, which takes stopping the world.

use std::ops::ControlFlow;

use rjvm_heap::ObjectRef;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownClass;
use rjvm_vm::objects::Handle;
use rjvm_vm::stack::{self, JavaFrame};
use rjvm_vm::threads::{Thread, World};
use rjvm_vm::{backtrace, known};
use rustc_hash::FxHashMap;

use crate::classes::stack_trace;

static STACK_TRACE_ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");

/// The stopped threads, by their `java.lang.Thread` objects.
pub type Stopped<'a> = FxHashMap<ObjectRef, &'a Thread>;

pub fn stopped<'a>(world: &'a mut World<'_>) -> Stopped<'a> {
    world.threads().filter_map(|thread| Some((thread.carrier_ref()?, &*thread))).collect()
}

/// What `look` makes of each object's thread, all at one moment; `None` for a thread that is not alive.
pub fn inspect<T>(thread: &mut Thread, objects: &[Option<Handle>], look: impl Fn(&Thread) -> T) -> Vec<Option<T>> {
    thread.stop_the_world(|world| {
        let threads = stopped(world);
        objects.iter().map(|&object| threads.get(&object?.raw()).map(|thread| look(thread))).collect()
    })
}

/// The newest frames that a stack trace of the platform thread would show.
pub fn visible_frames(thread: &Thread, most: usize) -> Vec<JavaFrame> {
    visible(most, |visit| stack::walk_carrier(thread, visit))
}

/// The same for a platform thread or a mounted virtual one. `None` for any other.
fn visible_frames_of(world: &mut World<'_>, object: ObjectRef, most: usize) -> Option<Vec<JavaFrame>> {
    world.threads().find_map(|other| match Some(object) {
        object if object == other.carrier_ref() => Some(visible_frames(other, most)),
        object if object == other.mounted_thread() => Some(visible(most, |visit| stack::walk(other, visit))),
        _ => None,
    })
}

fn visible(most: usize, walk: impl FnOnce(&mut dyn FnMut(JavaFrame) -> ControlFlow<()>)) -> Vec<JavaFrame> {
    let mut frames = Vec::new();
    walk(&mut |frame| {
        if frames.len() == most {
            return ControlFlow::Break(());
        }
        if !frame.method().is_hidden() {
            frames.push(frame);
        }
        ControlFlow::Continue(())
    });
    frames
}

fn elements(thread: &mut Thread, frames: Option<Vec<JavaFrame>>) -> Result<Option<Handle>> {
    frames.map(|frames| stack_trace::elements(thread, &frames)).transpose()
}

/// `Thread.getStackTrace0`.
pub(super) fn stack_trace(thread: &mut Thread, object: Handle) -> Result<Option<Handle>> {
    let frames = thread.stop_the_world(|world| visible_frames_of(world, object.raw(), backtrace::MAX_DEPTH));
    frames.iter().for_each(|frames| thread.hold_classes_of(frames));
    elements(thread, frames)
}

/// `Thread.dumpThreads`.
pub(super) fn stack_traces(thread: &mut Thread, _class: Handle, array: Handle) -> Result<Handle> {
    if array.length() == 0 || array.class() != known::THREAD.loaded().array_class(thread)? {
        return Err(thread.throw_without_message(Exception::IllegalArgumentException));
    }
    let objects: Vec<_> = (0..array.length()).map(|index| array.element(thread, index)).collect();
    let traces = inspect(thread, &objects, |other| visible_frames(other, usize::MAX));
    traces.iter().flatten().for_each(|frames| thread.hold_classes_of(frames));
    let trace_class = STACK_TRACE_ELEMENT.load(thread)?.array_class(thread)?;
    thread.new_object_array(trace_class, traces, elements)
}
