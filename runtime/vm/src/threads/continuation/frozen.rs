//! The frames of a suspended continuation, as two plain arrays in its `StackChunk`.
//!
//! One holds the words of both stacks, and the other the references among them, which are taken out on freezing and put
//! back on thawing. So the collector knows nothing of continuations, and an old one costs a minor collection nothing.

use std::ops::{ControlFlow, Range};

use rjvm_classfile::BasicType;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_heap::{ObjectRef, Slot};
use smallvec::SmallVec;

use super::{Obstacle, Pinned, VIRTUAL_IDS};
use crate::compiled::CompiledFrame;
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
/// The JDK takes a chunk to be empty while this is 0.
static IS_FULL: KnownField = KnownField::new(CHUNK_NAME, "sp");
/// Injected: a `long[]` with a [`Header`], the machine stack, the interpreter's stack, and each reference's position.
static WORDS: KnownField = KnownField::new(CHUNK_NAME, "vmWords");
/// Injected: an `Object[]` with the awaited object, the lock stack, and the frames' references.
static REFERENCES: KnownField = KnownField::new(CHUNK_NAME, "vmReferences");

const WORD: usize = size_of::<u64>();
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
    lock_count: u32,
    monitors_owned: u32,
}

/// The frames' references by position in the code, as a bit for each word of a frame. Decoding them takes far longer.
pub(in crate::threads) struct ReferenceMasks([(usize, u64); Self::SIZE]);

impl ReferenceMasks {
    const SIZE: usize = 512;

    /// Visits the references of a frame whose word `index` is at `base + index * step`.
    #[inline(always)]
    fn for_each(
        &mut self,
        position: usize,
        (base, step): (usize, isize),
        decode: impl Fn(&mut dyn FnMut(Slot)),
        mut visit: impl FnMut(usize),
    ) {
        let cached = &mut self.0[(position ^ position >> 9) % Self::SIZE];
        if cached.0 != position {
            let mut mask = Some(0);
            decode(&mut |slot| {
                let bit = 1u64.checked_shl((slot.address().abs_diff(base) / WORD) as u32);
                mask = mask.zip(bit).map(|(mask, bit)| mask | bit);
            });
            let Some(mask) = mask else { return decode(&mut |slot| visit(slot.address())) };
            *cached = (position, mask);
        }
        let mut mask = cached.1;
        while mask != 0 {
            visit(base.wrapping_add_signed(mask.trailing_zeros() as isize * step));
            mask &= mask - 1;
        }
    }
}

/// Where the frames of the running continuation lie. A collection does not change it.
#[derive(Default)]
pub(super) struct Survey {
    machine: Range<usize>,
    interpreted: Range<usize>,
    /// Which words hold references, counting through the machine stack and then the interpreter's.
    positions: SmallVec<[u32; 64]>,
}

impl Survey {
    pub(super) fn take(&mut self, thread: &mut Thread, stack_pointer: usize) -> std::result::Result<(), Pinned> {
        let mount = thread.innermost_mount().expect("a continuation is running");
        self.machine = stack_pointer..mount.address();
        let (top, base) = (thread.interpreter.top(), mount.interpreter_base);
        self.interpreted = thread.interpreter.end_of(base)..thread.interpreter.end_of(top);
        let interpreted_origin = self.interpreted.start - self.machine.len();
        let masks = thread.frozen_masks.get_or_insert_with(|| Box::new(ReferenceMasks([(0, 0); ReferenceMasks::SIZE])));
        let mut note = |distance: usize| self.positions.push((distance / WORD) as u32);
        let walked = stack::walk_links(thread.anchor, top, |link| {
            match link {
                Link::Interpreted(frame) => masks.for_each(
                    frame.position_key(),
                    (frame.address(), WORD as isize),
                    |visit| frame.for_each_slot(visit),
                    |address| note(address - interpreted_origin),
                ),
                Link::Compiled { frame_pointer, return_address } => masks.for_each(
                    return_address,
                    (frame_pointer, -(WORD as isize)),
                    // SAFETY: the walk has found the frame.
                    |visit| unsafe { CompiledFrame::at(frame_pointer, return_address) }.for_each_slot(visit),
                    |address| note(address - stack_pointer),
                ),
                // That of `wait0`, which holds no references. Any other has an entry above it.
                Link::Native(_) => {}
                Link::Entry => return ControlFlow::Break(Err(Pinned::Native)),
                Link::Mount(_) => return ControlFlow::Break(Ok(())),
            }
            ControlFlow::Continue(())
        });
        walked.break_value().expect("the mount is on the stack")
    }

    /// Gives the continuation a chunk that is large enough.
    pub(super) fn make_room(&self, thread: &mut Thread) -> Result<()> {
        let bytes =
            size_of::<Header>() + self.machine.len() + self.interpreted.len() + size_of_val(&self.positions[..]);
        let needed =
            [(&WORDS, bytes.div_ceil(WORD)), (&REFERENCES, 1 + thread.locks.top as usize + self.positions.len())];
        let continuation = thread.innermost_mount().expect("a continuation is running").continuation;
        let chunk = continuation.slot(TAIL.offset()).load();
        let room = needed.map(|(field, _)| Some(chunk?.slot(field.offset()).load()?.array_length() as usize));
        if room[0] >= Some(needed[0].1) && room[1] >= Some(needed[1].1) {
            return Ok(());
        }
        thread.scope(|thread| {
            let (continuation, chunk) = (thread.handle(continuation), chunk.map(|chunk| thread.handle(chunk)));
            let chunk = chunk.map_or_else(|| thread.new_instance(CHUNK.loaded()), Ok)?;
            let classes = [primitive_array_class(BasicType::Long), known::OBJECT.loaded().array_class(thread)?];
            for (((field, length), room), class) in needed.into_iter().zip(room).zip(classes) {
                if room < Some(length) {
                    // Most threads only ever stop in one place. One that has grown may grow again.
                    let array = thread.new_array(class, length + room.unwrap_or(0) / 4)?;
                    chunk.set_object(thread, field.get(), array);
                }
            }
            continuation.set_object(thread, TAIL.get(), chunk);
            Ok(())
        })
    }

    /// Moves the frames and the thread's locks into the room that has been made.
    pub(super) fn freeze(&self, thread: &mut Thread, obstacle: Option<(Box<Obstacle>, Handle)>) {
        let mount = thread.innermost_mount().expect("a continuation is running");
        let frozen = Frozen::in_chunk(mount.continuation.slot(TAIL.offset()).load().expect("room has been made"));
        let (obstacle, awaited) = obstacle.unzip();
        let header = Header {
            origin: self.machine.start,
            id: thread.id,
            obstacle,
            machine_words: (self.machine.len() / WORD) as u32,
            interpreted_words: (self.interpreted.len() / WORD) as u32,
            anchor: (thread.anchor - self.machine.start) as u32,
            interpreter_top: thread.interpreter.top().map_or(0, Frame::address).wrapping_sub(self.interpreted.start)
                as u32,
            reference_count: self.positions.len() as u32,
            lock_count: thread.locks.top,
            monitors_owned: if mount.is_virtual { thread.locks.monitors_owned } else { 0 },
        };
        // SAFETY: the arrays have room for all of this, and the survey's ranges are live parts of the stacks.
        unsafe {
            frozen.header.write(header);
            let mut next = frozen.words().cast::<u8>();
            for range in [&self.machine, &self.interpreted] {
                next.copy_from_nonoverlapping(range.start as *const u8, range.len());
                next = next.add(range.len());
            }
            next.cast::<u32>().copy_from_nonoverlapping(self.positions.as_ptr(), self.positions.len());
        }
        let in_frames = self.positions.iter().map(|&position| frozen.slot_at(position).load());
        let all = [awaited.map(Handle::raw)].into_iter().chain(thread.locks.live().iter().copied()).chain(in_frames);
        all.enumerate().for_each(|(index, object)| thread.mutator.write(frozen.references.offset_by(index), object));
        frozen.set_full(true);
        thread.locks.top = 0;
        thread.interpreter.set_top(mount.interpreter_base);
    }
}

/// A view of a chunk, until the next safepoint.
#[derive(Clone, Copy)]
pub(super) struct Frozen {
    chunk: ObjectRef,
    header: *mut Header,
    references: Slot,
}

impl Frozen {
    fn in_chunk(chunk: ObjectRef) -> Self {
        let [words, references] =
            [&WORDS, &REFERENCES].map(|field| chunk.slot(field.offset()).load().expect("a chunk has its arrays"));
        let header = (words.address() + ARRAY_ELEMENTS_OFFSET) as *mut Header;
        Self { chunk, header, references: references.element_slot(0) }
    }

    /// `None` unless the continuation is suspended.
    pub(super) fn of(continuation: ObjectRef) -> Option<Self> {
        let chunk = continuation.slot(TAIL.offset()).load();
        chunk.filter(|chunk| chunk.slot(IS_FULL.offset()).load().is_some()).map(Self::in_chunk)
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
        // SAFETY: `freeze` wrote them there.
        let positions = unsafe { std::slice::from_raw_parts(positions, header.reference_count as usize) };
        for (index, &position) in (1 + header.lock_count as usize..).zip(positions) {
            self.slot_at(position).store(self.references.offset_by(index).load());
        }
    }

    /// Moves the frames and locks back to the thread.
    ///
    /// # Safety
    /// The frames fit, and the machine stack has room for them from `stack_pointer` up to the mount.
    pub(super) unsafe fn thaw(self, thread: &mut Thread, stack_pointer: usize) -> Option<Box<Obstacle>> {
        let header = self.header();
        thread.locks.top = header.lock_count;
        thread.locks.monitors_owned += header.monitors_owned;
        (1..)
            .zip(thread.locks.entries_mut())
            .for_each(|(index, entry)| *entry = self.references.offset_by(index).load());
        self.put_back_references();
        // SAFETY: by the caller's word, and the words and the references are those that `freeze` wrote.
        unsafe {
            thread.anchor = self.copy_machine_stack(stack_pointer);
            thread.interpreter.push_all(&*self.interpreted(), header.interpreter_top as usize);
            let count = 1 + header.lock_count + header.reference_count;
            (self.references.address() as *mut u32).write_bytes(0, count as usize);
        }
        self.set_full(false);
        header.obstacle.take()
    }
}

/// Visits the activations of a continuation that no thread can resume meanwhile, newest first, hidden ones too. Each
/// comes with those of `locked` that it has locked.
pub fn walk(
    continuation: ObjectRef,
    locked: &[ObjectRef],
    mut visit: impl FnMut(JavaFrame, &[ObjectRef]) -> ControlFlow<()>,
) {
    let Some(frozen) = Frozen::of(continuation) else { return };
    frozen.put_back_references();
    let (header, mut machine) = (frozen.header(), vec![0u64; frozen.machine_bytes() / WORD]);
    // SAFETY: the copy has room, the interpreted frames are read where they lie, and the walk ends at the mount.
    let (anchor, top) = unsafe {
        let top = frozen.interpreted().addr().wrapping_add(header.interpreter_top as usize);
        let top = (header.interpreted_words != 0).then(|| Frame::at(top));
        (frozen.copy_machine_stack(machine.as_mut_ptr() as usize), top)
    };
    let _ = stack::walk_links(anchor, top, |link| match link {
        Link::Mount(_) => ControlFlow::Break(()),
        _ => link.walk_with_locks(locked, &mut visit),
    });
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
