//! Where the JDK's releases differ in what they ask of the VM.

use rjvm_vm::vm;

pub fn at_least(release: u16) -> bool {
    vm().options.jdk.release >= release
}

/// The module and class that compile and run a source file.
pub fn source_launcher(release: u16) -> &'static str {
    if release >= 22 {
        "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"
    } else {
        "jdk.compiler/com.sun.tools.javac.launcher.Main"
    }
}

/// The major version of the class files that this release compiles to.
pub fn class_file_major() -> u16 {
    44 + vm().options.jdk.release
}

/// `StackTraceElement` passes a throwable's backtrace, not the throwable.
pub fn passes_backtrace() -> bool {
    at_least(19)
}

/// A stack walk names a continuation and its scope.
pub fn walks_continuations() -> bool {
    at_least(19)
}

/// A stack walk fills in `ClassFrameInfo`s, and reports counts instead of end indices.
pub fn has_class_frame_info() -> bool {
    at_least(22)
}

/// `JVM_Sleep` takes nanoseconds, not milliseconds.
pub fn sleeps_in_nanoseconds() -> bool {
    at_least(21)
}

/// A `ThreadGroup` keeps an array of its threads, and must be told of each.
pub fn groups_list_their_threads() -> bool {
    !at_least(19)
}

/// The JNI versions that the release knows, oldest first.
pub fn jni_versions() -> impl Iterator<Item = i32> {
    let later = [9, 10, 19, 20, 21, 24].into_iter().filter(|&release| at_least(release));
    [0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008].into_iter().chain(later.map(|release| i32::from(release) << 16))
}

/// `ClassLoader.findNative` takes the class and the method's name too, to check for native access.
pub fn checks_native_access_on_binding() -> bool {
    at_least(24)
}

/// The `DirectByteBuffer` constructor for JNI takes its capacity as a `long`.
pub fn has_long_buffer_capacity() -> bool {
    at_least(21)
}

/// The layout of the management interface's function table.
pub fn has_management_version_4() -> bool {
    at_least(21)
}

/// `Thread.dump_to_file` has its Java side.
pub fn has_thread_dumper() -> bool {
    at_least(21)
}

/// A thread dump gives the kernel's id of a thread in decimal, and twice.
pub fn dumps_decimal_thread_ids() -> bool {
    at_least(19)
}
