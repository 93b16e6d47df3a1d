//! One program's packs. Each run adds what it has learnt as a new one, and small ones are merged.
//!
//! A program that has none yet borrows from those that ran last, and copies what it uses. So a program's packs hold all
//! that it needs, close together, and evicting them harms no other.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use super::Key;
use super::folder::{self, Draft, Folder};
use super::pack::{self, Pack, PackWriter};
use crate::footprint::file_pages::FilePages;

const SUFFIX: &str = ".pack";

/// Each costs a probe on every miss.
const MAX_PACKS: usize = 4;
const MAX_BORROWED_PACKS: usize = 8;

/// Only many VMs at once leave more before a merge.
const MAX_OPEN_PACKS: usize = 24;

/// A merge lets go of the pages that it has read, each time that they are this much.
const MERGE_STEP: usize = 1 << 20;

pub(super) struct Shelf {
    pub folder: Folder,
    /// How the names of the program's packs begin. The time of writing follows.
    prefix: String,
}

/// The packs that a run reads, the newest first.
#[derive(Default)]
pub(super) struct Opened {
    pub packs: Vec<Pack<'static>>,
    pub are_borrowed: bool,
    pub needs_merging: bool,
    pub damaged: u64,
}

impl Shelf {
    pub fn new(folder: Folder, program: Key) -> Self {
        Self { folder, prefix: format!("{program}-") }
    }

    /// The program's own, the newest first, and those of others.
    fn names(&self) -> (Vec<String>, Vec<String>) {
        let names = fs::read_dir(&self.folder.path).into_iter().flatten().flatten();
        let names = names.filter_map(|entry| entry.file_name().into_string().ok());
        let (mut own, others): (Vec<_>, _) =
            names.filter(|name| name.ends_with(SUFFIX)).partition(|name| name.starts_with(&self.prefix));
        own.sort_unstable_by(|a, b| b.cmp(a));
        (own, others)
    }

    pub fn open(&self, is_writable: bool) -> Opened {
        let (mut names, others) = self.names();
        let mut opened =
            Opened { are_borrowed: names.is_empty(), needs_merging: names.len() > MAX_PACKS, ..Opened::default() };
        if opened.are_borrowed {
            names = others;
            let used = |name: &String| fs::metadata(self.folder.path.join(name)).and_then(|it| it.modified()).ok();
            names.sort_by_cached_key(|name| std::cmp::Reverse(used(name)));
            names.truncate(MAX_BORROWED_PACKS);
        }
        // The oldest are the largest.
        names.drain(..names.len().saturating_sub(MAX_OPEN_PACKS));
        for name in &names {
            let file = self.folder.open(name, is_writable && !opened.are_borrowed);
            match file.and_then(|file| Pack::read(FilePages::keep(pack::map(&file).ok()?)).ok()) {
                Some(pack) => opened.packs.push(pack),
                // Another VM has just merged it.
                None if !self.folder.path.join(name).exists() => {}
                None => {
                    opened.damaged += 1;
                    is_writable.then(|| self.folder.remove(name));
                }
            }
        }
        opened
    }

    pub fn begin_pack(&self) -> io::Result<(PackWriter, Draft)> {
        self.folder.draft().map(|(file, draft)| (PackWriter::new(file), draft))
    }

    pub fn publish(&self, writer: PackWriter, draft: Draft) -> io::Result<()> {
        writer.finish()?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        draft.publish(&format!("{}{now:020}-{}{SUFFIX}", self.prefix, folder::unique_word()))
    }

    /// If there are too many packs, merges the newest, up to `most` bytes. It leaves out damaged entries, and the
    /// oldest beyond `limit`.
    pub fn merge(&self, most: usize, limit: usize, is_overdue: &AtomicBool) -> io::Result<()> {
        let lock = File::open(&self.folder.path)?;
        lock.try_lock()?;
        let (names, _) = self.names();
        if names.len() <= MAX_PACKS {
            return Ok(());
        }
        let (mut maps, mut size) = (Vec::new(), 0);
        for name in &names {
            let map = pack::map(&self.folder.open(name, false).ok_or(io::ErrorKind::NotFound)?)?;
            // Copying a large pack again for the sake of a few entries would never end.
            let is_outsize = maps.len() > names.len() - MAX_PACKS && map.len() > 4 * size;
            if is_outsize || size + map.len() > most {
                break;
            }
            size += map.len();
            maps.push(map);
        }
        if maps.len() < 2 {
            return Ok(());
        }
        let packs: Vec<Pack> = maps.iter().filter_map(|map| Pack::read(map).ok()).collect();
        let (mut read, mut excess) = (0, size.saturating_sub(limit));
        let (mut writer, draft) = self.begin_pack()?;
        for (age, pack) in packs.iter().enumerate().rev() {
            for (key, bytes) in pack.entries() {
                let is_replaced = || packs[..age].iter().any(|newer| matches!(newer.find(key), Some(Ok(_))));
                match excess {
                    _ if is_overdue.load(Relaxed) => return Ok(()),
                    0 if is_replaced() => {}
                    0 => writer.add(key, bytes)?,
                    _ => excess = excess.saturating_sub(bytes.len()),
                }
                read += bytes.len();
                if read > MERGE_STEP {
                    read = 0;
                    maps.iter().for_each(|map| FilePages::of(map).release());
                }
            }
        }
        writer.finish()?;
        // It takes the place of the newest, so that packs which were written meanwhile still come before it.
        draft.publish(&names[0])?;
        names[1..maps.len()].iter().for_each(|name| self.folder.remove(name));
        Ok(())
    }
}
