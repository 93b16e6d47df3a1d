//! Starting a Java program: what to run, and running it.

mod boot_layer;
pub mod embedding;
mod entry_point;
mod initialization;
mod jar_failure;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use rjvm_vm::known::KnownMethod;
use rjvm_vm::options::Options;
use rjvm_vm::threads::{Thread, machine_stack_size};
use rjvm_vm::{Vm, host, vm};

pub(crate) use self::jar_failure::explain_refused_jar;
use crate::system::{crash, halt, signals, threads};
use crate::{jni, jvmti};

const FAILURE: i32 = 1;

static SHUTDOWN: KnownMethod = KnownMethod::new("java/lang/Shutdown", "shutdown", "()V");

/// What the command line asks to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// A main class on the class path.
    Class { name: OsString, arguments: Vec<OsString> },
    /// `-jar`: the main class that the manifest names.
    Jar { path: PathBuf, arguments: Vec<OsString> },
    /// `-m`: `name` is `module` or `module/class`.
    Module { name: OsString, arguments: Vec<OsString> },
    /// A source file for the JDK's source launcher. The file is the first argument.
    Source { arguments: Vec<OsString> },
    /// `--list-modules`
    ListModules,
    /// `--describe-module`
    DescribeModule { name: OsString },
    /// Starting the JDK is all, as for `-version` and `--validate-modules`.
    Nothing,
    /// The command line names no program, so after its reports this text ends it in failure.
    Missing { usage: &'static str },
}

/// Options with one dash report on stderr, and those with two on stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A program, and what comes before it.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Program,
    /// Start the JDK's JMX agent.
    pub management_agent: bool,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<String>,
    pub show_version: Option<Stream>,
    /// Load the main class, but neither initialise nor run it.
    pub dry_run: bool,
}

/// Runs the program and ends the process. It returns an exit status only if the VM could not be started.
pub fn launch(options: Options, launch: Launch) -> i32 {
    embedding::note_launch();
    let stack_size = match create_vm(options) {
        Ok(stack_size) => stack_size,
        Err(status) => return status,
    };
    // The first thread's stack has whatever size the shell chose, so Java code gets a new one.
    let builder = std::thread::Builder::new().name("main".into()).stack_size(machine_stack_size(stack_size));
    match builder.spawn(move || run_main_thread(stack_size, &launch)) {
        Ok(main) => {
            warm_up();
            main.join().unwrap_or(FAILURE)
        }
        Err(error) => cannot_start(error),
    }
}

/// Does on the idle first thread what the main one, which is reading the boot image, would soon wait for.
fn warm_up() {
    vm().heap.back_first_objects();
    jni::libraries::load_core();
    if vm().options.property("java.class.path").is_some_and(|path| path.as_encoded_bytes().ends_with(b".jar")) {
        jni::libraries::anticipate_jars();
    }
    // SAFETY: it changes no locale in use. The C library keeps the files, which libjava is about to ask for.
    unsafe { libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut()) };
    host::processor_count();
}

fn cannot_start(reason: impl Display) -> i32 {
    eprintln!("Error occurred during initialization of VM\n{reason}");
    FAILURE
}

/// Gives the stack size of the main thread, or else the exit status.
fn create_vm(mut options: Options) -> Result<usize, i32> {
    crash::report_panics_and_faults();
    signals::install(options.reduce_signal_usage);
    jvmti::load_agents(&mut options).map_err(cannot_start)?;
    Ok(Vm::create(options, jni::hooks()).map_err(cannot_start)?.default_stack_size())
}

/// Starts the JDK on the calling thread. If that fails, it leaves the thread safe and gives the exit status.
fn start_main_thread(stack_size: usize) -> Result<&'static mut Thread, i32> {
    crash::reserve_report_stack();
    let thread = Thread::attach(stack_size, Default::default()).map_err(cannot_start)?;
    match thread.scope(initialization::initialize_jdk) {
        Ok(true) => return Ok(thread),
        Ok(false) => {}
        Err(thrown) => {
            let exception = thread.catch(thrown);
            cannot_start(initialization::describe_failure(thread, exception));
        }
    }
    thread.enter_safe_state();
    Err(FAILURE)
}

fn run_main_thread(stack_size: usize, launch: &Launch) -> i32 {
    let thread = start_main_thread(stack_size).unwrap_or_else(|status| halt(status));
    let outcome = thread.scope(|thread| entry_point::run(thread, launch));
    // This hands a pending exception to the thread's handler for uncaught ones.
    threads::exit_current(thread);
    shut_down();
    halt(outcome.unwrap_or(FAILURE))
}

/// As JNI's `DestroyJavaVM`: waits for the program's other threads, then runs its shutdown hooks.
fn shut_down() {
    let Some(thread) = threads::attach(Some("DestroyJavaVM"), None, false) else { return };
    threads::wait_for_non_daemons(thread);
    // A failure changes nothing: the status is the main method's.
    let _ = SHUTDOWN.call(thread, &[]);
    thread.enter_safe_state();
}
