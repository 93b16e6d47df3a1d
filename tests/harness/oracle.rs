//! What one JDK makes of the programs: their classes, and HotSpot's output. Both are kept under `target/` by content.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use libtest_mimic::Failed;
use rjvm_vm::options::Jdk;

use super::javac::{self, Source};
use super::program::Program;
use super::report;
use crate::common::{self, Outcome};

/// Left on, HotSpot drops the message and trace of a hot exception at a moment that depends on timing.
const HOTSPOT_OPTIONS: &[&str] = &["-XX:-OmitStackTraceInFastThrow"];

pub struct Oracle {
    pub jdk: Jdk,
    pub programs: Vec<&'static Program>,
    support: &'static [Source],
    classes: OnceLock<Result<PathBuf, Failed>>,
    compiled_start: OnceLock<PathBuf>,
}

impl Oracle {
    pub fn new(jdk: Jdk, programs: &'static [Program], support: &'static [Source]) -> Self {
        let programs =
            programs.iter().filter(|program| (program.release..=program.last_release).contains(&jdk.release)).collect();
        Self { jdk, programs, support, classes: OnceLock::new(), compiled_start: OnceLock::new() }
    }

    /// Runs `program` on the VM that `command` starts, in an empty folder.
    pub fn run(&self, command: &mut Command, program: &Program) -> Result<Outcome, Failed> {
        let classes = self.classes.get_or_init(|| self.compile()).clone()?;
        let folder = tempfile::tempdir()?;
        Ok(common::run(command.args(&program.options).arg("-cp").arg(classes).arg(&program.class).current_dir(&folder)))
    }

    /// A cache with the code that `-Xcomp` makes while the JDK starts, which would take most of each test's time.
    pub fn compiled_start(&self) -> &Path {
        self.compiled_start.get_or_init(|| {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("xcomp-start-{}", self.jdk.release));
            let _ = fs::remove_dir_all(&folder);
            let mut fill = common::rjvm(&self.jdk);
            fill.args(["-Xcomp", "--cache-fill", "-XshowSettings", "-version"]).env("RJVM_CACHE_DIR", &folder);
            let outcome = common::run(&mut fill);
            assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
            folder
        })
    }

    pub fn expected_output(&self, program: &Program) -> Result<String, Failed> {
        let kept = javac::cache_entry(&self.jdk, &program.class, (&program.source, self.support, HOTSPOT_OPTIONS))?;
        if let Ok(output) = fs::read_to_string(&kept) {
            return Ok(output);
        }
        let mut hotspot = common::jdk_tool(&self.jdk, "java");
        let outcome = self.run(hotspot.args(HOTSPOT_OPTIONS), program)?;
        if outcome.code() != Some(program.exit) || outcome.stdout.is_empty() {
            let problem = format!("the test is broken: HotSpot must print something and exit with {}", program.exit);
            return Err(report::failure(&problem, &hotspot, &outcome));
        }
        javac::keep(&kept, &outcome.stdout)?;
        Ok(outcome.stdout)
    }

    fn compile(&self) -> Result<PathBuf, Failed> {
        let sources: Vec<&Source> = self.programs.iter().map(|program| &program.source).chain(self.support).collect();
        Ok(javac::compile(&self.jdk, &sources, &[])?)
    }
}
