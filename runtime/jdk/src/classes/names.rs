//! Names on their way between C strings, Java strings and symbols.

use std::ffi::{CStr, c_char};

use rjvm_classfile::mutf8;
use rjvm_vm::exception::Result;
use rjvm_vm::known;
use rjvm_vm::metadata::Class;
use rjvm_vm::native::{Parameter, Source};
use rjvm_vm::objects::{Handle, mirror, string};
use rjvm_vm::threads::Thread;

/// A `const char *` argument, which may be null.
#[derive(Clone, Copy)]
pub struct CText(*const c_char);

impl Parameter for CText {
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, index: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the argument.
        unsafe { <*const c_char>::unpack(thread, arguments, index) }.map(Self)
    }
}

impl CText {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: it was unpacked from a C string, which outlives the call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

/// The text of a class or package name, with slashes for dots.
pub fn internal(thread: &Thread, name: Handle) -> Vec<u8> {
    let mut text = string::to_mutf8(thread, name);
    text.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'/');
    text
}

/// As `Class.getName`, which keeps the name in the mirror.
pub fn of_class(thread: &mut Thread, class: Class) -> Result<Handle> {
    if let Some(name) = class.mirror().get_object(thread, mirror::NAME.get()) {
        return Ok(name);
    }
    let name = string::intern_mutf8(thread, &mutf8::from_str(&class.to_string()))?;
    class.mirror().set_object(thread, mirror::NAME.get(), name);
    Ok(name)
}

pub fn interned(thread: &mut Thread, text: Option<&[u8]>) -> Result<Option<Handle>> {
    text.map(|text| string::intern_mutf8(thread, text)).transpose()
}

/// A `String[]`.
pub fn array<'a>(thread: &mut Thread, texts: impl IntoIterator<Item = &'a [u8]>) -> Result<Handle> {
    thread.new_object_array(known::STRING.loaded(), texts, string::from_mutf8)
}
