//! The command line, as a user or a script meets it. Each behaviour is compared with that of the same JDK's `java`.

#[path = "../common/mod.rs"]
mod common;

mod agents;
mod command_line;
mod jars;
mod modules;
mod project;
mod tools;
mod vm_options;
