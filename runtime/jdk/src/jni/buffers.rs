//! Direct byte buffers over memory that C owns.

use rjvm_vm::exception::Result;
use rjvm_vm::known::{KnownClass, KnownField, KnownMethod};
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::exceptions::setting_aside;
use crate::release;

static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static ADDRESS: KnownField = KnownField::new("java/nio/Buffer", "address");
static CAPACITY: KnownField = KnownField::new("java/nio/Buffer", "capacity");
static WITH_INT_CAPACITY: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JI)V");
static WITH_LONG_CAPACITY: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");

pub fn new(thread: &mut Thread, address: i64, capacity: i64) -> Result<Handle> {
    setting_aside(thread, |thread| match release::has_long_buffer_capacity() {
        true => WITH_LONG_CAPACITY.construct(thread, &[address.into(), capacity.into()]),
        false => WITH_INT_CAPACITY.construct(thread, &[address.into(), (capacity as i32).into()]),
    })
}

fn direct(buffer: Option<Handle>) -> Option<Handle> {
    buffer.filter(|buffer| DIRECT_BUFFER.if_loaded().is_some_and(|class| buffer.is_instance_of(class)))
}

pub fn address(_: &mut Thread, buffer: Option<Handle>) -> i64 {
    direct(buffer).map_or(0, |buffer| buffer.get(ADDRESS.get()))
}

pub fn capacity(_: &mut Thread, buffer: Option<Handle>) -> i64 {
    direct(buffer).map_or(-1, |buffer| buffer.get::<i32>(CAPACITY.get()).into())
}
