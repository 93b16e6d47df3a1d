//! Expands a StackMapTable (JVMS 4.7.4) into frames over any domain, in space linear in the table's size.

use smallvec::SmallVec;

use crate::effects::Domain;
use crate::reader::Reader;
use crate::saved_frames::{Cursor, Saved, SavedFrames};
use crate::{Kind, MethodBody, MethodDescriptor};

/// A `verification_type_info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// The table cannot be read.
    Malformed(&'static str),
    /// The table does not fit the method: its limits, its locals, or its `new` instructions.
    Unsuitable(&'static str),
    /// A frame is for no instruction.
    BadOffset,
}

const TRUNCATED: StackMapError = StackMapError::Malformed("access beyond the end of attribute");
const TOO_LARGE: StackMapError = StackMapError::Unsuitable("bad type array size");

#[derive(Clone, Copy, Debug)]
pub(crate) struct MapFrame {
    pub bci: u32,
    pub saved: Saved,
    pub stack_slots: u16,
    /// The specification's `flagThisUninit`.
    pub is_this_uninitialized: bool,
}

/// What the items of a table mean.
pub(crate) trait Items<'a>: Domain<'a, Value: PartialEq> {
    /// `slot` is `None` unless the value goes to a local.
    fn value_of(&mut self, item: Item, slot: Option<u16>) -> Result<Self::Value, StackMapError>;

    fn is_instruction(&self, _bci: u32) -> bool {
        true
    }

    fn is_uninitialized_this(_value: Self::Value) -> bool {
        false
    }
}

pub(crate) struct StackMap {
    /// In ascending order of bci.
    pub frames: Vec<MapFrame>,
    /// For the bci of each frame, its index.
    indices: Vec<u16>,
}

impl StackMap {
    /// Reads `table`, the attribute's body. `cursor` holds the method's first frame, before and after.
    pub fn read<'a, D: Items<'a>>(
        domain: &mut D,
        table: &[u8],
        body: &MethodBody,
        frames: &mut SavedFrames<D::Value>,
        cursor: &mut Cursor<D::Value>,
    ) -> Result<Self, StackMapError> {
        let mut reader = Reader::new(table);
        let count = reader.u16().ok_or(TRUNCATED)?;
        let mut map = Vec::<MapFrame>::with_capacity(table.len().min(count.into()));
        let entry = frames.save(cursor);
        let mut parser = Parser::new(domain, reader, body, cursor);
        let mut indices = vec![0; body.code.bytecode.len()];
        for index in 0..count {
            let (delta, stack_slots) = parser.read_frame()?;
            let bci = map.last().map_or(0, |frame| frame.bci + 1) + u32::from(delta);
            let place = indices.get_mut(bci as usize).filter(|_| parser.domain.is_instruction(bci));
            *place.ok_or(StackMapError::BadOffset)? = index;
            let (saved, is_this_uninitialized) = (frames.save(parser.cursor), parser.is_this_uninitialized);
            map.push(MapFrame { bci, saved, stack_slots, is_this_uninitialized });
        }
        if !parser.reader.rest().is_empty() {
            return Err(StackMapError::Malformed("wrong attribute size"));
        }
        drop(parser);
        frames.load(entry, cursor);
        Ok(Self { frames: map, indices })
    }

    #[inline]
    pub fn frame_at(&self, bci: u32) -> Option<MapFrame> {
        self.frames.get(usize::from(*self.indices.get(bci as usize)?)).filter(|frame| frame.bci == bci).copied()
    }
}

struct Parser<'p, 'a, D: Items<'a>> {
    domain: &'p mut D,
    reader: Reader<'p>,
    cursor: &'p mut Cursor<D::Value>,
    max_stack: u16,
    /// Where each declared local begins, and whether `this` is uninitialised in it or one before it.
    locals: SmallVec<[(u16, bool); 32]>,
    next_slot: usize,
    is_this_uninitialized: bool,
    /// A fault in the current list of items. It waits for the list's end, because version 50 forgives it, but not an
    /// unreadable item after it.
    misfit: Option<StackMapError>,
}

impl<'p, 'a, D: Items<'a>> Parser<'p, 'a, D> {
    fn new(domain: &'p mut D, reader: Reader<'p>, body: &MethodBody, cursor: &'p mut Cursor<D::Value>) -> Self {
        let (locals, max_stack) = (SmallVec::new(), body.code.max_stack);
        let mut parser = Self {
            domain,
            reader,
            cursor,
            max_stack,
            locals,
            next_slot: 0,
            is_this_uninitialized: false,
            misfit: None,
        };
        for _ in 0..usize::from(!body.is_static) + MethodDescriptor::new(body.descriptor).parameters().count() {
            parser.declare(parser.cursor.locals[parser.next_slot]);
        }
        parser
    }

    fn locals_have_this(&self) -> bool {
        self.locals.last().is_some_and(|&(_, has_this)| has_this)
    }

    fn declare(&mut self, value: D::Value) {
        self.is_this_uninitialized |= D::is_uninitialized_this(value);
        self.locals.push((self.next_slot as u16, self.locals_have_this() || D::is_uninitialized_this(value)));
        self.next_slot += D::kind(value).slots();
    }

    fn chop(&mut self, count: usize) -> Result<(), StackMapError> {
        for _ in 0..count {
            self.next_slot = self.locals.pop().ok_or(StackMapError::Unsuitable("bad chop"))?.0.into();
            self.cursor.set_local(self.next_slot, D::TOP);
        }
        self.is_this_uninitialized = self.locals_have_this();
        Ok(())
    }

    fn u16(&mut self) -> Result<u16, StackMapError> {
        self.reader.u16().ok_or(TRUNCATED)
    }

    /// Leaves the next frame in the cursor. Returns its offset delta and the slots that its stack takes.
    fn read_frame(&mut self) -> Result<(u16, u16), StackMapError> {
        const SAME: u8 = 251;
        const FULL: u8 = 255;
        let form = self.reader.u8().ok_or(TRUNCATED)?;
        let delta = match form {
            0..128 => u16::from(form % 64),
            128..247 => return Err(StackMapError::Malformed("reserved frame type")),
            _ => self.u16()?,
        };
        let new_locals = match form {
            248..SAME => self.chop((SAME - form).into()).map(|()| 0)?,
            FULL => self.chop(self.locals.len()).and_then(|()| self.u16())?,
            _ => form.saturating_sub(SAME).into(),
        };
        for _ in 0..new_locals {
            let slot = self.next_slot;
            let value = self.read_value((slot < self.cursor.locals.len()).then_some(slot as u16))?;
            if slot + D::kind(value).slots() <= self.cursor.locals.len() {
                self.cursor.set_local(slot, value);
                self.declare(value);
            } else {
                self.misfit = Some(TOO_LARGE);
            }
        }
        self.misfit.map_or(Ok(()), Err)?;
        let operands = match form {
            64..128 | 247 => 1,
            FULL => self.u16()?,
            _ => 0,
        };
        self.cursor.clear_stack();
        let mut stack_slots = 0;
        for _ in 0..operands {
            let value = self.read_value(None)?;
            stack_slots += D::kind(value).slots();
            self.is_this_uninitialized |= D::is_uninitialized_this(value);
            self.cursor.push(value);
        }
        if stack_slots > self.max_stack.into() {
            self.misfit = Some(TOO_LARGE);
        }
        self.misfit.map_or(Ok((delta, stack_slots as u16)), Err)
    }

    fn read_value(&mut self, slot: Option<u16>) -> Result<D::Value, StackMapError> {
        let item = match self.reader.u8().ok_or(TRUNCATED)? {
            tag @ 0..=4 => Item::Plain([Kind::Top, Kind::Int, Kind::Float, Kind::Double, Kind::Long][usize::from(tag)]),
            5 => Item::Null,
            6 => Item::UninitializedThis,
            7 => Item::Object(self.u16()?),
            8 => Item::Uninitialized(self.u16()?),
            _ => return Err(StackMapError::Malformed("bad verification type")),
        };
        match self.domain.value_of(item, slot) {
            Err(misfit @ StackMapError::Unsuitable(_)) => {
                self.misfit = Some(misfit);
                Ok(D::TOP)
            }
            value => value,
        }
    }
}
