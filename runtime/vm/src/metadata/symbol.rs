//! Interned names and descriptors, which compare as integers.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use hashbrown::HashTable;
use parking_lot::Mutex;
use rjvm_classfile::mutf8;
use rustc_hash::FxBuildHasher;

use super::{Arena, Meta, MetaSlice};

static ARENA: Arena = Arena::new();
static TABLE: Mutex<HashTable<Symbol>> = Mutex::new(HashTable::new());
/// Those of the boot image, which are not in the table.
static FROZEN: OnceLock<Symbols> = OnceLock::new();

/// A set that no longer changes: an open-addressed table in an arena, at most half full.
#[derive(Clone, Copy)]
pub(crate) struct Symbols(MetaSlice<Option<Symbol>>);

impl Symbols {
    /// The cells of a table of this size, in the order in which a hash probes them.
    fn probe(size: usize, hash: u32) -> impl Iterator<Item = usize> {
        (hash as usize..).map(move |cell| cell & (size - 1))
    }

    #[inline]
    fn find(self, hash: u32, text: &[u8]) -> Option<Symbol> {
        let mut symbols = Self::probe(self.0.len(), hash).map_while(|cell| self.0[cell]);
        symbols.find(|symbol| symbol.0.hash == hash && symbol.bytes() == text)
    }

    /// Before any symbol is made.
    pub fn adopt(self) {
        FROZEN.get_or_init(|| self);
    }
}

/// The text follows it in the arena.
#[repr(C)]
struct Header {
    hash: u32,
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
        let hash = hash(text);
        Self::frozen(hash, text).or_else(|| TABLE.lock().find(widen(hash), |symbol| symbol.bytes() == text).copied())
    }

    #[inline]
    fn frozen(hash: u32, text: &[u8]) -> Option<Self> {
        FROZEN.get()?.find(hash, text)
    }

    /// A copy of the table, for a later run to adopt. This run has adopted none.
    pub(crate) fn freeze_all(arena: &Arena) -> Symbols {
        let table = TABLE.lock();
        let mut cells = vec![None; (2 * table.len() + 1).next_power_of_two()];
        for &symbol in table.iter() {
            let vacant = Symbols::probe(cells.len(), symbol.0.hash).find(|&cell| cells[cell].is_none());
            cells[vacant.expect("the table is at most half full")] = Some(symbol);
        }
        Symbols(arena.copy(&cells))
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
        let hash = hash(text);
        if let Some(symbol) = Self::frozen(hash, text) {
            return symbol;
        }
        let mut table = TABLE.lock();
        let entry = table.entry(widen(hash), |symbol| symbol.bytes() == text, |symbol| widen(symbol.0.hash));
        *entry
            .or_insert_with(|| {
                let header = ARENA.vacancy(text.len()).fill(Header { hash, len: text.len() as u32 });
                // SAFETY: the vacancy has room for the text after the header.
                unsafe { text.as_ptr().copy_to_nonoverlapping(text_address(header), text.len()) };
                Self(header)
            })
            .get()
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: `intern` wrote `len` bytes there, and symbols are never freed.
        unsafe { std::slice::from_raw_parts(text_address(self.0), self.0.len as usize) }
    }

    pub fn is(self, text: &str) -> bool {
        self.bytes() == text.as_bytes()
    }

    /// A class or package name with dots for slashes.
    pub fn dotted(self) -> String {
        self.to_string().replace('/', ".")
    }
}

fn text_address(header: Meta<Header>) -> *mut u8 {
    (header.address() + size_of::<Header>()) as *mut u8
}

fn hash(text: &[u8]) -> u32 {
    FxBuildHasher.hash_one(text) as u32
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Deref for Symbol {
    type Target = [u8];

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
