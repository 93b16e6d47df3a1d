//! Vectors of 16-byte blocks, so that a cipher is written once for vectors of one block and of four.
//!
//! A value of [`Narrow`] or [`Wide`] proves that the processor has the instructions that its methods use. Code that is
//! generic over them must be `#[inline(always)]`, closures included, and run within [`with_widest`].

use std::arch::x86_64::*;
use std::cell::Cell;

use crate::cpu::{self, Level};

pub const BLOCK_SIZE: usize = 16;

/// Input or output. They may be the same memory.
pub type Bytes = [Cell<u8>];

#[derive(Clone, Copy)]
pub struct Narrow(());

#[derive(Clone, Copy)]
pub struct Wide(());

impl Narrow {
    #[inline(always)]
    pub fn get() -> Option<Narrow> {
        cpu::has(Level::Avx2).then_some(Narrow(()))
    }

    #[inline(always)]
    pub fn run<T>(self, body: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves the level.
        unsafe { cpu::run_with_avx2(body) }
    }

    #[inline(always)]
    pub fn number(self, block: __m128i) -> u128 {
        // SAFETY: both are any 16 bytes.
        unsafe { std::mem::transmute(block) }
    }
}

impl Wide {
    #[inline(always)]
    pub fn get() -> Option<Wide> {
        cpu::has(Level::Avx512).then_some(Wide(()))
    }

    #[inline(always)]
    pub fn run<T>(self, body: impl FnOnce() -> T) -> T {
        // SAFETY: `self` proves the level.
        unsafe { cpu::run_with_avx512(body) }
    }
}

/// Evaluates an expression with the widest [`Blocks`] that the processor has. `None` if it has none.
macro_rules! with_widest {
    (|$blocks:ident| $body:expr) => {
        if let Some($blocks) = $crate::blocks::Wide::get() {
            Some($blocks.run(
                #[inline(always)]
                || $body,
            ))
        } else {
            $crate::blocks::with_narrow!(|$blocks| $body)
        }
    };
}

macro_rules! with_narrow {
    (|$blocks:ident| $body:expr) => {
        $crate::blocks::Narrow::get().map(|$blocks| {
            $blocks.run(
                #[inline(always)]
                || $body,
            )
        })
    };
}

pub(crate) use {with_narrow, with_widest};

/// A byte of an input that nothing writes meanwhile, or of one that may also be the output.
pub trait Byte {}

impl Byte for u8 {}
impl Byte for Cell<u8> {}

macro_rules! blocks {
    ($(
        $(#[$doc:meta])*
        fn $name:ident $([$($generics:tt)*])? ($($parameter:ident: $type:ty),*) -> $result:ty =
            $narrow:expr, $wide:expr;
    )*) => {
        pub trait Blocks: Copy {
            type Vector: Copy;
            const COUNT: usize = size_of::<Self::Vector>() / BLOCK_SIZE;
            const SIZE: usize = size_of::<Self::Vector>();

            #[inline(always)]
            fn narrow(self) -> Narrow {
                Narrow(())
            }

            $($(#[$doc])* fn $name $(<$($generics)*>)? (self, $($parameter: $type),*) -> $result;)*
        }

        blocks!(@for Narrow, __m128i, $($name [$($($generics)*)?] ($($parameter: $type),*) $result = $narrow;)*);
        blocks!(@for Wide, __m512i, $($name [$($($generics)*)?] ($($parameter: $type),*) $result = $wide;)*);
    };
    (@for $proof:ty, $vector:ty,
        $($name:ident [$($generics:tt)*] ($($parameter:ident: $type:ty),*) $result:ty = $body:expr;)*
    ) => {
        impl Blocks for $proof {
            type Vector = $vector;

            $(
                #[inline(always)]
                #[allow(unused_unsafe, unused_variables)]
                fn $name<$($generics)*>(self, $($parameter: $type),*) -> $result {
                    // SAFETY: `self` proves the level, and memory is only reached through slices of checked length.
                    unsafe { $body }
                }
            )*
        }
    };
}

blocks! {
    /// From the start of the bytes.
    fn load[T: Byte](bytes: &[T]) -> Self::Vector =
        _mm_loadu_si128(bytes[..16].as_ptr().cast()), _mm512_loadu_si512(bytes[..64].as_ptr().cast());
    fn store(bytes: &Bytes, a: Self::Vector) -> () =
        _mm_storeu_si128(bytes[..16].as_ptr() as _, a), _mm512_storeu_si512(bytes[..64].as_ptr() as _, a);
    /// Every block is this little-endian number.
    fn splat(number: u128) -> Self::Vector =
        _mm_set_epi64x((number >> 64) as i64, number as i64),
        _mm512_broadcast_i32x4(_mm_set_epi64x((number >> 64) as i64, number as i64));
    fn repeat(block: __m128i) -> Self::Vector = block, _mm512_broadcast_i32x4(block);
    /// The other blocks are zero.
    fn first_only(block: __m128i) -> Self::Vector = block, _mm512_zextsi128_si512(block);
    /// As many of these as fit.
    fn gather(all: [__m128i; 4]) -> Self::Vector = all[0], std::mem::transmute::<[__m128i; 4], __m512i>(all);
    /// Its blocks, repeated to make four.
    fn scatter(a: Self::Vector) -> [__m128i; 4] = [a; 4], std::mem::transmute::<__m512i, [__m128i; 4]>(a);
    /// Each block is its own index.
    fn indices() -> Self::Vector = _mm_setzero_si128(), _mm512_setr_epi64(0, 0, 1, 0, 2, 0, 3, 0);
    /// The exclusive or of its blocks.
    fn fold(a: Self::Vector) -> __m128i = a, {
        let half = _mm256_xor_si256(_mm512_castsi512_si256(a), _mm512_extracti64x4_epi64::<1>(a));
        _mm_xor_si128(_mm256_castsi256_si128(half), _mm256_extracti128_si256::<1>(half))
    };
    /// The last block of `before`, then all but the last of `a`.
    fn preceding(before: Self::Vector, a: Self::Vector) -> Self::Vector = before, _mm512_alignr_epi64::<6>(a, before);
    fn xor(a: Self::Vector, b: Self::Vector) -> Self::Vector = _mm_xor_si128(a, b), _mm512_xor_si512(a, b);
    fn add_ints(a: Self::Vector, b: Self::Vector) -> Self::Vector = _mm_add_epi32(a, b), _mm512_add_epi32(a, b);
    fn add_longs(a: Self::Vector, b: Self::Vector) -> Self::Vector = _mm_add_epi64(a, b), _mm512_add_epi64(a, b);
    fn rotate_ints[const LEFT: i32](a: Self::Vector) -> Self::Vector =
        _mm_or_si128(_mm_slli_epi32::<LEFT>(a), _mm_srl_epi32(a, _mm_cvtsi32_si128(32 - LEFT))),
        _mm512_rol_epi32::<LEFT>(a);
    fn shuffle_ints[const ORDER: i32](a: Self::Vector) -> Self::Vector =
        _mm_shuffle_epi32::<ORDER>(a), _mm512_shuffle_epi32::<ORDER>(a);
    /// Reverses the bytes of each block.
    fn reverse(a: Self::Vector) -> Self::Vector =
        _mm_shuffle_epi8(a, Narrow(()).splat(REVERSED)), _mm512_shuffle_epi8(a, Wide(()).splat(REVERSED));
    /// Reverses the bytes of each int.
    fn reverse_ints(a: Self::Vector) -> Self::Vector =
        _mm_shuffle_epi8(a, Narrow(()).splat(REVERSED_INTS)), _mm512_shuffle_epi8(a, Wide(()).splat(REVERSED_INTS));
    /// The product without carries of one half of each block: bit 0 of `HALVES` picks in `a`, and bit 4 in `b`.
    fn multiply[const HALVES: i32](a: Self::Vector, b: Self::Vector) -> Self::Vector =
        _mm_clmulepi64_si128::<HALVES>(a, b), _mm512_clmulepi64_epi128::<HALVES>(a, b);
    fn aes_round[const DECRYPTS: bool](a: Self::Vector, key: Self::Vector) -> Self::Vector =
        if DECRYPTS { _mm_aesdec_si128(a, key) } else { _mm_aesenc_si128(a, key) },
        if DECRYPTS { _mm512_aesdec_epi128(a, key) } else { _mm512_aesenc_epi128(a, key) };
    fn aes_last_round[const DECRYPTS: bool](a: Self::Vector, key: Self::Vector) -> Self::Vector =
        if DECRYPTS { _mm_aesdeclast_si128(a, key) } else { _mm_aesenclast_si128(a, key) },
        if DECRYPTS { _mm512_aesdeclast_epi128(a, key) } else { _mm512_aesenclast_epi128(a, key) };
}

const REVERSED: u128 = 0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f;
const REVERSED_INTS: u128 = 0x0c0d_0e0f_0809_0a0b_0405_0607_0001_0203;
