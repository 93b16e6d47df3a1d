//! Base64 (RFC 4648) on whole groups of three bytes and four digits, after Muła and Lemire.

mod avx2;

use std::arch::x86_64::*;

use crate::cpu::{first_lanes, for_avx512, if_level};

type Table = [u8; 64];

const GROUPS_PER_VECTOR: usize = 16;

pub struct Alphabet {
    digits: Table,
    /// By ASCII code, with the top bit set for what is no digit.
    values: [Table; 2],
}

pub static STANDARD: Alphabet = Alphabet::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
pub static URL_SAFE: Alphabet = Alphabet::new(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");

impl Alphabet {
    const fn new(digits: &Table) -> Alphabet {
        let (mut values, mut value) = ([[0x80; _]; _], 0);
        while value < digits.len() {
            values[digits[value] as usize / 64][digits[value] as usize % 64] = value as u8;
            value += 1;
        }
        Alphabet { digits: *digits, values }
    }

    /// Encodes as many groups as both have.
    pub fn encode(&self, bytes: &[[u8; 3]], digits: &mut [[u8; 4]]) {
        if_level!(Avx512, encode_vectors(self, bytes, digits), {
            let done = if_level!(Avx2, avx2::encode(self, bytes, digits), 0);
            for (&[a, b, c], digits) in bytes[done..].iter().zip(&mut digits[done..]) {
                let bits = u32::from_be_bytes([0, a, b, c]) as usize;
                *digits = [18, 12, 6, 0].map(|shift| self.digits[bits >> shift & 63]);
            }
        })
    }

    /// Decodes the groups before the first that has anything but digits, and counts them.
    pub fn decode(&self, digits: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
        let decode_group = |(digits, bytes): (&[u8; 4], &mut [u8; 3])| {
            let values = digits.map(|digit| self.values.as_flattened()[usize::from(digit & 0x7f)] | digit & 0x80);
            let [_, decoded @ ..] = values.iter().fold(0, |bits, &value| bits << 6 | u32::from(value)).to_be_bytes();
            values.is_ascii().then(|| *bytes = decoded)
        };
        if_level!(Avx512, decode_vectors(self, digits, bytes), {
            let done = if_level!(Avx2, avx2::decode(self, digits, bytes), 0);
            done + digits[done..].iter().zip(&mut bytes[done..]).map_while(decode_group).count()
        })
    }
}

/// Fills each group of `pattern.len()` lanes with these bytes of a group of `stride`.
const fn regrouping(pattern: &[u8], stride: u8) -> Table {
    let (mut table, mut lane) = ([0; _], 0);
    while lane < GROUPS_PER_VECTOR * pattern.len() {
        table[lane] = (lane / pattern.len()) as u8 * stride + pattern[lane % pattern.len()];
        lane += 1;
    }
    table
}

for_avx512! {
    /// Up to a vector of the bytes, and zeros after them.
    #[inline]
    fn load(bytes: &[u8]) -> __m512i {
        // SAFETY: only lanes within the slice are read.
        unsafe { _mm512_maskz_loadu_epi8(first_lanes(bytes.len()), bytes.as_ptr().cast()) }
    }

    #[inline]
    fn store(bytes: &mut [u8], vector: __m512i) {
        // SAFETY: only lanes within the slice are written.
        unsafe { _mm512_mask_storeu_epi8(bytes.as_mut_ptr().cast(), first_lanes(bytes.len()), vector) }
    }

    fn encode_vectors(alphabet: &Alphabet, bytes: &[[u8; 3]], digits: &mut [[u8; 4]]) {
        let (spread, table) = (load(&const { regrouping(&[1, 0, 2, 1], 3) }), load(&alphabet.digits));
        let shifts = _mm512_set1_epi64(i64::from_le_bytes([10, 4, 22, 16, 42, 36, 54, 48]));
        let step = |bytes: &[[u8; 3]], digits: &mut [[u8; 4]]| {
            let groups = _mm512_permutexvar_epi8(spread, load(bytes.as_flattened()));
            let values = _mm512_multishift_epi64_epi8(shifts, groups);
            store(digits.as_flattened_mut(), _mm512_permutexvar_epi8(values, table));
        };
        let count = bytes.len().min(digits.len());
        let bytes = bytes[..count].as_chunks::<GROUPS_PER_VECTOR>();
        let digits = digits[..count].as_chunks_mut::<GROUPS_PER_VECTOR>();
        for (bytes, digits) in bytes.0.iter().zip(digits.0) {
            step(bytes, digits);
        }
        step(bytes.1, digits.1);
    }

    fn decode_vectors(alphabet: &Alphabet, digits: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
        let (low, high) = (load(&alphabet.values[0]), load(&alphabet.values[1]));
        let packing = load(&const { regrouping(&[2, 1, 0], 4) });
        // Gives the bytes, and a mask of what was no digit.
        let step = |digits: &[[u8; 4]]| {
            let digits = load(digits.as_flattened());
            let values = _mm512_permutex2var_epi8(low, digits, high);
            let pairs = _mm512_maddubs_epi16(values, _mm512_set1_epi16(0x0140));
            let groups = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x0001_1000));
            (_mm512_permutexvar_epi8(packing, groups), _mm512_movepi8_mask(_mm512_or_si512(digits, values)))
        };
        let (count, mut done) = (digits.len().min(bytes.len()), 0);
        let vectors = digits.as_chunks::<GROUPS_PER_VECTOR>().0;
        for (digits, bytes) in vectors.iter().zip(bytes.as_chunks_mut::<GROUPS_PER_VECTOR>().0) {
            let (decoded, 0) = step(digits) else { break };
            store(bytes.as_flattened_mut(), decoded);
            done += GROUPS_PER_VECTOR;
        }
        let (decoded, invalid) = step(&digits[done..count]);
        let end = done + invalid.trailing_zeros() as usize / 4;
        store(bytes[done..end].as_flattened_mut(), decoded);
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::tests::{at_each_level, random_bytes};

    #[test]
    fn decoding_undoes_encoding_up_to_a_wrong_digit() {
        at_each_level(|random| {
            let mut known = [[0; 4]; 2];
            URL_SAFE.encode(&[*b"Man", [0xfb, 0xff, 0xc0]], &mut known);
            assert_eq!(known, [*b"TWFu", *b"-__A"]);
            for (length, valid) in (0..50).flat_map(|length| (0..=length).map(move |valid| (length, valid))) {
                let bytes = random_bytes(random, 3 * length);
                let (mut digits, mut decoded) = (vec![[0; 4]; length], vec![[7; 3]; length]);
                STANDARD.encode(bytes.as_chunks().0, &mut digits);
                if let Some(group) = digits.get_mut(valid) {
                    group[random.usize(..4)] = [b'=', b'-', b'A' | 0x80][random.usize(..3)];
                }
                assert_eq!(STANDARD.decode(&digits, &mut decoded), valid);
                assert_eq!(decoded[..valid].as_flattened(), &bytes[..3 * valid]);
                assert!(decoded[valid..].iter().all(|&group| group == [7; 3]));
            }
        });
    }
}
