//! Which locals may still be read, at any point of a method.

use std::ops::Range;

use crate::{BitSet, Flow, Instruction, MethodBody};

/// The live locals of a method, by slot. A long or double counts by its first slot only. A local that a handler reads
/// is live wherever that handler covers.
#[derive(Clone, Debug)]
pub struct Liveness {
    blocks: Vec<BlockLiveness>,
    accesses: Vec<LocalAccess>,
}

#[derive(Clone, Debug)]
struct BlockLiveness {
    end: u32,
    accesses: Range<usize>,
    on_entry: BitSet,
    on_exit: BitSet,
    in_handlers: BitSet,
}

#[derive(Clone, Copy, Debug)]
struct LocalAccess {
    bci: u32,
    slot: u16,
    is_read: bool,
}

impl Liveness {
    pub fn of(body: &MethodBody, flow: &Flow) -> Self {
        let none = BitSet::new(body.code.max_locals.into());
        let mut liveness = Self { blocks: Vec::with_capacity(flow.blocks().len()), accesses: Vec::new() };
        for block in flow.blocks() {
            let first = liveness.accesses.len();
            if block.is_reachable {
                liveness.accesses.extend(body.code.instructions_in(block.start, block.end).filter_map(local_access));
            }
            liveness.blocks.push(BlockLiveness {
                end: block.end,
                accesses: first..liveness.accesses.len(),
                on_entry: none.clone(),
                on_exit: none.clone(),
                in_handlers: none.clone(),
            });
        }
        while liveness.propagate(flow) {}
        liveness
    }

    /// One backward pass. Returns whether a loop header changed, which alone calls for another.
    fn propagate(&mut self, flow: &Flow) -> bool {
        let mut again = false;
        for index in flow.reverse_postorder().iter().rev().map(|&index| index as usize) {
            let joined = |mut live: BitSet, targets: &[u32]| {
                targets.iter().for_each(|&target| live.union_with(&self.blocks[target as usize].on_entry));
                live
            };
            let on_exit = joined(self.blocks[index].on_exit.clone(), flow.successors(index));
            let in_handlers = joined(self.blocks[index].in_handlers.clone(), flow.handlers(index));
            (self.blocks[index].on_exit, self.blocks[index].in_handlers) = (on_exit, in_handlers);
            let on_entry = self.live_in_block(index, 0);
            again |= flow.blocks()[index].is_loop_header && on_entry != self.blocks[index].on_entry;
            self.blocks[index].on_entry = on_entry;
        }
        again
    }

    /// The slots that are live at the start of a block of the [`Flow`].
    #[inline]
    pub fn live_in(&self, block: usize) -> &BitSet {
        &self.blocks[block].on_entry
    }

    /// The slots that are live just before the instruction at `bci`.
    pub fn live_at(&self, bci: u32) -> BitSet {
        self.live_in_block(self.blocks.partition_point(|block| block.end <= bci), bci)
    }

    fn live_in_block(&self, block: usize, bci: u32) -> BitSet {
        let block = &self.blocks[block];
        let mut live = block.on_exit.clone();
        for access in self.accesses[block.accesses.clone()].iter().rev().take_while(|access| access.bci >= bci) {
            if access.is_read {
                live.insert(access.slot.into());
            } else {
                live.remove(access.slot.into());
            }
        }
        live.union_with(&block.in_handlers);
        live
    }
}

fn local_access((bci, instruction): (u32, Instruction)) -> Option<LocalAccess> {
    match instruction {
        Instruction::Load(_, slot) | Instruction::Increment(slot, _) => Some(LocalAccess { bci, slot, is_read: true }),
        Instruction::Store(_, slot) => Some(LocalAccess { bci, slot, is_read: false }),
        _ => None,
    }
}
