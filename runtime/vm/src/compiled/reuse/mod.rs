//! Compiled code and profiles from earlier runs. See docs/cache.md.
//!
//! A method's `record` lists its variants of code. Each is a compilation in a `portable` form, whose facts `replay`
//! checks against this run. `profile` adds this run's counts to the saved ones, and `doubts` keeps the compiler from
//! folding what has differed between runs.

mod doubts;
mod member;
mod portable;
mod profile;
mod record;
mod replay;
mod version;

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use rjvm_jit_compiler::{Bci, CompiledCode};

pub(super) use self::doubts::{Step, is_doubted};
pub(super) use self::portable::Notes;
pub(super) use self::profile::Profile;
pub(super) use self::record::Memory;
use self::record::{Record, Variant};
use self::replay::Obstacle;
use super::code::{Code, Grade};
use super::constants::Objects;
use super::install::{self, Origin, Refusal};
use super::queue::Task;
use super::report::Event;
use super::{bisection, layout, renewal};
use crate::cache::{self, Key, Kind};
use crate::interpreter::Body;
use crate::metadata::{Meta, MetaCell};
use crate::threads::Thread;
use crate::unloading::Dead;
use crate::vm;

/// All that code depends on besides its facts, the build and the JDK. `None` if no code is kept or reused.
static SETTING: LazyLock<Option<Key>> = LazyLock::new(|| {
    let options = &vm().options;
    let stress = options.stress.deopt.then_some(options.stress.seed);
    // Whoever asks to see or bisect compilations wants them to happen.
    let is_wanted = cache::is_readable() && options.inspect.is_none() && !bisection::is_on();
    is_wanted.then(|| Key::of(&(layout::processor(), options.mode as u8, stress, &options.never_inlined)))
});

/// The bodies that have something new in their profiles.
static UNSAVED: Mutex<Vec<Body>> = Mutex::new(Vec::new());

/// What each body keeps.
#[derive(Default)]
pub(super) struct ReuseState {
    memory: MetaCell<Memory>,
    is_unsaved: AtomicBool,
}

pub(super) fn is_on() -> bool {
    SETTING.is_some()
}

pub(super) fn is_saving() -> bool {
    is_on() && cache::is_writable()
}

fn record_key(body: Body) -> Option<Key> {
    Some(Key::of(&((*SETTING)?, member::key_of_method(body.method)?)))
}

impl Body {
    fn memory(self) -> Option<Meta<Memory>> {
        self.compiled.reuse.memory.get()
    }

    fn remember(self, key: Key, record: Record) -> Meta<Memory> {
        self.compiled.reuse.memory.publish(self.pool.arena().add(Memory::new(key, record)))
    }

    fn recall(self) -> Option<Meta<Memory>> {
        self.memory().or_else(|| {
            let key = record_key(self)?;
            let record = postcard::from_bytes(cache::find(Kind::Method, key)?).ok()?;
            // With code but no profile, the method would be inlined as its first few calls went.
            if cache::is_borrowing() {
                cache::find(Kind::Profile, member::key_of_method(self.method)?);
            }
            Some(self.remember(key, record))
        })
    }

    fn recall_or_begin(self) -> Option<Meta<Memory>> {
        self.method.class.is_worth_saving().then_some(())?;
        self.recall().or_else(|| Some(self.remember(record_key(self)?, Record::default())))
    }
}

/// Says whether any run has found the body warm. Only its first call looks in the cache.
pub(super) fn recall(body: Body, is_first_call: bool) -> bool {
    (if is_first_call { body.recall() } else { body.memory() }).is_some()
}

/// How much an earlier run has had to interpret it, for want of provisional code.
pub(super) fn saved_heat(body: Body) -> u32 {
    body.memory().map_or(0, |memory| memory.record.lock().heat)
}

/// Whether a variant is known that has not yet failed in this run.
pub(super) fn has_variant(task: Task, least: Grade) -> bool {
    task.body.memory().is_some_and(|memory| !memory.candidates(task.loop_entry, least).is_empty())
}

/// Installs the best of the saved variants, of this grade or a higher one, whose facts hold now.
pub(super) fn try_install(thread: &mut Thread, body: Body, loop_entry: Option<Bci>, least: Grade) -> Option<Code> {
    let (memory, task) = (body.memory()?, Task { body, loop_entry });
    let candidates = Some(memory.candidates(loop_entry, least)).filter(|candidates| !candidates.is_empty())?;
    if memory.is_busy.swap(true, Relaxed) {
        return None;
    }
    let code = candidates.into_iter().find_map(|variant| {
        let installed = thread.scope(|thread| install_variant(thread, task, memory.key_of(variant), variant));
        if installed.as_ref().err().is_none_or(|obstacle| obstacle.is_final()) {
            memory.use_up(variant);
        }
        installed.inspect_err(|obstacle| obstacle.note(task)).ok()
    });
    memory.is_busy.store(false, Relaxed);
    code
}

fn install_variant(thread: &mut Thread, task: Task, key: Key, variant: Variant) -> Result<Code, Obstacle> {
    let (bytes, objects) = (cache::find(Kind::Code, key).ok_or(Obstacle::Lost)?, Objects::default());
    let installed = replay::replay(thread, bytes, task, variant.grade, &objects).and_then(|compiled| {
        install::install(thread, task, variant.grade, compiled, &objects, Origin::Cache).map_err(
            |refusal| match refusal {
                Refusal::Outdated => Obstacle::Hierarchy,
                _ => Obstacle::NoRoom,
            },
        )
    });
    objects.release();
    installed.inspect(|code| Event::Reused.note(format_args!("{code}")))
}

/// The compiler's result, before it is installed. The caller is not in the safe state.
pub(super) fn save(task: Task, grade: Grade, compiled: &CompiledCode, notes: &Notes) {
    let Some(memory) = is_saving().then(|| task.body.recall_or_begin()).flatten() else { return };
    // Code for one phase of a long run would only fail early in the next run.
    if renewal::has_happened() && memory.record.lock().has(task.loop_entry, grade) {
        return;
    }
    let Some(bytes) = portable::encode(task, grade, compiled, notes) else { return };
    cache::save(Kind::Code, memory.key_of(memory.add(task.loop_entry, grade)), bytes);
    memory.save();
}

/// The code has guessed wrongly. `heat` is what its replacement is worth.
pub(super) fn note_wrong(code: Code, heat: u32) {
    if let Some(memory) = code.task.body.memory() {
        memory.drop_failed(code.task.loop_entry, code.grade, heat);
        code.task.body.method.class.is_worth_saving().then(|| memory.save());
    }
}

/// Of its provisional code, in all runs.
pub(super) fn wrong_guesses(body: Body) -> u32 {
    body.memory().map_or(0, |memory| memory.record.lock().wrong_guesses.into())
}

/// Has the body's profile saved.
pub(super) fn note_learnt(body: Body) {
    if is_saving() && body.method.class.is_worth_saving() && !body.compiled.reuse.is_unsaved.swap(true, Relaxed) {
        UNSAVED.lock().push(body);
    }
}

/// No time was left to compile the body, so the next run is to begin with it.
pub(super) fn note_neglected(body: Body, heat: u32) {
    let Some(memory) = body.recall_or_begin() else { return };
    let mut record = memory.record.lock();
    if heat / 2 > record.heat {
        record.heat = heat;
        drop(record);
        memory.save();
        note_learnt(body);
    }
}

pub(super) fn save_profiles() {
    let bodies = std::mem::take(&mut *UNSAVED.lock());
    for body in bodies {
        body.compiled.reuse.is_unsaved.store(false, Relaxed);
        Profile::save(body);
    }
}

pub(super) fn statistics() -> Vec<(&'static str, String)> {
    if is_on() { Obstacle::statistics() } else { Vec::new() }
}

pub(super) fn forget(dead: &Dead) {
    UNSAVED.lock().retain(|&body| !dead.has(body));
}

/// For fuzzing: whether the bytes decode as an entry of one of this module's kinds.
pub fn is_entry(kind: Kind, bytes: &'static [u8]) -> bool {
    match kind {
        Kind::Method => postcard::from_bytes::<Record>(bytes).is_ok(),
        Kind::Profile => postcard::from_bytes::<Profile>(bytes).is_ok(),
        Kind::Code => postcard::from_bytes::<(portable::Head, portable::Tables, CompiledCode)>(bytes).is_ok(),
        _ => false,
    }
}
