//! A C program gets the same from this library as from HotSpot's, and the JDK's launcher can run on it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use rjvm_jit::jdk::Search;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// Cargo leaves the library beside this test.
fn library_folder() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

/// The status and stdout.
fn run(command: &mut Command) -> (Option<i32>, String) {
    let output = command.env("RJVM_CACHE", "off").output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

fn limited(program: &Path) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "120"]).arg(program);
    command
}

#[test]
fn embeds_as_hotspot_does() {
    let mut jdks: Vec<_> = Search::from_environment().all().filter(|jdk| jdk.home.join("bin/javac").exists()).collect();
    jdks.sort_by_key(|jdk| jdk.release);
    jdks.dedup_by_key(|jdk| jdk.release);
    assert!(!jdks.is_empty(), "the test needs a JDK");
    for jdk in jdks {
        let (work, home) = (tempfile::tempdir().unwrap(), &jdk.home);
        let (host, sources) = (work.path().join("host"), Path::new(SOURCES));
        let mut javac = Command::new(home.join("bin/javac"));
        assert_eq!(run(javac.arg("-d").arg(work.path()).arg(sources.join("Guest.java"))).0, Some(0));
        let mut cc = Command::new("cc");
        cc.args(["-pthread", "-fPIE", "-pie", "-o"]).arg(&host).arg(sources.join("host.c"));
        cc.arg("-I").arg(home.join("include")).arg("-I").arg(home.join("include/linux"));
        assert_eq!(run(cc.arg("-L").arg(library_folder()).arg("-ljvm")).0, Some(0));

        for (ending, status) in [("leaveWork", 0), ("exit", 3), ("strict", 1)] {
            let [expected, actual] = [home.join("lib/server"), library_folder()].map(|folder| {
                run(limited(&host).arg(work.path()).arg(ending).env("JAVA_HOME", home).env("LD_LIBRARY_PATH", folder))
            });
            assert_eq!(expected.0, Some(status), "{expected:?}");
            assert_eq!(actual, expected, "JDK {}", jdk.release);
        }

        let mut java = limited(&home.join("bin/java"));
        java.env_remove("JAVA_HOME")
            .env_remove("LD_LIBRARY_PATH")
            .arg(format!("-XXaltjvm={}", library_folder().display()));
        assert_eq!(
            run(java.arg("-cp").arg(work.path()).args(["Guest", "launched"])),
            (Some(0), "launched true\n".into())
        );
    }
}
