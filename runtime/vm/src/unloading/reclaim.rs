//! Freeing what a pause has condemned, while the program runs.
//!
//! First every table forgets it. A thread may have read an id from one just before, so the memory stays until the
//! compiler has ended its task and all other threads have passed a safepoint.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex};
use rjvm_heap::layout::{KIB, METADATA_RANGE};

use super::Cohort;
use crate::compiled::{self, Code};
use crate::log::Topic;
use crate::metadata::{CHUNK_ALIGNMENT, Class, IdleSymbols, Meta};
use crate::threads::Thread;
use crate::{agents, cache, code_heap, interpreter, linking, loading, vm};

const STACK_SIZE: usize = 512 * KIB;

/// **Each table that holds an id without keeping its class alive must be here.**
const TABLES: [fn(&Dead); 6] =
    [loading::forget, linking::forget, interpreter::forget, agents::forget, cache::forget, compiled::forget];

static CONDEMNED: Mutex<Batch> = Mutex::new(Batch { cohorts: Vec::new(), code: Vec::new() });
static SUBMITTED: Condvar = Condvar::new();
/// Held throughout a batch. Only threads in the safe state wait for it.
static TURN: Mutex<()> = Mutex::new(());
/// How many cohorts are condemned and not yet freed.
static BACKLOG: AtomicUsize = AtomicUsize::new(0);
static HAS_STOPPED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Batch {
    cohorts: Vec<Cohort>,
    code: Vec<Code>,
}

impl Batch {
    fn is_empty(&self) -> bool {
        self.cohorts.is_empty() && self.code.is_empty()
    }
}

/// The metadata that is about to be freed.
pub(crate) struct Dead {
    pub classes: Vec<Class>,
    /// A bit for each granule of the metadata range.
    granules: Vec<u64>,
}

impl Dead {
    fn of(cohorts: &[Cohort]) -> Self {
        let mut granules = vec![0; METADATA_RANGE.end / CHUNK_ALIGNMENT / 64];
        for address in cohorts.iter().flat_map(|it| it.arena.chunks()).flat_map(|it| it.step_by(CHUNK_ALIGNMENT)) {
            granules[address / CHUNK_ALIGNMENT / 64] |= 1 << (address / CHUNK_ALIGNMENT % 64);
        }
        Self { classes: cohorts.iter().flat_map(|cohort| cohort.classes()).collect(), granules }
    }

    /// For a loader, a module, a class, or anything of a class.
    pub fn has<T>(&self, thing: Meta<T>) -> bool {
        self.has_id(thing.id())
    }

    pub fn has_id(&self, id: u32) -> bool {
        let granule = id as usize / CHUNK_ALIGNMENT;
        self.granules[granule / 64] >> (granule % 64) & 1 != 0
    }
}

pub(super) fn submit(cohorts: Vec<Cohort>, code: Vec<Code>) {
    static STARTED: Once = Once::new();
    let mut condemned = CONDEMNED.lock();
    BACKLOG.fetch_add(cohorts.len(), Ordering::Relaxed);
    condemned.cohorts.extend(cohorts);
    condemned.code.extend(code);
    if !condemned.is_empty() || IdleSymbols::are_many() {
        // Without the thread, those that need the memory still free it.
        STARTED
            .call_once(|| _ = std::thread::Builder::new().name("unloader".into()).stack_size(STACK_SIZE).spawn(serve));
        SUBMITTED.notify_one();
    }
}

fn serve() {
    let Ok(thread) = Thread::attach(STACK_SIZE / 2, Default::default()) else { return };
    loop {
        reclaim(thread);
        thread.blocking(|| {
            SUBMITTED.wait_while(&mut CONDEMNED.lock(), |batch| batch.is_empty() && !IdleSymbols::are_many());
        });
    }
}

/// Returns once the classes that have been condemned so far are freed. It is a safepoint.
pub(crate) fn finish(thread: &mut Thread) {
    if BACKLOG.load(Ordering::Relaxed) != 0 {
        reclaim(thread);
    }
}

/// The VM is ending, and threads that pass no safepoint will read the tables.
pub(crate) fn stop() {
    HAS_STOPPED.store(true, Ordering::SeqCst);
}

fn reclaim(thread: &mut Thread) {
    let _turn = thread.blocking(|| TURN.lock());
    let batch = std::mem::take(&mut *CONDEMNED.lock());
    if batch.is_empty() && !IdleSymbols::are_many() {
        return;
    }
    let Batch { cohorts, code } = batch;
    let (symbols, thunks) = thread.blocking(|| {
        let dead = Dead::of(&cohorts);
        for class in dead.classes.iter().filter(|class| Topic::Unload.is_on() && !class.is_array()) {
            Topic::Unload.write(format_args!("unloading class {class} {:#018x}", class.id()));
        }
        TABLES.iter().for_each(|forget| forget(&dead));
        let unused = (IdleSymbols::take(), compiled::take_thunks(&dead));
        compiled::await_compiler();
        unused
    });
    thread.stop_the_world(|world| world.threads().for_each(Thread::forget_code_positions));
    if HAS_STOPPED.load(Ordering::SeqCst) {
        return;
    }
    // These touch slots, which a collection must not be working on.
    for piece in &code {
        piece.release_constants();
        thread.poll();
    }
    for cohort in &cohorts {
        cohort.arena.chunks().into_iter().for_each(|chunk| vm().heap.forget_slots(chunk));
        thread.poll();
    }
    // SAFETY: no object, frame or table refers to any of this, and every thread has dropped what it had read before.
    thread.blocking(|| unsafe {
        code.into_iter().for_each(|piece| piece.free());
        thunks.into_iter().for_each(|thunk| code_heap::free(thunk));
        symbols.free();
        Cohort::free(&cohorts);
    });
    BACKLOG.fetch_sub(cohorts.len(), Ordering::Relaxed);
}
