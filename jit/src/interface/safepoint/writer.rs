//! Writing a [`SafepointTable`].

use rustc_hash::FxHashMap;

use super::{Entry, FIRST_LOCAL_TAG, MONITOR_TAG, OnException, Resume, STACK_TAG, SafepointTable, Shape};
use crate::interface::{Bci, ClassId, Constant, FieldId, MethodId};
use crate::ir::{ObjectState, Region};

/// A [`Location`](super::Location) before the frame is laid out: slots go by index.
#[derive(Clone, Copy)]
pub(crate) enum RawLocation {
    Slot(u32),
    Constant(Constant),
    Virtual(u32),
}

pub(crate) struct FrameHeader {
    /// What [`SafepointWriter::frame`] returned for the caller's frame.
    pub parent: Option<u32>,
    pub method: MethodId,
    pub bci: Bci,
    pub resume: Resume,
    pub is_lock_elided: bool,
}

#[derive(Default)]
pub(crate) struct SafepointWriter {
    table: SafepointTable,
    data: Vec<u8>,
    method_indices: FxHashMap<MethodId, u32>,
    constant_indices: FxHashMap<Constant, u32>,
    shape_indices: FxHashMap<(ClassId, Shape), u32>,
    offset_indices: FxHashMap<(u32, Option<FieldId>), u32>,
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
        let start = self.data.len();
        self.write(header.parent.map_or(0, |parent| parent + 1));
        let method = intern(&mut self.method_indices, &mut self.table.methods, header.method);
        self.write(method);
        self.write(header.bci << 3 | u32::from(header.is_lock_elided) << 2 | header.resume as u32);
        self.write((locals.len() + stack.len()) as u32 + u32::from(monitor.is_some()));
        locals.iter().for_each(|&(slot, location)| self.value(FIRST_LOCAL_TAG + u32::from(slot), location));
        stack.iter().for_each(|&location| self.value(STACK_TAG, location));
        monitor.into_iter().for_each(|location| self.value(MONITOR_TAG, location));
        let (earlier, written) = self.data.split_at(start);
        match similar {
            Some(position) if earlier[position as usize..].starts_with(written) => {
                self.data.truncate(start);
                position
            }
            _ => start as u32,
        }
    }

    /// Writes a record and returns its position. `fields` has those of each of the objects in turn.
    pub fn record(
        &mut self,
        innermost_frame: u32,
        reference_slots: &[u32],
        objects: &[ObjectState],
        fields: &[RawLocation],
        movable: impl Fn(Region) -> Option<FieldId>,
    ) -> u32 {
        let start = self.data.len() as u32;
        self.write(innermost_frame);
        self.write(reference_slots.len() as u32);
        reference_slots.iter().for_each(|&slot| self.write(slot));
        self.write(objects.len() as u32);
        let mut locations = fields.iter();
        for object in objects {
            let shape = intern(&mut self.shape_indices, &mut self.table.shapes, (object.class, object.shape));
            [object.id, shape, object.locks.into(), object.fields.len() as u32].into_iter().for_each(|n| self.write(n));
            for (&(offset, ty, region), &location) in object.fields.iter().zip(&mut locations) {
                let index = intern(&mut self.offset_indices, &mut self.table.offsets, (offset, movable(region)));
                self.write(index);
                self.value(ty as u32, location);
            }
        }
        start
    }

    /// Ties a record to a call.
    pub fn place(&mut self, return_offset: u32, record: u32, on_exception: OnException) {
        self.table.entries.push(Entry { return_offset, on_exception, record });
    }

    pub fn finish(mut self, slot_base: i32, null_checks: Vec<(u32, u32)>) -> SafepointTable {
        (self.table.slot_base, self.table.null_checks) = (slot_base, null_checks);
        self.table.entries.sort_unstable_by_key(|entry| entry.return_offset);
        self.data.shrink_to_fit();
        self.table.data = self.data.into();
        self.table.entries.shrink_to_fit();
        self.table
    }

    fn value(&mut self, tag: u32, location: RawLocation) {
        self.write(tag);
        let packed = match location {
            RawLocation::Slot(slot) => slot << 2,
            RawLocation::Virtual(id) => id << 2 | 2,
            RawLocation::Constant(constant) => {
                intern(&mut self.constant_indices, &mut self.table.constants, constant) << 2 | 1
            }
        };
        self.write(packed);
    }

    fn write(&mut self, mut number: u32) {
        while number >= 0x80 {
            self.data.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.data.push(number as u8);
    }
}

fn intern<T: Copy + Eq + std::hash::Hash>(indices: &mut FxHashMap<T, u32>, items: &mut Vec<T>, item: T) -> u32 {
    *indices.entry(item).or_insert_with(|| {
        items.push(item);
        items.len() as u32 - 1
    })
}
