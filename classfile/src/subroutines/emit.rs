//! Lays out the copies of a method's instructions as a new Code attribute.

use std::collections::BTreeMap;

use super::expand::{Links, Place};
use super::{Inlined, Origin, SubroutineError};
use crate::decode::{opcode, switch_operands};
use crate::pool::tag;
use crate::{BitSet, Code, ConstantPool, Instruction, Switch};

/// Where a copy lies in the new code. A `goto` to its successor may follow `end`.
#[derive(Clone, Copy, Default, PartialEq)]
struct Span {
    start: u32,
    end: u32,
}

struct Emitter<'a> {
    code: Code<'a>,
    copies: Vec<(Place, &'a Links)>,
    /// By copy. While a pass runs, those ahead of it are still from the pass before.
    spans: Vec<Span>,
    /// The copies whose branches need 32 bits.
    far: BitSet,
    out: Vec<u8>,
}

pub(super) fn emit(
    pool: ConstantPool,
    code: Code,
    copies: &BTreeMap<Place, Links>,
) -> Result<Inlined, SubroutineError> {
    let (spans, far) = (vec![Span::default(); copies.len()], BitSet::new(copies.len()));
    let copies = copies.iter().map(|(&place, links)| (place, links)).collect();
    let mut emitter = Emitter { code, copies, spans, far, out: Vec::new() };
    // Branches only ever widen, so this settles. The last pass has then seen final addresses.
    loop {
        let before = emitter.spans.clone();
        emitter.write_bytecode()?;
        if !emitter.widen_branches() && emitter.spans == before {
            break;
        }
    }
    let mut attribute = Vec::new();
    put_u16s(&mut attribute, [code.max_stack, code.max_locals, 0, emitter.out.len() as u16]);
    attribute.extend_from_slice(&emitter.out);
    put_table(&mut attribute, &emitter.handlers())?;
    let lines = emitter.lines(pool);
    let is_name = |&index: &u16| pool.tag(index) == tag::UTF8 && pool.utf8(index) == b"LineNumberTable";
    match (1..pool.len() as u16).find(is_name) {
        Some(name) => {
            put_u16s(&mut attribute, [1, name]);
            attribute.extend((2 + 4 * lines.len() as u32).to_be_bytes());
            put_table(&mut attribute, &lines)?;
        }
        None => put_u16s(&mut attribute, [0]),
    }
    let origin = |((place, links), span): (&(Place, &Links), &Span)| Origin {
        new_bci: span.start,
        old_bci: place.bci,
        role: links.role,
    };
    Ok(Inlined { attribute, origins: emitter.copies.iter().zip(&emitter.spans).map(origin).collect() })
}

fn put_u16s(out: &mut Vec<u8>, values: impl IntoIterator<Item = u16>) {
    out.extend(values.into_iter().flat_map(u16::to_be_bytes));
}

fn put_table<const N: usize>(out: &mut Vec<u8>, rows: &[[u16; N]]) -> Result<(), SubroutineError> {
    put_u16s(out, [u16::try_from(rows.len()).map_err(|_| SubroutineError::TooLarge)?]);
    put_u16s(out, rows.iter().flatten().copied());
    Ok(())
}

impl Emitter<'_> {
    fn address(&self, place: Place) -> u32 {
        self.spans[self.copies.partition_point(|&(other, _)| other < place)].start
    }

    fn here(&self) -> u32 {
        self.out.len() as u32
    }

    /// The successor of a copy, if it is not the next one laid out.
    fn detached_next(&self, index: usize) -> Option<Place> {
        self.copies[index].1.next.filter(|&next| self.copies.get(index + 1).is_none_or(|&(place, _)| place != next))
    }

    fn write_bytecode(&mut self) -> Result<(), SubroutineError> {
        self.out.clear();
        for index in 0..self.copies.len() {
            let ((place, links), is_far) = (self.copies[index], self.far.contains(index));
            let (instruction, next) = self.code.decode(place.bci);
            let bytes = &self.code.bytecode[place.bci as usize..next as usize];
            self.spans[index].start = self.here();
            match (instruction, links.targets.first()) {
                (Instruction::Switch(bci), _) => self.write_switch(bytes[0], self.code.switch(bci), &links.targets),
                (_, None) => self.out.extend_from_slice(bytes),
                (Instruction::Jsr(_), Some(&target)) => {
                    self.out.push(opcode::ACONST_NULL);
                    self.write_branch(opcode::GOTO, target, is_far);
                }
                (Instruction::Goto(_) | Instruction::Ret(_), Some(&target)) => {
                    self.write_branch(opcode::GOTO, target, is_far);
                }
                (_, Some(&target)) => self.write_branch(bytes[0], target, is_far),
            }
            self.spans[index].end = self.here();
            if let Some(next) = self.detached_next(index) {
                self.write_branch(opcode::GOTO, next, is_far);
            }
            if self.out.len() > u16::MAX.into() {
                return Err(SubroutineError::TooLarge);
            }
        }
        Ok(())
    }

    fn write_branch(&mut self, op: u8, target: Place, is_far: bool) {
        if is_far && op != opcode::GOTO {
            // Conditions come in pairs of opposites; the opposite one skips the `goto_w`.
            let opposite = if op < opcode::GOTO { ((op - 1) ^ 1) + 1 } else { op ^ 1 };
            self.out.extend([opposite, 0, 8]);
        }
        let offset = self.address(target).wrapping_sub(self.here()).to_be_bytes();
        self.out.push(if is_far { opcode::GOTO_W } else { op });
        self.out.extend_from_slice(if is_far { &offset } else { &offset[2..] });
    }

    fn write_switch(&mut self, op: u8, switch: Switch, targets: &[Place]) {
        let bci = self.here();
        let operands = switch_operands(bci);
        self.out.push(op);
        self.out.resize(operands, 0);
        self.out.extend_from_slice(switch.operands);
        let positions = std::iter::once(0).chain((0..switch.len()).map(|case| switch.target_position(case)));
        for (position, &target) in positions.zip(targets) {
            let offset = self.address(target).wrapping_sub(bci);
            self.out[operands + position..][..4].copy_from_slice(&offset.to_be_bytes());
        }
    }

    /// Marks the copies whose branches are out of reach, or nearly so. Returns whether there were new ones.
    fn widen_branches(&mut self) -> bool {
        const REACH: u32 = i16::MAX as u32 - 16;
        let mut widened = false;
        for index in 0..self.copies.len() {
            let mut targets = self.copies[index].1.targets.iter().copied().chain(self.detached_next(index));
            if targets.any(|target| self.address(target).abs_diff(self.spans[index].start) > REACH) {
                widened |= self.far.insert(index);
            }
        }
        widened
    }

    /// A row for each unbroken run of copies that an original row covers, in the original order.
    fn handlers(&self) -> Vec<[u16; 4]> {
        let catch_types: Vec<u16> = self.code.handlers().map(|row| row.catch_type).collect();
        let mut rows = vec![Vec::<[u16; 4]>::new(); catch_types.len()];
        for ((_, links), span) in self.copies.iter().zip(&self.spans) {
            for &(original, handler) in &links.handlers {
                let row = [span.start as u16, span.end as u16, self.address(handler) as u16, catch_types[original]];
                match rows[original].last_mut() {
                    Some(last) if last[1] == row[0] && last[2] == row[2] => last[1] = row[1],
                    _ => rows[original].push(row),
                }
            }
        }
        rows.concat()
    }

    fn lines(&self, pool: ConstantPool) -> Vec<[u16; 2]> {
        let mut original: Vec<_> = self.code.line_numbers(pool).collect();
        original.sort_by_key(|&(start, _)| start);
        let mut rows: Vec<[u16; 2]> = Vec::new();
        for ((place, _), span) in self.copies.iter().zip(&self.spans) {
            let before = &original[..original.partition_point(|&(start, _)| start <= place.bci)];
            if let Some(&(_, line)) = before.last().filter(|(_, line)| rows.last().is_none_or(|row| row[1] != *line)) {
                rows.push([span.start as u16, line]);
            }
        }
        rows
    }
}
