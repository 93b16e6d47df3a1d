//! Modules as access control needs them: who reads whom, and which packages are exported (JVMS 5.3.6).

mod announcement;
mod record;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

pub(crate) use self::announcement::{Announcement, Announcements};
pub use self::record::ModuleRecord;
use super::Loader;
use crate::exception::{Exception, Result};
use crate::known::KnownField;
use crate::metadata::{Class, Meta, Symbol};
use crate::objects::{Handle, Root, mirror};
use crate::threads::Thread;
use crate::unloading::Dead;

/// Injected: the id of the VM's side of a named module.
static MODULE_ID: KnownField = KnownField::new("java/lang/Module", "vmModule");
static LOADER: KnownField = KnownField::new("java/lang/Module", "loader");

static JAVA_BASE: OnceLock<Module> = OnceLock::new();
static DEFINED: Mutex<Vec<Module>> = Mutex::new(Vec::new());
static BOOT_LAYER: OnceLock<FxHashSet<Module>> = OnceLock::new();

pub type Module = Meta<ModuleData>;

pub struct ModuleData {
    /// `None` for a loader's unnamed module.
    pub name: Option<Symbol>,
    pub version: Option<Symbol>,
    pub loader: Loader,
    is_open: bool,
    object: OnceLock<Root>,
    reads: RwLock<FxHashSet<Module>>,
    reads_all_unnamed: AtomicBool,
}

/// A package of a named module.
pub(super) struct Package {
    module: Module,
    audience: Vec<Audience>,
}

/// Who may use an exported package, or whom a module reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Everyone,
    AllUnnamed,
    Only(Module),
}

/// The arguments of `Module.defineModule0`.
pub struct Descriptor {
    pub name: Symbol,
    pub version: Option<Symbol>,
    pub is_open: bool,
    /// With slashes.
    pub packages: Vec<Symbol>,
}

impl Module {
    pub(super) fn new(loader: Loader, name: Option<Symbol>, version: Option<Symbol>, is_open: bool) -> Module {
        loader.arena().add(ModuleData::new(loader, name, version, is_open))
    }

    /// In the order of their definition.
    pub fn all_named() -> Vec<Module> {
        DEFINED.lock().clone()
    }

    /// The module system has started. Modules that come later belong to this run alone.
    pub fn close_boot_layer() {
        BOOT_LAYER.get_or_init(|| Module::all_named().into_iter().collect());
    }

    pub fn is_in_boot_layer(self) -> bool {
        BOOT_LAYER.get().is_some_and(|modules| modules.contains(&self))
    }

    /// It exists before the JDK defines it, since the first classes belong to it.
    pub fn java_base() -> Module {
        *JAVA_BASE.get_or_init(|| Module::new(Loader::boot(), Some(Symbol::new("java.base")), None, false))
    }

    /// The module that a `java.lang.Module` stands for.
    pub fn of(thread: &mut Thread, object: Handle) -> Module {
        // SAFETY: only `define` writes the field.
        unsafe { Module::from_id(object.get(MODULE_ID.get())) }
            .unwrap_or_else(|| loader_of(thread, object).unnamed_module())
    }

    pub fn define(thread: &mut Thread, object: Handle, descriptor: Descriptor) -> Result<()> {
        let Descriptor { name, version, is_open, packages } = descriptor;
        let loader = loader_of(thread, object);
        let announced =
            Module::announced_as(name).filter(|module| module.loader == loader && module.object.get().is_none());
        let module = announced.unwrap_or_else(|| Module::new(loader, Some(name), version, is_open));
        if !loader.is_boot() {
            check_unused(thread, module, &packages)?;
        }
        let mut known = loader.packages.write();
        if let Some((package, owner)) = packages.iter().find_map(|package| Some((package, known.get(package)?.module)))
        {
            drop(known);
            let package = package.dotted();
            let message = format!(
                "Package {package} for module {name} is already in another module, {owner}, defined to the class loader"
            );
            return Err(thread.throw(Exception::IllegalStateException, message));
        }
        known.extend(packages.into_iter().map(|package| (package, Package { module, audience: Vec::new() })));
        drop(known);
        object.set(MODULE_ID.get(), module.id());
        module.set_object(thread, object);
        DEFINED.lock().push(module);
        if announced.is_some() {
            let own = loader.defined_classes().into_iter().filter(|class| class.module == module);
            own.for_each(|class| thread.scope(|thread| mirror::set_owners(thread, class)));
        }
        Ok(())
    }

    pub fn set_object(self, thread: &mut Thread, object: Handle) {
        self.object.get_or_init(|| Root::held_by(thread, self.loader.cohort, object));
    }

    /// Its `java.lang.Module`; `None` early in the boot.
    pub fn object(self, thread: &mut Thread) -> Option<Handle> {
        match self.object.get() {
            Some(root) => root.get(thread),
            None => self.loader.unnamed_module_object(thread),
        }
    }

    /// Makes it read `other`, or every unnamed module.
    pub fn add_reads(self, other: Option<Module>) {
        match other {
            Some(other) => _ = self.reads.write().insert(other),
            None => self.reads_all_unnamed.store(true, Ordering::Release),
        }
    }

    /// Says whether the package is this module's.
    pub fn add_exports(self, package: Symbol, audience: Audience) -> bool {
        let mut packages = self.loader.packages.write();
        let Some(entry) = packages.get_mut(&package).filter(|entry| entry.module == self) else { return false };
        if !entry.audience.contains(&audience) {
            entry.audience.push(audience);
        }
        true
    }

    pub fn reads(self, other: Module) -> bool {
        self == other
            || self.name.is_none()
            || other == Module::java_base()
            || (other.name.is_none() && self.reads_all_unnamed.load(Ordering::Acquire))
            || self.reads.read().contains(&other)
    }

    pub fn exports(self, package: Symbol, to: Module) -> bool {
        let admits = |audience: &Audience| match *audience {
            Audience::Everyone => true,
            Audience::AllUnnamed => to.name.is_none(),
            Audience::Only(module) => module == to,
        };
        self == to
            || self.is_open
            || self.loader.packages.read().get(&package).is_some_and(|entry| entry.audience.iter().any(admits))
    }
}

pub(super) fn forget(dead: &Dead) {
    DEFINED.lock().retain(|&module| !dead.has(module));
    let modules = Module::all_named();
    modules.iter().for_each(|module| module.reads.write().retain(|&read| !dead.has(read)));
    for loader in modules.iter().map(|module| module.loader).collect::<FxHashSet<_>>() {
        for package in loader.packages.write().values_mut() {
            package.audience.retain(|audience| !matches!(*audience, Audience::Only(module) if dead.has(module)));
        }
    }
}

/// A package that already has classes cannot move to a new module.
fn check_unused(thread: &mut Thread, module: Module, packages: &[Symbol]) -> Result<()> {
    let is_unnamed = |class: &Class| class.module.name.is_none();
    let used: FxHashSet<Symbol> =
        module.loader.defined_classes().into_iter().filter(is_unnamed).map(|class| class.package).collect();
    let Some(package) = packages.iter().find(|package| used.contains(package)).map(|package| package.dotted()) else {
        return Ok(());
    };
    let message =
        format!("Package {package} for module {module} is already in the unnamed module defined to the class loader");
    Err(thread.throw(Exception::IllegalStateException, message))
}

fn loader_of(thread: &mut Thread, module: Handle) -> Loader {
    let object = module.get_object(thread, LOADER.get());
    Loader::of(thread, object)
}

impl Loader {
    pub(crate) fn module_of_class(self, name: Symbol) -> Module {
        self.module_of(*Symbol::lease(super::loader::package_name(&name)))
    }

    /// The module that this loader's classes in `package` belong to.
    pub fn module_of(self, package: Symbol) -> Module {
        match self.named_module_of(package) {
            Some(module) => module,
            None if self.is_boot() && Module::java_base().object.get().is_none() => Module::java_base(),
            None => self.unnamed_module(),
        }
    }

    pub(super) fn named_module_of(self, package: Symbol) -> Option<Module> {
        self.packages.read().get(&package).map(|entry| entry.module)
    }
}

impl Module {
    /// As error messages place a class: `module java.base of loader 'bootstrap'`.
    pub fn describe(self, thread: &mut Thread) -> String {
        let loader = self.loader.describe(thread);
        match (self.name, self.version.filter(|_| !self.is_jdk())) {
            (Some(name), Some(version)) => format!("module {name}@{version} of loader {loader}"),
            (Some(name), None) => format!("module {name} of loader {loader}"),
            (None, _) => format!("unnamed module of loader {loader}"),
        }
    }

    /// The same, with the parent of a loader that is not built in.
    pub(crate) fn describe_lineage(self, thread: &mut Thread) -> String {
        let parent =
            self.loader.custom_parent(thread).map(|parent| format!(", parent loader {}", parent.describe(thread)));
        self.describe(thread) + &parent.unwrap_or_default()
    }
}

impl Class {
    /// Where two classes are, for the end of an error message about them.
    pub fn describe_homes(self, thread: &mut Thread, other: Class) -> String {
        let home = self.module.describe(thread);
        if self.module == other.module {
            format!("{self} and {other} are in {home}")
        } else {
            format!("{self} is in {home}; {other} is in {}", other.module.describe(thread))
        }
    }
}

impl ModuleData {
    fn new(loader: Loader, name: Option<Symbol>, version: Option<Symbol>, is_open: bool) -> Self {
        let (object, reads, reads_all_unnamed) = Default::default();
        Self { name, version, loader, is_open, object, reads, reads_all_unnamed }
    }

    fn is_jdk(&self) -> bool {
        self.name.is_some_and(|name| name.starts_with(b"java.") || name.starts_with(b"jdk."))
    }
}

impl std::fmt::Display for ModuleData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.name {
            Some(name) => name.fmt(f),
            None => f.write_str("unnamed module"),
        }
    }
}
