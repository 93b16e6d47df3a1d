//! The folder of one build of the VM on one JDK: who may have written it, and files that appear whole or not at all.

use std::ffi::CString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Key;
use crate::host;

const SETTING_PREFIX: &str = "rjvm-";

/// How the name of an unfinished file begins.
pub(super) const DRAFT_PREFIX: &str = "draft-";

/// A file's modification time tells when it was last used, to within this.
const USE_PRECISION: Duration = Duration::from_secs(600);

const PRIVATE: u32 = 0o700;
const SHARED: u32 = 0o755;
/// The folders keep files private.
const FILE_MODE: u32 = 0o644;
const WRITABLE_BY_OTHERS: u32 = 0o022;

pub(super) struct Folder {
    pub root: PathBuf,
    pub path: PathBuf,
    is_shared: bool,
}

/// It holds machine code, so no one but this user or root may be able to change it.
pub(super) fn is_trusted(metadata: &Metadata) -> bool {
    has_trusted_owner(metadata) && metadata.mode() & WRITABLE_BY_OTHERS == 0
}

fn has_trusted_owner(metadata: &Metadata) -> bool {
    [host::user_id(), 0].contains(&metadata.uid())
}

impl Folder {
    pub fn new(root: &Path, setting: Key, is_shared: bool) -> Folder {
        Folder { root: root.into(), path: root.join(format!("{SETTING_PREFIX}{setting}")), is_shared }
    }

    /// Whether the parts of it that exist can be trusted.
    pub fn is_trusted(&self) -> bool {
        [&self.root, &self.path].into_iter().filter_map(|path| fs::metadata(path).ok()).all(|it| is_trusted(&it))
    }

    /// Whether this user may write to it, or create it. `only_if_own` keeps root out of another user's home.
    pub fn is_writable(&self, only_if_own: bool) -> bool {
        let nearest = self.path.ancestors().find_map(|path| Some((path, fs::metadata(path).ok()?)));
        nearest.is_some_and(|(path, metadata)| {
            let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
            // SAFETY: the path ends in a zero.
            let is_allowed =
                unsafe { libc::faccessat(libc::AT_FDCWD, path.as_ptr(), libc::W_OK, libc::AT_EACCESS) } == 0;
            is_allowed && metadata.is_dir() && (!only_if_own || has_trusted_owner(&metadata))
        })
    }

    pub fn create(&self) -> io::Result<()> {
        let mode = if self.is_shared { SHARED } else { PRIVATE };
        self.root.parent().into_iter().try_for_each(fs::create_dir_all)?;
        DirBuilder::new().recursive(true).mode(mode).create(&self.path)?;
        if !self.is_trusted() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        if self.is_shared {
            // An earlier run or the umask may have made them private. A folder that holds other things stays as it is.
            let is_all_ours = fs::read_dir(&self.root)?.flatten().all(|entry| is_setting(&entry.path()));
            for path in [Some(&self.path), Some(&self.root).filter(|_| is_all_ours)].into_iter().flatten() {
                fs::set_permissions(path, Permissions::from_mode(SHARED))?;
            }
        }
        Ok(())
    }

    /// `notes_use` puts off the file's eviction.
    pub fn open(&self, name: impl AsRef<Path>, notes_use: bool) -> Option<File> {
        // Opening a pipe must not wait for a writer.
        let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(self.path.join(name)).ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && is_trusted(metadata))?;
        if notes_use && metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|age| age > USE_PRECISION)) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(file)
    }

    pub fn remove(&self, name: impl AsRef<Path>) {
        let _ = fs::remove_file(self.path.join(name));
    }

    pub fn draft(&self) -> io::Result<(File, Draft)> {
        self.create()?;
        let path = self.path.join(format!("{DRAFT_PREFIX}{}", unique_word()));
        let file = OpenOptions::new().read(true).write(true).create_new(true).mode(FILE_MODE).open(&path)?;
        let draft = Draft(Some(path));
        file.set_permissions(Permissions::from_mode(FILE_MODE))?;
        Ok((file, draft))
    }
}

/// Whether the path is named as the folder of some build and JDK is.
pub(super) fn is_setting(path: &Path) -> bool {
    let key = path.file_name().and_then(|name| name.to_str()?.strip_prefix(SETTING_PREFIX));
    key.is_some_and(|key| key.len() == 2 * size_of::<Key>() && key.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub(super) fn unique_word() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// The name of a file that is being written. Dropping it deletes the file.
pub(super) struct Draft(Option<PathBuf>);

impl Draft {
    pub fn publish(mut self, name: &str) -> io::Result<()> {
        self.0.iter().try_for_each(|path| fs::rename(path, path.with_file_name(name)))?;
        self.0 = None;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
