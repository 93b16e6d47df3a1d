//! Java objects as a leaf sees them: the elements of arrays, and fields found by name.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rjvm_heap::ObjectRef;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;

/// What leaves need from the VM. Neither function collects.
pub struct Host {
    /// The offset of a field, if the object is an instance of this class of the boot loader.
    pub field_offset: fn(object: ObjectRef, class: &str, name: &str) -> Option<u32>,
    /// A new array of the class of another, if there is room for it at once.
    pub try_new_array: fn(like: ObjectRef, length: u32) -> Option<ObjectRef>,
}

static HOST: OnceLock<Host> = OnceLock::new();

/// Must come before the first call of a leaf.
///
/// # Safety
/// No kernel runs meanwhile.
pub unsafe fn install(host: Host) {
    // SAFETY: by the caller's word.
    unsafe { crate::cpu::detect() };
    HOST.get_or_init(|| host);
}

pub(crate) fn host() -> &'static Host {
    HOST.get().expect("the VM installs itself before it runs Java code")
}

/// A type that stands for a Java primitive of its size. Every pattern of bits is one of its values.
pub trait Element: Copy + 'static {}

impl Element for u8 {}
impl Element for i8 {}
impl Element for u16 {}
impl Element for i16 {}
impl Element for u32 {}
impl Element for i32 {}
impl Element for u64 {}
impl Element for i64 {}

#[inline(always)]
pub(crate) fn elements<T>(array: ObjectRef) -> *mut [T] {
    let first = (array.address() + ARRAY_ELEMENTS_OFFSET) as *mut T;
    std::ptr::slice_from_raw_parts_mut(first, array.array_length() as usize)
}

/// # Safety
/// It is an array with elements of the size of `T`, and does not move while the result lives.
#[inline(always)]
pub(crate) unsafe fn cells<'a, T: Element>(array: ObjectRef) -> &'a [Cell<T>] {
    // SAFETY: by the caller's word.
    unsafe { &*(elements::<T>(array) as *const [Cell<T>]) }
}

/// The same memory as elements of another size. A Java array is aligned for any.
#[inline(always)]
pub(crate) fn view<T: Element, U: Element>(values: &[T]) -> Option<&[U]> {
    let (first, length) = (values.as_ptr().cast::<U>(), size_of_val(values) / size_of::<U>());
    // SAFETY: the result lies within the slice, and any bits are an `Element`.
    first.is_aligned().then(|| unsafe { std::slice::from_raw_parts(first, length) })
}

#[inline(always)]
pub(crate) fn view_mut<T: Element, U: Element>(values: &mut [T]) -> Option<&mut [U]> {
    let (first, length) = (values.as_mut_ptr().cast::<U>(), size_of_val(values) / size_of::<U>());
    // SAFETY: as in `view`.
    first.is_aligned().then(|| unsafe { std::slice::from_raw_parts_mut(first, length) })
}

/// A private field of a class of the JDK. `T` must match its declaration: a primitive, `[T]` or `ObjectRef`.
pub(crate) struct Field<T: ?Sized> {
    class: &'static str,
    name: &'static str,
    /// The classes of the last few objects, each with the field's offset, or 0 if it has none, in the high half.
    seen: [AtomicU64; 8],
    content: PhantomData<fn(&T)>,
}

impl<T: ?Sized> Field<T> {
    pub const fn new(class: &'static str, name: &'static str) -> Self {
        Self { class, name, seen: [const { AtomicU64::new(0) }; _], content: PhantomData }
    }

    /// `None` if the object is no instance of the field's class.
    #[inline]
    fn offset(&self, object: ObjectRef) -> Option<usize> {
        let class = object.class_address();
        let mut seen = self.seen.iter().map(|entry| entry.load(Ordering::Relaxed));
        let entry = seen.find(|&entry| entry as u32 == class).unwrap_or_else(|| self.look_up(object));
        Some((entry >> 32) as usize).filter(|&offset| offset != 0)
    }

    #[cold]
    fn look_up(&self, object: ObjectRef) -> u64 {
        let offset = (host().field_offset)(object, self.class, self.name).unwrap_or(0);
        let entry = u64::from(offset) << 32 | u64::from(object.class_address());
        let free = self.seen.iter().find(|entry| entry.load(Ordering::Relaxed) == 0);
        free.unwrap_or(&self.seen[0]).store(entry, Ordering::Relaxed);
        entry
    }
}

impl Field<ObjectRef> {
    #[inline]
    pub fn get(&self, object: ObjectRef) -> Option<ObjectRef> {
        object.slot(self.offset(object)?).load()
    }
}

impl Field<i32> {
    #[inline]
    pub fn get<'a>(&self, object: ObjectRef) -> Option<&'a Cell<i32>> {
        // SAFETY: the object has an int there, and does not move while a leaf runs.
        self.offset(object).map(|offset| unsafe { &*((object.address() + offset) as *const Cell<i32>) })
    }
}

impl<T: Element> Field<[T]> {
    #[inline]
    pub fn get<'a>(&self, object: ObjectRef) -> Option<&'a [Cell<T>]> {
        // SAFETY: the field holds such an array, which does not move while a leaf runs.
        object.slot(self.offset(object)?).load().map(|array| unsafe { cells(array) })
    }
}
