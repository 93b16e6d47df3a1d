//! Identity hash codes, which live in the object's header.

use std::sync::atomic::{AtomicU64, Ordering};

use rjvm_heap::ObjectRef;

use crate::threads::Thread;

/// Positive, and the same for the object's whole life.
pub fn identity_hash(thread: &mut Thread, object: ObjectRef) -> i32 {
    hash_from(object, || thread.next_random())
}

/// The same hash, for the VM's own tables. It leaves the hashes that the thread will give to other objects as they are.
pub(crate) fn identity_hash_aside(object: ObjectRef) -> i32 {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    hash_from(object, || COUNT.fetch_add(1, Ordering::Relaxed).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

#[inline]
fn hash_from(object: ObjectRef, random: impl FnOnce() -> u64) -> i32 {
    let word = object.hash_word();
    let existing = word.load(Ordering::Relaxed);
    if existing != 0 {
        return existing as i32;
    }
    let fresh = ((random() >> 33) as u32).max(1);
    word.compare_exchange(0, fresh, Ordering::Relaxed, Ordering::Relaxed).err().unwrap_or(fresh) as i32
}
