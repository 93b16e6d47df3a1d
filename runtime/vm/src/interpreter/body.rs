//! One version of a method's code, in the form that the interpreter runs. Frames refer to a body, not to a method.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};

use rjvm_classfile::{BasicType, Code, Handler, MethodBody};

use super::instruction::{Instruction, Op, SwitchCase};
use super::translation::{self, Case, Translation};
use crate::compiled::BodyState;
use crate::loading::primitive_array_class;
use crate::metadata::{Meta, MetaSlice, Method, Pool};

pub type Body = Meta<BodyData>;

/// Counts events down, and asks for attention when a grant is used up. Races may lose counts.
#[repr(C)]
#[derive(Default)]
pub struct Counter {
    remaining: AtomicI32,
    granted: AtomicU32,
}

impl Counter {
    /// Counts one event, unless that has to be left to the slow path.
    #[inline(always)]
    pub(super) fn try_count(&self) -> bool {
        let remaining = self.remaining.load(Ordering::Relaxed);
        if remaining > 0 {
            self.remaining.store(remaining - 1, Ordering::Relaxed);
        }
        remaining > 0
    }

    /// Counts one event, and says whether the grant was used up.
    pub(super) fn count(&self) -> bool {
        let is_due = !self.try_count();
        self.granted.store(self.granted.load(Ordering::Relaxed).saturating_add(is_due.into()), Ordering::Relaxed);
        is_due
    }

    /// Takes back the last event: a call that a leaf has served says nothing of the bytecode.
    #[inline(always)]
    pub(super) fn uncount(&self) {
        self.remaining.store(self.remaining.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }

    pub(crate) fn has_counted(&self) -> bool {
        self.granted.load(Ordering::Relaxed) != 0
    }

    pub fn total(&self) -> u32 {
        self.granted.load(Ordering::Relaxed).saturating_sub(self.remaining.load(Ordering::Relaxed) as u32)
    }

    /// Lets exactly this many more events pass unseen. Calls poll only when theirs run out, so keep it to thousands.
    pub fn grant(&self, events: u16) {
        self.granted.store(self.total().saturating_add(events.into()), Ordering::Relaxed);
        self.remaining.store(events.into(), Ordering::Relaxed);
    }
}

pub(super) struct CatchEntry {
    pub handler: Handler,
    /// The index of its first instruction.
    pub target: u32,
    /// An exception has been tested against it, whether it matched or not.
    pub reached: AtomicBool,
}

/// Its instructions follow it in the arena.
#[repr(C, align(16))]
pub struct BodyData {
    pub calls: Counter,
    pub loops: Counter,
    /// How many of those events the counts of its branches no longer stand for.
    pub(super) forgotten: AtomicU32,
    pub method: Method,
    pub pool: Pool,
    /// The `Code` attribute, with subroutines inlined. Empty if the method has none.
    code: &'static [u8],
    /// The bytecode index of each slot.
    pub(super) bcis: MetaSlice<u16>,
    pub(super) catches: MetaSlice<CatchEntry>,
    /// In registers, the header of the next frame included.
    pub(super) frame_size: u16,
    /// How many slots come before the first bytecode's. No handler covers them, and they run before the lock is held.
    pub(super) prologue: u8,
    /// Its locking may be unbalanced, so only the interpreter can run it.
    pub(crate) lists_locks: bool,
    is_profiling: AtomicBool,
    pub compiled: BodyState,
}

impl Method {
    /// The method's current version. Its class is linked.
    #[inline]
    pub fn body(self) -> Body {
        self.existing_body().unwrap_or_else(|| self.create_body())
    }

    /// Its current version, if it has ever been called or compiled.
    #[inline]
    pub fn existing_body(self) -> Option<Body> {
        self.current_body.get()
    }

    #[cold]
    fn create_body(self) -> Body {
        let pool = self.pool();
        let (arena, encoded) = (pool.arena(), translation::obtain(self, pool));
        let translation @ Translation { shape, slots, bcis, handlers, .. } = Translation::decode(&encoded);
        let code = translation.code(self, pool);
        let catches = match handlers {
            [] => MetaSlice::EMPTY,
            _ => arena.collect(Code::new(code).handlers().zip(handlers).map(|(handler, target)| CatchEntry {
                handler,
                target: target.get(),
                reached: AtomicBool::new(false),
            })),
        };
        let body = arena.vacancy(size_of_val(slots)).fill(BodyData {
            calls: Counter::default(),
            loops: Counter::default(),
            forgotten: AtomicU32::new(0),
            method: self,
            pool,
            code,
            bcis: arena.collect(bcis.iter().map(|bci| bci.get())),
            catches,
            frame_size: shape.frame_size,
            prologue: shape.prologue,
            lists_locks: shape.lists_locks != 0,
            is_profiling: AtomicBool::new(false),
            compiled: BodyState::default(),
        });
        // SAFETY: the vacancy has room for the slots, which no other thread can see yet.
        unsafe { slots.as_ptr().copy_to_nonoverlapping(body.instruction(0).cast_mut().cast(), slots.len()) };
        body.relocate(&translation);
        self.current_body.publish(body)
    }
}

pub(super) fn has_sound_frames(pool: Pool) -> bool {
    pool.class.needs_verification || crate::vm().image.holds(pool.bytes)
}

pub(super) fn method_body(method: Method, pool: Pool, code: &[u8]) -> Option<MethodBody<'_>> {
    (!code.is_empty()).then(|| MethodBody {
        pool: pool.constants(),
        code: Code::new(code),
        descriptor: method.descriptor.bytes(),
        is_static: method.is_static(),
        has_sound_frames: has_sound_frames(pool),
    })
}

impl Body {
    /// Puts this run's addresses in its new instructions.
    fn relocate(self, translation: &Translation<'_>) {
        let address = |index: u32| self.instruction(index as usize) as u32;
        for index in translation.relocations {
            // SAFETY: the translator listed the start of an instruction.
            let at = unsafe { &*self.instruction(index.get() as usize) };
            let x = match at.op() {
                Op::TableSwitch | Op::LookupSwitch => {
                    let cases = translation.cases[at.x() as usize..][..=at.y() as usize].iter().map(|case| case.get());
                    let place = |Case { key, target }| SwitchCase { key, target: address(target), count: 0.into() };
                    self.pool.arena().collect(cases.map(place)).address()
                }
                Op::NewArray => primitive_array_class(BasicType::PRIMITIVES[at.x() as usize]).id(),
                Op::Const => self.method.class.mirror_ref().bits(),
                Op::Leaf => {
                    let leaf = self.method.leaf().expect("it was translated with its leaf");
                    at.set_wide(std::ptr::from_ref(leaf) as u64);
                    continue;
                }
                _ => address(at.x()),
            };
            at.x.store(x, Ordering::Relaxed);
        }
    }

    pub fn method_body(self) -> Option<MethodBody<'static>> {
        method_body(self.method, self.pool, self.code)
    }

    /// Only the interpreter checks unbalanced locking, and registers finalizers.
    pub(crate) fn is_compilable(&self) -> bool {
        self.has_code() && !self.lists_locks && !self.method.is_object_constructor()
    }

    /// Unlike [`Body::code`], it does not touch the class file.
    pub fn has_code(self) -> bool {
        !self.code.is_empty()
    }

    pub fn code(self) -> Option<Code<'static>> {
        (!self.code.is_empty()).then(|| Code::new(self.code))
    }

    fn leaf_instruction(self) -> Option<&'static Instruction> {
        self.instructions_from(1).next().map(|(_, second)| second).filter(|second| second.op() == Op::Leaf)
    }

    pub(crate) fn has_leaf(self) -> bool {
        self.leaf_instruction().is_some()
    }

    /// # Safety
    /// The executable has moved this far since the body was made, in another process.
    pub(crate) unsafe fn move_leaf(self, distance: usize) {
        let Some(at) = self.leaf_instruction() else { return };
        at.set_wide(at.wide().wrapping_add(distance as u64));
    }

    /// In bytes, with its instructions.
    pub(crate) fn size(self) -> usize {
        size_of::<BodyData>() + self.bcis.len() * (size_of::<Instruction>() + size_of::<u16>())
    }

    /// Whether it is in tier 1.
    #[inline]
    pub fn is_profiling(self) -> bool {
        self.is_profiling.load(Ordering::Relaxed)
    }

    pub fn start_profiling(self) {
        self.is_profiling.store(true, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(super) fn instruction(self, index: usize) -> *const Instruction {
        (self.address() + size_of::<BodyData>() + index * size_of::<Instruction>()) as *const Instruction
    }

    pub(super) fn index_of(self, instruction: *const Instruction) -> usize {
        (instruction as usize - self.instruction(0) as usize) / size_of::<Instruction>()
    }

    /// Each instruction with its index, from the one at `index` on.
    pub(super) fn instructions_from(self, mut index: usize) -> impl Iterator<Item = (usize, &'static Instruction)> {
        std::iter::from_fn(move || {
            // SAFETY: the index is within the body, at the start of an instruction.
            let next = (index < self.bcis.len()).then(|| (index, unsafe { &*self.instruction(index) }))?;
            index += next.1.op().slots();
            Some(next)
        })
    }

    /// The instruction that does the work of the bytecode at `bci`, if that needs one.
    pub(super) fn instruction_for(self, bci: u32) -> Option<&'static Instruction> {
        let first = self.bcis.partition_point(|&earlier| u32::from(earlier) < bci).max(self.prologue.into());
        let at_bci = self.instructions_from(first).take_while(|&(index, _)| u32::from(self.bcis[index]) == bci);
        at_bci.map(|(_, instruction)| instruction).find(|instruction| instruction.does_the_work())
    }
}
