//! CRC-32, CRC-32C and Adler-32.

use std::arch::x86_64::{_mm_crc32_u8, _mm_crc32_u64};

use crate::blocks::{Blocks, with_widest};
use crate::cpu::{for_avx2, if_level};

/// Reflected, as all the polynomials here are: bit 31 is the constant term.
const CASTAGNOLI: u32 = 0x82f6_3b78;

/// How many vectors are folded side by side.
const STREAMS: usize = 4;

pub fn crc32(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

pub fn adler32(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(checksum);
    hasher.write(bytes);
    hasher.finish()
}

/// Advances the register, which is the complement of the checksum. `None` if the processor has no instruction for it.
pub fn crc32c(mut register: u32, mut bytes: &[u8]) -> Option<u32> {
    const MIN_FOLDED_SIZE: usize = 256;
    if bytes.len() >= MIN_FOLDED_SIZE {
        let (remainder, rest) = with_widest!(|blocks| fold(blocks, register, bytes))?;
        (register, bytes) = (if_level!(Avx2, by_words(0, &remainder.to_le_bytes()), return None), rest);
    }
    if_level!(Avx2, Some(by_words(register, bytes)), None)
}

for_avx2! {
    fn by_words(register: u32, bytes: &[u8]) -> u32 {
        let (words, rest) = bytes.as_chunks();
        let register = words.iter().fold(register.into(), |crc, &word| _mm_crc32_u64(crc, u64::from_le_bytes(word)));
        rest.iter().fold(register as u32, |crc, &byte| _mm_crc32_u8(crc, byte))
    }
}

/// The factors that move the halves of a block forward by this many bytes.
const fn factors(distance: usize) -> u128 {
    const fn power_of_x(exponent: usize) -> u128 {
        let (mut power, mut done) = (1u32 << 31, 0);
        while done < exponent {
            (power, done) = (power >> 1 ^ ((power & 1) * CASTAGNOLI), done + 1);
        }
        (power as u128) << 1
    }
    power_of_x(8 * distance + 32) | power_of_x(8 * distance - 32) << 64
}

#[inline(always)]
fn fold_into<B: Blocks>(blocks: B, earlier: B::Vector, factors: u128, later: B::Vector) -> B::Vector {
    let factors = blocks.splat(factors);
    blocks.xor(blocks.xor(blocks.multiply::<0x00>(earlier, factors), blocks.multiply::<0x11>(earlier, factors)), later)
}

/// Shortens all but the returned rest of the bytes to one block with the same remainder.
#[inline(always)]
fn fold<B: Blocks>(blocks: B, register: u32, bytes: &[u8]) -> (u128, &[u8]) {
    let (narrow, mut sums) = (blocks.narrow(), [blocks.splat(0); STREAMS]);
    let (first, rest) = bytes.split_at(STREAMS * B::SIZE);
    for (sum, bytes) in sums.iter_mut().zip(first.chunks_exact(B::SIZE)) {
        *sum = blocks.load(bytes);
    }
    sums[0] = blocks.xor(sums[0], blocks.first_only(narrow.splat(register.into())));
    let mut groups = rest.chunks_exact(STREAMS * B::SIZE);
    for group in &mut groups {
        for (sum, bytes) in sums.iter_mut().zip(group.chunks_exact(B::SIZE)) {
            *sum = fold_into(blocks, *sum, const { factors(STREAMS * B::SIZE) }, blocks.load(bytes));
        }
    }
    let (mut sum, mut vectors) = (sums[0], groups.remainder().chunks_exact(B::SIZE));
    for &next in &sums[1..] {
        sum = fold_into(blocks, sum, const { factors(B::SIZE) }, next);
    }
    for bytes in &mut vectors {
        sum = fold_into(blocks, sum, const { factors(B::SIZE) }, blocks.load(bytes));
    }
    let parts = blocks.scatter(sum);
    let mut block = parts[0];
    for &next in &parts[1..B::COUNT] {
        block = fold_into(narrow, block, const { factors(16) }, next);
    }
    (narrow.number(block), vectors.remainder())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;
    use crate::cpu::tests::{at_levels_from, random_bytes};

    #[test]
    fn crc32c_equals_the_division_by_bits() {
        at_levels_from(Level::Avx2, |random| {
            for length in 0..1100 {
                let (register, bytes) = (random.u32(..), random_bytes(random, length));
                let divide =
                    |crc, &byte| (0..8).fold(crc ^ u32::from(byte), |crc, _| crc >> 1 ^ ((crc & 1) * CASTAGNOLI));
                assert_eq!(crc32c(register, &bytes), Some(bytes.iter().fold(register, divide)), "{length} bytes");
            }
        });
    }
}
