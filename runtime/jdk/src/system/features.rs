//! The JDK's questions about which optional features this VM has.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::string;
use rjvm_vm::threads::Thread;
use rjvm_vm::{host, natives, vm};

/// The lane count of a VM whose compiler has no vector types. The Vector API then runs as plain Java.
const NO_VECTOR_LANES: i32 = -1;

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives()I" => |_: &mut Thread| 0,
        "getMaxLaneCount(Ljava/lang/Class;)I" => |_: &mut Thread| NO_VECTOR_LANES,
        "getCPUFeatures()Ljava/lang/String;" => |thread: &mut Thread| string::new(thread, ""),
    }
    "jdk/jfr/internal/JVM" {
        "registerNatives()V" => refuse_flight_recorder,
    }
};

/// The JDK catches this and treats the recorder as absent, so that events can be defined, registered and committed.
fn refuse_flight_recorder(thread: &mut Thread) -> Result<()> {
    Err(thread.throw(Exception::UnsatisfiedLinkError, "rjvm-jit has no Flight Recorder"))
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsPreviewEnabled() -> bool {
    vm().options.enable_preview
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsContinuationsSupported() -> bool {
    true
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsForeignLinkerSupported() -> bool {
    true
}

/// Whether a `long` can be compared and swapped atomically.
#[unsafe(no_mangle)]
extern "C" fn JVM_SupportsCX8() -> bool {
    cfg!(target_has_atomic = "64")
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsUseContainerSupport() -> bool {
    vm().options.container_support
}

/// Whether the process is limited to a part of the machine.
#[unsafe(no_mangle)]
extern "C" fn JVM_IsContainerized() -> bool {
    host::memory_limit() < host::physical_memory() || host::processor_count() < host::online_processors()
}
