//! The launcher: from `java`'s command line to the VM's options and the program to run.
//!
//! Arguments pass through `argument_files`, `spelling` and `flags` in that order.

mod argument_files;
mod class_path;
mod error;
mod flags;
pub mod jdk;
mod properties;
mod request;
mod size;
mod spelling;
mod tuning;

pub use error::Error;
pub use request::{Environment, Request};

/// What `--help` prints.
pub const HELP: &str = include_str!("help.txt");
