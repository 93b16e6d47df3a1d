//! Base64 for AVX2, eight groups at a time. Each function counts the groups that it has done, and leaves a few.

use std::arch::x86_64::*;

use super::Alphabet;
use crate::cpu::for_avx2;

const GROUPS: usize = 8;

for_avx2! {
    #[inline]
    fn load(bytes: &[u8]) -> __m128i {
        // SAFETY: the slice has that many bytes.
        unsafe { _mm_loadu_si128(bytes[..16].as_ptr().cast()) }
    }

    #[inline]
    fn store(bytes: &mut [u8], vector: __m128i) {
        // SAFETY: the slice has that many bytes.
        unsafe { _mm_storeu_si128(bytes[..16].as_mut_ptr().cast(), vector) }
    }

    /// The entry of a table for each index, or 0 for one that is beyond it.
    #[inline]
    fn look_up(table: &[u8], indices: __m256i) -> __m256i {
        let mut found = _mm256_setzero_si256();
        for (row, entries) in table.chunks(16).enumerate() {
            // Saturates to a set top bit, which selects 0, unless the index is in this row.
            let within = _mm256_xor_si256(indices, _mm256_set1_epi8(16 * row as i8));
            let selectors = _mm256_adds_epu8(within, _mm256_set1_epi8(0x70));
            found = _mm256_or_si256(found, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load(entries)), selectors));
        }
        found
    }

    pub fn encode(alphabet: &Alphabet, bytes: &[[u8; 3]], digits: &mut [[u8; 4]]) -> usize {
        let spread = _mm256_broadcastsi128_si256(load(&[1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10]));
        let (count, mut done) = (bytes.len().min(digits.len()), 0);
        // The second load reaches into two more groups.
        while done + GROUPS + 2 <= count {
            let from = bytes[done..].as_flattened();
            let groups = _mm256_shuffle_epi8(_mm256_set_m128i(load(&from[12..]), load(from)), spread);
            let [even, odd] = [0x0fc0_fc00, 0x003f_03f0].map(|mask| _mm256_and_si256(groups, _mm256_set1_epi32(mask)));
            let even = _mm256_mulhi_epu16(even, _mm256_set1_epi32(0x0400_0040));
            let odd = _mm256_mullo_epi16(odd, _mm256_set1_epi32(0x0100_0010));
            let encoded = look_up(&alphabet.digits, _mm256_or_si256(even, odd));
            let to = digits[done..].as_flattened_mut();
            store(to, _mm256_castsi256_si128(encoded));
            store(&mut to[16..], _mm256_extracti128_si256::<1>(encoded));
            done += GROUPS;
        }
        done
    }

    pub fn decode(alphabet: &Alphabet, digits: &[[u8; 4]], bytes: &mut [[u8; 3]]) -> usize {
        let packing = _mm256_broadcastsi128_si256(load(&[2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0]));
        let (count, mut done) = (bytes.len().min(digits.len()), 0);
        while done + GROUPS <= count {
            let from = digits[done..].as_flattened();
            let digits = _mm256_set_m128i(load(&from[16..]), load(from));
            let values = look_up(alphabet.values.as_flattened(), digits);
            if _mm256_movemask_epi8(_mm256_or_si256(digits, values)) != 0 {
                break;
            }
            let pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x0140));
            let groups = _mm256_shuffle_epi8(_mm256_madd_epi16(pairs, _mm256_set1_epi32(0x0001_1000)), packing);
            let packed = _mm256_permutevar8x32_epi32(groups, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
            let to = bytes[done..].as_flattened_mut();
            store(to, _mm256_castsi256_si128(packed));
            to[16..24].copy_from_slice(&_mm256_extract_epi64::<2>(packed).to_le_bytes());
            done += GROUPS;
        }
        done
    }
}
