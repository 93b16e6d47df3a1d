//! Interned names and descriptors, which compare as integers.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::mutf8;
use rustc_hash::FxBuildHasher;

use super::{Meta, symbol_table};

/// The text follows it in the arena.
#[repr(C)]
struct Header {
    len: u32,
}

/// Text in modified UTF-8.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(Meta<Header>);

impl Symbol {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self::intern(text.as_ref())
    }

    /// The internal form of a class or package name that has dots.
    pub fn from_dotted(name: &[u8]) -> Self {
        Self::new(name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect::<Vec<u8>>())
    }

    /// The symbol for `text`, if anything has that name.
    pub fn existing(text: impl AsRef<[u8]>) -> Option<Self> {
        let text = text.as_ref();
        symbol_table::find(hash(text), |id| Self::listed(id).bytes() == text).map(Self::listed)
    }

    /// Says that the symbol for `text` will be wanted shortly, so that the waits for memory of several can overlap.
    #[inline]
    pub(crate) fn expect(text: &[u8]) {
        symbol_table::expect(hash(text));
    }

    /// For an id from the table.
    #[inline]
    fn listed(id: u32) -> Self {
        // SAFETY: the table holds only the ids that `intern` gave it.
        Self(unsafe { Meta::from_valid_id(id) })
    }

    /// # Safety
    /// Only this function writes the cell, which starts as 0, and `text` is the same each time.
    #[inline]
    pub(crate) unsafe fn cached_in<'a>(cell: &AtomicU32, text: impl FnOnce() -> &'a [u8]) -> Self {
        // SAFETY: by the caller's word, the cell holds 0 or a symbol.
        unsafe { Meta::from_id(cell.load(Ordering::Acquire)) }.map(Self).unwrap_or_else(|| {
            let symbol = Self::intern(text());
            cell.store(symbol.0.id(), Ordering::Release);
            symbol
        })
    }

    fn intern(text: &[u8]) -> Self {
        let (hash, is_wanted) = (hash(text), |id| Self::listed(id).bytes() == text);
        Self::listed(symbol_table::find(hash, is_wanted).unwrap_or_else(|| {
            symbol_table::add(hash, is_wanted, |arena| {
                let header = arena.vacancy(text.len()).fill(Header { len: text.len() as u32 });
                // SAFETY: the vacancy has room for the text after the header.
                unsafe { text.as_ptr().copy_to_nonoverlapping(text_address(header), text.len()) };
                header.id()
            })
        }))
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: `intern` wrote `len` bytes there, and symbols are never freed.
        unsafe { std::slice::from_raw_parts(text_address(self.0), self.0.len as usize) }
    }

    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.bytes() == text.as_bytes()
    }

    /// A class or package name with dots for slashes.
    pub fn dotted(self) -> String {
        self.to_string().replace('/', ".")
    }
}

#[inline]
fn text_address(header: Meta<Header>) -> *mut u8 {
    (header.address() + size_of::<Header>()) as *mut u8
}

#[inline]
fn hash(text: &[u8]) -> u32 {
    FxBuildHasher.hash_one(text) as u32
}

impl Deref for Symbol {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&mutf8::to_string_lossy(self.bytes()))
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
