//! `BigInteger`.

use rjvm_heap::ObjectRef;

use super::span;
use crate::big_integer::{self, Montgomery};
use crate::object::{self, host};

/// An `int[]` that is both written and returned. The parameters before it are borrowed by then.
fn output<'a>(array: ObjectRef, inputs: &[&[u32]]) -> Option<&'a mut [u32]> {
    let words = object::elements::<u32>(array);
    // SAFETY: the descriptors make it an `int[]`, and no other borrow is of the same array.
    inputs.iter().all(|input| input.as_ptr() != words.cast()).then(|| unsafe { &mut *words })
}

/// Before JDK 23 the method also allocates a product that is missing or too short.
pub fn multiply(
    x: ObjectRef,
    x_length: i32,
    y: &[u32],
    y_length: i32,
    product: Option<ObjectRef>,
) -> Option<ObjectRef> {
    // SAFETY: the descriptor makes it an `int[]`.
    let x_words = unsafe { &*object::elements::<u32>(x) }.get(span(0, x_length))?;
    let y_words = y.get(span(0, y_length))?;
    let length = x_length as u32 + y_length as u32;
    let product =
        product.filter(|array| array.array_length() >= length).or_else(|| (host().try_new_array)(x, length))?;
    big_integer::multiply(x_words, y_words, &mut output(product, &[x_words, y])?[..length as usize]);
    Some(product)
}

pub fn square(x: &[u32], length: i32, product: ObjectRef) -> Option<ObjectRef> {
    let x = x.get(span(0, length))?;
    big_integer::square(x, output(product, &[x])?.get_mut(..2 * x.len())?);
    Some(product)
}

/// `offset` counts from the end of `sum`.
pub fn multiply_add(sum: &mut [u32], x: &[u32], offset: i32, length: i32, factor: u32) -> Option<u32> {
    let (x, words) = (x.get(span(0, length))?, span(offset, length));
    let start = sum.len().checked_sub(words.end)?;
    Some(big_integer::multiply_add(&mut sum[start..][..x.len()], x, factor))
}

pub fn montgomery_multiply(
    x: &[u32],
    y: &[u32],
    n: &[u32],
    length: i32,
    inverse: u64,
    to: ObjectRef,
) -> Option<ObjectRef> {
    let words = Some(span(0, length)).filter(|_| length % 2 == 0)?;
    let result = output(to, &[x, y, n])?.get_mut(words.clone())?;
    Montgomery { x: x.get(words.clone())?, y: y.get(words.clone())?, modulus: n.get(words)?, inverse }.multiply(result);
    Some(to)
}

pub fn montgomery_square(x: &[u32], n: &[u32], length: i32, inverse: u64, to: ObjectRef) -> Option<ObjectRef> {
    montgomery_multiply(x, x, n, length, inverse, to)
}

pub fn shift_left(to: &mut [u32], from: &[u32], at: i32, distance: u32, count: i32) -> Option<()> {
    let (from, to) = (from.get(..=span(0, count).end)?, to.get_mut(span(at, count))?);
    (1..u32::BITS).contains(&distance).then(|| big_integer::shift_left(from, to, distance))
}

pub fn shift_right(to: &mut [u32], from: &[u32], at: i32, distance: u32, count: i32) -> Option<()> {
    matches!(at, 0 | 1).then(|| shift_left(to, from, at, u32::BITS.wrapping_sub(distance), count))?
}
