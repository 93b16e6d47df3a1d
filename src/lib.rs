//! The launcher: from `java`'s command line to the VM's options and the program to run.
//!
//! As in `java`, there are two steps. `command_line` separates the program from the VM's options. Then `spelling`
//! rewrites those, and the ones from `option_text`, into what `flags` parses.

mod argument_files;
mod cache_options;
mod class_path;
mod command_line;
mod compile_commands;
mod error;
mod flags;
pub mod home;
mod hotspot_flags;
pub mod jdk;
mod logging;
mod manual;
mod nearest;
mod option_text;
mod properties;
mod request;
mod size;
mod spelling;

pub use error::Error;
use manual::HELP;
pub use request::{Environment, Request, embedded_options};

/// `prefix`, then `rest`, which may be in any encoding.
fn prefixed(prefix: &str, rest: impl AsRef<std::ffi::OsStr>) -> std::ffi::OsString {
    [prefix.as_ref(), rest.as_ref()].into_iter().collect()
}
