//! Arrays. An array's class tells its element type, so one function serves all primitive types.

use std::ops::Range;
use std::ptr;

use rjvm_classfile::BasicType;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::loading::primitive_array_class;
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::exceptions::setting_aside;
use super::memory;

/// Modes of releasing elements: copy them back but keep the buffer, or only free it.
const JNI_COMMIT: i32 = 1;
const JNI_ABORT: i32 = 2;

pub fn length(_: &mut Thread, array: Handle) -> i32 {
    array.length() as i32
}

/// `TYPE` indexes [`BasicType::PRIMITIVES`].
pub fn new_primitive<const TYPE: usize>(thread: &mut Thread, length: i32) -> Result<Handle> {
    thread.new_array_checked(primitive_array_class(BasicType::PRIMITIVES[TYPE]), length)
}

pub fn new_objects(thread: &mut Thread, length: i32, element: Class, initial: Option<Handle>) -> Result<Handle> {
    setting_aside(thread, |thread| element.innermost_element().initialize(thread))?;
    let class = element.array_class(thread)?;
    let array = thread.new_array_checked(class, length)?;
    if initial.is_some() {
        (0..array.length()).for_each(|index| array.set_element(thread, index, initial));
    }
    Ok(array)
}

fn checked_index(thread: &mut Thread, array: Handle, index: i32) -> Result<usize> {
    let length = array.length();
    usize::try_from(index).ok().filter(|&index| index < length).ok_or_else(|| {
        let message = format!("Index {index} out of bounds for length {length}");
        thread.throw(Exception::ArrayIndexOutOfBoundsException, message)
    })
}

pub fn element(thread: &mut Thread, array: Handle, index: i32) -> Result<Option<Handle>> {
    let index = checked_index(thread, array, index)?;
    Ok(array.element(thread, index))
}

pub fn set_element(thread: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> Result<()> {
    let index = checked_index(thread, array, index)?;
    if let Some((value, component)) = value.zip(array.class().component)
        && !value.is_instance_of(component)
    {
        let inner = "[]".repeat(rjvm_classfile::dimensions(&component.name));
        let (stored, element) = (value.class(), component.innermost_element());
        let message = format!("type mismatch: can not store {stored} to {element}[{index}]{inner}");
        return Err(thread.throw(Exception::ArrayStoreException, message));
    }
    array.set_element(thread, index, value);
    Ok(())
}

/// Where these elements lie until the next safepoint.
fn bytes(array: Handle, elements: Range<usize>) -> *mut [u8] {
    let shift = array.class().shape.element_shift;
    let start = array.raw().address() + ARRAY_ELEMENTS_OFFSET + (elements.start << shift);
    ptr::slice_from_raw_parts_mut(start as *mut u8, elements.len() << shift)
}

fn all_bytes(array: Handle) -> *mut [u8] {
    bytes(array, 0..array.length())
}

fn region_bytes(thread: &mut Thread, array: Handle, start: i32, count: i32) -> Result<*mut [u8]> {
    let length = array.length();
    memory::region(start, count, length).map(|elements| bytes(array, elements)).ok_or_else(|| {
        let message = match count {
            ..0 => format!("Length {count} is negative"),
            _ => format!(
                "Array region {start}..{} out of bounds for length {length}",
                i64::from(start) + i64::from(count)
            ),
        };
        thread.throw(Exception::ArrayIndexOutOfBoundsException, message)
    })
}

pub fn get_region(thread: &mut Thread, array: Handle, start: i32, count: i32, buffer: *mut u8) -> Result<()> {
    let region = region_bytes(thread, array, start, count)?;
    if count != 0 {
        // SAFETY: the region is within the array, and C's buffer is as large, so not null.
        unsafe { buffer.copy_from(region.cast(), region.len()) };
    }
    Ok(())
}

pub fn set_region(thread: &mut Thread, array: Handle, start: i32, count: i32, buffer: *const u8) -> Result<()> {
    let region = region_bytes(thread, array, start, count)?;
    if count != 0 {
        // SAFETY: the region is within the array, and C's buffer is as large, so not null.
        unsafe { buffer.copy_to(region.cast(), region.len()) };
    }
    Ok(())
}

pub fn copy_elements(_: &mut Thread, array: Handle, is_copy: *mut u8) -> *mut u8 {
    // SAFETY: the array stays put meanwhile, and C passes null or a flag to set.
    unsafe { memory::lend_copy(&*all_bytes(array), is_copy) }
}

pub fn release_elements(_: &mut Thread, array: Handle, copy: *mut u8, mode: i32) {
    let elements = all_bytes(array);
    // SAFETY: C gives back the copy that it was lent of this array.
    unsafe {
        if mode != JNI_ABORT {
            copy.copy_to_nonoverlapping(elements.cast(), elements.len());
        }
        if mode != JNI_COMMIT {
            memory::free(copy);
        }
    }
}

/// The elements themselves, which stay put until they are released.
pub fn enter_critical(thread: &mut Thread, array: Handle, is_copy: *mut u8) -> *mut u8 {
    thread.enter_critical_section();
    // SAFETY: C passes null or a flag to set.
    unsafe { memory::report(is_copy, 0) };
    all_bytes(array).cast()
}
