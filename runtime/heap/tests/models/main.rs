//! The collector's lock-free protocols, under every interleaving that `loom` can find.
//!
//! The work pool and the claims are the product's own files, compiled over `loom`'s atomics. The barrier and safepoints
//! exist partly as machine code, so their models repeat the steps.

#[path = "../../src/claims.rs"]
mod claims;
#[path = "../../src/work_pool.rs"]
mod work_pool;

mod sync {
    pub use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicU64, AtomicUsize};
}

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};
use loom::thread::{spawn, yield_now};
use work_pool::WorkPool;

/// Runs `body` on two threads, each with its number, and gives their results.
fn race<S: 'static, R: 'static>(shared: &Arc<S>, body: fn(&S, usize) -> R) -> [R; 2] {
    let theirs = Arc::clone(shared);
    let other = spawn(move || body(&theirs, 1));
    [body(shared, 0), other.join().unwrap()]
}

#[test]
fn one_thread_marks_an_object_and_no_neighbours_marks_are_lost() {
    loom::model(|| {
        let word = Arc::new(AtomicU64::new(0));
        let won = race(&word, |word, thread| {
            assert!(claims::claim_marks(word, [0b11, 0b110_0000][thread]).is_some());
            claims::claim_marks(word, 0b1_1100).is_some()
        });
        assert_ne!(won[0], won[1]);
        assert_eq!(word.load(Relaxed), 0b111_1111);
    });
}

#[test]
fn threads_agree_on_one_finished_copy() {
    const HEADER: u64 = 99;
    loom::model(|| {
        let shared = Arc::new((AtomicU64::new(HEADER), [UnsafeCell::new(0), UnsafeCell::new(0)]));
        let copies = race(&shared, |(header, copies), thread| {
            // SAFETY: `loom` checks each access to the cells.
            copies[thread].with_mut(|field| unsafe { *field = 7 });
            let copy =
                claims::forward(header, HEADER, thread as u64).map_or_else(|winner| winner as usize, |()| thread);
            // SAFETY: as above.
            assert_eq!(copies[copy].with(|field| unsafe { *field }), 7);
            copy
        });
        assert_eq!(copies[0], copies[1]);
    });
}

#[test]
fn a_pool_is_done_only_when_all_work_is_done_and_seen() {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(|| {
        let shared = Arc::new((WorkPool::new(), AtomicUsize::new(0)));
        let shift = shared.0.begin();
        shared.0.add(vec![true]);
        drop(shift);
        race(&shared, |(pool, finished), _| {
            let work = |mut stack: Vec<bool>| {
                // The first item leads to four more, some of which are shared.
                if stack[0] {
                    stack = vec![false; 4];
                    pool.share(&mut stack);
                }
                finished.fetch_add(stack.len(), Relaxed);
                true
            };
            assert!(pool.work_off(work, || {
                yield_now();
                true
            }));
            assert_eq!(finished.load(Relaxed), 4);
        });
    });
}

/// One thread stores an old object and another a young one, each followed by the barrier. A log is drained with two looks
/// at the slot, and a slot that is remembered already is not logged.
#[test]
fn whichever_store_wins_is_marked_or_remembered() {
    const OLD: usize = 1;
    const YOUNG: usize = 2;
    loom::model(|| {
        let shared = Arc::new((AtomicUsize::new(0), AtomicBool::new(false)));
        let marked = race(&shared, |(slot, is_remembered), thread| {
            slot.store([OLD, YOUNG][thread], Release);
            if is_remembered.load(Relaxed) {
                return false;
            }
            let is_marked = slot.load(Relaxed) == OLD;
            if slot.load(Relaxed) == YOUNG {
                is_remembered.store(true, Relaxed);
            }
            is_marked
        });
        let (last, is_remembered) = (shared.0.load(Relaxed), shared.1.load(Relaxed));
        assert!(is_remembered || last == OLD && marked.contains(&true));
    });
}

/// `loom` knows sequential consistency only from fences, so one stands for each such store and load.
#[test]
fn a_thread_that_leaves_the_safe_state_never_runs_in_a_pause() {
    loom::model(|| {
        let shared = Arc::new((AtomicBool::new(true), AtomicBool::new(false), UnsafeCell::new(0)));
        race(&shared, |(is_safe, is_stopping, heap), thread| {
            // SAFETY: `loom` checks each access to the cell.
            let touch_heap = || heap.with_mut(|word| unsafe { *word += 1 });
            if thread == 0 {
                is_stopping.store(true, Release);
                fence(SeqCst);
                while !is_safe.load(Acquire) {
                    yield_now();
                }
                return touch_heap();
            }
            is_safe.store(false, Release);
            fence(SeqCst);
            if !is_stopping.load(Acquire) {
                touch_heap();
            }
            is_safe.store(true, Release);
        });
    });
}
