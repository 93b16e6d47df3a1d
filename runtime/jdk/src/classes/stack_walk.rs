//! `StackWalker`: the stack is noted once, and handed to the JDK in batches of frame objects.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::interpreter::Body;
use rjvm_vm::known::{KnownClass, KnownMethod};
use rjvm_vm::metadata::{Annotations, Class, Method};
use rjvm_vm::objects::{Handle, Value, string};
use rjvm_vm::stack::{self, JavaFrame};
use rjvm_vm::threads::{Thread, continuation};

use super::either::either;
use super::{fields, reflection, stack_trace};
use crate::export::exports;
use crate::invoke::member_name;
use crate::release;

// The modes of `StackStreamFactory`.
const CLASSES_ONLY: i32 = 0x2;
const FINDS_CALLER: i32 = 0x4;
const SHOWS_HIDDEN: i32 = 0x20;
const WANTS_VALUES: i32 = 0x100;

// `MemberName`'s flags, which a `ClassFrameInfo` shares.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_CALLER_SENSITIVE: i32 = 0x10_0000;
const IS_HIDDEN: i32 = 0x40_0000;

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";

static CONSUME: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");
static RESOLVED_METHOD: KnownClass = KnownClass::new("java/lang/invoke/ResolvedMethodName");
fields!("java/lang/invoke/ResolvedMethodName" { TARGET = "vmtarget", HOLDER = "vmholder" });
fields!("java/lang/ClassFrameInfo" { CLASS_OR_METHOD = "classOrMemberName", FLAGS = "flags" });
fields!("java/lang/StackFrameInfo" {
    BODY = "vmBody", ANCHOR = "vmAnchor", BCI = "bci", MEMBER_NAME = "memberName", NAME = "name", TYPE = "type",
});

struct Walk {
    mode: i32,
    /// Those still to come.
    frames: std::vec::IntoIter<JavaFrame>,
}

thread_local! {
    /// The walks under way, the innermost last. A walk's anchor is its index plus one.
    /// It has no destructor, since C may call Java from later ones, and so the last walk frees it.
    static WALKS: RefCell<ManuallyDrop<Vec<Walk>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

exports! {
    JVM_CallStackWalk => either(release::walks_continuations(), walk_in_scope, walk),
    JVM_MoreStackWalk => either(release::has_class_frame_info(), next_count, next_end),
    JVM_SetStackWalkContinuation => set_continuation,
    JVM_InitStackTraceElement => describe_info,
    JVM_ExpandStackFrameInfo => expand_info,
}

/// The part of the JDK's array that a batch may fill.
#[derive(Clone, Copy)]
struct Buffer {
    array: Handle,
    start: i32,
    room: i32,
}

impl Buffer {
    fn new(array: Handle, size: i32, start: i32) -> Self {
        // With `ClassFrameInfo`, the size came to include the reserved elements before `start`.
        Self { array, start, room: if release::has_class_frame_info() { size - start } else { size } }
    }
}

/// Goes on with the frames of the continuation in which the last one was nested.
fn set_continuation(_: &mut Thread, _walker: Handle, anchor: i64, _array: Handle, continuation: Handle) {
    WALKS.with_borrow_mut(|walks| {
        if let Some(Walk { mode, frames }) = walks.get_mut((anchor - 1) as usize) {
            *frames = frozen_frames(continuation, *mode).into_iter();
        }
    });
}

#[expect(clippy::too_many_arguments, reason = "jvm.h fixes them")]
fn walk_in_scope(
    thread: &mut Thread,
    walker: Handle,
    mode: i32,
    skip: i32,
    _scope: Option<Handle>,
    continuation: Option<Handle>,
    size: i32,
    start: i32,
    array: Handle,
) -> Result<Value> {
    if mode & WANTS_VALUES != 0 {
        return Err(thread.throw(Exception::UnsupportedOperationException, "LiveStackFrame is not supported"));
    }
    let frames = match continuation {
        Some(continuation) => frozen_frames(continuation, mode),
        None => visible_frames(thread, mode, skip as usize),
    };
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(Walk { mode, frames: frames.into_iter() });
        walks.len() as i64
    });
    let result = fill_batch(thread, mode, anchor, Buffer::new(array, size, start)).and_then(|count| {
        CONSUME.call(
            thread,
            &[walker.into(), anchor.into(), skip.into(), count.into(), start.into(), (start + count).into()],
        )
    });
    WALKS.with_borrow_mut(|walks| {
        walks.pop();
        if walks.is_empty() {
            walks.shrink_to_fit();
        }
    });
    result
}

fn walk(
    thread: &mut Thread,
    walker: Handle,
    mode: i32,
    skip: i32,
    size: i32,
    start: i32,
    array: Handle,
) -> Result<Value> {
    walk_in_scope(thread, walker, mode, skip, None, None, size, start, array)
}

fn is_shown(method: Method, mode: i32) -> bool {
    method.handle_intrinsic.is_none() && (mode & (SHOWS_HIDDEN | FINDS_CALLER) == SHOWS_HIDDEN || !method.is_hidden())
}

/// The JDK keeps the continuation from running meanwhile.
fn frozen_frames(continuation: Handle, mode: i32) -> Vec<JavaFrame> {
    let mut frames = Vec::new();
    continuation::walk(continuation.raw(), &[], |frame, _| {
        frames.extend(is_shown(frame.method(), mode).then_some(frame));
        ControlFlow::Continue(())
    });
    frames
}

fn is_walker(class: Class) -> bool {
    class.name.is("java/lang/StackWalker") || class.ancestry().take(2).any(|class| class.name.is(WALKER))
}

fn visible_frames(thread: &Thread, mode: i32, mut skip: usize) -> Vec<JavaFrame> {
    let mut frames = Vec::with_capacity(32);
    let mut in_walker = true;
    stack::walk(thread, |frame| {
        let method = frame.method();
        in_walker = in_walker && is_walker(method.class);
        if !in_walker && skip > 0 {
            skip -= 1;
        } else if !in_walker && is_shown(method, mode) {
            frames.push(frame);
        }
        ControlFlow::Continue(())
    });
    frames
}

#[expect(clippy::too_many_arguments, reason = "jvm.h fixes them")]
fn next_count(
    thread: &mut Thread,
    _walker: Handle,
    mode: i32,
    anchor: i64,
    _last_count: i32,
    size: i32,
    start: i32,
    array: Handle,
) -> Result<i32> {
    fill_batch(thread, mode, anchor, Buffer::new(array, size, start))
}

fn next_end(
    thread: &mut Thread,
    _walker: Handle,
    mode: i32,
    anchor: i64,
    size: i32,
    start: i32,
    array: Handle,
) -> Result<i32> {
    Ok(start + fill_batch(thread, mode, anchor, Buffer::new(array, size, start))?)
}

/// Says how many frames it filled in.
fn fill_batch(thread: &mut Thread, mode: i32, anchor: i64, buffer: Buffer) -> Result<i32> {
    let Buffer { array, start, room } = buffer;
    if (start + room) as usize > array.length() {
        return Err(thread.throw(Exception::IllegalArgumentException, "not enough space in buffers"));
    }
    for count in 0..room {
        let next = WALKS.with_borrow_mut(|walks| walks.get_mut((anchor - 1) as usize).map(|walk| walk.frames.next()));
        let next = next.ok_or_else(|| thread.throw(Exception::InternalError, "doStackWalk: corrupted buffers"))?;
        let Some(frame) = next else { return Ok(count) };
        let method = frame.method();
        if mode & FINDS_CALLER != 0 && count == 0 && method.annotations().contains(Annotations::CALLER_SENSITIVE) {
            let name = format!("{}.{}{}", method.class, method.name, method.descriptor);
            let message = format!("StackWalker::getCallerClass called from @CallerSensitive {name} method");
            return Err(thread.throw(Exception::UnsupportedOperationException, message));
        }
        thread.scope(|thread| fill_element(thread, mode, array, (start + count) as usize, frame))?;
    }
    Ok(room)
}

fn fill_element(thread: &mut Thread, mode: i32, array: Handle, index: usize, frame: JavaFrame) -> Result<()> {
    let (method, classes_only) = (frame.method(), mode & CLASSES_ONLY != 0);
    if classes_only && !release::has_class_frame_info() {
        array.set_element(thread, index, method.class.mirror());
        return Ok(());
    }
    let info = array.element(thread, index);
    let info = thread.non_null(info)?;
    if !classes_only {
        info.set(BODY.get(), frame.body.id());
        let anchor = frame.body.pool.anchor(thread);
        info.set_object(thread, ANCHOR.get(), anchor);
        info.set(BCI.get(), frame.bci);
    }
    if !release::has_class_frame_info() {
        let name = info.get_object(thread, MEMBER_NAME.get()).expect("the constructor makes a MemberName");
        member_name::init_method(thread, name, method);
        return Ok(());
    }
    let subject = if classes_only { method.class.mirror() } else { resolved_method(thread, method)? };
    info.set_object(thread, CLASS_OR_METHOD.get(), subject);
    info.set(FLAGS.get(), info.get::<i32>(FLAGS.get()) | flags(method));
    Ok(())
}

fn resolved_method(thread: &mut Thread, method: Method) -> Result<Handle> {
    let resolved = reflection::blank(thread, &RESOLVED_METHOD)?;
    resolved.set(TARGET.get(), method.id());
    resolved.set_object(thread, HOLDER.get(), method.class.mirror());
    Ok(resolved)
}

fn flags(method: Method) -> i32 {
    let kind = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive = if method.annotations().contains(Annotations::CALLER_SENSITIVE) { IS_CALLER_SENSITIVE } else { 0 };
    let hidden = if method.is_hidden() { IS_HIDDEN } else { 0 };
    i32::from(method.access.0) | kind | sensitive | hidden
}

/// The frame that a `StackFrameInfo` was filled in for.
fn frame_of(thread: &mut Thread, info: Handle) -> Result<JavaFrame> {
    // SAFETY: only `fill_element` writes the field.
    let body = unsafe { Body::from_id(info.get(BODY.get())) };
    let body = body.ok_or_else(|| thread.throw(Exception::InternalError, "the StackFrameInfo was never filled in"))?;
    Ok(JavaFrame { body, bci: info.get(BCI.get()) })
}

fn describe_info(thread: &mut Thread, element: Handle, info: Handle) -> Result<()> {
    let frame = frame_of(thread, info)?;
    stack_trace::describe(thread, element, frame)
}

fn expand_info(thread: &mut Thread, info: Handle) -> Result<()> {
    let method = frame_of(thread, info)?.method();
    for (field, text) in [(NAME.get(), method.name), (TYPE.get(), method.descriptor)] {
        if info.get_object(thread, field).is_none() {
            let text = string::intern_mutf8(thread, &text)?;
            info.set_object(thread, field, text);
        }
    }
    Ok(())
}
