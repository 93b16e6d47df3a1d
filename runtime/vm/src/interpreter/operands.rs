//! Where a method's locals and stack values live among its registers.

use rjvm_classfile::{Flow, Frame, Instruction, Kind, KindCursor, MethodBody};
use smallvec::SmallVec;

use super::frame::HEADER_SLOTS;
use crate::metadata::Method;

/// A value on the operand stack. Loads and constants emit nothing: their users name the local or the constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u16),
    Constant(u64),
}

pub(super) struct Registers {
    /// The register of each slot that the arguments take. A call passes a `long` in one register, so the slot of its
    /// second half gets a register after all the arguments. A frame that had to be compacted lists every slot.
    slots: SmallVec<[u16; 16]>,
    locals: u16,
    stack_base: u16,
    pub frame_size: u16,
}

impl Registers {
    /// `None` if those that the code really uses do not fit in 16 bits.
    pub fn new(method: Method, body: &MethodBody<'_>) -> Option<Self> {
        let (slots, code) = (argument_slots(method), body.code);
        let locals = code.max_locals.max(slots.len() as u16);
        Self::sized(method, slots, locals, code.max_stack).or_else(|| Self::compacted(method, body))
    }

    /// For a body that runs no bytecode.
    pub fn without_code(method: Method) -> Self {
        let slots = argument_slots(method);
        let locals = slots.len() as u16;
        Self::sized(method, slots, locals, 1).expect("the arguments always fit")
    }

    fn sized(method: Method, slots: SmallVec<[u16; 16]>, locals: u16, depth: u16) -> Option<Self> {
        let stack_base = locals.checked_add(method.is_synchronized().into())?;
        // One more than the stack needs: for the result of a void call, and for swapping.
        let frame_size = stack_base.checked_add(depth)?.checked_add(1 + HEADER_SLOTS as u16)?;
        Some(Self { slots, locals, stack_base, frame_size })
    }

    /// Ignores the declared limits. The slots that the code never stores to share one register.
    #[cold]
    fn compacted(method: Method, body: &MethodBody<'_>) -> Option<Self> {
        let mut slots = argument_slots(method);
        let unused = slots.len() as u16;
        slots.resize(body.code.max_locals.into(), unused);
        let (flow, mut kinds) = (Flow::of(body), KindCursor::new(Frame { locals: Vec::new(), stack: Vec::new() }));
        let (mut locals, mut depth) = (unused + 1, 0);
        for (index, block) in flow.blocks().iter().enumerate() {
            if !flow.enter(index, &mut kinds) {
                continue;
            }
            for (_, instruction) in body.code.instructions_in(block.start, block.end) {
                depth = depth.max(kinds.stack.len());
                kinds.step(&instruction, body.pool);
                if let Instruction::Store(_, slot) = instruction
                    && slots[usize::from(slot)] == unused
                {
                    slots[usize::from(slot)] = locals;
                    locals += 1;
                }
            }
        }
        Self::sized(method, slots, locals, u16::try_from(depth).ok()?)
    }

    /// With this many more at the end of the frame.
    pub fn with_more(self, registers: u16) -> Option<Self> {
        Some(Self { frame_size: self.frame_size.checked_add(registers)?, ..self })
    }

    #[inline]
    pub fn local(&self, slot: u16) -> u16 {
        self.slots.get(usize::from(slot)).copied().unwrap_or(slot)
    }

    /// Holds the object that a synchronized method has locked.
    pub fn lock(&self) -> u16 {
        self.locals
    }

    /// A stack value's own register. Every value is in its own where blocks meet.
    #[inline]
    pub fn stack(&self, depth: usize) -> u16 {
        self.stack_base + depth as u16
    }

    /// The kinds of the slots that the arguments take.
    pub fn argument_kinds(method: Method) -> Vec<Kind> {
        method
            .argument_types()
            .flat_map(|basic_type| [basic_type.kind(), Kind::Top].into_iter().take(basic_type.kind().slots()))
            .collect()
    }
}

fn argument_slots(method: Method) -> SmallVec<[u16; 16]> {
    let mut slots = SmallVec::new();
    let mut spare = method.argument_count..;
    for (register, basic_type) in (0..).zip(method.argument_types()) {
        slots.push(register);
        slots.extend(spare.by_ref().take(basic_type.kind().slots() - 1));
    }
    slots
}
