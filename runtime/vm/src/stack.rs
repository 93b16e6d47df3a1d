//! Walking a thread's Java frames, interpreted and compiled.
//!
//! The machine stack is a chain of frame pointers through compiled methods; *segments*, each of which stands for a run
//! of frames on the interpreter's own stack; *entries* from Rust, which hold the anchor of the Java frames before them;
//! and the *mounts* of continuations. A thread's anchor is its newest segment or, with a tag, the frame of the stub
//! through which Java code has left.

mod locks;
mod overflow;

use std::ops::ControlFlow;

pub(crate) use locks::LockPlace;
pub use locks::walk_with_locks;
pub(crate) use overflow::RESERVED_BYTES;
use rjvm_heap::Slot;

use crate::compiled::CompiledFrame;
use crate::interpreter::{Body, Frame};
use crate::metadata::Method;
use crate::stubs;
use crate::threads::Thread;
use crate::threads::continuation::{self, Mount};

/// The anchored frame stands for no method.
pub(crate) const RUNTIME_CALL_TAG: usize = 1;
/// The anchored frame is a [`NativeFrame`].
pub(crate) const NATIVE_TAG: usize = 2;
pub(crate) const TAG_MASK: usize = 3;

/// An activation of a method, which may have been inlined.
#[derive(Clone, Copy, Debug)]
pub struct JavaFrame {
    pub body: Body,
    pub bci: u32,
}

impl JavaFrame {
    pub fn method(self) -> Method {
        self.body.method
    }

    pub fn line(self) -> Option<u16> {
        self.body.code()?.line_number(self.body.pool.constants(), self.bci)
    }
}

pub(crate) enum PhysicalFrame {
    Interpreted(Frame),
    Compiled(CompiledFrame),
}

/// # Safety
/// `address` is within a stack that is not changing.
unsafe fn word(address: usize) -> usize {
    // SAFETY: as the caller says.
    unsafe { (address as *const usize).read() }
}

/// The frame pointer of a stub that stands for a native method. Below it are the method's id and a count, as two `u32`s,
/// and then that many words with references.
#[derive(Clone, Copy)]
pub(crate) struct NativeFrame(usize);

impl NativeFrame {
    fn description(self) -> [u32; 2] {
        // SAFETY: the stub has pushed them.
        unsafe { ((self.0 - size_of::<usize>()) as *const [u32; 2]).read() }
    }

    fn method(self) -> Method {
        // SAFETY: the stub was made for that method.
        unsafe { Method::from_valid_id(self.description()[0]) }
    }

    fn activation(self) -> JavaFrame {
        JavaFrame { body: self.method().body(), bci: 0 }
    }

    /// The distance of a reference below the frame pointer.
    pub fn reference_offset(index: usize) -> usize {
        (2 + index) * size_of::<usize>()
    }

    fn for_each_slot(self, visit: &mut dyn FnMut(Slot)) {
        let offsets = (0..self.description()[1] as usize).map(Self::reference_offset);
        offsets.for_each(|offset| visit(Slot::from_address(self.0 - offset)));
    }
}

/// What a walk meets, before anything is looked up.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    Interpreted(Frame),
    /// Compiled code has taken its place. It holds no values, but its body still tells its size.
    Replaced(Frame),
    Compiled {
        frame_pointer: usize,
        return_address: usize,
        /// The frame pointer of what it has called.
        callee: usize,
        /// The newest interpreted frame that is older.
        interpreter_top: Option<Frame>,
    },
    Native(NativeFrame),
    /// Frames of Rust or C lie between the last frame and the next.
    Entry,
    /// With the frame pointer of the stub that holds the [`Mount`].
    Mount(usize),
}

impl Link {
    #[inline]
    fn physical(self) -> Option<PhysicalFrame> {
        match self {
            Self::Interpreted(frame) => Some(PhysicalFrame::Interpreted(frame)),
            Self::Compiled { frame_pointer, return_address, .. } => {
                // SAFETY: only a walk makes a link, of a frame that it has found.
                Some(PhysicalFrame::Compiled(unsafe { CompiledFrame::at(frame_pointer, return_address) }))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn walk_activations(self, visit: &mut impl FnMut(JavaFrame) -> ControlFlow<()>) -> ControlFlow<()> {
        match (self, self.physical()) {
            (Self::Native(frame), _) => visit(frame.activation()),
            (_, Some(PhysicalFrame::Interpreted(frame))) => visit(JavaFrame { body: frame.body(), bci: frame.bci() }),
            (_, Some(PhysicalFrame::Compiled(frame))) => frame.walk_activations(visit),
            (_, None) => ControlFlow::Continue(()),
        }
    }

    fn starts_virtual_thread(self) -> bool {
        // SAFETY: the walks that ask are of a thread's own stack.
        matches!(self, Self::Mount(frame_pointer) if unsafe { Mount::in_frame(frame_pointer) }.is_virtual())
    }
}

/// Follows a stack that is not changing, from its anchor and its newest interpreted frame.
#[inline]
pub(crate) fn walk_links<T>(
    anchor: usize,
    mut interpreted: Option<Frame>,
    mut visit: impl FnMut(Link) -> ControlFlow<T>,
) -> ControlFlow<T> {
    let stubs = stubs::get();
    let mut cursor = anchor;
    while cursor != 0 {
        let frame_pointer = cursor & !TAG_MASK;
        if cursor == frame_pointer {
            while let Some(frame) = interpreted {
                interpreted = frame.caller();
                visit(if frame.is_replaced() { Link::Replaced(frame) } else { Link::Interpreted(frame) })?;
                if frame.starts_segment() {
                    break;
                }
            }
        } else if cursor & NATIVE_TAG != 0 {
            visit(Link::Native(NativeFrame(frame_pointer)))?;
        }
        // SAFETY: each frame in the chain begins with its caller's frame pointer and its return address.
        let (caller, return_address) = unsafe { (word(frame_pointer), word(frame_pointer + 8)) };
        cursor = if return_address == stubs.segment_return {
            caller
        } else if return_address == stubs.entry_return {
            visit(Link::Entry)?;
            // SAFETY: the entry stub keeps the earlier anchor there.
            unsafe { word(caller - stubs::ENTRY_ANCHOR_OFFSET) }
        } else {
            visit(if continuation::returns_to_mount(return_address) {
                Link::Mount(caller)
            } else {
                Link::Compiled {
                    frame_pointer: caller,
                    return_address,
                    callee: frame_pointer,
                    interpreter_top: interpreted,
                }
            })?;
            caller | RUNTIME_CALL_TAG
        };
    }
    ControlFlow::Continue(())
}

#[inline]
fn walk_stack(thread: &Thread, visit: impl FnMut(Link) -> ControlFlow<()>) -> ControlFlow<()> {
    walk_links(thread.anchor, thread.interpreter.top(), visit)
}

/// The stack, and the frames that its continuations have yet to thaw.
#[inline]
fn walk_thread(thread: &Thread, mut visit: impl FnMut(Link) -> ControlFlow<()>) -> ControlFlow<()> {
    walk_stack(thread, |link| {
        if let Link::Mount(frame_pointer) = link {
            // SAFETY: the walk is of a thread's own stack.
            unsafe { Mount::in_frame(frame_pointer) }.walk_frozen(&mut visit)?;
        }
        visit(link)
    })
}

/// Visits the interpreted and compiled frames on the stack of the calling thread or of a stopped one, newest first.
pub(crate) fn walk_physical(
    thread: &Thread,
    mut visit: impl FnMut(PhysicalFrame) -> ControlFlow<()>,
) -> ControlFlow<()> {
    walk_stack(thread, |link| link.physical().map_or(ControlFlow::Continue(()), &mut visit))
}

/// Visits the activations of the calling thread or of a stopped one, newest first, hidden ones too. If a virtual thread
/// is mounted, they are that thread's.
pub fn walk(thread: &Thread, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
    let _ = walk_thread(thread, |link| {
        if link.starts_virtual_thread() { ControlFlow::Break(()) } else { link.walk_activations(&mut visit) }
    });
}

/// As [`walk`], for the platform thread's own activations.
pub fn walk_carrier(thread: &Thread, mut visit: impl FnMut(JavaFrame) -> ControlFlow<()>) {
    let mut is_own = thread.mounted_thread().is_none();
    let _ = walk_thread(thread, |link| {
        is_own = is_own || link.starts_virtual_thread();
        if is_own { link.walk_activations(&mut visit) } else { ControlFlow::Continue(()) }
    });
}

/// The first answer that `pick` gives, from the newest activation down.
pub fn find_map<T>(thread: &Thread, mut pick: impl FnMut(JavaFrame) -> Option<T>) -> Option<T> {
    let mut found = None;
    walk(thread, |frame| {
        found = pick(frame);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// The references in its frames, and the keepers of their code. Several frames may share a keeper's slot.
pub(crate) fn for_each_slot(thread: &Thread, visit: &mut dyn FnMut(Slot)) {
    let _ = walk_stack(thread, |link| {
        let keeper = match (link, link.physical()) {
            (Link::Native(frame), _) => {
                frame.for_each_slot(visit);
                frame.method().class.keeper()
            }
            (Link::Replaced(frame), _) => frame.body().pool.keeper(),
            (_, Some(PhysicalFrame::Interpreted(frame))) => {
                frame.for_each_slot(visit);
                frame.body().pool.keeper()
            }
            (_, Some(PhysicalFrame::Compiled(frame))) => {
                frame.for_each_slot(visit);
                Some(frame.keeper())
            }
            (_, None) => None,
        };
        keeper.into_iter().for_each(|keeper| visit(keeper.slot()));
        ControlFlow::Continue(())
    });
}
