//! Modified UTF-8 (JVMS 4.4.7): UTF-16 units encoded one by one, with NUL in two bytes.

use std::borrow::Cow;

/// The first UTF-16 unit of `bytes` and its encoded length, or `None` if no well-formed sequence starts there.
#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let low = |byte: u8| u16::from(byte & 0x3f);
    match *bytes {
        [a @ 0..0x80, ..] => Some((a.into(), 1)),
        [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => Some((low(a) << 6 | low(b), 2)),
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            Some((u16::from(a & 0xf) << 12 | low(b) << 6 | low(c), 3))
        }
        _ => None,
    }
}

#[inline]
fn unit_length(unit: u16) -> usize {
    match unit {
        1..0x80 => 1,
        0 | 0x80..0x800 => 2,
        _ => 3,
    }
}

/// The UTF-16 units of `bytes`, lone surrogates included. A malformed byte counts as Latin-1, as on HotSpot.
#[inline]
pub fn units(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    std::iter::from_fn(move || {
        let (unit, length) = first_unit(bytes).or_else(|| Some((u16::from(*bytes.first()?), 1)))?;
        bytes = &bytes[length..];
        Some(unit)
    })
}

pub fn to_utf16(bytes: &[u8]) -> Vec<u16> {
    let mut result = Vec::with_capacity(bytes.len());
    result.extend(units(bytes));
    result
}

pub fn from_utf16(units: &[u16]) -> Vec<u8> {
    let mut result = Vec::with_capacity(units.len());
    encode(units.iter().copied(), &mut result);
    result
}

/// Appends the encoding of `units` to `out`.
pub fn encode(units: impl IntoIterator<Item = u16>, out: &mut Vec<u8>) {
    let continuation = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for unit in units {
        match unit_length(unit) {
            1 => out.push(unit as u8),
            2 => out.extend([0xc0 | (unit >> 6) as u8, continuation(unit)]),
            _ => out.extend([0xe0 | (unit >> 12) as u8, continuation(unit >> 6), continuation(unit)]),
        }
    }
}

pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| (1..0xf0).contains(&byte)) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut result = Vec::with_capacity(text.len() + 2);
    encode(text.encode_utf16(), &mut result);
    Cow::Owned(result)
}

/// The text, with U+FFFD for lone surrogates.
pub fn to_string_lossy(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => char::decode_utf16(units(bytes)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// Whether `bytes` is modified UTF-8. Each unit must have its shortest form, unless the overlong ones are allowed that
/// compilers before Java 1.4 could emit.
#[inline]
pub fn is_well_formed(mut bytes: &[u8], allow_overlong: bool) -> bool {
    // No early exit, so that this vectorises.
    if bytes.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0)) {
        return true;
    }
    while let Some((unit, length)) = first_unit(bytes) {
        if bytes[0] == 0 || (length != unit_length(unit) && !allow_overlong) {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}
