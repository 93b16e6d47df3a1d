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
        skip_elements(&mut reader)?;
        Some(descriptor)
    };
    (0..count).map_while(annotation).fuse()
}

/// Skips an annotation's element-value pairs, without recursion: the file chooses how deep they nest.
fn skip_elements(reader: &mut Reader) -> Option<()> {
    struct List {
        remaining: u16,
        is_named: bool,
    }
    let mut open: SmallVec<[List; 4]> = smallvec![List { remaining: reader.u16()?, is_named: true }];
    while let Some(list) = open.last_mut() {
        if list.remaining == 0 {
            open.pop();
            continue;
        }
        list.remaining -= 1;
        if list.is_named {
            reader.u16()?;
        }
        let (tag, operand) = (reader.u8()?, reader.u16()?);
        match tag {
            b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's' | b'c' => {}
            b'e' => _ = reader.u16()?,
            b'@' => open.push(List { remaining: reader.u16()?, is_named: true }),
            b'[' => open.push(List { remaining: operand, is_named: false }),
            _ => return None,
        }
    }
    Some(())
}
