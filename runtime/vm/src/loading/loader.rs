//! Class loaders: each one's arena and namespace, and asking it for a class.

use std::sync::OnceLock;

use parking_lot::{Mutex, RwLock};
use rjvm_classfile::{Access, BasicType};
use rustc_hash::FxHashMap;

use super::module::{Module, ModuleData, Package};
use super::{Definition, primitive_class};
use crate::exception::{Exception, Result, Thrown};
use crate::known::{KnownField, KnownMethod};
use crate::linking::{access, constraints};
use crate::metadata::{Arena, Class, Meta, MetaCell, Symbol};
use crate::objects::{Handle, Root, string};
use crate::threads::{Thread, monitor};
use crate::unloading::Cohort;
use crate::vm;

/// Injected: the id of the VM's side of the loader.
static LOADER_ID: KnownField = KnownField::new("java/lang/ClassLoader", "vmLoader");
/// Injected: the keeper of its cohort.
static COHORT: KnownField = KnownField::new("java/lang/ClassLoader", "vmCohort");
static UNNAMED_MODULE: KnownField = KnownField::new("java/lang/ClassLoader", "unnamedModule");
static PARALLEL_LOCKS: KnownField = KnownField::new("java/lang/ClassLoader", "parallelLockMap");
static NAME_AND_ID: KnownField = KnownField::new("java/lang/ClassLoader", "nameAndId");
static PARENT: KnownField = KnownField::new("java/lang/ClassLoader", "parent");
static LOAD_CLASS: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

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

    /// A loader that is not parallel capable counts on being locked while the VM loads or defines a class with it.
    pub(super) fn with_lock<T>(self, thread: &mut Thread, body: impl FnOnce(&mut Thread) -> T) -> T {
        match self.object(thread).filter(|object| object.get_object(thread, PARALLEL_LOCKS.get()).is_none()) {
            Some(object) => monitor::synchronized(thread, object, body),
            None => body(thread),
        }
    }

    /// Loads a class or an array class. `None` if there is none, which a Java loader says by throwing
    /// `ClassNotFoundException` instead.
    pub fn load(self, thread: &mut Thread, name: Symbol) -> Result<Option<Class>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        if name.starts_with(b"[") {
            return self.load_array(thread, name.bytes());
        }
        if thread.requests.defining.contains(&(self, name)) {
            return Err(thread.throw(Exception::ClassCircularityError, name));
        }
        thread.scope(|thread| match self.object(thread) {
            Some(object) => self.ask(thread, object, name),
            None if self.is_boot() => self.load_from_image(thread, name),
            None => match Module::announced_with(package_of(name)).loader {
                owner if owner == self => self.load_from_image(thread, name),
                owner => owner.load(thread, name),
            },
        })
    }

    fn load_array(self, thread: &mut Thread, descriptor: &[u8]) -> Result<Option<Class>> {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &descriptor[dimensions..] {
            _ if dimensions > 255 => None,
            [b'L', name @ .., b';'] if !name.starts_with(b"[") => self.load(thread, *Symbol::lease(name))?,
            &[letter] => {
                BasicType::PRIMITIVES.into_iter().find(|type_| type_.descriptor_char() == letter).map(primitive_class)
            }
            _ => None,
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(thread))).transpose()
    }

    fn ask(self, thread: &mut Thread, object: Handle, name: Symbol) -> Result<Option<Class>> {
        self.with_lock(thread, |thread| {
            let mut answer = self.find_loaded(name);
            if answer.is_none() {
                answer = self.load_built_in(thread, name)?;
            }
            if answer.is_none() {
                let dotted = string::from_internal_name(thread, &name)?;
                answer = LOAD_CLASS.call(thread, &[object.into(), dotted.into()])?.object().map(Class::from_mirror);
            }
            match answer.filter(|class| class.name == name && !class.is_primitive() && !class.is_hidden) {
                Some(class) if class.loader != self && self.record(thread, class)? != class => {
                    Err(self.duplicate(thread, name, class.module, class.access))
                }
                answer => Ok(answer),
            }
        })
    }

    fn load_from_image(self, thread: &mut Thread, name: Symbol) -> Result<Option<Class>> {
        let module = self.module_of_class(name).name;
        if let Some(class) = vm().boot_path.load(thread, module, name)? {
            return Ok(Some(class));
        }
        let Some(bytes) = module.and_then(|module| vm().image.class(&module, &name)) else { return Ok(None) };
        self.define_from_image(thread, bytes, Definition { name: Some(name), ..Definition::default() }).map(Some)
    }

    /// Loads a class as resolution does: a missing one is a `NoClassDefFoundError`.
    pub fn resolve(self, thread: &mut Thread, name: Symbol) -> Result<Class> {
        match self.load(thread, name) {
            Ok(Some(class)) => Ok(class),
            Ok(None) => Err(thread.throw(Exception::NoClassDefFoundError, name)),
            Err(thrown) => Err(thread.scope(|thread| match thread.catch(thrown) {
                cause if Exception::ClassNotFoundException.matches(cause) => {
                    thread.throw_caused(Exception::NoClassDefFoundError, name, cause)
                }
                other => thread.throw_object(other),
            })),
        }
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
