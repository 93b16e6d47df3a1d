//! What the integration tests share: the JDKs to test on, and running a command under a time limit.

use std::env;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rjvm_jit::jdk::{self, Search};
use rjvm_vm::options::Jdk;
use wait_timeout::ChildExt;

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

/// The JDKs of `RJVM_TEST_JDKS`, or else one of each installed release; the newest first.
pub fn jdks() -> Vec<Jdk> {
    let mut jdks: Vec<Jdk> = match env::var_os("RJVM_TEST_JDKS") {
        Some(homes) => env::split_paths(&homes)
            .map(|home| jdk::open("RJVM_TEST_JDKS", &home).unwrap_or_else(|error| panic!("{error}")))
            .collect(),
        None => {
            let mut search = Search::from_environment();
            // Where scripts/test installs the releases that the machine lacks.
            search.install_folders.push(Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("jdks"));
            search.all().filter(|jdk| jdk.home.join("bin/javac").exists()).collect()
        }
    };
    assert!(!jdks.is_empty(), "the tests need JDK 17, 21 or 25 with javac; scripts/test installs one");
    jdks.sort_by_key(|jdk| std::cmp::Reverse(jdk.release));
    jdks.dedup_by_key(|jdk| jdk.release);
    jdks
}

/// The VM under test, running on `jdk`.
pub fn rjvm(jdk: &Jdk) -> Command {
    let executable = env::var_os("RJVM_TEST_VM").unwrap_or_else(|| env!("CARGO_BIN_EXE_rjvm-jit").into());
    isolated(std::path::absolute(executable).expect("RJVM_TEST_VM is a path"), jdk)
}

/// One of the JDK's own programs, such as `java` or `javac`.
pub fn jdk_tool(jdk: &Jdk, name: &str) -> Command {
    isolated(jdk.home.join("bin").join(name), jdk)
}

/// Any executable, in an environment that names `jdk` and passes it no options.
pub fn isolated(executable: PathBuf, jdk: &Jdk) -> Command {
    let mut command = Command::new(executable);
    for name in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(name);
    }
    command.env("JAVA_HOME", &jdk.home).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
    // Tests of the cache turn it on, in a folder of their own.
    command.env("RJVM_CACHE", "off").env_remove("RJVM_CACHE_FILL").env_remove("RJVM_CACHE_LIMIT");
    command
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` if the time ran out.
    status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    pub fn ending(&self) -> String {
        self.status.map_or_else(|| "killed at the time limit".into(), |status| status.to_string())
    }
}

/// Runs `command` to its end, or kills it after `RJVM_TEST_TIMEOUT` seconds.
pub fn run(command: &mut Command) -> Outcome {
    let seconds = env::var("RJVM_TEST_TIMEOUT")
        .map_or(DEFAULT_TIMEOUT_SECONDS, |seconds| seconds.parse().expect("RJVM_TEST_TIMEOUT is a number of seconds"));
    run_within(command, Duration::from_secs(seconds))
}

pub fn run_within(command: &mut Command, limit: Duration) -> Outcome {
    // Files, not pipes: nothing blocks when the child writes much or leaves a child of its own behind.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().expect("a temporary file"));
    let share = |file: &File| file.try_clone().expect("a second descriptor");
    command.stdin(Stdio::null()).stdout(share(&stdout)).stderr(share(&stderr));
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let status = child.wait_timeout(limit).expect("waiting for the child");
    if status.is_none() {
        child.kill().expect("killing the child");
    }
    child.wait().expect("reaping the child");
    let stderr = contents(stderr);
    // The VM goes on after that, so nothing else would show it.
    assert!(!stderr.contains("rjvm-jit: the compiler panicked"), "{command:?}\n{stderr}");
    Outcome { status, stdout: contents(stdout), stderr }
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).expect("reading the child's output");
    String::from_utf8_lossy(&bytes).into_owned()
}
