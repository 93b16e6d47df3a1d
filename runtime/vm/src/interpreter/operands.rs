//! Where a method's locals and stack values live among its registers.

use rjvm_classfile::Kind;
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
    /// second half gets a register after all the arguments.
    argument_slots: SmallVec<[u16; 16]>,
    locals: u16,
    stack_base: u16,
    pub frame_size: u16,
}

impl Registers {
    /// `None` if they do not fit in 16 bits.
    pub fn new(method: Method, max_locals: u16, max_stack: u16) -> Option<Self> {
        let mut argument_slots = SmallVec::new();
        let mut spare = method.argument_count..;
        for (register, basic_type) in (0..).zip(method.argument_types()) {
            argument_slots.push(register);
            argument_slots.extend(spare.by_ref().take(basic_type.kind().slots() - 1));
        }
        let locals = max_locals.max(argument_slots.len() as u16);
        let stack_base = locals.checked_add(method.is_synchronized().into())?;
        // One more than the stack needs: for the result of a void call, and for swapping.
        let frame_size = stack_base.checked_add(max_stack)?.checked_add(1 + HEADER_SLOTS as u16)?;
        Some(Self { argument_slots, locals, stack_base, frame_size })
    }

    /// For a body that runs no bytecode.
    pub fn without_code(method: Method) -> Self {
        Self::new(method, 0, 1).expect("the arguments always fit")
    }

    #[inline]
    pub fn local(&self, slot: u16) -> u16 {
        self.argument_slots.get(usize::from(slot)).copied().unwrap_or(slot)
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
        method.argument_types().flat_map(|basic_type| [basic_type.kind(), Kind::Top].into_iter().take(basic_type.kind().slots())).collect()
    }
}
