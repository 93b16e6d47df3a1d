//! Identity hash codes, which live in the object's header.

use std::sync::atomic::Ordering;

use rjvm_heap::ObjectRef;

use crate::threads::Thread;

/// Positive, and the same for the object's whole life.
pub fn identity_hash(thread: &mut Thread, object: ObjectRef) -> i32 {
    let word = object.hash_word();
    let existing = word.load(Ordering::Relaxed);
    if existing != 0 {
        return existing as i32;
    }
    let fresh = ((thread.next_random() >> 33) as u32).max(1);
    word.compare_exchange(0, fresh, Ordering::Relaxed, Ordering::Relaxed).err().unwrap_or(fresh) as i32
}
