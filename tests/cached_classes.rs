//! The VM's shortcut through the built-in loaders, and what the cache keeps of classes. After each change to a
//! program's files, a run with the cache of the earlier ones must still do what HotSpot does.

mod common;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rjvm_vm::options::Jdk;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

const PACKAGE_P: [&str; 3] = ["p/First.class", "p/Second.class", "p/Base.class"];

/// A working folder with the compiled classes in `original` and `changed`, `Probe` in `probe`, and an empty cache.
struct Scene {
    jdk: Jdk,
    folder: TempDir,
}

impl Scene {
    fn new(jdk: Jdk) -> Self {
        let scene = Self { jdk, folder: tempfile::tempdir().unwrap() };
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cached_classes");
        for (tree, roots) in [("original", "Probe p/First p/Second w/Keeper"), ("changed", "v/Dog v/Animal")] {
            let files = roots.split(' ').map(|name| sources.join(format!("{tree}/{name}.java")));
            let mut javac = common::jdk_tool(&scene.jdk, "javac");
            scene.succeed(javac.args(["-d", tree, "-sourcepath"]).arg(sources.join(tree)).args(files));
        }
        scene.copy("original", "probe", &["Probe.class", "Probe$Logging.class"]);
        scene
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn succeed(&self, command: &mut std::process::Command) -> common::Outcome {
        let outcome = common::run(command.current_dir(&self.folder).env("RJVM_CACHE_DIR", self.path("cache")));
        assert_eq!(outcome.code(), Some(0), "{command:?}: {}\n{}", outcome.ending(), outcome.stderr);
        outcome
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Keeps the modification time and the inode of a file that is there already.
    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path(name);
        let modified = fs::metadata(&path).and_then(|before| before.modified());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        if let Ok(time) = modified {
            File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
        }
    }

    fn copy(&self, from: &str, to: &str, files: &[&str]) {
        files.iter().for_each(|file| self.write(&format!("{to}/{file}"), &self.read(&format!("{from}/{file}"))));
    }

    /// `p.Base`, saying another word of three letters.
    fn edition(&self, word: &str) -> (String, Vec<u8>) {
        let mut bytes = self.read("original/p/Base.class");
        let place = bytes.windows(11).position(|window| window == b"edition one").unwrap();
        bytes[place + 8..][..3].copy_from_slice(word.as_bytes());
        ("p/Base.class".into(), bytes)
    }

    fn originals(&self, files: &[&str]) -> Vec<(String, Vec<u8>)> {
        files.iter().map(|&file| (file.into(), self.read(&format!("original/{file}")))).collect()
    }

    /// A comment pads every jar to the same size.
    fn jar(&self, name: &str, manifest: &str, entries: impl IntoIterator<Item = (String, Vec<u8>)>) {
        const SIZE: usize = 4000;
        let manifest = ("META-INF/MANIFEST.MF".into(), format!("Manifest-Version: 1.0\n{manifest}\n").into_bytes());
        let mut jar = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (entry, bytes) in [manifest].into_iter().chain(entries) {
            jar.start_file(entry, SimpleFileOptions::default()).unwrap();
            jar.write_all(&bytes).unwrap();
        }
        let mut bytes = jar.finish().unwrap().into_inner();
        let (end, padding) = (bytes.len(), u16::try_from(SIZE - bytes.len()).unwrap());
        bytes[end - 2..].copy_from_slice(&padding.to_le_bytes());
        bytes.resize(SIZE, b' ');
        self.write(name, &bytes);
    }

    /// Runs `java ARGUMENTS` on both VMs. `expected` shows that the case is what it means to be.
    #[track_caller]
    fn agree(&self, arguments: &str, expected: &str) {
        let theirs = self.succeed(common::jdk_tool(&self.jdk, "java").args(arguments.split(' '))).stdout;
        assert!(theirs.contains(expected), "{expected} is missing from:\n{theirs}");
        assert_eq!(self.ours(arguments).stdout, theirs, "JDK {}: {arguments}", self.jdk.release);
    }

    fn ours(&self, arguments: &str) -> common::Outcome {
        self.succeed(common::rjvm(&self.jdk).env("RJVM_CACHE", "on").args(arguments.split(' ')))
    }
}

#[test]
fn a_change_on_the_class_path_is_noticed() {
    let scene = Scene::new(common::jdks().remove(0));
    let probe =
        |path: &str, expected| scene.agree(&format!("-cp probe:{path} Probe p.First p.Second p.Base"), expected);
    let subclasses = || scene.originals(&PACKAGE_P[..2]);

    scene.jar("a.jar", "", scene.originals(&PACKAGE_P));
    probe("folder:a.jar", "edition one");
    probe("folder:a.jar", "edition one");
    scene.jar("a.jar", "", subclasses().into_iter().chain([scene.edition("two")]));
    probe("folder:a.jar", "edition two");

    for word in ["six", "ten"] {
        scene.write("folder/p/Base.class", &scene.edition(word).1);
        probe("folder:a.jar", word);
    }
    probe("a.jar:folder", "edition two");

    scene.jar("a.jar", "", subclasses());
    probe("a.jar", "NoClassDefFoundError: p/Base");
    let (name, bytes) = scene.edition("cut");
    scene.jar("a.jar", "", subclasses().into_iter().chain([(name, bytes[..bytes.len() - 1].to_vec())]));
    probe("a.jar", "ClassFormatError");
}

#[test]
fn packages_sources_and_signers_are_the_jdks() {
    for jdk in common::jdks() {
        let scene = Scene::new(jdk);
        let probe = |options: &str, expected| {
            let names = "p.Base p.First p.Second p.Absent v.Dog java.sql.Date java.util.BitSet javax.tools.Tool com.sun.source.tree.Tree";
            scene.agree(&format!("{options} Probe {names}"), expected)
        };

        let versioned = ("META-INF/versions/11/p/Base.class".into(), scene.edition("new").1);
        let manifest = "Multi-Release: true\nClass-Path: v.jar\n\nName: p/\nImplementation-Version: 7\n";
        scene.jar("versions.jar", manifest, scene.originals(&PACKAGE_P).into_iter().chain([versioned]));
        scene.jar("v.jar", "Implementation-Version: 8\n", scene.originals(&["v/Dog.class", "v/Animal.class"]));
        probe("-cp probe:absent.jar:versions.jar", "edition new");
        probe("-cp probe -p versions.jar:v.jar --add-modules ALL-MODULE-PATH", "p.First of app in versions");

        scene.jar("sealed.jar", "Sealed: true\n", scene.originals(&["p/Base.class", "p/First.class"]));
        probe("-cp probe:sealed.jar:original", "sealing violation");

        scene.jar("signed.jar", "", scene.originals(&["p/Base.class", "p/First.class"]));
        let store = ["-keystore", "keys", "-storepass", "secret"];
        let key = ["-genkeypair", "-keyalg", "EC", "-alias", "author", "-dname", "CN=Author"];
        scene.succeed(common::jdk_tool(&scene.jdk, "keytool").args(store).args(key));
        scene.succeed(common::jdk_tool(&scene.jdk, "jarsigner").args(store).args(["signed.jar", "author"]));
        probe("-cp probe:signed.jar:original", "signer information does not match");
    }
}

#[test]
fn a_verdict_is_reused_only_while_what_it_rested_on_holds() {
    let scene = Scene::new(common::jdks().remove(0));
    let arguments = "-cp probe Probe --own=own w.Keeper";
    let is_reused = || {
        let log = scene.ours(&format!("-Xlog:class+verify {arguments}")).stdout;
        log.contains("The cache has the verdict on w.Keeper")
    };

    scene.copy("original", "own", &["w/Keeper.class", "v/Animal.class", "v/Dog.class"]);
    assert!(!is_reused());
    assert!(is_reused());
    scene.agree(arguments, "asked for v.Dog\nlegs: 4");

    for changed in ["v/Dog.class", "v/Animal.class"] {
        scene.copy("changed", "own", &[changed]);
        scene.agree(arguments, "VerifyError");
        scene.copy("original", "own", &[changed]);
    }
    fs::remove_file(scene.path("own/v/Dog.class")).unwrap();
    scene.agree(arguments, "NoClassDefFoundError: v/Dog");

    for file in
        fs::read_dir(scene.path("cache")).unwrap().flat_map(|build| fs::read_dir(build.unwrap().path())).flatten()
    {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(!bytes.windows(6).any(|window| window == b"legs: "), "the cache has a string of a user's loader");
    }
}
