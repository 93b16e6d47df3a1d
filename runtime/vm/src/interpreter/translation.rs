//! A method in the register form as plain bytes with no address in them, which is how the cache keeps it.

use std::borrow::Cow;

use rjvm_classfile::{Code, inline_subroutines};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unalign};

use super::body::{has_sound_frames, method_body};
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

/// Where the class file has the method's `Code` attribute. Knowing that saves reading the file at all.
#[derive(Clone, Copy, Default, FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
struct Origin {
    start: u32,
    length: u32,
    /// 0 or 1.
    has_subroutines: u32,
}

/// All that a translation depends on.
#[derive(Immutable, IntoBytes)]
#[repr(C)]
struct Subject {
    file: Key,
    attributes_offset: u32,
    has_sound_frames: bool,
    is_privileged: bool,
    has_leaf: bool,
    _padding: u8,
}

#[derive(FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
struct Header {
    origin: Origin,
    shape: Shape,
    slots: u32,
    relocations: u32,
    cases: u32,
}

/// A view of an encoded [`Draft`].
#[derive(Clone, Copy)]
pub(super) struct Translation<'a> {
    origin: Origin,
    pub shape: Shape,
    pub slots: &'a [[u8; size_of::<Instruction>()]],
    pub bcis: &'a [Unalign<u16>],
    pub relocations: &'a [Unalign<u32>],
    pub cases: &'a [Unalign<Case>],
    pub handlers: &'a [Unalign<u32>],
}

impl Draft {
    fn encode(&self, origin: Origin) -> Vec<u8> {
        let [slots, relocations, cases] =
            [self.slots.len(), self.relocations.len(), self.cases.len()].map(|count| count as u32);
        let header = Header { origin, shape: self.shape, slots, relocations, cases };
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
            (part, *bytes) = <[T]>::ref_from_prefix_with_elems(bytes, count as usize).expect("it was encoded");
            part
        }
        let (header, mut rest) = Header::read_from_prefix(bytes).expect("it was encoded");
        let (slots, bcis) = (take(&mut rest, header.slots), take(&mut rest, header.slots));
        let (relocations, cases) = (take(&mut rest, header.relocations), take(&mut rest, header.cases));
        let (Header { origin, shape, .. }, count) = (header, rest.len() / size_of::<u32>());
        Self { origin, shape, slots, bcis, relocations, cases, handlers: take(&mut rest, count as u32) }
    }

    /// The `Code` attribute that it was made from, with subroutines inlined. Empty if the method has none.
    pub fn code(&self, method: Method, pool: Pool) -> &'static [u8] {
        let code = &pool.bytes[self.origin.start as usize..][..self.origin.length as usize];
        let inlined = (self.origin.has_subroutines != 0).then(|| without_subroutines(method, pool, code)).flatten();
        inlined.map_or(code, |inlined| pool.arena().copy(&inlined).as_slice())
    }
}

fn without_subroutines(method: Method, pool: Pool, code: &[u8]) -> Option<Vec<u8>> {
    inline_subroutines(pool.constants(), Code::new(code))
        .unwrap_or_else(|error| crate::fatal(format_args!("cannot run {method}: {error}")))
}

fn key_of(method: Method, pool: Pool) -> Option<Key> {
    let attributes_offset =
        method.attributes_offset_in(pool).filter(|_| !method.is_native() && cache::is_readable())?;
    let subject = Subject {
        file: pool.digest,
        attributes_offset,
        has_sound_frames: has_sound_frames(pool),
        is_privileged: method.class.is_privileged,
        has_leaf: method.leaf().is_some(),
        _padding: 0,
    };
    Some(Key::of_bytes(subject.as_bytes()))
}

/// The method's encoded translation, from the cache if it is there.
pub(super) fn obtain(method: Method, pool: Pool) -> Cow<'static, [u8]> {
    let key = key_of(method, pool);
    let kind = if crate::vm().image.holds(pool.bytes) { Kind::JdkTranslation } else { Kind::Translation };
    if let Some(bytes) = key.and_then(|key| cache::find(kind, key)) {
        return bytes.into();
    }
    statistics::METHODS_TRANSLATED.add(1);
    let code = method.code_in(pool);
    let inlined = code.and_then(|it| without_subroutines(method, pool, it));
    let origin = code.map_or_else(Origin::default, |code| Origin {
        start: (code.as_ptr().addr() - pool.bytes.as_ptr().addr()) as u32,
        length: code.len() as u32,
        has_subroutines: inlined.is_some().into(),
    });
    let body = method_body(method, pool, inlined.as_deref().or(code).unwrap_or_default());
    let bytes = translate::translate(method, body).encode(origin);
    if let Some(key) = key.filter(|_| method.class.is_worth_saving()) {
        cache::save(kind, key, &bytes);
    }
    bytes.into()
}
