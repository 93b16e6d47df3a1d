//! The `jio_*` family: the JDK's spelling of `printf` and its relatives.

use std::ffi::{c_char, c_int};

use libc::FILE;

use super::abi::{VaList, variadic};

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, capacity: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vprintf(format: *const c_char, arguments: *mut VaList) -> c_int;
}

/// Unlike `vsnprintf`, it returns -1 for text that does not fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    capacity: isize,
    format: *const c_char,
    arguments: *mut VaList,
) -> c_int {
    if capacity <= 0 {
        return -1;
    }
    // SAFETY: the caller passes what `vsnprintf` needs.
    let length = unsafe { vsnprintf(buffer, capacity as usize, format, arguments) };
    if length as isize >= capacity { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int {
    // SAFETY: the caller passes what `vfprintf` needs.
    unsafe { vfprintf(file, format, arguments) }
}

variadic!(#[unsafe(no_mangle)] jio_snprintf, 3 => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] jio_fprintf, 2 => jio_vfprintf);
variadic!(#[unsafe(no_mangle)] jio_printf, 1 => vprintf);
