//! Strings for text in the locale's encoding: arguments, properties and paths.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::known::KnownMethod;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

static DECODE: KnownMethod = KnownMethod::new("java/lang/String", "<init>", "([BLjava/lang/String;)V");

pub fn new(thread: &mut Thread, text: &OsStr) -> Result<Handle> {
    // Every locale's encoding includes ASCII.
    if text.is_ascii() {
        return string::new(thread, &text.to_string_lossy());
    }
    // SAFETY: it gives a C string. `libjava` set the locale before it first asked for a property.
    let encoding = unsafe { CStr::from_ptr(libc::nl_langinfo(libc::CODESET)) }.to_string_lossy();
    if encoding != "UTF-8" {
        let bytes = thread.new_primitive_array(BasicType::Byte, text.as_bytes())?;
        let encoding = string::new(thread, &encoding)?;
        match DECODE.construct(thread, &[bytes.into(), encoding.into()]) {
            Ok(decoded) => return Ok(decoded),
            // The JDK, too, takes an encoding that it lacks for UTF-8.
            Err(thrown) => _ = thread.catch(thrown),
        }
    }
    string::new(thread, &text.to_string_lossy())
}
