//! Where the JDK's releases differ in what they ask of the VM.

use rjvm_vm::vm;

pub fn at_least(release: u16) -> bool {
    vm().options.jdk.release >= release
}

/// The module and class that compile and run a source file.
pub fn source_launcher() -> &'static str {
    if at_least(22) {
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
