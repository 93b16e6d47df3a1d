//! A shortcut through the platform and application loaders: the VM finds and defines what their Java code would.
//!
//! The JDK still opens each entry of the class path, and makes each package and protection domain. Whatever is unusual,
//! missing or wrong is left to it, so errors come with its messages and its stack traces.

mod jar;
mod source;

use std::sync::OnceLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::loader::package_of;
use super::request::has_security_manager;
use super::{Loader, Module};
use crate::exception::{Exception, Result};
use crate::known::{KnownField, KnownMethod};
use crate::metadata::{Class, Symbol};
use crate::objects::{Handle, string};
use crate::threads::{Thread, monitor};
use crate::{agents, stack};
use source::{Search, Source};

const BUILT_IN_LOADER: &str = "jdk/internal/loader/BuiltinClassLoader";

static INIT_LEVEL: KnownField = KnownField::new("jdk/internal/misc/VM", "initLevel");
static PLATFORM_LOADER: KnownField = KnownField::new("jdk/internal/loader/ClassLoaders", "PLATFORM_LOADER");
static APP_LOADER: KnownField = KnownField::new("jdk/internal/loader/ClassLoaders", "APP_LOADER");
static CLASS_PATH: KnownField = KnownField::new(BUILT_IN_LOADER, "ucp");
static OPEN_ENTRY: KnownMethod =
    KnownMethod::new("jdk/internal/loader/URLClassPath", "getLoader", "(I)Ljdk/internal/loader/URLClassPath$Loader;");
static LOCK_FOR_NAME: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "getClassLoadingLock", "(Ljava/lang/String;)Ljava/lang/Object;");

/// The value of `VM.initLevel` once the module system is up.
const MODULES_INITIALIZED: i32 = 2;

static LOADERS: OnceLock<Loaders> = OnceLock::new();

struct Loaders {
    platform: Loader,
    app: Loader,
    /// The entries that the JDK has opened, in its order.
    class_path: RwLock<Vec<&'static Source>>,
    modules: RwLock<FxHashMap<Module, &'static Source>>,
}

/// A thread's use of the shortcut.
#[derive(Default)]
pub(super) struct Attempts {
    /// More than one are under way while supertypes load.
    depth: usize,
    /// The names that the last attempt left to the JDK, which will come asking for them again. They may have
    /// been freed, and are only compared.
    declined: Vec<Symbol>,
}

impl Loader {
    /// What `loadClass` would return. `None` leaves the name to it, as does any loader that is not built in.
    pub(super) fn load_built_in(self, thread: &mut Thread, name: Symbol) -> Result<Option<Class>> {
        let Some(loaders) = self.among_built_in(thread) else { return Ok(None) };
        let attempts = &mut thread.requests.attempts;
        if attempts.declined.contains(&name) || !is_plain(&name) {
            return Ok(None);
        }
        let is_outermost = attempts.depth == 0;
        if is_outermost {
            attempts.declined.clear();
        }
        attempts.depth += 1;
        let found = thread.scope(|thread| loaders.load(thread, self, name));
        thread.requests.attempts.depth -= 1;
        if !matches!(found, Ok(Some(_))) {
            thread.requests.attempts.declined.push(name);
        }
        found.or_else(|thrown| match thread.catch(thrown) {
            failure if is_outermost && would_recur(failure) => Ok(None),
            failure => Err(thread.throw_object(failure)),
        })
    }

    /// The loaded class that this loader would give for the name, if no program could tell that it was not asked.
    pub fn find_quietly(self, name: Symbol) -> Option<Class> {
        self.find_loaded(name).or_else(|| {
            let boot = Some(Loader::boot()).filter(|_| self.is_built_in())?;
            let others = LOADERS.get().filter(|_| self != boot).into_iter().flat_map(|it| [it.platform, it.app]);
            let class = std::iter::once(boot).chain(others).find_map(|loader| loader.find_loaded(name))?;
            // A module that was defined later, such as a proxy's, is known only to its own loader and that one's children.
            (class.module.is_in_boot_layer() || class.loader == boot && class.module.name.is_some()).then_some(class)
        })
    }

    /// As `ClassLoader.findLoadedClass`. When a built-in loader asks that as the first step of loading, the rest is done too.
    pub fn find_loaded_for_java(self, thread: &mut Thread, name: &[u8]) -> Result<Option<Class>> {
        if let Some(class) = Symbol::existing(name).and_then(|name| self.find_loaded(name)) {
            return Ok(Some(class));
        }
        let caller = |thread: &Thread| {
            let mut own = [&b"findLoadedClass0"[..], b"findLoadedClass"].into_iter();
            stack::find_map(thread, |frame| (own.next() != Some(frame.method().name.bytes())).then(|| frame.method()))
        };
        let is_loading = self.among_built_in(thread).is_some()
            && caller(thread).is_some_and(|it| it.name.is("loadClassOrNull") && CLASS_PATH.class().is(it.class));
        if is_loading { self.load_built_in(thread, *Symbol::lease(name)) } else { Ok(None) }
    }

    /// A security manager is asked about each file, and an agent may have changed the loaders' own code.
    fn among_built_in(self, thread: &mut Thread) -> Option<&'static Loaders> {
        if !self.is_built_in() || self.is_boot() || has_security_manager() || agents::are_present() {
            return None;
        }
        LOADERS.get().or_else(|| Loaders::discover(thread))
    }
}

/// Does for the platform and application loaders' classes of a boot image what their Java code would have done. The
/// module system has just started.
pub(crate) fn admit_preloaded(thread: &mut Thread) -> Result<()> {
    let others = Loader::permanent().into_iter().filter(|loader| !loader.is_boot());
    others.flat_map(Loader::defined_classes).filter(|class| !class.is_array()).try_for_each(|class| {
        thread.scope(|thread| {
            if class.protection_domain(thread).is_some() {
                return Ok(());
            }
            let loaders = LOADERS.get().or_else(|| Loaders::discover(thread)).expect("the module system has started");
            let dotted = |thread: &mut Thread| string::from_internal_name(thread, &class.name);
            loaders.module_source(thread, class.module, dotted)?.admit(thread, class)
        })
    })
}

/// Whether the name means the same as a path, a URL and a name in a jar.
fn is_plain(name: &[u8]) -> bool {
    let is_plain_byte = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'-');
    name.split(|&byte| byte == b'/').all(|part| !part.is_empty() && part.iter().all(is_plain_byte))
}

/// Whether the JDK's own attempt would meet the failure too, unlike a lack of memory or a thread's being stopped.
fn would_recur(failure: Handle) -> bool {
    Exception::LinkageError.matches(failure) || failure.class().extends("java/lang/Exception")
}

impl Loaders {
    #[cold]
    fn discover(thread: &mut Thread) -> Option<&'static Loaders> {
        if INIT_LEVEL.class().if_loaded()?.mirror().get::<i32>(INIT_LEVEL.get()) < MODULES_INITIALIZED {
            return None;
        }
        let [platform, app] = [&PLATFORM_LOADER, &APP_LOADER].map(|field| {
            let object = field.class().loaded().mirror().get_object(thread, field.get());
            Loader::of(thread, object)
        });
        Some(LOADERS.get_or_init(|| Loaders {
            platform,
            app,
            class_path: RwLock::default(),
            modules: RwLock::default(),
        }))
    }

    fn load(&self, thread: &mut Thread, asked: Loader, name: Symbol) -> Result<Option<Class>> {
        let (boot, package) = (Loader::boot(), package_of(name));
        match self.module_with(package) {
            Some(module) if module.loader == boot => boot.load(thread, name),
            // A later one, such as a proxy's, is not known to the other loaders.
            Some(module) if module.loader != asked && !module.is_in_boot_layer() => Ok(None),
            Some(module) => with_name_locked(thread, module.loader, name, |thread, dotted| {
                Ok(self.module_source(thread, module, |_| Ok(dotted))?.load(thread, name, package, dotted)?.class())
            }),
            None => match self.platform.find_loaded(name).map_or_else(|| boot.load(thread, name), |it| Ok(Some(it)))? {
                None if asked == self.app => with_name_locked(thread, asked, name, |thread, dotted| {
                    self.search_class_path(thread, name, package, dotted)
                }),
                inherited => Ok(inherited),
            },
        }
    }

    /// Each of the loaders sends such a package straight to its module's loader.
    fn module_with(&self, package: Symbol) -> Option<Module> {
        [Loader::boot(), self.app, self.platform].into_iter().find_map(|loader| loader.named_module_of(package))
    }

    /// `dotted` gives the name of a class in it.
    fn module_source(
        &self,
        thread: &mut Thread,
        module: Module,
        dotted: impl FnOnce(&mut Thread) -> Result<Handle>,
    ) -> Result<&'static Source> {
        if let Some(&source) = self.modules.read().get(&module) {
            return Ok(source);
        }
        let dotted = dotted(thread)?;
        let source = Source::of_module(thread, module, dotted)?;
        Ok(*self.modules.write().entry(module).or_insert_with(|| Box::leak(Box::new(source))))
    }

    fn search_class_path(
        &self,
        thread: &mut Thread,
        name: Symbol,
        package: Symbol,
        dotted: Handle,
    ) -> Result<Option<Class>> {
        let mut index = 0;
        while let Some(source) = self.class_path_entry(thread, index)? {
            match source.load(thread, name, package, dotted)? {
                Search::Absent => index += 1,
                settled => return Ok(settled.class()),
            }
        }
        Ok(None)
    }

    fn class_path_entry(&self, thread: &mut Thread, index: usize) -> Result<Option<&'static Source>> {
        if let Some(&source) = self.class_path.read().get(index) {
            return Ok(Some(source));
        }
        let Some(path) = self.app.object(thread).and_then(|app| app.get_object(thread, CLASS_PATH.get())) else {
            return Ok(None);
        };
        let Some(entry) = OPEN_ENTRY.call(thread, &[path.into(), (index as i32).into()])?.object() else {
            return Ok(None);
        };
        let source = Source::of_class_path_entry(thread, self.app, entry)?;
        let mut opened = self.class_path.write();
        if opened.len() == index {
            opened.push(Box::leak(Box::new(source)));
        }
        Ok(Some(opened[index]))
    }
}

/// Holds the lock that the loader's own code takes for a name. `define` gets the name with dots.
fn with_name_locked(
    thread: &mut Thread,
    loader: Loader,
    name: Symbol,
    define: impl FnOnce(&mut Thread, Handle) -> Result<Option<Class>>,
) -> Result<Option<Class>> {
    if let Some(class) = loader.find_loaded(name) {
        return Ok(Some(class));
    }
    let (object, dotted) = (loader.object(thread), string::from_internal_name(thread, &name)?);
    let lock = LOCK_FOR_NAME.call(thread, &[object.into(), dotted.into()])?.object();
    let lock = thread.non_null(lock)?;
    monitor::synchronized(thread, lock, |thread| match loader.find_loaded(name) {
        None => define(thread, dotted),
        loaded => Ok(loaded),
    })
}
