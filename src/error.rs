//! Why the launcher refuses to start. Each message is complete, and the exit status is 1.

use std::io;
use std::path::PathBuf;

use crate::HELP;

/// Scripts recognise a refused option by `java`'s closing line.
const NO_VM: &str = "Error: Could not create the Java Virtual Machine.";
const INSTALL_A_JDK: &str = "Install OpenJDK 17, 21 or 25 (Debian and Ubuntu: apt-get install openjdk-17-jdk-headless), \
                             or name one with --java-home or JAVA_HOME.";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", HELP.trim_end())]
    NothingToRun,
    #[error("Unrecognized option: {0}\n{NO_VM}")]
    UnknownOption(String),
    #[error("Unrecognized VM option '{0}'\n{NO_VM}")]
    UnknownVmOption(String),
    #[error("Error: {option} requires {what}")]
    MissingValue { option: String, what: &'static str },
    #[error("{0}\n{NO_VM}")]
    InvalidValue(String),
    #[error("Error: {0} cannot be used with {1}")]
    Conflict(&'static str, &'static str),
    #[error("Error: not valid UTF-8: {0}")]
    NotUnicode(String),
    #[error("Error: could not open `{path}': {cause}")]
    ArgumentFile { path: PathBuf, cause: io::Error },
    #[error("Error: no JDK found.\n{INSTALL_A_JDK}")]
    NoJdk,
    #[error("Error: {origin} names {home}, which is not a JDK: it {flaw}.\n{INSTALL_A_JDK}")]
    NotAJdk { origin: &'static str, home: PathBuf, flaw: &'static str },
    #[error("Error: {home} is JDK {release}, which rjvm-jit does not support.\n{INSTALL_A_JDK}")]
    UnsupportedJdk { home: PathBuf, release: u16 },
}
