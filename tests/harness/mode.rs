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

    pub fn option(self) -> Option<String> {
        match self {
            Mode::Default => None,
            Mode::Cached => Some("--cache=on".into()),
            Mode::Interpreted => Some("-Xint".into()),
            Mode::Compiled => Some("-Xcomp".into()),
            Mode::Stress => {
                Some(format!("--stress=gc,deopt,seed={}", env::var("RJVM_TEST_SEED").as_deref().unwrap_or("1")))
            }
        }
    }
}
