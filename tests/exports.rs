//! The executable stands in for `libjvm.so`, so it must define whatever the JDK's libraries import from that.

#[allow(dead_code, reason = "the other tests use the rest")]
mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The dynamic symbols of `libjvm`'s families that `nm` lists under this option, without their versions.
fn vm_symbols(file: &Path, option: &str) -> BTreeSet<String> {
    let output = Command::new("nm").args(["--dynamic", option]).arg(file).output().expect("binutils is installed");
    assert!(output.status.success(), "nm cannot read {}", file.display());
    let listing = String::from_utf8(output.stdout).expect("symbols are ASCII");
    let names = listing.lines().filter_map(|line| line.split_whitespace().last()?.split('@').next());
    names
        .filter(|name| ["JVM_", "JNI_", "jio_"].iter().any(|family| name.starts_with(family)))
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_import_of_the_jdk_is_exported() {
    let exported = vm_symbols(Path::new(env!("CARGO_BIN_EXE_rjvm-jit")), "--defined-only");
    for jdk in common::jdks() {
        let files = fs::read_dir(jdk.home.join("lib")).unwrap().map(|entry| entry.unwrap().path());
        let libraries =
            files.filter(|file| file.extension().is_some_and(|extension| extension == "so") && file.exists());
        let imported: BTreeSet<String> =
            libraries.flat_map(|library| vm_symbols(&library, "--undefined-only")).collect();
        assert!(imported.contains("JVM_IHashCode"), "found no libjava in {}", jdk.home.display());
        let missing: Vec<&String> = imported.difference(&exported).collect();
        assert!(missing.is_empty(), "JDK {} imports {missing:?}", jdk.release);
    }
}
