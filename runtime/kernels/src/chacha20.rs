//! The ChaCha20 block function (RFC 8439), for several consecutive counters at once.

use crate::blocks::{BLOCK_SIZE, Blocks, Bytes, with_widest};

const CHACHA_BLOCK_SIZE: usize = 64;

/// How many vectors of each row are mixed side by side.
const STREAMS: usize = 4;

/// Writes the start of the key stream to `output`, which has room for 1,024 bytes, and returns its length. `None` if
/// the processor has no vectors for it.
pub fn key_stream(state: &[u32; 16], output: &Bytes) -> Option<usize> {
    with_widest!(|blocks| generate(blocks, state, output))
}

#[inline(always)]
fn generate<B: Blocks>(blocks: B, state: &[u32; 16], output: &Bytes) -> usize {
    let mut initial = [[blocks.splat(0); 4]; STREAMS];
    for (stream, rows) in initial.iter_mut().enumerate() {
        for (row, words) in rows.iter_mut().zip(state.as_chunks::<4>().0) {
            *row = blocks.splat(words.iter().rfold(0, |row, &word| row << 32 | u128::from(word)));
        }
        let offsets = blocks.add_ints(blocks.indices(), blocks.splat((stream * B::COUNT) as u128));
        rows[3] = blocks.add_ints(rows[3], offsets);
    }
    let mut mixed = initial;
    for _ in 0..10 {
        round::<B, 0b10_01_00_11, 0b00_11_10_01>(blocks, &mut mixed);
        round::<B, 0b00_11_10_01, 0b10_01_00_11>(blocks, &mut mixed);
    }
    let output = &output[..STREAMS * B::COUNT * CHACHA_BLOCK_SIZE];
    for (stream, output) in output.chunks_exact(B::COUNT * CHACHA_BLOCK_SIZE).enumerate() {
        for row in 0..4 {
            let parts = blocks.scatter(blocks.add_ints(mixed[stream][row], initial[stream][row]));
            for (block, &part) in parts[..B::COUNT].iter().enumerate() {
                blocks.narrow().store(&output[block * CHACHA_BLOCK_SIZE + row * BLOCK_SIZE..], part);
            }
        }
    }
    output.len()
}

/// Mixes the columns, then turns the rows so that diagonals become columns or the reverse. The second row, which is
/// ready last, stays as it is.
#[inline(always)]
fn round<B: Blocks, const FIRST: i32, const THIRD: i32>(blocks: B, streams: &mut [[B::Vector; 4]; STREAMS]) {
    mix::<B, 16>(blocks, streams, [0, 1, 3]);
    mix::<B, 12>(blocks, streams, [2, 3, 1]);
    mix::<B, 8>(blocks, streams, [0, 1, 3]);
    mix::<B, 7>(blocks, streams, [2, 3, 1]);
    for rows in streams {
        rows[0] = blocks.shuffle_ints::<FIRST>(rows[0]);
        rows[2] = blocks.shuffle_ints::<THIRD>(rows[2]);
        rows[3] = blocks.shuffle_ints::<0b01_00_11_10>(rows[3]);
    }
}

#[inline(always)]
fn mix<B: Blocks, const LEFT: i32>(blocks: B, streams: &mut [[B::Vector; 4]; STREAMS], [sum, addend, to]: [usize; 3]) {
    for rows in streams {
        rows[sum] = blocks.add_ints(rows[sum], rows[addend]);
        rows[to] = blocks.rotate_ints::<LEFT>(blocks.xor(rows[to], rows[sum]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::Level;
    use crate::cpu::tests::{at_levels_from, cells};

    fn one_block(state: [u32; 16]) -> Vec<u8> {
        let mut x = state;
        for (turn, a) in (0..20).flat_map(|round| (0..4).map(move |column| (round % 2, column))) {
            let [b, c, d] = [1, 2, 3].map(|row| 4 * row + (a + turn * row) % 4);
            for (sum, addend, to, left) in [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)] {
                x[sum] = x[sum].wrapping_add(x[addend]);
                x[to] = (x[to] ^ x[sum]).rotate_left(left);
            }
        }
        x.iter().zip(state).flat_map(|(x, initial)| x.wrapping_add(initial).to_le_bytes()).collect()
    }

    #[test]
    fn equals_the_definition_as_the_counter_wraps() {
        at_levels_from(Level::Avx2, |random| {
            let (mut state, mut output) = (std::array::from_fn(|_| random.u32(..)), [0; 1024]);
            state[12] = u32::MAX - 1;
            let length = key_stream(&state, cells(&mut output)).unwrap();
            assert!(length >= 256);
            for block in output[..length].chunks(64) {
                assert_eq!(block, one_block(state));
                state[12] = state[12].wrapping_add(1);
            }
        });
    }
}
