//! Infers the frame at each block of code without subroutines, in a domain where unequal values join to `Top`.

use std::convert::Infallible;

use crate::effects::{self, Domain, Made};
use crate::graph::{Graph, Worklist};
use crate::saved_frames::{Cursor, Saved, SavedFrames};
use crate::{Frame, Instruction, MethodBody};

/// The entry frame of each reachable block.
#[derive(Clone, Debug)]
pub(crate) struct EntryFrames<V> {
    pub frames: SavedFrames<V>,
    pub entries: Vec<Option<Saved>>,
}

/// `after_step` sees the frame after each instruction, and may change the value that it pushed.
pub(crate) fn infer<'a, D: Domain<'a, Value: PartialEq>>(
    domain: &mut D,
    body: &MethodBody<'a>,
    graph: &Graph,
    mut after_step: impl FnMut(u32, &mut Frame<D::Value>) -> Result<(), D::Error>,
) -> Result<EntryFrames<D::Value>, D::Error> {
    let reference = domain.make(Made::Null);
    let mut cursor = Cursor::new(Frame::with_arguments(domain, body, reference));
    let mut known =
        EntryFrames { frames: SavedFrames::new(body.code, D::TOP), entries: vec![None; graph.blocks.len()] };
    let mut pending = Worklist::new(graph.blocks.len());
    let entry = known.frames.save(&mut cursor);
    known.flow_to(&[0], entry, D::TOP, &mut pending);
    while let Some(index) = pending.take() {
        known.frames.load(known.entries[index].expect("a pending block has a frame"), &mut cursor);
        let mut has_new_locals = true;
        for (bci, instruction) in body.code.instructions_in(graph.blocks[index].start, graph.blocks[index].end) {
            if has_new_locals && !graph.handlers(index).is_empty() {
                let throwing = known.frames.save_throwing(&mut cursor, reference);
                known.flow_to(graph.handlers(index), throwing, D::TOP, &mut pending);
            }
            assert!(!matches!(instruction, Instruction::Jsr(_)), "subroutines must be inlined before analysis");
            has_new_locals = matches!(instruction, Instruction::Store(..));
            effects::execute(domain, &mut cursor.frame, &instruction, body.pool)?;
            after_step(bci, &mut cursor.frame)?;
            cursor.note(&instruction);
        }
        let exit = known.frames.save(&mut cursor);
        known.flow_to(graph.successors(index), exit, D::TOP, &mut pending);
    }
    Ok(known)
}

impl<V: Copy + PartialEq> EntryFrames<V> {
    fn flow_to(&mut self, targets: &[u32], new: Saved, top: V, pending: &mut Worklist) {
        let mut conflict = |_, _| Ok::<V, Infallible>(top);
        for &target in targets {
            let entry = &mut self.entries[target as usize];
            let joined = entry.map_or(new, |known| {
                let Ok(locals) = self.frames.locals.join(known.locals, new.locals, &mut conflict);
                let Ok(stack) = self.frames.stack.join(known.stack, new.stack, &mut conflict);
                Saved { locals, stack, ..known }
            });
            if entry.replace(joined) != Some(joined) {
                pending.add(target as usize);
            }
        }
    }
}
