//! A method's blocks as seen from one entry: the order in which to build them, and its loops.
//!
//! Entering at a loop changes which edges go backwards, so the order that `Flow` offers does not do.

use rjvm_classfile::{BitSet, Flow, Instruction, Liveness, MethodBody};
use smallvec::SmallVec;

use crate::Bci;

pub struct Outline {
    pub flow: Flow,
    pub liveness: Liveness,
    pub entry: usize,
    /// Indexed like the blocks of `flow`.
    pub blocks: Vec<BlockOutline>,
    /// Some loop has two ways in. Every merge is then treated as the header of a loop that changes every local.
    pub is_irreducible: bool,
}

#[derive(Clone, Default)]
pub struct BlockOutline {
    /// Lower for a block than for those it leads to, but for back edges.
    pub rank: u32,
    pub is_in_loop: bool,
    /// For the header of a loop, the locals that the loop assigns.
    pub assigned_in_loop: Option<BitSet>,
    predecessors: SmallVec<[u32; 4]>,
}

impl Outline {
    pub fn new(body: &MethodBody, entry: Bci) -> Outline {
        let flow = Flow::of(body);
        let mut outline = Outline {
            liveness: Liveness::of(body, &flow),
            entry: flow.block_at(entry),
            blocks: vec![BlockOutline::default(); flow.blocks().len()],
            is_irreducible: false,
            flow,
        };
        outline.rank_blocks();
        for header in 0..outline.blocks.len() {
            outline.find_loop(body, header);
        }
        if outline.is_irreducible {
            let mut every_local = BitSet::new(body.code.max_locals.into());
            (0..body.code.max_locals.into()).for_each(|slot| _ = every_local.insert(slot));
            for (index, block) in outline.blocks.iter_mut().enumerate() {
                let ways_in = block.predecessors.len() + usize::from(index == outline.entry);
                block.assigned_in_loop = (ways_in > 1).then(|| every_local.clone());
            }
        }
        outline
    }

    fn rank_blocks(&mut self) {
        let mut seen = BitSet::new(self.blocks.len());
        let mut next_rank = self.blocks.len() as u32;
        let mut work = SmallVec::<[(usize, bool); 16]>::from_slice(&[(self.entry, false)]);
        while let Some((block, is_finished)) = work.pop() {
            if is_finished {
                next_rank -= 1;
                self.blocks[block].rank = next_rank;
            } else if seen.insert(block) {
                work.push((block, true));
                for &target in self.flow.successors(block).iter().chain(self.flow.handlers(block)) {
                    self.blocks[target as usize].predecessors.push(block as u32);
                    work.push((target as usize, false));
                }
            }
        }
    }

    /// Walks backwards from the back edges to `header`, if it has any.
    fn find_loop(&mut self, body: &MethodBody, header: usize) {
        let is_inside = |blocks: &[BlockOutline], block: u32| blocks[block as usize].rank >= blocks[header].rank;
        let mut work = self.blocks[header].predecessors.clone();
        work.retain(|block| is_inside(&self.blocks, *block));
        if work.is_empty() {
            return;
        }
        work.push(header as u32);
        let (mut members, mut assigned) = (BitSet::new(self.blocks.len()), BitSet::new(body.code.max_locals.into()));
        while let Some(block) = work.pop() {
            // Only a second way into the loop leads to a block before its header.
            self.is_irreducible |= !is_inside(&self.blocks, block);
            if !is_inside(&self.blocks, block) || !members.insert(block as usize) {
                continue;
            }
            self.blocks[block as usize].is_in_loop = true;
            let range = self.flow.blocks()[block as usize];
            for (_, instruction) in body.code.instructions_in(range.start, range.end) {
                if let Instruction::Store(_, slot) | Instruction::Increment(slot, _) = instruction {
                    assigned.insert(slot.into());
                }
            }
            if block as usize != header {
                work.extend_from_slice(&self.blocks[block as usize].predecessors);
            }
        }
        self.blocks[header].assigned_in_loop = Some(assigned);
    }
}
