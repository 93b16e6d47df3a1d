//! `java.lang.String`: making one, reading one, and interning.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;
use rjvm_classfile::{BasicType, mutf8};
use rjvm_heap::ObjectRef;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rustc_hash::FxBuildHasher;

use super::{Handle, Root, Strength};
use crate::exception::Result;
use crate::known::{self, KnownField};
use crate::threads::Thread;

static VALUE: KnownField = KnownField::new("java/lang/String", "value");
static CODER: KnownField = KnownField::new("java/lang/String", "coder");

const LATIN1: u8 = 0;
const UTF16: u8 = 1;

/// Each interned string, held weakly, with the hash of its contents.
static INTERNED: Mutex<HashTable<(Root, u32)>> = Mutex::new(HashTable::new());

/// A string as the JDK stores it: Latin-1 whenever every character fits.
#[derive(PartialEq, Eq, Hash, Clone, Copy)]
struct Contents<'a> {
    coder: u8,
    bytes: &'a [u8],
}

impl<'a> Contents<'a> {
    fn of(string: ObjectRef, _thread: &'a Thread) -> Self {
        // SAFETY: a string has these fields and its byte array, which stays put while the thread is borrowed.
        unsafe {
            let value = string.slot(VALUE.offset()).load().expect("a string has a value");
            let start = (value.address() + ARRAY_ELEMENTS_OFFSET) as *const u8;
            let coder = ((string.address() + CODER.offset()) as *const u8).read();
            Self { coder, bytes: std::slice::from_raw_parts(start, value.array_length() as usize) }
        }
    }

    fn with_utf16<T>(units: &[u16], body: impl FnOnce(Contents<'_>) -> T) -> T {
        match units.iter().map(|&unit| u8::try_from(unit).ok()).collect::<Option<Vec<u8>>>() {
            Some(bytes) => body(Contents { coder: LATIN1, bytes: &bytes }),
            None => {
                let bytes: Vec<u8> = units.iter().flat_map(|unit| unit.to_ne_bytes()).collect();
                body(Contents { coder: UTF16, bytes: &bytes })
            }
        }
    }

    fn with_mutf8<T>(text: &[u8], body: impl FnOnce(Contents<'_>) -> T) -> T {
        if text.is_ascii() {
            body(Contents { coder: LATIN1, bytes: text })
        } else {
            Self::with_utf16(&mutf8::to_utf16(text), body)
        }
    }

    fn allocate(self, thread: &mut Thread) -> Result<Handle> {
        let value = thread.new_primitive_array(BasicType::Byte, self.bytes)?;
        let string = thread.new_instance(known::STRING.loaded())?;
        string.set_object(thread, VALUE.get(), value);
        string.set(CODER.get(), self.coder);
        Ok(string)
    }

    fn hash(self) -> u32 {
        FxBuildHasher.hash_one(self) as u32
    }

    fn find_in(self, table: &HashTable<(Root, u32)>, thread: &Thread) -> Option<ObjectRef> {
        let hash = self.hash();
        let matches = |&(root, other): &(Root, u32)| {
            hash == other && root.raw().is_some_and(|string| Contents::of(string, thread) == self)
        };
        table.find(table_hash(hash), matches)?.0.raw()
    }
}

fn table_hash(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

pub fn new(thread: &mut Thread, text: &str) -> Result<Handle> {
    if text.is_ascii() {
        return Contents { coder: LATIN1, bytes: text.as_bytes() }.allocate(thread);
    }
    from_utf16(thread, &text.encode_utf16().collect::<Vec<_>>())
}

pub fn from_utf16(thread: &mut Thread, units: &[u16]) -> Result<Handle> {
    Contents::with_utf16(units, |contents| contents.allocate(thread))
}

pub fn from_mutf8(thread: &mut Thread, text: &[u8]) -> Result<Handle> {
    Contents::with_mutf8(text, |contents| contents.allocate(thread))
}

/// A class or package name with dots for slashes.
pub fn from_internal_name(thread: &mut Thread, name: &[u8]) -> Result<Handle> {
    from_mutf8(thread, &name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect::<Vec<u8>>())
}

/// The number of UTF-16 units.
pub fn length(thread: &Thread, string: Handle) -> usize {
    let contents = Contents::of(string.raw(), thread);
    contents.bytes.len() >> contents.coder
}

pub fn to_utf16(thread: &Thread, string: Handle) -> Vec<u16> {
    region(thread, string, 0..length(thread, string))
}

/// The UTF-16 units in a range that the caller has checked.
pub fn region(thread: &Thread, string: Handle, range: std::ops::Range<usize>) -> Vec<u16> {
    match Contents::of(string.raw(), thread) {
        Contents { coder: LATIN1, bytes } => bytes[range].iter().copied().map(u16::from).collect(),
        Contents { bytes, .. } => bytes.as_chunks().0[range].iter().copied().map(u16::from_ne_bytes).collect(),
    }
}

pub fn to_mutf8(thread: &Thread, string: Handle) -> Vec<u8> {
    match Contents::of(string.raw(), thread) {
        Contents { coder: LATIN1, bytes } if bytes.is_ascii() && !bytes.contains(&0) => bytes.to_vec(),
        _ => mutf8::from_utf16(&to_utf16(thread, string)),
    }
}

/// Lone surrogates become U+FFFD.
pub fn to_string(thread: &Thread, string: Handle) -> String {
    String::from_utf16_lossy(&to_utf16(thread, string))
}

/// As `String.intern`.
pub fn intern(thread: &mut Thread, string: Handle) -> Handle {
    let mut table = INTERNED.lock();
    let contents = Contents::of(string.raw(), thread);
    if let Some(existing) = contents.find_in(&table, thread) {
        return thread.handle(existing);
    }
    let hash = contents.hash();
    let root = Root::with_strength(thread, string, Strength::Weak);
    table.insert_unique(table_hash(hash), (root, hash), |&(_, hash)| table_hash(hash));
    string
}

pub(crate) fn is_interned(thread: &Thread, text: &[u8]) -> bool {
    Contents::with_mutf8(text, |contents| contents.find_in(&INTERNED.lock(), thread).is_some())
}

/// The interned string with this text.
pub fn intern_mutf8(thread: &mut Thread, text: &[u8]) -> Result<Handle> {
    Contents::with_mutf8(text, |contents| {
        let existing = contents.find_in(&INTERNED.lock(), thread);
        match existing {
            Some(existing) => Ok(thread.handle(existing)),
            None => contents.allocate(thread).map(|fresh| intern(thread, fresh)),
        }
    })
}

/// Forgets the interned strings that marking found dead, a few at a time. Those that it misses because the table grows
/// meanwhile wait for the next sweep.
pub(crate) fn sweep_interned(mut between_steps: impl FnMut()) {
    const STEP: usize = 4096;
    for first in (0..).step_by(STEP) {
        let mut table = INTERNED.lock();
        if first >= table.num_buckets() {
            return;
        }
        for index in first..first + STEP {
            if let Some(entry) = table.get_bucket_entry(index).ok().filter(|entry| entry.get().0.raw().is_none()) {
                entry.remove().0.0.release(Strength::Weak);
            }
        }
        parking_lot::MutexGuard::unlock_fair(table);
        between_steps();
    }
}
