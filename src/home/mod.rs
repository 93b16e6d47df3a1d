//! A *made home*: a folder for `JAVA_HOME`, whose programs are rjvm-jit and whose other files are an installed JDK's.
//!
//! ```text
//! .rjvm-jit-jdk -> /usr/lib/jvm/temurin-25     the only path that leaves the home
//! .rjvm-jit-stamp                              what the JDK was when the links were made
//! lib -> .rjvm-jit-jdk/lib                     likewise conf, include, release, ...
//! bin/java                                     a copy of rjvm-jit
//! bin/javac                                    a hard link to that, as is each other tool
//! ```
//!
//! The programs are files and not symbolic links, because scripts and build tools resolve `java` to find its home.

pub mod tools;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, process};

use rjvm_vm::options::Jdk;

use self::tools::Tool;
use crate::{Error, jdk};

/// It marks a folder as ours to write in, so no one else's link may have this name.
const JDK_LINK: &str = ".rjvm-jit-jdk";
const STAMP_FILE: &str = ".rjvm-jit-stamp";
const BIN: &str = "bin";
const JAVA: &str = "java";

/// This process, as one of the programs of a made home.
pub struct Role {
    home: PathBuf,
    /// `None` for `java`.
    pub tool: Option<&'static Tool>,
}

impl Role {
    pub fn current() -> Option<Self> {
        // A VM that starts its own executable for an errand asks for the plain launcher by this name.
        if env::args_os().next()? == "rjvm-jit" {
            return None;
        }
        let executable = env::current_exe().ok()?;
        let home = executable.parent()?.parent().filter(|home| is_made(home))?;
        Some(Self { home: home.to_owned(), tool: Tool::named(executable.file_name()?) })
    }

    /// The home as the JDK to run on. Its links follow an upgrade, which may also have added or removed some.
    pub fn jdk(&self) -> Result<Jdk, Error> {
        let jdk = jdk::open("The executable's folder", &self.home)?;
        if !fs::read_to_string(self.home.join(STAMP_FILE)).is_ok_and(|kept| kept == stamp(&self.home, &jdk.version)) {
            // In a home that this user cannot write to, what is there still works.
            let _ = link_contents(&self.home, &jdk.version);
        }
        match self.tool {
            Some(tool) if tool.copies_the_jdk => jdk::open("The home's link", &self.home.join(JDK_LINK)),
            _ => Ok(jdk),
        }
    }
}

pub fn is_made(home: &Path) -> bool {
    installed_jdk(home).is_some()
}

/// What a made home was made over.
pub fn installed_jdk(home: &Path) -> Option<PathBuf> {
    fs::read_link(home.join(JDK_LINK)).ok()
}

/// Changes with the JDK's version, and when a package adds tools to it.
fn stamp(home: &Path, version: &str) -> String {
    let changed = fs::metadata(home.join(JDK_LINK).join(BIN)).and_then(|programs| programs.modified());
    format!("{version} {:?}", changed.ok())
}

/// Makes `home` over `jdk`, or renews it, and says what was done.
///
/// `spelling` is the path by which the user named the JDK. It is kept, since an upgrade may point it at another folder.
pub fn make(home: &Path, jdk: &Jdk, spelling: Option<&Path>) -> Result<String, Error> {
    let refusal = |cause| Error::CannotMakeHome { home: home.to_owned(), cause };
    // A path through another folder, or through a home, would last only as long as that does.
    let is_detour = |part: Component| part == Component::ParentDir || part.as_os_str() == JDK_LINK;
    let spelling = spelling.filter(|path| !path.components().any(is_detour));
    let installed = installed_jdk(&jdk.home).unwrap_or_else(|| spelling.unwrap_or(&jdk.home).to_owned());
    let installed = std::path::absolute(installed).map_err(refusal)?;
    let home = create_folder(home, &installed).map_err(refusal)?;
    install(&home, &installed, &jdk.version).map_err(refusal)?;

    let (shown, version) = (home.display(), &jdk.version);
    let mut report = format!("{shown} is now a home of rjvm-jit over JDK {version} in {}.\n", installed.display());
    for name in names_in(&home.join(BIN)).map_err(refusal)?.iter().filter(|name| !is_ours(name)) {
        report += &format!("{} is not one of OpenJDK's tools, so it stays the JDK's own.\n", name.display());
    }
    Ok(report + "To use it, set JAVA_HOME to it, and put its bin folder first on PATH.\n")
}

/// Gives its canonical path.
fn create_folder(home: &Path, installed: &Path) -> io::Result<PathBuf> {
    let home = std::path::absolute(home)?;
    // The parent of a missing folder could be anywhere, so a path with `..` must exist up to that.
    let nearest = home.ancestors().find(|folder| folder.exists() || folder.ends_with("..")).unwrap_or(&home);
    if nearest.canonicalize()?.starts_with(installed.canonicalize()?) {
        return Err(io::Error::other("it would change the installed JDK"));
    }
    fs::create_dir_all(&home)?;
    if !is_made(&home) && !names_in(&home)?.is_empty() {
        return Err(io::Error::other("it is not empty, and --make-home did not make it"));
    }
    home.canonicalize()
}

fn install(home: &Path, installed: &Path, version: &str) -> io::Result<()> {
    // This comes first, so that a home that was left unfinished can be made again.
    match installed_jdk(home) {
        None => symlink(installed, home.join(JDK_LINK))?,
        Some(_) => replace(&home.join(JDK_LINK), |path| symlink(installed, path))?,
    }
    fs::create_dir_all(home.join(BIN))?;
    // Not a hard link: Gradle takes two homes for the same if their `java` is one file.
    replace(&home.join(BIN).join(JAVA), |path| fs::copy("/proc/self/exe", path).map(drop))?;
    link_contents(home, version)
}

/// Gives the home an entry for each of the JDK's, and removes those that the JDK no longer has.
///
/// What the user has put there, such as a `conf` of their own, stays.
fn link_contents(home: &Path, version: &str) -> io::Result<()> {
    let (bin, installed) = (home.join(BIN), home.join(JDK_LINK));
    for name in names_in(&installed)?.iter().filter(|name| *name != BIN && !name.as_encoded_bytes().starts_with(b".")) {
        link_if_absent(&Path::new(JDK_LINK).join(name), &home.join(name))?;
    }
    // An image that jlink made may have no programs.
    let programs = names_in(&installed.join(BIN)).unwrap_or_default();
    for name in programs.iter().filter(|name| *name != JAVA) {
        match is_ours(name) {
            true => replace(&bin.join(name), |path| fs::hard_link(bin.join(JAVA), path))?,
            false => link_if_absent(&Path::new("..").join(JDK_LINK).join(BIN).join(name), &bin.join(name))?,
        }
    }
    for folder in [home, &bin] {
        for name in names_in(folder)? {
            let path = folder.join(&name);
            let is_dropped_tool = folder == bin && Tool::named(&name).is_some() && !programs.contains(&name);
            let is_our_link = path.read_link().is_ok_and(|target| target.iter().any(|part| part == JDK_LINK));
            if is_dropped_tool || is_our_link && !path.exists() {
                fs::remove_file(path)?;
            }
        }
    }
    replace(&home.join(STAMP_FILE), |path| fs::write(path, stamp(home, version)))
}

fn link_if_absent(target: &Path, link: &Path) -> io::Result<()> {
    symlink(target, link).or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

fn is_ours(program: &OsStr) -> bool {
    program == JAVA || Tool::named(program).is_some()
}

fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// In one step, since programs may be running from the home or starting in it.
fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_file_name(format!(".draft-{}", process::id()));
    let outcome = create(&draft).and_then(|()| fs::rename(&draft, path));
    // Renaming also leaves the draft if both are links to one file.
    match fs::remove_file(&draft) {
        Err(error) if error.kind() != ErrorKind::NotFound => outcome.and(Err(error)),
        _ => outcome,
    }
}
