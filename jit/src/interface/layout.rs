//! The offsets and constants that generated code relies on.
//!
//! These are fixed, and not in [`Layout`]:
//! - A reference is 32 bits, its address is that times 8, and null is 0. Allocated memory is already zero.
//! - An object starts with a 32-bit word that holds its class id in the bits above the low six, and its lock state in
//!   the low two (0 unlocked, 1 on its owner's lock stack). A new object's word is its class id. The next 32 bits are
//!   its identity hash, or 0. A box keeps its value at byte 8.
//! - An array has its length at byte 8 and its elements from byte 16. The four bytes between are zero.
//! - A class id or a method id is the address of its metadata. That, root slots, mirrors and code all lie below 2 GiB.
//! - A class's lookup word has a table's address in its low half and an index mask in its high half. The 64-bit entry
//!   `table[(key >> 6) & mask]` has a key in its low half and the answer in its high half. For an interface's method
//!   the answer is the selected method; for a class, whether this class is a subtype of it (1 or 0).
//! - Java methods use the System V convention with frame pointers, and r15 holds the thread. Every argument and the
//!   result travel as the low bits of an integer register. Argument `i >= 6` is in `extra_arguments[i]`.

/// Each allocation prefetches what lies this far on, so that the VM finds the next buffer in the cache when it zeroes it.
pub const ALLOCATION_PREFETCH_DISTANCE: i32 = 32 << 10;

/// An access below this address faults.
pub const NULL_PAGE_SIZE: u32 = 4096;

/// An array of up to this many elements is as good as young: see [`Helper::NewInstance`](super::Helper::NewInstance).
pub const MAX_YOUNG_ARRAY_LENGTH: u32 = 64;

/// Filled in once by the VM. Offsets are in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub thread: ThreadLayout,
    pub class: ClassLayout,
    /// In a method: the u32 address to call.
    pub method_entry: i32,
    /// In a mirror: the injected u32 class id. Every mirror has one, those of primitive types too.
    pub mirror_class: i32,
    /// In a `java.lang.ref.Reference`: the referent.
    pub reference_referent: i32,
    /// The lowest reference (not address) in the nursery.
    pub young_start: u32,
    /// How many entries a thread's lock stack has.
    pub lock_stack_capacity: u32,
    /// Arrays of more bytes than this are left to [`Helper::NewArray`](super::Helper::NewArray).
    pub max_inline_array_bytes: u32,
}

/// Offsets from r15.
#[derive(Clone, Copy, Debug, Default)]
pub struct ThreadLayout {
    /// u64 addresses. An allocation fits if `alloc_top + size <= alloc_end`.
    pub alloc_top: i32,
    pub alloc_end: i32,
    /// u32. Storing a lower reference needs no write barrier. It is never 0, and changes only at a safepoint.
    pub barrier_floor: i32,
    /// A byte, which changes only at a safepoint. Unless it is 0, only the VM can tell what a weak reference holds.
    pub is_clearing_references: i32,
    /// u64. The prologue calls `Poll` if rsp, with the frame already made, is below it; a loop does if its top bit is
    /// set. A method that calls no other has no check, so leave room below the limit for two frames of
    /// [`MAX_FRAME_SIZE`](super::MAX_FRAME_SIZE) and the runtime.
    pub stack_limit: i32,
    /// u32 method id, stored before every indirect call.
    pub callee: i32,
    /// u32 reference. A landing pad takes the exception from here, and clears it.
    pub pending_exception: i32,
    /// u32 references.
    pub current_thread: i32,
    pub carrier_thread: i32,
    /// u32 count of the entries in `lock_stack`.
    pub lock_top: i32,
    /// u32 references, just after `lock_top`.
    pub lock_stack: i32,
    /// 256 u64. No argument uses the first six: helpers that preserve every register leave their result in the first.
    pub extra_arguments: i32,
}

/// Offsets from a class id.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassLayout {
    /// The display: u32 class ids.
    pub supers: i32,
    /// u32 reference.
    pub mirror: i32,
    /// u32 class id of an array class's elements, primitive or not. 0 in a class that is no array.
    pub component: i32,
    /// A byte, 0 or 1.
    pub has_finalizer: i32,
    /// u32 class id of the arrays of this class, or 0 until there is one.
    pub array_class: i32,
    /// The u64 lookup word. It always names a table, if only a shared one with one empty entry.
    pub lookup: i32,
}

/// The fixed part of an object's layout.
pub(crate) mod object {
    use rjvm_classfile::BasicType;

    pub const OBJECT_ALIGNMENT: i64 = 8;
    pub const CLASS_MASK: i64 = !63;
    pub const LOCK_MASK: i64 = 3;
    pub const LOCKED: i64 = 1;
    pub const IDENTITY_HASH: i32 = 4;
    pub const FIRST_FIELD: u32 = 8;
    pub const BOX_VALUE: i32 = 8;
    pub const BOX_SIZE: u32 = 16;
    pub const ARRAY_LENGTH: i32 = 8;
    pub const ARRAY_ELEMENTS: i32 = 16;

    /// The value of the first box in the cache of `valueOf`.
    pub fn lowest_cached_box(ty: BasicType) -> i32 {
        if ty == BasicType::Char { 0 } else { -128 }
    }

    pub fn element_shift(element: BasicType) -> u8 {
        element.size().trailing_zeros() as u8
    }
}
