//! Memory for metadata. It lies below 1 GiB, so an address is also a 32-bit id.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use rjvm_heap::layout::METADATA_RANGE;

use super::region::{self, CHUNK_ALIGNMENT, Region};
use crate::unloading::pressure;

const SMALLEST_CHUNK: usize = 1024;
const LARGEST_CHUNK: usize = 256 * 1024;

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

/// Room for a `T` whose id is needed before its value, because its parts point back at it.
pub struct Vacancy<T>(Meta<T>);

impl<T> Vacancy<T> {
    pub fn address(&self) -> usize {
        self.0.address()
    }

    /// # Safety
    /// Nothing reads through the id before [`Vacancy::fill`].
    pub unsafe fn id(&self) -> Meta<T> {
        self.0
    }

    pub fn fill(self, value: T) -> Meta<T> {
        // SAFETY: the arena set this memory aside for one `T`, and `self` is consumed.
        unsafe { (self.0.address() as *mut T).write(value) };
        self.0
    }
}

struct Chunk {
    top: usize,
    end: usize,
    total: usize,
    /// All that it has had from its region, if it is to be given back.
    taken: Option<Vec<Range<usize>>>,
}

impl Chunk {
    const fn empty(is_temporary: bool) -> Mutex<Self> {
        Mutex::new(Self { top: 0, end: 0, total: 0, taken: if is_temporary { Some(Vec::new()) } else { None } })
    }

    fn take(&mut self, region: &Region, size: usize, align: usize) -> usize {
        let mut address = self.top.next_multiple_of(align);
        if address + size > self.end || address == 0 {
            let usual = (self.total / 2).clamp(SMALLEST_CHUNK, LARGEST_CHUNK).next_multiple_of(CHUNK_ALIGNMENT);
            if size > usual / 4 {
                self.total += size;
                return self.take_from(region, size.next_multiple_of(CHUNK_ALIGNMENT));
            }
            address = self.take_from(region, usual);
            self.end = address + usual;
        }
        self.top = address + size;
        self.total += size;
        address
    }

    fn take_from(&mut self, region: &Region, size: usize) -> usize {
        let address = region.take(size);
        if let Some(taken) = &mut self.taken {
            pressure::add(size);
            match taken.last_mut() {
                Some(last) if last.end == address => last.end += size,
                _ => taken.push(address..address + size),
            }
        }
        address
    }
}

/// The address of a value that owns memory elsewhere, and the function that drops it.
type Destructor = (usize, unsafe fn(usize));

/// A bump allocator. Each permanent class loader has one, and each cohort.
pub struct Arena {
    records: Mutex<Chunk>,
    class_files: Mutex<Chunk>,
    destructors: Option<Mutex<Vec<Destructor>>>,
}

impl Arena {
    /// One that is never freed.
    pub(crate) const fn new() -> Self {
        Self { records: Chunk::empty(false), class_files: Chunk::empty(false), destructors: None }
    }

    pub(crate) fn temporary() -> Self {
        Self { records: Chunk::empty(true), class_files: Chunk::empty(true), destructors: Some(Mutex::default()) }
    }

    /// Drops what [`Arena::add`] has put in these temporary arenas, and gives their memory back.
    ///
    /// # Safety
    /// Nothing in them is used again.
    pub(crate) unsafe fn free(arenas: impl Iterator<Item = Arena>) {
        let (mut records, mut class_files) = (Vec::new(), Vec::new());
        for arena in arenas {
            for (address, destroy) in arena.destructors.into_iter().flat_map(Mutex::into_inner) {
                // SAFETY: `add` listed each value once, with the function for its type.
                unsafe { destroy(address) };
            }
            records.extend(arena.records.into_inner().taken.into_iter().flatten());
            class_files.extend(arena.class_files.into_inner().taken.into_iter().flatten());
        }
        // SAFETY: by the caller's word.
        unsafe {
            region::records().give_back(records);
            region::class_files().give_back(class_files);
        }
    }

    /// The parts of the metadata range that a temporary arena has.
    pub(crate) fn chunks(&self) -> Vec<Range<usize>> {
        self.records.lock().taken.clone().unwrap_or_default()
    }

    /// Bytes that all arenas have.
    pub fn total_size() -> usize {
        Self::addresses_used() + region::class_files().in_use()
    }

    /// How much of the metadata range they have.
    pub fn addresses_used() -> usize {
        region::records().in_use()
    }

    /// Bytes that this arena has handed out.
    pub fn size(&self) -> usize {
        self.records.lock().total + self.class_files.lock().total
    }

    pub fn keep_class_file(&self, bytes: &[u8]) -> &'static [u8] {
        let address = self.class_files.lock().take(region::class_files(), bytes.len(), 1) as *mut u8;
        // SAFETY: the memory was just set aside, and the arena outlives its users.
        unsafe {
            address.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            std::slice::from_raw_parts(address, bytes.len())
        }
    }

    /// The address of `size` zeroed bytes.
    pub fn zeroed(&self, size: usize, align: usize) -> usize {
        self.records.lock().take(region::records(), size, align)
    }

    /// Room for a `T` and, after it, `trailing` zeroed bytes.
    pub fn vacancy<T>(&self, trailing: usize) -> Vacancy<T> {
        let address = self.zeroed(size_of::<T>() + trailing, align_of::<T>());
        Vacancy(Meta(NonZeroU32::new(address as u32).expect("metadata starts above 0"), PhantomData))
    }

    pub fn add<T>(&self, value: T) -> Meta<T> {
        let added = self.vacancy(0).fill(value);
        if let Some(destructors) = self.destructors.as_ref().filter(|_| std::mem::needs_drop::<T>()) {
            // SAFETY: `free` calls it once, with this address.
            destructors.lock().push((added.address(), |address| unsafe { (address as *mut T).drop_in_place() }));
        }
        added
    }

    pub fn collect<T>(&self, values: impl ExactSizeIterator<Item = T>) -> MetaSlice<T> {
        let capacity = values.len();
        if capacity == 0 {
            return MetaSlice::EMPTY;
        }
        let address = self.zeroed(capacity * size_of::<T>(), align_of::<T>());
        let mut len = 0;
        for value in values.take(capacity) {
            // SAFETY: there is room for `capacity` elements.
            unsafe { (address as *mut T).add(len).write(value) };
            len += 1;
        }
        MetaSlice { address: address as u32, len: len as u32, element: PhantomData }
    }

    pub fn copy<T: Copy>(&self, values: &[T]) -> MetaSlice<T> {
        self.collect(values.iter().copied())
    }
}
