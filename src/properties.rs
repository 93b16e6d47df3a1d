//! The system properties through which the JDK learns of the command line.

use std::borrow::Cow;

use rjvm_jdk::Program;

use crate::class_path::expand_wildcards;
use crate::flags::Flags;

/// Each name appears once, with the value that was set last.
#[derive(Default)]
struct Properties(Vec<(String, String)>);

impl Properties {
    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.to_owned(), value.into()));
    }
}

pub fn system_properties(
    flags: &Flags,
    program: &Program,
    class_path_variable: Option<&str>,
    release: u16,
) -> Vec<(String, String)> {
    let mut properties = Properties::default();
    let default_class_path = if matches!(program, Program::Module { .. }) { "" } else { "." };
    properties.set("java.class.path", expand_wildcards(class_path_variable.unwrap_or(default_class_path)));
    for (name, value) in &flags.define {
        properties.set(name, value);
    }
    if let Program::Jar { path, .. } = program {
        properties.set("java.class.path", path.to_string_lossy());
    } else if let Some(class_path) = &flags.class_path {
        properties.set("java.class.path", expand_wildcards(class_path));
    }
    if let Program::Module { name, .. } = program {
        properties.set("jdk.module.main", name.split_once('/').map_or(name.as_str(), |(module, _)| module));
    }

    for (name, value) in [
        ("jdk.module.path", &flags.module_path),
        ("jdk.module.upgrade.path", &flags.upgrade_module_path),
        ("jdk.module.limitmods", &flags.limit_modules),
        ("jdk.module.illegal.native.access", &flags.illegal_native_access),
        ("sun.misc.unsafe.memory.access", &flags.sun_misc_unsafe_memory_access),
        ("jdk.internal.javac.source", &flags.source),
    ] {
        if let Some(value) = value {
            properties.set(name, value);
        }
    }
    for (prefix, values) in [
        ("jdk.module.addmods", &flags.add_modules),
        ("jdk.module.addexports", &flags.add_exports),
        ("jdk.module.addopens", &flags.add_opens),
        ("jdk.module.addreads", &flags.add_reads),
        ("jdk.module.enable.native.access", &flags.enable_native_access),
    ] {
        for (index, value) in values.iter().enumerate() {
            properties.set(&format!("{prefix}.{index}"), value);
        }
    }

    if let Some(command) = command(program, release) {
        properties.set("sun.java.command", command);
    }
    properties.set("sun.java.launcher", "SUN_STANDARD");
    properties.0
}

/// What is run and its arguments, as tools such as `jps` show it.
fn command(program: &Program, release: u16) -> Option<String> {
    let (main, arguments): (Cow<str>, _) = match program {
        Program::Class { name, arguments } | Program::Module { name, arguments } => (name.into(), arguments),
        Program::Jar { path, arguments } => (path.to_string_lossy(), arguments),
        Program::Source { arguments } => {
            let class = if release >= 22 { "SourceLauncher" } else { "Main" };
            (format!("jdk.compiler/com.sun.tools.javac.launcher.{class}").into(), arguments)
        }
        Program::Version { .. } => return None,
    };
    Some(arguments.iter().fold(main.into_owned(), |command, argument| command + " " + &argument.to_string_lossy()))
}
