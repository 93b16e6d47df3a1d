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
    #[error("Unrecognized option: {option}{hint}\n{NO_VM}")]
    UnknownOption { option: String, hint: String },
    #[error("Unrecognized VM option '{flag}'{hint}\n{NO_VM}")]
    UnknownVmOption { flag: String, hint: String },
    #[error("Error: {option} is not supported: {reason}.\n{NO_VM}")]
    Unsupported { option: String, reason: &'static str },
    #[error("Error: {option} requires {what}")]
    MissingValue { option: String, what: &'static str },
    #[error("{0}\n{NO_VM}")]
    InvalidValue(String),
    #[error("Error: {0} cannot be used with {1}")]
    Conflict(&'static str, &'static str),
    #[error("Error: Cannot specify main class in environment variable {0}")]
    MainClassInVariable(&'static str),
    #[error("Error: Option {0} is not allowed in environment variable {1}")]
    NotAllowedInVariable(String, &'static str),
    #[error("Error: Unmatched quote in {0}")]
    UnmatchedQuote(String),
    #[error("Error: Unable to access jarfile {path}\nCaused by: {cause}")]
    JarInaccessible { path: PathBuf, cause: io::Error },
    #[error("Error: could not open `{path}': {cause}")]
    ArgumentFile { path: PathBuf, cause: io::Error },
    #[error("Error: no JDK found.\n{INSTALL_A_JDK}")]
    NoJdk,
    #[error("Error: {origin} names {home}, which is not a JDK: it {flaw}.\n{INSTALL_A_JDK}")]
    NotAJdk { origin: &'static str, home: PathBuf, flaw: &'static str },
    #[error(
        "Error: {home} was made over the JDK in {installed}, which {fate}.\n\
         Make it again: rjvm-jit --java-home <JDK> --make-home {}",
        shlex::try_quote(&.home.to_string_lossy()).unwrap_or_default()
    )]
    HomeWithoutJdk { home: PathBuf, installed: PathBuf, fate: &'static str },
    #[error("Error: cannot make a home in {home}: {cause}")]
    CannotMakeHome { home: PathBuf, cause: io::Error },
    #[error("Error: {home} is JDK {release}, which rjvm-jit does not support.\n{INSTALL_A_JDK}")]
    UnsupportedJdk { home: PathBuf, release: u16 },
}
