//! `Unsafe`'s reads, writes and atomic updates of any address, and its native memory.
//!
//! The caller of `Unsafe` answers for every address, which is the reason behind each `unsafe` block here.

use std::sync::atomic::{AtomicI32, AtomicI64, Ordering, fence};

use rjvm_heap::{ObjectRef, Slot};
use rjvm_kernels::leaf::Unused;
use rjvm_vm::exception::Result;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::mapped_faults::{attempt, guarded};

/// The typed accessors are the same functions whether volatile or not: on x86-64 only a volatile store differs.
macro_rules! accessors {
    ($($name:literal $descriptor:literal $type:ty),*) => {
        &[NativeClass {
            name: "jdk/internal/misc/Unsafe",
            methods: &[$(
                (concat!("get", $name, "(Ljava/lang/Object;J)", $descriptor), rjvm_vm::native!(get::<$type>)),
                (concat!("get", $name, "Volatile(Ljava/lang/Object;J)", $descriptor), rjvm_vm::native!(get::<$type>)),
                (concat!("put", $name, "(Ljava/lang/Object;J", $descriptor, ")V"), rjvm_vm::native!(put::<$type>)),
                (concat!("put", $name, "Volatile(Ljava/lang/Object;J", $descriptor, ")V"), rjvm_vm::native!(put_volatile::<$type>)),
            )*],
        }]
    };
}

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/misc/Unsafe" {
        "getBoolean(Ljava/lang/Object;J)Z" => get_boolean,
        "getBooleanVolatile(Ljava/lang/Object;J)Z" => get_boolean,
        "putBoolean(Ljava/lang/Object;JZ)V" => put::<bool>,
        "putBooleanVolatile(Ljava/lang/Object;JZ)V" => put_volatile::<bool>,
        "getReference(Ljava/lang/Object;J)Ljava/lang/Object;" => get_reference,
        "getReferenceVolatile(Ljava/lang/Object;J)Ljava/lang/Object;" => get_reference,
        "putReference(Ljava/lang/Object;JLjava/lang/Object;)V" => put_reference,
        "putReferenceVolatile(Ljava/lang/Object;JLjava/lang/Object;)V" => put_reference_volatile,
        "compareAndExchangeInt(Ljava/lang/Object;JII)I" => exchange_int,
        "compareAndExchangeLong(Ljava/lang/Object;JJJ)J" => exchange_long,
        "compareAndExchangeReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;" => exchange_reference,
        "compareAndSetInt(Ljava/lang/Object;JII)Z" => set_int,
        "compareAndSetLong(Ljava/lang/Object;JJJ)Z" => set_long,
        "compareAndSetReference(Ljava/lang/Object;JLjava/lang/Object;Ljava/lang/Object;)Z" => set_reference,
        "loadFence()V" => |_: &mut Thread| fence(Ordering::Acquire),
        "storeFence()V" => |_: &mut Thread| fence(Ordering::Release),
        "fullFence()V" => |_: &mut Thread| fence(Ordering::SeqCst),
        "allocateMemory0(J)J" => allocate,
        "reallocateMemory0(JJ)J" => reallocate,
        "freeMemory0(J)V" => free,
        "setMemory0(Ljava/lang/Object;JJB)V" => fill,
        "copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => copy,
        "copySwapMemory0(Ljava/lang/Object;JLjava/lang/Object;JJJ)V" => copy_swapping,
    }
};

pub const ACCESSORS: &[NativeClass] = accessors!("Byte" "B" i8, "Char" "C" u16, "Short" "S" i16, "Int" "I" i32, "Long" "J" i64, "Float" "F" f32, "Double" "D" f64);

/// An object, or null for an absolute address.
type Base = Option<Handle>;

fn address<T>(base: Base, offset: i64) -> *mut T {
    raw_address(base.map(Handle::raw), offset).cast()
}

fn raw_address(base: Option<ObjectRef>, offset: i64) -> *mut u8 {
    base.map_or(0, ObjectRef::address).wrapping_add(offset as usize) as *mut u8
}

/// Makes an access at the address. Only one outside the heap can be to a mapped file.
#[inline(always)]
fn at<T, R>(thread: &mut Thread, base: Base, offset: i64, access: impl FnOnce(*mut T) -> R + Copy) -> Result<R> {
    let address = address(base, offset);
    if base.is_some() { Ok(access(address)) } else { guarded(thread, move || access(address)) }
}

fn get<T>(thread: &mut Thread, _: Handle, base: Base, offset: i64) -> Result<T> {
    // SAFETY: see the top of the file.
    at(thread, base, offset, |address: *mut T| unsafe { address.read_unaligned() })
}

fn get_boolean(thread: &mut Thread, this: Handle, base: Base, offset: i64) -> Result<bool> {
    Ok(get::<u8>(thread, this, base, offset)? != 0)
}

fn put<T: Copy>(thread: &mut Thread, _: Handle, base: Base, offset: i64, value: T) -> Result<()> {
    // SAFETY: see the top of the file.
    at(thread, base, offset, move |address: *mut T| unsafe { address.write_unaligned(value) })
}

fn put_volatile<T: Copy>(thread: &mut Thread, this: Handle, base: Base, offset: i64, value: T) -> Result<()> {
    put(thread, this, base, offset, value).inspect(|()| fence(Ordering::SeqCst))
}

fn slot(base: Base, offset: i64) -> Slot {
    Slot::from_ptr(address::<u32>(base, offset))
}

fn get_reference(thread: &mut Thread, _: Handle, base: Base, offset: i64) -> Option<Handle> {
    slot(base, offset).load().map(|object| thread.handle(object))
}

fn put_reference(thread: &mut Thread, _: Handle, base: Base, offset: i64, value: Option<Handle>) {
    thread.mutator.write(slot(base, offset), value.map(Handle::raw));
}

fn put_reference_volatile(thread: &mut Thread, this: Handle, base: Base, offset: i64, value: Option<Handle>) {
    put_reference(thread, this, base, offset, value);
    fence(Ordering::SeqCst);
}

fn exchange_int(thread: &mut Thread, _: Handle, base: Base, offset: i64, expected: i32, new: i32) -> Result<i32> {
    at(thread, base, offset, move |address| {
        // SAFETY: see the top of the file.
        let cell = unsafe { AtomicI32::from_ptr(address) };
        cell.compare_exchange(expected, new, Ordering::SeqCst, Ordering::SeqCst).unwrap_or_else(|found| found)
    })
}

fn exchange_long(thread: &mut Thread, _: Handle, base: Base, offset: i64, expected: i64, new: i64) -> Result<i64> {
    at(thread, base, offset, move |address| {
        // SAFETY: see the top of the file.
        let cell = unsafe { AtomicI64::from_ptr(address) };
        cell.compare_exchange(expected, new, Ordering::SeqCst, Ordering::SeqCst).unwrap_or_else(|found| found)
    })
}

fn exchange_reference(
    thread: &mut Thread,
    _: Handle,
    base: Base,
    offset: i64,
    expected: Base,
    new: Base,
) -> Option<Handle> {
    let (slot, [expected, new]) = (slot(base, offset), [expected, new].map(|object| object.map(Handle::raw)));
    let outcome = slot.atomic().compare_exchange(
        ObjectRef::to_bits(expected),
        ObjectRef::to_bits(new),
        Ordering::SeqCst,
        Ordering::SeqCst,
    );
    if outcome.is_ok() {
        thread.mutator.remember(slot, new);
    }
    ObjectRef::from_bits(outcome.unwrap_or_else(|found| found)).map(|found| thread.handle(found))
}

fn set_int(thread: &mut Thread, this: Handle, base: Base, offset: i64, expected: i32, new: i32) -> Result<bool> {
    Ok(exchange_int(thread, this, base, offset, expected, new)? == expected)
}

fn set_long(thread: &mut Thread, this: Handle, base: Base, offset: i64, expected: i64, new: i64) -> Result<bool> {
    Ok(exchange_long(thread, this, base, offset, expected, new)? == expected)
}

fn set_reference(thread: &mut Thread, this: Handle, base: Base, offset: i64, expected: Base, new: Base) -> bool {
    exchange_reference(thread, this, base, offset, expected, new).map(Handle::raw) == expected.map(Handle::raw)
}

fn allocate(_: &mut Thread, _: Handle, size: i64) -> *mut libc::c_void {
    // SAFETY: `malloc` takes any size.
    unsafe { libc::malloc(size as usize) }
}

fn reallocate(_: &mut Thread, _: Handle, block: *mut libc::c_void, size: i64) -> *mut libc::c_void {
    // SAFETY: see the top of the file.
    unsafe { libc::realloc(block, size as usize) }
}

fn free(_: &mut Thread, _: Handle, block: *mut libc::c_void) {
    // SAFETY: see the top of the file.
    unsafe { libc::free(block) }
}

fn fill(thread: &mut Thread, _: Handle, base: Base, offset: i64, size: i64, value: i8) -> Result<()> {
    // SAFETY: see the top of the file.
    at(thread, base, offset, move |start: *mut u8| unsafe { start.write_bytes(value as u8, size as usize) })
}

fn copy(
    thread: &mut Thread,
    _: Handle,
    from: Base,
    from_offset: i64,
    to: Base,
    to_offset: i64,
    size: i64,
) -> Result<()> {
    let (source, target) = (address::<u8>(from, from_offset), address(to, to_offset));
    // SAFETY: see the top of the file.
    guarded(thread, move || unsafe { source.copy_to(target, size as usize) })
}

/// The leaf of `fill`. After a fault it declines, and the native meets the fault again and throws.
pub fn try_fill(_: Unused, base: Option<ObjectRef>, offset: i64, size: i64, value: u8) -> Option<()> {
    // SAFETY: see the top of the file.
    attempt(move || unsafe { raw_address(base, offset).write_bytes(value, size as usize) })
}

/// The leaf of `copy`, likewise.
pub fn try_copy(
    _: Unused,
    from: Option<ObjectRef>,
    start: i64,
    to: Option<ObjectRef>,
    at: i64,
    size: i64,
) -> Option<()> {
    // SAFETY: see the top of the file.
    attempt(move || unsafe { raw_address(from, start).copy_to(raw_address(to, at), size as usize) })
}

#[allow(clippy::too_many_arguments, reason = "they are the Java method's")]
fn copy_swapping(
    thread: &mut Thread,
    this: Handle,
    from: Base,
    from_offset: i64,
    to: Base,
    to_offset: i64,
    size: i64,
    width: i64,
) -> Result<()> {
    copy(thread, this, from, from_offset, to, to_offset, size)?;
    at(thread, to, to_offset, move |start: *mut u8| {
        // SAFETY: see the top of the file.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start, size as usize) };
        bytes.chunks_exact_mut(width as usize).for_each(<[u8]>::reverse);
    })
}
