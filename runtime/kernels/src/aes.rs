//! AES (FIPS 197) on whole blocks, in the ECB, CBC and CTR modes.
//!
//! The crates for it expand their own keys, and the JDK hands over expanded ones. Each function returns `None`, having
//! done nothing, if the processor has no AES instructions. An output may be its input, but must not overlap its rest.

use std::arch::x86_64::__m128i;
use std::cell::Cell;

use crate::blocks::{BLOCK_SIZE, Blocks, Bytes, Narrow, with_narrow, with_widest};

/// How many vectors go through the rounds side by side, to hide the latency of one.
const STREAMS: usize = 8;

/// Round keys as the JDK keeps them: big-endian ints. For decrypting, the last round's key comes first.
#[derive(Clone, Copy)]
pub struct Keys<'a>(&'a [[Cell<u32>; 4]]);

impl<'a> Keys<'a> {
    pub fn new(words: &'a [Cell<u32>]) -> Option<Self> {
        matches!(words.len(), 44 | 52 | 60).then(|| Keys(words.as_chunks().0))
    }

    #[inline(always)]
    fn key<B: Blocks>(blocks: B, words: &[Cell<u32>; 4]) -> B::Vector {
        // SAFETY: both are any 16 bytes.
        let block = unsafe { std::mem::transmute::<[u32; 4], __m128i>(words.each_ref().map(Cell::get)) };
        blocks.reverse_ints(blocks.repeat(block))
    }

    #[inline(always)]
    fn apply<const DECRYPTS: bool, const N: usize, B: Blocks>(self, blocks: B, vectors: &mut [B::Vector; N]) {
        let (first, middle, last) = match self.0 {
            [last, first, middle @ ..] if DECRYPTS => (first, middle, last),
            [first, middle @ .., last] => (first, middle, last),
            _ => unreachable!("there are at least eleven keys"),
        };
        let (first, last) = (Self::key(blocks, first), Self::key(blocks, last));
        for vector in vectors.iter_mut() {
            *vector = blocks.xor(*vector, first);
        }
        for key in middle {
            let key = Self::key(blocks, key);
            for vector in vectors.iter_mut() {
                *vector = blocks.aes_round::<DECRYPTS>(*vector, key);
            }
        }
        for vector in vectors.iter_mut() {
            *vector = blocks.aes_last_round::<DECRYPTS>(*vector, last);
        }
    }
}

/// A mode in which blocks do not wait for each other.
trait Mode {
    /// Transforms `N` vectors.
    fn step<const N: usize, B: Blocks>(&mut self, blocks: B, input: &Bytes, output: &Bytes);
}

#[inline(always)]
fn run<B: Blocks>(blocks: B, mode: &mut impl Mode, input: &Bytes, output: &Bytes) {
    let done = steps::<STREAMS, B>(blocks, mode, input, output, 0);
    let done = steps::<2, B>(blocks, mode, input, output, done);
    let done = steps::<1, B>(blocks, mode, input, output, done);
    steps::<1, Narrow>(blocks.narrow(), mode, input, output, done);
}

#[inline(always)]
fn steps<const N: usize, B: Blocks>(
    blocks: B,
    mode: &mut impl Mode,
    input: &Bytes,
    output: &Bytes,
    at: usize,
) -> usize {
    let (size, mut done) = (N * B::SIZE, at);
    for (input, output) in input[at..].chunks_exact(size).zip(output[at..].chunks_exact(size)) {
        mode.step::<N, B>(blocks, input, output);
        done += size;
    }
    done
}

#[inline(always)]
fn load_all<const N: usize, B: Blocks>(blocks: B, input: &Bytes) -> [B::Vector; N] {
    let mut vectors = [blocks.splat(0); N];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = blocks.load(&input[index * B::SIZE..]);
    }
    vectors
}

struct Codebook<'a, const DECRYPTS: bool>(Keys<'a>);

impl<const DECRYPTS: bool> Mode for Codebook<'_, DECRYPTS> {
    #[inline(always)]
    fn step<const N: usize, B: Blocks>(&mut self, blocks: B, input: &Bytes, output: &Bytes) {
        let mut vectors = load_all::<N, B>(blocks, input);
        self.0.apply::<DECRYPTS, N, B>(blocks, &mut vectors);
        for (index, &vector) in vectors.iter().enumerate() {
            blocks.store(&output[index * B::SIZE..], vector);
        }
    }
}

struct Unchaining<'a> {
    keys: Keys<'a>,
    previous: __m128i,
}

impl Mode for Unchaining<'_> {
    #[inline(always)]
    fn step<const N: usize, B: Blocks>(&mut self, blocks: B, input: &Bytes, output: &Bytes) {
        let ciphertext = load_all::<N, B>(blocks, input);
        let (mut vectors, mut before) = (ciphertext, blocks.repeat(self.previous));
        self.keys.apply::<true, N, B>(blocks, &mut vectors);
        for index in 0..N {
            let chain = blocks.preceding(before, ciphertext[index]);
            blocks.store(&output[index * B::SIZE..], blocks.xor(vectors[index], chain));
            before = ciphertext[index];
        }
        self.previous = blocks.scatter(before)[3];
    }
}

struct Counting<'a> {
    keys: Keys<'a>,
    /// Little-endian.
    counter: __m128i,
}

impl Mode for Counting<'_> {
    #[inline(always)]
    fn step<const N: usize, B: Blocks>(&mut self, blocks: B, input: &Bytes, output: &Bytes) {
        let mut counters = blocks.add_longs(blocks.repeat(self.counter), blocks.indices());
        let mut vectors = [counters; N];
        for vector in &mut vectors {
            *vector = blocks.reverse(counters);
            counters = blocks.add_longs(counters, blocks.splat(B::COUNT as u128));
        }
        self.counter = blocks.scatter(counters)[0];
        self.keys.apply::<false, N, B>(blocks, &mut vectors);
        for (index, &vector) in vectors.iter().enumerate() {
            let at = index * B::SIZE;
            blocks.store(&output[at..], blocks.xor(vector, blocks.load(&input[at..])));
        }
    }
}

pub fn one_block<const DECRYPTS: bool>(keys: Keys, input: &Bytes, output: &Bytes) -> Option<()> {
    with_narrow!(|blocks| Codebook::<DECRYPTS>(keys).step::<1, _>(blocks, input, output))
}

pub fn codebook<const DECRYPTS: bool>(keys: Keys, input: &Bytes, output: &Bytes) -> Option<()> {
    with_widest!(|blocks| run(blocks, &mut Codebook::<DECRYPTS>(keys), input, output))
}

/// `chain` holds the last block of ciphertext, before and after.
pub fn encrypt_chained(keys: Keys, chain: &Bytes, input: &Bytes, output: &Bytes) -> Option<()> {
    with_narrow!(|blocks| {
        let mut previous = [blocks.load(chain)];
        for (input, output) in input.chunks_exact(BLOCK_SIZE).zip(output.chunks_exact(BLOCK_SIZE)) {
            previous[0] = blocks.xor(previous[0], blocks.load(input));
            keys.apply::<false, 1, _>(blocks, &mut previous);
            blocks.store(output, previous[0]);
        }
        blocks.store(chain, previous[0]);
    })
}

pub fn decrypt_chained(keys: Keys, chain: &Bytes, input: &Bytes, output: &Bytes) -> Option<()> {
    with_widest!(|blocks| {
        let mut mode = Unchaining { keys, previous: blocks.narrow().load(chain) };
        run(blocks, &mut mode, input, output);
        blocks.narrow().store(chain, mode.previous);
    })
}

/// Uses and advances the big-endian `counter`, whose lower half must not overflow.
pub fn count(keys: Keys, counter: &Bytes, input: &Bytes, output: &Bytes) -> Option<()> {
    with_widest!(|blocks| {
        let narrow = blocks.narrow();
        let mut mode = Counting { keys, counter: narrow.reverse(narrow.load(counter)) };
        run(blocks, &mut mode, input, output);
        narrow.store(counter, narrow.reverse(mode.counter));
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;
    use crate::cpu::tests::{at_levels_from, cells, random_bytes};

    fn xor(a: &[u8], b: &[u8]) -> Vec<u8> {
        a.iter().zip(b).map(|(a, b)| a ^ b).collect()
    }

    fn single<const DECRYPTS: bool>(keys: Keys, block: &[u8]) -> Vec<u8> {
        let mut block = block.to_vec();
        let shared = cells(&mut block);
        one_block::<DECRYPTS>(keys, shared, shared).unwrap();
        block
    }

    /// That one block is AES is left to the Java programs, whose JDK expands the keys.
    #[test]
    fn modes_in_place_equal_their_definitions() {
        at_levels_from(Level::Avx2, |random| {
            for length in 0..80 {
                let mut words: Vec<u32> = (0..44 + length % 3 * 8).map(|_| random.u32(..)).collect();
                let keys = Keys::new(cells(&mut words)).unwrap();
                let (start, input) = (random_bytes(random, 16), random_bytes(random, length * 16));
                type Step<'a> = &'a dyn Fn(&mut Vec<u8>, &[u8]) -> Vec<u8>;
                let check = |mode: &dyn Fn(&Bytes, &Bytes) -> Option<()>, step: Step<'_>| {
                    let (mut state, mut data, mut expected_state) = (start.clone(), input.clone(), start.clone());
                    mode(cells(&mut state), cells(&mut data)).unwrap();
                    let expected: Vec<u8> =
                        input.chunks(16).flat_map(|block| step(&mut expected_state, block)).collect();
                    assert_eq!((state, data), (expected_state, expected));
                };
                check(&|_, data| codebook::<true>(keys, data, data), &|_, block| single::<true>(keys, block));
                check(&|chain, data| encrypt_chained(keys, chain, data, data), &|chain, block| {
                    *chain = single::<false>(keys, &xor(chain, block));
                    chain.clone()
                });
                check(&|chain, data| decrypt_chained(keys, chain, data, data), &|chain, block| {
                    xor(&std::mem::replace(chain, block.to_vec()), &single::<true>(keys, block))
                });
                check(&|counter, data| count(keys, counter, data, data), &|counter, block| {
                    let next = u128::from_be_bytes(counter[..].try_into().unwrap()) + 1;
                    xor(&single::<false>(keys, &std::mem::replace(counter, next.to_be_bytes().to_vec())), block)
                });
            }
        });
    }
}
