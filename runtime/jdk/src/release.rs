//! Where the JDK's releases differ in what they ask of the VM.

use rjvm_vm::vm;

pub fn at_least(release: u16) -> bool {
    vm().options.jdk.release >= release
}
