//! Java sources, and their classes, which are kept under `target/` by content. The benchmarks use this too.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use rjvm_vm::options::Jdk;

use crate::common;

/// `-g` keeps the names of locals, which `NullPointerException` quotes. `-XD` silences warnings about `sun.misc`.
const OPTIONS: &[&str] = &["-g", "-XDignore.symbol.file", "-parameters", "-nowarn", "-proc:none", "-encoding", "UTF-8"];

#[derive(Hash)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// The C file of the same name, which becomes `lib<Name>.so` beside the classes.
    native: Option<String>,
}

impl Source {
    pub fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        Self { text, native: fs::read_to_string(path.with_extension("c")).ok(), path }
    }

    /// The value of a `// key: value` comment at the top.
    pub fn header(&self, key: &str) -> Option<&str> {
        let mut comments = self.text.lines().map_while(|line| line.strip_prefix("// "));
        comments.find_map(|comment| Some(comment.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }
}

pub fn sources(folder: &Path) -> Vec<Source> {
    let files = children(folder).into_iter().filter(|path| path.extension().is_some_and(|ending| ending == "java"));
    files.map(Source::read).collect()
}

pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    paths.sort();
    paths
}

/// The folder that holds the classes of `sources`.
pub fn compile(jdk: &Jdk, sources: &[&Source], options: &[&str]) -> io::Result<PathBuf> {
    let kept = cache_entry(jdk, "classes", (sources, options))?;
    if kept.exists() {
        return Ok(kept);
    }
    let output = tempfile::tempdir_in(cache_folder()?)?;
    let mut javac = common::jdk_tool(jdk, "javac");
    javac.args(OPTIONS).args(options).arg("-d").arg(output.path()).args(sources.iter().map(|source| &source.path));
    build(&mut javac)?;
    for Source { path, .. } in sources.iter().filter(|source| source.native.is_some()) {
        let library = output.path().join(format!("lib{}.so", path.file_stem().expect("a named file").display()));
        build(cc(jdk).args(["-shared", "-fPIC", "-o"]).arg(library).arg(path.with_extension("c")))?;
    }
    match fs::rename(&output, &kept) {
        // Another run may have got there first.
        Err(error) if !kept.exists() => Err(error),
        _ => Ok(kept),
    }
}

/// The C compiler, with the JDK's headers.
pub fn cc(jdk: &Jdk) -> Command {
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-Wall", "-pthread", "-I"])
        .arg(jdk.home.join("include"))
        .arg("-I")
        .arg(jdk.home.join("include/linux"));
    cc
}

fn build(compiler: &mut Command) -> io::Result<()> {
    let outcome = common::run(compiler);
    let failure = || format!("{} failed ({}):\n{}", compiler.get_program().display(), outcome.ending(), outcome.stderr);
    if outcome.code() == Some(0) { Ok(()) } else { Err(io::Error::other(failure())) }
}

/// Where to keep what `jdk` makes of `inputs`.
pub fn cache_entry(jdk: &Jdk, name: &str, inputs: impl Hash) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (&jdk.home, &jdk.version, OPTIONS, inputs).hash(&mut hasher);
    Ok(cache_folder()?.join(format!("jdk{}-{name}-{:016x}", jdk.release, hasher.finish())))
}

/// Fills a cache entry in one step, so that no other run sees part of it.
pub fn keep(entry: &Path, contents: &str) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(cache_folder()?)?;
    fs::write(&file, contents)?;
    file.persist(entry)?;
    Ok(())
}

fn cache_folder() -> io::Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
