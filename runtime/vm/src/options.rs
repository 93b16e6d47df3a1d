//! What the launcher tells the VM.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

pub use rjvm_heap::Aim;
pub use rjvm_jit_compiler::Stage;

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
    /// Compile after a few calls or turns, when the profile is still poor.
    pub thresholds: bool,
    /// Translate each method for the interpreter as soon as its class is verified.
    pub translate: bool,
    pub seed: u64,
}

/// `--print-ir`, `--ir-stage` and `--ir-html`.
#[derive(Clone, Debug)]
pub struct Inspect {
    /// `*` matches every method.
    pub pattern: String,
    pub stages: Vec<Stage>,
    /// Where pages go, in place of text on stderr.
    pub html_folder: Option<PathBuf>,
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

/// The shares of memory that size the heap where `-Xmx` and `-Xms` do not.
#[derive(Clone, Copy, Debug)]
pub struct HeapShares {
    /// `-XX:MaxRAM`: stands in for the machine's memory.
    pub memory: Option<usize>,
    pub max_percent: f64,
    /// Replaces `max_percent` where memory is scarce.
    pub small_max_percent: f64,
    pub initial_percent: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Collector {
    /// Chosen by the flags of HotSpot's collectors.
    pub aim: Aim,
    /// `-XX:MaxGCPauseMillis`
    pub pause_goal: Option<Duration>,
    /// Whether `System.gc()` only waits for a marking, if an option says.
    pub is_explicit_concurrent: Option<bool>,
    /// `-XX:SoftRefLRUPolicyMSPerMB`
    pub soft_time_per_mib: Duration,
}

/// What happens at the first `OutOfMemoryError`, before it is thrown.
#[derive(Clone, Debug, Default)]
pub struct OnOutOfMemory {
    pub wants_heap_dump: bool,
    /// A file, or the folder for one.
    pub heap_dump_path: Option<PathBuf>,
    /// Shell commands, separated by `;`. `%p` stands for the process id.
    pub commands: Vec<String>,
    pub crash: bool,
    pub exit: bool,
}

/// What tools may do with the running VM.
#[derive(Clone, Copy, Debug)]
pub struct Attach {
    /// Whether they may connect to it.
    pub is_enabled: bool,
    /// The socket is opened at once, not when a tool first asks.
    pub listens_at_start: bool,
    /// `-XX:±EnableDynamicAgentLoading`, if it was given.
    pub loads_agents: Option<bool>,
    /// Whether `jps` can find it.
    pub is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheMode {
    Off,
    ReadOnly,
    On,
}

impl CacheMode {
    pub fn name(self) -> &'static str {
        ["off", "read-only", "on"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Off, Self::ReadOnly, Self::On].into_iter().find(|mode| mode.name() == name)
    }
}

#[derive(Clone, Debug)]
pub struct CacheOptions {
    pub folder: Option<PathBuf>,
    /// By `RJVM_CACHE_DIR`. Filling lets other users read such a folder.
    pub is_folder_named: bool,
    pub mode: CacheMode,
    /// Finish all compilation at exit.
    pub fill: bool,
    /// In bytes.
    pub limit: u64,
    /// The main class, jar or module. Its hash names the packs that this run reads and adds to.
    pub program: OsString,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub jdk: Jdk,
    /// System properties in order, `java.class.path`, `sun.java.command` and `jdk.module.*` among them.
    /// Like the input arguments, they are in the locale's encoding.
    pub properties: Vec<(OsString, OsString)>,
    /// The VM's options as they were typed, for `RuntimeMXBean.getInputArguments`.
    pub input_arguments: Vec<OsString>,
    /// `-Xbootclasspath/a`: folders and jars.
    pub boot_class_path: Vec<PathBuf>,
    /// `--patch-module`: a module's name, and the folders and jars that come before its own contents.
    pub module_patches: Vec<(String, Vec<PathBuf>)>,
    /// `-javaagent`: each jar, with `=` and its options if it has any.
    pub java_agents: Vec<OsString>,
    pub attach: Attach,
    pub max_heap: Option<usize>,
    pub initial_heap: Option<usize>,
    pub heap_shares: HeapShares,
    pub collector: Collector,
    pub stack_size: Option<usize>,
    /// `-XX:MaxMetaspaceSize`
    pub max_metadata: Option<usize>,
    /// `-XX:ReservedCodeCacheSize`
    pub max_code: Option<usize>,
    /// False under `-Xnoclassgc`.
    pub unloads_classes: bool,
    pub on_out_of_memory: OnOutOfMemory,
    /// Whether `System.gc()` collects.
    pub explicit_collections: bool,
    pub finalization: bool,
    /// `-XX:ActiveProcessorCount`
    pub processor_count: Option<usize>,
    /// Whether the limits of control groups count.
    pub container_support: bool,
    /// `-Xrs`: leave `SIGHUP`, `SIGINT`, `SIGQUIT` and `SIGTERM` alone.
    pub reduce_signal_usage: bool,
    /// The frames that a throwable records, which may be none.
    pub max_trace_depth: usize,
    /// Whether a `NullPointerException` says what was null.
    pub describe_null_pointers: bool,
    pub cache: CacheOptions,
    pub mode: ExecutionMode,
    /// False for `-XX:UseAVX=0`.
    pub may_use_avx: bool,
    /// `-Xbatch`: a thread waits for the compilations that it asks for.
    pub batch: bool,
    /// Patterns, as in [`Inspect`], of the methods that are always called.
    pub never_inlined: Vec<String>,
    pub verify: Verify,
    pub enable_preview: bool,
    pub assertions: Assertions,
    pub inspect: Option<Inspect>,
    pub perf_map: bool,
    pub print_compilation: bool,
    pub stats: bool,
    /// In command-line order. For each output, the last selection that matches a tag set decides its level.
    pub log: Vec<LogSelection>,
    pub stress: Stress,
    /// Check the whole heap around every collection.
    pub verify_heap: bool,
    /// Another program has created the VM, so the process's executable is not ours.
    pub is_embedded: bool,
}

impl Options {
    pub fn property(&self, name: &str) -> Option<&OsStr> {
        self.properties.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.as_os_str())
    }
}
