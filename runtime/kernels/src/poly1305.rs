//! The sum of Poly1305 (RFC 8439) over whole blocks, modulo 2^130 - 5.

use std::arch::x86_64::*;

use crate::cpu::{for_avx512, if_level};

/// A number in limbs of 44, 44 and 42 bits, each of which may be a few bits over.
type Number = [u64; 3];

/// A number as the JDK keeps it: five limbs of 26 bits, which may be a little over or negative.
pub type JavaLimbs = [i64; 5];

const BLOCK_SIZE: usize = 16;
const LANES: usize = 8;
const MASK: u64 = (1 << 44) - 1;
const TOP_MASK: u64 = (1 << 42) - 1;
/// The bit that follows each block, in the top limb.
const PADDING: u64 = 1 << 40;
/// What 2^132 is worth.
const WRAP: u64 = 20;

/// Below this many bytes, the powers of the key cost more than vectors save.
const MIN_VECTOR_SIZE: usize = 4 * LANES * BLOCK_SIZE;

pub fn absorb(key: JavaLimbs, sum: JavaLimbs, data: &[u8]) -> JavaLimbs {
    let (key, mut sum, mut rest) = (from_java(key), from_java(sum), data);
    if data.len() >= MIN_VECTOR_SIZE {
        (sum, rest) = if_level!(Avx512, absorb_vectors(key, sum, data), (sum, rest));
    }
    for block in rest.as_chunks::<BLOCK_SIZE>().0 {
        let block = u128::from_le_bytes(*block);
        let [a, b, c] = sum;
        let limbs = [block as u64 & MASK, (block >> 44) as u64 & MASK, (block >> 88) as u64 | PADDING];
        sum = multiply([a + limbs[0], b + limbs[1], c + limbs[2]], key);
    }
    to_java(sum)
}

fn from_java(limbs: JavaLimbs) -> Number {
    // Adding a multiple of the modulus makes every limb positive.
    const BIAS: i64 = 1 << 8;
    let positive = |index: usize| (limbs[index] + BIAS * ((1 << 26) - if index == 0 { 5 } else { 1 })) as u128;
    carry([positive(0) + (positive(1) << 26), (positive(2) << 8) + (positive(3) << 34), positive(4) << 16])
}

fn to_java([a, b, c]: Number) -> JavaLimbs {
    let low = u128::from(a) + (u128::from(b) << 44);
    let high = (low >> 78) as u64 + (c << 10);
    let limb = |bits: u64| (bits & ((1 << 26) - 1)) as i64;
    [limb(low as u64), limb((low >> 26) as u64), limb((low >> 52) as u64), limb(high), (high >> 26) as i64]
}

#[inline(always)]
fn carry([a, b, c]: [u128; 3]) -> Number {
    let b = b + u128::from((a >> 44) as u64);
    let c = c + u128::from((b >> 44) as u64);
    let a = (a as u64 & MASK) + (c >> 42) as u64 * 5;
    [a & MASK, (b as u64 & MASK) + (a >> 44), c as u64 & TOP_MASK]
}

#[inline(always)]
fn multiply(x: Number, [a, b, c]: Number) -> Number {
    let dot = |y: Number| (0..3).map(|index| u128::from(x[index]) * u128::from(y[index])).sum();
    carry([dot([a, c * WRAP, b * WRAP]), dot([b, a, c * WRAP]), dot([c, b, a])])
}

/// Eight numbers, a vector for each limb.
type Numbers = [__m512i; 3];

for_avx512! {
    #[inline]
    fn splat(limb: u64) -> __m512i {
        _mm512_set1_epi64(limb as i64)
    }

    #[inline]
    fn add(x: Numbers, y: Numbers) -> Numbers {
        [_mm512_add_epi64(x[0], y[0]), _mm512_add_epi64(x[1], y[1]), _mm512_add_epi64(x[2], y[2])]
    }

    #[inline]
    fn load(blocks: &[u8; LANES * BLOCK_SIZE]) -> Numbers {
        // SAFETY: both are any 128 bytes.
        let [first, second] = unsafe { std::mem::transmute::<[u8; LANES * BLOCK_SIZE], [__m512i; 2]>(*blocks) };
        let low = _mm512_permutex2var_epi64(first, _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14), second);
        let high = _mm512_permutex2var_epi64(first, _mm512_setr_epi64(1, 3, 5, 7, 9, 11, 13, 15), second);
        let middle = _mm512_or_si512(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<20>(high));
        let top = _mm512_or_si512(_mm512_srli_epi64::<24>(high), splat(PADDING));
        [_mm512_and_si512(low, splat(MASK)), _mm512_and_si512(middle, splat(MASK)), top]
    }

    /// The instructions give the low and the high 52 bits of each product.
    #[inline]
    fn multiply_vectors(x: Numbers, [a, b, c]: Numbers) -> Numbers {
        let times = |limb, factor| _mm512_madd52lo_epu64(_mm512_setzero_si512(), limb, splat(factor));
        let dot = |y: Numbers| {
            let (mut low, mut high) = (_mm512_setzero_si512(), _mm512_setzero_si512());
            for index in 0..3 {
                low = _mm512_madd52lo_epu64(low, x[index], y[index]);
                high = _mm512_madd52hi_epu64(high, x[index], y[index]);
            }
            (low, high)
        };
        let (wrapped_b, wrapped_c) = (times(b, WRAP), times(c, WRAP));
        let (first, second, third) = (dot([a, wrapped_c, wrapped_b]), dot([b, a, wrapped_c]), dot([c, b, a]));
        let carried = |(low, high), (next_low, next_high)| {
            let above = _mm512_add_epi64(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<8>(high));
            (_mm512_add_epi64(next_low, above), next_high)
        };
        let second = carried(first, second);
        let third = carried(second, third);
        let over = _mm512_add_epi64(_mm512_srli_epi64::<42>(third.0), _mm512_slli_epi64::<10>(third.1));
        let kept = |limb, mask| _mm512_and_si512(limb, splat(mask));
        // Less than a bit of overflow stays in the middle limb.
        let lowest = _mm512_add_epi64(kept(first.0, MASK), _mm512_add_epi64(over, _mm512_slli_epi64::<2>(over)));
        let middle = _mm512_add_epi64(kept(second.0, MASK), _mm512_srli_epi64::<44>(lowest));
        [kept(lowest, MASK), middle, kept(third.0, TOP_MASK)]
    }

    /// Sums every sixteenth block in a lane of its own. Returns the bytes that are left over too.
    fn absorb_vectors(key: Number, sum: Number, data: &[u8]) -> (Number, &[u8]) {
        let mut powers = [key; 2 * LANES];
        for index in 1..powers.len() {
            powers[index] = multiply(powers[index / 2], powers[(index - 1) / 2]);
        }
        let spread = |lane: &dyn Fn(usize) -> Number| -> Numbers {
            let limbs: [[u64; LANES]; 3] = std::array::from_fn(|limb| std::array::from_fn(|index| lane(index)[limb]));
            // SAFETY: both are any 192 bytes.
            unsafe { std::mem::transmute(limbs) }
        };
        let (pairs, _) = data.as_chunks::<{ LANES * BLOCK_SIZE }>().0.as_chunks::<2>();
        let step = spread(&|_| powers[2 * LANES - 1]);
        let initial = spread(&|lane| if lane == 0 { sum } else { [0; 3] });
        let (mut early, mut late) = (add(load(&pairs[0][0]), initial), load(&pairs[0][1]));
        for [first, second] in &pairs[1..] {
            early = add(multiply_vectors(early, step), load(first));
            late = add(multiply_vectors(late, step), load(second));
        }
        let early = multiply_vectors(early, spread(&|lane| powers[2 * LANES - 1 - lane]));
        let total = add(early, multiply_vectors(late, spread(&|lane| powers[LANES - 1 - lane])));
        (carry(total.map(|limbs| _mm512_reduce_add_epi64(limbs) as u128)), &data[size_of_val(pairs)..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::{at_each_level, random_bytes};

    fn limbs(number: u128) -> JavaLimbs {
        std::array::from_fn(|index| (number >> (26 * index)) as i64 & ((1 << 26) - 1))
    }

    fn normalized(mut limbs: JavaLimbs) -> JavaLimbs {
        for index in (0..15).map(|step| step % 5) {
            limbs[(index + 1) % 5] += (limbs[index] >> 26) * if index == 4 { 5 } else { 1 };
            limbs[index] &= (1 << 26) - 1;
        }
        limbs
    }

    fn by_small_limbs(key: JavaLimbs, sum: JavaLimbs, block: &[u8; 16]) -> JavaLimbs {
        let (mut addend, mut product) = (limbs(u128::from_le_bytes(*block)), [0; 5]);
        addend[4] |= 1 << 24;
        for (i, j) in (0..25).map(|pair| (pair / 5, pair % 5)) {
            product[(i + j) % 5] += (sum[i] + addend[i]) * key[j] * if i + j >= 5 { 5 } else { 1 };
        }
        normalized(product)
    }

    #[test]
    fn equals_the_definition() {
        at_each_level(|random| {
            for length in 0..100 {
                let [key, sum] = [(); 2].map(|()| std::array::from_fn(|_| random.i64(-1 << 26..1 << 26)));
                let data = if length % 3 == 0 { vec![0xff; length * 16] } else { random_bytes(random, length * 16) };
                let expected = data.as_chunks().0.iter().fold(sum, |sum, block| by_small_limbs(key, sum, block));
                assert_eq!(normalized(absorb(key, sum, &data)), normalized(expected), "{length} blocks");
            }
        });
    }
}
