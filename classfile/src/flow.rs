//! The control flow of a method, with the kinds of its locals and operands at the start of each block.

use crate::class::version;
use crate::dataflow::{self, EntryFrames};
use crate::frame::Kinds;
use crate::graph::Graph;
use crate::saved_frames::SavedFrames;
use crate::stack_map::StackMap;
use crate::{Block, Cursor, Frame, Kind, KindCursor, KindFrame, MethodBody};

/// The blocks and frame kinds of verified or trusted code that has no `jsr`: see
/// [`inline_subroutines`](crate::inline_subroutines). Block 0 is the entry, and may also be a branch target.
#[derive(Clone, Debug)]
pub struct Flow {
    graph: Graph,
    kinds: EntryFrames<Kind>,
}

impl Flow {
    /// Takes kinds from the StackMapTable where there is one to trust, and infers them otherwise.
    pub fn of(body: &MethodBody) -> Self {
        let graph = Graph::of(body.code);
        let kinds = declared(body, &graph).unwrap_or_else(|| {
            let Ok(inferred) = dataflow::infer(&mut Kinds, body, &graph, |_, _| Ok(()));
            inferred
        });
        Self { graph, kinds }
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

    /// The frame on entry to `block`; `None` if it is unreachable.
    pub fn entry_frame(&self, block: usize) -> Option<KindFrame> {
        let mut cursor = Cursor::new(Frame { locals: Vec::new(), stack: Vec::new() });
        self.enter(block, &mut cursor).then_some(cursor.frame)
    }

    /// Gives `cursor`, which no other `Flow` has moved, the frame on entry to `block` at the cost of what differs.
    /// Returns whether the block is reachable.
    #[inline]
    pub fn enter(&self, block: usize, cursor: &mut KindCursor) -> bool {
        self.kinds.entries[block].map(|saved| self.kinds.frames.load(saved, cursor)).is_some()
    }

    /// The frame just before the instruction at `bci`; `None` if it is unreachable.
    pub fn frame_at(&self, body: &MethodBody, bci: u32) -> Option<KindFrame> {
        let block = self.block_at(bci);
        let mut frame = self.entry_frame(block)?;
        for (_, instruction) in body.code.instructions_in(self.blocks()[block].start, bci) {
            frame.step(&instruction, body.pool);
        }
        Some(frame)
    }
}

/// `None` without a sound table that has a frame for each target. That of version 50 may have failed verification.
fn declared(body: &MethodBody, graph: &Graph) -> Option<EntryFrames<Kind>> {
    let mut table = None;
    if graph.blocks.iter().any(|block| block.is_target) {
        let is_sound = body.has_sound_frames && body.pool.major() > version::JAVA_6;
        table = Some(body.code.attributes(body.pool).find(b"StackMapTable").filter(|_| is_sound)?);
    }
    let (mut frames, mut cursor) = (SavedFrames::new(body.code, Kind::Top), Cursor::new(KindFrame::on_entry(body)));
    let map = table.map(|table| StackMap::read(&mut Kinds, table, body, &mut frames, &mut cursor)).transpose().ok()?;
    let mut entries = vec![None; graph.blocks.len()];
    for (index, block) in graph.blocks.iter().enumerate().filter(|(_, block)| block.is_reachable) {
        entries[index] = Some(match map.as_ref().filter(|_| block.is_target) {
            Some(map) => map.frame_at(block.start)?.saved,
            None => {
                if let Some(before) = index.checked_sub(1) {
                    frames.load(entries[before].expect("only the block before leads here"), &mut cursor);
                    for (_, instruction) in body.code.instructions_in(graph.blocks[before].start, block.start) {
                        cursor.step(&instruction, body.pool);
                    }
                }
                frames.save(&mut cursor)
            }
        });
    }
    Some(EntryFrames { frames, entries })
}
