//! References to what is in an arena. That lies below 1 GiB, so an address is also a 32-bit id.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_heap::layout::METADATA_RANGE;

/// A `T` in an arena. Equal when they are the same `T`.
#[repr(transparent)]
pub struct Meta<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Meta<T> {
    /// # Safety
    /// `id` is 0 or came from [`Meta::id`] of a `Meta<T>`.
    #[inline]
    pub unsafe fn from_id(id: u32) -> Option<Self> {
        NonZeroU32::new(id).map(|id| Self(id, PhantomData))
    }

    /// # Safety
    /// `id` came from [`Meta::id`] of a `Meta<T>`.
    #[inline]
    pub unsafe fn from_valid_id(id: u32) -> Self {
        debug_assert!(METADATA_RANGE.contains(&(id as usize)));
        // SAFETY: an id is never 0.
        Self(unsafe { NonZeroU32::new_unchecked(id) }, PhantomData)
    }

    #[inline]
    pub fn id(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.get() as usize
    }

    /// Replaces the value without dropping it.
    ///
    /// # Safety
    /// Nothing is using the value.
    pub(crate) unsafe fn overwrite(self, value: T) {
        // SAFETY: the arena is writable, and the caller has the value to itself.
        unsafe { (self.address() as *mut T).write(value) }
    }

    #[inline]
    pub fn data<'a>(self) -> &'a T {
        // SAFETY: a `Meta` is made only from an initialised `T` in an arena, which outlives its users.
        unsafe { &*(self.address() as *const T) }
    }
}

impl<T> Deref for Meta<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.data()
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

impl<T> PartialEq for Meta<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Meta<T> {}

impl<T> Hash for Meta<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T: fmt::Display> fmt::Display for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.data().fmt(f)
    }
}

impl<T> fmt::Debug for Meta<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// An optional [`Meta`] that threads may set.
#[repr(transparent)]
pub struct MetaCell<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> MetaCell<T> {
    pub const fn empty() -> Self {
        Self(AtomicU32::new(0), PhantomData)
    }

    pub fn new(value: Option<Meta<T>>) -> Self {
        Self(AtomicU32::new(value.map_or(0, Meta::id)), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<Meta<T>> {
        // SAFETY: only ids of `Meta<T>` are stored.
        unsafe { Meta::from_id(self.0.load(Ordering::Acquire)) }
    }

    #[inline]
    pub fn set(&self, value: Meta<T>) {
        self.0.store(value.id(), Ordering::Release);
    }

    pub fn clear(&self) {
        self.0.store(0, Ordering::Release);
    }

    /// Sets the cell unless another thread was first, and returns what it holds.
    pub fn publish(&self, value: Meta<T>) -> Meta<T> {
        let _ = self.0.compare_exchange(0, value.id(), Ordering::AcqRel, Ordering::Acquire);
        self.get().expect("the cell was just filled")
    }
}

impl<T> Default for MetaCell<T> {
    fn default() -> Self {
        Self::empty()
    }
}

/// A run of `T` in an arena.
#[repr(C)]
pub struct MetaSlice<T> {
    address: u32,
    len: u32,
    element: PhantomData<fn() -> T>,
}

impl<T> MetaSlice<T> {
    pub const EMPTY: Self = Self { address: align_of::<T>() as u32, len: 0, element: PhantomData };

    /// # Safety
    /// An arena has `len` initialised elements at `address`.
    pub(super) unsafe fn from_parts(address: u32, len: u32) -> Self {
        Self { address, len, element: PhantomData }
    }

    pub fn address(self) -> u32 {
        self.address
    }

    #[inline]
    pub fn as_slice<'a>(self) -> &'a [T] {
        // SAFETY: the arena initialised `len` elements there, and outlives its users.
        unsafe { std::slice::from_raw_parts(self.address as usize as *const T, self.len as usize) }
    }

    #[inline]
    pub fn at(self, index: usize) -> Option<Meta<T>> {
        // SAFETY: the element is within the run.
        (index < self.len as usize)
            .then(|| unsafe { Meta::from_valid_id(self.address + (index * size_of::<T>()) as u32) })
    }

    /// The id of each element.
    #[inline]
    pub fn ids(self) -> impl DoubleEndedIterator<Item = Meta<T>> + ExactSizeIterator + Clone {
        // SAFETY: each element is within the run.
        (0..self.len).map(move |index| unsafe { Meta::from_valid_id(self.address + index * size_of::<T>() as u32) })
    }

    pub fn position_of(self, element: &T) -> usize {
        (std::ptr::from_ref(element).addr() - self.address as usize) / size_of::<T>()
    }
}

impl<T> Deref for MetaSlice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T> Clone for MetaSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for MetaSlice<T> {}
