//! A method in the register form as plain bytes with no address in them, which is how the cache keeps it.

use std::borrow::Cow;

use rjvm_classfile::MethodBody;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unalign};

use super::instruction::Instruction;
use super::translate;
use crate::cache::{self, Key, Kind};
use crate::metadata::{Method, Pool};
use crate::statistics;

/// What a body's frames are like.
#[derive(Clone, Copy, Default, FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
pub(super) struct Shape {
    pub frame_size: u16,
    pub prologue: u8,
    /// 0 or 1.
    pub lists_locks: u8,
}

/// A switch's key, and the index of the slot that it leads to.
#[derive(Clone, Copy, FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
pub(super) struct Case {
    pub key: i32,
    pub target: u32,
}

/// The translator's output.
#[derive(Default)]
pub(super) struct Draft {
    pub shape: Shape,
    pub slots: Vec<Instruction>,
    pub bcis: Vec<u16>,
    /// The slots that need an address. Until then a branch has the index of a slot in `x`, a switch that of its first
    /// case, and `NewArray` that of its primitive type. A `Const` here is the method's class.
    pub relocations: Vec<u32>,
    /// Those of each switch in turn, the default last.
    pub cases: Vec<Case>,
    /// The first slot of each handler.
    pub handlers: Vec<u32>,
}

#[derive(FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
struct Header {
    shape: Shape,
    slots: u32,
    relocations: u32,
    cases: u32,
}

/// A view of an encoded [`Draft`].
#[derive(Clone, Copy)]
pub(super) struct Translation<'a> {
    pub shape: Shape,
    pub slots: &'a [[u8; size_of::<Instruction>()]],
    pub bcis: &'a [Unalign<u16>],
    pub relocations: &'a [Unalign<u32>],
    pub cases: &'a [Unalign<Case>],
    pub handlers: &'a [Unalign<u32>],
}

impl Draft {
    fn encode(&self) -> Vec<u8> {
        let [slots, relocations, cases] =
            [self.slots.len(), self.relocations.len(), self.cases.len()].map(|count| count as u32);
        let header = Header { shape: self.shape, slots, relocations, cases };
        // SAFETY: an instruction is integers without padding, and no other thread knows of these.
        let slots = unsafe { std::slice::from_raw_parts(self.slots.as_ptr().cast(), size_of_val(&self.slots[..])) };
        let (bcis, relocations) = (self.bcis.as_bytes(), self.relocations.as_bytes());
        [header.as_bytes(), slots, bcis, relocations, self.cases.as_bytes(), self.handlers.as_bytes()].concat()
    }
}

impl<'a> Translation<'a> {
    pub fn decode(bytes: &'a [u8]) -> Self {
        fn take<'a, T: FromBytes + Immutable>(bytes: &mut &'a [u8], count: u32) -> &'a [T] {
            let part;
            (part, *bytes) = <[T]>::ref_from_prefix_with_elems(bytes, count as usize).ok().expect("it was encoded");
            part
        }
        let (header, mut rest) = Header::read_from_prefix(bytes).expect("it was encoded");
        let (slots, bcis) = (take(&mut rest, header.slots), take(&mut rest, header.slots));
        let (relocations, cases) = (take(&mut rest, header.relocations), take(&mut rest, header.cases));
        let handlers = rest.len() / size_of::<u32>();
        Self { shape: header.shape, slots, bcis, relocations, cases, handlers: take(&mut rest, handlers as u32) }
    }
}

/// The method's translation, from the cache if it is there. `code` is its attribute in the pool's class file.
pub(super) fn obtain(method: Method, pool: Pool, code: &[u8], body: Option<MethodBody<'_>>) -> Cow<'static, [u8]> {
    let key = body.filter(|_| cache::is_readable()).map(|body| {
        let place = code.as_ptr().addr() - pool.bytes.as_ptr().addr();
        Key::of(&(pool.digest, place, body.has_sound_frames, method.class.is_privileged, method.leaf().is_some()))
    });
    if let Some(bytes) = key.and_then(|key| cache::find(Kind::Translation, key)) {
        return bytes.into();
    }
    statistics::METHODS_TRANSLATED.add(1);
    let bytes = translate::translate(method, body).encode();
    if let Some(key) = key {
        cache::save(Kind::Translation, key, &bytes);
    }
    bytes.into()
}
