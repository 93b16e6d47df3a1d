//! Many versions of one array, which share the parts in which they agree.
//!
//! A version is a tree. Making one costs what changed, and comparing two costs what differs, whatever the length.

use rustc_hash::FxHashMap;

/// How many values a leaf holds. Most arrays are a single, shorter leaf.
pub(crate) const LEAF: usize = 32;
const FANOUT: usize = 16;

/// Where a leaf begins in `values`, or a branch in `children`.
pub(crate) type Node = u32;

#[derive(Clone, Debug)]
pub(crate) struct SharedArray<V> {
    leaf_len: usize,
    /// The levels of branches above the leaves.
    depth: u32,
    /// Begins with a blank leaf.
    values: Vec<V>,
    /// Begins with a blank branch of each level.
    children: Vec<Node>,
    joined: FxHashMap<(Node, Node), Node>,
}

fn blank_at(depth: u32) -> Node {
    depth.saturating_sub(1) * FANOUT as u32
}

/// How many leaves each child of a branch at this level spans.
fn leaves_per_child(depth: u32) -> usize {
    FANOUT.pow(depth - 1)
}

impl<V: Copy + PartialEq> SharedArray<V> {
    pub fn new(len: usize, blank: V) -> Self {
        let leaf_len = len.clamp(1, LEAF);
        let depth = (0..).find(|&depth| LEAF * FANOUT.pow(depth) >= len).expect("a length is finite");
        let mut values = Vec::with_capacity(8 * leaf_len);
        values.resize(leaf_len, blank);
        let children = (0..depth).flat_map(|below| [blank_at(below); FANOUT]).collect();
        Self { leaf_len, depth, values, children, joined: FxHashMap::default() }
    }

    pub fn blank(&self) -> Node {
        blank_at(self.depth)
    }

    #[inline]
    fn values_of(&self, leaf: Node) -> &[V] {
        &self.values[leaf as usize..][..self.leaf_len]
    }

    fn children_of(&self, branch: Node) -> [Node; FANOUT] {
        *self.children[branch as usize..].first_chunk().expect("a branch is whole")
    }

    fn add_branch(&mut self, like: Node, children: [Node; FANOUT]) -> Node {
        if children == self.children_of(like) {
            return like;
        }
        self.children.extend(children);
        (self.children.len() - FANOUT) as Node
    }

    /// The values from index `leaf * LEAF` on.
    #[inline]
    pub fn leaf(&self, root: Node, leaf: usize) -> &[V] {
        let child = |node: Node, depth| self.children[node as usize + leaf / leaves_per_child(depth) % FANOUT];
        self.values_of((1..self.depth + 1).rev().fold(root, child))
    }

    /// The version in which one leaf holds `values`, and blanks after them.
    #[inline]
    pub fn with_leaf(&mut self, root: Node, leaf: usize, values: &[V]) -> Node {
        self.replace_leaf(root, self.depth, leaf, values)
    }

    fn replace_leaf(&mut self, node: Node, depth: u32, leaf: usize, values: &[V]) -> Node {
        if depth > 0 {
            let mut children = self.children_of(node);
            let child = &mut children[leaf / leaves_per_child(depth) % FANOUT];
            *child = self.replace_leaf(*child, depth - 1, leaf, values);
            return self.add_branch(node, children);
        }
        let (blank, start) = (self.values[0], self.values.len());
        let (old, padding) = self.values_of(node).split_at(values.len());
        if old == values && padding.iter().all(|&value| value == blank) {
            return node;
        }
        self.values.extend_from_slice(values);
        self.values.resize(start + self.leaf_len, blank);
        start as Node
    }

    /// Versions that were made separately can hold the same values in different nodes.
    pub fn are_equal(&self, one: Node, other: Node) -> bool {
        self.are_equal_at(one, other, self.depth)
    }

    fn are_equal_at(&self, one: Node, other: Node, depth: u32) -> bool {
        if one == other || depth == 0 {
            return one == other || self.values_of(one) == self.values_of(other);
        }
        let mut pairs = self.children_of(one).into_iter().zip(self.children_of(other));
        pairs.all(|(one, other)| self.are_equal_at(one, other, depth - 1))
    }

    /// Turns `out`, which holds the start of version `from`, into the start of version `to`.
    #[inline]
    pub fn patch(&self, from: Node, to: Node, out: &mut [V]) {
        if from != to {
            self.patch_node(from, to, self.depth, out);
        }
    }

    fn patch_node(&self, from: Node, to: Node, depth: u32, out: &mut [V]) {
        if depth == 0 {
            return out.copy_from_slice(&self.values_of(to)[..out.len()]);
        }
        let pairs = self.children_of(from).into_iter().zip(self.children_of(to));
        for ((from, to), part) in pairs.zip(out.chunks_mut(LEAF * leaves_per_child(depth))) {
            if from != to {
                self.patch_node(from, to, depth - 1, part);
            }
        }
    }

    /// The version that has `join(known, new)` wherever the two differ and `known` is not blank, taken in ascending
    /// order. It is `known` itself if nothing changed. Results are remembered, so one array must see one sort of `join`.
    #[inline]
    pub fn join<E>(&mut self, known: Node, new: Node, join: &mut impl FnMut(V, V) -> Result<V, E>) -> Result<Node, E> {
        if known == new { Ok(known) } else { self.join_nodes(known, new, self.depth, join) }
    }

    fn join_nodes<E>(
        &mut self,
        known: Node,
        new: Node,
        depth: u32,
        join: &mut impl FnMut(V, V) -> Result<V, E>,
    ) -> Result<Node, E> {
        if known == new || known == blank_at(depth) {
            return Ok(known);
        }
        if depth == 0 {
            return self.join_leaves(known as usize, new as usize, join);
        }
        if let Some(&joined) = self.joined.get(&(known, new)) {
            return Ok(joined);
        }
        let mut children = self.children_of(known);
        for (child, new) in children.iter_mut().zip(self.children_of(new)) {
            *child = self.join_nodes(*child, new, depth - 1, join)?;
        }
        let joined = self.add_branch(known, children);
        self.joined.insert((known, new), joined);
        Ok(joined)
    }

    fn join_leaves<E>(
        &mut self,
        known: usize,
        new: usize,
        join: &mut impl FnMut(V, V) -> Result<V, E>,
    ) -> Result<Node, E> {
        let (blank, mut result) = (self.values[0], known);
        for index in 0..self.leaf_len {
            let (old, new) = (self.values[known + index], self.values[new + index]);
            let joined = if old == new || old == blank { old } else { join(old, new)? };
            if joined != old {
                if result == known {
                    result = self.values.len();
                    self.values.extend_from_within(known..known + self.leaf_len);
                }
                self.values[result + index] = joined;
            }
        }
        Ok(result as Node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_behave_as_separate_arrays() {
        let mut state = 1u64;
        let mut random = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        for len in [1, LEAF, LEAF + 1, 600, usize::from(u16::MAX)] {
            let mut array = SharedArray::new(len, 0u8);
            let mut versions = vec![(array.blank(), vec![0; len])];
            for _ in 0..100 {
                let (root, mut values) = versions[random(versions.len())].clone();
                let index = random(len);
                values[index] = random(3) as u8;
                let leaf = values.chunks(LEAF).nth(index / LEAF).unwrap();
                let root = array.with_leaf(root, index / LEAF, leaf);
                assert_eq!(&array.leaf(root, index / LEAF)[..leaf.len()], leaf);

                let (other, mut patched) = versions[random(versions.len())].clone();
                let least: Vec<u8> = values.iter().zip(&patched).map(|(&one, &other)| one.min(other)).collect();
                assert_eq!(array.are_equal(root, other), values == patched);
                let joined = array.join(root, other, &mut |one, other| Ok::<_, ()>(one.min(other))).unwrap();
                assert_eq!(joined == root, least == values);
                array.patch(other, joined, &mut patched);
                assert_eq!(patched, least);
                versions.push((root, values));
            }
        }
    }
}
