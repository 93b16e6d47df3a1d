//! The life of a VM that another program has created through JNI.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rjvm_vm::options::Options;
use rjvm_vm::threads;

use super::{Launch, cannot_start, create_vm, entry_point, shut_down, start_main_thread};
use crate::export::Env;
use crate::jni::invocation;
pub use crate::jni::{JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK};
use crate::system;

const JNI_EEXIST: i32 = -5;

static HOST: OnceLock<Host> = OnceLock::new();
static STAGE: Mutex<Stage> = Mutex::new(Stage::Unborn);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unborn,
    Running,
    /// `DestroyJavaVM` is waiting for threads or running hooks.
    Ending,
    Ended,
}

/// What the program that embeds the VM wants to be told of.
#[derive(Default)]
pub struct Host {
    pub on_exit: Option<extern "C" fn(i32)>,
    pub on_abort: Option<extern "C" fn()>,
}

/// `None` in the executable.
pub(crate) fn host() -> Option<&'static Host> {
    HOST.get()
}

/// Moves on if the VM is at the stage `from`, and gives the stage that it was at.
fn advance(from: Stage, to: Stage) -> Stage {
    let mut stage = STAGE.lock();
    if *stage == from { std::mem::replace(&mut stage, to) } else { *stage }
}

/// For the executable, whose VM lasts as long as its process.
pub(super) fn note_launch() {
    advance(Stage::Unborn, Stage::Running);
}

pub(crate) fn has_vm() -> bool {
    matches!(*STAGE.lock(), Stage::Running | Stage::Ending)
}

/// Makes the calling thread the main one, and gives the `JavaVM *` and the `JNIEnv *`, or else one of JNI's errors.
pub fn create(options: Options, launch: &Launch, host: Host) -> Result<(usize, usize), i32> {
    match advance(Stage::Unborn, Stage::Running) {
        Stage::Unborn => _ = HOST.set(host),
        Stage::Ended => return Err(JNI_ERR),
        _ => return Err(JNI_EEXIST),
    }
    let started = create_vm(options).and_then(start_main_thread).and_then(|thread| {
        let prepared = thread.scope(|thread| entry_point::run(thread, launch)).map_err(|thrown| {
            let exception = thread.catch(thrown);
            cannot_start(super::initialization::describe_failure(thread, exception))
        });
        thread.enter_safe_state();
        prepared.map(|_| (invocation::java_vm_address(), Env::of(thread).address()))
    });
    started.map_err(|_| {
        *STAGE.lock() = Stage::Ended;
        JNI_ERR
    })
}

/// `DestroyJavaVM`, for a thread that is not attached or has no Java frames. A launched VM is the launcher's to end.
pub(crate) fn destroy() -> i32 {
    if host().is_none() || advance(Stage::Running, Stage::Ending) != Stage::Running {
        return JNI_ERR;
    }
    system::threads::detach_native();
    shut_down();
    system::finish();
    stop();
    JNI_OK
}

/// No Java code runs from now on. The caller is safe.
fn stop() {
    *STAGE.lock() = Stage::Ended;
    threads::stop_all_for_good();
}

impl Host {
    /// Ends the process as the host itself would, with its exit handlers.
    pub(crate) fn exit(&self, status: i32) -> ! {
        stop();
        self.on_exit.inspect(|hook| hook(status));
        std::process::exit(status)
    }
}
