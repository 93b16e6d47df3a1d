//! The side table that describes a compiled frame at each call that can collect, throw or deoptimise.
//!
//! At such a call every live reference, and every value that the interpreter would need, is in a stack slot or is a
//! constant. So the VM can scan, unwind or deoptimise the frame from its rbp and return address, running none of its
//! code. A slot has 8 bytes; a 32-bit value is in the first four, and the rest is garbage.
//!
//! Records are strings of LEB128 numbers, and share the frames that their inlining chains have in common.

use rustc_hash::FxHashMap;

use super::{Bci, Constant, MethodId};

const SLOT_SIZE: i32 = 8;

/// What the unwinder does with an exception that reaches a frame at a safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnException {
    /// Pop the frame: it has no handler for this point, and holds no method's lock.
    Unwind,
    /// Put the exception in `thread.pending_exception` and jump to this offset in the code, with the frame's rbp, rsp
    /// at `rbp - frame_size`, and rbx and r12 to r14 as they were at the call. If the code has been invalidated by a
    /// broken fact, act as for `Deoptimize` instead.
    LandingPad(u32),
    /// Rebuild the interpreter's frames, and let it unwind from the innermost one's position. The code stays valid,
    /// but if the interpreter then enters a handler for the first time, it is worth compiling again.
    Deoptimize,
}

/// How the interpreter takes over a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Execute the instruction at `bci`. The stack is as before it.
    At,
    /// The invoke at `bci` has popped its arguments and waits for its result. Every frame but the innermost is so.
    InCall,
    /// The method has not begun: the locals are its arguments. If it is synchronized, its lock is still to be taken,
    /// and its handlers do not apply. Only at the stack check in the prologue.
    Entry,
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In the slot at this (negative) offset from rbp.
    Slot(i32),
    Constant(Constant),
}

/// One value of an interpreter frame. Locals that are not listed are dead, and should be set to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameValue {
    /// The local in this JVM slot.
    Local(u16, Location),
    /// The next entry of the operand stack, from the bottom. A long or a double is one entry.
    Stack(Location),
    /// The object whose lock this synchronized method holds, and must release when it ends.
    Monitor(Location),
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    return_offset: u32,
    on_exception: OnException,
    record: u32,
}

#[derive(Debug, Default)]
pub struct SafepointTable {
    entries: Vec<Entry>,
    data: Vec<u8>,
    methods: Vec<MethodId>,
    constants: Vec<Constant>,
    /// The offset from rbp of slot 0.
    slot_base: i32,
}

impl SafepointTable {
    /// The record of the call that returns to this offset in the code.
    pub fn find(&self, return_offset: u32) -> Option<Safepoint<'_>> {
        let index = self.entries.binary_search_by_key(&return_offset, |entry| entry.return_offset).ok()?;
        Some(Safepoint { table: self, entry: self.entries[index] })
    }

    pub fn iter(&self) -> impl Iterator<Item = Safepoint<'_>> {
        self.entries.iter().map(|&entry| Safepoint { table: self, entry })
    }

    /// Every constant that a [`Location`] names. The VM keeps the objects among them alive as long as the code,
    /// though they may have no [`Symbol`](super::Symbol), and may rename them to ids that outlive the compilation.
    pub fn constants_mut(&mut self) -> &mut [Constant] {
        &mut self.constants
    }

    fn reader(&self, position: u32) -> Reader<'_> {
        Reader(&self.data[position as usize..])
    }

    fn slot_offset(&self, slot: u32) -> i32 {
        self.slot_base + SLOT_SIZE * slot as i32
    }
}

#[derive(Clone, Copy)]
pub struct Safepoint<'a> {
    table: &'a SafepointTable,
    entry: Entry,
}

impl<'a> Safepoint<'a> {
    pub fn return_offset(self) -> u32 {
        self.entry.return_offset
    }

    pub fn on_exception(self) -> OnException {
        self.entry.on_exception
    }

    /// The offsets from rbp of the u32 references that the collector must visit and update, each once. They may be null.
    pub fn reference_slots(self) -> impl Iterator<Item = i32> + 'a {
        let mut reader = self.table.reader(self.entry.record);
        reader.next();
        (0..reader.next()).map(move |_| self.table.slot_offset(reader.next()))
    }

    /// The Java frames that this compiled frame stands for, innermost first.
    ///
    /// Where the call never returns and `on_exception` is `Unwind`, they have positions but no values.
    pub fn frames(self) -> impl Iterator<Item = Frame<'a>> {
        let innermost = self.table.reader(self.entry.record).next();
        let read = move |position| Frame::read(self.table, position);
        std::iter::successors(Some(read(innermost)), move |frame| frame.parent.map(read))
    }
}

/// One Java frame, inlined or not.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub method: MethodId,
    pub bci: Bci,
    pub resume: Resume,
    parent: Option<u32>,
    table: &'a SafepointTable,
    values: Reader<'a>,
}

const STACK_TAG: u32 = 0;
const MONITOR_TAG: u32 = 1;
const FIRST_LOCAL_TAG: u32 = 2;

impl<'a> Frame<'a> {
    fn read(table: &'a SafepointTable, position: u32) -> Frame<'a> {
        let mut reader = table.reader(position);
        let parent = reader.next().checked_sub(1);
        let method = table.methods[reader.next() as usize];
        let packed = reader.next();
        let resume = [Resume::At, Resume::InCall, Resume::Entry][packed as usize & 3];
        Frame { method, bci: packed >> 2, resume, parent, table, values: reader }
    }

    pub fn values(self) -> impl Iterator<Item = FrameValue> + 'a {
        let mut reader = self.values;
        (0..reader.next()).map(move |_| {
            let (tag, packed) = (reader.next(), reader.next());
            let location = match packed & 1 {
                0 => Location::Slot(self.table.slot_offset(packed >> 1)),
                _ => Location::Constant(self.table.constants[packed as usize >> 1]),
            };
            match tag {
                STACK_TAG => FrameValue::Stack(location),
                MONITOR_TAG => FrameValue::Monitor(location),
                _ => FrameValue::Local((tag - FIRST_LOCAL_TAG) as u16, location),
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn next(&mut self) -> u32 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.0[0];
            self.0 = &self.0[1..];
            number |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number;
            }
            shift += 7;
        }
    }
}

/// A [`Location`] before the frame is laid out: slots go by index.
#[derive(Clone, Copy)]
pub(crate) enum RawLocation {
    Slot(u32),
    Constant(Constant),
}

pub(crate) struct FrameHeader {
    /// What [`SafepointWriter::frame`] returned for the caller's frame.
    pub parent: Option<u32>,
    pub method: MethodId,
    pub bci: Bci,
    pub resume: Resume,
}

#[derive(Default)]
pub(crate) struct SafepointWriter {
    table: SafepointTable,
    method_indices: FxHashMap<MethodId, u32>,
    constant_indices: FxHashMap<Constant, u32>,
}

impl SafepointWriter {
    /// Writes a frame and returns its position: that of `similar`, an earlier frame, if the two turn out the same.
    pub fn frame(
        &mut self,
        header: FrameHeader,
        locals: &[(u16, RawLocation)],
        stack: &[RawLocation],
        monitor: Option<RawLocation>,
        similar: Option<u32>,
    ) -> u32 {
        let start = self.table.data.len();
        self.write(header.parent.map_or(0, |parent| parent + 1));
        let method = intern(&mut self.method_indices, &mut self.table.methods, header.method);
        self.write(method);
        self.write(header.bci << 2 | header.resume as u32);
        self.write((locals.len() + stack.len()) as u32 + u32::from(monitor.is_some()));
        locals.iter().for_each(|&(slot, location)| self.value(FIRST_LOCAL_TAG + u32::from(slot), location));
        stack.iter().for_each(|&location| self.value(STACK_TAG, location));
        monitor.into_iter().for_each(|location| self.value(MONITOR_TAG, location));
        let (earlier, written) = self.table.data.split_at(start);
        match similar {
            Some(position) if earlier[position as usize..].starts_with(written) => {
                self.table.data.truncate(start);
                position
            }
            _ => start as u32,
        }
    }

    /// Writes a record and returns its position.
    pub fn record(&mut self, innermost_frame: u32, reference_slots: &[u32]) -> u32 {
        let start = self.table.data.len() as u32;
        self.write(innermost_frame);
        self.write(reference_slots.len() as u32);
        reference_slots.iter().for_each(|&slot| self.write(slot));
        start
    }

    /// Ties a record to a call. Calls come in the order of their addresses.
    pub fn place(&mut self, return_offset: u32, record: u32, on_exception: OnException) {
        self.table.entries.push(Entry { return_offset, on_exception, record });
    }

    pub fn finish(mut self, slot_base: i32) -> SafepointTable {
        self.table.slot_base = slot_base;
        self.table.data.shrink_to_fit();
        self.table.entries.shrink_to_fit();
        self.table
    }

    fn value(&mut self, tag: u32, location: RawLocation) {
        self.write(tag);
        let packed = match location {
            RawLocation::Slot(slot) => slot << 1,
            RawLocation::Constant(constant) => {
                intern(&mut self.constant_indices, &mut self.table.constants, constant) << 1 | 1
            }
        };
        self.write(packed);
    }

    fn write(&mut self, mut number: u32) {
        while number >= 0x80 {
            self.table.data.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.table.data.push(number as u8);
    }
}

fn intern<T: Copy + Eq + std::hash::Hash>(indices: &mut FxHashMap<T, u32>, items: &mut Vec<T>, item: T) -> u32 {
    *indices.entry(item).or_insert_with(|| {
        items.push(item);
        items.len() as u32 - 1
    })
}
