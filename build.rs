//! Links the executable so that the JDK's libraries take it for `libjvm.so`.
//!
//! The dynamic loader satisfies a dependency with any loaded object of that soname, so it never looks for HotSpot.
//! The symbols need no version: an unversioned definition satisfies a reference to `SUNWprivate_1.1`.

use std::env;

fn main() {
    let package = env::var("CARGO_MANIFEST_DIR").expect("Cargo names the package's directory");
    let exports = format!("--dynamic-list={package}/src/exports.list");
    // `-Wl` would split a path at its commas. The cache tells builds apart by their ids.
    for argument in ["-soname=libjvm.so", &exports, "--build-id"] {
        println!("cargo::rustc-link-arg-bins=-Xlinker");
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rerun-if-changed=src/exports.list");
}
