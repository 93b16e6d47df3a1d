//! What the collector knows of a class: how big its objects are and where their references lie.

use crate::layout::{HEADER_SIZE, REFERENCE_SIZE, align_object_size, array_size};
use crate::object::ObjectRef;

/// The subclasses of `java.lang.ref.Reference`, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ReferenceKind {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// Two bytes, of which the first is the discriminant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Instance = Kind::INSTANCE_TAG,
    Reference(ReferenceKind) = Kind::REFERENCE_TAG,
    ReferenceArray = Kind::REFERENCE_ARRAY_TAG,
    PrimitiveArray = Kind::PRIMITIVE_ARRAY_TAG,
}

impl Kind {
    pub const INSTANCE_TAG: u8 = 0;
    pub const REFERENCE_TAG: u8 = 1;
    /// Tags from this one up are arrays.
    pub const REFERENCE_ARRAY_TAG: u8 = 2;
    pub const PRIMITIVE_ARRAY_TAG: u8 = 3;

    #[inline(always)]
    pub fn is_array(self) -> bool {
        matches!(self, Self::ReferenceArray | Self::PrimitiveArray)
    }
}

/// `count` adjacent reference fields, the first at byte `offset` of the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ReferenceRun {
    pub offset: u32,
    pub count: u32,
}

impl ReferenceRun {
    /// The byte offset of each field.
    #[inline(always)]
    pub fn offsets(self) -> impl Iterator<Item = usize> {
        (0..self.count as usize).map(move |index| self.offset as usize + index * REFERENCE_SIZE)
    }
}

/// The start of every class's metadata. All zeros is a valid value, with no references.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shape {
    /// Bytes in an instance, header included: a multiple of 8. For arrays, the size of an empty one.
    pub instance_size: u32,
    pub kind: Kind,
    /// Log2 of an array element's size.
    pub element_shift: u8,
    /// Bit `31 - i` is set when byte `4 * i` holds a reference, which spares most objects the walk over their runs.
    /// The top bit would be the header, and means that the fields do not fit the mask.
    reference_mask: u32,
    /// For a class that can be unloaded: an object in metadata that each instance keeps alive.
    pub keeper: Option<ObjectRef>,
    runs_address: u32,
    run_count: u32,
}

const MASK_OVERFLOW: u32 = 1 << 31;

impl Shape {
    /// A class whose instances take `size` bytes (rounded up here). `runs` lie below 4 GiB, unless empty.
    pub fn instance(size: u32, runs: &'static [ReferenceRun]) -> Self {
        let instance_size = align_object_size(size as usize).max(HEADER_SIZE);
        let mut reference_mask = 0;
        for offset in runs.iter().flat_map(|run| run.offsets()) {
            debug_assert!((HEADER_SIZE..instance_size).contains(&offset) && offset.is_multiple_of(REFERENCE_SIZE));
            reference_mask |= MASK_OVERFLOW.checked_shr((offset / REFERENCE_SIZE) as u32).unwrap_or(MASK_OVERFLOW);
        }
        let address = if runs.is_empty() { 0 } else { runs.as_ptr() as usize };
        Self {
            instance_size: instance_size as u32,
            kind: Kind::Instance,
            element_shift: 0,
            reference_mask,
            keeper: None,
            runs_address: u32::try_from(address).expect("reference runs lie below 4 GiB"),
            run_count: runs.len() as u32,
        }
    }

    /// A subclass of `java.lang.ref.Reference`. `runs` cover all its reference fields, the referent too.
    pub fn reference(kind: ReferenceKind, size: u32, runs: &'static [ReferenceRun]) -> Self {
        Self { kind: Kind::Reference(kind), ..Self::instance(size, runs) }
    }

    pub const fn reference_array() -> Self {
        Self { kind: Kind::ReferenceArray, ..Self::primitive_array(REFERENCE_SIZE.ilog2() as u8) }
    }

    pub const fn primitive_array(element_shift: u8) -> Self {
        let instance_size = array_size(element_shift, 0) as u32;
        Self {
            instance_size,
            kind: Kind::PrimitiveArray,
            element_shift,
            reference_mask: 0,
            keeper: None,
            runs_address: 0,
            run_count: 0,
        }
    }

    /// The reference fields of an instance.
    #[inline]
    pub fn runs(&self) -> &'static [ReferenceRun] {
        if self.run_count == 0 {
            return &[];
        }
        // SAFETY: these are the parts of the static slice that the constructor was given.
        unsafe { std::slice::from_raw_parts(self.runs_address as usize as *const _, self.run_count as usize) }
    }

    /// The bytes that an array of this class takes.
    #[inline(always)]
    pub fn array_size(&self, length: u32) -> usize {
        array_size(self.element_shift, length)
    }

    /// Visits the byte offsets of an instance's reference fields, last first: a stack then yields them in order.
    #[inline(always)]
    pub(crate) fn for_each_field(&self, mut visit: impl FnMut(usize)) {
        let mut mask = self.reference_mask;
        if mask & MASK_OVERFLOW != 0 {
            for run in self.runs().iter().rev() {
                for index in (0..run.count as usize).rev() {
                    visit(run.offset as usize + index * REFERENCE_SIZE);
                }
            }
            return;
        }
        while mask != 0 {
            visit((31 - mask.trailing_zeros() as usize) * REFERENCE_SIZE);
            mask &= mask - 1;
        }
    }
}
