//! Tests of the compiler against a mock of the VM. They need a JDK: `JAVA_HOME`, or else the tools on `PATH`.
//!
//! `UPDATE_SNAPSHOTS=1` rewrites the snapshots. `scripts/compile-the-world` compiles much more against the same mock.

mod mock;
mod tables;
mod world;

use std::path::{Path, PathBuf};
use std::process::Command;

use rjvm_jit_compiler::*;
use tempfile::TempDir;

use crate::mock::{History, Mock, layout};
use crate::world::World;

fn java_home() -> PathBuf {
    std::env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
        javac.expect("these tests need a JDK").ancestors().nth(2).expect("javac is in a bin folder").into()
    })
}

fn run(command: &mut Command) {
    assert!(command.status().expect("the JDK's tool starts").success(), "{command:?} failed");
}

/// Unpacks the classes of `java.base` whose names match.
fn unpack_jdk(pattern: &str) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    let mut jimage = Command::new(java_home().join("bin/jimage"));
    jimage.args(["extract", "--include", &format!("regex:/java.base/{pattern}"), "--dir"]).arg(folder.path());
    run(jimage.arg(java_home().join("lib/modules")));
    folder
}

fn source_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile").join(name)
}

#[test]
fn optimised_ir_matches_snapshots() {
    let folder = unpack_jdk("java/(lang/(constant/)?[^/]*|io/Serializable.class)");
    run(Command::new(java_home().join("bin/javac")).arg("-d").arg(folder.path()).arg(source_file("Samples.java")));
    let world = World::new(vec![folder.path().into(), folder.path().join("java.base")]);
    let [samples, square] = [&b"Samples"[..], b"Samples$Square"].map(|name| world.load(name).expect("it compiled"));
    let mut compiler =
        Compiler::new(layout(), rjvm_jit_compiler::Processor::host(true)).expect("a supported processor");
    let usual = SiteProfile { taken: 100, not_taken: 100, reached: true, ..SiteProfile::default() };
    for method in world.methods(samples).filter(|&method| world.method(method).1.access.is_static()) {
        let mut mock = Mock::new(&world, History::Steady);
        let name = String::from_utf8_lossy(mock.method(method).name).into_owned();
        mock.hoisting_failures = if name == "loopKeepsLoadBehindNullTest" { 2 } else { 0 };
        match name.as_str() {
            "guardsReceiver" => {
                mock.site = Some(SiteProfile { classes: [Some((square, 100)), None, None, None], ..usual })
            }
            "prunesBranch" => mock.site = Some(SiteProfile { not_taken: 0, ..usual }),
            "sinksToRareUse" | "marksDetour" => mock.site = Some(SiteProfile { taken: 1000, ..usual }),
            "catches" => mock.site = Some(SiteProfile { threw: true, ..usual }),
            "linksAtRunTime" => mock.history = History::Unlinked,
            "shortLoopLosesPoll" => mock.site = Some(SiteProfile { not_taken: 400, ..usual }),
            _ if name.starts_with("loop") => mock.site = Some(SiteProfile { not_taken: 100_000, ..usual }),
            _ => {}
        }
        let text = compiler.ssa_text(&mock, &Request::new(method)).expect("it compiles");
        let snapshot = source_file(&format!("snapshots/{name}.ir"));
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&snapshot, &text).expect("the snapshot is writable");
        }
        assert_eq!(text, std::fs::read_to_string(&snapshot).unwrap_or_default(), "{name} became:\n{text}");
        if name == "guardsReceiver" {
            let code = compiler.compile(&mock, &Request::new(method)).expect("it compiles");
            let faults = (0..code.bytes.len() as u32).filter_map(|offset| code.safepoints.after_null_fault(offset));
            assert_ne!(faults.count(), 0, "no null check has become a fault");
        }
    }
}

/// Debug builds verify our IR and Cranelift's, so this checks more than that nothing is declined.
#[test]
fn jdk_methods_compile_under_any_history() {
    let folder = unpack_jdk("(java/(lang|util|io)|jdk/internal/(misc|util))/.*");
    let world = World::new(vec![folder.path().join("java.base")]);
    let names =
        ["java/lang/Math", "java/util/Hashtable", "java/util/concurrent/ConcurrentHashMap", "java/util/TimSort"];
    let mut compiler =
        Compiler::new(layout(), rjvm_jit_compiler::Processor::host(true)).expect("a supported processor");
    for name in names {
        for method in world.methods(world.load(name.as_bytes()).expect("the class was unpacked")) {
            if world.body(method).is_none() {
                continue;
            }
            let starts = world.details(method).loops.iter().map(|range| *range.start());
            let osr = starts.map(|start| (History::Random(start.into()), Some(start)));
            let linked = if method.0 % 4 == 1 { History::Hot } else { History::Random(1) };
            for (history, osr_entry) in [(History::Unlinked, None), (linked, None)].into_iter().chain(osr) {
                let stress_seed = method.0.is_multiple_of(8).then_some(1);
                let request = Request { osr_entry, stress_seed, ..Request::new(method) };
                match compiler.compile(&Mock::new(&world, history), &request) {
                    Ok(code) => tables::check(&code),
                    Err(error) => panic!("{name}, {request:?}, {history:?}: {error}"),
                }
            }
        }
    }
}
