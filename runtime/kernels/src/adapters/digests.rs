//! The message digests of `sun.security.provider`, and the checksums of `java.util.zip`.

use std::cell::Cell;

use rjvm_heap::ObjectRef;

use super::{between, span};
use crate::checksum;
use crate::cpu::up_to_avx2;
use crate::object::Field;

static BLOCK_SIZE: Field<i32> = Field::new("sun/security/provider/DigestBase", "blockSize");
static MD5: Field<[u32]> = Field::new("sun/security/provider/MD5", "state");
static SHA1: Field<[u32]> = Field::new("sun/security/provider/SHA", "state");
static SHA256: Field<[u32]> = Field::new("sun/security/provider/SHA2", "state");
static SHA512: Field<[u64]> = Field::new("sun/security/provider/SHA5", "state");
static SHA3: Field<[u64]> = Field::new("sun/security/provider/SHA3", "state");

/// Runs a compression function on a copy of the state, and keeps the result.
#[inline(always)]
fn update<T: Copy, const N: usize>(cells: &[Cell<T>], compress: impl FnOnce(&mut [T; N])) -> Option<()> {
    let cells = <&[Cell<T>; N]>::try_from(cells).ok()?;
    let mut state = cells.each_ref().map(Cell::get);
    compress(&mut state);
    cells.iter().zip(state).for_each(|(cell, word)| cell.set(word));
    Some(())
}

pub fn keccak(state: &mut [u64]) -> Option<()> {
    state.try_into().ok().map(permute)
}

fn permute(state: &mut [u64; 25]) {
    up_to_avx2!(keccak::Keccak::new().with_f1600(|permute| permute(state)));
}

fn absorb(state: &mut [u64; 25], data: &[u8], block_size: usize) {
    for block in data.chunks_exact(block_size) {
        state.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &bytes)| *lane ^= u64::from_le_bytes(bytes));
        permute(state);
    }
}

/// Compresses the blocks that start at `start` and up to `last`, and returns where they end.
pub fn compress_blocks(digest: ObjectRef, data: &[u8], start: i32, last: i32) -> Option<i32> {
    let block_size = BLOCK_SIZE.get(digest)?.get();
    let length =
        (last.checked_sub(start).filter(|&ahead| ahead >= 0)?.checked_div(block_size)? + 1).checked_mul(block_size)?;
    let data = data.get(span(start, length))?;
    if let Some(state) = SHA256.get(digest) {
        update(state, |state| sha2::block_api::compress256(state, data.as_chunks().0))
    } else if let Some(state) = SHA1.get(digest) {
        update(state, |state| sha1::block_api::compress(state, data.as_chunks().0))
    } else if let Some(state) = MD5.get(digest) {
        update(state, |state| md5::block_api::compress(state, data.as_chunks().0))
    } else if let Some(state) = SHA512.get(digest) {
        update(state, |state| sha2::block_api::compress512(state, data.as_chunks().0))
    } else {
        update(SHA3.get(digest)?, |state| absorb(state, data, block_size as usize))
    }?;
    Some(start + length)
}

pub fn compress_block(digest: ObjectRef, data: &[u8], start: i32) -> Option<()> {
    compress_blocks(digest, data, start, start).map(drop)
}

/// The bytes of a direct buffer, whose bounds the JDK has checked.
fn direct<'a>(address: i64, start: i32, length: i32) -> &'a [u8] {
    if length <= 0 {
        return &[];
    }
    // SAFETY: the buffer has those bytes, and its caller keeps it alive.
    unsafe { std::slice::from_raw_parts((address + i64::from(start)) as *const u8, length as usize) }
}

pub fn crc32(checksum: u32, bytes: &[u8], start: i32, length: i32) -> Option<u32> {
    Some(checksum::crc32(checksum, bytes.get(span(start, length))?))
}

pub fn crc32_direct(checksum: u32, address: i64, start: i32, length: i32) -> u32 {
    checksum::crc32(checksum, direct(address, start, length))
}

pub fn crc32c(register: u32, bytes: &[u8], start: i32, end: i32) -> Option<u32> {
    checksum::crc32c(register, bytes.get(between(start, end))?)
}

pub fn crc32c_direct(register: u32, address: i64, start: i32, end: i32) -> Option<u32> {
    checksum::crc32c(register, direct(address, start, end - start))
}

pub fn adler32(checksum: u32, bytes: &[u8], start: i32, length: i32) -> Option<u32> {
    Some(checksum::adler32(checksum, bytes.get(span(start, length))?))
}

pub fn adler32_direct(checksum: u32, address: i64, start: i32, length: i32) -> u32 {
    checksum::adler32(checksum, direct(address, start, length))
}
