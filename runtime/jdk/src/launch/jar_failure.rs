//! Why the jar of `-jar` cannot be read.
//!
//! The JDK's helper drops the cause, reports "an unexpected error" and exits. Reading the jar again at that exit finds
//! the cause, and costs a sound jar nothing.

use std::ffi::{OsStr, OsString};

use parking_lot::Mutex;
use rjvm_vm::exception::{Result, message_of};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::threads::Thread;

use crate::system::platform_string;

static OPEN: KnownMethod = KnownMethod::new("java/util/jar/JarFile", "<init>", "(Ljava/lang/String;)V");
static READ_MANIFEST: KnownMethod =
    KnownMethod::new("java/util/jar/JarFile", "getManifest", "()Ljava/util/jar/Manifest;");

static WATCHED: Mutex<Option<OsString>> = Mutex::new(None);

/// Names the jar that the helper is working on, if any.
pub(super) fn watch(jar: Option<&OsStr>) {
    *WATCHED.lock() = jar.map(OsStr::to_owned);
}

/// Called when Java code is about to end the process.
pub(crate) fn explain_refused_jar(thread: &mut Thread) {
    let Some(jar) = WATCHED.lock().take() else { return };
    if let Err(thrown) = read_manifest(thread, &jar) {
        let exception = thread.catch(thrown);
        let cause = message_of(thread, exception).unwrap_or_default();
        eprintln!("Error: Invalid or corrupt jarfile {}\nCaused by: {}: {cause}", jar.display(), exception.class());
    }
}

fn read_manifest(thread: &mut Thread, jar: &OsStr) -> Result<()> {
    let name = platform_string::new(thread, jar)?;
    let file = OPEN.construct(thread, &[name.into()])?;
    READ_MANIFEST.call(thread, &[file.into()]).map(drop)
}
