//! Class loaders: each one's identity, arena and namespace.

use std::sync::OnceLock;

use parking_lot::{Mutex, RwLock};
use rjvm_classfile::Access;
use rustc_hash::FxHashMap;

use super::module::{Module, ModuleData, Package};
use crate::exception::{Exception, Result, Thrown};
use crate::known::KnownField;
use crate::linking::{access, constraints};
use crate::metadata::{Arena, Class, Meta, MetaCell, Symbol};
use crate::objects::{Handle, Root, string};
use crate::threads::Thread;
use crate::unloading::Cohort;

/// Injected: the id of the VM's side of the loader.
static LOADER_ID: KnownField = KnownField::new("java/lang/ClassLoader", "vmLoader");
/// Injected: the keeper of its cohort.
static COHORT: KnownField = KnownField::new("java/lang/ClassLoader", "vmCohort");
static UNNAMED_MODULE: KnownField = KnownField::new("java/lang/ClassLoader", "unnamedModule");
static NAME_AND_ID: KnownField = KnownField::new("java/lang/ClassLoader", "nameAndId");
static PARENT: KnownField = KnownField::new("java/lang/ClassLoader", "parent");

static BOOT: OnceLock<Loader> = OnceLock::new();
static PERMANENT: Mutex<Vec<Loader>> = Mutex::new(Vec::new());

pub type Loader = Meta<LoaderData>;

pub struct LoaderData {
    pub(crate) arena_if_permanent: Arena,
    /// `None` if it is permanent.
    pub cohort: Option<Cohort>,
    /// The `ClassLoader`; the boot loader has none.
    object: Option<Root>,
    /// The classes that it has defined or been asked for, by name.
    namespace: RwLock<FxHashMap<Symbol, Class>>,
    /// Its permanent classes, hidden and array classes included.
    pub(crate) classes: Mutex<Vec<Class>>,
    pub(super) packages: RwLock<FxHashMap<Symbol, Package>>,
    unnamed_module: MetaCell<ModuleData>,
    /// The boot or the platform loader.
    pub is_privileged: bool,
    /// The boot, platform or application loader.
    is_built_in: bool,
}

impl LoaderData {
    fn new(arena: Arena, cohort: Option<Cohort>, object: Option<Root>, is_privileged: bool, is_built_in: bool) -> Self {
        Self {
            arena_if_permanent: arena,
            cohort,
            object,
            namespace: RwLock::default(),
            classes: Mutex::default(),
            packages: RwLock::default(),
            unnamed_module: MetaCell::empty(),
            is_privileged,
            is_built_in,
        }
    }
}

impl Loader {
    fn create(cohort: Option<Cohort>, object: Option<Root>, is_privileged: bool, is_built_in: bool) -> Loader {
        let (arena, data) = (Arena::new(), |arena| LoaderData::new(arena, cohort, object, is_privileged, is_built_in));
        let loader = match cohort {
            Some(cohort) => cohort.arena.add(data(arena)),
            None => arena.vacancy(0).fill(data(arena)),
        };
        loader.unnamed_module.set(Module::new(loader, None, None, true));
        loader
    }

    /// The platform or the application loader, before the JDK has made its object.
    pub(super) fn announce(thread: &mut Thread, is_platform: bool) -> Loader {
        let loader = Loader::create(None, Some(Root::new(thread, None)), is_platform, true);
        PERMANENT.lock().push(loader);
        loader
    }

    /// # Safety
    /// It is a loader of an image, with these classes, and nothing has used it since. The boot loader comes first.
    pub(crate) unsafe fn revive(self, classes: &[Class]) {
        // SAFETY: an arena is plain data, and the rest of what it owned was in the process that wrote the image.
        unsafe {
            self.overwrite(LoaderData::new(
                std::ptr::read(&self.arena_if_permanent),
                None,
                self.object,
                self.is_privileged,
                true,
            ))
        };
        self.unnamed_module.set(Module::new(self, None, None, true));
        self.classes.lock().extend(classes);
        let mut namespace = self.namespace.write();
        namespace.reserve(classes.len());
        namespace.extend(classes.iter().filter(|class| class.pool().is_some()).map(|&class| (class.name, class)));
        BOOT.get_or_init(|| self);
        PERMANENT.lock().push(self);
    }

    pub fn boot() -> Loader {
        *BOOT.get_or_init(|| {
            let loader = Loader::create(None, None, true, true);
            PERMANENT.lock().push(loader);
            loader
        })
    }

    /// The loader for a `ClassLoader`, or the boot loader for null.
    pub fn of(thread: &mut Thread, object: Option<Handle>) -> Loader {
        let Some(object) = object else { return Loader::boot() };
        // SAFETY: only this function writes the field.
        let existing = || unsafe { Loader::from_id(object.get(LOADER_ID.get())) };
        existing().unwrap_or_else(|| {
            let mut all = PERMANENT.lock();
            existing().unwrap_or_else(|| {
                let is = |name| object.class().loader.is_boot() && object.class().name.is(name);
                let is_platform = is("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
                let is_built_in = is_platform || is("jdk/internal/loader/ClassLoaders$AppClassLoader");
                let is_awaiting = |loader: &Loader| {
                    loader.is_privileged == is_platform && loader.object.is_some_and(|root| root.raw().is_none())
                };
                let announced = is_built_in.then(|| all.iter().copied().find(is_awaiting)).flatten();
                announced.and_then(|loader| loader.object).inspect(|root| root.set(thread, object));
                let loader = announced.unwrap_or_else(|| {
                    let cohort = if is_built_in { None } else { Cohort::create(thread) };
                    let (keeper, root) = (cohort.map(|it| it.handle(thread)), Root::held_by(thread, cohort, object));
                    object.set_object(thread, COHORT.get(), keeper);
                    let loader = Loader::create(cohort, Some(root), is_platform, is_built_in);
                    if cohort.is_none() { *all.push_mut(loader) } else { loader }
                });
                object.set(LOADER_ID.get(), loader.id());
                loader
            })
        })
    }

    /// The built-in loaders or, under `-Xnoclassgc`, all.
    pub fn permanent() -> Vec<Loader> {
        PERMANENT.lock().clone()
    }

    /// For what lives as long as the loader.
    pub fn arena(self) -> &'static Arena {
        self.cohort.map_or(&self.data().arena_if_permanent, |cohort| &cohort.data().arena)
    }

    pub fn is_boot(self) -> bool {
        self.object.is_none()
    }

    pub fn is_built_in(self) -> bool {
        self.is_built_in
    }

    pub fn object(self, thread: &mut Thread) -> Option<Handle> {
        self.object?.get(thread)
    }

    /// The classes that it has defined and that live as long as it does, with hidden and array classes.
    pub fn defined_classes(self) -> Vec<Class> {
        self.cohort.map_or_else(|| self.classes.lock().clone(), Cohort::classes)
    }

    /// The classes that it has defined or been asked for, without hidden and array classes.
    pub fn initiated_classes(self) -> Vec<Class> {
        self.namespace.read().values().copied().collect()
    }

    pub fn unnamed_module(self) -> Module {
        self.unnamed_module.get().expect("set when the loader is made")
    }

    pub(super) fn unnamed_module_object(self, thread: &mut Thread) -> Option<Handle> {
        self.object(thread)?.get_object(thread, UNNAMED_MODULE.get())
    }

    /// As error messages name it: `'app'`, or `a.Loader @1b6d3586`.
    pub fn describe(self, thread: &mut Thread) -> String {
        let Some(object) = self.object(thread) else { return "'bootstrap'".into() };
        let name = object.get_object(thread, NAME_AND_ID.get());
        name.map_or_else(|| object.class().to_string(), |name| string::to_string(thread, name))
    }

    /// Its parent, unless it is one of the three built-in loaders.
    pub(super) fn custom_parent(self, thread: &mut Thread) -> Option<Loader> {
        let object = self
            .object(thread)
            .filter(|object| !object.class().name.starts_with(b"jdk/internal/loader/ClassLoaders$"))?;
        let parent = object.get_object(thread, PARENT.get());
        Some(Loader::of(thread, parent))
    }

    /// A class that this loader has defined or been asked for. Never an array class.
    pub fn find_loaded(self, name: Symbol) -> Option<Class> {
        self.namespace.read().get(&name).copied()
    }

    /// As [`Loader::record`], for a name that has no constraint.
    pub(crate) fn record_unconstrained(self, class: Class) -> Class {
        *self.namespace.write().entry(class.name).or_insert(class)
    }

    /// Enters a class in the namespace, and returns the one that has the name now.
    pub(super) fn record(self, thread: &mut Thread, class: Class) -> Result<Class> {
        crate::cache::note_given(self, class);
        Cohort::depend(thread, self.cohort, class.cohort());
        constraints::admit(thread, self, class, || self.record_unconstrained(class))
    }

    /// The error for a second class of a name. `module` and `access` are that class's.
    pub(super) fn duplicate(self, thread: &mut Thread, name: Symbol, module: Module, access: Access) -> Thrown {
        let (loader, home) = (self.describe(thread), module.describe_lineage(thread));
        let (kind, name) = (access::kind_name(access), name.dotted());
        let message =
            format!("loader {loader} attempted duplicate {kind} definition for {name}. ({name} is in {home})");
        thread.throw(Exception::LinkageError, message)
    }
}

/// Of all loaders. One that the caller does not hold may be unloaded at the next safepoint.
pub fn all_classes() -> Vec<Class> {
    let permanent = Loader::permanent().into_iter().flat_map(Loader::defined_classes);
    permanent.chain(Cohort::all().into_iter().flat_map(Cohort::classes)).collect()
}

pub(super) fn package_name(class_name: &[u8]) -> &[u8] {
    &class_name[..class_name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

pub(super) fn package_of(class_name: Symbol) -> Symbol {
    Symbol::new(package_name(&class_name))
}
