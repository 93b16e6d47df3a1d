//! The ciphers and authenticators of `com.sun.crypto.provider`. A mode over any cipher but AES is declined.

use std::cell::Cell;

use rjvm_heap::ObjectRef;

use super::span;
use crate::aes::{self, Keys};
use crate::blocks::{BLOCK_SIZE, Bytes, Narrow};
use crate::leaf::{Shared, Unused};
use crate::object::Field;
use crate::{chacha20, ghash, poly1305};

static KEYS: Field<[u32]> = Field::new("com/sun/crypto/provider/AESCrypt", "K");
static CIPHER: Field<ObjectRef> = Field::new("com/sun/crypto/provider/FeedbackCipher", "embeddedCipher");
static CHAIN: Field<[u8]> = Field::new("com/sun/crypto/provider/CipherBlockChaining", "r");
static COUNTER: Field<[u8]> = Field::new("com/sun/crypto/provider/CounterMode", "counter");
static KEY_STREAM: Field<[u8]> = Field::new("com/sun/crypto/provider/CounterMode", "encryptedCounter");
static USED: Field<i32> = Field::new("com/sun/crypto/provider/CounterMode", "used");

type Data<'a> = Shared<'a, u8>;

fn keys_of_mode<'a>(mode: ObjectRef) -> Option<Keys<'a>> {
    Keys::new(KEYS.get(CIPHER.get(mode)?)?)
}

/// Declines an output that would overwrite input before its turn.
fn ranges<'a>(input: Data<'a>, start: i32, length: i32, output: Data<'a>, at: i32) -> Option<(&'a Bytes, &'a Bytes)> {
    let (input, output) = (input.0.get(span(start, length))?, output.0.get(span(at, length))?);
    (output.as_ptr() <= input.as_ptr() || output.as_ptr() >= input.as_ptr_range().end).then_some((input, output))
}

pub fn aes_block<const DECRYPTS: bool>(
    cipher: ObjectRef,
    input: Data,
    start: i32,
    output: Data,
    at: i32,
) -> Option<()> {
    let (input, output) = (input.0.get(span(start, BLOCK_SIZE as i32))?, output.0.get(span(at, BLOCK_SIZE as i32))?);
    aes::one_block::<DECRYPTS>(Keys::new(KEYS.get(cipher)?)?, input, output)
}

pub fn codebook<const DECRYPTS: bool>(
    mode: ObjectRef,
    input: Data,
    start: i32,
    length: i32,
    output: Data,
    at: i32,
) -> Option<i32> {
    let (input, output) = ranges(input, start, length, output, at)?;
    aes::codebook::<DECRYPTS>(keys_of_mode(mode)?, input, output).map(|()| length)
}

pub fn chained<const DECRYPTS: bool>(
    mode: ObjectRef,
    input: Data,
    start: i32,
    length: i32,
    output: Data,
    at: i32,
) -> Option<i32> {
    let (input, output) = ranges(input, start, length, output, at).filter(|_| length % BLOCK_SIZE as i32 == 0)?;
    let transform = if DECRYPTS { aes::decrypt_chained } else { aes::encrypt_chained };
    transform(keys_of_mode(mode)?, CHAIN.get(mode)?.get(..BLOCK_SIZE)?, input, output).map(|()| length)
}

fn xor(key_stream: &Bytes, input: &Bytes, output: &Bytes) {
    output.iter().zip(input).zip(key_stream).for_each(|((to, from), key)| to.set(from.get() ^ key.get()));
}

/// The mode keeps the last block of the key stream, and how much of it has been used.
pub fn count(mode: ObjectRef, input: Data, start: i32, length: i32, output: Data, at: i32) -> Option<i32> {
    let ((input, output), keys, used) =
        (ranges(input, start, length, output, at)?, keys_of_mode(mode)?, USED.get(mode)?);
    let (counter, stream) = (COUNTER.get(mode)?.get(..BLOCK_SIZE)?, KEY_STREAM.get(mode)?.get(..BLOCK_SIZE)?);
    let lower_half = u64::from_be_bytes(std::array::from_fn(|index| counter[BLOCK_SIZE / 2 + index].get()));
    lower_half.checked_add(input.len() as u64)?;

    let unused = stream.get(used.get() as usize..)?;
    let head = unused.len().min(input.len());
    let tail = input.len() - (input.len() - head) % BLOCK_SIZE;
    // The last chance to decline, before anything is written.
    Narrow::get()?;
    xor(unused, input, output);
    aes::count(keys, counter, &input[head..tail], &output[head..tail])?;
    if tail == input.len() {
        used.set(used.get() + head as i32);
    } else {
        stream.iter().for_each(|byte| byte.set(0));
        aes::count(keys, counter, stream, stream)?;
        xor(stream, &input[tail..], &output[tail..]);
        used.set((input.len() - tail) as i32);
    }
    Some(length)
}

pub fn ghash(data: &[u8], start: i32, blocks: i32, state: &mut [u64], key: &[u64]) -> Option<()> {
    let number = |halves: &[u64]| halves.first_chunk().map(|&[high, low]| u128::from(high) << 64 | u128::from(low));
    let data = data.get(span(start, blocks.checked_mul(BLOCK_SIZE as i32)?))?;
    let result = ghash::absorb(number(key)?, number(state)?, data)?;
    (state[0], state[1]) = ((result >> 64) as u64, result as u64);
    Some(())
}

pub fn chacha20(state: &[u32], output: &mut [u8]) -> Option<i32> {
    let output = Cell::from_mut(output.get_mut(..1024)?).as_slice_of_cells();
    chacha20::key_stream(state.try_into().ok()?, output).map(|length| length as i32)
}

pub fn poly1305(_: Unused, data: &[u8], start: i32, length: i32, sum: &mut [i64], key: &[i64]) -> Option<()> {
    let sum: &mut poly1305::JavaLimbs = sum.try_into().ok()?;
    *sum = poly1305::absorb(key.try_into().ok()?, *sum, data.get(span(start, length))?);
    Some(())
}
