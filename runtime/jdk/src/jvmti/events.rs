//! The two events that Java agents need: the VM is ready, and a class file is about to be used.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use rjvm_vm::agents::{self, Round, Subject};
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::environment::{Environment, capability};
use super::{Error, Out, Status, in_native, missing};
use crate::export::Env;
use crate::jni::memory;

const FIRST_EVENT: i32 = VM_INIT;
const LAST_EVENT: i32 = 88;
const VM_INIT: i32 = 50;
const CLASS_FILE_LOAD: i32 = 54;

static IS_LIVE: AtomicBool = AtomicBool::new(false);

type Init = unsafe extern "C" fn(&Environment, Env, Option<Handle>);
type ClassFileLoad = unsafe extern "C" fn(
    &Environment,
    Env,
    redefined: Option<Handle>,
    loader: Option<Handle>,
    name: *const c_char,
    protection_domain: Option<Handle>,
    length: i32,
    bytes: *const u8,
    new_length: &mut i32,
    new_bytes: &mut *mut u8,
);

/// An environment's callbacks, and which of them are enabled.
#[derive(Clone, Copy, Default)]
pub(super) struct Listener {
    init: (Option<Init>, bool),
    class_file_load: (Option<ClassFileLoad>, bool),
}

fn enabled<F>((callback, is_enabled): (Option<F>, bool)) -> Option<F> {
    callback.filter(|_| is_enabled)
}

/// Whether the JDK has started. Before that there may be no VM at all.
pub(super) fn is_live() -> bool {
    IS_LIVE.load(Acquire)
}

pub(super) extern "C" fn phase(_: &Environment, result: Out<'_, i32>) -> Status {
    const ON_LOAD: i32 = 1;
    const LIVE: i32 = 4;
    result.set(if is_live() { LIVE } else { ON_LOAD })
}

/// `callbacks` has a function or null for each event.
pub(super) unsafe extern "C" fn set_callbacks(environment: &Environment, callbacks: *const usize, size: i32) -> Status {
    let count = if callbacks.is_null() { 0 } else { size / size_of::<usize>() as i32 };
    // SAFETY: C passes that many.
    let callbacks = unsafe { memory::slice(callbacks, count) };
    let callback = |event: i32| callbacks.get((event - FIRST_EVENT) as usize).copied().unwrap_or(0);
    let mut listener = environment.listener.lock();
    // SAFETY: each has the type that the specification gives it.
    unsafe {
        listener.init.0 = std::mem::transmute::<usize, Option<Init>>(callback(VM_INIT));
        listener.class_file_load.0 = std::mem::transmute::<usize, Option<ClassFileLoad>>(callback(CLASS_FILE_LOAD));
    }
    drop(listener);
    update_transformer();
    Ok(())
}

pub(super) extern "C" fn set_mode(environment: &Environment, mode: i32, event: i32, thread: usize) -> Status {
    match (event, mode != 0) {
        _ if thread != 0 => return Err(missing("A JVMTI event for one thread")),
        (VM_INIT, is_enabled) => environment.listener.lock().init.1 = is_enabled,
        (CLASS_FILE_LOAD, is_enabled) => environment.listener.lock().class_file_load.1 = is_enabled,
        _ if !(FIRST_EVENT..=LAST_EVENT).contains(&event) => return Err(Error::INVALID_EVENT_TYPE),
        (_, true) => return Err(missing(format_args!("JVMTI's event {event}"))),
        (_, false) => {}
    }
    update_transformer();
    Ok(())
}

/// Has the VM show class files only while some environment wants them.
pub(super) fn update_transformer() {
    static UPDATING: Mutex<()> = Mutex::new(());
    let _guard = UPDATING.lock();
    let listens = |environment: &&Environment| enabled(environment.listener.lock().class_file_load).is_some();
    agents::set_transformer((is_live() && Environment::all().iter().any(listens)).then_some(transform));
}

/// Runs each `premain`. The JDK has started, and the main class is not yet loaded.
pub fn start_agents(thread: &mut Thread) {
    IS_LIVE.store(true, Release);
    for environment in Environment::all() {
        let Some(init) = enabled(environment.listener.lock().init) else { continue };
        let object = thread.object();
        // SAFETY: these are the event's arguments.
        in_native(thread, |env| unsafe { init(environment, env, object) });
    }
}

fn transform(thread: &mut Thread, subject: &Subject, round: Round, bytes: &[u8]) -> Option<Vec<u8>> {
    let (loader, redefined) = (subject.loader.object(thread), subject.redefined.map(Class::mirror));
    let name = subject.name.and_then(|name| CString::new(name.bytes()).ok());
    let (name, domain) = (name.as_ref().map_or(ptr::null(), |name| name.as_ptr()), subject.protection_domain);
    let mut latest: Option<Vec<u8>> = None;
    for environment in Environment::all() {
        let is_in_round = environment.require(capability::RETRANSFORM).is_ok() == (round == Round::Repeated);
        let Some(hook) = enabled(environment.listener.lock().class_file_load).filter(|_| is_in_round) else { continue };
        let (old, mut length, mut new) = (latest.as_deref().unwrap_or(bytes), 0, ptr::null_mut());
        // SAFETY: these are the event's arguments.
        in_native(thread, |env| unsafe {
            hook(
                environment,
                env,
                redefined,
                loader,
                name,
                domain,
                old.len() as i32,
                old.as_ptr(),
                &mut length,
                &mut new,
            )
        });
        if !new.is_null() {
            // SAFETY: the agent has allocated that many bytes through the VM, and hands them over.
            unsafe {
                latest = Some(memory::slice(new, length).to_vec());
                memory::free(new);
            }
        }
    }
    latest
}
