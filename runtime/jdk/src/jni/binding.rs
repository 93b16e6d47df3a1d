//! Finding the code of a native method: in the VM, in a library, or through `RegisterNatives`.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::metadata::{Class, Method, Symbol};
use rjvm_vm::native::NativeFn;
use rjvm_vm::objects::string;
use rjvm_vm::threads::Thread;

use super::memory::{self, Text};
use super::{JNI_OK, libraries, mangling, outcall, status};
use crate::{jvmti, release};

static FIND_NATIVE: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J");
static FIND_NATIVE_CHECKED: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "findNative",
    "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
);

pub fn find_native(thread: &mut Thread, method: Method) -> Result<NativeFn> {
    for alias in std::iter::successors(Some(method), |&alias| jvmti::wrapper_of(alias)) {
        if let Some(function) = find_named_as(thread, method, alias)? {
            return Ok(function);
        }
    }
    Err(thread.throw(Exception::UnsatisfiedLinkError, format_args!("'{method}'")))
}

/// `alias` is the method itself or, if an agent has renamed it, the one that has its old name.
fn find_named_as(thread: &mut Thread, method: Method, alias: Method) -> Result<Option<NativeFn>> {
    if let Some(function) = built_in(alias) {
        return Ok(Some(function));
    }
    let names = mangling::symbol_names(&method.class.name, &alias.name, &method.descriptor);
    if method.class.loader.is_boot()
        && let Some(function) = names.iter().find_map(|name| libraries::core_symbol(name))
    {
        return Ok(Some(outcall::bind(method, function)));
    }
    for name in &names {
        match thread.scope(|thread| ask_loader(thread, method, name))? {
            0 => continue,
            function => return Ok(Some(outcall::bind(method, function as usize))),
        }
    }
    Ok(None)
}

fn built_in(method: Method) -> Option<NativeFn> {
    if !method.class.loader.is_privileged {
        return None;
    }
    let classes = crate::NATIVES.iter().copied().flatten().copied().flatten();
    let mut natives = classes.filter(|class| method.class.name.is(class.name)).flat_map(|class| class.methods);
    let is_method = |key: &str| key.as_bytes().strip_prefix(method.name.bytes()) == Some(method.descriptor.bytes());
    natives.find(|(key, _)| is_method(key)).map(|&(_, function)| function)
}

/// The address of a symbol in the libraries of the method's loader, or 0.
fn ask_loader(thread: &mut Thread, method: Method, symbol: &str) -> Result<i64> {
    let loader = method.class.loader.object(thread).into();
    let symbol = string::new(thread, symbol)?.into();
    let address = if release::checks_native_access_on_binding() {
        let name = string::from_mutf8(thread, &method.name)?.into();
        FIND_NATIVE_CHECKED.call(thread, &[loader, method.class.into(), symbol, name])?
    } else {
        FIND_NATIVE.call(thread, &[loader, symbol])?
    };
    Ok(address.long())
}

/// C's `JNINativeMethod`.
#[repr(C)]
pub struct Registration {
    name: Text,
    descriptor: Text,
    function: usize,
}

pub fn register(thread: &mut Thread, class: Class, first: *const Registration, count: i32) -> i32 {
    // SAFETY: C passes that many entries.
    let registrations = unsafe { memory::slice(first, count) };
    status(registrations.iter().try_for_each(|registration| register_one(thread, class, registration)))
}

fn register_one(thread: &mut Thread, class: Class, registration: &Registration) -> Result<()> {
    let Registration { name, descriptor, function } = registration;
    let symbols = name.bytes().and_then(Symbol::existing).zip(descriptor.bytes().and_then(Symbol::existing));
    let found = symbols
        .and_then(|(name, descriptor)| class.ancestry().find_map(|class| class.declared_method(name, descriptor)));
    let message = match found.map(jvmti::wrapped_by) {
        Some(method) if method.is_native() => {
            match *function {
                _ if built_in(method).is_some() => {}
                0 => outcall::unbind(method),
                function => method.bind_native(Some(outcall::bind(method, function))),
            }
            return Ok(());
        }
        Some(method) => format!("Method '{method}' is not declared as native"),
        None => format!("Method {class}.{}{} not found", name.lossy(), descriptor.lossy()),
    };
    Err(thread.throw(Exception::NoSuchMethodError, message))
}

pub fn unregister(_: &mut Thread, class: Class) -> i32 {
    class.methods.ids().filter(|method| method.is_native()).for_each(outcall::unbind);
    JNI_OK
}
