//! Making objects and arrays.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::BasicType;
use rjvm_heap::ObjectRef;
use rjvm_heap::layout::{ARRAY_ELEMENTS_OFFSET, HEADER_SIZE};

use super::{Handle, Primitive};
use crate::exception::{Exception, Result};
use crate::known::KnownMethod;
use crate::metadata::Class;
use crate::threads::Thread;
use crate::{gc, loading};

/// HotSpot's limit.
const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

static REGISTER_FINALIZER: KnownMethod =
    KnownMethod::new("java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V");

#[inline]
fn array_size(class: Class, length: usize) -> usize {
    (ARRAY_ELEMENTS_OFFSET + (length << class.shape.element_shift)).next_multiple_of(8)
}

impl Thread {
    /// The fast path: an instance from this thread's buffer, if there is room. It never collects.
    #[inline]
    pub(crate) fn try_new_instance(&mut self, class: Class) -> Option<ObjectRef> {
        let address = self.mutator.try_allocate(class.shape.instance_size as usize)?;
        // SAFETY: the memory is fresh, zeroed and of the class's size.
        Some(unsafe { ObjectRef::init_instance(address, class.id()) })
    }

    #[inline]
    pub(crate) fn try_new_array(&mut self, class: Class, length: u32) -> Option<ObjectRef> {
        let address = self.mutator.try_allocate(array_size(class, length as usize))?;
        // SAFETY: the memory is fresh, zeroed and of the array's size.
        Some(unsafe { ObjectRef::init_array(address, class.id(), length) })
    }

    fn allocate(&mut self, size: usize) -> Result<usize> {
        self.mutator.try_allocate(size).map_or_else(|| gc::allocate_slowly(self, size), Ok)
    }

    /// An instance with no constructor run. The caller has initialised the class, which is not abstract.
    pub fn new_instance(&mut self, class: Class) -> Result<Handle> {
        debug_assert!(class.pool().is_some() && !class.is_abstract());
        let address = self.allocate(class.shape.instance_size as usize)?;
        // SAFETY: the memory is fresh, zeroed and of the class's size.
        Ok(self.handle(unsafe { ObjectRef::init_instance(address, class.id()) }))
    }

    /// The object has been constructed or cloned, and may have a finalizer.
    pub(crate) fn register_finalizer(&mut self, object: Handle) -> Result<()> {
        if object.class().has_finalizer {
            REGISTER_FINALIZER.call(self, &[object.into()])?;
        }
        Ok(())
    }

    /// As the `new` instruction.
    pub fn instantiate(&mut self, class: Class) -> Result<Handle> {
        self.prepare_to_instantiate(class)?;
        self.new_instance(class)
    }

    /// Refuses an abstract class, and initialises any other.
    pub(crate) fn prepare_to_instantiate(&mut self, class: Class) -> Result<()> {
        if class.is_abstract() {
            return Err(self.throw(Exception::InstantiationError, class));
        }
        class.initialize(self)
    }

    /// `class` is the array's own class.
    pub fn new_array(&mut self, class: Class, length: usize) -> Result<Handle> {
        debug_assert!(class.is_array());
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_limit_exceeded("Requested array size exceeds VM limit"));
        }
        let address = self.allocate(array_size(class, length))?;
        // SAFETY: the memory is fresh, zeroed and of the array's size.
        Ok(self.handle(unsafe { ObjectRef::init_array(address, class.id(), length as u32) }))
    }

    /// An array whose length comes from Java code, and may be negative.
    pub fn new_array_checked(&mut self, class: Class, length: i32) -> Result<Handle> {
        let length = self.array_length(length)?;
        self.new_array(class, length)
    }

    fn array_length(&mut self, length: i32) -> Result<usize> {
        usize::try_from(length).map_err(|_| self.throw(Exception::NegativeArraySizeException, length))
    }

    /// As `multianewarray`, with at least one length.
    pub fn new_multi_array(&mut self, class: Class, lengths: &[i32]) -> Result<Handle> {
        for &length in lengths {
            self.array_length(length)?;
        }
        let array = self.new_array(class, lengths[0] as usize)?;
        if let (Some(component), [_, inner @ ..]) = (class.component, lengths)
            && !inner.is_empty()
        {
            for index in 0..array.length() {
                self.scope(|thread| {
                    let row = thread.new_multi_array(component, inner)?;
                    array.set_element(thread, index, row);
                    Ok(())
                })?;
            }
        }
        Ok(array)
    }

    pub fn new_primitive_array<T: Primitive>(&mut self, element: BasicType, values: &[T]) -> Result<Handle> {
        let array = self.new_array(loading::primitive_array_class(element), values.len())?;
        array.elements_mut(self).copy_from_slice(values);
        Ok(array)
    }

    /// An array of `element` with what `make` gives for each item.
    pub fn new_object_array<I, H: Into<Option<Handle>>>(
        &mut self,
        element: Class,
        items: impl IntoIterator<Item = I>,
        mut make: impl FnMut(&mut Thread, I) -> Result<H>,
    ) -> Result<Handle> {
        let items: Vec<I> = items.into_iter().collect();
        let class = element.array_class(self)?;
        let array = self.new_array(class, items.len())?;
        for (index, item) in items.into_iter().enumerate() {
            self.scope(|thread| {
                let value = make(thread, item)?;
                array.set_element(thread, index, value);
                Ok(())
            })?;
        }
        Ok(array)
    }

    /// As `Object.clone`, without its test for `Cloneable`.
    pub fn shallow_copy(&mut self, original: Handle) -> Result<Handle> {
        let class = original.class();
        let copy = if class.is_array() { self.new_array(class, original.length()) } else { self.new_instance(class) }?;
        self.copy_contents(original.raw(), copy.raw());
        self.register_finalizer(copy)?;
        Ok(copy)
    }

    /// The fast path of that, for a class with no finalizer. It never collects.
    #[inline]
    pub(crate) fn try_shallow_copy(&mut self, original: ObjectRef) -> Option<ObjectRef> {
        let address = self.mutator.try_allocate(original.size())?;
        // SAFETY: the memory is fresh, zeroed and of the object's size. An array gets its length with its contents.
        let copy = unsafe { ObjectRef::init_instance(address, original.class_address()) };
        self.copy_contents(original, copy);
        Some(copy)
    }

    #[inline]
    fn copy_contents(&mut self, from: ObjectRef, to: ObjectRef) {
        // SAFETY: they are distinct objects of one class and size.
        unsafe {
            let source = (from.address() + HEADER_SIZE) as *const u64;
            source.copy_to_nonoverlapping((to.address() + HEADER_SIZE) as *mut u64, (from.size() - HEADER_SIZE) / 8);
        }
        if !to.is_young() {
            to.for_each_slot(|slot| self.mutator.remember(slot, slot.load()));
        }
        fence(Ordering::Release);
    }
}
