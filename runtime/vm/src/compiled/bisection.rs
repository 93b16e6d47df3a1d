//! Making only some of the compilations, to find a wrong one.

use std::ops::RangeInclusive;

use crate::fatal;

/// `FIRST-LAST`: only the compilations with these numbers are made.
const RANGE_VARIABLE: &str = "RJVM_COMPILE_RANGE";

pub(super) fn is_on() -> bool {
    std::env::var_os(RANGE_VARIABLE).is_some()
}

pub(super) fn wanted_numbers() -> RangeInclusive<u32> {
    let Ok(text) = std::env::var(RANGE_VARIABLE) else { return 0..=u32::MAX };
    let range = text.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    range.unwrap_or_else(|| fatal(format_args!("{RANGE_VARIABLE} must be two numbers, such as 1-500")))
}
