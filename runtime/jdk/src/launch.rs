//! Starting a Java program: what to run, and running it.

mod entry_point;
mod initialization;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use rjvm_vm::Vm;
use rjvm_vm::known::KnownMethod;
use rjvm_vm::options::Options;
use rjvm_vm::threads::{Thread, machine_stack_size};

use crate::jni;
use crate::system::{crash, halt, signals, threads};

const FAILURE: i32 = 1;

static SHUTDOWN: KnownMethod = KnownMethod::new("java/lang/Shutdown", "shutdown", "()V");

/// What the command line asks to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// A main class on the class path.
    Class { name: String, arguments: Vec<OsString> },
    /// `-jar`: the main class that the manifest names.
    Jar { path: PathBuf, arguments: Vec<OsString> },
    /// `-m`: `name` is `module` or `module/class`.
    Module { name: String, arguments: Vec<OsString> },
    /// A source file for the JDK's source launcher. The file is the first argument.
    Source { arguments: Vec<OsString> },
    /// `-version` prints on stderr, `--version` on stdout.
    Version { to_stdout: bool },
}

/// Runs the program and ends the process. It returns an exit status only if the VM could not be started.
pub fn launch(options: Options, program: Program) -> i32 {
    crash::report_panics_and_faults();
    signals::install();
    let stack_size = match Vm::create(options, jni::hooks()) {
        Ok(vm) => vm.default_stack_size(),
        Err(error) => return cannot_start(error),
    };
    // The first thread's stack has whatever size the shell chose, so Java code gets a new one.
    let builder = std::thread::Builder::new().name("main".into()).stack_size(machine_stack_size(stack_size));
    match builder.spawn(move || run_main_thread(stack_size, &program)) {
        Ok(main) => main.join().unwrap_or(FAILURE),
        Err(error) => cannot_start(error),
    }
}

fn cannot_start(reason: impl Display) -> i32 {
    eprintln!("Error occurred during initialization of VM\n{reason}");
    FAILURE
}

fn run_main_thread(stack_size: usize, program: &Program) -> i32 {
    crash::reserve_report_stack();
    let thread = match Thread::attach(stack_size, Default::default()) {
        Ok(thread) => thread,
        Err(error) => return cannot_start(error),
    };
    match thread.scope(initialization::initialize_jdk) {
        Ok(true) => {}
        Ok(false) => halt(FAILURE),
        Err(thrown) => {
            let exception = thread.catch(thrown);
            halt(cannot_start(initialization::describe_failure(thread, exception)))
        }
    }
    let outcome = thread.scope(|thread| entry_point::run(thread, program));
    // This hands a pending exception to the thread's handler for uncaught ones.
    threads::exit_current(thread);
    shut_down();
    halt(if outcome.is_ok() { 0 } else { FAILURE })
}

/// As JNI's `DestroyJavaVM`: waits for the program's other threads, then runs its shutdown hooks.
fn shut_down() {
    let Some(thread) = threads::attach(Some("DestroyJavaVM"), None, false) else { return };
    threads::wait_for_non_daemons(thread);
    // A failure changes nothing: the status is the main method's.
    let _ = SHUTDOWN.call(thread, &[]);
    thread.enter_safe_state();
}
