//! Interned names and descriptors, which compare as integers.
//!
//! A symbol is permanent, unless all who have asked for it have only leased it.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::mutf8;
use rustc_hash::FxBuildHasher;

use super::symbol_table::{self, Listing};
use super::{Meta, Slab};
use crate::unloading::{Cohort, pressure};

/// For the symbols that began with a lease.
static SLAB: Slab = Slab::new();

/// The text follows it in the arena.
#[repr(C)]
struct Header {
    len: u32,
}

/// Text in modified UTF-8.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(Meta<Header>);

/// Keeps a symbol alive.
pub struct Lease {
    symbol: Symbol,
    is_counted: bool,
}

/// The lease of a symbol that is not permanent, in half the room.
pub(crate) struct CountedLease(Symbol);

impl Lease {
    pub(crate) fn into_counted(mut self) -> Option<CountedLease> {
        std::mem::take(&mut self.is_counted).then(|| CountedLease(self.symbol))
    }
}

impl Drop for CountedLease {
    fn drop(&mut self) {
        drop(Lease { symbol: self.0, is_counted: true });
    }
}

impl Deref for Lease {
    type Target = Symbol;

    #[inline]
    fn deref(&self) -> &Symbol {
        &self.symbol
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if self.is_counted {
            symbol_table::release(Listing { hash: hash(&self.symbol), id: self.symbol.0.id() });
        }
    }
}

/// Symbols whose leases have all ended, and that can no longer be found.
pub(crate) struct IdleSymbols(Vec<u32>);

impl IdleSymbols {
    pub fn are_many() -> bool {
        symbol_table::idle_count() > 10_000
    }

    pub fn take() -> Self {
        Self(symbol_table::take_idle())
    }

    /// # Safety
    /// No thread still has one of them from [`Symbol::existing`].
    pub unsafe fn free(self) {
        for symbol in self.0.into_iter().map(Symbol::listed) {
            // SAFETY: `lease` took it with this size, and by the caller's word it is not used again.
            unsafe { SLAB.give_back(symbol.0.address(), size_for(&symbol)) };
        }
    }
}

impl Symbol {
    /// It is permanent from now on.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self::intern(text.as_ref())
    }

    /// For a name that may belong to a class that gets unloaded, or to none.
    #[inline]
    pub fn lease(text: impl AsRef<[u8]>) -> Lease {
        let text = text.as_ref();
        let (hash, is_wanted) = (hash(text), |id| Self::listed(id).bytes() == text);
        let make = || {
            pressure::add(size_for(text));
            // SAFETY: the block was just set aside.
            unsafe { write(SLAB.take(size_for(text)), text) }
        };
        let permanent = symbol_table::find(hash, is_wanted).map(|id| (id, false));
        let (id, is_counted) = permanent.unwrap_or_else(|| symbol_table::lease(hash, is_wanted, make));
        Lease { symbol: Self::listed(id), is_counted }
    }

    /// The internal form of a class or package name that has dots.
    pub fn from_dotted(name: &[u8]) -> Lease {
        Self::lease(name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect::<Vec<u8>>())
    }

    /// The symbol for `text`, if anything has that name. It is valid until the next safepoint.
    pub fn existing(text: impl AsRef<[u8]>) -> Option<Self> {
        let text = text.as_ref();
        symbol_table::find_any(hash(text), |id| Self::listed(id).bytes() == text).map(Self::listed)
    }

    /// Says that the symbol for `text` will be wanted shortly, so that the waits for memory of several can overlap.
    #[inline]
    pub(crate) fn expect(text: &[u8]) {
        symbol_table::expect(hash(text));
    }

    /// For an id from the table.
    #[inline]
    fn listed(id: u32) -> Self {
        // SAFETY: the table holds only the ids that `write` gave it.
        Self(unsafe { Meta::from_valid_id(id) })
    }

    /// # Safety
    /// Only this function writes the cell, which starts as 0, and `text` is the same each time.
    #[inline]
    pub(crate) unsafe fn cached_in<'a>(
        cell: &AtomicU32,
        holder: Option<Cohort>,
        text: impl FnOnce() -> &'a [u8],
    ) -> Self {
        // SAFETY: by the caller's word, the cell holds 0 or a symbol.
        unsafe { Meta::from_id(cell.load(Ordering::Acquire)) }.map(Self).unwrap_or_else(|| {
            let symbol = Self::held_by(holder, text());
            cell.store(symbol.0.id(), Ordering::Release);
            symbol
        })
    }

    fn intern(text: &[u8]) -> Self {
        let (hash, is_wanted) = (hash(text), |id| Self::listed(id).bytes() == text);
        Self::listed(symbol_table::find(hash, is_wanted).unwrap_or_else(|| {
            // SAFETY: the memory was just set aside.
            symbol_table::add(hash, is_wanted, |arena| unsafe {
                write(arena.zeroed(size_for(text), align_of::<Header>()), text)
            })
        }))
    }

    #[inline]
    pub fn bytes(self) -> &'static [u8] {
        // SAFETY: `write` put `len` bytes there, and a symbol outlives its users.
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

fn size_for(text: &[u8]) -> usize {
    size_of::<Header>() + text.len()
}

/// Makes a symbol, and returns its id.
///
/// # Safety
/// The caller has [`size_for`] the text at that address.
unsafe fn write(address: usize, text: &[u8]) -> u32 {
    // SAFETY: by the caller's word.
    unsafe {
        (address as *mut Header).write(Header { len: text.len() as u32 });
        text.as_ptr().copy_to_nonoverlapping(text_address(Meta::from_valid_id(address as u32)), text.len());
    }
    address as u32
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
