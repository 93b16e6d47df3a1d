//! What the VM tells the JDK about itself and its command line.

use std::ffi::{OsStr, OsString};

use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownMethod};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::options::{ExecutionMode, Options};
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

use super::platform_string;
use crate::export::exports;

/// Tools such as JMH recognise a VM by the "OpenJDK" in its name.
pub const VM_NAME: &str = "rjvm-jit OpenJDK 64-Bit Server VM";
const SYSTEM_LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";

/// Where tools look for a VM's files. It follows neither `TMPDIR` nor `java.io.tmpdir`.
pub const TEMPORARY_DIRECTORY: &str = "/tmp";

static SET_PROPERTY: KnownMethod =
    KnownMethod::new("java/util/Properties", "setProperty", "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;");

exports! {
    JVM_GetProperties => system_properties,
    JVM_GetVmArguments => |thread: &mut Thread| strings(thread, vm().options.input_arguments.iter().map(OsString::as_os_str)),
    JVM_GetTemporaryDirectory => |thread: &mut Thread| string::new(thread, TEMPORARY_DIRECTORY),
    JVM_InitAgentProperties => add_agent_properties,
}

fn strings<'a>(thread: &mut Thread, texts: impl Iterator<Item = &'a OsStr>) -> Result<Handle> {
    thread.new_object_array(known::STRING.loaded(), texts, platform_string::new)
}

/// Names and values in turn. Of two with one name, the JDK keeps the later.
fn system_properties(thread: &mut Thread) -> Result<Handle> {
    let options = &vm().options;
    let (defaults, fixed) = (default_properties(options), fixed_properties(options));
    let texts = defaults.iter().map(|(name, value)| [name.as_ref(), value.as_os_str()]);
    let texts = texts.chain(options.properties.iter().map(|(name, value)| [name.as_os_str(), value]));
    strings(thread, texts.chain(fixed.iter().map(|(name, value)| [name.as_ref(), value.as_os_str()])).flatten())
}

pub fn mode_name(options: &Options) -> &'static str {
    match options.mode {
        ExecutionMode::Mixed => "mixed mode",
        ExecutionMode::Interpret => "interpreted mode",
        ExecutionMode::Compile => "compiled mode",
    }
}

/// Those that `-D` may replace. Without `sun.nio.MaxDirectMemorySize`, the JDK takes the heap's limit.
fn default_properties(options: &Options) -> Vec<(&'static str, OsString)> {
    let library_path = match std::env::var_os("LD_LIBRARY_PATH") {
        Some(path) => [&path, OsStr::new(SYSTEM_LIBRARY_PATH)].join(OsStr::new(":")),
        None => SYSTEM_LIBRARY_PATH.into(),
    };
    let mut properties = vec![
        ("java.home", options.jdk.home.clone().into()),
        ("java.library.path", library_path),
        ("java.vm.info", mode_name(options).into()),
    ];
    if options.mode != ExecutionMode::Interpret {
        properties.push(("sun.management.compiler", "rjvm-jit Cranelift Compiler".into()));
    }
    properties
}

/// Those that `-D` cannot replace.
fn fixed_properties(options: &Options) -> [(&'static str, OsString); 9] {
    const BOOT_LIBRARY_PATH: &str = "sun.boot.library.path";
    let own = options.jdk.home.join("lib").into_os_string();
    let boot_library_path = match options.property(BOOT_LIBRARY_PATH) {
        Some(more) => [&own, more].join(OsStr::new(":")),
        None => own,
    };
    [
        (BOOT_LIBRARY_PATH, boot_library_path),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", options.jdk.release.to_string().into()),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "rjvm-jit".into()),
        // Libraries parse this as the version of Java.
        ("java.vm.version", options.jdk.version.clone().into()),
        ("java.vm.compressedOopsMode", "Zero based".into()),
        ("jdk.debug", "release".into()),
    ]
}

fn add_agent_properties(thread: &mut Thread, properties: Handle) -> Result<Handle> {
    const COMMAND: &str = "sun.java.command";
    let options = &vm().options;
    let arguments = options.input_arguments.join(OsStr::new(" "));
    let command = options.property(COMMAND).unwrap_or_default();
    for (name, value) in [(COMMAND, command), ("sun.jvm.flags", OsStr::new("")), ("sun.jvm.args", &arguments)] {
        let (name, value) = (string::new(thread, name)?, platform_string::new(thread, value)?);
        SET_PROPERTY.call(thread, &[properties.into(), name.into(), value.into()])?;
    }
    Ok(properties)
}
