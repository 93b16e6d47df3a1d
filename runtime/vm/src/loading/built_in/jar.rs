//! Reading classes from a jar that the JDK has opened and checked, through its directory and its file descriptor.
//!
//! The cache keeps inflated classes under a hash of their deflated bytes, so it never has to ask whether a jar changed.

use std::borrow::Cow;
use std::fs::File;
use std::hash::BuildHasher;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

use rustc_hash::{FxBuildHasher, FxHashMap};
use zerocopy::little_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, KnownLayout};
use zlib_rs::{InflateConfig, ReturnCode};

use super::source::Search;
use crate::cache::{self, Key, Kind};
use crate::known::KnownField;
use crate::objects::{Handle, Root};
use crate::threads::Thread;

const ZIP_SOURCE: &str = "java/util/zip/ZipFile$Source";

static RESOURCE: KnownField = KnownField::new("java/util/zip/ZipFile", "res");
static SOURCE: KnownField = KnownField::new("java/util/zip/ZipFile$CleanableResource", "zsrc");
static DIRECTORY: KnownField = KnownField::new(ZIP_SOURCE, "cen");
static START: KnownField = KnownField::new(ZIP_SOURCE, "locpos");
static SIGNATURES: KnownField = KnownField::new(ZIP_SOURCE, "signatureMetaNames");
static FILE: KnownField = KnownField::new(ZIP_SOURCE, "zfile");
static DESCRIPTOR: KnownField = KnownField::new("java/io/RandomAccessFile", "fd");
static DESCRIPTOR_NUMBER: KnownField = KnownField::new("java/io/FileDescriptor", "fd");

const LOCAL_SIGNATURE: [u8; 4] = *b"PK\x03\x04";
const STORED: u16 = 0;
/// Larger sizes include the one that says to look in a ZIP64 field.
const LARGEST_CLASS: u32 = 16 << 20;
/// The extra fields of a local header are nearly always shorter, so one read gets the data too.
const USUAL_EXTRA: usize = 64;

/// An entry's record in the central directory, which its name, extra fields and comment follow.
#[derive(Clone, Copy, FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Record {
    _versions_and_flags: [u8; 10],
    method: U16,
    _time_and_checksum: [u8; 8],
    stored_size: U32,
    size: U32,
    name_length: U16,
    extra_length: U16,
    comment_length: U16,
    _attributes: [u8; 8],
    offset: U32,
}

/// What comes before an entry's name, extra fields and data.
#[derive(FromBytes, Immutable, KnownLayout)]
#[repr(C)]
struct LocalHeader {
    signature: [u8; 4],
    _as_in_the_directory: [u8; 22],
    name_length: U16,
    extra_length: U16,
}

pub(super) struct Jar {
    /// The JDK's, which a built-in loader never closes.
    file: ManuallyDrop<File>,
    /// Where the archive begins in the file.
    start: u64,
    /// The `byte[]` with the central directory.
    directory: Root,
    /// By the hash of a class's name, the position of its record. `None` for a class that the JDK must read itself.
    classes: FxHashMap<u64, Option<u32>>,
}

fn record_at(directory: &[u8], position: usize) -> Option<(&Record, &[u8])> {
    let (record, rest) = Record::ref_from_prefix(directory.get(position..)?).ok()?;
    Some((record, rest.get(..record.name_length.get().into())?))
}

/// What follows `META-INF/versions/N/` in a multi-release jar.
fn versioned_name(name: &[u8]) -> Option<&[u8]> {
    const VERSIONS: &[u8] = b"META-INF/versions/";
    let (_, rest) = name.split_at_checked(VERSIONS.len()).filter(|(start, _)| start.eq_ignore_ascii_case(VERSIONS))?;
    rest.splitn(2, |&byte| byte == b'/').nth(1)
}

fn index(directory: &[u8], is_signed: bool) -> FxHashMap<u64, Option<u32>> {
    let mut classes = FxHashMap::with_capacity_and_hasher(directory.len() / 96, FxBuildHasher);
    let mut position = 0;
    while let Some((record, name)) = record_at(directory, position) {
        // The JDK takes a folder for a file of its name.
        if let Some(class) = name.strip_suffix(b".class").or_else(|| name.strip_suffix(b".class/")) {
            let is_usual = !is_signed && !name.ends_with(b"/");
            let entry = classes.entry(FxBuildHasher.hash_one(class)).and_modify(|rival| *rival = None);
            entry.or_insert(is_usual.then_some(position as u32));
            if let Some(replaced) = versioned_name(class) {
                classes.insert(FxBuildHasher.hash_one(replaced), None);
            }
        }
        let trailing = usize::from(record.extra_length.get()) + usize::from(record.comment_length.get());
        position += size_of::<Record>() + name.len() + trailing;
    }
    classes
}

impl Jar {
    /// For an open `JarFile`. `None` if it is empty.
    pub fn of(thread: &mut Thread, jar_file: Handle) -> Option<Self> {
        let source = jar_file.get_object(thread, RESOURCE.get())?.get_object(thread, SOURCE.get())?;
        let directory = source.get_object(thread, DIRECTORY.get())?;
        let descriptor = source.get_object(thread, FILE.get())?.get_object(thread, DESCRIPTOR.get())?;
        let number = Some(descriptor.get::<i32>(DESCRIPTOR_NUMBER.get())).filter(|&number| number >= 0)?;
        let is_signed = source.get_object(thread, SIGNATURES.get()).is_some();
        Some(Self {
            // SAFETY: the descriptor stays open, and is only read at given offsets.
            file: ManuallyDrop::new(unsafe { File::from_raw_fd(number) }),
            start: source.get(START.get()),
            classes: index(directory.elements(thread), is_signed),
            directory: Root::new(thread, directory),
        })
    }

    pub fn read(&self, thread: &mut Thread, class: &[u8]) -> Search<Cow<'static, [u8]>> {
        let Some(&position) = self.classes.get(&FxBuildHasher.hash_one(class)) else { return Search::Absent };
        let record = position.zip(self.directory.get(thread)).and_then(|(position, directory)| {
            let (&record, name) = record_at(directory.elements(thread), position as usize)?;
            (name.strip_suffix(b".class") == Some(class)).then_some(record)
        });
        record.and_then(|record| thread.blocking(|| self.contents(&record))).map_or(Search::Unusual, Search::Found)
    }

    fn contents(&self, record: &Record) -> Option<Cow<'static, [u8]>> {
        if record.size.get().max(record.stored_size.get()) > LARGEST_CLASS || record.offset == u32::MAX {
            return None;
        }
        let (offset, stored_size) = (self.start + u64::from(record.offset.get()), record.stored_size.get() as usize);
        let usual_start = size_of::<LocalHeader>() + usize::from(record.name_length.get()) + USUAL_EXTRA;
        let mut buffer = vec![0; usual_start + stored_size];
        let length = self.file.read_at(&mut buffer, offset).ok()?;
        let (header, _) = LocalHeader::ref_from_prefix(&buffer[..length]).ok()?;
        if header.signature != LOCAL_SIGNATURE {
            return None;
        }
        let start =
            size_of::<LocalHeader>() + usize::from(header.name_length.get()) + usize::from(header.extra_length.get());
        let stored = if start + stored_size <= length {
            &buffer[start..][..stored_size]
        } else {
            self.file.read_exact_at(&mut buffer[..stored_size], offset + start as u64).ok()?;
            &buffer[..stored_size]
        };
        let size = record.size.get() as usize;
        let contents = if record.method == STORED { stored.to_vec().into() } else { inflated(stored, size)? };
        (contents.len() == size).then_some(contents)
    }
}

fn inflated(deflated: &[u8], size: usize) -> Option<Cow<'static, [u8]>> {
    let key = Key::of_bytes(deflated);
    if let Some(bytes) = cache::find(Kind::ClassFile, key) {
        return Some(bytes.into());
    }
    let mut bytes = vec![0; size];
    let (written, status) = zlib_rs::decompress_slice(&mut bytes, deflated, InflateConfig { window_bits: -15 });
    if status != ReturnCode::Ok || written.len() != size {
        return None;
    }
    cache::save(Kind::ClassFile, key, &bytes);
    Some(bytes.into())
}
