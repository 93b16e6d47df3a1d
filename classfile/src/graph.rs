//! A method's basic blocks, and the normal and exceptional edges between them.

use std::ops::Range;

use smallvec::SmallVec;

use crate::coverage::Coverage;
use crate::{BitSet, Code, decode};

/// A run of instructions that is entered only at its start, and that the same handlers cover throughout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub start: u32,
    /// The bci after the last instruction.
    pub end: u32,
    /// The bci of the last instruction.
    pub last: u32,
    pub is_handler: bool,
    /// A branch, switch or exception can lead here; otherwise only the block before can.
    pub is_target: bool,
    /// An edge, normal or exceptional, leads here from this block or a later one in reverse postorder. Every cycle
    /// has such a block.
    pub is_loop_header: bool,
    /// A branch or switch at this bci or a later one leads here.
    pub is_backward_target: bool,
    pub is_reachable: bool,
    /// Where this block's successors begin in `Graph::edges`, where its handlers begin, and where those end.
    edges: [u32; 3],
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub blocks: Vec<Block>,
    /// For each bci, the index of its block.
    indices: SmallVec<[u16; 32]>,
    edges: Vec<u32>,
    /// The reachable blocks in reverse postorder; empty if there is only one.
    order: Vec<u32>,
}

impl Graph {
    /// `code` must decode, and its branches and handlers must be at instructions.
    pub fn of(code: Code) -> Self {
        let blocks = split(code);
        let mut indices = SmallVec::from_elem(0, code.bytecode.len());
        for (index, block) in blocks.iter().enumerate().skip(1) {
            indices[block.start as usize..block.end as usize].fill(index as u16);
        }
        let mut graph = Self { blocks, indices, edges: Vec::new(), order: Vec::new() };
        graph.blocks[0].is_reachable = true;
        graph.connect(code);
        if !graph.edges.is_empty() {
            graph.search();
        }
        graph
    }

    #[inline]
    pub fn block_at(&self, bci: u32) -> usize {
        self.indices.get(bci as usize).map_or(self.blocks.len(), |&index| index.into())
    }

    pub fn successors(&self, block: usize) -> &[u32] {
        &self.edges[self.edge_range(block, 0, 1)]
    }

    pub fn handlers(&self, block: usize) -> &[u32] {
        &self.edges[self.edge_range(block, 1, 2)]
    }

    fn edge_range(&self, block: usize, from: usize, to: usize) -> Range<usize> {
        let edges = &self.blocks[block].edges;
        edges[from] as usize..edges[to] as usize
    }

    pub fn reverse_postorder(&self) -> &[u32] {
        if self.order.is_empty() { &[0] } else { &self.order }
    }

    fn connect(&mut self, code: Code) {
        let coverage = Coverage::of(code);
        for row in code.handlers() {
            let target = self.block_at(row.handler);
            self.blocks[target].is_handler = true;
            self.blocks[target].is_target = true;
        }
        let mut listed = BitSet::new(self.blocks.len());
        for index in 0..self.blocks.len() {
            let block = self.blocks[index];
            let (last, _) = code.decode(block.last);
            let first_successor = self.edges.len();
            if last.falls_through() && index + 1 < self.blocks.len() {
                self.edges.push(index as u32 + 1);
            }
            for bci in code.targets(last) {
                let target = self.block_at(bci);
                self.blocks[target].is_target = true;
                self.blocks[target].is_backward_target |= bci <= block.last;
                self.edges.push(target as u32);
            }
            let first_handler = self.drop_repeats(first_successor, &mut listed);
            for row in coverage.at(block.start) {
                self.edges.push(self.block_at(row.handler) as u32);
            }
            let end = self.drop_repeats(first_handler, &mut listed);
            self.blocks[index].edges = [first_successor as u32, first_handler as u32, end as u32];
        }
    }

    /// Keeps the first of each edge from `first` on, and returns the new length. `listed` is empty before and after.
    fn drop_repeats(&mut self, first: usize, listed: &mut BitSet) -> usize {
        if self.edges.len() > first + 1 {
            self.edges.extract_if(first.., |&mut target| !listed.insert(target as usize)).for_each(drop);
            self.edges[first..].iter().for_each(|&target| listed.remove(target as usize));
        }
        self.edges.len()
    }

    /// Finds the order, the reachable blocks and the loop headers, depth first.
    fn search(&mut self) {
        let mut finished = BitSet::new(self.blocks.len());
        let mut path = Vec::with_capacity(self.blocks.len());
        self.order.reserve(self.blocks.len());
        path.push((0, self.edge_range(0, 0, 2)));
        while let Some((block, edges)) = path.last_mut() {
            // Taking edges from the last keeps the order close to that of the bytecode, with handlers at the end.
            let Some(edge) = edges.next_back() else {
                finished.insert(*block);
                self.order.push(*block as u32);
                path.pop();
                continue;
            };
            let target = self.edges[edge] as usize;
            if std::mem::replace(&mut self.blocks[target].is_reachable, true) {
                self.blocks[target].is_loop_header |= !finished.contains(target);
            } else {
                path.push((target, self.edge_range(target, 0, 2)));
            }
        }
        self.order.reverse();
    }
}

/// The blocks that an analysis has yet to visit, taken in sweeps through the code.
pub(crate) struct Worklist {
    pending: BitSet,
    next: usize,
}

impl Worklist {
    pub fn new(blocks: usize) -> Self {
        Self { pending: BitSet::new(blocks), next: 0 }
    }

    pub fn add(&mut self, block: usize) {
        self.pending.insert(block);
    }

    pub fn take(&mut self) -> Option<usize> {
        let block = self.pending.first_from(self.next).or_else(|| self.pending.first_from(0))?;
        self.pending.remove(block);
        self.next = block + 1;
        Some(block)
    }
}

fn split(code: Code) -> Vec<Block> {
    let length = code.bytecode.len();
    let (mut starts, mut ends) = (BitSet::new(length), BitSet::new(length + 1));
    ends.insert(length);
    for handler in code.handlers() {
        for boundary in [handler.start, handler.end, handler.handler] {
            ends.insert(boundary as usize);
        }
    }
    let mut bci = 0;
    while let Some(&op) = code.bytecode.get(bci) {
        starts.insert(bci);
        if let Some(size) = decode::straight_size(op) {
            bci += size;
            continue;
        }
        let (instruction, next) = code.decode(bci as u32);
        bci = next as usize;
        if !instruction.falls_through() || instruction.branch_target().is_some() {
            ends.insert(bci);
            code.targets(instruction).for_each(|target| _ = ends.insert(target as usize));
        }
    }
    ends.remove(0);
    let mut blocks = Vec::with_capacity(ends.iter().count());
    let mut start = 0;
    for end in ends.iter() {
        let last = (start..end).rfind(|&bci| starts.contains(bci)).expect("a branch into an instruction");
        blocks.push(Block { start: start as u32, end: end as u32, last: last as u32, ..Block::default() });
        start = end;
    }
    blocks
}
