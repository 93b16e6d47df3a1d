//! `--perf-map`: the file from which Linux `perf` takes the names of generated code.

use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::sync::OnceLock;

use rjvm_jit_compiler::Printable;

static MAP: OnceLock<File> = OnceLock::new();

pub(crate) fn open() {
    // `perf` looks nowhere else. Anyone can write to that folder, so never use a file or link that is there already.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let _ = fs::remove_file(&path);
    // Appending, since under `perf record` cranelift-jit adds lines too.
    match File::options().append(true).create_new(true).open(&path) {
        Ok(file) => _ = MAP.set(file),
        Err(error) => eprintln!("rjvm-jit: cannot write {path}: {error}"),
    }
}

/// Writes at once, so the map is whole however the process ends.
pub(crate) fn add(address: usize, size: usize, name: fmt::Arguments<'_>) {
    if let Some(mut map) = MAP.get() {
        // A full disk is no reason to stop the program.
        let _ = map.write_all(format!("{address:x} {size:x} {}\n", Printable(&name.to_string())).as_bytes());
    }
}
