//! Where a value is at a point in the code, and moving it between registers and its stack slot.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;

use super::{Lowering, MEMORY, value_type};
use crate::ir::{Op, Value};
use crate::{Constant, Symbol};

/// A reference is its address shifted right by this.
pub const REFERENCE_SHIFT: i64 = 3;

const SLOT_SIZE: u32 = 8;

/// A live value is in at least one of these.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub register: Option<cl::Value>,
    /// For a reference, the address that it stands for. For an int, the long that it is as an index.
    pub address: Option<cl::Value>,
    pub in_slot: bool,
}

impl Place {
    /// The form worth keeping, if the value is in a register at all.
    pub fn form(self) -> Option<Form> {
        self.address.map(|_| Form::Address).or(self.register.map(|_| Form::Register))
    }

    pub fn set(&mut self, form: Form, value: cl::Value) {
        (self.register, self.address) = match form {
            Form::Register => (Some(value), None),
            Form::Address => (None, Some(value)),
        };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Register,
    Address,
}

/// Gives each value that is ever stored one slot for its whole life. Values whose lives are apart share slots.
pub struct Slots {
    area: cl::StackSlot,
    assigned: SecondaryMap<Value, Option<u32>>,
    /// For each slot, the last position at which one of its values is live.
    busy_until: Vec<u32>,
    /// Exits use slots beyond the assigned ones.
    count: u32,
}

impl Slots {
    pub fn new(function: &mut cl::Function) -> Slots {
        let area = function.create_sized_stack_slot(cl::StackSlotData::new(cl::StackSlotKind::ExplicitSlot, 0, 3));
        Slots { area, assigned: SecondaryMap::new(), busy_until: Vec::new(), count: 0 }
    }

    pub fn finish(&self, function: &mut cl::Function) -> cl::StackSlot {
        function.sized_stack_slots[self.area].size = self.count * SLOT_SIZE;
        self.area
    }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, value: Value) -> cl::Value {
        self.in_form(value, Form::Register)
    }

    /// The address of the object that a reference points to.
    pub(super) fn address(&mut self, value: Value) -> cl::Value {
        self.in_form(value, Form::Address)
    }

    /// An int or a long as an unsigned long.
    pub(super) fn wide_value(&mut self, value: Value) -> cl::Value {
        if let Op::Symbol(symbol) = self.graph.nodes[value].op {
            return self.symbol(symbol);
        }
        if let (Kind::Int, Some(wide)) = (self.graph.kind(value), self.places[value].address) {
            return wide;
        }
        let value = self.value(value);
        self.widen(value)
    }

    /// Brings a value into a register, where it stays for the rest of this path.
    pub(super) fn in_form(&mut self, value: Value, form: Form) -> cl::Value {
        let mut place = self.places[value];
        let result = self.fetch(value, &mut place, form);
        if !self.graph.nodes[value].op.is_floating() {
            self.places[value] = place;
        }
        result
    }

    /// Brings a value from `place` into a register, and notes that in `place` alone.
    pub(super) fn fetch(&mut self, value: Value, place: &mut Place, form: Form) -> cl::Value {
        let is_reference = self.is_reference(value);
        match (form, place.register, place.address) {
            (Form::Register, Some(found), _) | (Form::Address, _, Some(found)) => found,
            (Form::Register, None, Some(address)) => {
                let shifted =
                    if is_reference { self.cursor.ins().ushr_imm_u(address, REFERENCE_SHIFT) } else { address };
                *place.register.insert(self.cursor.ins().ireduce(types::I32, shifted))
            }
            (Form::Register, None, None) => *place.register.insert(self.materialize(value, place.in_slot)),
            (Form::Address, _, None) if let Some(int) = self.graph.integer(value) => {
                self.cursor.ins().iconst(types::I64, i64::from(int as u32))
            }
            (Form::Address, _, None) => {
                let narrow = self.fetch(value, place, Form::Register);
                *place.address.insert(if is_reference { self.decode(narrow) } else { self.widen(narrow) })
            }
        }
    }

    pub(super) fn decode(&mut self, reference: cl::Value) -> cl::Value {
        let wide = self.widen(reference);
        self.cursor.ins().ishl_imm_u(wide, REFERENCE_SHIFT)
    }

    fn materialize(&mut self, value: Value, in_slot: bool) -> cl::Value {
        let node = &self.graph.nodes[value];
        match node.op {
            Op::Symbol(symbol) => self.narrow_symbol(symbol),
            Op::Const(Constant::Int(int)) => self.int(int as u32),
            Op::Const(Constant::Long(long)) => self.cursor.ins().iconst(types::I64, long),
            Op::Const(Constant::Float(bits)) => self.cursor.ins().f32const(Ieee32::with_bits(bits)),
            Op::Const(Constant::Double(bits)) => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            Op::Const(Constant::Null) => self.int(0),
            Op::Const(Constant::Mirror(class)) => self.narrow_symbol(Symbol::Mirror(class)),
            Op::Const(Constant::Object(object)) => {
                let root = self.symbol(Symbol::Object(object));
                self.load_for_widening(root, 0)
            }
            op if self.liveness.is_deferred(value) => {
                let operand = self.fetch(node.args[0], &mut { self.places[node.args[0]] }, Form::Register);
                let Op::Binary(op) = op else { return self.cursor.ins().ireduce(types::I32, operand) };
                let constant = self.value(node.args[1]);
                self.operate(op, operand, constant)
            }
            _ => {
                assert!(in_slot, "{value} is used where it is not live");
                let slot = self.slot_of(value);
                let address = self.slot_address(slot);
                // Cranelift would fold a plain load into its user, and then need a register for the slot's address.
                match value_type(node.kind) {
                    types::I32 => self.load_for_widening(address, 0),
                    types::I64 => self.cursor.ins().atomic_load(types::I64, MEMORY, address),
                    ty => self.cursor.ins().load(ty, MEMORY, address, 0),
                }
            }
        }
    }

    /// Makes sure that a value is in its own slot, and notes that in `place` alone.
    pub(super) fn spill(&mut self, value: Value, place: &mut Place) {
        if !place.in_slot {
            let (stored, slot) = (self.fetch(value, &mut { *place }, Form::Register), self.slot_of(value));
            self.store_in_slot(stored, slot);
            place.in_slot = true;
        }
    }

    pub(super) fn store_in_slot(&mut self, stored: cl::Value, slot: u32) {
        let address = self.slot_address(slot);
        self.cursor.ins().store(MEMORY, stored, address, 0);
    }

    pub(super) fn slot_of(&mut self, value: Value) -> u32 {
        let Slots { assigned, busy_until, .. } = &mut self.slots;
        *assigned[value].get_or_insert_with(|| {
            let (start, end) = self.liveness.span(value);
            let slot = busy_until.iter().position(|&busy| busy < start).unwrap_or_else(|| {
                busy_until.push(0);
                busy_until.len() - 1
            });
            busy_until[slot] = end;
            slot as u32
        })
    }

    fn slot_address(&mut self, slot: u32) -> cl::Value {
        self.slots.count = self.slots.count.max(slot + 1);
        self.cursor.ins().stack_addr(types::I64, self.slots.area, (slot * SLOT_SIZE) as i32)
    }

    /// Gives `block` a parameter that carries a value in this form.
    pub(super) fn add_param(&mut self, block: cl::Block, value: Value, form: Form) -> cl::Value {
        let ty = if form == Form::Address { types::I64 } else { value_type(self.graph.kind(value)) };
        self.cursor.func.dfg.append_block_param(block, ty)
    }

    pub(super) fn is_reference(&self, value: Value) -> bool {
        self.graph.kind(value) == Kind::Reference
    }
}
