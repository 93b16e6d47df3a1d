//! Giving loaded classes new versions.
//!
//! A class and its members keep their ids, so whatever has linked to them stays right. The class gets a new [`Pool`],
//! and each method whose code differs gets a new body at its next call. Frames of the old body run to their end.

use std::sync::atomic::Ordering;

use parking_lot::{Condvar, Mutex};
use rjvm_classfile::{ClassFile, Code, FormatError, ParseOptions};
use rustc_hash::{FxHashMap, FxHashSet};

use super::compatibility::{self, Mismatch};
use super::transformation::{self, Subject, Transformed};
use super::versions;
use crate::exception::Thrown;
use crate::known::{self, KnownField};
use crate::linking::verification;
use crate::loading;
use crate::metadata::{Class, Method, Pool};
use crate::options::Verify;
use crate::threads::Thread;
use crate::{compiled, vm};

/// Reflection drops what it has cached of a class when this changes.
static REDEFINED_COUNT: KnownField = KnownField::new("java/lang/Class", "classRedefinedCount");

/// The classes that are being redefined, each with the id of the thread that is at it.
static CLAIMS: Mutex<Vec<(Class, u64)>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// Why no class was changed.
#[derive(Debug)]
pub enum Refusal {
    Unmodifiable,
    /// The VM calls no constructor of `Object`, so that must stay empty.
    ObjectConstructor,
    Format(FormatError),
    Mismatch(Mismatch),
    /// Linking the old version or verifying the new one has thrown.
    Thrown(Thrown),
}

impl From<Thrown> for Refusal {
    fn from(thrown: Thrown) -> Self {
        Self::Thrown(thrown)
    }
}

pub fn is_modifiable(class: Class) -> bool {
    let is_continuation = class.loader.is_boot() && class.name.is("jdk/internal/vm/Continuation");
    class.pool().is_some() && !class.is_hidden && !is_continuation
}

/// Gives all of the classes new versions at one moment, or none of them. One without bytes is retransformed.
pub fn redefine(thread: &mut Thread, definitions: &[(Class, Option<&[u8]>)]) -> Result<(), Refusal> {
    let classes: FxHashSet<Class> = definitions.iter().map(|&(class, _)| class).collect();
    if !classes.iter().all(|&class| is_modifiable(class)) {
        return Err(Refusal::Unmodifiable);
    }
    let _claim = Claim::new(thread, &classes);
    thread.scope(|thread| replace(thread, definitions))
}

/// The scope keeps the new versions until their classes do.
fn replace(thread: &mut Thread, definitions: &[(Class, Option<&[u8]>)]) -> Result<(), Refusal> {
    let mut prepared = Vec::with_capacity(definitions.len());
    for &(class, bytes) in definitions {
        let (pool, transformed) = thread.scope(|thread| prepare(thread, class, bytes))?;
        pool.anchor(thread);
        prepared.push((pool, transformed));
    }
    // Of two versions of one class, the later counts.
    let mut pools: FxHashMap<Class, Pool> = prepared.iter().map(|&(pool, _)| (pool.class, pool)).collect();
    pools.retain(|class, pool| class.pool() != Some(*pool));
    if !pools.is_empty() {
        compiled::without_compiler(thread, |thread| thread.stop_the_world(|_| commit(&pools)));
    }
    pools.keys().for_each(|&class| versions::keep_those_in_use(thread, class));
    prepared.into_iter().for_each(|(pool, transformed)| transformed.note_adopted(pool.class));
    Ok(())
}

/// Keeps other threads from redefining some classes, so that the last version is made by the latest transformers.
struct Claim {
    thread: u64,
    count: usize,
}

impl Claim {
    fn new(thread: &mut Thread, classes: &FxHashSet<Class>) -> Self {
        let id = thread.id;
        thread.blocking(|| {
            let mut claims = CLAIMS.lock();
            RELEASED.wait_while(&mut claims, |claims| {
                claims.iter().any(|(class, owner)| *owner != id && classes.contains(class))
            });
            claims.extend(classes.iter().map(|&class| (class, id)));
        });
        Self { thread: id, count: classes.len() }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claims = CLAIMS.lock();
        // A transformer may itself redefine classes, so the thread's older claims stay.
        let mut older = claims.iter().filter(|&&(_, owner)| owner == self.thread).count() - self.count;
        claims.retain(|&(_, owner)| owner != self.thread || older.checked_sub(1).map(|rest| older = rest).is_some());
        RELEASED.notify_all();
    }
}

/// The class's next version, checked but not yet in use. It is the current one if the bytes are the same.
fn prepare<'a>(thread: &mut Thread, class: Class, bytes: Option<&'a [u8]>) -> Result<(Pool, Transformed<'a>), Refusal> {
    let protection_domain = class.protection_domain(thread);
    let subject = Subject { loader: class.loader, name: Some(class.name), protection_domain, redefined: Some(class) };
    let transformed = match bytes {
        Some(bytes) => Transformed::new(thread, &subject, bytes),
        None => Transformed::again(thread, &subject, class),
    };
    let current = thread.version_of(class).expect("a modifiable class has a class file");
    if current.bytes == &*transformed.bytes {
        return Ok((current, transformed));
    }
    let options = ParseOptions {
        check_format: true,
        max_major: crate::release::max_class_version(),
        enable_preview: vm().options.enable_preview || class.is_privileged,
    };
    let file = ClassFile::parse(&transformed.bytes, options).map_err(Refusal::Format)?;
    let methods = compatibility::match_methods(&ClassFile::with_pool(current.first().constants()), &file)
        .map_err(Refusal::Mismatch)?;
    if known::OBJECT.is(class) && !has_empty_constructor(&file) {
        return Err(Refusal::ObjectConstructor);
    }
    thread.make_metadata_room(class.loader, file.bytes.len())?;
    class.link(thread)?;
    let pool = versions::create(thread, current, &file, &methods);
    if vm().options.verify != Verify::None {
        verification::verify_version(thread, pool)?;
    }
    transformation::let_read_agents(thread, class.module)?;
    Ok((pool, transformed))
}

fn has_empty_constructor(file: &ClassFile<'_>) -> bool {
    let mut constructors = file.methods.iter().filter(|method| file.pool().utf8(method.name) == b"<init>");
    constructors.all(|method| file.member_attributes(method).code().is_some_and(|code| code.bytecode.len() == 1))
}

/// The methods whose bodies will not do for the new version. Most transformers leave most methods as they were.
fn changed_methods(new: Pool) -> impl Iterator<Item = Method> {
    let (file, mut verdicts) = (ClassFile::with_pool(new.constants()), FxHashMap::default());
    new.class.methods.ids().filter(move |&method| {
        let old = method.existing_body().map_or(method.pool(), |body| body.pool);
        let code_in = |pool: Pool| Some((Code::new(method.code_in(pool)?), pool.constants()));
        let Some((before, after)) = code_in(old).zip(code_in(new)) else { return false };
        let keeps_indices = || compatibility::keeps_indices(&ClassFile::with_pool(old.constants()), &file);
        !compatibility::is_same_code(before, after) || !*verdicts.entry(old).or_insert_with(keeps_indices)
    })
}

/// The world is stopped, and nothing is being compiled.
fn commit(pools: &FxHashMap<Class, Pool>) {
    let changed: FxHashSet<Method> = pools.values().flat_map(|&pool| changed_methods(pool)).collect();
    compiled::drop_code_of(&changed, |class| pools.contains_key(&class));
    for method in changed {
        method.note_rewritten();
        method.current_body.clear();
    }
    for (&class, &pool) in pools {
        class.state.pool.set(pool);
        class.state.modifiers.store(0, Ordering::Relaxed);
    }
    let mut affected: Vec<Class> = pools.keys().copied().collect();
    if affected.iter().any(|class| class.has_subclass() || class.is_interface()) {
        let inherits = |class: Class| {
            class.ancestry().chain(class.all_interfaces.iter().copied()).any(|above| pools.contains_key(&above))
        };
        affected = loading::all_classes().into_iter().filter(|&class| inherits(class)).collect();
    }
    for mirror in affected.into_iter().map(Class::mirror) {
        mirror.set(REDEFINED_COUNT.get(), mirror.get::<i32>(REDEFINED_COUNT.get()).wrapping_add(1));
    }
}
