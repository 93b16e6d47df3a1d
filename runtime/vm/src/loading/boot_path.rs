//! Where the boot loader looks besides the JDK's image: `--patch-module` and `-Xbootclasspath/a`.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rjvm_classfile::mutf8;
use rustc_hash::FxHashMap;
use zip::ZipArchive;

use super::{Definition, Loader};
use crate::exception::Result;
use crate::metadata::{Class, Symbol};
use crate::options::Options;
use crate::threads::Thread;

pub struct BootPath {
    patches: Vec<(String, Arc<[Arc<Entry>]>)>,
    /// Agents add to it while the program runs.
    appended: Mutex<Arc<[Arc<Entry>]>>,
    /// The entry that gave each package of the unnamed module its first class.
    package_sources: Mutex<FxHashMap<Symbol, PathBuf>>,
}

/// A folder or a jar.
struct Entry {
    path: PathBuf,
    contents: OnceLock<Contents>,
}

enum Contents {
    Folder,
    Jar(Mutex<ZipArchive<BufReader<File>>>),
    /// As on a class path, an entry that is absent or damaged is passed over.
    Unreadable,
}

impl BootPath {
    /// Opens nothing yet.
    pub(crate) fn new(options: &Options) -> Self {
        let entries = |paths: &[PathBuf]| paths.iter().cloned().map(Entry::new).collect();
        Self {
            patches: options.module_patches.iter().map(|(module, paths)| (module.clone(), entries(paths))).collect(),
            appended: Mutex::new(entries(&options.boot_class_path)),
            package_sources: Mutex::default(),
        }
    }

    /// Appends a jar for an agent, and says whether it is one.
    pub fn append_jar(&self, path: PathBuf) -> bool {
        let entry = Entry::new(path);
        let is_jar = matches!(entry.contents(), Contents::Jar(_));
        if is_jar {
            let mut appended = self.appended.lock();
            *appended = appended.iter().cloned().chain([entry]).collect();
        }
        is_jar
    }

    /// Loads a class from the patches of `module`. Appended entries serve only the packages of no named module.
    pub(super) fn load(&self, thread: &mut Thread, module: Option<Symbol>, name: Symbol) -> Result<Option<Class>> {
        let entries = match module {
            Some(module) => self.patches.iter().find(|(patched, _)| module.is(patched)).map(|patch| patch.1.clone()),
            None => Some(self.appended.lock().clone()),
        };
        let Some(entries) = entries else { return Ok(None) };
        // A name with an empty or a dotted part is no class's, and as a path it could lead out of a folder.
        if entries.is_empty() || name.split(|&byte| byte == b'/').any(|part| part.is_empty() || part.contains(&b'.')) {
            return Ok(None);
        }
        let file = format!("{}.class", mutf8::to_string_lossy(&name));
        let found = thread.blocking(|| entries.iter().find_map(|entry| Some((entry, entry.read(&file)?))));
        let Some((entry, bytes)) = found else { return Ok(None) };

        let source = Some(entry.path.as_os_str().as_bytes());
        let loader = Loader::boot();
        let class = loader.define(thread, &bytes, Definition { name: Some(name), source, ..Definition::default() });
        // Nothing locks the boot loader, so another thread may have defined the class meanwhile.
        let class = class.or_else(|thrown| match loader.find_loaded(name) {
            Some(first) => {
                thread.catch(thrown);
                Ok(first)
            }
            None => Err(thrown),
        })?;
        if module.is_none() && !class.package.is_empty() {
            self.package_sources.lock().entry(class.package).or_insert_with(|| entry.path.clone());
        }
        Ok(Some(class))
    }

    /// Each package that has a class from `-Xbootclasspath/a`, with its folder or jar.
    pub fn appended_packages(&self) -> Vec<(Symbol, PathBuf)> {
        self.package_sources.lock().iter().map(|(&package, path)| (package, path.clone())).collect()
    }
}

impl Entry {
    fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self { path, contents: OnceLock::new() })
    }

    fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| Contents::open(&self.path))
    }

    fn read(&self, file: &str) -> Option<Vec<u8>> {
        match self.contents() {
            Contents::Folder => fs::read(self.path.join(file)).ok(),
            Contents::Jar(jar) => {
                let mut bytes = Vec::new();
                io::copy(&mut jar.lock().by_name(file).ok()?, &mut bytes).ok()?;
                Some(bytes)
            }
            Contents::Unreadable => None,
        }
    }
}

impl Contents {
    fn open(path: &Path) -> Self {
        if path.is_dir() {
            return Self::Folder;
        }
        let jar = File::open(path).ok().and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
        jar.map_or(Self::Unreadable, |jar| Self::Jar(Mutex::new(jar)))
    }
}
