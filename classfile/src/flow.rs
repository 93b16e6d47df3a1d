//! The control flow of a method, with the kinds of its locals and operands at the start of each block.

use crate::class::version;
use crate::frame::Kinds;
use crate::graph::Graph;
use crate::stack_map::{Item, StackMap};
use crate::{BitSet, Block, Frame, Instruction, Kind, KindFrame, MethodBody};

/// The blocks and frame kinds of verified or trusted code that has no `jsr`: see
/// [`inline_subroutines`](crate::inline_subroutines). Block 0 is the entry, and may also be a branch target.
#[derive(Clone, Debug)]
pub struct Flow {
    graph: Graph,
    frames: EntryKinds,
}

/// The entry frame of each reachable block.
#[derive(Clone, Debug)]
struct EntryKinds {
    max_locals: usize,
    max_stack: usize,
    /// Where each block's locals begin in `kinds`, and where its stack, which follows them, ends.
    spans: Vec<Option<(usize, usize)>>,
    kinds: Vec<Kind>,
}

impl Flow {
    /// Takes kinds from the StackMapTable where there is one to trust, and infers them otherwise.
    pub fn of(body: &MethodBody) -> Self {
        let graph = Graph::of(body.code);
        let frames = EntryKinds::declared(body, &graph).unwrap_or_else(|| EntryKinds::inferred(body, &graph));
        Self { graph, frames }
    }

    /// Ignores the StackMapTable: for code that was not verified and whose table may be stale.
    pub fn inferred(body: &MethodBody) -> Self {
        let graph = Graph::of(body.code);
        Self { frames: EntryKinds::inferred(body, &graph), graph }
    }

    /// All blocks in bytecode order, unreachable ones included.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.graph.blocks
    }

    /// The index of the block that holds `bci`.
    #[inline]
    pub fn block_at(&self, bci: u32) -> usize {
        self.graph.block_at(bci)
    }

    /// The distinct blocks that can follow `block` without an exception; the fall-through comes first.
    #[inline]
    pub fn successors(&self, block: usize) -> &[u32] {
        self.graph.successors(block)
    }

    /// The distinct handler blocks that cover `block`, in the order of the exception table.
    #[inline]
    pub fn handlers(&self, block: usize) -> &[u32] {
        self.graph.handlers(block)
    }

    /// The reachable blocks, each before all that it leads to except loop headers.
    #[inline]
    pub fn reverse_postorder(&self) -> &[u32] {
        self.graph.reverse_postorder()
    }

    /// The locals and stack on entry to `block`, borrowed; `None` if it is unreachable.
    #[inline]
    pub fn entry_kinds(&self, block: usize) -> Option<(&[Kind], &[Kind])> {
        self.frames.get(block)
    }

    /// The frame on entry to `block`; `None` if it is unreachable.
    pub fn entry_frame(&self, block: usize) -> Option<KindFrame> {
        let mut frame = Frame { locals: Vec::new(), stack: Vec::with_capacity(self.frames.max_stack) };
        self.load_entry_frame(block, &mut frame).then_some(frame)
    }

    /// As [`entry_frame`](Self::entry_frame), reusing `frame`'s memory. Returns whether the block is reachable.
    #[inline]
    pub fn load_entry_frame(&self, block: usize, frame: &mut KindFrame) -> bool {
        self.entry_kinds(block).map(|(locals, stack)| frame.assign(locals, stack)).is_some()
    }

    /// The frame just before the instruction at `bci`; `None` if it is unreachable.
    pub fn frame_at(&self, body: &MethodBody, bci: u32) -> Option<KindFrame> {
        let block = self.block_at(bci);
        let mut frame = self.entry_frame(block)?;
        run(&mut frame, body, self.blocks()[block].start, bci);
        Some(frame)
    }
}

fn run(frame: &mut KindFrame, body: &MethodBody, start: u32, end: u32) {
    for (_, instruction) in body.code.instructions_in(start, end) {
        frame.step(&instruction, body.pool);
    }
}

impl EntryKinds {
    fn new(body: &MethodBody, graph: &Graph) -> Self {
        let (max_locals, blocks) = (usize::from(body.code.max_locals), graph.blocks.len());
        let kinds = Vec::with_capacity(blocks * (max_locals + 1));
        Self { max_locals, max_stack: body.code.max_stack.into(), spans: vec![None; blocks], kinds }
    }

    #[inline]
    fn get(&self, block: usize) -> Option<(&[Kind], &[Kind])> {
        self.spans[block].map(|(start, end)| self.kinds[start..end].split_at(self.max_locals))
    }

    /// Joins a frame into the entry frame of `block`, and returns whether that changed.
    fn merge(&mut self, block: usize, locals: &[Kind], stack: &[Kind]) -> bool {
        let Some((start, end)) = self.spans[block] else {
            let start = self.kinds.len();
            self.kinds.extend_from_slice(locals);
            self.kinds.extend_from_slice(stack);
            self.spans[block] = Some((start, self.kinds.len()));
            return true;
        };
        let mut changed = false;
        for (known, &kind) in self.kinds[start..end].iter_mut().zip(locals.iter().chain(stack)) {
            if *known != kind && *known != Kind::Top {
                (*known, changed) = (Kind::Top, true);
            }
        }
        changed
    }

    /// `None` without a table that has a frame for each target. That of version 50 may have failed verification.
    fn declared(body: &MethodBody, graph: &Graph) -> Option<Self> {
        let mut frame = KindFrame::on_entry(body);
        let mut map = None;
        if graph.blocks.iter().any(|block| block.is_target) {
            let table = body.code.attributes(body.pool).find(b"StackMapTable");
            let table = table.filter(|_| body.pool.major() > version::JAVA_6)?;
            let kind_of = |item| Ok(if let Item::Plain(kind) = item { kind } else { Kind::Reference });
            map = Some(StackMap::read::<Kinds>(table, body, &frame, kind_of).ok()?);
        }
        let mut frames = Self::new(body, graph);
        for (index, block) in graph.blocks.iter().enumerate().filter(|(_, block)| block.is_reachable) {
            if let Some(map) = map.as_ref().filter(|_| block.is_target) {
                map.expand(map.frame_at(block.start)?, &mut frame);
            } else if index > 0 {
                run(&mut frame, body, graph.blocks[index - 1].start, block.start);
            }
            frames.merge(index, &frame.locals, &frame.stack);
        }
        Some(frames)
    }

    fn inferred(body: &MethodBody, graph: &Graph) -> Self {
        let mut frame = KindFrame::on_entry(body);
        let mut frames = Self::new(body, graph);
        let mut pending = BitSet::new(graph.blocks.len());
        frames.merge(0, &frame.locals, &frame.stack);
        pending.insert(0);
        while let Some(index) = pending.pop_first() {
            let (locals, stack) = frames.get(index).expect("a pending block has a frame");
            frame.assign(locals, stack);
            let mut flow_to = |targets: &[u32], locals: &[Kind], stack: &[Kind]| {
                for &target in targets {
                    if frames.merge(target as usize, locals, stack) {
                        pending.insert(target as usize);
                    }
                }
            };
            let mut has_new_locals = true;
            for (_, instruction) in body.code.instructions_in(graph.blocks[index].start, graph.blocks[index].end) {
                if has_new_locals {
                    flow_to(graph.handlers(index), &frame.locals, &[Kind::Reference]);
                }
                assert!(!matches!(instruction, Instruction::Jsr(_)), "subroutines must be inlined before analysis");
                has_new_locals = matches!(instruction, Instruction::Store(..));
                frame.step(&instruction, body.pool);
            }
            flow_to(graph.successors(index), &frame.locals, &frame.stack);
        }
        frames
    }
}
