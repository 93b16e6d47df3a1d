//! Modules of the boot loader whose classes are loaded before the JDK has defined them.

use parking_lot::Mutex;

use super::{Audience, JAVA_BASE, Module, ModuleData, Package};
use crate::loading::Loader;
use crate::loading::loader::package_of;
use crate::metadata::{Class, Symbol};

/// Those besides `java.base`.
static ANNOUNCED: Mutex<Vec<Module>> = Mutex::new(Vec::new());

/// While it lives, the boot loader finds the classes of these modules.
pub(crate) struct Announcements(Vec<Module>);

impl Announcements {
    /// By name and version.
    pub fn new(modules: &[(&[u8], Option<&[u8]>)]) -> Self {
        let announce = |&(name, version): &(&[u8], Option<&[u8]>)| {
            if name == b"java.base" {
                return Module::java_base();
            }
            let module = Module::new(Loader::boot(), Some(Symbol::new(name)), version.map(Symbol::new), false);
            ANNOUNCED.lock().push(module);
            module
        };
        Self(modules.iter().map(announce).collect())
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
    Loader::boot().packages.write().entry(package).or_insert_with(exported);
}

impl Drop for Announcements {
    fn drop(&mut self) {
        Loader::boot().packages.write().clear();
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
