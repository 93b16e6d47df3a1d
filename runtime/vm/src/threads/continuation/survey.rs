//! Finding the frames of the running continuation, and cutting a deep stack into pieces that are thawed one by one.

use std::ops::{ControlFlow, Range};

use rjvm_heap::{ObjectRef, Slot};
use smallvec::SmallVec;

use super::Pinned;
use crate::compiled::CompiledFrame;
use crate::interpreter::Frame;
use crate::stack::{self, Link, RUNTIME_CALL_TAG};
use crate::threads::Thread;

pub(super) const WORD: usize = size_of::<u64>();

/// In compiled frames.
const PIECE_DEPTH: usize = 6;
/// A thread that goes up and down between its stops soon has all the frames that it needs in one piece.
const MAX_CUTS_IGNORED: usize = 2;

/// The frames' references by position in the code, as a bit for each word of a frame. Decoding them takes far longer.
pub(in crate::threads) struct ReferenceMasks([Mask; Self::SIZE]);

#[derive(Clone, Copy, Default)]
struct Mask {
    /// Code and interpreter instructions lie below 4 GiB.
    position: u32,
    keeper: Option<ObjectRef>,
    bits: u64,
}

impl Thread {
    /// Before the memory of any code or body is used again.
    pub(crate) fn forget_code_positions(&mut self) {
        self.frozen_masks = None;
    }
}

impl ReferenceMasks {
    const SIZE: usize = 512;

    /// Visits the references of a frame whose word `index` is at `base + index * step`. It returns the frame's keeper,
    /// as `decode` does.
    #[inline(always)]
    fn for_each(
        &mut self,
        position: usize,
        (base, step): (usize, isize),
        decode: impl Fn(&mut dyn FnMut(Slot)) -> Option<ObjectRef>,
        mut visit: impl FnMut(usize),
    ) -> Option<ObjectRef> {
        let cached = &mut self.0[(position ^ position >> 9) % Self::SIZE];
        if cached.position != position as u32 {
            let mut mask = Some(0);
            let keeper = decode(&mut |slot| {
                let bit = 1u64.checked_shl((slot.address().abs_diff(base) / WORD) as u32);
                mask = mask.zip(bit).map(|(mask, bit)| mask | bit);
            });
            let Some(bits) = mask else { return decode(&mut |slot| visit(slot.address())) };
            *cached = Mask { position: position as u32, keeper, bits };
        }
        let mut mask = cached.bits;
        while mask != 0 {
            visit(base.wrapping_add_signed(mask.trailing_zeros() as isize * step));
            mask &= mask - 1;
        }
        cached.keeper
    }
}

/// Where a piece begins.
#[derive(Clone, Copy)]
struct Cut {
    stack_pointer: usize,
    anchor: usize,
    interpreter_top: Option<Frame>,
    first_slot: usize,
    first_keeper: usize,
}

/// Frames that are frozen and thawed together.
pub(super) struct Piece<'a> {
    /// Unless it is the oldest, its last two words are also the next piece's first: a frame pointer and a return address.
    pub machine: Range<usize>,
    pub interpreted: Range<usize>,
    pub anchor: usize,
    pub interpreter_top: Option<Frame>,
    pub slots: &'a [Slot],
    /// Of the frames' code and classes.
    pub keepers: &'a [ObjectRef],
    pub is_oldest: bool,
}

/// Where the frames of the running continuation lie. A collection does not change it.
#[derive(Default)]
pub(super) struct Survey {
    /// Newest first. The last is at the mount.
    cuts: SmallVec<[Cut; MAX_CUTS_IGNORED + 2]>,
    slots: SmallVec<[Slot; 64]>,
    keepers: SmallVec<[ObjectRef; 32]>,
}

impl Survey {
    pub(super) fn take(&mut self, thread: &mut Thread, stack_pointer: usize) -> Result<(), Pinned> {
        let Self { cuts, slots, keepers } = self;
        let (anchor, interpreter_top) = (thread.anchor, thread.interpreter.top());
        cuts.push(Cut { stack_pointer, anchor, interpreter_top, first_slot: 0, first_keeper: 0 });
        let mount = thread.innermost_mount().expect("a continuation is running");
        let masks = thread
            .frozen_masks
            .get_or_insert_with(|| Box::new(ReferenceMasks([Mask::default(); ReferenceMasks::SIZE])));
        let mut depth = 0;
        let walked = stack::walk_links(anchor, interpreter_top, |link| {
            let keeper = match link {
                Link::Interpreted(frame) => masks.for_each(
                    frame.position_key(),
                    (frame.address(), WORD as isize),
                    |visit| {
                        frame.for_each_slot(visit);
                        frame.body().pool.keeper().map(|keeper| keeper.object())
                    },
                    |address| slots.push(Slot::from_address(address)),
                ),
                Link::Compiled { frame_pointer, return_address, callee, interpreter_top } => {
                    if depth == PIECE_DEPTH {
                        let anchor = callee | RUNTIME_CALL_TAG;
                        cuts.push(Cut {
                            stack_pointer: callee,
                            anchor,
                            interpreter_top,
                            first_slot: slots.len(),
                            first_keeper: keepers.len(),
                        });
                        depth = 0;
                    }
                    depth += 1;
                    masks.for_each(
                        return_address,
                        (frame_pointer, -(WORD as isize)),
                        |visit| {
                            // SAFETY: the walk has found the frame.
                            let frame = unsafe { CompiledFrame::at(frame_pointer, return_address) };
                            frame.for_each_slot(visit);
                            Some(frame.keeper().object())
                        },
                        |address| slots.push(Slot::from_address(address)),
                    )
                }
                Link::Replaced(frame) => frame.body().pool.keeper().map(|keeper| keeper.object()),
                // That of `wait0`, which holds no references. Any other has an entry above it.
                Link::Native(_) => None,
                Link::Entry => return ControlFlow::Break(Err(Pinned::Native)),
                Link::Mount(_) => return ControlFlow::Break(Ok(())),
            };
            if let Some(keeper) = keeper {
                keepers.push(keeper);
            }
            ControlFlow::Continue(())
        });
        if cuts.len() <= 1 + MAX_CUTS_IGNORED {
            cuts.truncate(1);
        }
        let (stack_pointer, interpreter_top) = (mount.address(), mount.interpreter_base);
        cuts.push(Cut {
            stack_pointer,
            anchor: 0,
            interpreter_top,
            first_slot: slots.len(),
            first_keeper: keepers.len(),
        });
        walked.break_value().expect("the mount is on the stack")
    }

    pub(super) fn piece_count(&self) -> usize {
        self.cuts.len() - 1
    }

    /// Counting from the newest.
    #[inline]
    pub(super) fn piece(&self, thread: &Thread, index: usize) -> Piece<'_> {
        let (newer, older, is_oldest) = (self.cuts[index], self.cuts[index + 1], index + 1 == self.piece_count());
        Piece {
            machine: newer.stack_pointer..older.stack_pointer + if is_oldest { 0 } else { 2 * WORD },
            interpreted: thread.interpreter.end_of(older.interpreter_top)
                ..thread.interpreter.end_of(newer.interpreter_top),
            anchor: newer.anchor,
            interpreter_top: newer.interpreter_top,
            slots: &self.slots[newer.first_slot..older.first_slot],
            keepers: &self.keepers[newer.first_keeper..older.first_keeper],
            is_oldest,
        }
    }
}
