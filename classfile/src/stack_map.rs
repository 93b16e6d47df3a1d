//! Expands a StackMapTable (JVMS 4.7.4) into frames over any domain, in space linear in the table's size.

use std::ops::Range;

use crate::effects::Domain;
use crate::reader::Reader;
use crate::{Frame, Kind, MethodBody, MethodDescriptor};

/// A `verification_type_info`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item {
    /// `Top` or a primitive.
    Plain(Kind),
    Null,
    UninitializedThis,
    /// The pool index of a class.
    Object(u16),
    /// The bci of a `new`.
    Uninitialized(u16),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum StackMapError {
    /// The table cannot be read, or does not fit the method's limits.
    Malformed(&'static str),
    /// The table can be read, but a frame is for no instruction.
    BadOffset,
}

const TRUNCATED: StackMapError = StackMapError::Malformed("access beyond the end of attribute");

/// A declared local. Frames share the locals that they inherit, so each local links to the one before it.
#[derive(Clone, Copy)]
struct Local<V> {
    value: V,
    slot: u32,
    /// The slot after this value.
    end: u32,
    previous: u32,
}

/// The index of the `Local` that ends every chain.
const NO_LOCALS: u32 = 0;

#[derive(Clone, Debug)]
pub(crate) struct MapFrame {
    pub bci: u32,
    last_local: u32,
    stack: Range<usize>,
}

pub(crate) struct StackMap<V> {
    /// In ascending order of bci.
    pub frames: Vec<MapFrame>,
    locals: Vec<Local<V>>,
    stacks: Vec<V>,
    top: V,
}

impl<V: Copy> StackMap<V> {
    /// Reads `table`, the attribute's body. `entry` is the method's first frame.
    pub fn read<'a, D: Domain<'a, Value = V>>(
        table: &[u8],
        body: &MethodBody,
        entry: &Frame<V>,
        mut value_of: impl FnMut(Item) -> Result<V, StackMapError>,
    ) -> Result<Self, StackMapError> {
        let mut reader = Reader::new(table);
        let count = reader.u16().ok_or(TRUNCATED)?;
        let frames = Vec::with_capacity(table.len().min(count.into()));
        let mut map = Self { frames, locals: Vec::new(), stacks: Vec::new(), top: D::TOP };
        if count > 0 {
            map.locals.reserve(entry.locals.len() + 8);
            map.locals.push(Local { value: D::TOP, slot: 0, end: 0, previous: NO_LOCALS });
            let mut last_local = NO_LOCALS;
            let arguments = usize::from(!body.is_static) + MethodDescriptor::new(body.descriptor).parameters().count();
            for _ in 0..arguments {
                let value = entry.locals.get(map.slots(last_local)).copied().unwrap_or(D::TOP);
                last_local = map.declare(last_local, value, D::kind(value));
            }
            let mut next_value = |reader: &mut Reader| {
                let value = value_of(read_item(reader)?)?;
                Ok((value, D::kind(value)))
            };
            for _ in 0..count {
                last_local = map.read_frame(&mut reader, body, last_local, &mut next_value)?;
            }
        }
        if reader.rest().is_empty() { Ok(map) } else { Err(StackMapError::Malformed("wrong attribute size")) }
    }

    /// Adds a frame, given the last local of the one before. Returns its own last local.
    fn read_frame(
        &mut self,
        reader: &mut Reader,
        body: &MethodBody,
        mut last_local: u32,
        next_value: &mut impl FnMut(&mut Reader) -> Result<(V, Kind), StackMapError>,
    ) -> Result<u32, StackMapError> {
        const SAME: u8 = 251;
        const FULL: u8 = 255;
        let form = reader.u8().ok_or(TRUNCATED)?;
        let delta = match form {
            0..128 => u16::from(form % 64),
            128..247 => return Err(StackMapError::Malformed("reserved frame type")),
            _ => reader.u16().ok_or(TRUNCATED)?,
        };
        let new_locals = if form == FULL {
            last_local = NO_LOCALS;
            reader.u16().ok_or(TRUNCATED)?
        } else {
            form.saturating_sub(SAME).into()
        };
        if (248..SAME).contains(&form) {
            for _ in form..SAME {
                if last_local == NO_LOCALS {
                    return Err(StackMapError::Malformed("bad chop"));
                }
                last_local = self.locals[last_local as usize].previous;
            }
        }
        for _ in 0..new_locals {
            let (value, kind) = next_value(reader)?;
            last_local = self.declare(last_local, value, kind);
        }
        let operands = match form {
            64..128 | 247 => 1,
            FULL => reader.u16().ok_or(TRUNCATED)?,
            _ => 0,
        };
        let (first_operand, mut stack_slots) = (self.stacks.len(), 0);
        for _ in 0..operands {
            let (value, kind) = next_value(reader)?;
            self.stacks.push(value);
            stack_slots += kind.slots();
        }
        if self.slots(last_local) > body.code.max_locals.into() || stack_slots > body.code.max_stack.into() {
            return Err(StackMapError::Malformed("bad type array size"));
        }
        let bci = self.frames.last().map_or(0, |frame| frame.bci + 1) + u32::from(delta);
        if bci as usize >= body.code.bytecode.len() {
            return Err(StackMapError::BadOffset);
        }
        self.frames.push(MapFrame { bci, last_local, stack: first_operand..self.stacks.len() });
        Ok(last_local)
    }

    fn slots(&self, last_local: u32) -> usize {
        self.locals[last_local as usize].end as usize
    }

    fn declare(&mut self, previous: u32, value: V, kind: Kind) -> u32 {
        let slot = self.locals[previous as usize].end;
        self.locals.push(Local { value, slot, end: slot + kind.slots() as u32, previous });
        self.locals.len() as u32 - 1
    }

    pub fn frame_at(&self, bci: u32) -> Option<&MapFrame> {
        self.frames.binary_search_by_key(&bci, |frame| frame.bci).ok().map(|index| &self.frames[index])
    }

    /// Each declared `(slot, value)`, from the last. All other slots are `Top`.
    pub fn locals(&self, frame: &MapFrame) -> impl Iterator<Item = (usize, V)> {
        let mut next = frame.last_local;
        std::iter::from_fn(move || {
            let local = self.locals[next as usize];
            (std::mem::replace(&mut next, local.previous) != NO_LOCALS).then_some((local.slot as usize, local.value))
        })
    }

    pub fn stack(&self, frame: &MapFrame) -> &[V] {
        &self.stacks[frame.stack.clone()]
    }

    /// Overwrites `out`, a frame of the same method.
    pub fn expand(&self, frame: &MapFrame, out: &mut Frame<V>) {
        out.locals.fill(self.top);
        self.locals(frame).for_each(|(slot, value)| out.locals[slot] = value);
        out.stack.clear();
        out.stack.extend_from_slice(self.stack(frame));
    }
}

fn read_item(reader: &mut Reader) -> Result<Item, StackMapError> {
    Ok(match reader.u8().ok_or(TRUNCATED)? {
        tag @ 0..=4 => Item::Plain([Kind::Top, Kind::Int, Kind::Float, Kind::Double, Kind::Long][usize::from(tag)]),
        5 => Item::Null,
        6 => Item::UninitializedThis,
        7 => Item::Object(reader.u16().ok_or(TRUNCATED)?),
        8 => Item::Uninitialized(reader.u16().ok_or(TRUNCATED)?),
        _ => return Err(StackMapError::Malformed("bad verification type")),
    })
}
