//! Finding and calling the program's `main`. The JDK's `LauncherHelper` does the checks, and words their failures.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownField, KnownMethod};
use rjvm_vm::linking::lookup::require_method;
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::objects::{Handle, Value, string};
use rjvm_vm::threads::Thread;

use super::Program;
use crate::release;

const HELPER: &str = "sun/launcher/LauncherHelper";
const REPORT_ON_STDERR: Value = Value::Int(1);

static LOAD_MAIN: KnownMethod = KnownMethod::new(HELPER, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
static DECODE: KnownMethod = KnownMethod::new(HELPER, "makePlatformString", "(Z[B)Ljava/lang/String;");
static PRINT_VERSION: KnownMethod = KnownMethod::new("java/lang/VersionProps", "print", "(Z)V");

/// The helper's numbers for the ways to name a program.
#[derive(Clone, Copy)]
enum Mode {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

/// If the helper finds no `main`, it says so and exits.
pub(super) fn run(thread: &mut Thread, program: &Program) -> Result<()> {
    let (mode, name, arguments) = match program {
        Program::Class { name, arguments } => (Mode::Class, OsStr::new(name), arguments),
        Program::Jar { path, arguments } => (Mode::Jar, path.as_os_str(), arguments),
        Program::Module { name, arguments } => (Mode::Module, OsStr::new(name), arguments),
        Program::Source { arguments } => (Mode::Source, OsStr::new(release::source_launcher()), arguments),
        Program::Version { to_stdout } => return PRINT_VERSION.call(thread, &[(!to_stdout).into()]).map(drop),
    };
    let name = platform_string(thread, name)?;
    let mirror = LOAD_MAIN.call(thread, &[REPORT_ON_STDERR, (mode as i32).into(), name.into()])?.object();
    let class = Class::from_mirror(thread.non_null(mirror)?);
    call_main(thread, class, arguments)
}

fn call_main(thread: &mut Thread, class: Class, arguments: &[OsString]) -> Result<()> {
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
        let decode = |thread: &mut Thread, argument: &OsString| platform_string(thread, argument);
        values.push(thread.new_object_array(known::STRING.loaded(), arguments, decode)?.into());
    }
    thread.call_selected(main, &values).map(drop)
}

/// Which `main` the helper chose. JDK 25 keeps a flag, 21 a set of bits, and 17 has no choice.
fn main_takes_arguments() -> bool {
    const NO_ARGUMENTS_BIT: i32 = 2;
    static NO_ARGUMENTS: KnownField = KnownField::new(HELPER, "noArgMain");
    static MAIN_TYPE: KnownField = KnownField::new(HELPER, "mainType");
    match NO_ARGUMENTS.find() {
        Some(flag) => flag.class.mirror().get::<u8>(flag) == 0,
        None => MAIN_TYPE.find().is_none_or(|bits| bits.class.mirror().get::<i32>(bits) & NO_ARGUMENTS_BIT == 0),
    }
}

/// Decodes a word of the command line in the locale's encoding, of which ASCII is always a part.
fn platform_string(thread: &mut Thread, word: &OsStr) -> Result<Handle> {
    if let Some(text) = word.to_str().filter(|text| text.is_ascii()) {
        return string::new(thread, text);
    }
    let bytes = thread.new_primitive_array(BasicType::Byte, word.as_bytes())?;
    let decoded = DECODE.call(thread, &[REPORT_ON_STDERR, bytes.into()])?.object();
    thread.non_null(decoded)
}
