//! Big-endian reads: direct ones for bytes known to be well formed, and a cursor for those that may not be.

#[inline]
pub(crate) fn array_at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    *bytes[offset..].first_chunk().expect("read past the end of a class file")
}

#[inline]
pub(crate) fn u16_at(bytes: &[u8], offset: usize) -> u16 {
    u16::from_be_bytes(array_at(bytes, offset))
}

#[inline]
pub(crate) fn i32_at(bytes: &[u8], offset: usize) -> i32 {
    i32::from_be_bytes(array_at(bytes, offset))
}

/// The fixed-size rows of a table that opens with a 16-bit count.
#[inline]
pub(crate) fn rows<const N: usize>(table: &[u8]) -> &[[u8; N]] {
    &table[2..].as_chunks().0[..usize::from(u16_at(table, 0))]
}

/// A cursor whose reads give `None` at the end of the input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..length)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (first, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*first)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    /// One attribute: the pool index of its name, and its body.
    #[inline]
    pub fn attribute(&mut self) -> Option<(u16, &'a [u8])> {
        let name = self.u16()?;
        let length = self.u32()?;
        Some((name, self.take(length as usize)?))
    }

    #[inline]
    pub fn skip_attributes(&mut self) -> Option<()> {
        for _ in 0..self.u16()? {
            self.attribute()?;
        }
        Some(())
    }
}
