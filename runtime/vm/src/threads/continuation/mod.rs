//! Continuations, on which virtual threads run.
//!
//! A continuation runs on its carrier's stacks, above the frame of the stub that stands for `enterSpecial`, which holds
//! a [`Mount`]. To suspend it, its frames are copied into the heap (see `frozen`) and that stub returns.

mod frozen;
mod survey;
mod x86_64;

use std::ops::ControlFlow;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use frozen::{Frozen, Room};
pub use frozen::{awaited_object, locked_objects, walk};
use rjvm_heap::{ObjectRef, Slot};
pub(super) use survey::ReferenceMasks;
use survey::Survey;
pub(crate) use x86_64::returns_to_mount;

use super::virtual_monitors::{self, Obstacle};
use super::{Thread, monitor};
use crate::exception::{Exception, Result};
use crate::interpreter::Frame;
use crate::known::{self, KnownClass, KnownField, KnownMethod};
use crate::metadata::Method;
use crate::objects::Handle;
use crate::release;
use crate::stack::{self, Link};

const NAME: &str = "jdk/internal/vm/Continuation";

static CONTINUATION: KnownClass = KnownClass::new(NAME);
static ENTER: KnownMethod = KnownMethod::new(NAME, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
static SCOPE: KnownField = KnownField::new(NAME, "scope");
static THREAD_ID: KnownField = KnownField::new("java/lang/Thread", "tid");

/// Added to its Java id, it makes a virtual thread's [`Thread::id`].
const VIRTUAL_IDS: u64 = 1 << 62;

/// Why a continuation cannot be suspended, as `Continuation.pinnedReason` numbers it.
#[derive(Clone, Copy)]
enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// A continuation that is running. Its frames lie just below this.
#[repr(C, align(16))]
pub(crate) struct Mount {
    continuation: ObjectRef,
    /// It is a virtual thread, and owns its locks in its own name.
    is_virtual: bool,
    /// How many calls of `Continuation.pin` are in force.
    pins: u32,
    /// What the thread had in `locks.monitors_owned` and in `id` before.
    outer_monitors: u32,
    outer_id: u64,
    outer: Option<NonNull<Mount>>,
    /// The newest interpreted frame that is not the continuation's.
    interpreter_base: Option<Frame>,
}

impl Mount {
    /// # Safety
    /// `frame_pointer` is that of a live frame of the stub for `enterSpecial`.
    pub(crate) unsafe fn in_frame<'a>(frame_pointer: usize) -> &'a Self {
        // SAFETY: the stub keeps it there.
        unsafe { &*((frame_pointer - x86_64::MOUNT_OFFSET) as *const Self) }
    }

    pub(crate) fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    /// Visits the frames that are older than those on the stack, and still frozen.
    pub(crate) fn walk_frozen(&self, visit: &mut dyn FnMut(Link) -> ControlFlow<()>) -> ControlFlow<()> {
        Frozen::rest_of(self.continuation).map_or(ControlFlow::Continue(()), |frozen| frozen.walk(visit))
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Thread {
    fn innermost_mount<'a>(&self) -> Option<&'a mut Mount> {
        // SAFETY: a mount is linked only while its frame is live, and its users here keep it for a few steps.
        self.mount.map(|mut mount| unsafe { mount.as_mut() })
    }

    fn mounts(&self) -> impl Iterator<Item = NonNull<Mount>> {
        // SAFETY: a mount is linked only while its frame is live.
        std::iter::successors(self.mount, |mount| unsafe { mount.as_ref() }.outer)
    }

    pub(super) fn for_each_mount_slot(&self, visit: &mut dyn FnMut(Slot)) {
        // The continuation is the first field.
        self.mounts().for_each(|mount| visit(Slot::from_ptr(mount.as_ptr())));
    }

    /// The virtual thread whose frames are on the stack of the calling thread or of a stopped one.
    pub fn mounted_thread(&self) -> Option<ObjectRef> {
        self.current_thread.filter(|_| self.id & VIRTUAL_IDS != 0)
    }

    /// Whether to unmount, in place of blocking on a monitor. A native frame may still prevent it.
    pub(super) fn unmounts_for_monitors(&self) -> bool {
        self.innermost_mount().is_some_and(|mount| mount.is_virtual && mount.pins == 0)
            && release::unmounts_with_monitors()
            && virtual_monitors::is_running(self)
    }

    /// `Continuation.pin` or `unpin`, which do nothing outside a continuation. False if the count cannot change so.
    #[inline]
    pub fn change_pins(&mut self, change: i32) -> bool {
        let Some(mount) = self.innermost_mount() else { return true };
        mount.pins.checked_add_signed(change).map(|pins| mount.pins = pins).is_some()
    }

    fn pinned_by_state(&self, mount: &Mount) -> Option<Pinned> {
        let outer_monitors = if mount.is_virtual { 0 } else { mount.outer_monitors };
        let has_locks = self.locks.top != 0 || self.locks.monitors_owned != outer_monitors;
        let locks_can_move = mount.is_virtual && release::unmounts_with_monitors();
        (mount.pins != 0)
            .then_some(Pinned::CriticalSection)
            .or((has_locks && !locks_can_move).then_some(Pinned::Monitor))
    }

    /// `Continuation.isPinned0`: why a yield to the scope would fail, or 0.
    pub fn pinned_reason(&mut self, scope: Handle) -> i32 {
        if self.mount.is_none() {
            return 0;
        }
        let reason = stack::walk_links(self.anchor, self.interpreter.top(), |link| match link {
            Link::Entry => ControlFlow::Break(Some(Pinned::Native)),
            Link::Mount(frame_pointer) => {
                // SAFETY: the walk has found its frame.
                let mount = unsafe { Mount::in_frame(frame_pointer) };
                let reason = self.pinned_by_state(mount);
                let is_last = mount.continuation.slot(SCOPE.offset()).load() == Some(scope.raw());
                if reason.is_some() || is_last { ControlFlow::Break(reason) } else { ControlFlow::Continue(()) }
            }
            _ => ControlFlow::Continue(()),
        });
        reason.break_value().flatten().map_or(0, |reason| reason as i32)
    }

    /// Puts the mount on top of the others. Locks that the thread holds so far stay with its present owner.
    fn begin_mount(&mut self, place: NonNull<Mount>, continuation: ObjectRef, is_virtual: bool) {
        monitor::empty_lock_stack(self);
        let mount = Mount {
            continuation,
            is_virtual,
            pins: 0,
            outer_monitors: self.locks.monitors_owned,
            outer_id: self.id,
            outer: self.mount.replace(place),
            interpreter_base: self.interpreter.top(),
        };
        // SAFETY: the stub has set the place aside.
        unsafe { place.write(mount) };
        if let Some(object) = self.current_thread.filter(|_| is_virtual) {
            // SAFETY: that is a `long` field.
            self.id = VIRTUAL_IDS | unsafe { ((object.address() + THREAD_ID.offset()) as *const u64).read() };
            self.locks.monitors_owned = 0;
        }
    }

    /// Returns the frame pointer of the mount's stub.
    fn end_mount(&mut self) -> usize {
        let mount = self.innermost_mount().expect("a continuation is running");
        if mount.is_virtual {
            (self.id, self.locks.monitors_owned) = (mount.outer_id, mount.outer_monitors);
        }
        self.mount = mount.outer;
        mount.address() + x86_64::MOUNT_OFFSET
    }
}

/// How the stubs of a native method are used.
pub(crate) enum NativeStub {
    /// For all calls.
    Entry(u32),
    /// For this call, if at all. The next must ask again.
    Once(Option<u32>),
}

/// The machine code for a native method that moves frames.
pub(crate) fn stub_for(thread: &Thread, method: Method) -> Option<NativeStub> {
    if method.class == known::OBJECT.loaded() && method.name.is("wait0") {
        return Some(NativeStub::Once(thread.unmounts_for_monitors().then(|| x86_64::stubs().wait)));
    }
    match CONTINUATION.is(method.class).then(|| method.name.bytes())? {
        b"enterSpecial" => Some(NativeStub::Entry(x86_64::stubs().enter)),
        b"doYield" => Some(NativeStub::Entry(x86_64::stubs().yield_)),
        _ => None,
    }
}

/// What a helper's stub calls if [`monitor::enter_or_defer`] has deferred. It returns with the lock held.
pub(crate) fn deferred_entry_from_helper() -> u32 {
    x86_64::stubs().block
}

/// What a segment calls in that case. It goes on at the newest frame's position, with the lock held.
pub(crate) fn deferred_entry_from_segment() -> u32 {
    x86_64::stubs().block_in_segment
}

/// What the stub for `enterSpecial` does next. With neither, it returns.
#[repr(C)]
#[derive(Default)]
struct Start {
    /// The entry point to call with `Thread::arguments`.
    call: usize,
    /// The bytes to set aside for [`thaw`].
    thaw: usize,
}

extern "C" fn mount(
    thread: &mut Thread,
    continuation: u32,
    resumes: u32,
    is_virtual: u32,
    at: NonNull<Mount>,
) -> Start {
    let continuation = ObjectRef::from_bits(continuation).expect("a continuation passes itself");
    if resumes == 0 {
        let started = thread.scope(|thread| -> Result<Start> {
            let continuation = thread.handle(continuation);
            let enter = ENTER.get(thread)?;
            thread.begin_mount(at, continuation.raw(), is_virtual != 0);
            (thread.callee, thread.arguments[0], thread.arguments[1]) =
                (enter.id(), continuation.raw().bits().into(), 0);
            Ok(Start { call: enter.entry.load(Ordering::Acquire) as usize, thaw: 0 })
        });
        return started.unwrap_or_default();
    }
    let frozen = Frozen::of(continuation).expect("a continuation that resumes has frames");
    if !frozen.fits(thread, at.addr().get()) {
        let _ = thread.throw_stack_overflow();
        return Start::default();
    }
    thread.begin_mount(at, continuation, is_virtual != 0);
    if frozen.obstacle().is_some_and(|obstacle| !obstacle.try_pass(thread)) {
        thread.end_mount();
        return Start::default();
    }
    Start { call: 0, thaw: frozen.machine_bytes() }
}

/// Puts the frames back, with the newest at `stack_pointer`, and returns its frame pointer.
extern "C" fn thaw(thread: &mut Thread, stack_pointer: usize) -> usize {
    let mount = thread.innermost_mount().expect("a continuation is mounted");
    let frozen = Frozen::of(mount.continuation).expect("it has frames");
    // SAFETY: the stub has set aside the bytes that `mount` asked for.
    let (frame_pointer, obstacle) = unsafe { frozen.thaw(thread, stack_pointer) };
    if obstacle.is_some_and(|obstacle| obstacle.was_interrupted(thread)) {
        let _ = thread.throw_without_message(Exception::InterruptedException);
    }
    frame_pointer
}

fn frozen_rest(thread: &Thread) -> (ObjectRef, Frozen) {
    let continuation = thread.innermost_mount().expect("a continuation is mounted").continuation;
    (continuation, Frozen::rest_of(continuation).expect("a barrier stands for frozen frames"))
}

/// The bytes to set aside for [`thaw_rest`].
extern "C" fn size_of_rest(thread: &mut Thread) -> usize {
    frozen_rest(thread).1.machine_bytes()
}

/// As [`thaw`], for the frames that a barrier stands for. A result may be on its way to them, so it is no safepoint.
extern "C" fn thaw_rest(thread: &mut Thread, stack_pointer: usize) -> usize {
    let (continuation, frozen) = frozen_rest(thread);
    // SAFETY: the stub has set the bytes aside, and the frames have been at least as deep in a stack before.
    unsafe { frozen.thaw_rest(thread, continuation, stack_pointer) }
}

/// The continuation's first method has returned or thrown.
extern "C" fn finish(thread: &mut Thread) {
    if thread.innermost_mount().is_some_and(|mount| mount.is_virtual) {
        monitor::exit_all(thread);
    }
    thread.end_mount();
}

/// What became of an attempt to suspend.
#[repr(C)]
struct Outcome {
    /// The result for a caller that goes on at once. One that is resumed gets 0.
    result: u64,
    /// The frame pointer of the stub that now returns, or 0.
    mount_frame: usize,
}

impl Outcome {
    const GO_ON: Self = Self { result: 0, mount_frame: 0 };

    fn suspend(thread: &mut Thread, survey: &Survey, room: Room, obstacle: Option<(Box<Obstacle>, Handle)>) -> Self {
        room.freeze(thread, survey, obstacle);
        Self { result: 0, mount_frame: thread.end_mount() }
    }
}

/// `Continuation.doYield`.
extern "C" fn yield_(thread: &mut Thread, stack_pointer: usize) -> Outcome {
    let mut survey = Survey::default();
    let mount = thread.innermost_mount().expect("the JDK has found a continuation");
    if let Some(reason) = thread.pinned_by_state(mount).or_else(|| survey.take(thread, stack_pointer).err()) {
        return Outcome { result: reason as u64, mount_frame: 0 };
    }
    thread.scope(|thread| {
        Room::make(thread, &survey).map_or(Outcome::GO_ON, |room| Outcome::suspend(thread, &survey, room, None))
    })
}

/// `None` if the carrier has to block instead: the thread is pinned, or memory is short.
fn prepare(thread: &mut Thread, survey: &mut Survey, stack_pointer: usize) -> Option<Room> {
    survey.take(thread, stack_pointer).ok()?;
    Room::make(thread, survey).map_err(|thrown| thread.catch(thrown)).ok()
}

fn first_argument(thread: &mut Thread) -> Handle {
    thread.handle(ObjectRef::from_bits(thread.arguments[0] as u32).expect("a monitor's object is not null"))
}

/// Enters the monitor of the object in `Thread::arguments`.
extern "C" fn block(thread: &mut Thread, stack_pointer: usize) -> Outcome {
    thread.scope(|thread| {
        let (object, mut survey) = (first_argument(thread), Survey::default());
        let Some(room) = prepare(thread, &mut survey, stack_pointer) else {
            monitor::enter(thread, object);
            return Outcome::GO_ON;
        };
        let obstacle = Obstacle::to_enter(thread, object);
        obstacle.map_or(Outcome::GO_ON, |obstacle| Outcome::suspend(thread, &survey, room, Some((obstacle, object))))
    })
}

/// `Object.wait0`, with its arguments in `Thread::arguments`.
extern "C" fn wait(thread: &mut Thread, stack_pointer: usize) -> Outcome {
    let outcome = thread.scope(|thread| {
        let (milliseconds, object, mut survey) = (thread.arguments[1], first_argument(thread), Survey::default());
        let room = monitor::holds_lock(thread, object.raw()).then(|| prepare(thread, &mut survey, stack_pointer));
        let Some(room) = room.flatten() else {
            let timeout = (milliseconds != 0).then(|| std::time::Duration::from_millis(milliseconds));
            return monitor::wait(thread, object, timeout).map(|()| Outcome::GO_ON);
        };
        if virtual_monitors::is_interrupted(thread) {
            return Err(thread.throw_without_message(Exception::InterruptedException));
        }
        let monitor = monitor::owned_monitor(thread, object.raw()).expect("the thread holds the lock");
        let obstacle = Obstacle::to_wait(thread, monitor, milliseconds as i64);
        Ok(Outcome::suspend(thread, &survey, room, Some((obstacle, object))))
    });
    outcome.unwrap_or(Outcome::GO_ON)
}
