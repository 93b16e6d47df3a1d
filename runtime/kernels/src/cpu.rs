//! What the processor can do, and running code that was compiled for it.

use std::sync::Once;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Level {
    Baseline,
    /// Haswell and Zen.
    Avx2,
    /// Ice Lake and Zen 4.
    Avx512,
}

/// Not atomic, so that the compiler can drop the tests of it after [`assume`].
static mut LEVEL: Level = Level::Baseline;

macro_rules! has_all {
    ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
}

/// Until this has run, every kernel takes the processor for the oldest.
///
/// # Safety
/// No kernel runs during the first call.
pub unsafe fn detect() {
    static DETECTED: Once = Once::new();
    DETECTED.call_once(|| {
        let avx2 = has_all!("avx2" "bmi1" "bmi2" "fma" "f16c" "lzcnt" "popcnt" "aes" "pclmulqdq");
        let avx512 = avx2 && has_all!("avx512bw" "avx512vl" "avx512vbmi" "avx512ifma" "vaes" "vpclmulqdq");
        let level = [Level::Baseline, Level::Avx2, Level::Avx512][usize::from(avx2) + usize::from(avx512)];
        // SAFETY: by the caller's word, nothing reads it now.
        unsafe { LEVEL = level };
    });
}

#[inline(always)]
pub fn level() -> Level {
    #[cfg(test)]
    // SAFETY: every reader comes through here.
    unsafe {
        detect();
    }
    // SAFETY: it is written once, while no kernel runs.
    unsafe { LEVEL }
}

/// # Safety
/// That is the [`level`].
#[inline(always)]
pub unsafe fn assume(known: Level) {
    // SAFETY: by the caller's word.
    unsafe { std::hint::assert_unchecked(level() == known) };
}

#[inline(always)]
pub fn has(wanted: Level) -> bool {
    #[cfg(test)]
    if wanted > tests::LIMIT.get() {
        return false;
    }
    level() >= wanted
}

/// Leaves a function as it is, where one of the next two macros could stand.
macro_rules! for_baseline {
    ($function:item) => {
        $function
    };
}

/// Compiles functions for [`Level::Avx2`].
macro_rules! for_avx2 {
    ($($function:item)*) => {$(
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,f16c,lzcnt,popcnt,aes,pclmulqdq")]
        $function
    )*};
}

/// Compiles functions for [`Level::Avx512`].
macro_rules! for_avx512 {
    ($($function:item)*) => {$(
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,f16c,lzcnt,popcnt,aes,pclmulqdq")]
        #[target_feature(enable = "avx512bw,avx512vl,avx512vbmi,avx512ifma,vaes,vpclmulqdq")]
        $function
    )*};
}

/// The first expression, which may call functions compiled for the level, if the processor has it; else the second.
macro_rules! if_level {
    ($level:ident, $then:expr, $otherwise:expr) => {
        if $crate::cpu::has($crate::cpu::Level::$level) {
            // SAFETY: the processor has every feature of the level.
            unsafe { $then }
        } else {
            $otherwise
        }
    };
}

/// Evaluates portable code, compiled for AVX2 as well. What it calls must be `#[inline(always)]` to gain from that.
macro_rules! up_to_avx2 {
    ($body:expr) => {
        $crate::cpu::run_up_to_avx2(
            #[inline(always)]
            move || $body,
        )
    };
}

pub(crate) use {for_avx2, for_avx512, for_baseline, if_level, up_to_avx2};

#[inline(never)]
pub fn run_up_to_avx2<T>(body: impl FnOnce() -> T) -> T {
    if_level!(Avx2, run_with_avx2(body), body())
}

for_avx2! {
    pub fn run_with_avx2<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

for_avx512! {
    pub fn run_with_avx512<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

/// A mask of the first `count` lanes, up to 64.
#[inline(always)]
pub fn first_lanes(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

#[cfg(test)]
pub mod tests {
    use std::cell::Cell;

    use super::Level;

    thread_local! {
        pub static LIMIT: Cell<Level> = const { Cell::new(Level::Avx512) };
    }

    /// Runs a seeded test at each level from `lowest` up that this processor has.
    pub fn at_levels_from(lowest: Level, test: impl Fn(&mut fastrand::Rng)) {
        for level in [Level::Baseline, Level::Avx2, Level::Avx512] {
            LIMIT.set(level);
            if level >= lowest && super::has(level) {
                test(&mut fastrand::Rng::with_seed(1));
            }
        }
    }

    pub fn at_each_level(test: impl Fn(&mut fastrand::Rng)) {
        at_levels_from(Level::Baseline, test);
    }

    pub fn random_bytes(random: &mut fastrand::Rng, length: usize) -> Vec<u8> {
        (0..length).map(|_| random.u8(..)).collect()
    }

    pub fn cells<T>(values: &mut [T]) -> &[Cell<T>] {
        Cell::from_mut(values).as_slice_of_cells()
    }
}
