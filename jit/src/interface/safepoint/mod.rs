//! The side table that describes a compiled frame at each call that can collect, throw or deoptimise.
//!
//! At such a call every live reference, and every value that the interpreter would need, is in a stack slot or is a
//! constant. So the VM can scan, unwind or deoptimise the frame from its rbp and return address, running none of its
//! code. A slot has 8 bytes; a 32-bit value is in the first four, and the rest is garbage.
//!
//! Records are strings of LEB128 numbers, and share the frames that their inlining chains have in common.

mod writer;

use std::borrow::Cow;

use rjvm_classfile::BasicType;
use serde::{Deserialize, Serialize};

pub(crate) use self::writer::{FrameHeader, RawLocation, SafepointWriter};
use super::{Bci, ClassId, Constant, FieldId, MethodId, Renaming};

const SLOT_SIZE: i32 = 8;

/// What the unwinder does with an exception that reaches a frame at a safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// The one of [`Safepoint::objects`] that has this id.
    Virtual(u32),
}

/// How an object is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Shape {
    /// With its size in bytes.
    Instance(u32),
    /// With its length.
    Array(BasicType, u32),
    /// As `valueOf` makes it, from its one field.
    Box,
}

/// An object that the code has not allocated, and that the interpreter needs.
#[derive(Clone, Copy)]
pub struct VirtualObject<'a> {
    pub id: u32,
    pub class: ClassId,
    pub shape: Shape,
    /// How many times the thread has locked it.
    pub locks: u32,
    table: &'a SafepointTable,
    fields: Reader<'a>,
}

impl<'a> VirtualObject<'a> {
    /// The offset of an int that is no real field. If it is listed and not zero, null takes the object's place.
    pub const IS_NULL: u32 = 0;

    /// The offset, type and value of each field or element that may not be zero.
    pub fn fields(self) -> impl Iterator<Item = (u32, BasicType, Location)> + 'a {
        let mut reader = self.fields;
        (0..reader.next()).map(move |_| {
            let (offset, ty) = (self.table.offsets[reader.next() as usize].0, reader.next() as usize);
            let ty = BasicType::PRIMITIVES.get(ty).copied().unwrap_or(BasicType::Reference);
            (offset, ty, self.table.location(reader.next()))
        })
    }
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    return_offset: u32,
    on_exception: OnException,
    record: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SafepointTable {
    entries: Vec<Entry>,
    #[serde(borrow)]
    data: Cow<'static, [u8]>,
    methods: Vec<MethodId>,
    constants: Vec<Constant>,
    /// The kinds of virtual objects.
    shapes: Vec<(ClassId, Shape)>,
    /// Of their fields and elements, with the field if it is movable.
    offsets: Vec<(u32, Option<FieldId>)>,
    /// The offset from rbp of slot 0.
    slot_base: i32,
    /// Each access that stands in for a test for null, and where that test would have jumped, in order.
    null_checks: Vec<(u32, u32)>,
}

impl SafepointTable {
    /// The record of the call that returns to this offset in the code.
    pub fn find(&self, return_offset: u32) -> Option<Safepoint<'_>> {
        let index = self.entries.binary_search_by_key(&return_offset, |entry| entry.return_offset).ok()?;
        Some(Safepoint { table: self, entry: self.entries[index] })
    }

    /// Where to go on if the instruction at this offset faults below [`NULL_PAGE_SIZE`](super::NULL_PAGE_SIZE).
    pub fn after_null_fault(&self, offset: u32) -> Option<u32> {
        let index = self.null_checks.binary_search_by_key(&offset, |check| check.0).ok()?;
        Some(self.null_checks[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = Safepoint<'_>> {
        self.entries.iter().map(|&entry| Safepoint { table: self, entry })
    }

    /// Every constant that a [`Location`] names. The VM keeps the objects among them alive as long as the code,
    /// though they may have no [`Symbol`](super::Symbol), and may rename them to ids that outlive the compilation.
    pub fn constants_mut(&mut self) -> &mut [Constant] {
        &mut self.constants
    }

    pub(super) fn rename(&mut self, names: &mut impl Renaming) {
        self.methods.iter_mut().for_each(|method| names.method(method));
        self.constants.iter_mut().for_each(|constant| constant.rename(names));
        self.offsets.iter_mut().filter_map(|(_, field)| field.as_mut()).for_each(|field| names.field(field));
        self.shapes.iter_mut().for_each(|(class, _)| names.class(class));
    }

    fn reader(&self, position: u32) -> Reader<'_> {
        Reader(&self.data[position as usize..])
    }

    fn location(&self, packed: u32) -> Location {
        match packed & 3 {
            0 => Location::Slot(self.slot_offset(packed >> 2)),
            1 => Location::Constant(self.constants[packed as usize >> 2]),
            _ => Location::Virtual(packed >> 2),
        }
    }

    pub(super) fn move_fields(&mut self, offset_of: impl Fn(FieldId) -> u32) {
        self.offsets.iter_mut().for_each(|(offset, field)| *offset = field.map_or(*offset, &offset_of));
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

    /// The objects that the frames refer to, directly or not, and that do not exist.
    pub fn objects(self) -> impl Iterator<Item = VirtualObject<'a>> {
        let mut reader = self.table.reader(self.entry.record);
        reader.next();
        (0..reader.next()).for_each(|_| _ = reader.next());
        (0..reader.next()).map(move |_| {
            let (id, (class, shape), locks) = (reader.next(), self.table.shapes[reader.next() as usize], reader.next());
            let fields = reader;
            (0..3 * reader.next()).for_each(|_| _ = reader.next());
            VirtualObject { id, class, shape, locks, table: self.table, fields }
        })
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
    /// A caller holds the lock of its monitor, and the code has not taken that again for this frame.
    pub is_lock_elided: bool,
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
        Frame { method, bci: packed >> 3, resume, is_lock_elided: packed & 4 != 0, parent, table, values: reader }
    }

    pub fn values(self) -> impl Iterator<Item = FrameValue> + 'a {
        let mut reader = self.values;
        (0..reader.next()).map(move |_| {
            let (tag, location) = (reader.next(), self.table.location(reader.next()));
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
