//! The format of a pack: entries at multiples of 8 bytes, then a hash table of them, then a footer.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use memmap2::Mmap;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::Key;

const MAGIC: [u8; 8] = *b"rjvmpack";
const ALIGNMENT: usize = 8;
const BUFFER_SIZE: usize = 128 << 10;

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Slot {
    key: Key,
    offset: u32,
    length: u32,
    /// It covers the key too, so the table needs no checksum of its own.
    checksum: u64,
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
struct Footer {
    slots: u64,
    magic: [u8; 8],
}

fn checksum(key: Key, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, key.0 ^ key.1)
}

/// Where a key may be, in order. The table's length is a power of two.
fn probes(key: Key, slots: usize) -> impl Iterator<Item = usize> {
    (0..slots).map(move |step| (key.0 as usize).wrapping_add(step) & (slots - 1))
}

pub(super) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: a published file is never written again, and no other user can write it.
    unsafe { Mmap::map(file) }
}

#[derive(Clone, Copy)]
pub(super) struct Pack<'a> {
    data: &'a [u8],
    table: &'a [Slot],
}

pub(super) struct Damaged;

impl<'a> Pack<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Damaged> {
        let (rest, footer) = Footer::ref_from_suffix(bytes).map_err(|_| Damaged)?;
        if footer.magic != MAGIC || !footer.slots.is_power_of_two() {
            return Err(Damaged);
        }
        let (data, table) = <[Slot]>::ref_from_suffix_with_elems(rest, footer.slots as usize).map_err(|_| Damaged)?;
        Ok(Pack { data, table })
    }

    pub fn find(&self, key: Key) -> Option<Result<&'a [u8], Damaged>> {
        let slots = probes(key, self.table.len()).map(|index| &self.table[index]);
        slots.take_while(|slot| slot.key != Key::NONE).find(|slot| slot.key == key).map(|slot| self.content(slot))
    }

    /// The sound ones, in the order in which they were written.
    pub fn entries(self) -> impl Iterator<Item = (Key, &'a [u8])> {
        let mut slots: Vec<&Slot> = self.table.iter().filter(|slot| slot.key != Key::NONE).collect();
        // An empty entry has the offset of the next.
        slots.sort_unstable_by_key(|slot| (slot.offset, slot.length));
        slots.into_iter().filter_map(move |slot| Some((slot.key, self.content(slot).ok()?)))
    }

    fn content(&self, slot: &Slot) -> Result<&'a [u8], Damaged> {
        let bytes = self.data.get(slot.offset as usize..).and_then(|rest| rest.get(..slot.length as usize));
        let is_aligned = (slot.offset as usize).is_multiple_of(ALIGNMENT);
        bytes.filter(|bytes| is_aligned && checksum(slot.key, bytes) == slot.checksum).ok_or(Damaged)
    }
}

pub(super) struct PackWriter {
    file: BufWriter<File>,
    slots: FxHashMap<Key, Slot>,
    size: usize,
}

impl PackWriter {
    pub fn new(file: File) -> Self {
        Self { file: BufWriter::with_capacity(BUFFER_SIZE, file), slots: FxHashMap::default(), size: 0 }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn has(&self, key: Key) -> bool {
        self.slots.contains_key(&key)
    }

    /// A later entry replaces an earlier one with the same key.
    pub fn add(&mut self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let padded = bytes.len().next_multiple_of(ALIGNMENT);
        u32::try_from(self.size + padded).map_err(io::Error::other)?;
        let slot = Slot { key, offset: self.size as u32, length: bytes.len() as u32, checksum: checksum(key, bytes) };
        self.file.write_all(bytes)?;
        self.file.write_all(&[0; ALIGNMENT][..padded - bytes.len()])?;
        self.size += padded;
        self.slots.insert(key, slot);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        let mut table = vec![Slot::default(); (self.slots.len() * 3 / 2 + 1).next_power_of_two()];
        for slot in self.slots.into_values() {
            let free = probes(slot.key, table.len()).find(|&index| table[index].key == Key::NONE);
            table[free.expect("the table has room")] = slot;
        }
        self.file.write_all(table.as_bytes())?;
        self.file.write_all(Footer { slots: table.len() as u64, magic: MAGIC }.as_bytes())?;
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(number: u32) -> Vec<u8> {
        number.to_string().repeat(number as usize % 7).into_bytes()
    }

    /// As words, to be aligned.
    fn written() -> Vec<u64> {
        let file = tempfile::tempfile().unwrap();
        let mut writer = PackWriter::new(file.try_clone().unwrap());
        writer.add(Key::of(&3u32), b"replaced").unwrap();
        (0..20u32).for_each(|number| writer.add(Key::of(&number), &content(number)).unwrap());
        writer.finish().unwrap();
        <[u64]>::ref_from_bytes(&map(&file).unwrap()).unwrap().to_vec()
    }

    #[test]
    fn the_last_entry_of_each_key_is_found() {
        let words = written();
        let pack = Pack::read(words.as_bytes()).ok().unwrap();
        for number in 0..20u32 {
            assert_eq!(pack.find(Key::of(&number)).unwrap().ok().unwrap(), content(number));
        }
        assert!(pack.find(Key::of(&20u32)).is_none());
        assert!(pack.entries().map(|entry| entry.0).eq((0..20u32).map(|number| Key::of(&number))));
    }

    #[test]
    fn no_flipped_bit_or_truncation_changes_an_entry() {
        let check = |bytes: &[u8]| {
            let Ok(pack) = Pack::read(bytes) else { return };
            for number in 0..20u32 {
                if let Some(Ok(found)) = pack.find(Key::of(&number)) {
                    assert_eq!(found, content(number));
                }
            }
        };
        let mut words = written();
        for bit in 0..words.len() * 64 {
            words[bit / 64] ^= 1 << (bit % 64);
            check(words.as_bytes());
            words[bit / 64] ^= 1 << (bit % 64);
        }
        (0..words.len() * 8).for_each(|length| check(&words.as_bytes()[..length]));
    }
}
