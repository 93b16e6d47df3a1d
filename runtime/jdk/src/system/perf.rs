//! The JDK's performance counters. They live in private memory: no other process can watch them.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;
use rjvm_vm::{natives, vm};

use super::clock::NANOS_PER_SECOND;
use super::nothing_to_do;

/// Which of them exists depends on the release.
static BUFFER_WITH_LONG_SIZE: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");
static BUFFER_WITH_INT_SIZE: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JI)V");

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/perf/Perf" {
        "registerNatives()V" => nothing_to_do,
        "createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => create_long,
        "createByteArray(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;" => create_bytes,
        "highResCounter()J" => |_: &mut Thread| vm().started.elapsed().as_nanos() as i64,
        "highResFrequency()J" => |_: &mut Thread| NANOS_PER_SECOND,
        "attach(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" => attach,
        "attach0(I)Ljava/nio/ByteBuffer;" => attach,
        "detach(Ljava/nio/ByteBuffer;)V" => nothing_to_do,
    }
};

fn create_long(
    thread: &mut Thread,
    _perf: Handle,
    _name: Handle,
    _kind: i32,
    _units: i32,
    value: i64,
) -> Result<Handle> {
    permanent_buffer(thread, &value.to_ne_bytes())
}

fn create_bytes(
    thread: &mut Thread,
    _perf: Handle,
    _name: Handle,
    _kind: i32,
    _units: i32,
    value: Handle,
    capacity: i32,
) -> Result<Handle> {
    let Ok(capacity) = usize::try_from(capacity) else {
        return Err(thread.throw(Exception::IllegalArgumentException, "negative length"));
    };
    let mut bytes = value.elements::<u8>(thread).to_vec();
    bytes.resize(capacity, 0);
    // The text ends in a zero byte, which is part of the buffer.
    bytes.push(0);
    permanent_buffer(thread, &bytes)
}

/// A direct buffer over an aligned copy of `contents`. Counters are never freed.
fn permanent_buffer(thread: &mut Thread, contents: &[u8]) -> Result<Handle> {
    let memory = vec![0u64; contents.len().div_ceil(size_of::<u64>())].leak().as_mut_ptr().cast::<u8>();
    // SAFETY: the memory is fresh, and at least as long as the contents.
    unsafe { memory.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
    match BUFFER_WITH_LONG_SIZE.find(thread)? {
        Some(constructor) => thread.construct(constructor, &[memory.into(), Value::Long(contents.len() as i64)]),
        None => BUFFER_WITH_INT_SIZE.construct(thread, &[memory.into(), Value::Int(contents.len() as i32)]),
    }
}

/// Callers take this exception to mean that the process publishes no counters.
fn attach(thread: &mut Thread) -> Result<Handle> {
    Err(thread.throw(Exception::IllegalArgumentException, "rjvm-jit cannot map the performance counters of a process"))
}
