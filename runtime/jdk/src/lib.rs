//! What the JDK calls: `JVM_*` exports, JNI, natives and management.

mod cfi;
mod classes;
mod diagnostics;
mod export;
mod foreign;
mod invoke;
mod jni;
mod jvmti;
mod launch;
mod leaves;
mod management;
mod release;
mod system;
mod unsupported;

pub use launch::{Launch, Program, Stream, embedding, launch};
pub use release::source_launcher;
use rjvm_vm::native::NativeClass;
pub use system::properties::VM_NAME;

/// The native methods that the VM itself provides. They take precedence over those of libraries.
const NATIVES: [&[&[NativeClass]]; 4] = [classes::NATIVES, foreign::NATIVES, invoke::NATIVES, system::NATIVES];
