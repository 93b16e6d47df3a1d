//! The frames of a suspended continuation, in a list of `StackChunk`s with the newest first.
//!
//! Of a chunk's two arrays, one holds the words of both stacks, and the other the references among them. So the collector
//! knows nothing of continuations, and an old one costs a minor collection nothing. Resuming thaws the first chunk, which
//! stays for reuse. Its oldest frame returns to a barrier, which thaws the next.

use std::ops::ControlFlow;

use rjvm_classfile::BasicType;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_heap::{ObjectRef, Slot};
use smallvec::SmallVec;

use super::survey::{Piece, Survey, WORD};
use super::{Obstacle, VIRTUAL_IDS, x86_64};
use crate::exception::Result;
use crate::interpreter::Frame;
use crate::known::{self, KnownClass, KnownField};
use crate::loading::primitive_array_class;
use crate::objects::Handle;
use crate::stack::{self, JavaFrame, Link, RESERVED_BYTES, TAG_MASK};
use crate::threads::Thread;
use crate::threads::monitor_table::Monitor;

const CHUNK_NAME: &str = "jdk/internal/vm/StackChunk";

static TAIL: KnownField = KnownField::new(super::NAME, "tail");
static CHUNK: KnownClass = KnownClass::new(CHUNK_NAME);
static OLDER: KnownField = KnownField::new(CHUNK_NAME, "parent");
/// The JDK takes a chunk to be empty while this is 0.
static IS_FULL: KnownField = KnownField::new(CHUNK_NAME, "sp");
/// Injected: a `long[]` with a [`Header`], the machine stack, the interpreter's stack, and each reference's position.
static WORDS: KnownField = KnownField::new(CHUNK_NAME, "vmWords");
/// Injected: an `Object[]` with the awaited object, the lock stack, the frames' references, and their keepers.
static REFERENCES: KnownField = KnownField::new(CHUNK_NAME, "vmReferences");

/// How far beyond its limit a stack may be after a thaw. Carriers differ a little in how deep they mount.
const TOLERANCE: usize = 2 * RESERVED_BYTES;

#[repr(C)]
struct Header {
    /// Where the machine stack's words came from, which the frame pointers among them still reflect.
    origin: usize,
    /// The owner of its monitors.
    id: u64,
    obstacle: Option<Box<Obstacle>>,
    machine_words: u32,
    interpreted_words: u32,
    /// The thread's anchor, less `origin`.
    anchor: u32,
    /// The distance of the newest interpreted frame from the first of those words, in bytes.
    interpreter_top: u32,
    reference_count: u32,
    keeper_count: u32,
    lock_count: u32,
    monitors_owned: u32,
}

/// Chunks that are large enough for the pieces of a survey: the continuation's own, and then these.
pub(super) struct Room(SmallVec<[Handle; 4]>);

impl Room {
    #[inline]
    pub(super) fn make(thread: &mut Thread, survey: &Survey) -> Result<Self> {
        let continuation = thread.innermost_mount().expect("a continuation is running").continuation;
        let needed = lengths(&survey.piece(thread, 0), thread.locks.top);
        let tail = continuation.slot(TAIL.offset()).load();
        let room = |field: &KnownField| Some(tail?.slot(field.offset()).load()?.array_length() as usize);
        let room = (room(&WORDS), room(&REFERENCES));
        if room.0 < Some(needed.0) || room.1 < Some(needed.1) {
            // Most threads only ever stop in one place. One that has grown may grow again.
            let grown = |needed: usize, room: Option<usize>| room.map_or(needed, |room| room.max(needed + needed / 4));
            let continuation = thread.handle(continuation);
            let chunk = new_chunk(thread, (grown(needed.0, room.0), grown(needed.1, room.1)))?;
            let older =
                continuation.get_object(thread, TAIL.get()).and_then(|tail| tail.get_object(thread, OLDER.get()));
            chunk.set_object(thread, OLDER.get(), older);
            continuation.set_object(thread, TAIL.get(), chunk);
        }
        let mut older = SmallVec::new();
        for index in 1..survey.piece_count() {
            older.push(new_chunk(thread, lengths(&survey.piece(thread, index), 0))?);
        }
        Ok(Self(older))
    }

    /// Moves the frames and the thread's locks into the chunks.
    pub(super) fn freeze(self, thread: &mut Thread, survey: &Survey, obstacle: Option<(Box<Obstacle>, Handle)>) {
        let mount = thread.innermost_mount().expect("a continuation is running");
        let tail = mount.continuation.slot(TAIL.offset()).load().expect("room has been made");
        for (index, chunk) in self.0.iter().enumerate().rev() {
            Frozen::in_chunk(chunk.raw()).fill(thread, &survey.piece(thread, index + 1), 0);
            thread.mutator.write(chunk.raw().slot(OLDER.offset()), tail.slot(OLDER.offset()).load());
            thread.mutator.write(tail.slot(OLDER.offset()), Some(chunk.raw()));
        }
        let (frozen, lock_count) = (Frozen::in_chunk(tail), std::mem::take(&mut thread.locks.top));
        frozen.fill(thread, &survey.piece(thread, 0), lock_count);
        for index in 0..lock_count as usize {
            thread.mutator.write(frozen.references.offset_by(1 + index), thread.locks.entries[index]);
        }
        if mount.is_virtual {
            frozen.header().monitors_owned = thread.locks.monitors_owned;
        }
        if let Some((obstacle, awaited)) = obstacle {
            frozen.header().obstacle = Some(obstacle);
            thread.mutator.write(frozen.references, Some(awaited.raw()));
        }
        thread.interpreter.set_top(mount.interpreter_base);
    }
}

/// Of the two arrays.
#[inline]
fn lengths(piece: &Piece<'_>, lock_count: u32) -> (usize, usize) {
    let bytes =
        size_of::<Header>() + piece.machine.len() + piece.interpreted.len() + piece.slots.len() * size_of::<u32>();
    (bytes.div_ceil(WORD), 1 + lock_count as usize + piece.slots.len() + piece.keepers.len())
}

fn new_chunk(thread: &mut Thread, (words, references): (usize, usize)) -> Result<Handle> {
    let chunk = thread.new_instance(CHUNK.loaded())?;
    let words = thread.new_array(primitive_array_class(BasicType::Long), words)?;
    chunk.set_object(thread, WORDS.get(), words);
    let class = known::OBJECT.loaded().array_class(thread)?;
    let references = thread.new_array(class, references)?;
    chunk.set_object(thread, REFERENCES.get(), references);
    Ok(chunk)
}

/// A view of a chunk, until the next safepoint.
#[derive(Clone, Copy)]
pub(super) struct Frozen {
    chunk: ObjectRef,
    header: *mut Header,
    references: Slot,
}

impl Frozen {
    #[inline]
    fn in_chunk(chunk: ObjectRef) -> Self {
        let array = |field: &KnownField| chunk.slot(field.offset()).load().expect("a chunk has its arrays");
        let (words, references) = (array(&WORDS), array(&REFERENCES));
        let header = (words.address() + ARRAY_ELEMENTS_OFFSET) as *mut Header;
        Self { chunk, header, references: references.element_slot(0) }
    }

    /// `None` unless the continuation is suspended.
    pub(super) fn of(continuation: ObjectRef) -> Option<Self> {
        let chunk = continuation.slot(TAIL.offset()).load();
        chunk.filter(|chunk| chunk.slot(IS_FULL.offset()).load().is_some()).map(Self::in_chunk)
    }

    /// The first chunk that a running continuation has yet to thaw.
    pub(super) fn rest_of(continuation: ObjectRef) -> Option<Self> {
        continuation.slot(TAIL.offset()).load()?.slot(OLDER.offset()).load().map(Self::in_chunk)
    }

    fn older(self) -> Option<Self> {
        self.chunk.slot(OLDER.offset()).load().map(Self::in_chunk)
    }

    /// For a chunk that is empty, and large enough.
    fn fill(self, thread: &mut Thread, piece: &Piece<'_>, lock_count: u32) {
        let Piece { machine, interpreted, .. } = piece;
        let header = Header {
            origin: machine.start,
            id: thread.id,
            obstacle: None,
            machine_words: (machine.len() / WORD) as u32,
            interpreted_words: (interpreted.len() / WORD) as u32,
            anchor: (piece.anchor - machine.start) as u32,
            interpreter_top: piece.interpreter_top.map_or(0, Frame::address).wrapping_sub(interpreted.start) as u32,
            reference_count: piece.slots.len() as u32,
            keeper_count: piece.keepers.len() as u32,
            lock_count,
            monitors_owned: 0,
        };
        // SAFETY: the arrays have room for all of this, and the piece's ranges are live parts of the stacks.
        unsafe {
            self.header.write(header);
            let first = self.words().cast::<u8>();
            let second = first.add(machine.len());
            first.copy_from_nonoverlapping(machine.start as *const u8, machine.len());
            second.copy_from_nonoverlapping(interpreted.start as *const u8, interpreted.len());
            if !piece.is_oldest {
                second.cast::<[usize; 2]>().sub(1).write([machine.end + x86_64::MOUNT_OFFSET, x86_64::barrier()]);
            }
            let positions = second.add(interpreted.len()).cast::<u32>();
            let references = self.references.offset_by(1 + lock_count as usize);
            for (index, slot) in piece.slots.iter().enumerate() {
                let origin =
                    if machine.contains(&slot.address()) { machine.start } else { interpreted.start - machine.len() };
                positions.add(index).write(((slot.address() - origin) / WORD) as u32);
                thread.mutator.write(references.offset_by(index), slot.load());
            }
            for (index, &keeper) in (piece.slots.len()..).zip(piece.keepers) {
                thread.mutator.write(references.offset_by(index), Some(keeper));
            }
        }
        self.set_full(true);
    }

    fn set_full(self, is_full: bool) {
        self.chunk.slot(IS_FULL.offset()).atomic().store(is_full.into(), std::sync::atomic::Ordering::Release);
    }

    fn header<'a>(self) -> &'a mut Header {
        // SAFETY: the chunk is full, and only the thread that has mounted the continuation uses it.
        unsafe { &mut *self.header }
    }

    fn words(self) -> *mut u64 {
        self.header.wrapping_add(1).cast()
    }

    fn slot_at(self, position: u32) -> Slot {
        Slot::from_ptr(self.words().wrapping_add(position as usize))
    }

    pub(super) fn obstacle<'a>(self) -> Option<&'a mut Obstacle> {
        self.header().obstacle.as_deref_mut()
    }

    pub(super) fn machine_bytes(self) -> usize {
        self.header().machine_words as usize * WORD
    }

    fn interpreted_bytes(self) -> usize {
        self.header().interpreted_words as usize * WORD
    }

    /// Whether the thread's stacks have room for the frames, below `stack_pointer`.
    pub(super) fn fits(self, thread: &Thread, stack_pointer: usize) -> bool {
        thread.real_stack_limit + self.machine_bytes() <= stack_pointer + TOLERANCE
            && self.interpreted_bytes() <= thread.interpreter.room() + TOLERANCE
    }

    /// Copies the machine stack's words to `destination`, and returns their anchor.
    ///
    /// # Safety
    /// There is room for them.
    unsafe fn copy_machine_stack(self, destination: usize) -> usize {
        let (header, end) = (self.header(), destination + self.machine_bytes());
        let anchor = destination + header.anchor as usize;
        // SAFETY: by the caller's word. Each frame begins with its caller's frame pointer, and the last is beyond them.
        unsafe {
            (destination as *mut u64).copy_from_nonoverlapping(self.words(), header.machine_words as usize);
            let mut frame_pointer = anchor & !TAG_MASK;
            while frame_pointer < end {
                let saved = frame_pointer as *mut usize;
                frame_pointer = saved.read() - header.origin + destination;
                saved.write(frame_pointer);
            }
        }
        anchor
    }

    fn interpreted(self) -> *mut [u64] {
        let header = self.header();
        let first = self.words().wrapping_add(header.machine_words as usize);
        std::ptr::slice_from_raw_parts_mut(first, header.interpreted_words as usize)
    }

    /// Makes the words of the frames current.
    fn put_back_references(self) {
        let (header, interpreted) = (self.header(), self.interpreted());
        let positions = interpreted.cast::<u64>().wrapping_add(interpreted.len()).cast::<u32>();
        // SAFETY: `fill` wrote them there.
        let positions = unsafe { std::slice::from_raw_parts(positions, header.reference_count as usize) };
        for (index, &position) in (1 + header.lock_count as usize..).zip(positions) {
            self.slot_at(position).store(self.references.offset_by(index).load());
        }
    }

    /// Moves the frames back to the thread, and returns the frame pointer of the newest.
    ///
    /// # Safety
    /// The frames fit, and the machine stack has room for them from `stack_pointer` up to the mount.
    unsafe fn thaw_frames(self, thread: &mut Thread, stack_pointer: usize) -> usize {
        self.put_back_references();
        // SAFETY: by the caller's word, and the words are those that `fill` wrote.
        unsafe {
            thread.anchor = self.copy_machine_stack(stack_pointer);
            thread.interpreter.push_all(&*self.interpreted(), self.header().interpreter_top as usize);
        }
        thread.anchor & !TAG_MASK
    }

    /// As [`Self::thaw_frames`], for the first chunk. It also gives back the locks, and what the thread was waiting for.
    pub(super) unsafe fn thaw(self, thread: &mut Thread, stack_pointer: usize) -> (usize, Option<Box<Obstacle>>) {
        let header = self.header();
        thread.locks.top = header.lock_count;
        thread.locks.monitors_owned += header.monitors_owned;
        (1..)
            .zip(thread.locks.entries_mut())
            .for_each(|(index, entry)| *entry = self.references.offset_by(index).load());
        self.set_full(false);
        // SAFETY: by the caller's word, and the array has that many references.
        unsafe {
            let frame_pointer = self.thaw_frames(thread, stack_pointer);
            let count = 1 + header.lock_count + header.reference_count + header.keeper_count;
            (self.references.address() as *mut u32).write_bytes(0, count as usize);
            (frame_pointer, header.obstacle.take())
        }
    }

    /// As [`Self::thaw_frames`], for [`Self::rest_of`] the continuation. It drops the chunk.
    pub(super) unsafe fn thaw_rest(self, thread: &mut Thread, continuation: ObjectRef, stack_pointer: usize) -> usize {
        let tail = continuation.slot(TAIL.offset()).load().expect("the chunk follows it");
        thread.mutator.write(tail.slot(OLDER.offset()), self.chunk.slot(OLDER.offset()).load());
        // SAFETY: by the caller's word.
        unsafe { self.thaw_frames(thread, stack_pointer) }
    }

    /// Visits the frames of this chunk and the older ones, which no thread can thaw meanwhile.
    pub(super) fn walk(self, visit: &mut dyn FnMut(Link) -> ControlFlow<()>) -> ControlFlow<()> {
        std::iter::successors(Some(self), |frozen| frozen.older()).try_for_each(|frozen| {
            frozen.put_back_references();
            let (header, mut machine) = (frozen.header(), vec![0u64; frozen.machine_bytes() / WORD]);
            // SAFETY: the copy has room, the interpreted frames are read where they lie, and the walk ends at the mount.
            let (anchor, top) = unsafe {
                let top = frozen.interpreted().addr().wrapping_add(header.interpreter_top as usize);
                let top = (header.interpreted_words != 0).then(|| Frame::at(top));
                (frozen.copy_machine_stack(machine.as_mut_ptr() as usize), top)
            };
            let ending = stack::walk_links(anchor, top, |link| match link {
                Link::Mount(_) => ControlFlow::Break(ControlFlow::Continue(())),
                _ => visit(link).map_break(ControlFlow::Break),
            });
            ending.break_value().expect("a piece ends at its mount")
        })
    }
}

/// Visits the activations of a continuation that no thread can resume meanwhile, newest first, hidden ones too. Each
/// comes with those of `locked` that it has locked.
pub fn walk(
    continuation: ObjectRef,
    locked: &[ObjectRef],
    mut visit: impl FnMut(JavaFrame, &[ObjectRef]) -> ControlFlow<()>,
) {
    let _ = Frozen::of(continuation).map(|frozen| frozen.walk(&mut |link| link.walk_with_locks(locked, &mut visit)));
}

/// The object whose monitor such a continuation is entering or waiting in.
pub fn awaited_object(continuation: ObjectRef) -> Option<ObjectRef> {
    Frozen::of(continuation)?.references.load()
}

/// The objects that such a continuation has locked, each once.
pub fn locked_objects(continuation: ObjectRef) -> Vec<ObjectRef> {
    let Some(frozen) = Frozen::of(continuation).filter(|frozen| frozen.header().id & VIRTUAL_IDS != 0) else {
        return Vec::new();
    };
    let header = frozen.header();
    let on_stack = (1..=header.lock_count as usize).rev().filter_map(|index| frozen.references.offset_by(index).load());
    let mut objects: Vec<_> = on_stack.collect();
    objects.dedup();
    if header.monitors_owned != 0 {
        objects.extend(Monitor::objects_owned_by(header.id));
    }
    objects
}
