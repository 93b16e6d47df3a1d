//! Names for things that stay the same from run to run.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// A hash of content.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, FromBytes, IntoBytes, Immutable, KnownLayout,
)]
#[repr(C)]
pub struct Key(
    #[serde(with = "postcard::fixint::le")] pub(super) u64,
    #[serde(with = "postcard::fixint::le")] pub(super) u64,
);

impl Key {
    pub fn of_bytes(bytes: &[u8]) -> Key {
        let hash = xxh3_128(bytes);
        Key(hash as u64, (hash >> 64) as u64 | 1)
    }

    /// Enough to tell apart the few things that could be in one place.
    pub fn half(self) -> u64 {
        self.0
    }

    /// The value's hash must not depend on an address.
    #[inline]
    pub fn of(value: &(impl Hash + ?Sized)) -> Key {
        let mut text = Text::default();
        value.hash(&mut text);
        text.key()
    }
}

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0);
        state.write_u64(self.1);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}

/// Gathers what is hashed, since starting a streaming hasher costs more than hashing a few words.
struct Text {
    bytes: [u8; Text::CAPACITY],
    length: usize,
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self { bytes: [0; Text::CAPACITY], length: 0 }
    }
}

impl Text {
    /// The longest that the hash function has a short path for.
    const CAPACITY: usize = 240;

    #[inline]
    fn key(&self) -> Key {
        Key::of_bytes(&self.bytes[..self.length])
    }

    #[cold]
    fn overflow(&mut self, bytes: &[u8]) {
        let keys = [self.key(), Key::of_bytes(bytes)];
        self.length = 0;
        self.write(keys.as_bytes());
    }
}

impl Hasher for Text {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let Some(room) = self.bytes.get_mut(self.length..self.length + bytes.len()) else {
            return self.overflow(bytes);
        };
        room.copy_from_slice(bytes);
        self.length += bytes.len();
    }

    fn finish(&self) -> u64 {
        self.key().0
    }
}
