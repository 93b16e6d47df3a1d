//! The invocation interface: the `JavaVM`, through which native threads join the VM.

use rjvm_vm::objects::Handle;
use rjvm_vm::stack;
use rjvm_vm::threads::{Thread, has_ended};

use super::libraries::JVM_IsSupportedJNIVersion;
use super::memory::{self, Text};
use super::table::{Entry, RESERVED, raw};
use super::{JNI_ERR, JNI_EVERSION, JNI_OK};
use crate::export::Env;
use crate::launch::embedding;
use crate::release;
use crate::system::threads;

const JNI_EDETACHED: i32 = -2;

/// C's `JavaVM`: a pointer to `JNIInvokeInterface_`.
type JavaVm = &'static [Entry; 8];

static JAVA_VM: JavaVm = &[
    RESERVED,
    RESERVED,
    RESERVED,
    raw!(destroy),
    raw!(attach::<false>),
    raw!(detach),
    raw!(environment),
    raw!(attach::<true>),
];

/// C's `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: Text,
    group: *const u32,
}

/// C's `JavaVM *`.
pub fn java_vm_address() -> usize {
    &raw const JAVA_VM as usize
}

pub extern "C" fn version() -> i32 {
    release::jni_versions().last().expect("every release has JNI")
}

pub unsafe extern "C" fn java_vm(_: Env, result: *mut &JavaVm) -> i32 {
    // SAFETY: C passes a place for the answer.
    unsafe { memory::report(result, &JAVA_VM) };
    JNI_OK
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetCreatedJavaVMs(results: *mut &JavaVm, capacity: i32, count: *mut i32) -> i32 {
    // SAFETY: C passes room for `capacity` answers, and null or a place for the count.
    unsafe {
        if capacity > 0 && embedding::has_vm() {
            memory::report(results, &JAVA_VM);
        }
        memory::report(count, embedding::has_vm().into());
    }
    JNI_OK
}

extern "C" fn destroy() -> i32 {
    if has_java_frames() { JNI_ERR } else { embedding::destroy() }
}

/// Such frames would have nothing to return to if their thread left the VM.
fn has_java_frames() -> bool {
    // SAFETY: the environment is the calling thread's, which is in native code.
    current_environment().is_some_and(|env| unsafe { env.transition(|thread| stack::find_map(thread, Some).is_some()) })
}

fn current_environment() -> Option<Env> {
    // SAFETY: an attached thread's state lives until it detaches.
    unsafe { Thread::current().as_mut() }.filter(|_| !has_ended()).map(Env::of)
}

unsafe extern "C" fn environment(_: &JavaVm, result: *mut usize, version: i32) -> i32 {
    if crate::jvmti::is_its_version(version) {
        // SAFETY: C passes a place for the answer.
        unsafe { memory::report(result, crate::jvmti::new_environment()) };
        return JNI_OK;
    }
    let (status, address) = match current_environment() {
        None => (JNI_EDETACHED, 0),
        Some(env) if JVM_IsSupportedJNIVersion(version) => (JNI_OK, env.address()),
        Some(_) => (JNI_EVERSION, 0),
    };
    // SAFETY: C passes a place for the answer.
    unsafe { memory::report(result, address) };
    status
}

unsafe extern "C" fn attach<const IS_DAEMON: bool>(
    _: &JavaVm,
    result: *mut usize,
    arguments: Option<&AttachArguments>,
) -> i32 {
    if has_ended() {
        return JNI_ERR;
    }
    let env = current_environment().or_else(|| {
        let arguments = arguments.filter(|arguments| JVM_IsSupportedJNIVersion(arguments.version));
        let name =
            arguments.filter(|arguments| arguments.name.bytes().is_some()).map(|arguments| arguments.name.lossy());
        let group = arguments.map(|arguments| arguments.group).filter(|cell| !cell.is_null());
        // SAFETY: the group is a global reference.
        let group = group.and_then(|cell| unsafe { Handle::from_cell(cell) });
        let thread = threads::attach(name.as_deref(), group, IS_DAEMON)?;
        thread.enter_safe_state();
        Some(Env::of(thread))
    });
    // SAFETY: C passes a place for the answer.
    unsafe { memory::report(result, env.map_or(0, Env::address)) };
    if env.is_some() { JNI_OK } else { JNI_ERR }
}

extern "C" fn detach() -> i32 {
    if has_java_frames() {
        return JNI_ERR;
    }
    threads::detach_native();
    JNI_OK
}
