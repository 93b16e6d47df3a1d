//! The command line, and the lengths of a run that follow from it.

use std::path::PathBuf;

use clap::{Parser, value_parser};
use serde::Serialize;

/// Times Java benchmarks on rjvm-jit and on HotSpot, and prints the ratios (lower is better).
#[derive(Parser)]
#[command(bin_name = "cargo bench --", args_override_self = true)]
pub struct Options {
    /// Run the benchmarks whose names contain any of these [default: all]
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Leave out the benchmarks whose names contain this
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// One short fork each, and programs/ only if a filter asks for it
    #[arg(long)]
    quick: bool,
    /// Processes per benchmark and VM [default: 3; quick: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// Measured iterations per fork [default: 5; quick: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(2..=1_000_000))]
    iterations: Option<u32>,
    /// Length of an iteration; ten times this for programs/ [default: 200; quick: 30]
    #[arg(long, value_name = "MILLIS", value_parser = value_parser!(u64).range(1..=MILLIS_PER_DAY))]
    iteration_time: Option<u64>,
    /// Longest warm-up; ten times this for programs/ [default: 10000; quick: 1500]
    #[arg(long, value_name = "MILLIS", value_parser = value_parser!(u64).range(..=MILLIS_PER_DAY))]
    warm_up_cap: Option<u64>,
    /// Measure the CPU time of the benchmark's thread, not wall time: steadier on a busy machine
    #[arg(long)]
    cpu_time: bool,
    /// The VM to compare with HotSpot [default: the one that Cargo built]
    #[arg(long, value_name = "PATH")]
    pub vm: Option<PathBuf>,
    /// An option for that VM; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    pub vm_arg: Vec<String>,
    /// The JDK for both VMs [default: the newest installed]
    #[arg(long, value_name = "HOME")]
    pub jdk: Option<PathBuf>,
    /// Take HotSpot's times from its last run with the same sources and lengths, where there was one
    #[arg(long)]
    pub reuse_hotspot: bool,
    /// Install the Debian packages that programs/ needs
    #[arg(long)]
    pub install: bool,
    /// Where to write results.json and ratios.svg [default: target/bench]
    #[arg(long, value_name = "FOLDER")]
    pub output: Option<PathBuf>,
    /// Print the benchmarks' names, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Print the command of each benchmark's fork, and run nothing
    #[arg(long, conflicts_with = "list")]
    pub print_command: bool,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

const MILLIS_PER_DAY: u64 = 86_400_000;
/// A program's operation takes as long as a microbenchmark's iteration, and it has far more code to compile.
const PROGRAM_SCALE: u64 = 10;

#[derive(Clone, Copy, Hash, Serialize)]
pub struct Schedule {
    /// `wall` or `cpu`
    pub clock: &'static str,
    pub forks: u32,
    pub iterations: u32,
    pub iteration_millis: u64,
    pub warm_up_cap_millis: u64,
}

impl Schedule {
    pub fn for_programs(mut self) -> Self {
        self.iteration_millis *= PROGRAM_SCALE;
        self.warm_up_cap_millis *= PROGRAM_SCALE;
        self
    }
}

impl Options {
    pub fn schedule(&self) -> Schedule {
        let (forks, iterations, iteration, cap) = if self.quick { (1, 3, 30, 1500) } else { (3, 5, 200, 10_000) };
        Schedule {
            clock: if self.cpu_time { "cpu" } else { "wall" },
            forks: self.forks.unwrap_or(forks),
            iterations: self.iterations.unwrap_or(iterations),
            iteration_millis: self.iteration_time.unwrap_or(iteration),
            warm_up_cap_millis: self.warm_up_cap.unwrap_or(cap),
        }
    }

    pub fn selects(&self, name: &str) -> bool {
        let matches = |filters: &[String]| filters.iter().any(|filter| name.contains(filter));
        (self.filters.is_empty() || matches(&self.filters)) && !matches(&self.skip)
    }

    pub fn considers_programs(&self) -> bool {
        !self.quick || !self.filters.is_empty()
    }
}
