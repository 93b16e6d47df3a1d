//! A run's results, worst ratio first: the JSON file's shape, and the table.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::catalogue::PROGRAMS;
use crate::comparison::{Comparison, Timing};
use crate::fork::Launcher;
use crate::options::Schedule;
use crate::statistics::Estimate;

#[derive(Serialize)]
pub struct Report {
    vm: PathBuf,
    vm_options: Vec<String>,
    pub jdk: String,
    pub schedule: Schedule,
    pub sections: Vec<Section>,
    pub failures: Vec<Failure>,
}

#[derive(Serialize)]
pub struct Section {
    pub title: &'static str,
    pub geometric_mean: Estimate,
    pub benchmarks: Vec<Comparison>,
}

#[derive(Serialize)]
pub struct Failure {
    pub name: String,
    pub error: String,
}

impl Report {
    pub fn new(launcher: &Launcher, mut comparisons: Vec<Comparison>, failures: Vec<Failure>) -> Self {
        comparisons.sort_by(|a, b| b.ratio.mean.total_cmp(&a.ratio.mean));
        let (programs, micro) = comparisons.into_iter().partition(|comparison| comparison.name.starts_with(PROGRAMS));
        let sections = [Section::new("microbenchmarks", micro), Section::new("programs", programs)];
        Self {
            vm: launcher.executable.clone(),
            vm_options: launcher.options.vm_arg.clone(),
            jdk: launcher.jdk.version.clone(),
            schedule: launcher.options.schedule(),
            sections: sections.into_iter().flatten().collect(),
            failures,
        }
    }
}

impl Section {
    fn new(title: &'static str, benchmarks: Vec<Comparison>) -> Option<Self> {
        let ratios = Vec::from_iter(benchmarks.iter().map(|comparison| comparison.ratio));
        (!ratios.is_empty()).then(|| Self { title, geometric_mean: Estimate::geometric_mean(&ratios), benchmarks })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let ratio = |ratio: Estimate| format!("{:>8.2} ±{:.2}", ratio.mean, ratio.error);
        for section in &self.sections {
            writeln!(out, "\n{:<36}{:>10}{:>18}{:>18}{:>16}", section.title, "rjvm-jit", "G1", "Parallel", "ratio")?;
            for comparison in &section.benchmarks {
                let times = comparison.timings.each_ref().map(cell).concat();
                writeln!(out, "{:<36}{times}{}", comparison.name, ratio(comparison.ratio))?;
            }
            let label = format!("geometric mean of {}", section.benchmarks.len());
            writeln!(out, "{label:<90}{}", ratio(section.geometric_mean))?;
        }
        let clock = self.schedule.clock;
        writeln!(
            out,
            "\nJDK {}, {clock} time per operation, 95% intervals. *: not steady when warm-up ended.",
            self.jdk
        )?;
        self.failures.iter().try_for_each(|failure| writeln!(out, "FAILED, and left out of the mean: {}", failure.name))
    }
}

fn cell(timing: &Timing) -> String {
    let nanos = timing.nanos.mean;
    let (scale, unit) =
        [(1e9, "s"), (1e6, "ms"), (1e3, "µs")].into_iter().find(|u| nanos >= u.0).unwrap_or((1.0, "ns"));
    let mark = if timing.is_steady() { "" } else { "*" };
    format!("{:>7.2} {unit:<2} {:<7}", nanos / scale, format!("±{:.0}%{mark}", 100.0 * timing.nanos.relative_error()))
}
