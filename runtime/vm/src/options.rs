//! What the launcher tells the VM.

use std::path::PathBuf;

/// An installed JDK whose class library the VM runs.
#[derive(Clone, Debug)]
pub struct Jdk {
    pub home: PathBuf,
    /// The feature release: 17, 21 or 25.
    pub release: u16,
    /// `JAVA_RUNTIME_VERSION` of its `release` file, or `JAVA_VERSION` where that is absent.
    pub version: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExecutionMode {
    /// Interpret first, and compile what is hot.
    #[default]
    Mixed,
    /// `-Xint`
    Interpret,
    /// `-Xcomp`: compile each method on its first call.
    Compile,
}

/// Which classes the verifier checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    None,
    /// All but the JDK's own.
    #[default]
    Remote,
    All,
}

/// Rare events made frequent, at points that the seed decides.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stress {
    pub gc: bool,
    pub deopt: bool,
    pub seed: u64,
}

/// One `-ea` or `-da`, for a class or a package and those below it.
#[derive(Clone, Debug)]
pub struct AssertionRule {
    pub name: String,
    pub is_package: bool,
    pub enabled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    /// In command-line order; the last match wins.
    pub rules: Vec<AssertionRule>,
}

/// How much a log says. Each level includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Off,
    Error,
    Warning,
    #[default]
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LogOutput {
    #[default]
    Stdout,
    Stderr,
    /// `%p` in the name stands for the process id.
    File(PathBuf),
}

/// Something shown in brackets before each line of a log, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogDecorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

impl LogDecorator {
    /// What `-Xlog` and `-verbose` show unless told otherwise.
    pub const DEFAULT: [LogDecorator; 3] = [LogDecorator::Uptime, LogDecorator::Level, LogDecorator::Tags];
}

/// One selection of `-Xlog`, such as `class+load=debug`, and where its lines go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogSelection {
    /// In lower case and in any order. `all` is no tags and a wildcard.
    pub tags: Vec<String>,
    /// `class*`: also the tag sets that have more tags than these.
    pub wildcard: bool,
    pub level: LogLevel,
    pub output: LogOutput,
    pub decorators: Vec<LogDecorator>,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub jdk: Jdk,
    /// System properties in order, `java.class.path`, `sun.java.command` and `jdk.module.*` among them.
    pub properties: Vec<(String, String)>,
    /// The VM's options as they were typed, for `RuntimeMXBean.getInputArguments`.
    pub input_arguments: Vec<String>,
    pub max_heap: Option<usize>,
    pub initial_heap: Option<usize>,
    pub stack_size: Option<usize>,
    pub mode: ExecutionMode,
    /// `-Xbatch`: a thread waits for the compilations that it asks for.
    pub batch: bool,
    pub verify: Verify,
    pub enable_preview: bool,
    pub assertions: Assertions,
    /// The pattern of `--print-ir`; `*` matches every method.
    pub print_ir: Option<String>,
    pub print_compilation: bool,
    pub stats: bool,
    /// In command-line order. For each output, the last selection that matches a tag set decides its level.
    pub log: Vec<LogSelection>,
    pub stress: Stress,
    /// Check the whole heap around every collection.
    pub verify_heap: bool,
}
