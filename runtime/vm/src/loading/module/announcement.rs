//! The JDK's modules whose classes are loaded before it has defined them, or made their loaders.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Audience, JAVA_BASE, Module, ModuleData, Package};
use crate::loading::Loader;
use crate::loading::loader::package_of;
use crate::metadata::{Class, Symbol};
use crate::threads::Thread;

/// Those besides `java.base`.
static ANNOUNCED: Mutex<Vec<Module>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum BuiltIn {
    Boot,
    Platform,
    App,
}

/// A module that an earlier run had.
#[derive(Serialize, Deserialize)]
pub(crate) struct Announcement<'a> {
    name: &'a [u8],
    version: Option<&'a [u8]>,
    loader: BuiltIn,
}

impl Announcement<'_> {
    /// For a named module of a built-in loader.
    pub fn of(module: Module) -> Self {
        let loader = match (module.loader.is_boot(), module.loader.is_privileged) {
            (true, _) => BuiltIn::Boot,
            (_, true) => BuiltIn::Platform,
            _ => BuiltIn::App,
        };
        Self { name: module.name.expect("it is named").bytes(), version: module.version.map(Symbol::bytes), loader }
    }
}

/// While it lives, the built-in loaders find the classes of these modules.
pub(crate) struct Announcements(Vec<Module>);

impl Announcements {
    pub fn new(thread: &mut Thread, modules: &[Announcement<'_>]) -> Self {
        let mut loaders = vec![Loader::boot()];
        if modules.iter().any(|module| module.loader != BuiltIn::Boot) {
            loaders.extend([true, false].map(|is_platform| Loader::announce(thread, is_platform)));
        }
        let announce = |&Announcement { name, version, loader }: &Announcement<'_>| {
            if name == b"java.base" {
                return Module::java_base();
            }
            let module =
                Module::new(loaders[loader as usize], Some(Symbol::new(name)), version.map(Symbol::new), false);
            *ANNOUNCED.lock().push_mut(module)
        };
        Self(modules.iter().map(announce).collect())
    }

    pub fn loader_of(&self, index: usize) -> Loader {
        self.0[index].loader
    }

    /// Says that this class is in the module at `index`.
    pub fn place(&self, class: Symbol, index: usize) {
        export(self.0[index], package_of(class));
    }

    /// Lets `user` access `class`, as it could in an earlier run.
    pub fn admit(&self, user: Class, class: Class) {
        if user.module != class.module {
            user.module.add_reads(Some(class.module));
            export(class.module, class.package);
        }
    }
}

fn export(module: Module, package: Symbol) {
    let exported = || Package { module, audience: vec![Audience::Everyone] };
    module.loader.packages.write().entry(package).or_insert_with(exported);
}

impl Drop for Announcements {
    fn drop(&mut self) {
        Loader::permanent().into_iter().for_each(|loader| loader.packages.write().clear());
        self.0.iter().for_each(|module| module.reads.write().clear());
    }
}

impl Module {
    /// `java.base` first.
    pub(crate) fn announced() -> Vec<Module> {
        [Module::java_base()].into_iter().chain(ANNOUNCED.lock().iter().copied()).collect()
    }

    pub(super) fn announced_as(name: Symbol) -> Option<Module> {
        Self::announced().into_iter().find(|module| module.name == Some(name))
    }

    /// While the announcements live, and no other loader exists.
    pub(in crate::loading) fn announced_with(package: Symbol) -> Module {
        Loader::permanent()
            .into_iter()
            .find_map(|loader| loader.named_module_of(package))
            .unwrap_or_else(Module::java_base)
    }

    /// # Safety
    /// They are what [`Module::announced`] gave in the process that wrote an image, and nothing has used them since.
    pub(crate) unsafe fn revive_announced(modules: &[Module]) {
        for &module in modules {
            // SAFETY: what it owned was in that other process.
            unsafe { module.overwrite(ModuleData::new(module.loader, module.name, module.version, module.is_open)) };
        }
        JAVA_BASE.get_or_init(|| modules[0]);
        ANNOUNCED.lock().extend(&modules[1..]);
    }
}
