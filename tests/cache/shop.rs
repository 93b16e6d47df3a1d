//! A small program in a folder of its own, with a cache.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rjvm_vm::options::Jdk;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use crate::common::{self, Outcome};

pub const SOURCE: &str = include_str!("java/Shop.java");

/// Each class file with its name.
pub type Classes = Vec<(String, Vec<u8>)>;

pub static ORIGINAL: LazyLock<Classes> = LazyLock::new(|| compile(SOURCE));

pub fn compile(source: &str) -> Classes {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Shop.java"), source).unwrap();
    fs::write(folder.path().join("Main.java"), include_str!("java/Main.java")).unwrap();
    let mut javac = common::jdk_tool(&common::jdks().pop().unwrap(), "javac");
    javac.args(["-J-XX:TieredStopAtLevel=1", "-d", "out", "Shop.java", "Main.java"]);
    let outcome = common::run(javac.current_dir(&folder));
    assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
    let out = folder.path().join("out");
    let read = |path: PathBuf| (path.strip_prefix(&out).unwrap().display().to_string(), fs::read(&path).unwrap());
    files_under(&out).into_iter().map(read).collect()
}

pub fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return path.is_file().then(|| path.to_owned()).into_iter().collect() };
    let mut files: Vec<_> = entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect();
    files.sort();
    files
}

pub struct Shop {
    pub jdk: Jdk,
    pub class_path: &'static str,
    folder: TempDir,
}

impl Shop {
    /// Its classes are in the folder `classes`, and in `shop.jar`.
    pub fn cold(class_path: &'static str) -> Self {
        let folder = tempfile::Builder::new().prefix("my проект ").tempdir().unwrap();
        let shop = Self { jdk: common::jdks().remove(0), class_path, folder };
        shop.install("classes", &ORIGINAL);
        shop.install("shop.jar", &ORIGINAL);
        shop
    }

    pub fn warm(class_path: &'static str) -> Self {
        let shop = Self::cold(class_path);
        shop.check(&["--cache-fill"]);
        shop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn cache_files(&self) -> Vec<PathBuf> {
        files_under(&self.path("cache"))
    }

    /// Writes a jar or a folder in place, and gives every file the same modification time.
    pub fn install(&self, name: &str, classes: &Classes) {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
        if name.ends_with(".jar") {
            let mut jar = zip::ZipWriter::new(File::create(self.path(name)).unwrap());
            for (name, bytes) in classes {
                let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
                jar.start_file(name, stored).unwrap();
                jar.write_all(bytes).unwrap();
            }
            return jar.finish().unwrap().set_modified(time).unwrap();
        }
        let is_gone = |file: &PathBuf| !classes.iter().any(|(class, _)| file.ends_with(class));
        files_under(&self.path(name)).into_iter().filter(is_gone).for_each(|file| fs::remove_file(file).unwrap());
        for (class, bytes) in classes {
            let path = self.path(name).join(class);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut file = File::create(path).unwrap();
            file.write_all(bytes).and_then(|()| file.set_modified(time)).unwrap();
        }
    }

    /// Any command, in the folder and with the cache on.
    pub fn within(&self, mut command: Command) -> Command {
        command.current_dir(&self.folder).env_remove("RJVM_CACHE").env("RJVM_CACHE_DIR", self.path("cache"));
        command
    }

    pub fn rjvm(&self, options: &[&str]) -> Command {
        let mut command = self.within(common::rjvm(&self.jdk));
        command.args(options).args(["-cp", self.class_path, "Main"]);
        command
    }

    /// HotSpot's output, with those of the options that define properties.
    pub fn expected(&self, options: &[&str]) -> String {
        let mut java = self.within(common::jdk_tool(&self.jdk, "java"));
        java.args(options.iter().filter(|option| option.starts_with("-D"))).args(["-cp", self.class_path, "Main"]);
        let outcome = common::run(&mut java);
        assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
        outcome.stdout
    }

    /// The run prints what HotSpot's does.
    #[track_caller]
    pub fn check(&self, options: &[&str]) -> Outcome {
        self.check_command(&mut self.rjvm(options), &self.expected(options))
    }

    #[track_caller]
    pub fn check_command(&self, command: &mut Command, expected: &str) -> Outcome {
        let outcome = common::run(command);
        assert_eq!((outcome.code(), &*outcome.stdout), (Some(0), expected), "{}\n{}", outcome.ending(), outcome.stderr);
        outcome
    }

    /// Checks a run, and says whether it took the shop's hottest method from the cache.
    #[track_caller]
    pub fn reuses_code(&self, options: &[&str]) -> bool {
        has_reused(&self.check(&[options, &["--print-compilation"]].concat()), "shop.Shop.sell")
    }
}

fn reuses<'a>(outcome: &'a Outcome, method: &str) -> impl Iterator<Item = &'a str> {
    outcome.stderr.lines().filter(move |line| line.split_whitespace().nth(1) == Some("reused") && line.contains(method))
}

pub fn has_reused(outcome: &Outcome, method: &str) -> bool {
    reuses(outcome, method).next().is_some()
}

pub fn has_reused_full_code(outcome: &Outcome, method: &str) -> bool {
    reuses(outcome, method).any(|line| !line.contains("provisional"))
}
