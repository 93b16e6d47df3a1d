//! The automatic cache: what one run has worked out, for the next. See docs/cache.md.
//!
//! It can only make things faster, so nothing here reports a failure.

mod folder;
mod identity;
mod key;
mod pack;
mod saving;
mod shelf;
mod upkeep;

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use self::folder::Folder;
pub(crate) use self::identity::digest_of;
pub use self::identity::{Identity, Moment, class_with};
pub(crate) use self::identity::{first_given, forget, note_given};
pub use self::key::Key;
pub use self::pack::{Pack, PackWriter};
use self::shelf::{Opened, Shelf};
pub use self::upkeep::{clear, describe};
use crate::loading::Image;
use crate::options::{CacheMode, Options};
use crate::statistics::Count;

/// What an entry holds. The same key means different entries in different kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// How hot a method was, and which code it has.
    Method,
    Code,
    Profile,
    /// That a constant has differed between runs.
    Doubt,
    /// A class of a built-in loader's jar, inflated.
    ClassFile,
    /// That a class file has passed format checking.
    Format,
    Verification,
    /// A method in the interpreter's form.
    Translation,
    /// One of the JDK's, which later runs are likely to get from a boot image.
    JdkTranslation,
    /// What a program has used of the JDK's classes.
    Usage,
}

impl Kind {
    /// In the order of their discriminants.
    const NAMES: &[&str] = &[
        "cache: methods",
        "cache: code",
        "cache: profiles",
        "cache: doubts",
        "cache: class files",
        "cache: format checks",
        "cache: verifications",
        "cache: translations",
        "cache: JDK's translations",
        "cache: usage of the JDK",
    ];

    const COUNT: usize = Self::NAMES.len();

    /// The kind takes the key's top byte.
    fn apply_to(self, key: Key) -> Key {
        Key(key.0.wrapping_add(self as u64), key.1 << 8 >> 8 | (self as u64) << 56)
    }

    fn index_in(key: Key) -> usize {
        (key.1 >> 56) as usize % Self::COUNT
    }
}

/// Hits, misses and new entries of each kind.
static COUNTS: [[Count; 3]; Kind::COUNT] = [const { [const { Count::zero() }; 3] }; Kind::COUNT];
static DAMAGED: Count = Count::zero();

/// The reason if there is none.
static CACHE: OnceLock<Result<Cache, &str>> = OnceLock::new();

struct Cache {
    program: Key,
    shelf: Shelf,
    opened: OnceLock<Opened>,
    is_writable: bool,
    is_filling: bool,
    limit: u64,
}

impl Cache {
    fn new(options: &Options, image: &Image) -> Result<Cache, &'static str> {
        let cache = &options.cache;
        if cache.mode == CacheMode::Off {
            return Err("off");
        }
        let root = &cache.folder.as_ref().and_then(|root| std::path::absolute(root).ok()).ok_or("it has no folder")?;
        let build = buildid::build_id().ok_or("the executable has no build id")?;
        let release = fs::read(options.jdk.home.join("release")).unwrap_or_default();
        let setting = Key::of(&(build, Key::of_bytes(&release), image.fingerprint()));
        let folder = Folder::new(root, setting, cache.fill && cache.is_folder_named);
        if !folder.is_trusted() {
            return Err("another user can write to its folder");
        }
        // Versions and random names of temporary jars differ in their digits.
        let program: Vec<_> = cache.program.as_encoded_bytes().iter().filter(|byte| !byte.is_ascii_digit()).collect();
        let is_writable = cache.mode == CacheMode::On && folder.is_writable(!cache.is_folder_named);
        let program = Key::of(&program);
        Ok(Cache {
            program,
            shelf: Shelf::new(folder, program),
            opened: OnceLock::new(),
            is_writable,
            is_filling: is_writable && cache.fill,
            limit: cache.limit,
        })
    }

    fn opened(&'static self) -> &'static Opened {
        self.opened.get_or_init(|| {
            let opened = self.shelf.open(self.is_writable);
            DAMAGED.add(opened.damaged);
            if opened.needs_merging && self.is_writable {
                self.start_tidying();
            }
            opened
        })
    }
}

/// Before anything else here is used.
pub(crate) fn start(options: &Options, image: &Image) {
    if let Ok(cache) = CACHE.get_or_init(|| Cache::new(options, image))
        && cache.is_filling
    {
        let _ = cache.shelf.folder.create();
    }
}

fn readable() -> Option<&'static Cache> {
    CACHE.get()?.as_ref().ok()
}

fn writable() -> Option<&'static Cache> {
    readable().filter(|cache| cache.is_writable && !saving::has_failed())
}

pub fn is_readable() -> bool {
    readable().is_some()
}

pub fn is_writable() -> bool {
    writable().is_some()
}

/// The newest entry that an earlier run has saved. It is aligned to 8 bytes, and each call checks its checksum.
pub fn find(kind: Kind, key: Key) -> Option<&'static [u8]> {
    let (cache, key) = (readable()?, kind.apply_to(key));
    let opened = cache.opened();
    crate::footprint::file_pages::note_read();
    let found = opened.packs.iter().find_map(|pack| pack.find(key)?.inspect_err(|_| DAMAGED.add(1)).ok());
    COUNTS[kind as usize][usize::from(found.is_none())].add(1);
    if let Some(bytes) = found.filter(|_| opened.are_borrowed && cache.is_writable) {
        cache.add(key, bytes, false);
    }
    found
}

/// Whether the entries are other programs', of which later runs get only those that this one finds.
pub(crate) fn is_borrowing() -> bool {
    writable().is_some_and(|cache| cache.opened().are_borrowed)
}

/// For later runs: this one does not find it. Says whether there was room.
pub fn save(kind: Kind, key: Key, bytes: impl AsRef<[u8]>) -> bool {
    let is_saved = writable().is_some_and(|cache| cache.add(kind.apply_to(key), bytes.as_ref(), true));
    COUNTS[kind as usize][2].add(is_saved.into());
    is_saved
}

/// Whether to save anything about a class. A run that has unloaded or replaced this many would fill the cache, and its own
/// memory, with what it has saved already or what no run will ask for.
pub(crate) fn takes_entries(is_unloadable: bool) -> bool {
    const MANY_CLASSES: u64 = 10_000;
    !is_unloadable || crate::unloading::classes_unloaded() + crate::agents::versions_made() < MANY_CLASSES
}

/// A file that all programs share. The caller checks its content.
pub fn open_file(name: &str) -> Option<File> {
    readable().and_then(|cache| cache.shelf.folder.open(name, cache.is_writable))
}

/// The file appears whole, or not at all. `write` is not called if the cache cannot be written.
pub fn write_file(name: &str, write: impl FnOnce(&mut File) -> io::Result<()>) {
    let Some(cache) = writable() else { return };
    let _ = cache.shelf.folder.draft().and_then(|(mut file, draft)| {
        write(&mut file)?;
        // It would evict all else, and then itself.
        if file.metadata()?.len() > cache.limit / 2 { Ok(()) } else { draft.publish(name) }
    });
    cache.trim();
}

/// For a file that is damaged.
pub fn discard_file(name: &str) {
    DAMAGED.add(1);
    remove_file(name);
}

pub(crate) fn remove_file(name: &str) {
    writable().inspect(|cache| cache.shelf.folder.remove(name));
}

/// A file for [`map_checked_file`]: these bytes, and their checksum.
pub fn write_checked_file(name: &str, bytes: &[u8]) {
    write_file(name, |file| file.write_all(bytes).and_then(|()| file.write_all(&crc32fast::hash(bytes).to_le_bytes())));
}

pub fn map_checked_file(name: &str) -> Option<&'static [u8]> {
    let bytes: &[u8] = Box::leak(Box::new(pack::map(&open_file(name)?).ok()?));
    let sound = bytes.split_last_chunk().filter(|&(content, &sum)| crc32fast::hash(content).to_le_bytes() == sum);
    if sound.is_none() {
        discard_file(name);
    }
    sound.map(|(content, _)| content)
}

/// Names the program across runs.
pub(crate) fn program() -> Option<Key> {
    readable().map(|cache| cache.program)
}

/// The VM is about to end. The calling thread is safe, or not attached.
pub fn finish() {
    const PATIENCE: Duration = Duration::from_millis(20);
    crate::unloading::stop();
    let Some(cache) = writable() else { return };
    let deadline = Instant::now() + PATIENCE.max(crate::vm().started.elapsed() / 20);
    // The rest of the time is for writing.
    crate::compiled::finish(deadline - PATIENCE / 4);
    cache.close(deadline.saturating_duration_since(Instant::now()));
}

/// The VM has crashed outside the cache's own code.
pub(crate) fn close_at_once() {
    writable().inspect(|cache| cache.close(Duration::ZERO));
}

pub(crate) fn statistics() -> Vec<(&'static str, String)> {
    let cache = match CACHE.get().expect("the cache starts with the VM") {
        Ok(cache) => cache,
        Err(reason) => return vec![("cache", format!("not used: {reason}"))],
    };
    let access = if cache.is_writable { "" } else { ", read-only" };
    let mut lines = vec![("cache", format!("{}{access}", cache.shelf.folder.path.display()))];
    lines.extend(Kind::NAMES.iter().zip(&COUNTS).map(|(&name, [hits, misses, saved])| {
        (name, format!("{} found, {} absent, {} saved", hits.get(), misses.get(), saved.get()))
    }));
    lines.push(("cache: damaged or untrusted", DAMAGED.get().to_string()));
    lines
}
