//! Names for things that stay the same from run to run.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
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
    /// No content has it.
    pub(super) const NONE: Key = Key(0, 0);

    pub fn of_bytes(bytes: &[u8]) -> Key {
        let hash = xxh3_128(bytes);
        Key(hash as u64, (hash >> 64) as u64 | 1)
    }

    /// The value's hash must not depend on an address.
    pub fn of(value: &(impl Hash + ?Sized)) -> Key {
        let mut text = Text::default();
        value.hash(&mut text);
        Key::of_bytes(&text.0)
    }
}

impl Hash for Key {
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
#[derive(Default)]
struct Text(SmallVec<[u8; 128]>);

impl Hasher for Text {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        Key::of_bytes(&self.0).0
    }
}
