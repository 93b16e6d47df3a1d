//! The framing of an HPROF file: big-endian records, of which the heap's are grouped in segments.

use std::io::{self, Write};
use std::time::SystemTime;

use rjvm_classfile::BasicType;

pub(super) const ID_SIZE: usize = 8;
/// A segment is written once it has this many bytes.
const SEGMENT_SIZE: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Tag {
    Text = 0x01,
    LoadClass = 0x02,
    Frame = 0x04,
    Trace = 0x05,
    Segment = 0x1c,
    End = 0x2c,
}

/// What a segment holds.
#[derive(Clone, Copy)]
pub(super) enum HeapTag {
    GlobalRoot = 0x01,
    FrameRoot = 0x03,
    ClassRoot = 0x05,
    ThreadRoot = 0x08,
    Class = 0x20,
    Instance = 0x21,
    ObjectArray = 0x22,
    PrimitiveArray = 0x23,
}

/// The format's code for a type, and the size of its values there.
pub(super) fn code_and_size(basic_type: BasicType) -> (u8, usize) {
    use BasicType::*;
    match [Boolean, Char, Float, Double, Byte, Short, Int, Long].iter().position(|&other| other == basic_type) {
        Some(position) => (4 + position as u8, basic_type.size()),
        None => (2, ID_SIZE),
    }
}

/// Part of a record.
#[derive(Default)]
pub(super) struct Bytes(Vec<u8>);

impl Bytes {
    /// The low `size` bytes of the value.
    #[inline]
    pub fn number(&mut self, value: u64, size: usize) -> &mut Self {
        self.0.extend_from_slice(&value.to_be_bytes()[size_of::<u64>() - size..]);
        self
    }

    pub fn u8(&mut self, value: u8) -> &mut Self {
        self.number(value.into(), 1)
    }

    pub fn u16(&mut self, value: usize) -> &mut Self {
        self.number(value as u64, 2)
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.number(value.into(), 4)
    }

    pub fn id(&mut self, id: usize) -> &mut Self {
        self.number(id as u64, ID_SIZE)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }
}

pub(super) struct Writer<W> {
    output: W,
    segment: Bytes,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        output.write_all(&Bytes::default().bytes(b"JAVA PROFILE 1.0.2\0").u32(ID_SIZE as u32).number(now, 8).0)?;
        Ok(Self { output, segment: Bytes::default() })
    }

    fn header(&mut self, tag: Tag, size: usize) -> io::Result<()> {
        self.output.write_all(&Bytes::default().u8(tag as u8).u32(0).u32(size as u32).0)
    }

    pub fn record(&mut self, tag: Tag, body: &Bytes) -> io::Result<()> {
        self.header(tag, body.0.len())?;
        self.output.write_all(&body.0)
    }

    /// Begins an entry of a segment, for the caller to complete.
    pub fn entry(&mut self, tag: HeapTag) -> io::Result<&mut Bytes> {
        if self.segment.0.len() >= SEGMENT_SIZE {
            self.end_segment(0)?;
        }
        Ok(self.segment.u8(tag as u8))
    }

    /// The most elements of this size that an array's entry can have.
    pub fn capacity(size: usize) -> usize {
        (u32::MAX as usize - 2 * SEGMENT_SIZE) / size
    }

    /// Completes the entry with elements of `size` bytes. Many are passed on without being held.
    pub fn elements(&mut self, size: usize, values: impl ExactSizeIterator<Item = u64>) -> io::Result<()> {
        let is_large = size * values.len() >= SEGMENT_SIZE;
        if is_large {
            self.end_segment(size * values.len())?;
        }
        for value in values {
            if self.segment.number(value, size).0.len() >= SEGMENT_SIZE && is_large {
                self.pass_on()?;
            }
        }
        if is_large { self.pass_on() } else { Ok(()) }
    }

    /// `rest` more bytes of the segment are yet to come.
    fn end_segment(&mut self, rest: usize) -> io::Result<()> {
        self.header(Tag::Segment, self.segment.0.len() + rest)?;
        self.pass_on()
    }

    fn pass_on(&mut self) -> io::Result<()> {
        self.output.write_all(&self.segment.0).map(|()| self.segment.0.clear())
    }

    pub fn finish(mut self) -> io::Result<W> {
        if !self.segment.0.is_empty() {
            self.end_segment(0)?;
        }
        self.header(Tag::End, 0).map(|()| self.output)
    }
}
