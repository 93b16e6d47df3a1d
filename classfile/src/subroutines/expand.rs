//! Decides which copies of each instruction the inlined code needs, and how they link up.
//!
//! A subroutine may leave by a branch or an exception instead of `ret`. So an instruction belongs to the outermost
//! activation that can reach it without a call, and going there ends the activations inside that one.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::addresses::{Addresses, Value};
use super::{Activation, Role, SubroutineError};
use crate::effects::{self, Domain};
use crate::saved_frames::{Cursor, SavedFrames};
use crate::{BitSet, Code, ConstantPool, Frame, Instruction, Kind};

/// Bounds the time that a hostile nest of subroutines can take.
const WORK_LIMIT: usize = 1 << 26;
/// Each copy takes at least a byte.
const COPY_LIMIT: usize = u16::MAX as usize;

/// One copy of the instruction at `bci`. Copies are laid out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub activation: Activation,
    pub bci: u32,
}

#[derive(Debug)]
pub(super) struct Links {
    pub role: Role,
    pub next: Option<Place>,
    /// In the order of `Code::targets`; for a `ret`, its return point.
    pub targets: Vec<Place>,
    /// Each covering row of the exception table, and its handler.
    pub handlers: Vec<(usize, Place)>,
}

#[derive(Clone, Copy)]
struct Call {
    caller: Activation,
    entry: u32,
    return_bci: u32,
}

struct Expander<'a> {
    code: Code<'a>,
    /// Indexed by activation.
    calls: Vec<Call>,
    /// For each entry, the instructions that it reaches if every call returns.
    extents: FxHashMap<u32, BitSet>,
    work: usize,
}

/// In valid code every path to a `ret` leaves the same address in its local, so the first path that is found tells.
pub(super) fn expand(pool: ConstantPool, code: Code) -> Result<BTreeMap<Place, Links>, SubroutineError> {
    let calls = vec![Call { caller: 0, entry: 0, return_bci: 0 }];
    let mut expander = Expander { code, calls, extents: FxHashMap::default(), work: 0 };
    expander.measure(0)?;
    let mut copies = BTreeMap::new();
    let mut frames = SavedFrames::new(code, Addresses::TOP);
    let mut cursor = Cursor::new(Frame { locals: vec![Addresses::TOP; code.max_locals.into()], stack: Vec::new() });
    let mut pending = vec![(Place { activation: 0, bci: 0 }, frames.save(&mut cursor))];
    let mut covered = 0;
    while let Some((place, before)) = pending.pop() {
        if copies.contains_key(&place) {
            continue;
        }
        frames.load(before, &mut cursor);
        let (instruction, next) = expander.decode(place.bci)?;
        let links = expander.link(place, instruction, next, &cursor.locals)?;
        covered += links.handlers.len();
        if copies.len() == COPY_LIMIT || covered > 64 * COPY_LIMIT {
            return Err(SubroutineError::TooLarge);
        }
        let thrown = Value::Other(Kind::Reference);
        pending.extend(links.handlers.iter().map(|&(_, place)| (place, frames.save_throwing(&mut cursor, thrown))));
        if let Role::Call(activation) = links.role {
            cursor.push(Value::ReturnAddress(activation));
        } else {
            effects::execute(&mut Addresses, &mut cursor.frame, &instruction, pool)?;
            cursor.note(&instruction);
        }
        let after = frames.save(&mut cursor);
        pending.extend(links.next.iter().chain(&links.targets).map(|&place| (place, after)));
        copies.insert(place, links);
    }
    Ok(copies)
}

impl<'a> Expander<'a> {
    fn spend(&mut self, work: usize) -> Result<(), SubroutineError> {
        self.work += work;
        if self.work > WORK_LIMIT { Err(SubroutineError::TooLarge) } else { Ok(()) }
    }

    fn decode(&self, bci: u32) -> Result<(Instruction, u32), SubroutineError> {
        self.code.try_decode(bci).ok_or(SubroutineError::Malformed { bci })
    }

    fn measure(&mut self, entry: u32) -> Result<(), SubroutineError> {
        if self.extents.contains_key(&entry) {
            return Ok(());
        }
        let length = self.code.bytecode.len();
        let mut extent = BitSet::new(length);
        let mut pending = vec![entry];
        self.spend(length / 8)?;
        while let Some(bci) = pending.pop() {
            if bci as usize >= length || !extent.insert(bci as usize) {
                continue;
            }
            let (instruction, next) = self.decode(bci)?;
            self.spend((next - bci) as usize + self.code.handlers().len())?;
            pending.extend(self.code.handlers().filter(|row| row.covers(bci)).map(|row| row.handler));
            if let Instruction::Jsr(_) = instruction {
                pending.push(next);
            } else {
                pending.extend(self.code.targets(instruction).chain(instruction.falls_through().then_some(next)));
            }
        }
        self.extents.insert(entry, extent);
        Ok(())
    }

    /// `activation` and those that it is nested in, from the innermost.
    fn chain(&self, activation: Activation) -> impl Iterator<Item = (Activation, Call)> + Clone {
        let caller = |&inner: &Activation| (inner != 0).then(|| self.calls[inner as usize].caller);
        std::iter::successors(Some(activation), caller).map(|activation| (activation, self.calls[activation as usize]))
    }

    /// The copy of `bci` that control reaches from `from`.
    fn place(&mut self, from: Place, bci: u32) -> Result<Place, SubroutineError> {
        self.spend(self.chain(from.activation).count())?;
        let owners = self.chain(from.activation).filter(|(_, call)| self.extents[&call.entry].contains(bci as usize));
        let (activation, _) = owners.last().ok_or(SubroutineError::FallsOffEnd { bci: from.bci })?;
        Ok(Place { activation, bci })
    }

    fn link(
        &mut self,
        place: Place,
        instruction: Instruction,
        next: u32,
        locals: &[Value],
    ) -> Result<Links, SubroutineError> {
        let mut links = Links { role: Role::Copy, next: None, targets: Vec::new(), handlers: Vec::new() };
        self.spend(self.code.handlers().len())?;
        for (index, row) in self.code.handlers().enumerate().filter(|(_, row)| row.covers(place.bci)) {
            links.handlers.push((index, self.place(place, row.handler)?));
        }
        match instruction {
            Instruction::Jsr(entry) => {
                if self.chain(place.activation).any(|(activation, call)| activation != 0 && call.entry == entry) {
                    return Err(SubroutineError::Recursive { bci: place.bci });
                }
                self.measure(entry)?;
                let activation = self.calls.len() as Activation;
                self.calls.push(Call { caller: place.activation, entry, return_bci: next });
                links.role = Role::Call(activation);
                links.targets.push(self.place(Place { activation, ..place }, entry)?);
            }
            Instruction::Ret(slot) => {
                let is_held = |activation| locals.get(usize::from(slot)) == Some(&Value::ReturnAddress(activation));
                let returning = self.chain(place.activation).find(|&(activation, _)| is_held(activation));
                let (from, call) = returning.ok_or(SubroutineError::StrayReturn { bci: place.bci })?;
                links.role = Role::Return { slot, from };
                links.targets.push(self.place(Place { activation: call.caller, ..place }, call.return_bci)?);
            }
            _ => {
                for target in self.code.targets(instruction) {
                    links.targets.push(self.place(place, target)?);
                }
                links.next = instruction.falls_through().then(|| self.place(place, next)).transpose()?;
            }
        }
        Ok(links)
    }
}
