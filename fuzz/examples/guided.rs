//! libFuzzer on the target that `RJVM_FUZZ_TARGET` names. With `RJVM_FUZZ_MATERIAL`, it first adds the seeds that it
//! makes from that folder to the folder `corpus`.

#![no_main]

use std::sync::LazyLock;
use std::{env, fs};

use rjvm_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("RJVM_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("RJVM_FUZZ_TARGET names a target")
});

fn write_seeds() {
    let Some(material) = env::var_os("RJVM_FUZZ_MATERIAL") else { return };
    for (number, seed) in (TARGET.seeds)(material.as_ref()).iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed).expect("a writable corpus");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| {
    let _ = (TARGET.run)(input);
});
