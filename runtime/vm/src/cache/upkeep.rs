//! The cache as a whole, over all builds and JDKs: its size, eviction and clearing.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::folder::{self, DRAFT_PREFIX};
use crate::options::CacheOptions;

/// A draft that no one has added to for this long belongs to a VM that was killed.
const DRAFT_LIFE: Duration = Duration::from_secs(600);

struct Stored {
    path: PathBuf,
    size: u64,
    used: SystemTime,
}

/// The root may hold other things, which are left alone. Links are not followed.
fn settings(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir())).map(|entry| entry.path());
    folders.filter(|path| folder::is_setting(path))
}

fn files(root: &Path) -> Vec<Stored> {
    let entries = settings(root).filter_map(|path| fs::read_dir(path).ok()).flatten().flatten();
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Stored { path: entry.path(), size: metadata.len(), used: metadata.modified().ok()? })
    };
    entries.filter_map(describe).collect()
}

/// Deletes abandoned drafts, and then the least recently used files until the rest fit.
pub(super) fn trim(root: &Path, limit: u64) {
    let mut files = files(root);
    files.sort_by_key(|file| file.used);
    let mut size: u64 = files.iter().map(|file| file.size).sum();
    for file in files {
        let is_draft = file.path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX));
        let is_abandoned = is_draft && file.used.elapsed().is_ok_and(|age| age > DRAFT_LIFE);
        if (size > limit || is_abandoned) && fs::remove_file(&file.path).is_ok() {
            size -= file.size;
            // This fails unless the folder is empty.
            file.path.parent().map(fs::remove_dir);
        }
    }
}

/// `--cache-clear`
pub fn clear(options: &CacheOptions) -> io::Result<()> {
    options.folder.iter().flat_map(|root| settings(root)).try_for_each(fs::remove_dir_all)
}

/// `--cache-info`
pub fn describe(options: &CacheOptions) -> String {
    let Some(root) = &options.folder else {
        return "The cache has no folder: none of RJVM_CACHE_DIR, XDG_CACHE_HOME and HOME is set.\n".into();
    };
    let (files, mib) = (files(root), |bytes: u64| bytes as f64 / f64::from(1 << 20));
    let mut text = format!(
        "Folder:  {}\nMode:    {}\nSize:    {:.1} MiB of {:.1} MiB\nFiles:   {}\nBuilds:  {} (pairs of a build and a JDK)\n",
        root.display(),
        options.mode.name(),
        mib(files.iter().map(|file| file.size).sum()),
        mib(options.limit),
        files.len(),
        settings(root).count(),
    );
    for path in settings(root).chain([root.clone()]).chain(files.into_iter().map(|file| file.path)) {
        if fs::metadata(&path).is_ok_and(|metadata| !folder::is_trusted(&metadata)) {
            let _ = writeln!(text, "Not used, as another user can write to it: {}", path.display());
        }
    }
    text
}
