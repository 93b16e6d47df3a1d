//! Starting a Java program: what to run, and running it.

use std::ffi::OsString;
use std::path::PathBuf;

/// What the command line asks to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// A main class on the class path.
    Class { name: String, arguments: Vec<OsString> },
    /// `-jar`: the main class that the manifest names.
    Jar { path: PathBuf, arguments: Vec<OsString> },
    /// `-m`: `name` is `module` or `module/class`.
    Module { name: String, arguments: Vec<OsString> },
    /// A source file for the JDK's source launcher. The file is the first argument.
    Source { arguments: Vec<OsString> },
    /// `-version` prints on stderr, `--version` on stdout.
    Version { to_stdout: bool },
}
