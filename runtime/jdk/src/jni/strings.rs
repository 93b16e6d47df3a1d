//! Strings, in UTF-16 and in modified UTF-8. C always gets a copy.

use rjvm_classfile::mutf8;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use super::memory::{self, Text};
use crate::export::Env;

pub fn new(thread: &mut Thread, units: *const u16, length: i32) -> Result<Handle> {
    // SAFETY: C passes that many units.
    string::from_utf16(thread, unsafe { memory::slice(units, length) })
}

pub fn new_utf(thread: &mut Thread, text: Text) -> Result<Option<Handle>> {
    text.bytes().map(|bytes| string::from_mutf8(thread, bytes)).transpose()
}

pub fn length(thread: &mut Thread, string: Handle) -> i32 {
    string::length(thread, string) as i32
}

pub fn long_utf_length(thread: &mut Thread, string: Handle) -> i64 {
    string::to_mutf8(thread, string).len() as i64
}

pub fn utf_length(thread: &mut Thread, string: Handle) -> i32 {
    long_utf_length(thread, string).try_into().unwrap_or(i32::MAX - 1)
}

pub fn chars(thread: &mut Thread, string: Handle, is_copy: *mut u8) -> *mut u16 {
    // SAFETY: C passes null or a flag to set.
    unsafe { memory::lend_copy(&string::to_utf16(thread, string), is_copy) }
}

pub fn utf_chars(thread: &mut Thread, string: Handle, is_copy: *mut u8) -> *mut u8 {
    // SAFETY: C passes null or a flag to set.
    unsafe { memory::lend_copy(&string::to_mutf8(thread, string), is_copy) }
}

pub unsafe extern "C" fn release(_: Env, _string: usize, copy: *mut u8) {
    // SAFETY: C gives back what it was lent.
    unsafe { memory::free(copy) }
}

fn units(thread: &mut Thread, string: Handle, start: i32, count: i32) -> Result<Vec<u16>> {
    match memory::region(start, count, string::length(thread, string)) {
        Some(range) => Ok(string::region(thread, string, range)),
        None => Err(thread.throw_without_message(Exception::StringIndexOutOfBoundsException)),
    }
}

pub fn region(thread: &mut Thread, string: Handle, start: i32, count: i32, buffer: *mut u16) -> Result<()> {
    let units = units(thread, string, start, count)?;
    // SAFETY: C's buffer has room for the region.
    unsafe { buffer.copy_from_nonoverlapping(units.as_ptr(), units.len()) };
    Ok(())
}

/// It ends the text with a zero, as HotSpot does and the JDK expects.
pub fn utf_region(thread: &mut Thread, string: Handle, start: i32, count: i32, buffer: *mut u8) -> Result<()> {
    let mut bytes = mutf8::from_utf16(&units(thread, string, start, count)?);
    bytes.push(0);
    if !buffer.is_null() {
        // SAFETY: C's buffer has room for the region and a zero.
        unsafe { buffer.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    Ok(())
}
