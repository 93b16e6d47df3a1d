//! `cargo bench`: times Java benchmarks on rjvm-jit and on HotSpot, and reports the ratios. See docs/benchmarks.md.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/common/mod.rs"]
mod common;
#[path = "../../tests/harness/javac.rs"]
mod javac;

mod catalogue;
mod chart;
mod comparison;
mod fork;
mod options;
mod report;
mod statistics;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;

use comparison::Comparison;
use fork::{Launcher, Vm};
use options::Options;
use report::{Failure, Report};

fn main() -> ExitCode {
    run(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(options: &Options) -> Result<ExitCode> {
    let launcher = Launcher::new(options)?;
    let benchmarks = catalogue::select(&launcher.jdk, options)?;
    if options.list || options.print_command {
        for benchmark in &benchmarks {
            let command = || fork::shell_line(&launcher.command(Vm::Rjvm, benchmark));
            println!("{}", if options.list { benchmark.name.clone() } else { command() });
        }
        return Ok(ExitCode::SUCCESS);
    }

    let start = Instant::now();
    let (mut comparisons, mut failures) = (Vec::new(), Vec::new());
    for (index, benchmark) in benchmarks.iter().enumerate() {
        eprint!("[{:>2}/{}] {:>4} s  {:<40}", index + 1, benchmarks.len(), start.elapsed().as_secs(), benchmark.name);
        match Comparison::measure(&launcher, benchmark) {
            Ok(comparison) => {
                eprintln!(" {:.2}", comparison.ratio.mean);
                comparisons.push(comparison);
            }
            Err(error) => {
                eprintln!(" FAILED: {error:#}");
                failures.push(Failure { name: benchmark.name.clone(), error: format!("{error:#}") });
            }
        }
    }

    let report = Report::new(&launcher, comparisons, failures);
    print!("{report}");
    let folder = options.output.clone().unwrap_or(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("bench"));
    save(&report, &folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    eprintln!("Wrote results.json and ratios.svg in {}", folder.display());
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn save(report: &Report, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("results.json"), serde_json::to_string_pretty(report)?)?;
    fs::write(folder.join("ratios.svg"), chart::Chart(report).to_string())?;
    Ok(())
}
