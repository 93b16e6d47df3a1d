//! The boot image and the saved boot layer change nothing that a program can see.

#[allow(dead_code, reason = "each test uses its own part")]
mod common;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rjvm_vm::options::Jdk;
use tempfile::TempDir;

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Path::new(env!("CARGO_TARGET_TMPDIR")).join("boot_image");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/boot_image/Report.java");
    let mut javac = common::jdk_tool(&common::jdks().pop().unwrap(), "javac");
    let outcome = common::run(javac.arg("-J-XX:TieredStopAtLevel=1").arg("-d").arg(&output).arg(source));
    assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
    output
});

const OWN: &str = "the program's, read";

struct Cache {
    jdk: Jdk,
    folder: TempDir,
}

impl Cache {
    fn new(jdk: Jdk) -> Self {
        Self { jdk, folder: tempfile::tempdir().unwrap() }
    }

    fn on_newest_jdk() -> Self {
        Self::new(common::jdks().remove(0))
    }

    fn command(&self, line: &str) -> Command {
        let mut command = common::rjvm(&self.jdk);
        command.env("RJVM_CACHE_DIR", self.folder.path()).env("CLASSPATH", &*CLASSES);
        command.arg("--stats").args(line.split_whitespace());
        command
    }

    /// Runs with the cache, and gives the outputs and which image it had.
    fn run(command: &mut Command, mode: &str) -> (String, String) {
        let outcome = common::run(command.env("RJVM_CACHE", mode));
        assert_eq!(outcome.code(), Some(0), "{command:?}: {}", outcome.stderr);
        let (messages, statistics) = outcome.stderr.split_once("run time").unwrap();
        let image = statistics.lines().find_map(|line| line.strip_prefix("boot image")).unwrap();
        (outcome.stdout + messages, image.trim().split(':').next().unwrap().to_owned())
    }

    /// Each run has the next of these images, and the output of a run without the cache.
    #[track_caller]
    fn check(command: &mut Command, images: &[&str]) {
        let expected = Self::run(command, "off").0;
        for (number, &image) in images.iter().enumerate() {
            assert_eq!(Self::run(command, "on"), (expected.clone(), image.to_owned()), "run {number} of {command:?}");
        }
    }

    /// From an empty cache to the program's own image.
    #[track_caller]
    fn fill(command: &mut Command) {
        Self::check(command, &["common, made", "common, read", "the program's, made"]);
    }

    fn files(&self, suffix: &str) -> Vec<PathBuf> {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let files = entries(self.folder.path()).flat_map(|folder| entries(&folder));
        files.filter(|file| file.to_str().unwrap().ends_with(suffix)).collect()
    }
}

#[test]
fn each_run_has_its_own_surroundings() {
    for cache in common::jdks().into_iter().map(Cache::new) {
        let folder = tempfile::Builder::new().prefix("confidential").tempdir().unwrap();
        let mut writer = cache.command("-Dword=confidential -Xmx64m Report confidential");
        Cache::fill(writer.env("WORD", "confidential").current_dir(&folder));
        for file in [".image", ".layer"].into_iter().flat_map(|suffix| cache.files(suffix)) {
            let is_secret = |text: &[u8]| text == b"confidential";
            assert!(!fs::read(&file).unwrap().windows("confidential".len()).any(is_secret), "{file:?}");
        }

        let mut reader = cache.command("-Dword=other -Duser.country=FR -Xmx96m -XX:ActiveProcessorCount=3 -ea Report");
        reader.env("WORD", "other").env("LC_ALL", "C").env("TZ", "Asia/Tokyo");
        Cache::check(reader.env("CLASSPATH", ".").current_dir(&*CLASSES), &[OWN]);
    }
}

#[test]
fn module_options_are_those_of_each_run() {
    let options = "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.nio.ch=ALL-UNNAMED,absent \
                   --add-reads=java.sql=java.desktop --enable-native-access=ALL-UNNAMED,absent \
                   --add-modules=jdk.incubator.vector,java.se";
    for cache in common::jdks().into_iter().map(Cache::new) {
        Cache::check(&mut cache.command(&format!("{options} Report")), &["common, made", "common, read"]);
        Cache::check(&mut cache.command("Report"), &["common, read"]);
        let images = ["common, read", "common, read", "the program's, made", OWN];
        Cache::check(&mut cache.command("-m jdk.jartool/sun.tools.jar.Main --help"), &images);
        assert_eq!(cache.files(".layer").len(), 3);
        Cache::check(&mut cache.command("--limit-modules=java.sql Report"), &["common, read"]);
        assert_eq!(cache.files(".layer").len(), 3);
    }
}

#[test]
fn an_image_grows_with_its_program() {
    let cache = Cache::on_newest_jdk();
    Cache::fill(&mut cache.command("Report"));
    Cache::check(&mut cache.command("Report more"), &[OWN, "the program's, made", OWN]);
    Cache::check(&mut cache.command("--verify-heap -Xmx8m Report"), &[OWN]);

    let orders: HashSet<_> = (0..6).map(|_| Cache::run(&mut cache.command("Report order"), "on")).collect();
    assert!(orders.len() > 1 && orders.iter().all(|(_, image)| image == OWN), "{orders:?}");
}

#[test]
fn filling_makes_the_image_at_once() {
    let cache = Cache::on_newest_jdk();
    Cache::run(&mut cache.command("-Xint --cache-fill Report"), "on");
    let [read_only, off] = ["read-only", "off"].map(|mode| Cache::run(&mut cache.command("Report"), mode));
    assert_eq!(read_only, (off.0, OWN.to_owned()));
}

#[test]
fn damaged_files_are_made_again() {
    let cache = Cache::on_newest_jdk();
    let mut command = cache.command("Report");
    Cache::fill(&mut command);
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[5000] ^= 1, |bytes| bytes.truncate(bytes.len() / 2), Vec::clear];
    for damage in damages {
        for file in [".image", ".layer"].into_iter().flat_map(|suffix| cache.files(suffix)) {
            let mut bytes = fs::read(&file).unwrap();
            if !bytes.is_empty() {
                damage(&mut bytes);
            }
            fs::write(file, bytes).unwrap();
        }
        assert_eq!(Cache::run(&mut command, "read-only").1, "none");
        Cache::check(&mut command, &["the program's, made", OWN]);
    }
}

#[test]
fn options_that_watch_or_change_classes_get_no_image() {
    let cache = Cache::on_newest_jdk();
    Cache::fill(&mut cache.command("Report"));
    for option in ["--patch-module=java.base=absent", "-Xverify:all"] {
        Cache::check(&mut cache.command(&format!("{option} Report")), &["none"]);
    }
    let (log, image) = Cache::run(&mut cache.command("-verbose:class Report"), "on");
    assert!(image == "none" && log.contains("java.lang.Object") && log.contains("SystemModules"), "{image}");
}

#[test]
fn an_image_that_cannot_be_kept_is_not_made_again() {
    let cache = Cache::on_newest_jdk();
    Cache::check(cache.command("Report").env("RJVM_CACHE_LIMIT", "3m"), &["common, made", "none", "none"]);
}
