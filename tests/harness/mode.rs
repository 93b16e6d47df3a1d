//! The ways in which the VM runs each program.

use std::env;

#[derive(Clone, Copy)]
pub enum Mode {
    Default,
    Interpreted,
    Compiled,
    Stress,
}

impl Mode {
    pub const ALL: [Mode; 4] = [Mode::Default, Mode::Interpreted, Mode::Compiled, Mode::Stress];

    pub fn name(self) -> &'static str {
        match self {
            Mode::Default => "default",
            Mode::Interpreted => "xint",
            Mode::Compiled => "xcomp",
            Mode::Stress => "stress",
        }
    }

    pub fn option(self) -> Option<String> {
        match self {
            Mode::Default => None,
            Mode::Interpreted => Some("-Xint".into()),
            Mode::Compiled => Some("-Xcomp".into()),
            Mode::Stress => {
                Some(format!("--stress=gc,deopt,seed={}", env::var("RJVM_TEST_SEED").as_deref().unwrap_or("1")))
            }
        }
    }
}
