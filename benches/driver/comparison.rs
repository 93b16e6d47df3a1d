//! One benchmark on every VM: interleaved forks, checked against each other.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::catalogue::Benchmark;
use crate::fork::{Fork, HOTSPOT_HEAP, Launcher, Vm};
use crate::javac;
use crate::statistics::Estimate;

const VMS: [Vm; 3] = [Vm::Rjvm, Vm::G1, Vm::Parallel];

#[derive(Serialize)]
pub struct Comparison {
    pub name: String,
    /// Our time over that of the faster HotSpot.
    pub ratio: Estimate,
    /// Ours, G1's and Parallel's.
    pub timings: [Timing; 3],
}

#[derive(Serialize)]
pub struct Timing {
    vm: Vm,
    pub nanos: Estimate,
    /// Taken from an earlier run.
    reused: bool,
    forks: Vec<Fork>,
}

impl Timing {
    pub fn is_steady(&self) -> bool {
        self.forks.iter().all(|fork| fork.steady)
    }
}

impl Comparison {
    pub fn measure(launcher: &Launcher, benchmark: &Benchmark) -> Result<Self> {
        let mut timings = VMS.map(|vm| {
            let forks = stored_forks(launcher, vm, benchmark).unwrap_or_default();
            Timing { vm, nanos: Estimate::default(), reused: !forks.is_empty(), forks }
        });
        for round in 0..benchmark.schedule.forks as usize {
            // Each VM takes its turn at going first.
            for turn in 0..VMS.len() {
                let timing = &mut timings[(round + turn) % VMS.len()];
                if !timing.reused {
                    timing.forks.push(launcher.fork(timing.vm, benchmark)?);
                    eprint!(".");
                }
            }
        }
        for timing in &mut timings {
            timing.nanos = estimate(&timing.forks);
            if timing.vm != Vm::Rjvm && !timing.reused {
                javac::keep(&store(launcher, timing.vm, benchmark)?, &serde_json::to_string(&timing.forks)?)?;
            }
        }

        let checksums = timings.each_ref().map(|timing| Vec::from_iter(timing.forks.iter().map(|fork| fork.checksum)));
        let agree = checksums.iter().flatten().all(|&checksum| checksum == checksums[0][0]);
        ensure!(agree, "the results differ. Ours, G1's and Parallel's, by fork: {checksums:?}");
        let [ours, g1, parallel] = timings.each_ref().map(|timing| timing.nanos);
        let ratio = ours.over(if g1.mean <= parallel.mean { g1 } else { parallel });
        Ok(Self { name: benchmark.name.clone(), ratio, timings })
    }
}

/// Iterations share their fork's compiled code and heap, so only forks are independent samples.
fn estimate(forks: &[Fork]) -> Estimate {
    match forks {
        [only] => Estimate::of(&only.nanos),
        _ => Estimate::of(&Vec::from_iter(forks.iter().map(|fork| Estimate::of(&fork.nanos).mean))),
    }
}

fn store(launcher: &Launcher, vm: Vm, benchmark: &Benchmark) -> Result<PathBuf> {
    let inputs = (vm, HOTSPOT_HEAP, &benchmark.name, benchmark.version, benchmark.schedule);
    Ok(javac::cache_entry(&launcher.jdk, "times", inputs)?)
}

fn stored_forks(launcher: &Launcher, vm: Vm, benchmark: &Benchmark) -> Option<Vec<Fork>> {
    if !launcher.options.reuse_hotspot {
        return None;
    }
    serde_json::from_slice(&fs::read(store(launcher, vm, benchmark).ok()?).ok()?).ok()
}
