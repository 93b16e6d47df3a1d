//! The instructions that compiled code may use.

use std::arch::is_x86_feature_detected as has;

/// Cranelift's names for them. AVX-512 is left out, so that code made on one recent processor runs on any other.
const FEATURES: [&str; 11] = [
    "has_sse3",
    "has_ssse3",
    "has_sse41",
    "has_sse42",
    "has_popcnt",
    "has_lzcnt",
    "has_avx",
    "has_avx2",
    "has_fma",
    "has_bmi1",
    "has_bmi2",
];

/// Code is valid wherever this is equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Processor([bool; FEATURES.len()]);

impl Processor {
    /// The running one. Without `may_use_avx`, as if it had no instruction in AVX's encoding.
    pub fn host(may_use_avx: bool) -> Processor {
        let [sse3, ssse3, sse41, sse42] = [has!("sse3"), has!("ssse3"), has!("sse4.1"), has!("sse4.2")];
        let [avx, avx2, fma, bmi1, bmi2] =
            [has!("avx"), has!("avx2"), has!("fma"), has!("bmi1"), has!("bmi2")].map(|has| has && may_use_avx);
        Processor([sse3, ssse3, sse41, sse42, has!("popcnt"), has!("lzcnt"), avx, avx2, fma, bmi1, bmi2])
    }

    pub(crate) fn cranelift_flags(self) -> impl Iterator<Item = &'static str> {
        FEATURES.into_iter().zip(self.0).filter_map(|(name, is_present)| is_present.then_some(name))
    }
}
