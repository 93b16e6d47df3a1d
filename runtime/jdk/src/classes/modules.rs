//! `java.lang.Module` telling the VM about modules, exports and readability.

use std::sync::OnceLock;

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::loading::module::{Audience, Descriptor};
use rjvm_vm::loading::{Loader, Module};
use rjvm_vm::metadata::Symbol;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::unloading::Cohort;

use super::{fields, names};
use crate::export::exports;

fields!("java/lang/Module" { NAME = "name", LOADER = "loader" });

/// The VM makes `java.base` before the JDK tells it the version.
static JAVA_BASE_VERSION: OnceLock<Option<Symbol>> = OnceLock::new();

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Module" {
        "defineModule0(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V" => define,
        "addReads0(Ljava/lang/Module;Ljava/lang/Module;)V" => add_reads,
        "addExports0(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V" => export_to_module,
        "addExportsToAll0(Ljava/lang/Module;Ljava/lang/String;)V" => export_to_all,
        "addExportsToAllUnnamed0(Ljava/lang/Module;Ljava/lang/String;)V" => export_to_all_unnamed,
    }
};

exports! {
    JVM_DefineModule => define,
    JVM_SetBootLoaderUnnamedModule => set_boot_unnamed_module,
    JVM_AddReadsModule => add_reads,
    JVM_AddModuleExports => export_to_module,
    JVM_AddModuleExportsToAll => export_to_all,
    JVM_AddModuleExportsToAllUnnamed => export_to_all_unnamed,
}

pub fn version(module: Module) -> Option<Symbol> {
    if module == Module::java_base() { *JAVA_BASE_VERSION.get()? } else { module.version }
}

/// A named module as stack traces show it: `java.base@25`.
pub fn describe(module: Module) -> Option<String> {
    Some(format!("{}{}", module.name?, version(module).map(|version| format!("@{version}")).unwrap_or_default()))
}

/// Makes one of the JDK's modules usable, even if the boot layer lacks it.
pub fn load(thread: &mut Thread, name: &str) -> Result<()> {
    static LOAD: KnownMethod =
        KnownMethod::new("jdk/internal/module/Modules", "loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");
    let name = string::new(thread, name)?;
    LOAD.call(thread, &[name.into()]).map(drop)
}

fn define(
    thread: &mut Thread,
    object: Handle,
    is_open: bool,
    version: Option<Handle>,
    _location: Option<Handle>,
    package_names: Option<Handle>,
) -> Result<()> {
    let Some(name) = object.get_object(thread, NAME.get()) else {
        return Err(thread.throw(Exception::IllegalArgumentException, "Module name cannot be null"));
    };
    let loader = object.get_object(thread, LOADER.get());
    let holder = Loader::of(thread, loader).cohort;
    let name = Symbol::held_by(holder, string::to_mutf8(thread, name));
    let version = version.map(|version| Symbol::held_by(holder, string::to_mutf8(thread, version)));
    let packages = package_names.map_or(Ok(Vec::new()), |array| packages(thread, array, holder))?;
    define_described(thread, object, Descriptor { name, version, is_open, packages })
}

pub fn define_described(thread: &mut Thread, object: Handle, descriptor: Descriptor) -> Result<()> {
    match object.get_object(thread, LOADER.get()) {
        Some(loader) => check_packages(thread, loader, &descriptor.packages)?,
        None if descriptor.name.is("java.base") => _ = JAVA_BASE_VERSION.set(descriptor.version),
        None => {}
    }
    Module::define(thread, object, descriptor)
}

fn packages(thread: &mut Thread, array: Handle, holder: Option<Cohort>) -> Result<Vec<Symbol>> {
    let package = |index| match array.element(thread, index) {
        Some(name) => Ok(Symbol::held_by(holder, names::internal(thread, name))),
        None => Err(thread.throw(Exception::IllegalArgumentException, "Bad package name")),
    };
    (0..array.length()).map(package).collect()
}

/// Only the JDK's own loaders may define the `java` packages.
fn check_packages(thread: &mut Thread, loader: Handle, packages: &[Symbol]) -> Result<()> {
    match packages.iter().find(|package| package.is("java") || package.starts_with(b"java/")) {
        Some(package) if !Loader::of(thread, Some(loader)).is_privileged => {
            let (loader, package) = (loader.class(), package.dotted());
            let message =
                format!("Class loader (instance of): {loader} tried to define prohibited package name: {package}");
            Err(thread.throw(Exception::IllegalArgumentException, message))
        }
        _ => Ok(()),
    }
}

fn set_boot_unnamed_module(thread: &mut Thread, object: Handle) {
    Loader::boot().unnamed_module().set_object(thread, object);
}

fn add_reads(thread: &mut Thread, from: Handle, to: Option<Handle>) {
    let to = to.map(|to| Module::of(thread, to));
    Module::of(thread, from).add_reads(to);
}

fn export_to_module(thread: &mut Thread, from: Handle, package: Handle, to: Handle) -> Result<()> {
    let audience = Audience::Only(Module::of(thread, to));
    export(thread, from, package, audience)
}

fn export_to_all(thread: &mut Thread, from: Handle, package: Handle) -> Result<()> {
    export(thread, from, package, Audience::Everyone)
}

fn export_to_all_unnamed(thread: &mut Thread, from: Handle, package: Handle) -> Result<()> {
    export(thread, from, package, Audience::AllUnnamed)
}

fn export(thread: &mut Thread, from: Handle, package: Handle, audience: Audience) -> Result<()> {
    let module = Module::of(thread, from);
    let lease = Symbol::lease(names::internal(thread, package));
    let package = *lease;
    if module.name.is_none() || module.add_exports(package, audience) {
        return Ok(());
    }
    Err(thread.throw(
        Exception::IllegalArgumentException,
        format_args!("Package {package} not found in from_module {module}"),
    ))
}
