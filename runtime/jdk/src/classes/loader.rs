//! Finding and defining classes on behalf of `Class.forName`, `ClassLoader` and `Lookup`.

use rjvm_classfile::mutf8;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::loading::{Definition, Hidden, Loader};
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use super::names::{self, CText};
use crate::export::exports;

// The flags of `ClassLoader.defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const ACCESS_VM_ANNOTATIONS: i32 = 8;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/ClassLoader" { "findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;" => find_loaded }
};

exports! {
    JVM_FindLoadedClass => find_loaded,
    JVM_FindClassFromBootLoader => find_in_boot_loader,
    JVM_FindClassFromCaller => for_name,
    JVM_FindClassFromClass => resolve_from,
    JVM_DefineClassWithSource => define,
    JVM_LookupDefineClass => define_through_lookup,
    JVM_GetSystemPackage => system_package_location,
    JVM_GetSystemPackages => system_packages,
}

fn find_loaded(thread: &mut Thread, loader: Option<Handle>, name: Option<Handle>) -> Option<Class> {
    let name = Symbol::existing(names::internal(thread, name?))?;
    Loader::of(thread, loader).find_loaded(name)
}

fn find_in_boot_loader(thread: &mut Thread, name: CText) -> Result<Option<Class>> {
    name.bytes().map_or(Ok(None), |name| Loader::boot().load(thread, Symbol::new(name)))
}

fn for_name(thread: &mut Thread, name: CText, initialize: bool, loader: Option<Handle>) -> Result<Class> {
    let name = name.bytes().unwrap_or_default();
    let Some(class) = Loader::of(thread, loader).load(thread, Symbol::new(name))? else {
        return Err(thread.throw(Exception::ClassNotFoundException, mutf8::to_string_lossy(name)));
    };
    initialized_if(thread, class, initialize)
}

fn resolve_from(thread: &mut Thread, name: CText, initialize: bool, from: Option<Class>) -> Result<Class> {
    let loader = from.map_or_else(Loader::boot, |from| from.loader);
    let class = loader.resolve(thread, Symbol::new(name.bytes().unwrap_or_default()))?;
    initialized_if(thread, class, initialize)
}

fn initialized_if(thread: &mut Thread, class: Class, initialize: bool) -> Result<Class> {
    if initialize {
        class.initialize(thread)?;
    }
    Ok(class)
}

/// # Safety
/// `start` points at `length` bytes outside the heap, which stay for as long as the result is used.
unsafe fn class_file<'a>(start: *const u8, length: i32) -> &'a [u8] {
    // SAFETY: as the caller says; an empty buffer may be null.
    if length > 0 { unsafe { std::slice::from_raw_parts(start, length as usize) } } else { &[] }
}

fn define(
    thread: &mut Thread,
    name: CText,
    loader: Option<Handle>,
    start: *const u8,
    length: i32,
    protection_domain: Option<Handle>,
    source: CText,
) -> Result<Class> {
    // SAFETY: libjava passes a buffer that it frees after the call.
    let bytes = unsafe { class_file(start, length) };
    let name = name.bytes().map(Symbol::new);
    let definition = Definition { name, protection_domain, source: source.bytes(), ..Definition::default() };
    Loader::of(thread, loader).define(thread, bytes, definition)
}

#[expect(clippy::too_many_arguments, reason = "jvm.h fixes them")]
fn define_through_lookup(
    thread: &mut Thread,
    lookup: Class,
    name: CText,
    start: *const u8,
    length: i32,
    protection_domain: Option<Handle>,
    initialize: bool,
    flags: i32,
    class_data: Option<Handle>,
) -> Result<Class> {
    // SAFETY: libjava passes a buffer that it frees after the call.
    let bytes = unsafe { class_file(start, length) };
    let nest_host = (flags & NESTMATE != 0).then(|| lookup.nest_host(thread)).transpose()?;
    let hidden =
        (flags & HIDDEN != 0).then_some(Hidden { nest_host, is_privileged: flags & ACCESS_VM_ANNOTATIONS != 0 });
    let name = name.bytes().map(Symbol::new);
    let definition = Definition { name, protection_domain, class_data, hidden, ..Definition::default() };
    let class = lookup.loader.define(thread, bytes, definition)?;
    if (hidden.is_none() || nest_host.is_some()) && !class.same_package(lookup) {
        let message = "Lookup class and defined class are in different packages";
        return Err(thread.throw(Exception::IllegalArgumentException, message));
    }
    class.link(thread)?;
    initialized_if(thread, class, initialize)
}

/// The package and module of each boot class in one of the image's modules. A proxy's module is not one.
fn boot_packages() -> impl Iterator<Item = (Symbol, Symbol)> {
    let classes = Loader::boot().defined_classes().into_iter().filter(|class| !class.is_hidden);
    let packages = classes.filter_map(|class| Some((class.package, class.module.name?)));
    packages.filter(|(_, module)| rjvm_vm::vm().image.has_module(module))
}

fn system_package_location(thread: &mut Thread, name: Handle) -> Result<Option<Handle>> {
    let name = string::to_mutf8(thread, name);
    let found = boot_packages().find(|(package, _)| package.bytes() == name);
    if let Some((_, module)) = found {
        return string::new(thread, &format!("jrt:/{module}")).map(Some);
    }
    let appended = rjvm_vm::vm().boot_path.appended_packages().into_iter().find(|(package, _)| package.bytes() == name);
    appended.map(|(_, path)| crate::system::platform_string::new(thread, path.as_os_str())).transpose()
}

fn system_packages(thread: &mut Thread) -> Result<Handle> {
    let mut packages: Vec<&[u8]> = boot_packages().map(|(package, _)| package.bytes()).collect();
    packages.extend(rjvm_vm::vm().boot_path.appended_packages().into_iter().map(|(package, _)| package.bytes()));
    packages.sort_unstable();
    packages.dedup();
    names::array(thread, packages)
}
