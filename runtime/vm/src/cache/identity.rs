//! Naming a class across runs.
//!
//! A key lasts through edits of the class, so cached code says for itself which members it relies on. A class's
//! *lineage* covers the rest of what the compiler may know of it. No two loaded classes have the same key.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use parking_lot::RwLock;
use rjvm_classfile::Constant;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Key;
use crate::loading::Loader;
use crate::metadata::{Class, InitState, MetaCell, Pool, PoolData};
use crate::unloading::Dead;
use crate::vm;

/// Further classes with the same key are told apart by the first free number. Beyond this many, they have no key.
const MAX_TWINS: u32 = 256;

static CLASSES: RwLock<FxHashMap<Key, Class>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

static GIVEN: RwLock<FxHashMap<(Loader, Class), Moment>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

static CLOCK: AtomicU32 = AtomicU32::new(1);

/// A point in the order in which a run loads, links and initialises. That order is much the same in each run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub(crate) u32);

impl Moment {
    pub const NEVER: Moment = Moment(u32::MAX);

    pub fn now() -> Moment {
        Moment(CLOCK.load(Ordering::Relaxed))
    }

    /// Later than all before it.
    pub fn next() -> Moment {
        Moment(CLOCK.fetch_add(1, Ordering::Relaxed).wrapping_add(1))
    }
}

/// What the cache keeps in each class.
#[derive(Default)]
pub struct Identity {
    /// The second word is written last, and is 0 while there is no key.
    key: [AtomicU64; 2],
    lineage: AtomicU64,
    /// The class file that it was defined from.
    pool: MetaCell<PoolData>,
    loaded: AtomicU32,
    linked: AtomicU32,
    initialized: AtomicU32,
}

impl Class {
    pub fn key(self) -> Option<Key> {
        let [first, second] = &self.state.identity.key;
        Some(second.load(Ordering::Acquire)).filter(|&it| it != 0).map(|it| Key(first.load(Ordering::Relaxed), it))
    }

    /// Covers its flags, and the keys and lineages of its supertypes. Only for a class that has a key.
    pub(crate) fn lineage(self) -> u64 {
        self.state.identity.lineage.load(Ordering::Relaxed)
    }

    /// Gives a class its key, when it comes into use.
    pub(crate) fn identify(self) {
        let identity = &self.state.identity;
        identity.loaded.store(Moment::next().0, Ordering::Relaxed);
        self.pool().into_iter().for_each(|pool| identity.pool.set(pool));
        let Some((first, lineage)) = super::is_readable().then(|| self.key_and_lineage()).flatten() else { return };
        identity.lineage.store(lineage, Ordering::Relaxed);
        let mut classes = CLASSES.write();
        let mut keys = std::iter::once(first).chain((1..=MAX_TWINS).map(|twin| Key::of(&(first, twin))));
        let Some(key) = keys.find(|key| !classes.contains_key(key)) else { return };
        identity.key[0].store(key.0, Ordering::Relaxed);
        identity.key[1].store(key.1, Ordering::Release);
        classes.insert(key, self);
    }

    /// For a class of the boot image, which another run has loaded.
    pub(crate) fn identify_again(self) {
        self.identify();
        self.note_linked();
        self.note_initialized();
    }

    pub(crate) fn is_worth_saving(self) -> bool {
        super::takes_entries(self.cohort().is_some() || self.is_redefined())
    }

    /// An agent has given it other code. Its structure is still the same.
    pub(crate) fn is_redefined(self) -> bool {
        self.pool() != self.state.identity.pool.get()
    }

    pub(crate) fn note_linked(self) {
        self.state.identity.linked.store(Moment::next().0, Ordering::Relaxed);
    }

    pub(crate) fn linked_at(self) -> Moment {
        match self.init_state() {
            InitState::Loaded => Moment::NEVER,
            _ => Moment(self.state.identity.linked.load(Ordering::Relaxed)),
        }
    }

    pub(crate) fn note_initialized(self) {
        self.state.identity.initialized.store(Moment::next().0, Ordering::Relaxed);
    }

    pub(crate) fn loaded_at(self) -> Moment {
        Moment(self.state.identity.loaded.load(Ordering::Relaxed))
    }

    pub(crate) fn initialized_at(self) -> Moment {
        match self.is_initialized() {
            true => Moment(self.state.identity.initialized.load(Ordering::Relaxed)),
            false => Moment::NEVER,
        }
    }

    /// Whether it is as the JDK has it. Its key then covers its members, and those that it inherits.
    pub(crate) fn is_from_image(self) -> bool {
        self.innermost_element().pool().is_none_or(|pool| vm().image.holds(pool.bytes))
    }

    fn key_and_lineage(self) -> Option<(Key, u64)> {
        if let Some(component) = self.component {
            return Some((Key::of(&('[', component.key()?)), component.lineage()));
        }
        let supertypes = || self.superclass.iter().chain(self.interfaces.as_slice());
        let above = supertypes().map(|supertype| Some((supertype.key()?, supertype.lineage())));
        let above: SmallVec<[(Key, u64); 4]> = above.collect::<Option<_>>()?;
        let flags = [self.loader.is_boot(), self.is_privileged, self.is_hidden, self.needs_verification];
        // Overriding depends on packages.
        let neighbours: SmallVec<[bool; 8]> = self.ancestry().map(|above| above.same_package(self)).collect();
        let lineage = Key::of(&(above, neighbours, flags, self.access.0, self.is_record())).half();
        let key = match self.pool() {
            Some(pool) if self.is_from_image() => {
                // `--patch-module` may have replaced a supertype.
                let all = self.ancestry().chain(self.all_interfaces.as_slice().iter().copied());
                let is_patched = !supertypes().all(|supertype| supertype.is_from_image());
                let files = is_patched.then(|| all.filter_map(|it| Some(it.pool()?.digest)).collect::<Vec<_>>());
                Key::of(&(pool.digest, lineage, files, self.has_finalizer))
            }
            Some(pool) if self.is_generated() => Key::of(&(key_without_counters(pool), flags)),
            _ => Key::of(&(self.name.bytes(), flags)),
        };
        Some((key, lineage))
    }

    /// Its name may have a counter in it.
    fn is_generated(self) -> bool {
        self.is_hidden
            || !self.loader.is_built_in() && self.name[self.package.len()..].iter().any(u8::is_ascii_digit)
            || self.superclass.is_some_and(|superclass| superclass.name.is("java/lang/reflect/Proxy"))
    }
}

/// Names the very bytes of a class file.
pub(crate) fn digest_of(file: &[u8]) -> Key {
    if vm().image.holds(file) { Key::of(&(vm().image.offset_of(file), file.len())) } else { Key::of_bytes(file) }
}

/// The class that has this key in this run.
pub fn class_with(key: Key) -> Option<Class> {
    CLASSES.read().get(&key).copied().filter(|class| !class.is_unloaded())
}

/// The loader has answered with a class of another.
pub(crate) fn note_given(loader: Loader, class: Class) {
    if loader != class.loader && !loader.is_built_in() && super::is_writable() {
        GIVEN.write().entry((loader, class)).or_insert_with(Moment::next);
    }
}

/// From when on the loader need not have been asked for this class.
pub(crate) fn first_given(loader: Loader, class: Class) -> Moment {
    let is_at_once = loader == class.loader || loader.is_built_in() || class.is_primitive();
    if is_at_once { class.loaded_at() } else { GIVEN.read().get(&(loader, class)).copied().unwrap_or(Moment::NEVER) }
}

/// Leaves out the digits in the names of classes. Cached code checks what each name resolves to in any case.
fn key_without_counters(pool: Pool) -> Key {
    let constants = pool.constants();
    let names = (1..constants.len() as u16).filter_map(|index| match constants.get(index) {
        Constant::Class(name) => Some(constants.utf8(name)).filter(|name| name.iter().any(u8::is_ascii_digit)),
        _ => None,
    });
    let mut spans: SmallVec<[(usize, usize); 8]> =
        names.map(|name| (name.as_ptr() as usize - pool.bytes.as_ptr() as usize, name.len())).collect();
    spans.sort_unstable();
    spans.dedup();
    let (mut text, mut next) = (Vec::with_capacity(pool.bytes.len()), 0);
    for (start, length) in spans {
        // The text's length comes before it. No text has a zero byte.
        text.extend_from_slice(&pool.bytes[next..start - size_of::<u16>()]);
        text.extend(pool.bytes[start..][..length].iter().filter(|byte| !byte.is_ascii_digit()).chain(&[0]));
        next = start + length;
    }
    text.extend_from_slice(&pool.bytes[next..]);
    // A method may share the text of its name with a class.
    pool.class.methods.iter().for_each(|method| text.extend(method.name.iter().chain(&[0])));
    Key::of_bytes(&text)
}

/// A class that is loaded again then gets the same key, and finds the same code.
pub(crate) fn forget(dead: &Dead) {
    dead.classes.iter().filter_map(|class| class.key()).for_each(|key| _ = CLASSES.write().remove(&key));
    GIVEN.write().retain(|&(loader, class), _| !dead.has(loader) && !dead.has(class));
}
