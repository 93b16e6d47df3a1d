//! Verification by type inference (JVMS 4.10.2), for classes without a usable StackMapTable.
//!
//! As on HotSpot, a subroutine is checked once for all its callers. After it returns, a local has the subroutine's
//! type if the subroutine used it, and the caller's otherwise.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::checker::Checker;
use super::fault::{Fault, Verdict, require};
use super::types::{Type, Types};
use super::{ClassHierarchy, constraints};
use crate::coverage::Coverage;
use crate::graph::{Graph, Worklist};
use crate::saved_frames::{Cursor, Saved, SavedFrames};
use crate::{Instruction, Member, MethodBody, SubroutineError, subroutines};

/// Bounds the bytes that a hostile nest of subroutines can have copied and compared.
const ACTIVE_BYTES_LIMIT: usize = 1 << 26;

/// A subroutine that has been entered.
#[derive(Clone, PartialEq)]
struct Active {
    entry: u32,
    /// In ascending order.
    used_locals: SmallVec<[u16; 8]>,
}

impl Active {
    /// Returns whether this is the first use.
    fn note_use(&mut self, slot: u16) -> bool {
        self.used_locals.binary_search(&slot).map_err(|position| self.used_locals.insert(position, slot)).is_err()
    }
}

/// What is known on entry to a block.
#[derive(Clone)]
struct Entry {
    saved: Saved,
    stack_slots: u16,
    is_this_uninitialized: bool,
    active: Vec<Active>,
}

#[derive(Default)]
struct Subroutine {
    /// The blocks that end in a `jsr` to it, with the frame before that once it is reached.
    callers: Vec<(usize, Option<Saved>)>,
    /// The positions of the callers that have been visited since the `ret` last was.
    waiting: Vec<usize>,
    /// The block that ends in its one `ret`, and the state there.
    exit: Option<(usize, Entry)>,
}

struct Inference<'t, 'a, H: ClassHierarchy> {
    checker: Checker<'t, 'a, H>,
    graph: &'t Graph,
    coverage: &'t Coverage,
    frames: SavedFrames<Type>,
    cursor: Cursor<Type>,
    entries: Vec<Option<Entry>>,
    pending: Worklist,
    /// By the bci of their entries.
    subroutines: FxHashMap<u32, Subroutine>,
    /// Those that the current instruction is in, the innermost last.
    active: Vec<Active>,
    active_bytes: usize,
}

pub(super) fn verify<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    method: &Member,
    body: MethodBody<'a>,
) -> Verdict<H::Error> {
    let code = body.code;
    let boundaries = constraints::boundaries(code)?;
    constraints::check_instructions(types, code, &boundaries)?;
    require!(code.max_stack > 0 || code.handlers().len() == 0, "Operand stack overflow");
    constraints::check_handlers(types, code, &boundaries)?;
    let graph = &Graph::of(code);
    let mut subroutines = FxHashMap::<u32, Subroutine>::default();
    for (index, block) in graph.blocks.iter().enumerate() {
        if let (Instruction::Jsr(entry), _) = code.decode(block.last) {
            subroutines.entry(entry).or_default().callers.push((index, None));
        }
    }
    let has_subroutines = !subroutines.is_empty();
    let (checker, cursor) = Checker::new(types, method, &body, boundaries);
    let mut inference = Inference {
        checker,
        graph,
        coverage: &Coverage::of(code),
        frames: SavedFrames::new(code, Type::TOP),
        cursor,
        entries: vec![None; graph.blocks.len()],
        pending: Worklist::new(graph.blocks.len()),
        subroutines,
        active: Vec::new(),
        active_bytes: 0,
    };
    inference.run().map_err(|fault| fault.at(inference.checker.bci))?;
    if has_subroutines {
        subroutines::check_inlining(&body).map_err(|error| Fault::rejected(error).at(error.bci()))?;
    }
    Ok(())
}

impl<H: ClassHierarchy> Inference<'_, '_, H> {
    fn run(&mut self) -> Verdict<H::Error> {
        self.flow_to(0)?;
        while let Some(block) = self.pending.take() {
            let entry = self.entries[block].as_ref().expect("a pending block has a frame");
            self.frames.load(entry.saved, &mut self.cursor);
            self.checker.resume(entry.stack_slots, entry.is_this_uninitialized);
            self.active.clone_from(&entry.active);
            self.run_block(block)?;
        }
        Ok(())
    }

    fn run_block(&mut self, index: usize) -> Verdict<H::Error> {
        let (graph, block) = (self.graph, self.graph.blocks[index]);
        let is_covered = !graph.handlers(index).is_empty();
        let (mut has_news, mut falls_through) = (true, true);
        for (bci, instruction) in self.checker.code.instructions_in(block.start, block.end) {
            self.checker.bci = bci;
            if is_covered && has_news {
                self.flow_to_handlers()?;
            }
            match instruction {
                Instruction::Jsr(entry) => self.call(index, entry)?,
                Instruction::Ret(slot) => return self.return_(index, slot),
                _ => {}
            }
            self.checker.step(&mut self.cursor, &instruction)?;
            has_news = matches!(instruction, Instruction::Store(..));
            if !self.active.is_empty() {
                has_news |= self.note_uses(&instruction);
            }
            if is_covered && self.checker.has_constructed() {
                self.flow_to_handlers()?;
            }
            falls_through = instruction.falls_through();
        }
        require!(!falls_through || index + 1 < graph.blocks.len(), "Falling off the end of the code");
        graph.successors(index).iter().try_for_each(|&next| self.flow_to(next as usize))
    }

    /// Returns whether a subroutine has used a local for the first time.
    fn note_uses(&mut self, instruction: &Instruction) -> bool {
        let slots = match *instruction {
            Instruction::Load(kind, slot) | Instruction::Store(kind, slot) => slot..slot + kind.slots() as u16,
            Instruction::Increment(slot, _) | Instruction::Ret(slot) => slot..slot + 1,
            _ => 0..0,
        };
        let mut is_new = false;
        for slot in slots.chain(self.checker.constructed_locals().iter().copied()) {
            self.active.iter_mut().for_each(|active| is_new |= active.note_use(slot));
        }
        is_new
    }

    fn call(&mut self, block: usize, entry: u32) -> Verdict<H::Error> {
        require!(self.active.iter().all(|active| active.entry != entry), "Recursive call to jsr entry");
        let subroutine = self.subroutines.get_mut(&entry).expect("every jsr is listed");
        let position = subroutine.callers.partition_point(|&(caller, _)| caller < block);
        subroutine.callers[position].1 = Some(self.frames.save(&mut self.cursor));
        subroutine.waiting.push(position);
        subroutine.exit.as_ref().inspect(|(exit, _)| self.pending.add(*exit));
        self.spoil_new_objects()?;
        self.active.push(Active { entry, used_locals: SmallVec::new() });
        Ok(())
    }

    /// No uninitialised object passes into or out of a subroutine.
    fn spoil_new_objects(&mut self) -> Verdict<H::Error> {
        self.checker.replace(&mut self.cursor, |value| matches!(value, Type::Uninitialized(_)), Type::Spoiled);
        self.flow_to_handlers()
    }

    fn return_(&mut self, block: usize, slot: u16) -> Verdict<H::Error> {
        let Type::ReturnAddress(entry) = self.cursor.locals[usize::from(slot)] else {
            return Err(Fault::rejected(format_args!("Register {slot} does not contain return address")));
        };
        self.spoil_new_objects()?;
        self.active.iter_mut().for_each(|active| _ = active.note_use(slot));
        let depth = self.active.iter().rposition(|active| active.entry == entry);
        let depth = depth.ok_or_else(|| Fault::rejected("Illegal return from subroutine"))?;
        let exit = self.frames.save(&mut self.cursor);
        let state = self.entry(exit, self.checker.stack_slots());
        let used = self.active.drain(depth..).next().expect("it was found there").used_locals;
        let subroutine = self.subroutines.get_mut(&entry).expect("every jsr is listed");
        let mut positions = std::mem::take(&mut subroutine.waiting);
        let is_unchanged = subroutine.exit.as_ref().is_some_and(|(known_block, known)| {
            (*known_block, known.is_this_uninitialized, &known.active)
                == (block, state.is_this_uninitialized, &state.active)
                && self.frames.are_equal(known.saved, exit)
        });
        if !is_unchanged {
            let earlier = subroutine.exit.replace((block, state));
            require!(earlier.is_none_or(|(earlier, _)| earlier == block), "Multiple returns to single jsr");
            positions = (0..subroutine.callers.len()).collect();
        }
        let callers: Vec<_> = positions.into_iter().map(|position| subroutine.callers[position]).collect();
        for (caller, before) in callers {
            require!(caller + 1 < self.graph.blocks.len(), "Falling off the end of the code");
            let Some(before) = before else { continue };
            self.frames.load(Saved { locals: before.locals, ..exit }, &mut self.cursor);
            for (index, slot) in used.iter().map(|&slot| usize::from(slot)).enumerate() {
                self.cursor.set_local(slot, self.frames.local(exit, slot));
                let follows_unused = slot > 0 && (index == 0 || usize::from(used[index - 1]) != slot - 1);
                if follows_unused && self.cursor.locals[slot - 1].kind().is_wide() {
                    self.cursor.set_local(slot - 1, Type::TOP);
                }
            }
            self.flow_to(caller + 1)?;
        }
        Ok(())
    }

    fn flow_to_handlers(&mut self) -> Verdict<H::Error> {
        self.coverage.at(self.checker.bci).try_for_each(|row| {
            let caught = Type::Object(constraints::caught_type(self.checker.types, row.catch_type));
            let saved = self.frames.save_throwing(&mut self.cursor, caught);
            self.merge(self.graph.block_at(row.handler), saved, 1)
        })
    }

    fn flow_to(&mut self, block: usize) -> Verdict<H::Error> {
        let saved = self.frames.save(&mut self.cursor);
        self.merge(block, saved, self.checker.stack_slots())
    }

    fn entry(&self, saved: Saved, stack_slots: u16) -> Entry {
        let (is_this_uninitialized, active) = (self.checker.is_this_uninitialized, self.active.clone());
        Entry { saved, stack_slots, is_this_uninitialized, active }
    }

    fn merge(&mut self, block: usize, new: Saved, stack_slots: u16) -> Verdict<H::Error> {
        self.active_bytes += self.active.iter().map(|it| size_of::<Active>() + 2 * it.used_locals.len()).sum::<usize>();
        require!(self.active_bytes <= ACTIVE_BYTES_LIMIT, "{}", SubroutineError::TooLarge);
        let is_this_uninitialized = self.checker.is_this_uninitialized;
        let Some(entry) = &mut self.entries[block] else {
            self.entries[block] = Some(self.entry(new, stack_slots));
            self.pending.add(block);
            return Ok(());
        };
        let (known, types) = (entry.saved, &mut *self.checker.types);
        require!(entry.stack_slots == stack_slots, "Inconsistent stack height {stack_slots} != {}", entry.stack_slots);
        require!(known.height == new.height, "Mismatched stack types");
        let (mut is_stack_changing, mut are_locals_changing) = (false, false);
        entry.saved.stack = self.frames.stack.join(known.stack, new.stack, &mut |known, new| {
            let merged = types.merge(known, new, &mut is_stack_changing)?;
            require!(merged != Type::TOP, "Mismatched stack types");
            Ok(merged)
        })?;
        let mut merge_local = |known, new| types.merge(known, new, &mut are_locals_changing);
        entry.saved.locals = self.frames.locals.join(known.locals, new.locals, &mut merge_local)?;
        let has_changed = entry.saved != known || (is_this_uninitialized && !entry.is_this_uninitialized);
        entry.is_this_uninitialized |= is_this_uninitialized;
        if merge_active(&mut entry.active, &self.active) || has_changed {
            self.pending.add(block);
        }
        Ok(())
    }
}

/// Keeps the subroutines that both paths are in, with the locals that either used. Returns whether `known` changed.
fn merge_active(known: &mut Vec<Active>, mut new: &[Active]) -> bool {
    let mut has_changed = false;
    known.retain_mut(|known| {
        let position = new.iter().position(|new| new.entry == known.entry);
        has_changed |= position.is_none();
        if let Some(position) = position {
            new[position].used_locals.iter().for_each(|&slot| has_changed |= known.note_use(slot));
            new = &new[position + 1..];
        }
        position.is_some()
    });
    has_changed
}
