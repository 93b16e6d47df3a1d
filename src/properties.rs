//! The system properties through which the JDK learns of the command line.

use std::ffi::{OsStr, OsString};

use rjvm_jdk::Program;

use crate::flags::Flags;

/// What follows `jdk.module.` in the properties that only options may set.
const RESERVED: [&str; 10] = [
    "addexports",
    "addmods",
    "addopens",
    "addreads",
    "enable.native.access",
    "illegal.native.access",
    "limitmods",
    "patch",
    "path",
    "upgrade.path",
];

/// In order: of two with one name, the later counts.
pub fn system_properties(flags: &Flags, program: &Program, release: u16) -> Vec<(OsString, OsString)> {
    let mut properties = Vec::with_capacity(flags.define.len() + 2);
    for (name, value) in &flags.define {
        if is_reserved(name) {
            eprintln!("rjvm-jit: warning: ignoring -D{}, which is reserved for the module options", name.display());
        } else {
            properties.push((name.clone(), value.clone()));
        }
    }
    let direct_memory = flags.max_direct_memory.map(|size| OsString::from(size.to_string()));
    let mut set = |name: &str, value: &OsStr| properties.push((name.into(), value.to_owned()));
    for (name, value) in [
        ("jdk.module.path", flags.module_path.as_deref()),
        ("jdk.module.upgrade.path", flags.upgrade_module_path.as_deref()),
        ("jdk.module.limitmods", flags.limit_modules.as_deref()),
        ("jdk.module.illegal.native.access", flags.illegal_native_access.as_ref().map(OsStr::new)),
        ("sun.misc.unsafe.memory.access", flags.sun_misc_unsafe_memory_access.as_ref().map(OsStr::new)),
        ("sun.nio.MaxDirectMemorySize", direct_memory.as_deref()),
        ("jdk.boot.class.path.append", boot_class_path(flags).as_deref()),
        ("sun.java.command", command(program, release).as_deref()),
        ("sun.java.launcher", Some("SUN_STANDARD".as_ref())),
    ] {
        if let Some(value) = value {
            set(name, value);
        }
    }
    for (prefix, values) in [
        ("jdk.module.addmods", &flags.add_modules),
        ("jdk.module.addexports", &flags.add_exports),
        ("jdk.module.addopens", &flags.add_opens),
        ("jdk.module.addreads", &flags.add_reads),
        ("jdk.module.patch", &flags.patch_module),
        ("jdk.module.enable.native.access", &flags.enable_native_access),
    ] {
        for (index, value) in values.iter().enumerate() {
            set(&format!("{prefix}.{index}"), value);
        }
    }
    // A program on the class path has `java.instrument` anyway, and the usual set of modules starts faster.
    let has_chosen_modules = matches!(program, Program::Module { .. }) || flags.limit_modules.is_some();
    let needed = [
        flags.starts_management_agent().then_some("jdk.management.agent"),
        (has_chosen_modules && !flags.java_agent.is_empty()).then_some("java.instrument"),
    ];
    for (index, module) in (flags.add_modules.len()..).zip(needed.into_iter().flatten()) {
        set(&format!("jdk.module.addmods.{index}"), module.as_ref());
    }
    if matches!(program, Program::Source { .. }) && release >= 25 {
        set("sun.java.launcher.mode", "source".as_ref());
    }
    properties
}

fn is_reserved(name: &OsStr) -> bool {
    let rest = name.to_str().and_then(|name| name.strip_prefix("jdk.module."));
    rest.is_some_and(|rest| RESERVED.iter().any(|reserved| rest.starts_with(reserved)))
}

fn boot_class_path(flags: &Flags) -> Option<OsString> {
    (!flags.boot_class_path.is_empty()).then(|| flags.boot_class_path.join(OsStr::new(":")))
}

/// What is run and its arguments, as tools such as `jps` show it.
fn command(program: &Program, release: u16) -> Option<OsString> {
    let (mut command, arguments): (OsString, _) = match program {
        Program::Class { name, arguments } | Program::Module { name, arguments } => (name.clone(), arguments),
        Program::Jar { path, arguments } => (path.into(), arguments),
        Program::Source { arguments } => (rjvm_jdk::source_launcher(release).into(), arguments),
        Program::ListModules | Program::DescribeModule { .. } | Program::Nothing | Program::Missing { .. } => {
            return None;
        }
    };
    command.extend(arguments.iter().flat_map(|argument| [OsStr::new(" "), argument]));
    Some(command)
}
