//! The interpreter's stack. A frame is a header and its registers, and holds no address on any stack.

use std::ptr::NonNull;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_heap::layout::{Mapping, Protection, reserve_anywhere};
use rjvm_heap::{ObjectRef, Slot};
use rustc_hash::FxHashMap;

use super::Body;
use super::instruction::Instruction;
use super::operands::{Operand, Registers};
use super::translate::{self, Probe, Snapshot};
use crate::stack::{LockPlace, RESERVED_BYTES};
use crate::unloading::Dead;

pub(super) const HEADER_SLOTS: usize = size_of::<Header>() / size_of::<u64>();

/// Beyond the limit there is room for the reserve, for two of the largest frames, and for the VM's own calls.
const SLACK: usize = RESERVED_BYTES + 3 * (u16::MAX as usize + 1) * size_of::<u64>();

/// Our frames can be larger than HotSpot's, and programs count on the depth that it reaches.
const SCALE: usize = 2;

/// Set in a frame's position once its call has handed the arguments over.
const ARGUMENTS_PASSED: usize = 1;

type Layout = (Registers, Snapshot);

/// What frames hold at each point where one has been scanned, exported or rebuilt.
static LAYOUTS: LazyLock<Mutex<FxHashMap<(Body, Probe), &'static Layout>>> = LazyLock::new(Mutex::default);

fn layout(body: Body, probe: Probe) -> &'static Layout {
    let translate = || body.pool.arena().add(translate::snapshot(body.method, body.method_body(), probe)).data();
    LAYOUTS.lock().entry((body, probe)).or_insert_with(translate)
}

/// Just below a frame's registers.
#[repr(C)]
struct Header {
    body: Body,
    /// Twice the distance to the caller's registers (0 if there is none), plus 1 if a segment starts here.
    link: u32,
    /// The instruction that is running, while anything else is. Null once compiled code has taken the frame's place.
    position: *const Instruction,
}

/// The address of a live frame's first register.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Frame(NonNull<u64>);

impl Frame {
    #[inline(always)]
    fn header<'a>(self) -> &'a mut Header {
        // SAFETY: a live frame has a header, and the borrow ends within the calling method.
        unsafe { self.0.sub(HEADER_SLOTS).cast().as_mut() }
    }

    /// # Safety
    /// A frame's registers begin there.
    pub unsafe fn at(address: usize) -> Self {
        Self(NonNull::new(address as *mut u64).expect("mapped memory"))
    }

    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    /// Frames with the same key hold references in the same registers.
    pub fn position_key(self) -> usize {
        self.header().position.addr()
    }

    #[inline(always)]
    pub fn body(self) -> Body {
        self.header().body
    }

    pub(super) fn set_body(self, body: Body) {
        self.header().body = body;
    }

    #[inline(always)]
    pub(super) fn position(self) -> *const Instruction {
        self.header().position.map_addr(|address| address & !ARGUMENTS_PASSED)
    }

    #[inline(always)]
    pub(super) fn set_position(self, position: *const Instruction) {
        self.header().position = position;
    }

    /// Stands at a call that will not be made again. Its arguments are the callee's, which may let them be collected.
    #[inline(always)]
    pub(super) fn wait_in_call(self, call: *const Instruction) {
        self.set_position(call.wrapping_byte_add(ARGUMENTS_PASSED));
    }

    /// The instruction at its position.
    pub(super) fn instruction(self) -> &'static Instruction {
        // SAFETY: a frame that is not replaced stands at an instruction of its body.
        unsafe { &*self.position() }
    }

    /// The slot of the instruction at its position.
    pub(super) fn index(self) -> usize {
        self.body().index_of(self.position())
    }

    pub fn bci(self) -> u32 {
        self.body().bcis[self.index()].into()
    }

    /// Compiled code is running in its place, and will return to it only for it to return too.
    #[inline(always)]
    pub fn is_replaced(self) -> bool {
        self.position().is_null()
    }

    /// Its caller is compiled code or the VM.
    #[inline(always)]
    pub fn starts_segment(self) -> bool {
        self.header().link & 1 != 0
    }

    /// The next older interpreted frame.
    #[inline(always)]
    pub fn caller(self) -> Option<Frame> {
        let distance = (self.header().link >> 1) as usize;
        // SAFETY: the link was made from the caller's address.
        (distance != 0).then(|| Frame(unsafe { self.0.sub(distance) }))
    }

    /// The address of a register, or of the memory that follows the frame.
    #[inline(always)]
    pub(super) fn register(self, index: usize) -> *mut u64 {
        self.0.as_ptr().wrapping_add(index)
    }

    #[inline(always)]
    pub(super) fn get(self, register: u16) -> u64 {
        // SAFETY: whatever a `u16` reaches from a frame is within the stack's slack.
        unsafe { self.register(register.into()).read() }
    }

    #[inline(always)]
    pub(super) fn set(self, register: u16, bits: u64) {
        // SAFETY: as in `get`.
        unsafe { self.register(register.into()).write(bits) }
    }

    #[inline(always)]
    pub(super) fn object(self, register: u16) -> Option<ObjectRef> {
        ObjectRef::from_bits(self.get(register) as u32)
    }

    /// Makes the frame that follows this one, which takes `size` registers.
    #[inline(always)]
    pub(super) fn followed_by(self, size: u16, body: Body, starts_segment: bool) -> Frame {
        // SAFETY: the stack has slack for a frame beyond its limit, and `Enter` checks the limit.
        let next = Frame(unsafe { self.0.add(size.into()) });
        next.header().body = body;
        next.header().link = u32::from(size) << 1 | u32::from(starts_segment);
        next
    }

    pub(super) fn registers(self) -> Registers {
        let body = self.body();
        let sized = body.method_body().and_then(|code| Registers::new(body.method, &code));
        sized.unwrap_or_else(|| Registers::without_code(body.method))
    }

    pub fn lock_bits(self, place: LockPlace) -> u32 {
        let registers = self.registers();
        let register = if let LockPlace::Local(slot) = place { registers.local(slot) } else { registers.lock() };
        self.get(register) as u32
    }

    pub fn for_each_slot(self, visit: &mut dyn FnMut(Slot)) {
        // A probe of a call's second slot sees the stack without the arguments.
        let slot = self.index() + usize::from(self.header().position.addr() & ARGUMENTS_PASSED != 0);
        let references = &layout(self.body(), Probe::Slot(slot)).1.references;
        references.iter().for_each(|&register| visit(Slot::from_ptr(self.register(register.into()))));
    }

    /// Copies the frame, which stands at a loop's header, into the memory after it, as a compiled loop takes it: the
    /// locals by slot, the stack, and the locked object. Returns the address.
    pub(super) fn export(self) -> u64 {
        let body = self.body();
        let (registers, snapshot) = layout(body, Probe::Slot(self.index()));
        let locals = (0..body.code().map_or(0, |code| code.max_locals)).map(|slot| registers.local(slot));
        let stack = (0..snapshot.stack.len()).map(|depth| registers.stack(depth));
        let copy = self.register(body.frame_size.into());
        for (index, register) in locals.chain(stack).chain([registers.lock()]).enumerate() {
            // SAFETY: the stack's slack holds a copy of the largest frame.
            unsafe { copy.add(index).write(self.get(register)) };
        }
        copy as u64
    }
}

/// An activation that compiled code hands back to the interpreter.
pub(crate) struct Rebuilt<'a> {
    pub body: Body,
    pub bci: u32,
    /// It waits for the result of the invoke at `bci`, whose arguments are gone from `stack`. Otherwise it is about to
    /// run the bytecode at `bci`, or to throw there.
    pub is_in_call: bool,
    /// By slot, with 0 for one that is dead.
    pub locals: &'a [u64],
    /// From the bottom, one entry for each value.
    pub stack: &'a [u64],
    /// What a synchronized method has locked.
    pub lock: Option<ObjectRef>,
}

#[repr(C)]
pub(crate) struct InterpreterStack {
    top: Option<Frame>,
    limit: usize,
    memory: Mapping,
}

impl InterpreterStack {
    pub fn new(stack_size: usize) -> std::io::Result<Self> {
        let size = stack_size.saturating_mul(SCALE);
        let memory = reserve_anywhere(size.saturating_add(SLACK), Protection::ReadWrite)?;
        memory.avoid_huge_pages(memory.range());
        Ok(Self { top: None, limit: memory.start() + size, memory })
    }

    #[inline(always)]
    pub fn top(&self) -> Option<Frame> {
        self.top
    }

    #[inline(always)]
    pub fn set_top(&mut self, frame: Option<Frame>) {
        self.top = frame;
    }

    #[inline(always)]
    pub(super) fn has_room_for(&self, frame: Frame) -> bool {
        (frame.register(0) as usize) < self.limit
    }

    /// How many bytes past its limit the newest frame starts.
    pub fn excess(&self) -> usize {
        self.top.map_or(0, |frame| (frame.register(0) as usize).saturating_sub(self.limit))
    }

    /// Pushes a frame whose registers and position are yet to be set.
    #[inline(always)]
    pub(super) fn push(&mut self, body: Body, starts_segment: bool) -> Frame {
        let frame = match self.top {
            Some(top) => top.followed_by(top.body().frame_size, body, starts_segment),
            None => {
                let first =
                    NonNull::new((self.memory.start() + size_of::<Header>()) as *mut u64).expect("mapped memory");
                Frame(first).followed_by(0, body, starts_segment)
            }
        };
        self.top = Some(frame);
        frame
    }

    /// Where the header of the frame after this one begins, or that of the first.
    pub fn end_of(&self, frame: Option<Frame>) -> usize {
        frame.map_or(self.memory.start(), |frame| {
            frame.register(usize::from(frame.body().frame_size) - HEADER_SLOTS) as usize
        })
    }

    /// The bytes up to the limit.
    pub fn room(&self) -> usize {
        self.limit.saturating_sub(self.end_of(self.top))
    }

    /// Pushes a copy of frames that begin with a segment. The newest is at `top_offset` bytes from the first word.
    ///
    /// # Safety
    /// The words are such frames, from one [`Self::end_of`] to another, and they fit.
    pub unsafe fn push_all(&mut self, words: &[u64], top_offset: usize) {
        if words.is_empty() {
            return;
        }
        let start = self.end_of(self.top);
        // SAFETY: as the caller says.
        unsafe {
            (start as *mut u64).copy_from_nonoverlapping(words.as_ptr(), words.len());
            // Only the first frame's link reaches outside the copy.
            self.push(Frame::at(start + size_of::<Header>()).body(), true);
            self.top = Some(Frame::at(start + top_offset));
        }
    }

    /// Pops the newest frame if compiled code has taken its place, and says whether it started a segment.
    pub fn pop_replaced(&mut self) -> Option<bool> {
        let frame = self.top.filter(|frame| frame.is_replaced())?;
        self.top = frame.caller();
        Some(frame.starts_segment())
    }

    /// Pushes an activation, oldest first. The oldest of a compiled frame's starts a segment.
    pub fn push_rebuilt(&mut self, state: &Rebuilt<'_>, starts_segment: bool) {
        let body = state.body;
        let (registers, snapshot) = layout(body, Probe::Bytecode(state.bci));
        let frame = self.push(body, starts_segment);
        if frame.register(body.frame_size.into()) as usize > self.memory.end() - SLACK / 2 {
            crate::fatal(format_args!("no stack is left to deoptimise {}", body.method));
        }
        (0..body.frame_size).for_each(|register| frame.set(register, 0));
        (0..).zip(state.locals).for_each(|(slot, &bits)| frame.set(registers.local(slot), bits));
        if let Some(lock) = state.lock {
            frame.set(registers.lock(), lock.bits().into());
        }
        // A stack value may live in a local that the compiler thought dead, so the stack is written last.
        for (operand, &bits) in snapshot.stack.iter().zip(state.stack) {
            if let Operand::Register(register) = *operand {
                frame.set(register, bits);
            }
        }
        frame.set_position(match state.is_in_call {
            true => body.instruction_for(state.bci).expect("an invoke has an instruction"),
            false => body.instruction(snapshot.slot),
        });
    }
}

pub(super) fn forget(dead: &Dead) {
    LAYOUTS.lock().retain(|&(body, _), _| !dead.has(body));
}
