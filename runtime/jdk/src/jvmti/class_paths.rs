//! Adding an agent's jars to the boot class path and to the system class loader's.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use parking_lot::Mutex;
use rjvm_vm::exception::Result;
use rjvm_vm::known::KnownMethod;
use rjvm_vm::metadata::Symbol;
use rjvm_vm::options::Options;
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

use super::environment::Environment;
use super::{Error, Status, events, in_vm};
use crate::jni::memory::Text;
use crate::system::platform_string;

static SYSTEM_LOADER: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// What agents have added before there was a VM.
static EARLY_BOOT_PATH: Mutex<Vec<OsString>> = Mutex::new(Vec::new());

/// Treats the agents' `Boot-Class-Path` as `-Xbootclasspath/a`, so that resources are found there too.
pub(super) fn extend_options(options: &mut Options) {
    const PROPERTY: &str = "jdk.boot.class.path.append";
    let added = std::mem::take(&mut *EARLY_BOOT_PATH.lock());
    if !added.is_empty() {
        let entries: Vec<&OsStr> =
            options.property(PROPERTY).into_iter().chain(added.iter().map(AsRef::as_ref)).collect();
        options.properties.push((PROPERTY.into(), entries.join(OsStr::new(":"))));
        options.boot_class_path.extend(added.into_iter().map(Into::into));
    }
}

fn path_of(text: &Text) -> std::result::Result<&OsStr, Error> {
    text.bytes().map(OsStr::from_bytes).ok_or(Error::NULL_POINTER)
}

pub(super) extern "C" fn add_to_boot(_: &Environment, path: Text) -> Status {
    let path = path_of(&path)?;
    if !events::is_live() {
        EARLY_BOOT_PATH.lock().push(path.into());
        return Ok(());
    }
    vm().boot_path.append_jar(path.into()).then_some(()).ok_or(Error::ILLEGAL_ARGUMENT)
}

pub(super) extern "C" fn add_to_system(_: &Environment, path: Text) -> Status {
    let path = path_of(&path)?;
    if !events::is_live() {
        return Err(Error::WRONG_PHASE);
    }
    in_vm(|thread| {
        thread.scope(|thread| match ask_system_loader(thread, path) {
            Ok(is_added) => is_added.then_some(()).ok_or(Error::CLASS_LOADER_UNSUPPORTED),
            Err(thrown) => {
                thread.catch(thrown);
                Err(Error::INTERNAL)
            }
        })
    })
}

/// False if the loader lacks the method that the specification of `Instrumentation` asks for.
fn ask_system_loader(thread: &mut Thread, path: &OsStr) -> Result<bool> {
    let loader = SYSTEM_LOADER.call(thread, &[])?.object();
    let loader = thread.non_null(loader)?;
    let (name, descriptor) = (Symbol::new("appendToClassPathForInstrumentation"), Symbol::new("(Ljava/lang/String;)V"));
    let Some(append) = loader.class().find_method(name, descriptor).filter(|method| !method.is_static()) else {
        return Ok(false);
    };
    let path = platform_string::new(thread, path)?;
    thread.call_selected(append, &[loader.into(), path.into()]).map(|_| true)
}
