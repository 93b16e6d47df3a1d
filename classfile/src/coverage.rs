//! Which rows of an exception table cover an instruction, without a look at every row.

use crate::{Code, Handler};

/// A table this long is searched row by row.
const GROUP: usize = 16;

pub(crate) struct Coverage {
    rows: Vec<Handler>,
    /// A binary heap over groups of rows: the least start and the greatest end under each node.
    hulls: Vec<(u32, u32)>,
}

impl Coverage {
    pub fn of(code: Code) -> Self {
        let rows: Vec<_> = code.handlers().collect();
        let mut hulls = Vec::new();
        if rows.len() > GROUP {
            let groups = rows.len().div_ceil(GROUP).next_power_of_two();
            hulls.resize(2 * groups, (u32::MAX, 0));
            for (index, row) in rows.iter().enumerate() {
                for node in std::iter::successors(Some(groups + index / GROUP), |&node| (node > 1).then_some(node / 2))
                {
                    hulls[node] = (hulls[node].0.min(row.start), hulls[node].1.max(row.end));
                }
            }
        }
        Self { rows, hulls }
    }

    /// In the order of the table.
    #[inline]
    pub fn at(&self, bci: u32) -> impl Iterator<Item = Handler> {
        let groups = std::iter::successors(self.group_from(0, bci), move |&group| self.group_from(group + 1, bci));
        groups
            .flat_map(|group| self.rows[group * GROUP..].iter().take(GROUP))
            .copied()
            .filter(move |row| row.covers(bci))
    }

    /// The first group, from this one on, that may cover `bci`.
    fn group_from(&self, group: usize, bci: u32) -> Option<usize> {
        let groups = self.hulls.len() / 2;
        if group >= groups {
            return (group == 0).then_some(0);
        }
        let mut node = groups + group;
        loop {
            let (start, end) = self.hulls[node];
            if !(start..end).contains(&bci) {
                // On to the next subtree on the right; past the last one this climbs to the root.
                node = (node + 1) >> (node + 1).trailing_zeros();
                if node == 1 {
                    return None;
                }
            } else if node >= groups {
                return Some(node - groups);
            } else {
                node *= 2;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_search_of_every_row_does() {
        for count in [0, 1, GROUP, GROUP + 1, 5 * GROUP, 300] {
            let rows = (0..count as u16).flat_map(|row| [row, row + 1 + row * 7 % 23, row, 0]);
            let words = [0, 0, 0, 0, count as u16].into_iter().chain(rows);
            let attribute: Vec<u8> = words.flat_map(u16::to_be_bytes).collect();
            let code = Code::new(&attribute);
            let coverage = Coverage::of(code);
            assert!((0..330).all(|bci| coverage.at(bci).eq(code.handlers().filter(|row| row.covers(bci)))), "{count}");
        }
    }
}
