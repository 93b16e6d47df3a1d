//! The kernels as the JDK's methods take their parameters. Whatever is out of bounds is declined, and so left for the
//! method's own code to throw.

pub mod arrays;
pub mod ciphers;
pub mod digests;
pub mod numbers;
pub mod strings;

use std::ops::Range;

/// A negative start or length gives a range beyond every array.
#[inline(always)]
fn span(start: i32, length: i32) -> Range<usize> {
    start as u32 as usize..start as u32 as usize + length as u32 as usize
}

#[inline(always)]
fn between(start: i32, end: i32) -> Range<usize> {
    start as u32 as usize..end as u32 as usize
}
