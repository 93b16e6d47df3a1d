//! Gives the library the name that the JDK's own libraries ask for.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname=libjvm.so");
    println!("cargo::rerun-if-changed=build.rs");
}
