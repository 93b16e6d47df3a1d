//! What `--print-compilation` and `--stats` say about compiled code.

use std::fmt;
use std::time::Duration;

use crate::metadata::Method;
use crate::statistics::Count;
use crate::vm;

#[derive(Clone, Copy)]
pub(super) enum Event {
    Compiled,
    CompiledLoop,
    Reused,
    Declined,
    Failed,
    /// A fact broke while the method was being compiled.
    Discarded,
    Deoptimized,
    Invalidated,
    Evicted,
    Freed,
    Resolved,
    Patched,
}

/// For each event, its word in the log and its line in the statistics.
const NAMES: [(&str, &str); 12] = [
    ("compiled", "methods compiled"),
    ("compiled", "loops compiled (OSR)"),
    ("reused", "compilations reused"),
    ("declined", "methods declined for size"),
    ("failed", "compilations failed"),
    ("discarded", "compilations outdated"),
    ("deoptimised", "deoptimisations"),
    ("invalidated", "invalidations"),
    ("evicted", "compilations evicted"),
    ("freed", "compilations freed"),
    ("resolved", "call sites resolved"),
    ("patched", "call sites patched"),
];

static COUNTS: [Count; NAMES.len()] = [const { Count::zero() }; NAMES.len()];
static NANOSECONDS: Count = Count::zero();

impl Event {
    /// Counts it, and logs it under `--print-compilation`.
    pub fn note(self, details: fmt::Arguments<'_>) {
        COUNTS[self as usize].add(1);
        log(NAMES[self as usize].0, details);
    }
}

pub(super) fn log(word: &str, details: fmt::Arguments<'_>) {
    if vm().options.print_compilation {
        // One write, so that lines of different threads do not mix.
        let line = format!("{:>7} {word:<11} {details}\n", vm().started.elapsed().as_millis());
        eprint!("{line}");
    }
}

pub(super) fn add_time(time: Duration) {
    NANOSECONDS.add(time.as_nanos() as u64);
}

/// The time spent compiling.
pub fn total_time() -> Duration {
    Duration::from_nanos(NANOSECONDS.get())
}

pub(crate) fn statistics() -> Vec<(&'static str, String)> {
    let counts = NAMES.iter().zip(&COUNTS).map(|(&(_, name), count)| (name, count.get().to_string()));
    counts.chain([("compile time", format!("{:.1?}", total_time()))]).chain(super::reuse::statistics()).collect()
}

/// Shows a method as `java.util.List.size`.
pub(super) struct Name(pub Method);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0.class, self.0.name)
    }
}

/// Whether the pattern of `--print-ir` names the method, with or without its package.
pub(super) fn is_selected(pattern: &str, method: Method) -> bool {
    let name = Name(method).to_string();
    let package_length = method.class.package.dotted().len();
    matches(pattern, &name) || package_length != 0 && matches(pattern, &name[package_length + 1..])
}

/// A `*` stands for any text.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(prefix)
        .is_some_and(|tail| (0..=tail.len()).filter_map(|skip| tail.get(skip..)).any(|tail| matches(rest, tail)))
}
