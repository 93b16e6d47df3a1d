//! `libjvm.so`: the functions that create a VM. All its other exports are those of the executable.

use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use rjvm_jdk::embedding::{self, Host, JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK};
use rjvm_jit::{Environment, Error, embedded_options};

/// Version 1.1 has another form of arguments, which no JDK has supported since 1.4.
const OLDEST_VERSION: i32 = 0x1_0002;
const NEWEST_VERSION: i32 = 24 << 16;

/// C's `JavaVMInitArgs`.
#[repr(C)]
struct Arguments {
    version: i32,
    count: i32,
    options: *const VmOption,
    ignores_unrecognized: u8,
}

/// C's `JavaVMOption`.
#[repr(C)]
struct VmOption {
    text: *const c_char,
    hook: *const c_void,
}

#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &mut i32) -> i32 {
    if (OLDEST_VERSION..=NEWEST_VERSION).contains(version) {
        return JNI_OK;
    }
    *version = (*version).clamp(OLDEST_VERSION, NEWEST_VERSION);
    JNI_ERR
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(vm: &mut usize, env: &mut usize, arguments: &Arguments) -> i32 {
    if !(OLDEST_VERSION..=NEWEST_VERSION).contains(&arguments.version) {
        return JNI_EVERSION;
    }
    let (mut host, mut words) = (Host::default(), Vec::<OsString>::new());
    for index in 0..arguments.count.max(0) as usize {
        // SAFETY: C passes that many options, each with a string, and a function of the hook's type for a hook.
        unsafe {
            let VmOption { text, hook } = arguments.options.add(index).read();
            match CStr::from_ptr(text).to_bytes() {
                b"exit" => host.on_exit = std::mem::transmute::<*const c_void, Option<extern "C" fn(i32)>>(hook),
                b"abort" => host.on_abort = std::mem::transmute::<*const c_void, Option<extern "C" fn()>>(hook),
                b"vfprintf" => eprintln!("rjvm-jit: warning: the vfprintf hook is not used; messages go to stderr"),
                word => words.push(OsStr::from_bytes(word).into()),
            }
        }
    }
    let created = match embedded_options(words, arguments.ignores_unrecognized != 0, &Environment::current()) {
        Ok((options, launch)) => embedding::create(options, &launch, host),
        Err(error) => {
            eprintln!("{error}");
            Err(if matches!(error, Error::InvalidValue(_)) { JNI_EINVAL } else { JNI_ERR })
        }
    };
    (*vm, *env) = created.unwrap_or_default();
    created.err().unwrap_or(JNI_OK)
}
