//! References to objects, and the cells that hold them.
//!
//! Both types are plain addresses. Whoever makes one vouches that it names a real object or cell, and uses it only
//! until the next collection: the VM's handles enforce that, and the heap verifier checks it.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::layout::{
    ARRAY_ELEMENTS_OFFSET, ARRAY_LENGTH_OFFSET, CLASS_MASK, HASH_OFFSET, HEAP_END, HEAP_START_REFERENCE,
    OBJECT_ALIGNMENT, REFERENCE_SHIFT, REFERENCE_SIZE, YOUNG_START, YOUNG_START_REFERENCE,
};
use crate::shape::{Kind, Shape};

/// A reference that is not null. `Option<ObjectRef>` is the stored form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ObjectRef(NonZeroU32);

impl ObjectRef {
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Option<Self> {
        NonZeroU32::new(bits).map(Self)
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0.get()
    }

    /// The stored form of a reference that may be null.
    #[inline(always)]
    pub fn to_bits(object: Option<Self>) -> u32 {
        object.map_or(0, Self::bits)
    }

    #[inline(always)]
    pub fn from_address(address: usize) -> Self {
        debug_assert!(address < HEAP_END && address.is_multiple_of(OBJECT_ALIGNMENT), "no object at {address:#x}");
        Self::from_bits((address >> REFERENCE_SHIFT) as u32).expect("an object's address is not zero")
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        (self.bits() as usize) << REFERENCE_SHIFT
    }

    /// Makes an instance of fresh memory.
    ///
    /// # Safety
    /// `address` is zeroed memory of the class's instance size, and `class` is the address of its [`Shape`].
    #[inline(always)]
    pub unsafe fn init_instance(address: usize, class: u32) -> Self {
        debug_assert!(class != 0 && class & !CLASS_MASK == 0, "no class at {class:#x}");
        let object = Self::from_address(address);
        object.header().store(class, Relaxed);
        object
    }

    /// Makes an array of fresh memory.
    ///
    /// # Safety
    /// `address` is zeroed memory of the array's size, and `class` is the address of its [`Shape`].
    #[inline(always)]
    pub unsafe fn init_array(address: usize, class: u32, length: u32) -> Self {
        word_at(address + ARRAY_LENGTH_OFFSET).store(length, Relaxed);
        // SAFETY: by the caller's promise.
        unsafe { Self::init_instance(address, class) }
    }

    /// The header's low word: class, age and lock bits.
    #[inline(always)]
    pub fn header(self) -> &'static AtomicU32 {
        word_at(self.address())
    }

    /// The header's high word: the identity hash, or zero.
    #[inline(always)]
    pub fn hash_word(self) -> &'static AtomicU32 {
        word_at(self.address() + HASH_OFFSET)
    }

    /// Both words, with the low one in the low half.
    #[inline(always)]
    pub(crate) fn whole_header(self) -> &'static AtomicU64 {
        // SAFETY: an object is aligned, and has a header.
        unsafe { &*(self.address() as *const AtomicU64) }
    }

    #[inline(always)]
    pub fn class_address(self) -> u32 {
        self.header().load(Relaxed) & CLASS_MASK
    }

    #[inline(always)]
    pub fn shape(self) -> &'static Shape {
        shape_in(self.header().load(Relaxed))
    }

    #[inline(always)]
    pub fn array_length(self) -> u32 {
        word_at(self.address() + ARRAY_LENGTH_OFFSET).load(Relaxed)
    }

    /// The bytes that the object takes. For a mirror this leaves out the static fields.
    #[inline(always)]
    pub fn size(self) -> usize {
        self.size_as(self.shape())
    }

    #[inline(always)]
    pub(crate) fn size_as(self, shape: &Shape) -> usize {
        if shape.kind.is_array() { shape.array_size(self.array_length()) } else { shape.instance_size as usize }
    }

    /// The reference field at byte `offset`.
    #[inline(always)]
    pub fn slot(self, offset: usize) -> Slot {
        Slot(self.address() + offset)
    }

    /// An element of a reference array. The index is not checked.
    #[inline(always)]
    pub fn element_slot(self, index: usize) -> Slot {
        self.slot(ARRAY_ELEMENTS_OFFSET).offset_by(index)
    }

    /// Visits every reference field or element, referents included, last first.
    #[inline(always)]
    pub fn for_each_slot(self, visit: impl FnMut(Slot)) {
        self.for_each_slot_as(self.shape(), visit);
    }

    #[inline(always)]
    pub(crate) fn for_each_slot_as(self, shape: &Shape, mut visit: impl FnMut(Slot)) {
        if matches!(shape.kind, Kind::ReferenceArray) {
            for index in (0..self.array_length() as usize).rev() {
                visit(self.element_slot(index));
            }
        } else {
            shape.for_each_field(
                #[inline(always)]
                |offset| visit(self.slot(offset)),
            );
        }
    }

    #[inline(always)]
    pub fn is_young(self) -> bool {
        self.bits() >= YOUNG_START_REFERENCE
    }

    /// False for objects in metadata, which never move or die.
    #[inline(always)]
    pub fn is_in_heap(self) -> bool {
        self.bits() >= HEAP_START_REFERENCE
    }
}

impl fmt::Debug for ObjectRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "object@{:#x}", self.address())
    }
}

/// The address of a 32-bit cell that holds a reference: in an object, in metadata, on a stack or anywhere else.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Slot(usize);

impl Slot {
    #[inline(always)]
    pub fn from_address(address: usize) -> Self {
        Self(address)
    }

    /// The slot of a `u32`, an `AtomicU32`, an `Option<ObjectRef>` or the low half of a `u64`.
    #[inline(always)]
    pub fn from_ptr<T>(cell: *mut T) -> Self {
        Self(cell as usize)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    /// The slot `count` cells further on.
    #[inline(always)]
    pub fn offset_by(self, count: usize) -> Self {
        Self(self.0 + count * REFERENCE_SIZE)
    }

    /// The cell itself, for ordered and atomic accesses.
    /// Follow a store with [`Mutator::remember`](crate::Mutator::remember).
    #[inline(always)]
    pub fn atomic(self) -> &'static AtomicU32 {
        word_at(self.0)
    }

    #[inline(always)]
    pub fn load(self) -> Option<ObjectRef> {
        ObjectRef::from_bits(self.atomic().load(Relaxed))
    }

    /// Stores without the write barrier. See [`Mutator::write`](crate::Mutator::write).
    #[inline(always)]
    pub fn store(self, value: Option<ObjectRef>) {
        self.atomic().store(ObjectRef::to_bits(value), Relaxed);
    }

    /// As [`Self::load`], for a thread that goes on to read an object that another has just made.
    #[inline(always)]
    pub(crate) fn acquire(self) -> Option<ObjectRef> {
        ObjectRef::from_bits(self.atomic().load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn release(self, value: Option<ObjectRef>) {
        self.atomic().store(ObjectRef::to_bits(value), Release);
    }

    /// What the slot refers to, if that is in the nursery.
    #[inline(always)]
    pub(crate) fn load_young(self) -> Option<ObjectRef> {
        let bits = self.atomic().load(Relaxed);
        if bits >= YOUNG_START_REFERENCE { ObjectRef::from_bits(bits) } else { None }
    }

    /// Whether a young reference in this slot has to be remembered.
    #[inline(always)]
    pub(crate) fn is_below_nursery(self) -> bool {
        self.0 < YOUNG_START
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "slot@{:#x}", self.0)
    }
}

/// The shape of the class that a header's low word names.
#[inline(always)]
pub(crate) fn shape_in(header: u32) -> &'static Shape {
    // SAFETY: a header names a class, whose metadata starts with its shape and outlives its instances.
    unsafe { &*((header & CLASS_MASK) as usize as *const Shape) }
}

#[inline(always)]
fn word_at(address: usize) -> &'static AtomicU32 {
    // SAFETY: the address comes from a reference or a slot, whose maker vouches for it.
    unsafe { &*(address as *const AtomicU32) }
}
