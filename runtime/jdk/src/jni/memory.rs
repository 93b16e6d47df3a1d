//! C's side of the data that crosses JNI: strings, buffers, references and member ids.

use std::ffi::{CStr, c_char};

use rjvm_classfile::BasicType;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::Meta;
use rjvm_vm::native::{Parameter, Source};
use rjvm_vm::objects::Value;
use rjvm_vm::threads::Thread;

use crate::export::CArguments;

/// A `const char *` argument, which may be null. It is valid until the function returns.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const c_char);

impl Text {
    pub fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: only C makes a `Text`, from a string that ends in a zero.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        rjvm_classfile::mutf8::to_string_lossy(self.bytes().unwrap_or_default())
    }
}

impl Parameter for Text {
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, index: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the argument.
        unsafe { Parameter::unpack(thread, arguments, index) }.map(Self)
    }
}

/// A `jmethodID` or a `jfieldID`.
pub struct Id<T>(pub Meta<T>);

impl<T> Parameter for Id<T> {
    #[inline]
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, index: usize) -> Result<Self> {
        // SAFETY: C hands back an id that it was given, or null.
        let member = unsafe { Meta::from_id(arguments.bits(index) as u32) };
        member.map(Self).ok_or_else(|| thread.throw_without_message(Exception::NullPointerException))
    }
}

impl<T> From<Id<T>> for Value {
    fn from(id: Id<T>) -> Self {
        Self::Long(id.0.id().into())
    }
}

/// One argument of a C function as a typed parameter.
///
/// # Safety
/// `bits` is C's form of a `T`.
#[inline]
pub unsafe fn parameter<T: Parameter>(thread: &mut Thread, bits: u64) -> Result<T> {
    // SAFETY: as the caller says.
    unsafe { T::unpack(thread, CArguments([bits; 9]), 0) }
}

/// # Safety
/// `bits` is C's form of a value of that type.
#[inline]
pub unsafe fn value(thread: &mut Thread, bits: u64, basic_type: BasicType) -> Value {
    // SAFETY: as the caller says.
    unsafe {
        match basic_type {
            BasicType::Reference => Value::Object(CArguments([bits; 9]).object(thread, 0)),
            _ => Value::from_bits(thread, bits, basic_type),
        }
    }
}

/// C's pointer and count as a slice. The pointer may be null if there are no items.
///
/// # Safety
/// There are `count` items at `first`, for as long as the slice is used.
pub unsafe fn slice<'a, T>(first: *const T, count: i32) -> &'a [T] {
    // SAFETY: as the caller says.
    if count <= 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// Writes a result that C may have declined by passing null.
///
/// # Safety
/// `place` is null or writable.
pub unsafe fn report<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: as the caller says.
        unsafe { place.write(value) }
    }
}

/// A copy of `items` followed by a zero item, which C gives back to [`free`]. Null if there is no memory.
///
/// # Safety
/// `is_copy` is null or writable.
pub unsafe fn lend_copy<T: Copy + Default>(items: &[T], is_copy: *mut u8) -> *mut T {
    // SAFETY: the block has room for one more item than is copied.
    unsafe {
        let copy = libc::malloc(size_of_val(items) + size_of::<T>()).cast::<T>();
        if !copy.is_null() {
            copy.copy_from_nonoverlapping(items.as_ptr(), items.len());
            copy.add(items.len()).write(T::default());
            report(is_copy, 1);
        }
        copy
    }
}

/// # Safety
/// `copy` is null or came from [`lend_copy`], and is not used again.
pub unsafe fn free(copy: *mut u8) {
    // SAFETY: as the caller says.
    unsafe { libc::free(copy.cast()) }
}

/// The indices from `start` on, if `count` of them fit within `length`.
pub fn region(start: i32, count: i32, length: usize) -> Option<std::ops::Range<usize>> {
    let (start, count) = (usize::try_from(start).ok()?, usize::try_from(count).ok()?);
    (start + count <= length).then_some(start..start + count)
}
