//! Walks annotations (JVMS 4.7.16), which format checks leave alone and so may be malformed.

use smallvec::{SmallVec, smallvec};

use crate::ConstantPool;
use crate::reader::Reader;

/// The type of each annotation in the body of an annotations attribute.
pub(crate) fn types<'a>(pool: ConstantPool<'a>, body: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut reader = Reader::new(body);
    let count = reader.u16().unwrap_or(0);
    let annotation = move |_| {
        let descriptor = pool.try_utf8(reader.u16()?)?;
        walk_values(&mut reader, None, &mut |_| ())?;
        Some(descriptor)
    };
    (0..count).map_while(annotation).fuse()
}

/// The body of one of the annotation attributes with each pool index replaced, up to any fault in it.
pub fn renumber_annotations(name: &[u8], body: &[u8], mut renumber: impl FnMut(u16) -> u16) -> Vec<u8> {
    let mut copy = body.to_vec();
    walk_attribute(name, &mut Reader::new(body), &mut |rest| {
        let offset = body.len() - rest.len();
        if let Some(index) = copy[offset..].first_chunk_mut() {
            *index = renumber(u16::from_be_bytes(*index)).to_be_bytes();
        }
    });
    copy
}

/// Is shown the rest of the body at each pool index.
type Visit<'a> = &'a mut dyn FnMut(&[u8]);

fn index(reader: &mut Reader, visit: Visit<'_>) -> Option<u16> {
    visit(reader.rest());
    reader.u16()
}

fn walk_attribute(name: &[u8], reader: &mut Reader, visit: Visit<'_>) -> Option<()> {
    let lists = match name {
        b"AnnotationDefault" => return walk_values(reader, Some(1), visit),
        _ if name.ends_with(b"ParameterAnnotations") => reader.u8()?,
        _ => 1,
    };
    for _ in 0..lists {
        for _ in 0..reader.u16()? {
            if name.ends_with(b"TypeAnnotations") {
                skip_target(reader)?;
            }
            index(reader, visit)?;
            walk_values(reader, None, visit)?;
        }
    }
    Some(())
}

/// Skips what a type annotation outside code is on (JVMS 4.7.20).
fn skip_target(reader: &mut Reader) -> Option<()> {
    let size = match reader.u8()? {
        0x13..=0x15 => 0,
        0x00 | 0x01 | 0x16 => 1,
        0x10..=0x12 | 0x17 => 2,
        _ => return None,
    };
    reader.take(size)?;
    let steps = reader.u8()?;
    reader.take(2 * usize::from(steps)).map(drop)
}

/// Walks so many bare values or else an annotation's pairs, without recursion: the file chooses how deep they nest.
fn walk_values(reader: &mut Reader, count: Option<u16>, visit: Visit<'_>) -> Option<()> {
    struct List {
        remaining: u16,
        is_named: bool,
    }
    let mut open: SmallVec<[List; 4]> =
        smallvec![List { remaining: count.or_else(|| reader.u16())?, is_named: count.is_none() }];
    while let Some(list) = open.last_mut() {
        if list.remaining == 0 {
            open.pop();
            continue;
        }
        list.remaining -= 1;
        if list.is_named {
            index(reader, visit)?;
        }
        let tag = reader.u8()?;
        let operand = if tag == b'[' { reader.u16() } else { index(reader, visit) }?;
        match tag {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => {}
            b'e' => _ = index(reader, visit)?,
            b'@' => open.push(List { remaining: reader.u16()?, is_named: true }),
            b'[' => open.push(List { remaining: operand, is_named: false }),
            _ => return None,
        }
    }
    Some(())
}
