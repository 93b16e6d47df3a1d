//! What one JDK makes of the programs: their classes, and HotSpot's output. Both are kept under `target/` by content.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use libtest_mimic::Failed;
use rjvm_vm::options::Jdk;

use super::program::{Program, Source};
use super::report;
use crate::common::{self, Outcome};

/// Left on, HotSpot drops the message and trace of a hot exception at a moment that depends on timing.
const HOTSPOT_OPTIONS: &[&str] = &["-XX:-OmitStackTraceInFastThrow"];
/// `-g` keeps the names of locals, which `NullPointerException` quotes. `-XD` silences warnings about `sun.misc`.
const JAVAC_OPTIONS: &[&str] =
    &["-g", "-XDignore.symbol.file", "-parameters", "-nowarn", "-proc:none", "-encoding", "UTF-8"];

pub struct Oracle {
    pub jdk: Jdk,
    pub programs: Vec<&'static Program>,
    support: &'static [Source],
    classes: OnceLock<Result<PathBuf, Failed>>,
}

impl Oracle {
    pub fn new(jdk: Jdk, programs: &'static [Program], support: &'static [Source]) -> Self {
        let programs = programs.iter().filter(|program| program.release <= jdk.release).collect();
        Self { jdk, programs, support, classes: OnceLock::new() }
    }

    /// Runs `program` on the VM that `command` starts, in an empty folder.
    pub fn run(&self, command: &mut Command, program: &Program) -> Result<Outcome, Failed> {
        let classes = self.classes.get_or_init(|| self.compile()).clone()?;
        let folder = tempfile::tempdir()?;
        Ok(common::run(command.args(&program.options).arg("-cp").arg(classes).arg(&program.class).current_dir(&folder)))
    }

    pub fn expected_output(&self, program: &Program) -> Result<String, Failed> {
        let kept = self.cache_entry(&program.class, (&program.source, self.support, HOTSPOT_OPTIONS))?;
        if let Ok(output) = fs::read_to_string(&kept) {
            return Ok(output);
        }
        let mut hotspot = common::jdk_tool(&self.jdk, "java");
        let outcome = self.run(hotspot.args(HOTSPOT_OPTIONS), program)?;
        if outcome.code() != Some(program.exit) || outcome.stdout.is_empty() {
            let problem = format!("the test is broken: HotSpot must print something and exit with {}", program.exit);
            return Err(report::failure(&problem, &hotspot, &outcome));
        }
        let mut file = tempfile::NamedTempFile::new_in(cache_folder()?)?;
        file.write_all(outcome.stdout.as_bytes())?;
        file.persist(kept)?;
        Ok(outcome.stdout)
    }

    fn compile(&self) -> Result<PathBuf, Failed> {
        let sources: Vec<&Source> = self.programs.iter().map(|program| &program.source).chain(self.support).collect();
        let kept = self.cache_entry("classes", &sources)?;
        if kept.exists() {
            return Ok(kept);
        }
        let output = tempfile::tempdir_in(cache_folder()?)?;
        let mut javac = common::jdk_tool(&self.jdk, "javac");
        javac.args(JAVAC_OPTIONS).arg("-d").arg(output.path()).args(sources.iter().map(|source| &source.path));
        let outcome = common::run(&mut javac);
        if outcome.code() != Some(0) {
            return Err(format!("javac failed ({}):\n{}", outcome.ending(), outcome.stderr).into());
        }
        match fs::rename(&output, &kept) {
            // Another run of the tests may have got there first.
            Err(error) if !kept.exists() => Err(error.into()),
            _ => Ok(kept),
        }
    }

    fn cache_entry(&self, name: &str, inputs: impl Hash) -> io::Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        (&self.jdk.home, &self.jdk.version, JAVAC_OPTIONS, inputs).hash(&mut hasher);
        Ok(cache_folder()?.join(format!("jdk{}-{name}-{:016x}", self.jdk.release, hasher.finish())))
    }
}

fn cache_folder() -> io::Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
