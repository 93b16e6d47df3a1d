//! Finding and defining classes on behalf of `Class.forName`, `ClassLoader` and `Lookup`.

use rjvm_classfile::mutf8;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::loading::{Definition, Hidden, Loader, Need};
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{known, natives};

use super::names::{self, CText};
use crate::export::exports;

// The flags of `ClassLoader.defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
/// The class lives as long as its loader.
const STRONG: i32 = 4;
const ACCESS_VM_ANNOTATIONS: i32 = 8;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/ClassLoader" { "findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;" => find_loaded }
    "jdk/internal/jimage/NativeImageBuffer" { "getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;" => mapped_image }
};

exports! {
    JVM_FindLoadedClass => find_loaded,
    JVM_FindClassFromBootLoader => find_in_boot_loader,
    JVM_FindClassFromCaller => for_name,
    JVM_FindClassFromClass => resolve_from,
    JVM_DefineClass => define_without_source,
    JVM_DefineClassWithSource => define,
    JVM_LookupDefineClass => define_through_lookup,
    JVM_GetSystemPackage => system_package_location,
    JVM_GetSystemPackages => system_packages,
}

fn find_loaded(thread: &mut Thread, loader: Option<Handle>, name: Option<Handle>) -> Result<Option<Class>> {
    let Some(name) = name.map(|name| names::internal(thread, name)) else { return Ok(None) };
    Loader::of(thread, loader).find_loaded_for_java(thread, &name)
}

/// The VM's mapping of the JDK's image, if that is the file meant. For null, the JDK maps the file itself.
fn mapped_image(thread: &mut Thread, path: Handle) -> Result<Option<Handle>> {
    let (path, vm) = (string::to_string(thread, path), rjvm_vm::vm());
    let is_ours = std::path::Path::new(&path) == vm.options.jdk.home.join("lib/modules");
    let size = i32::try_from(vm.image.bytes.len()).ok().filter(|_| is_ours);
    size.map(|size| crate::jni::buffers::new(thread, vm.image.bytes.as_ptr() as i64, size.into())).transpose()
}

fn find_in_boot_loader(thread: &mut Thread, name: CText) -> Result<Option<Class>> {
    name.bytes().map_or(Ok(None), |name| Loader::boot().load(thread, *Symbol::lease(name)))
}

fn for_name(
    thread: &mut Thread,
    name: CText,
    initialize: bool,
    loader: Option<Handle>,
    caller: Option<Class>,
) -> Result<Class> {
    let (name, loader) = (name.bytes().unwrap_or_default(), Loader::of(thread, loader));
    let Some(class) = loader.load(thread, *Symbol::lease(name))? else {
        return Err(thread.throw(Exception::ClassNotFoundException, mutf8::to_string_lossy(name)));
    };
    loader.check_package_access(thread, class, |thread| caller?.protection_domain(thread))?;
    initialized_if(thread, class, initialize)
}

fn resolve_from(thread: &mut Thread, name: CText, initialize: bool, from: Option<Class>) -> Result<Class> {
    let from = from.unwrap_or(known::OBJECT.loaded());
    let class = from.resolve_name(thread, *Symbol::lease(name.bytes().unwrap_or_default()), Need::Reference(from))?;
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

fn define_without_source(
    thread: &mut Thread,
    name: CText,
    loader: Option<Handle>,
    start: *const u8,
    length: i32,
    protection_domain: Option<Handle>,
) -> Result<Class> {
    define(thread, name, loader, start, length, protection_domain, CText::NULL)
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
    let lease = name.bytes().map(Symbol::lease);
    let name = lease.as_deref().copied();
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
    if let Some(complaint) = misused_flag(flags, class_data.is_some()) {
        return Err(thread.throw(Exception::IllegalArgumentException, complaint));
    }
    let nest_host = (flags & NESTMATE != 0).then(|| lookup.nest_host(thread)).transpose()?;
    let hidden = (flags & HIDDEN != 0).then_some(Hidden {
        nest_host,
        is_privileged: flags & ACCESS_VM_ANNOTATIONS != 0,
        is_strong: flags & STRONG != 0,
    });
    let lease = name.bytes().map(Symbol::lease);
    let name = lease.as_deref().copied();
    let source = Some(nest_host.map_or(&b"__JVM_LookupDefineClass__"[..], |host| host.name.bytes()));
    let definition = Definition { name, protection_domain, source, class_data, hidden, ..Definition::default() };
    let class = lookup.loader.define(thread, bytes, definition)?;
    if (hidden.is_none() || nest_host.is_some()) && !class.same_package(lookup) {
        let message = "Lookup class and defined class are in different packages";
        return Err(thread.throw(Exception::IllegalArgumentException, message));
    }
    class.link(thread)?;
    initialized_if(thread, class, initialize)
}

/// What is wrong with the options of a class that is not hidden.
fn misused_flag(flags: i32, has_class_data: bool) -> Option<String> {
    let complaint = match flags {
        _ if flags & HIDDEN != 0 => return None,
        _ if has_class_data => "classData is only applicable for hidden classes",
        STRONG => return None,
        _ if flags & NESTMATE != 0 => "dynamic nestmate is only applicable for hidden classes",
        _ if flags & STRONG == 0 => "an ordinary class must be strongly referenced by its defining loader",
        _ if flags & ACCESS_VM_ANNOTATIONS != 0 => "vm annotations only allowed for hidden classes",
        _ => return Some(format!("invalid flag {flags:#x}")),
    };
    Some(complaint.into())
}

/// A proxy's module is not one.
fn image_module_of(package: Symbol) -> Option<Symbol> {
    Loader::boot().module_of(package).name.filter(|module| rjvm_vm::vm().image.has_module(module))
}

/// The boot image decides which classes are loaded, so these two do not go by that.
fn system_package_location(thread: &mut Thread, name: Handle) -> Result<Option<Handle>> {
    let name = string::to_mutf8(thread, name);
    if let Some(module) = Symbol::existing(&name).and_then(image_module_of) {
        return string::new(thread, &format!("jrt:/{module}")).map(Some);
    }
    let appended = rjvm_vm::vm().boot_path.appended_packages().into_iter().find(|(package, _)| package.bytes() == name);
    appended.map(|(_, path)| crate::system::platform_string::new(thread, path.as_os_str())).transpose()
}

fn system_packages(thread: &mut Thread) -> Result<Handle> {
    let is_in_use = |class: &Class| class.is_initialized() && !class.is_array() && !class.is_hidden;
    let used = Loader::boot().defined_classes().into_iter().filter(is_in_use).map(|class| class.package);
    let mut packages: Vec<&[u8]> = used.filter(|&it| image_module_of(it).is_some()).map(Symbol::bytes).collect();
    packages.extend(rjvm_vm::vm().boot_path.appended_packages().into_iter().map(|(package, _)| package.bytes()));
    packages.sort_unstable();
    packages.dedup();
    names::array(thread, packages)
}
