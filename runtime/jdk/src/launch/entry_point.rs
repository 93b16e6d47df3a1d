//! Finding and calling the program's `main`. The JDK's `LauncherHelper` does the checks, and words their failures.

use std::ffi::{OsStr, OsString};

use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownField, KnownMethod};
use rjvm_vm::linking::lookup::require_method;
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::objects::{Value, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{compiled, vm};

use super::{FAILURE, Launch, Program, Stream, jar_failure};
use crate::release;
use crate::system::{platform_string, threads};

const HELPER: &str = "sun/launcher/LauncherHelper";
const REPORT_ON_STDERR: Value = Value::Int(1);

static LOAD_MAIN: KnownMethod = KnownMethod::new(HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static SHOW_SETTINGS: KnownMethod = KnownMethod::new(HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V");
static LIST_MODULES: KnownMethod = KnownMethod::new(HELPER, "listModules", "()V");
static DESCRIBE_MODULE: KnownMethod = KnownMethod::new(HELPER, "describeModule", "(Ljava/lang/String;)V");
static START_MANAGEMENT_AGENT: KnownMethod = KnownMethod::new("jdk/internal/agent/Agent", "startAgent", "()V");
static PRINT_VERSION: KnownMethod = KnownMethod::new("java/lang/VersionProps", "print", "(Z)V");

/// The helper's numbers for the ways to name a program.
#[derive(Clone, Copy)]
enum Mode {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

/// Returns the exit status. If the helper finds no `main`, it says so and exits.
pub(super) fn run(thread: &mut Thread, launch: &Launch) -> Result<i32> {
    prepare(thread, launch)?;
    let (mode, name, arguments) = match &launch.program {
        Program::Class { name, arguments } => (Mode::Class, name.as_os_str(), arguments),
        Program::Jar { path, arguments } => (Mode::Jar, path.as_os_str(), arguments),
        Program::Module { name, arguments } => (Mode::Module, name.as_os_str(), arguments),
        Program::Source { arguments } => {
            (Mode::Source, OsStr::new(release::source_launcher(vm().options.jdk.release)), arguments)
        }
        Program::ListModules => return LIST_MODULES.call(thread, &[]).map(|_| 0),
        Program::DescribeModule { name } => {
            let name = platform_string::new(thread, name)?;
            return DESCRIBE_MODULE.call(thread, &[name.into()]).map(|_| 0);
        }
        Program::Nothing => return Ok(0),
        Program::Missing { usage } => {
            eprint!("{usage}");
            return Ok(FAILURE);
        }
    };
    jar_failure::watch(matches!(mode, Mode::Jar).then_some(name));
    let name = platform_string::new(thread, name)?;
    let mirror = LOAD_MAIN.call(thread, &[REPORT_ON_STDERR, (mode as i32).into(), name.into()]);
    jar_failure::watch(None);
    let class = Class::from_mirror(thread.non_null(mirror?.object())?);
    if !launch.dry_run {
        call_main(thread, class, arguments)?;
    }
    Ok(0)
}

fn prepare(thread: &mut Thread, launch: &Launch) -> Result<()> {
    if !vm().options.java_agents.is_empty() {
        begin_program(thread);
    }
    crate::jvmti::start_agents(thread);
    if launch.management_agent {
        START_MANAGEMENT_AGENT.call(thread, &[])?;
    }
    if let Some(option) = &launch.show_settings {
        let options = &vm().options;
        let sizes = [options.initial_heap, options.max_heap, options.stack_size];
        let [initial_heap, max_heap, stack] = sizes.map(|size| Value::from(size.unwrap_or(0) as i64));
        let option = string::new(thread, option)?;
        SHOW_SETTINGS.call(thread, &[REPORT_ON_STDERR, option.into(), initial_heap, max_heap, stack])?;
    }
    if let Some(stream) = launch.show_version {
        PRINT_VERSION.call(thread, &[(stream == Stream::Stderr).into()])?;
    }
    Ok(())
}

/// Before any code but the JDK's runs.
fn begin_program(thread: &mut Thread) {
    threads::await_early_threads(thread);
    compiled::note_program_begins();
}

fn call_main(thread: &mut Thread, class: Class, arguments: &[OsString]) -> Result<()> {
    begin_program(thread);
    let takes_arguments = main_takes_arguments();
    class.initialize(thread)?;
    let descriptor = if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" };
    let main = require_method(thread, class, Symbol::new("main"), Symbol::new(descriptor))?;
    let mut values = Vec::new();
    if !main.is_static() {
        let constructor = require_method(thread, class, Symbol::new("<init>"), Symbol::new("()V"))?;
        values.push(thread.construct(constructor, &[])?.into());
    }
    if takes_arguments {
        let decode = |thread: &mut Thread, argument: &OsString| platform_string::new(thread, argument);
        values.push(thread.new_object_array(known::STRING.loaded(), arguments, decode)?.into());
    }
    thread.call_selected(main, &values).map(drop)
}

/// Which `main` the helper chose. JDK 25 keeps a flag, 21 a set of bits, and 17 has no choice.
fn main_takes_arguments() -> bool {
    const NO_ARGUMENTS_BIT: i32 = 1;
    static NO_ARGUMENTS: KnownField = KnownField::new(HELPER, "noArgMain");
    static MAIN_TYPE: KnownField = KnownField::new(HELPER, "mainType");
    match NO_ARGUMENTS.find() {
        Some(flag) => flag.class.mirror().get::<u8>(flag) == 0,
        None => MAIN_TYPE.find().is_none_or(|bits| bits.class.mirror().get::<i32>(bits) & NO_ARGUMENTS_BIT == 0),
    }
}
