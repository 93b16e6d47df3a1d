//! Where a value is at a point in the code, and moving it between registers and its stack slot.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;

use super::{Lowering, MEMORY, value_type};
use crate::ir::{Op, Value};
use crate::{Constant, Symbol};

/// A reference is its address shifted right by this.
const REFERENCE_SHIFT: i32 = 3;

const SLOT_SIZE: u32 = 8;

/// A live value is in at least one of these.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub register: Option<cl::Value>,
    /// For a reference, the address that it stands for, which only an access with an index needs. For an int, the long that it is as an index.
    pub address: Option<cl::Value>,
    pub in_slot: bool,
}

impl Place {
    /// The form worth keeping, if the value is in a register at all.
    pub fn form(self) -> Option<Form> {
        self.register.map(|_| Form::Register).or(self.address.map(|_| Form::Address))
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
    /// The area's address, which Cranelift folds into each access.
    base: Option<cl::Value>,
    assigned: SecondaryMap<Value, Option<u32>>,
    /// For each slot, the last position at which one of its values is live.
    busy_until: Vec<u32>,
    /// Exits use slots beyond the assigned ones.
    count: u32,
}

impl Slots {
    pub fn new(function: &mut cl::Function) -> Slots {
        let area = function.create_sized_stack_slot(cl::StackSlotData::new(cl::StackSlotKind::ExplicitSlot, 0, 3));
        Slots { area, base: None, assigned: SecondaryMap::new(), busy_until: Vec::new(), count: 0 }
    }

    pub fn take_address(&mut self, entry: &mut FuncCursor) {
        self.base = Some(entry.ins().stack_addr(types::I64, self.area, 0));
    }

    /// As a base and an offset.
    fn address(&mut self, slot: u32) -> (cl::Value, i32) {
        self.count = self.count.max(slot + 1);
        (self.base.expect("the function has begun"), (slot * SLOT_SIZE) as i32)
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

    /// A value for a single use, which may then take a symbol as a constant.
    pub(super) fn operand(&mut self, value: Value) -> cl::Value {
        let Op::Symbol(symbol) = self.graph.nodes[value].op else { return self.value(value) };
        let wide = self.symbol_used_once(symbol);
        self.low_half(wide)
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
            (Form::Register, None, Some(address)) if is_reference => *place.register.insert(self.encode(address)),
            (Form::Register, None, Some(wide)) => *place.register.insert(self.low_half(wide)),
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

    pub(super) fn encode(&mut self, address: cl::Value) -> cl::Value {
        let shift = self.immediate(types::I32, REFERENCE_SHIFT);
        self.cursor.ins().ushr(address, shift)
    }

    pub(super) fn decode(&mut self, reference: cl::Value) -> cl::Value {
        let shift = self.immediate(types::I32, REFERENCE_SHIFT);
        self.cursor.ins().ishl(reference, shift)
    }

    fn materialize(&mut self, value: Value, in_slot: bool) -> cl::Value {
        let node = &self.graph.nodes[value];
        match node.op {
            Op::Symbol(symbol) => {
                let wide = self.symbol(symbol);
                self.low_half(wide)
            }
            Op::Const(Constant::Int(int)) => self.int(int as u32),
            Op::Const(Constant::Long(long)) => self.cursor.ins().iconst(types::I64, long),
            Op::Const(Constant::Float(bits)) => self.cursor.ins().f32const(Ieee32::with_bits(bits)),
            Op::Const(Constant::Double(bits)) => self.cursor.ins().f64const(Ieee64::with_bits(bits)),
            Op::Const(Constant::Null) => self.cursor.ins().iconst(types::I64, 0),
            Op::Const(Constant::Mirror(class)) => self.symbol(Symbol::Mirror(class)),
            Op::Const(Constant::Object(object)) => {
                let root = self.symbol_used_once(Symbol::Object(object));
                self.cursor.ins().uload32(MEMORY, root, 0)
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
                self.load_slot(slot, node.kind)
            }
        }
    }

    /// Cranelift would fold a plain load into its user, and then need a register for the slot's address.
    fn load_slot(&mut self, slot: u32, kind: Kind) -> cl::Value {
        let (base, offset) = self.slots.address(slot);
        match kind {
            Kind::Reference => self.cursor.ins().uload32(MEMORY, base, offset),
            Kind::Int => {
                let wide = self.cursor.ins().uload32(MEMORY, base, offset);
                self.low_half(wide)
            }
            _ => {
                let address = self.cursor.ins().stack_addr(types::I64, self.slots.area, offset);
                match kind {
                    Kind::Long => self.cursor.ins().atomic_load(types::I64, MEMORY, address),
                    _ => self.cursor.ins().load(value_type(kind), MEMORY, address, 0),
                }
            }
        }
    }

    /// Makes sure that a value is in its own slot, and notes that in `place` alone.
    pub(super) fn spill(&mut self, value: Value, place: &mut Place) {
        if !place.in_slot {
            let (stored, slot) = (self.fetch(value, &mut { *place }, Form::Register), self.slot_of(value));
            self.store_in_slot(value, stored, slot);
            place.in_slot = true;
        }
    }

    pub(super) fn store_in_slot(&mut self, value: Value, stored: cl::Value, slot: u32) {
        let (base, offset) = self.slots.address(slot);
        match self.is_reference(value) {
            true => self.cursor.ins().istore32(MEMORY, stored, base, offset),
            false => self.cursor.ins().store(MEMORY, stored, base, offset),
        };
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

    /// Gives `block` a parameter that carries a value in this form.
    pub(super) fn add_param(&mut self, block: cl::Block, value: Value, form: Form) -> cl::Value {
        let ty = if form == Form::Address { types::I64 } else { value_type(self.graph.kind(value)) };
        self.cursor.func.dfg.append_block_param(block, ty)
    }

    pub(super) fn is_reference(&self, value: Value) -> bool {
        self.graph.kind(value) == Kind::Reference
    }
}
