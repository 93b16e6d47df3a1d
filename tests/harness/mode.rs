//! The ways in which the VM runs each program.

use std::env;

#[derive(Clone, Copy)]
pub enum Mode {
    Default,
    Interpreted,
    Compiled,
    Stress,
    /// From a cache that a first run has filled.
    Cached,
}

impl Mode {
    pub const ALL: [Mode; 5] = [Mode::Default, Mode::Interpreted, Mode::Compiled, Mode::Stress, Mode::Cached];

    pub fn name(self) -> &'static str {
        match self {
            Mode::Default => "default",
            Mode::Interpreted => "xint",
            Mode::Compiled => "xcomp",
            Mode::Stress => "stress",
            Mode::Cached => "cached",
        }
    }

    /// Under stress, programs take turns at the collector's policies, so four seeds in a row give each program all four.
    pub fn options(self, program: &str) -> Vec<String> {
        match self {
            Mode::Default => Vec::new(),
            Mode::Cached => vec!["--cache=on".into()],
            Mode::Interpreted => vec!["-Xint".into()],
            Mode::Compiled => vec!["-Xcomp".into()],
            Mode::Stress => {
                let seed = env::var("RJVM_TEST_SEED").map_or(1, |seed| seed.parse().expect("the seed is a number"));
                let turn = program.bytes().map(usize::from).fold(seed, usize::wrapping_add);
                let collector = ["G1", "Serial", "Parallel", "Shenandoah"][turn % 4];
                vec![format!("--stress=gc,deopt,seed={seed}"), format!("-XX:+Use{collector}GC")]
            }
        }
    }
}
