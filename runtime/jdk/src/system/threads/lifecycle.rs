//! How a Java thread begins and ends: the main thread, started threads, and native threads that attach.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::{self, KnownField, KnownMethod};
use rjvm_vm::objects::{Handle, Root, Value, string};
use rjvm_vm::threads::{HeldField, Shared, Status, Thread, has_ended, monitor, start_os_thread};
use rjvm_vm::{fatal, vm};

use super::registry;
use crate::release;
use crate::system::crash;

const NORMAL_PRIORITY: i32 = 5;
const MIN_STACK_SIZE: usize = 128 << 10;
/// More than a kernel grants, and little enough to calculate with.
const MAX_STACK_SIZE: usize = 1 << 44;
/// The bytes of a thread's name that the kernel keeps.
const NATIVE_NAME_LENGTH: usize = 15;

const THREAD: &str = "java/lang/Thread";
const GROUP: &str = "java/lang/ThreadGroup";

static NAME: KnownField = KnownField::new(THREAD, "name");
static DAEMON: HeldField = HeldField::new("daemon");
static PRIORITY: HeldField = HeldField::new("priority");
static STACK_SIZE: HeldField = HeldField::new("stackSize");

static NEW_NAMED: KnownMethod = KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static NEW_UNNAMED: KnownMethod = KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
static RUN: KnownMethod = KnownMethod::new(THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(THREAD, "exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod =
    KnownMethod::new(THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
static NEW_SYSTEM_GROUP: KnownMethod = KnownMethod::new(GROUP, "<init>", "()V");
static NEW_GROUP: KnownMethod = KnownMethod::new(GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static ADD_TO_GROUP: KnownMethod = KnownMethod::new(GROUP, "add", "(Ljava/lang/Thread;)V");

static SYSTEM_GROUP: OnceLock<Root> = OnceLock::new();
static MAIN_GROUP: OnceLock<Root> = OnceLock::new();

/// Each tells that its thread has attached. `None` after [`await_early_threads`].
static EARLY_REPORTS: Mutex<Option<Vec<Receiver<()>>>> = Mutex::new(Some(Vec::new()));

/// Makes the first two thread groups, and the calling thread's `Thread`. `System.initPhase1` comes next.
pub fn create_main(thread: &mut Thread) -> Result<()> {
    thread.scope(|thread| {
        let name = string::new(thread, "main")?;
        let system = NEW_SYSTEM_GROUP.construct(thread, &[])?;
        let main = NEW_GROUP.construct(thread, &[system.into(), name.into()])?;
        SYSTEM_GROUP.get_or_init(|| Root::new(thread, system));
        MAIN_GROUP.get_or_init(|| Root::new(thread, main));
        construct_own_object(thread, main, Some(name), false).map(drop)
    })
}

/// Makes a Java thread of the calling one, which is not attached, and leaves it as VM code. `group` is a global handle.
pub fn attach(name: Option<&str>, group: Option<Handle>, is_daemon: bool) -> Option<&'static mut Thread> {
    let thread = Thread::attach(vm().default_stack_size(), Arc::default()).ok()?;
    let outcome = thread.scope(|thread| {
        let group = group.unwrap_or_else(|| builtin_group(thread, &MAIN_GROUP));
        let name = name.map(|name| string::new(thread, name)).transpose()?;
        let object = construct_own_object(thread, group, name, is_daemon)?;
        add_to_group(thread, group, object)
    });
    if outcome.is_err() {
        leave(thread);
        return None;
    }
    Some(thread)
}

fn builtin_group(thread: &mut Thread, group: &OnceLock<Root>) -> Handle {
    group.get().and_then(|root| root.get(thread)).expect("the main thread has been created")
}

/// The constructor asks for the current thread, so the object is that before it is constructed.
fn construct_own_object(thread: &mut Thread, group: Handle, name: Option<Handle>, is_daemon: bool) -> Result<Handle> {
    let constructor = if name.is_some() { &NEW_NAMED } else { &NEW_UNNAMED }.get(thread)?;
    let object = thread.new_instance(known::THREAD.loaded())?;
    set_held(thread, object, &PRIORITY, Value::Int(NORMAL_PRIORITY));
    adopt(thread, Some(object));
    if let Err(thrown) = thread.call(constructor, &[object.into(), group.into(), name.into()]) {
        adopt(thread, None);
        return Err(thrown);
    }
    set_held(thread, object, &DAEMON, is_daemon.into());
    thread.set_status(Status::Runnable);
    let shared = Arc::clone(&thread.shared);
    registry::add(thread, object, &shared, is_daemon);
    Ok(object)
}

fn adopt(thread: &mut Thread, object: Option<Handle>) {
    thread.set_carrier(object);
    thread.set_object(object);
}

fn set_held(thread: &mut Thread, object: Handle, field: &HeldField, value: Value) {
    if let Some((holder, field)) = field.locate(thread, object) {
        holder.set_value(thread, field, value);
    }
}

fn get_held(thread: &mut Thread, object: Handle, field: &HeldField) -> Value {
    let (holder, field) = field.locate(thread, object).expect("a platform thread has been constructed");
    holder.get_value(thread, field)
}

/// What `Thread.start` would do.
fn add_to_group(thread: &mut Thread, group: Handle, object: Handle) -> Result<()> {
    if release::groups_list_their_threads() {
        ADD_TO_GROUP.call(thread, &[group.into(), object.into()])?;
    }
    Ok(())
}

/// `Thread.start0`.
pub(super) fn start(thread: &mut Thread, object: Handle) -> Result<()> {
    if registry::is_alive(object) {
        return Err(thread.throw_without_message(Exception::IllegalThreadStateException));
    }
    spawn(thread, object, |thread| {
        let object = thread.carrier();
        // An exception stays pending for `exit_current`.
        let _ = RUN.call(thread, &[object.into()]);
    })
}

/// Starts a daemon in the system group that runs `body` as VM code.
pub fn spawn_system(thread: &mut Thread, name: &str, body: fn(&mut Thread)) -> Result<()> {
    thread.scope(|thread| {
        let (group, name) = (builtin_group(thread, &SYSTEM_GROUP), string::new(thread, name)?);
        let object = NEW_NAMED.construct(thread, &[group.into(), name.into()])?;
        set_held(thread, object, &DAEMON, true.into());
        add_to_group(thread, group, object)?;
        spawn(thread, object, body)
    })
}

fn spawn(thread: &mut Thread, object: Handle, body: fn(&mut Thread)) -> Result<()> {
    let stack_size = match usize::try_from(get_held(thread, object, &STACK_SIZE).long()) {
        Ok(0) | Err(_) => vm().default_stack_size(),
        Ok(size) => size.clamp(MIN_STACK_SIZE, MAX_STACK_SIZE),
    };
    let (name, is_daemon) = (name_of(thread, object), get_held(thread, object, &DAEMON).int() != 0);
    let shared = Arc::<Shared>::default();
    Status::Runnable.store_in(object.raw());
    let root = registry::add(thread, object, &shared, is_daemon);

    let (report_attached, attached) = sync_channel(1);
    let own_shared = Arc::clone(&shared);
    let run = move || {
        let Ok(thread) = Thread::attach(stack_size, own_shared) else { return };
        let object = root.get(thread);
        adopt(thread, object);
        let _ = report_attached.send(());
        name_calling_thread(&name);
        body(thread);
        exit_current(thread);
    };
    if thread.blocking(|| start_os_thread(stack_size, run) && has_attached(attached)) {
        return Ok(());
    }
    Status::New.store_in(object.raw());
    registry::remove(thread, object, &shared, 0);
    let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
    Err(thread.throw(Exception::OutOfMemoryError, message))
}

fn has_attached(report: Receiver<()>) -> bool {
    if let Some(reports) = &mut *EARLY_REPORTS.lock() {
        reports.push(report);
        return true;
    }
    report.recv().is_ok()
}

/// The threads that the JDK has started so far were not waited for. Those from now on are.
pub fn await_early_threads(thread: &mut Thread) {
    let reports = EARLY_REPORTS.lock().take().unwrap_or_default();
    if !thread.blocking(|| reports.iter().all(|report| report.recv().is_ok())) {
        fatal(format_args!("there is no memory for the stacks of the JDK's first threads"));
    }
}

/// Ends the calling thread's life in Java, and detaches it. A pending exception counts as uncaught.
pub fn exit_current(thread: &'static mut Thread) {
    if let Some(object) = thread.carrier() {
        if let Some(exception) = thread.take_exception()
            && let Err(thrown) = DISPATCH_UNCAUGHT.call(thread, &[object.into(), exception.into()])
        {
            let (class, name) = (thread.catch(thrown).class(), name_of(thread, object));
            crash::print(format_args!(
                "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\""
            ));
        }
        // There is no one left to tell if this fails.
        let _ = EXIT.call(thread, &[object.into()]);
    }
    leave(thread);
}

/// As [`exit_current`], for a thread that is in native code, has no Java frames, and may not be attached.
pub fn detach_native() {
    // SAFETY: an attached thread's state lives until it detaches, which is the last that is done with it here.
    if let Some(thread) = unsafe { Thread::current().as_mut() }.filter(|_| !has_ended()) {
        thread.leave_safe_state();
        exit_current(thread);
    }
}

/// The part of a thread's end that runs no Java code.
fn leave(thread: &'static mut Thread) {
    thread.take_exception();
    monitor::exit_all(thread);
    if let Some(object) = thread.carrier() {
        monitor::synchronized(thread, object, |thread| {
            thread.set_status(Status::Terminated);
            let (shared, allocated) = (Arc::clone(&thread.shared), thread.mutator.allocated_bytes());
            registry::remove(thread, object, &shared, allocated);
            adopt(thread, None);
            monitor::notify_all(thread, object).expect("the object is locked");
        });
    }
    thread.detach();
}

pub(super) fn is_current(thread: &Thread, object: Handle) -> bool {
    thread.carrier_ref() == Some(object.raw())
}

/// Whether a platform thread is a daemon, and its priority.
pub fn rank_of(thread: &mut Thread, object: Handle) -> (bool, i32) {
    (get_held(thread, object, &DAEMON).int() != 0, get_held(thread, object, &PRIORITY).int())
}

pub fn name_of(thread: &mut Thread, object: Handle) -> String {
    object.get_object(thread, NAME.get()).map(|name| string::to_string(thread, name)).unwrap_or_default()
}

/// The process's first thread keeps its name, which is the one that `ps` shows.
pub(super) fn set_native_name(thread: &mut Thread, object: Handle, name: Handle) {
    if is_current(thread, object) && thread.shared.os_id() != Some(std::process::id() as libc::pid_t) {
        name_calling_thread(&string::to_string(thread, name));
    }
}

fn name_calling_thread(name: &str) {
    let mut text = [0; NATIVE_NAME_LENGTH + 1];
    let length = name.floor_char_boundary(NATIVE_NAME_LENGTH);
    text[..length].copy_from_slice(&name.as_bytes()[..length]);
    // SAFETY: the text ends in a zero.
    unsafe { libc::prctl(libc::PR_SET_NAME, text.as_ptr()) };
}
