//! Where each entry of a constant pool begins. A VM keeps this for every class, so it is compact.

/// Whether an offset into the class file can take both halves of a `u32`. Few files are that large.
#[inline]
fn is_wide(file: &[u8]) -> bool {
    file.len() > usize::from(u16::MAX)
}

/// How many pool indices the table has.
#[inline]
pub(crate) fn len(file: &[u8], table: &[u16]) -> usize {
    table.len() >> usize::from(is_wide(file))
}

/// A table in which each index has offset 0.
pub(crate) fn blank(file: &[u8], len: usize) -> Vec<u16> {
    vec![0; len << usize::from(is_wide(file))]
}

#[inline]
pub(crate) fn set(file: &[u8], table: &mut [u16], index: usize, offset: usize) {
    if is_wide(file) {
        std::hint::cold_path();
        table.as_chunks_mut().0[index] = [offset as u16, (offset >> u16::BITS) as u16];
    } else {
        table[index] = offset as u16;
    }
}

/// `None` past the end.
#[inline]
pub(crate) fn get(file: &[u8], table: &[u16], index: usize) -> Option<usize> {
    if is_wide(file) {
        std::hint::cold_path();
        return table.as_chunks().0.get(index).map(|&[low, high]| usize::from(high) << u16::BITS | usize::from(low));
    }
    table.get(index).copied().map(usize::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_offset_of_a_file_of_any_size_is_kept() {
        for size in [20, 0xffff, 0x1_0000, 0x1_0001, 0x12_3456] {
            let file = vec![0; size];
            let mut table = blank(&file, 3);
            set(&file, &mut table, 2, size - 1);
            assert_eq!(len(&file, &table), 3);
            assert_eq!([1, 2, 3].map(|index| get(&file, &table, index)), [Some(0), Some(size - 1), None]);
        }
    }
}
