//! One process that measures one benchmark on one VM.

use std::iter;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rjvm_vm::options::Jdk;
use serde::{Deserialize, Serialize};

use crate::catalogue::Benchmark;
use crate::common;
use crate::options::Options;

/// For start-up, set-up, and operations that outlast their iteration.
const GRACE: Duration = Duration::from_secs(300);
const MAX_HEAP: &str = "-Xmx1g";
/// By default HotSpot spends seconds on the first touch of each page, which can multiply an allocation's time by 30.
/// rjvm-jit asks for huge pages by itself.
pub const HOTSPOT_HEAP: [&str; 4] = [MAX_HEAP, "-Xms1g", "-XX:+AlwaysPreTouch", "-XX:+UseTransparentHugePages"];

#[derive(Clone, Copy, Hash, PartialEq, Serialize)]
pub enum Vm {
    #[serde(rename = "rjvm-jit")]
    Rjvm,
    G1,
    Parallel,
}

/// What `Harness.java` prints.
#[derive(Deserialize, Serialize)]
pub struct Fork {
    pub checksum: i64,
    /// False if warm-up ended at its cap.
    pub steady: bool,
    pub warm_up_millis: u64,
    /// Per operation, for each iteration.
    pub nanos: Vec<f64>,
}

pub struct Launcher<'a> {
    pub options: &'a Options,
    pub jdk: Jdk,
    pub executable: PathBuf,
}

impl<'a> Launcher<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let jdk = match &options.jdk {
            Some(home) => rjvm_jit::jdk::open("--jdk", home)?,
            None => common::jdks().remove(0),
        };
        let executable = std::path::absolute(options.vm.clone().unwrap_or(env!("CARGO_BIN_EXE_rjvm-jit").into()))?;
        ensure!(executable.is_file(), "there is no VM at {}", executable.display());
        if options.vm.is_none() && cfg!(debug_assertions) {
            eprintln!(
                "This is a debug build of the VM: its compiler, collector and runtime are slower than a release's."
            );
        }
        Ok(Self { options, jdk, executable })
    }

    pub fn command(&self, vm: Vm, benchmark: &Benchmark) -> Command {
        let mut command = match vm {
            Vm::Rjvm => common::isolated(self.executable.clone(), &self.jdk),
            Vm::G1 | Vm::Parallel => common::jdk_tool(&self.jdk, "java"),
        };
        match vm {
            Vm::Rjvm => command.arg(MAX_HEAP).args(&self.options.vm_arg),
            Vm::G1 => command.arg("-XX:+UseG1GC").args(HOTSPOT_HEAP),
            Vm::Parallel => command.arg("-XX:+UseParallelGC").args(HOTSPOT_HEAP),
        };
        let schedule = benchmark.schedule;
        let lengths = [schedule.iteration_millis, schedule.iterations.into(), schedule.warm_up_cap_millis];
        command.args(&benchmark.java_options).args(["Harness", &benchmark.name, schedule.clock]);
        command.args(lengths.map(|length| length.to_string()));
        command
    }

    pub fn fork(&self, vm: Vm, benchmark: &Benchmark) -> Result<Fork> {
        let schedule = benchmark.schedule;
        let millis = schedule.warm_up_cap_millis + schedule.iteration_millis * u64::from(schedule.iterations);
        let mut command = self.command(vm, benchmark);
        let outcome = common::run_within(&mut command, Duration::from_millis(millis) + GRACE);
        let failure =
            || format!("{}\n{}\n{}{}", outcome.ending(), shell_line(&command), outcome.stdout, outcome.stderr);
        ensure!(outcome.code() == Some(0), failure());
        if vm == Vm::Rjvm && !self.options.vm_arg.is_empty() {
            // Options such as --stats are given for what they print.
            eprint!("{}", outcome.stderr);
        }
        let fork = outcome.stdout.lines().find_map(|line| serde_json::from_str(line).ok());
        fork.with_context(|| format!("no result, {}", failure()))
    }
}

/// Starts with `env`, so that it can follow `perf record` or `gdb --args`.
pub fn shell_line(command: &Command) -> String {
    let quote = |word: &std::ffi::OsStr| {
        shlex::try_quote(&word.to_string_lossy()).expect("a command holds no NUL").into_owned()
    };
    let variables =
        command.get_envs().filter_map(|(name, value)| Some(format!("{}={}", name.display(), quote(value?))));
    let words = iter::once(command.get_program()).chain(command.get_args()).map(quote);
    iter::once("env".into()).chain(variables).chain(words).collect::<Vec<_>>().join(" ")
}
