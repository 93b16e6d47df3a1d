//! Local, global and weak references.

use rjvm_vm::objects::{Handle, Root, Strength};
use rjvm_vm::threads::Thread;

use super::{JNI_ERR, JNI_OK};
use crate::export::Env;

/// As on HotSpot, a request for more local references than this fails.
const MAX_LOCAL_CAPACITY: i32 = 1 << 16;

/// Room is never short, so only the request is checked.
pub extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub unsafe extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == JNI_OK {
        // SAFETY: C passes its own environment.
        unsafe { env.transition(Thread::push_local_frame) };
    }
    status
}

pub unsafe extern "C" fn pop_frame(env: Env, kept: *const u32) -> Option<Handle> {
    // SAFETY: C passes its own environment, and null or a live reference.
    unsafe {
        env.transition(|thread| {
            let kept = if kept.is_null() { None } else { Handle::from_cell(kept).map(Handle::raw) };
            thread.pop_local_frame();
            kept.map(|object| thread.new_local(object))
        })
    }
}

/// Every reference that a function returns is made local.
pub fn new_local(_: &mut Thread, object: Option<Handle>) -> Option<Handle> {
    object
}

pub unsafe extern "C" fn delete_local(env: Env, cell: *mut u32) {
    // SAFETY: C passes its own environment.
    unsafe { env.transition(|thread| thread.delete_local(cell as usize)) }
}

fn new_root(thread: &mut Thread, object: Option<Handle>, strength: Strength) -> i64 {
    object.map_or(0, |object| Root::with_strength(thread, object, strength).address().into())
}

pub fn new_global(thread: &mut Thread, object: Option<Handle>) -> i64 {
    new_root(thread, object, Strength::Strong)
}

pub fn new_weak(thread: &mut Thread, object: Option<Handle>) -> i64 {
    new_root(thread, object, Strength::Weak)
}

/// Deletes a global or a weak reference.
pub fn delete_root(_: &mut Thread, cell: *const u32) {
    if let Some((root, strength)) = Root::at(cell as usize) {
        root.release(strength);
    }
}

/// C's `jobjectRefType`.
enum Kind {
    Invalid,
    Local,
    Global,
    Weak,
}

pub fn kind(_: &mut Thread, cell: *const u32) -> i32 {
    let kind = match Root::at(cell as usize) {
        Some((_, Strength::Strong)) => Kind::Global,
        Some((_, Strength::Weak)) => Kind::Weak,
        None if cell.is_null() => Kind::Invalid,
        None => Kind::Local,
    };
    kind as i32
}
