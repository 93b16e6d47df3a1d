//! The cache's settings, from the environment and the command line.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rjvm_jdk::Program;
use rjvm_vm::options::{CacheMode, CacheOptions};

use crate::{Error, size};

const MODE: &str = "RJVM_CACHE";
const FILL: &str = "RJVM_CACHE_FILL";
const LIMIT: &str = "RJVM_CACHE_LIMIT";

const DEFAULT_LIMIT: usize = 1 << 30;

/// An empty variable counts as one that is not set.
#[derive(Default)]
pub struct Variables {
    named_folder: Option<PathBuf>,
    user_caches: Option<PathBuf>,
    mode: Option<OsString>,
    fill: Option<OsString>,
    limit: Option<OsString>,
}

impl Variables {
    pub fn current() -> Self {
        let read = |name| env::var_os(name).filter(|value| !value.is_empty());
        let absolute = |name| read(name).map(PathBuf::from).filter(|path| path.is_absolute());
        Self {
            named_folder: read("RJVM_CACHE_DIR").map(PathBuf::from),
            user_caches: absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache"))),
            mode: read(MODE),
            fill: read(FILL),
            limit: read(LIMIT),
        }
    }

    /// `mode` and `fill` are from the command line, which overrides the variables.
    pub fn options(&self, mode: Option<CacheMode>, fill: bool, program: &Program) -> Result<CacheOptions, Error> {
        let switch = |text: &str| ["0", "1"].contains(&text).then(|| text == "1");
        let implied = fill.then_some(CacheMode::On);
        let usual = parse(MODE, &self.mode, "off, read-only or on", CacheMode::named)?;
        if fill && mode.is_some_and(|mode| mode != CacheMode::On) {
            return Err(Error::Conflict("--cache-fill", "--cache=off or read-only"));
        }
        Ok(CacheOptions {
            folder: self.named_folder.clone().or_else(|| Some(self.user_caches.as_ref()?.join("rjvm-jit"))),
            is_folder_named: self.named_folder.is_some(),
            mode: mode.or(implied).or(usual).unwrap_or(CacheMode::On),
            fill: parse(FILL, &self.fill, "0 or 1", switch)?.unwrap_or(false) || fill,
            limit: parse(LIMIT, &self.limit, "a size, such as 500m", size::parse)?.unwrap_or(DEFAULT_LIMIT) as u64,
            program: name_of(program).into(),
        })
    }
}

fn parse<T>(
    name: &str,
    value: &Option<OsString>,
    expected: &str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let invalid =
        |value: &OsStr| Error::InvalidValue(format!("Invalid {name}={}: expected {expected}", value.display()));
    value.as_deref().map(|value| value.to_str().and_then(&read).ok_or_else(|| invalid(value))).transpose()
}

/// The same wherever the program is installed, and whatever it is asked to do.
fn name_of(program: &Program) -> &OsStr {
    match program {
        Program::Class { name, .. } | Program::Module { name, .. } => name,
        Program::Jar { path, .. } => Path::file_name(path).unwrap_or_default(),
        Program::Source { .. } => "source file".as_ref(),
        _ => "".as_ref(),
    }
}
