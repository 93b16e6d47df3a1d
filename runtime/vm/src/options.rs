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
    pub stress: Stress,
    /// Check the whole heap around every collection.
    pub verify_heap: bool,
}
