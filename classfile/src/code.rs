//! The Code attribute (JVMS 4.7.3): bytecode, exception handlers and debugging tables.

use crate::reader::{i32_at, rows, u16_at};
use crate::{Attributes, ConstantPool, Instruction, Switch, decode};

/// A view of a Code attribute.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// In JVM slots, of which a long or double takes two.
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytecode: &'a [u8],
    /// The exception table, then the attributes.
    tables: &'a [u8],
}

/// A row of the exception table, covering `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub handler: u32,
    /// The pool index of the caught class, or 0 for any.
    pub catch_type: u16,
}

impl Handler {
    #[inline]
    pub fn covers(&self, bci: u32) -> bool {
        (self.start..self.end).contains(&bci)
    }
}

impl<'a> Code<'a> {
    #[inline]
    pub fn new(attribute_body: &'a [u8]) -> Self {
        let (bytecode, tables) = attribute_body[8..].split_at(i32_at(attribute_body, 4) as usize);
        Self { max_stack: u16_at(attribute_body, 0), max_locals: u16_at(attribute_body, 2), bytecode, tables }
    }

    /// The exception table, in the order of searching.
    #[inline]
    pub fn handlers(self) -> impl ExactSizeIterator<Item = Handler> + DoubleEndedIterator + Clone {
        rows::<8>(self.tables).iter().map(|row| Handler {
            start: u16_at(row, 0).into(),
            end: u16_at(row, 2).into(),
            handler: u16_at(row, 4).into(),
            catch_type: u16_at(row, 6),
        })
    }

    #[inline]
    pub fn attributes(self, pool: ConstantPool<'a>) -> Attributes<'a> {
        Attributes::new(pool, &self.tables[2 + 8 * self.handlers().len()..])
    }

    /// The rows of all attributes with this name: debugging tables may come in several parts.
    fn debug_rows<const N: usize>(self, pool: ConstantPool<'a>, name: &[u8]) -> impl Iterator<Item = &'a [u8; N]> {
        let parts = self.attributes(pool).iter().filter(move |attribute| attribute.name == name);
        parts.flat_map(|attribute| rows(attribute.body))
    }

    /// Each `(start bci, line)` of the line-number tables, in the file's order.
    pub fn line_numbers(self, pool: ConstantPool<'a>) -> impl Iterator<Item = (u32, u16)> {
        self.debug_rows::<4>(pool, b"LineNumberTable").map(|row| (u16_at(row, 0).into(), u16_at(row, 2)))
    }

    /// The source line of `bci`. Ties go as in HotSpot: the first exact match, or else the last nearest row.
    pub fn line_number(self, pool: ConstantPool<'a>, bci: u32) -> Option<u16> {
        let (mut nearest, mut found) = (0, None);
        for (start, line) in self.line_numbers(pool) {
            if start == bci {
                return Some(line);
            }
            if (nearest..bci).contains(&start) {
                (nearest, found) = (start, Some(line));
            }
        }
        found
    }

    /// The source name of a local. As in HotSpot, its range includes the end.
    pub fn local_name(self, pool: ConstantPool<'a>, slot: u16, bci: u32) -> Option<&'a [u8]> {
        let row = self.local_variables(pool).find(|row| {
            let start = u32::from(u16_at(*row, 0));
            u16_at(*row, 8) == slot && (start..=start + u32::from(u16_at(*row, 2))).contains(&bci)
        })?;
        Some(pool.utf8(u16_at(row, 4)))
    }

    pub(crate) fn local_variables(self, pool: ConstantPool<'a>) -> impl Iterator<Item = &'a [u8; 10]> {
        self.debug_rows(pool, b"LocalVariableTable")
    }

    /// Every instruction with its bci. The code must be verified or trusted.
    #[inline]
    pub fn instructions(self) -> Instructions<'a> {
        self.instructions_in(0, self.bytecode.len() as u32)
    }

    /// The instructions that begin in `start..end`.
    #[inline]
    pub fn instructions_in(self, start: u32, end: u32) -> Instructions<'a> {
        Instructions { bytecode: self.bytecode, bci: start, end }
    }

    /// The instruction at `bci`, and the bci after it. The code must be verified or trusted.
    #[inline]
    pub fn decode(self, bci: u32) -> (Instruction, u32) {
        decode::trusted(self.bytecode, bci)
    }

    /// As [`decode`](Self::decode), but `None` for an unknown, malformed or truncated instruction.
    #[inline]
    pub fn try_decode(self, bci: u32) -> Option<(Instruction, u32)> {
        decode::decode(self.bytecode, bci)
    }

    /// The cases of the [`Instruction::Switch`] at `bci`.
    pub fn switch(self, bci: u32) -> Switch<'a> {
        decode::switch(self.bytecode, bci).expect("the switch has been decoded")
    }

    /// Every target that `instruction` names, repeats included; of a switch, the default comes first.
    #[inline]
    pub fn targets(self, instruction: Instruction) -> impl Iterator<Item = u32> + use<'a> {
        let switch = if let Instruction::Switch(bci) = instruction { Some(self.switch(bci)) } else { None };
        let (first, count) = match switch {
            Some(switch) => (switch.default(), 1 + switch.len()),
            None => instruction.branch_target().map_or((0, 0), |target| (target, 1)),
        };
        (0..count).map(move |index| match switch {
            Some(switch) if index > 0 => switch.case(index - 1).1,
            _ => first,
        })
    }
}

/// An iterator of `(bci, instruction)`.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    bytecode: &'a [u8],
    bci: u32,
    end: u32,
}

impl Instructions<'_> {
    /// The bci after the instruction that was last yielded.
    #[inline]
    pub fn next_bci(&self) -> u32 {
        self.bci
    }
}

impl Iterator for Instructions<'_> {
    type Item = (u32, Instruction);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        (self.bci < self.end).then(|| {
            let (instruction, next) = decode::trusted(self.bytecode, self.bci);
            (std::mem::replace(&mut self.bci, next), instruction)
        })
    }
}
