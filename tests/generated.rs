//! A quick slice of the generated methods of `tests/generator`, compared with HotSpot in every mode.

#[allow(dead_code, reason = "each test uses a part of it")]
mod common;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const METHODS: usize = 40;

fn output(command: &mut Command) -> String {
    let outcome = common::run(command);
    assert_eq!(outcome.code(), Some(0), "{command:?}\n{}\n{}", outcome.stdout, outcome.stderr);
    outcome.stdout
}

#[test]
fn generated_methods_do_what_they_do_on_hotspot() {
    let (jdk, classes) = (&common::jdks()[0], tempfile::tempdir().expect("a temporary folder"));
    let generator = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator");
    let files = fs::read_dir(&generator).expect("a folder of sources").map(|file| file.expect("it is readable").path());
    let sources = files.filter(|path| path.extension() == Some(OsStr::new("java")));
    output(common::jdk_tool(jdk, "javac").arg("-d").arg(classes.path()).args(sources));

    let mut campaign = common::jdk_tool(jdk, "java");
    campaign.args(["-XX:TieredStopAtLevel=1", "-cp"]).arg(classes.path()).arg("Campaign");
    campaign.arg(generator.join("grammar.txt")).arg(common::rjvm(jdk).get_program());
    campaign.arg(format!("--first={}", env::var("RJVM_TEST_SEED").as_deref().unwrap_or("1")));
    campaign.arg(format!("--methods={METHODS}")).arg("--reduce=0");
    let report = output(campaign.arg(concat!("--output=", env!("CARGO_TARGET_TMPDIR"), "/generated")));
    assert!(report.starts_with(&format!("{METHODS} methods")), "{report}");
}
