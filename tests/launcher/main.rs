//! The command line, as a user or a script meets it. Each behaviour is compared with that of the same JDK's `java`.

#[path = "../common/mod.rs"]
mod common;

mod agents;
mod command_line;
mod home;
mod jars;
mod modules;
mod packages;
mod project;
mod tools;
mod vm_options;
