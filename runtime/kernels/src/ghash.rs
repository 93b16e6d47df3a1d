//! GHASH, the authenticator of GCM, computed as POLYVAL on reversed blocks (RFC 8452, appendix A).

use std::arch::x86_64::__m128i;

use crate::blocks::{BLOCK_SIZE, Blocks, with_widest};

/// The terms of the field's polynomial between the first and the last, in the upper half of a block.
const POLYNOMIAL: u128 = 0xc2 << 120;

/// Absorbs whole blocks. The key and the state are blocks read as big-endian numbers. `None` if the processor cannot
/// multiply without carries.
pub fn absorb(key: u128, state: u128, data: &[u8]) -> Option<u128> {
    let key = key << 1 ^ (key >> 127).wrapping_neg() & (POLYNOMIAL | 1);
    with_widest!(|blocks| {
        let narrow = blocks.narrow();
        let (key, mut state) = (narrow.splat(key), narrow.splat(state));
        let rest = absorb_vectors(blocks, key, &mut state, data);
        for block in rest.chunks_exact(BLOCK_SIZE) {
            state = multiply(narrow, narrow.xor(state, narrow.reverse(narrow.load(block))), key);
        }
        narrow.number(state)
    })
}

/// A product in three overlapping parts, not yet reduced.
#[inline(always)]
fn add_product<B: Blocks>(
    blocks: B,
    [low, middle, high]: [B::Vector; 3],
    a: B::Vector,
    b: B::Vector,
) -> [B::Vector; 3] {
    let crossed = blocks.xor(blocks.multiply::<0x01>(a, b), blocks.multiply::<0x10>(a, b));
    [
        blocks.xor(low, blocks.multiply::<0x00>(a, b)),
        blocks.xor(middle, crossed),
        blocks.xor(high, blocks.multiply::<0x11>(a, b)),
    ]
}

#[inline(always)]
fn reduce<B: Blocks>(blocks: B, [low, middle, high]: [B::Vector; 3]) -> B::Vector {
    const SWAP_HALVES: i32 = 0b01_00_11_10;
    let mut carried = low;
    for next in [middle, high] {
        let multiple = blocks.multiply::<0x10>(carried, blocks.splat(POLYNOMIAL));
        carried = blocks.xor(blocks.xor(next, blocks.shuffle_ints::<SWAP_HALVES>(carried)), multiple);
    }
    carried
}

#[inline(always)]
fn multiply<B: Blocks>(blocks: B, a: B::Vector, b: B::Vector) -> B::Vector {
    reduce(blocks, add_product(blocks, [blocks.splat(0); 3], a, b))
}

/// Weighs up to `GROUP` vectors by falling powers of the key, and reduces once for all. Returns what is left over.
#[inline(always)]
fn absorb_vectors<'a, B: Blocks>(blocks: B, key: __m128i, state: &mut __m128i, data: &'a [u8]) -> &'a [u8] {
    const GROUP: usize = 8;
    if data.len() < 2 * B::SIZE {
        return data;
    }
    let (narrow, count) = (blocks.narrow(), (data.len() / B::SIZE).min(GROUP));
    let square = multiply(narrow, key, key);
    let falling = [multiply(narrow, square, square), multiply(narrow, square, key), square, key];
    // `powers[i]` weighs a vector that has `i` more after it.
    let mut powers = [blocks.gather(if B::COUNT == 1 { [key; 4] } else { falling }); GROUP];
    for index in 1..count {
        let half = index.div_ceil(2);
        let step = blocks.repeat(blocks.scatter(powers[half - 1])[0]);
        powers[index] = multiply(blocks, powers[index - half], step);
    }
    let (whole, rest) = data.split_at(data.len() - data.len() % B::SIZE);
    let mut groups = whole.chunks_exact(GROUP * B::SIZE);
    for group in &mut groups {
        *state = absorb_group(blocks, &powers, *state, group);
    }
    if !groups.remainder().is_empty() {
        *state = absorb_group(blocks, &powers, *state, groups.remainder());
    }
    rest
}

#[inline(always)]
fn absorb_group<B: Blocks>(blocks: B, powers: &[B::Vector], state: __m128i, group: &[u8]) -> __m128i {
    let (count, mut sum) = (group.len() / B::SIZE, [blocks.splat(0); 3]);
    // The first vector comes last, since it has to wait for the state.
    for index in (1..count).rev() {
        let vector = blocks.reverse(blocks.load(&group[index * B::SIZE..]));
        sum = add_product(blocks, sum, vector, powers[count - 1 - index]);
    }
    let first = blocks.xor(blocks.reverse(blocks.load(group)), blocks.first_only(state));
    blocks.fold(reduce(blocks, add_product(blocks, sum, first, powers[count - 1])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;
    use crate::cpu::tests::{at_levels_from, random_bytes};

    /// NIST SP 800-38D, algorithm 1.
    fn by_bits(x: u128, mut v: u128) -> u128 {
        let mut product = 0;
        for bit in (0..128).rev() {
            product ^= v * (x >> bit & 1);
            v = v >> 1 ^ ((v & 1) * (0xe1 << 120));
        }
        product
    }

    #[test]
    fn equals_the_definition() {
        at_levels_from(Level::Avx2, |random| {
            for length in 0..100 {
                let (key, state, data) = (random.u128(..), random.u128(..), random_bytes(random, length * 16));
                let step = |state, block: &[u8; 16]| by_bits(state ^ u128::from_be_bytes(*block), key);
                assert_eq!(absorb(key, state, &data), Some(data.as_chunks().0.iter().fold(state, step)));
            }
        });
    }
}
