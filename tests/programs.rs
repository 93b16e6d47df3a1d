//! Runs each program under `programs/` and compares its stdout and exit status with HotSpot's. See docs/testing.md.

mod common;
mod harness;

use std::process::{Command, ExitCode};

use harness::mode::Mode;
use harness::oracle::Oracle;
use harness::program::{self, Program};
use harness::report;
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> ExitCode {
    // Trials run on other threads and share these until the process ends.
    let (programs, support): (&[_], &[_]) = (program::programs().leak(), program::support().leak());
    let mut trials = Vec::new();
    for jdk in common::jdks() {
        let oracle: &Oracle = Box::leak(Box::new(Oracle::new(jdk, programs, support)));
        for mode in Mode::ALL {
            trials.extend(oracle.programs.iter().map(|&program| {
                let name = format!("jdk{}::{}::{}", oracle.jdk.release, mode.name(), program.name);
                Trial::test(name, move || compare(oracle, mode, program))
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn compare(oracle: &Oracle, mode: Mode, program: &Program) -> Result<(), Failed> {
    let cache = tempfile::tempdir()?;
    let command = || {
        let mut command = common::rjvm(&oracle.jdk);
        command.args(mode.options(&program.name)).env("RJVM_CACHE_DIR", cache.path());
        if matches!(mode, Mode::Compiled) {
            command.env("RJVM_CACHE", "read-only").env("RJVM_CACHE_DIR", oracle.compiled_start());
        }
        command
    };
    if matches!(mode, Mode::Cached) {
        compare_run(oracle, command().arg("--cache-fill"), program)?;
    }
    compare_run(oracle, &mut command(), program)
}

fn compare_run(oracle: &Oracle, command: &mut Command, program: &Program) -> Result<(), Failed> {
    let expected = oracle.expected_output(program)?;
    let outcome = oracle.run(command, program)?;
    let problem = if outcome.stdout != expected {
        format!("stdout differs:\n{}", report::difference(&expected, &outcome.stdout))
    } else if outcome.code() != Some(program.exit) {
        format!("HotSpot exits with {}", program.exit)
    } else {
        return Ok(());
    };
    Err(report::failure(&problem, command, &outcome))
}
