//! Memory for metadata, which is handed out piece by piece and freed all at once.

use std::ops::Range;

use parking_lot::Mutex;

use super::region::{self, CHUNK_ALIGNMENT, Region};
use super::{Meta, MetaSlice};
use crate::unloading::pressure;

const SMALLEST_CHUNK: usize = 1024;
const LARGEST_CHUNK: usize = 256 * 1024;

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
        // SAFETY: there is room for a `T`, and the vacancy keeps the id from being read through until it is filled.
        Vacancy(unsafe { Meta::from_id(address as u32) }.expect("metadata starts above 0"))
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
        // SAFETY: that many were just written.
        unsafe { MetaSlice::from_parts(address as u32, len as u32) }
    }

    pub fn copy<T: Copy>(&self, values: &[T]) -> MetaSlice<T> {
        self.collect(values.iter().copied())
    }
}
