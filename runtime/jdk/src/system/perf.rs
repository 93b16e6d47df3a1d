//! The JDK's performance counters, which live in private memory, and mapping those that other VMs publish.

use memmap2::Mmap;
use parking_lot::Mutex;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::{KnownField, KnownMethod};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;
use rjvm_vm::{natives, vm};

use super::clock::NANOS_PER_SECOND;
use super::nothing_to_do;
use crate::diagnostics::perf_data;

/// Which of them exists depends on the release.
static BUFFER_WITH_LONG_SIZE: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JJ)V");
static BUFFER_WITH_INT_SIZE: KnownMethod = KnownMethod::new("java/nio/DirectByteBuffer", "<init>", "(JI)V");
static BUFFER_ADDRESS: KnownField = KnownField::new("java/nio/Buffer", "address");
static MAPPINGS: Mutex<Vec<Mmap>> = Mutex::new(Vec::new());

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/perf/Perf" {
        "registerNatives()V" => nothing_to_do,
        "createLong(Ljava/lang/String;IIJ)Ljava/nio/ByteBuffer;" => create_long,
        "createByteArray(Ljava/lang/String;II[BI)Ljava/nio/ByteBuffer;" => create_bytes,
        "highResCounter()J" => |_: &mut Thread| vm().started.elapsed().as_nanos() as i64,
        "highResFrequency()J" => |_: &mut Thread| NANOS_PER_SECOND,
        "attach(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" =>
            |thread: &mut Thread, _: Handle, _user: Option<Handle>, process_id| attach(thread, process_id),
        "attach0(I)Ljava/nio/ByteBuffer;" => |thread: &mut Thread, _: Handle, process_id| attach(thread, process_id),
        "detach(Ljava/nio/ByteBuffer;)V" => detach,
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
    direct_buffer(thread, memory, contents.len())
}

fn direct_buffer(thread: &mut Thread, memory: *const u8, size: usize) -> Result<Handle> {
    match BUFFER_WITH_LONG_SIZE.find(thread)? {
        Some(constructor) => thread.construct(constructor, &[memory.into(), Value::Long(size as i64)]),
        None => BUFFER_WITH_INT_SIZE.construct(thread, &[memory.into(), Value::Int(size as i32)]),
    }
}

/// Maps the counters that a process publishes. 0 is this one. Callers take the exception to mean that it has none.
fn attach(thread: &mut Thread, process_id: i32) -> Result<Handle> {
    let process_id = if process_id == 0 { std::process::id() } else { process_id as u32 };
    // SAFETY: the bytes are only handed to Java code, which expects them to change.
    let map = |file| unsafe { Mmap::map(&file) }.ok().filter(|mapping| i32::try_from(mapping.len()).is_ok());
    let Some(mapping) = thread.blocking(|| perf_data::open(process_id).and_then(map)) else {
        return Err(thread.throw(Exception::IllegalArgumentException, "Process not found"));
    };
    let buffer = direct_buffer(thread, mapping.as_ptr(), mapping.len())?;
    MAPPINGS.lock().push(mapping);
    Ok(buffer)
}

fn detach(_: &mut Thread, _perf: Handle, buffer: Handle) {
    let address = buffer.get::<u64>(BUFFER_ADDRESS.get()) as usize;
    MAPPINGS.lock().retain(|mapping| mapping.as_ptr().addr() != address);
}
