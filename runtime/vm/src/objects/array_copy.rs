//! `System.arraycopy`.

use rjvm_classfile::{BasicType, external_name};
use rjvm_heap::ObjectRef;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;

use super::Handle;
use crate::exception::{Exception, Result};
use crate::metadata::Class;
use crate::threads::Thread;

/// A position in an array, not yet checked.
pub type Position<T> = (T, i32);

fn fits((array, start): Position<ObjectRef>, length: i32) -> bool {
    (start | length) >= 0 && start as u32 + length as u32 <= array.array_length()
}

/// Copies if that can neither fail nor need a check of each element, and says whether it did. It never collects.
#[inline]
pub fn try_copy(thread: &mut Thread, from: Position<ObjectRef>, to: Position<ObjectRef>, length: i32) -> bool {
    let (source, target) = (Class::of(from.0), Class::of(to.0));
    if !(target.is_array()
        && (source == target || source.is_subtype_of(target))
        && fits(from, length)
        && fits(to, length))
    {
        return false;
    }
    let shift = target.shape.element_shift;
    let offset = |start: i32| ARRAY_ELEMENTS_OFFSET + ((start as usize) << shift);
    // SAFETY: both ranges are within arrays whose elements have one size and assignable types.
    unsafe {
        let first = (from.0.address() + offset(from.1)) as *const u8;
        first.copy_to((to.0.address() + offset(to.1)) as *mut u8, (length as usize) << shift);
        if !to.0.is_young() && target.element_type() == Some(BasicType::Reference) {
            let slots = to.0.slot(offset(to.1));
            let references = std::slice::from_raw_parts(slots.address() as *const u32, length as usize);
            let old = rjvm_kernels::prefix_below(references, thread.mutator.barrier_floor);
            thread.mutator.remember_range(slots.offset_by(old), length as usize - old);
        }
    }
    true
}

/// Copies between distinct arrays of references, up to an element that does not fit the target. Says whether it copied
/// all. It never collects.
pub(crate) fn try_copy_narrowing(
    thread: &mut Thread,
    from: Position<ObjectRef>,
    to: Position<ObjectRef>,
    length: i32,
) -> bool {
    let component = |array| Class::of(array).component.filter(|component| !component.is_primitive());
    let Some((_, target)) = component(from.0).zip(component(to.0)) else { return false };
    let element = |index: i32| from.0.element_slot(index as usize).load();
    if !(fits(from, length) && fits(to, length)) {
        return false;
    }
    // Each element is read once, since another thread may change the source.
    (0..length).all(|offset| {
        let element = element(from.1 + offset);
        let is_assignable = element.is_none_or(|element| Class::of(element).is_subtype_of(target));
        if is_assignable {
            thread.mutator.write(to.0.element_slot((to.1 + offset) as usize), element);
        }
        is_assignable
    })
}

pub fn copy(
    thread: &mut Thread,
    from: Position<Option<Handle>>,
    to: Position<Option<Handle>>,
    length: i32,
) -> Result<()> {
    let (from, to) = ((thread.non_null(from.0)?, from.1), (thread.non_null(to.0)?, to.1));
    if try_copy(thread, (from.0.raw(), from.1), (to.0.raw(), to.1), length) {
        return Ok(());
    }
    if let Some(message) = type_mismatch(from.0.class(), to.0.class()) {
        return Err(thread.throw(Exception::ArrayStoreException, format_args!("arraycopy: {message}")));
    }
    if let Some(message) = range_error(from, to, length) {
        return Err(thread.throw(Exception::ArrayIndexOutOfBoundsException, format_args!("arraycopy: {message}")));
    }
    copy_checking_each(thread, from, to, length as usize)
}

fn element_name(array: Class) -> &'static str {
    array.element_type().filter(|&element| element != BasicType::Reference).map_or("object array", BasicType::java_name)
}

fn type_mismatch(source: Class, target: Class) -> Option<String> {
    if !source.is_array() {
        Some(format!("source type {source} is not an array"))
    } else if !target.is_array() {
        Some(format!("destination type {target} is not an array"))
    } else if source.element_type() != target.element_type() {
        Some(format!("type mismatch: can not copy {}[] into {}[]", element_name(source), element_name(target)))
    } else {
        None
    }
}

fn range_error(from: Position<Handle>, to: Position<Handle>, length: i32) -> Option<String> {
    let ends = [("source", from), ("destination", to)];
    let outside = |what: &str, index: i64, array: Handle| {
        format!("{what} index {index} out of bounds for {}[{}]", element_name(array.class()), array.length())
    };
    if let Some((end, (array, start))) = ends.into_iter().find(|(_, (_, start))| *start < 0) {
        return Some(outside(end, start.into(), array));
    }
    if length < 0 {
        return Some(format!("length {length} is negative"));
    }
    let (end, (array, start)) = ends.into_iter().find(|(_, (array, start))| !fits((array.raw(), *start), length))?;
    Some(outside(&format!("last {end}"), i64::from(start) + i64::from(length), array))
}

fn copy_checking_each(thread: &mut Thread, from: Position<Handle>, to: Position<Handle>, length: usize) -> Result<()> {
    let component = |array: Handle| array.class().component.expect("both are arrays");
    let (source, target) = (component(from.0), component(to.0));
    for index in 0..length {
        let stored = thread.scope(|thread| {
            let element = from.0.element(thread, from.1 as usize + index);
            let assignable = element.is_none_or(|element| element.is_instance_of(target));
            if assignable {
                to.0.set_element(thread, to.1 as usize + index, element);
            }
            assignable
        });
        if !stored {
            let message = if target.is_subtype_of(source) {
                let source = external_name(&source.descriptor());
                format!(
                    "element type mismatch: can not cast one of the elements of {source}[] \
                     to the type of the destination array, {target}"
                )
            } else {
                format!("type mismatch: can not copy {source}[] into {target}[]")
            };
            return Err(thread.throw(Exception::ArrayStoreException, format_args!("arraycopy: {message}")));
        }
    }
    Ok(())
}
