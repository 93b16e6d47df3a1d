//! A folder in which both VMs are run, and the classes that they are given.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rjvm_vm::options::Jdk;
use tempfile::TempDir;

use crate::common::{self, Outcome};

/// For the JDK's tools, which end before HotSpot's second compiler pays off.
const QUICK_START: &str = "-J-XX:TieredStopAtLevel=1";

/// The folders of `java/`, compiled once by the oldest JDK.
pub static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launcher");
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/launcher/java");
    // Classes of an earlier run may have lost their sources.
    let _ = fs::remove_dir_all(&output);
    let oldest = common::jdks().pop().unwrap();
    let compile = |folder: &str, options: &[&str]| {
        let mut javac = common::jdk_tool(&oldest, "javac");
        javac.current_dir(&sources).arg(QUICK_START).args(options).arg("-d").arg(output.join(folder));
        let outcome = common::run(javac.args(files_under(&sources.join(folder))));
        assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
    };
    for folder in ["agent", "app", "plain", "versioned"] {
        compile(folder, &[]);
    }
    let patches = PATCHED.map(|module| format!("--patch-module={module}=patches/{module}"));
    compile("patches", &[&patches.each_ref().map(String::as_str)[..], &["--module-source-path=patches"]].concat());
    output
});

pub const PATCHED: [&str; 3] = ["java.base", "java.logging", "java.sql"];

pub fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Its name has a space and other scripts. It has the compiled `agent`, `app`, `plain`, `versioned` and `patches`.
pub struct Project {
    pub jdk: Jdk,
    folder: TempDir,
    variables: Vec<(&'static str, &'static str)>,
}

impl Project {
    fn new(jdk: Jdk) -> Self {
        let folder = tempfile::Builder::new().prefix("my проект 计划 ").tempdir().unwrap();
        let project = Self { jdk, folder, variables: Vec::new() };
        for file in files_under(&CLASSES) {
            project.write(file.strip_prefix(&*CLASSES).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
        }
        project
    }

    pub fn on_each_jdk() -> impl Iterator<Item = Self> {
        common::jdks().into_iter().map(Self::new)
    }

    pub fn on_newest_jdk() -> Self {
        Self::new(common::jdks().remove(0))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// The environment variables of the runs that follow.
    pub fn set_variables(&mut self, variables: &[(&'static str, &'static str)]) {
        self.variables = variables.to_vec();
    }

    pub fn run(&self, mut command: Command, arguments: &[impl AsRef<OsStr>]) -> Outcome {
        common::run(command.args(arguments).envs(self.variables.iter().copied()).current_dir(&self.folder))
    }

    /// Returns its stdout.
    pub fn tool(&self, name: &str, line: &str) -> String {
        let outcome = self.run(common::jdk_tool(&self.jdk, name), &words(&format!("{QUICK_START} {line}")));
        assert_eq!(outcome.code(), Some(0), "{name}: {}{}", outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    /// Packs some of the files of `agent`, with these lines of a manifest.
    pub fn agent_jar(&self, name: &str, manifest: &[&str], files: &[&str]) {
        let mut jar = zip::ZipWriter::new(fs::File::create(self.path(name)).unwrap());
        let manifest = format!("Manifest-Version: 1.0\n{}\n", manifest.join("\n")).into_bytes();
        let files = files.iter().map(|&file| (file, self.read(&format!("agent/{file}"))));
        for (file, bytes) in [("META-INF/MANIFEST.MF", manifest)].into_iter().chain(files) {
            jar.start_file(file, zip::write::SimpleFileOptions::default()).unwrap();
            jar.write_all(&bytes).unwrap();
        }
        jar.finish().unwrap();
    }

    pub fn rjvm(&self, line: &str) -> Outcome {
        self.run(common::rjvm(&self.jdk), &words(line))
    }

    /// Both VMs' outcomes, HotSpot's first, which must have this exit status.
    #[track_caller]
    pub fn both(&self, arguments: &[impl AsRef<OsStr> + Debug], status: i32) -> [Outcome; 2] {
        let [java, ours] =
            [common::jdk_tool(&self.jdk, "java"), common::rjvm(&self.jdk)].map(|vm| self.run(vm, arguments));
        let context = format!("JDK {} {arguments:?}", self.jdk.release);
        assert_eq!(java.code(), Some(status), "HotSpot on {context}: {}{}", java.stdout, java.stderr);
        assert_eq!(ours.code(), Some(status), "{context}: {}\n{}{}", ours.ending(), ours.stdout, ours.stderr);
        [java, ours]
    }

    /// Our outcome, which has HotSpot's stdout too.
    #[track_caller]
    pub fn like_java(&self, arguments: &[impl AsRef<OsStr> + Debug], status: i32) -> Outcome {
        let [java, ours] = self.both(arguments, status);
        assert_eq!(ours.stdout, java.stdout, "JDK {} {arguments:?}", self.jdk.release);
        ours
    }

    /// `expected` is a part of stdout, which shows that the line had its effect.
    #[track_caller]
    pub fn prints(&self, line: &str, expected: &str) -> Outcome {
        let outcome = self.like_java(&words(line), 0);
        assert!(outcome.stdout.contains(expected), "{line}: {}", outcome.stdout);
        outcome
    }

    /// Both VMs name the `cause` on stderr.
    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) -> Outcome {
        let [java, ours] = self.both(&words(line), 1);
        assert_eq!(ours.stdout, java.stdout, "JDK {} {line}", self.jdk.release);
        assert!(java.stderr.contains(cause), "HotSpot on JDK {} {line}: {}", self.jdk.release, java.stderr);
        assert!(ours.stderr.contains(cause), "JDK {} {line}: {}", self.jdk.release, ours.stderr);
        ours
    }
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}
