//! Loads, stores and atomic operations, with the write barrier.
//!
//! On x86-64 every load acquires and every store releases, and Cranelift keeps their order. Only a volatile store
//! needs more.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, types};
use rjvm_classfile::BasicType;

use super::{Lowering, MEMORY, value_type};
use crate::ir::{Access, AtomicOp, Base, Op, Region, Value};
use crate::x86_64::Mark;
use crate::{Constant, FieldId, Helper, Ordering, Symbol};

/// An address in parts, which Cranelift folds into one operand.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: cl::Value,
    index: Option<(cl::Value, u8)>,
    offset: i32,
    /// The movable field whose offset that is.
    field: Option<FieldId>,
    /// The base is a reference, which only the access itself can scale.
    pub mark: Mark,
}

impl Lowering<'_> {
    /// The start of an object, for an access without an index.
    pub(super) fn object_base(&mut self, object: Value) -> Address {
        let made = self.places[object].address;
        let mark = Mark { is_by_reference: made.is_none(), ..Mark::default() };
        Address { base: made.unwrap_or_else(|| self.value(object)), index: None, offset: 0, field: None, mark }
    }

    /// For one access, which is to follow at once, and for the barrier of a store.
    fn address_parts(&mut self, access: Access, args: &[Value]) -> Address {
        let at = |base| Address { base, index: None, offset: access.offset, field: None, mark: Mark::default() };
        let index = access.index_shift.map(|shift| (args[access.address_args() - 1], shift));
        let constant_part = index.map_or(Some(0), |(index, shift)| {
            self.graph.integer(index).filter(|constant| (0..1 << 24).contains(constant)).map(|it| (it as i32) << shift)
        });
        let mut address = match access.base {
            Base::Object if self.graph.constant(args[0]) == Some(Constant::Null) && access.index_shift == Some(0) => {
                return at(self.wide_value(args[1]));
            }
            Base::Object if constant_part.is_some() => Address { offset: access.offset, ..self.object_base(args[0]) },
            Base::Object => at(self.address(args[0])),
            Base::Address => match self.graph.nodes[args[0]].op {
                Op::Symbol(symbol) => at(self.symbol_used_once(symbol)),
                _ => at(self.wide_value(args[0])),
            },
            Base::Thread => at(self.thread()),
        };
        match constant_part {
            Some(constant) => address.offset += constant,
            None => address.index = index.map(|(index, shift)| (self.index(index), shift)),
        }
        Address { field: self.graph.movable_field(access.region), ..address }
    }

    /// The mark and the displacement of the one instruction that is to make the access.
    fn displacement(&mut self, address: Address) -> (Mark, i32) {
        let Some(field) = address.field else { return (address.mark, address.offset) };
        let (fields, entry) = (&mut self.imports.fields, (field, address.offset));
        let index = fields.iter().position(|&known| known == entry).unwrap_or_else(|| {
            fields.push(entry);
            fields.len() - 1
        });
        (Mark { is_movable: true, ..address.mark }, index as i32)
    }

    /// An index as a long: the same value as for the access before, if possible.
    fn index(&mut self, index: Value) -> cl::Value {
        if let Op::Symbol(symbol) = self.graph.nodes[index].op {
            return self.symbol_used_once(symbol);
        }
        let narrow = self.places[index].register;
        let last = self.recent.element.map(|(_, (wide, _), _)| wide);
        let is_same =
            |&wide: &cl::Value| self.made_by(wide, cl::Opcode::Uextend).is_some_and(|args| Some(args[0]) == narrow);
        last.filter(is_same).unwrap_or_else(|| self.wide_value(index))
    }

    fn without_offset(&mut self, address: Address) -> cl::Value {
        let Some((index, shift)) = address.index else { return address.base };
        if let Some((.., sum)) = self.recent.element.filter(|it| (it.0, it.1) == (address.base, (index, shift))) {
            return sum;
        }
        let scaled = if shift == 0 { index } else { self.cursor.ins().ishl_imm_u(index, i64::from(shift)) };
        // The base may be a shift too, and Cranelift makes the first one the scaled index.
        let sum = self.cursor.ins().iadd(scaled, address.base);
        self.recent.element = Some((address.base, (index, shift), sum));
        sum
    }

    fn whole(&mut self, mut address: Address) -> cl::Value {
        if address.mark.is_by_reference {
            address.base = self.decode(address.base);
        }
        let partial = self.without_offset(address);
        let Some(field) = address.field else {
            return self.cursor.ins().iadd_imm_s(partial, i64::from(address.offset));
        };
        let offset = self.symbol_used_once(Symbol::FieldOffset(field));
        self.cursor.ins().iadd(partial, offset)
    }

    pub(super) fn load(&mut self, access: Access, args: &[Value], is_only_compared: bool) -> cl::Value {
        let address = self.address_parts(access, args);
        let (pointer, (mark, offset)) = (self.without_offset(address), self.displacement(address));
        // An access by `Unsafe` that faults is skipped, which must not skip a branch's comparison.
        let is_only_compared = is_only_compared && access.region != Region::Unknown;
        let (builder, flags) = (self.cursor.ins(), Mark { is_only_compared, ..mark }.flags());
        match access.ty {
            BasicType::Boolean => builder.uload8(types::I32, flags, pointer, offset),
            BasicType::Byte => builder.sload8(types::I32, flags, pointer, offset),
            BasicType::Char => builder.uload16(types::I32, flags, pointer, offset),
            BasicType::Short => builder.sload16(types::I32, flags, pointer, offset),
            BasicType::Reference => builder.uload32(flags, pointer, offset),
            BasicType::Int if access.base == Base::Address && access.region == Region::Immutable => {
                // A class or a method, which is likely to be the base of another access.
                let wide = builder.uload32(flags, pointer, offset);
                self.low_half(wide)
            }
            ty => builder.load(value_type(ty.kind()), flags, pointer, offset),
        }
    }

    /// A value as memory of this type holds it.
    fn stored_form(&mut self, operand: Value, ty: BasicType) -> cl::Value {
        let Some(narrow) =
            cl::Type::int_with_byte_size(ty.size() as u16).filter(|_| ty.size() < 4 || ty == BasicType::Reference)
        else {
            return self.value(operand);
        };
        match self.graph.constant(operand) {
            Some(Constant::Null) => self.int(0),
            Some(Constant::Int(constant)) => {
                self.cursor.ins().iconst(narrow, i64::from(constant) & ((1 << narrow.bits()) - 1))
            }
            _ => {
                let value = self.value(operand);
                self.cursor.ins().ireduce(narrow, value)
            }
        }
    }

    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let stored = self.stored_form(args[access.address_args()], access.ty);
        let address = self.address_parts(access, args);
        if access.ordering == Ordering::Volatile {
            let bits = self.bits_of(stored);
            self.exchange(AtomicRmwOp::Xchg, address, bits);
        } else {
            let (pointer, (mark, offset)) = (self.without_offset(address), self.displacement(address));
            self.cursor.ins().store(mark.flags(), stored, pointer, offset);
        }
        self.write_barrier(access, args, address, stored);
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, access: Access, args: &[Value]) -> cl::Value {
        let new = self.stored_form(args[args.len() - 1], access.ty);
        let address = self.address_parts(access, args);
        let old = match op {
            AtomicOp::Add => self.exchange(AtomicRmwOp::Add, address, new),
            AtomicOp::Exchange => self.exchange(AtomicRmwOp::Xchg, address, new),
            AtomicOp::CompareAndExchange => {
                let expected = self.stored_form(args[args.len() - 2], access.ty);
                let pointer = self.whole(address);
                self.cursor.ins().atomic_cas(MEMORY, pointer, expected, new)
            }
        };
        self.write_barrier(access, args, address, new);
        self.value_of_bits(old, access.ty.kind())
    }

    fn exchange(&mut self, op: AtomicRmwOp, address: Address, operand: cl::Value) -> cl::Value {
        let (pointer, ty) = (self.whole(address), self.type_of(operand));
        self.cursor.ins().atomic_rmw(ty, MEMORY, op, pointer, operand)
    }

    pub(super) fn fence(&mut self) {
        self.cursor.ins().fence();
    }

    /// Logs a slot outside the nursery that gets a young object or, while the heap is being marked, any.
    fn write_barrier(&mut self, access: Access, args: &[Value], mut address: Address, stored: cl::Value) {
        let is_null = self.graph.constant(args[args.len() - 1]) == Some(Constant::Null);
        let holder_is_young = access.base == Base::Thread || self.recent.young == Some(args[0]);
        if access.ty != BasicType::Reference || is_null || holder_is_young {
            return;
        }
        let young_start = i64::from(self.layout.young_start);
        let (remember, done) = (self.new_block(true), self.new_block(false));
        if access.base == Base::Object && self.graph.constant(args[0]) != Some(Constant::Null) {
            let holder = match self.places[args[0]].register {
                Some(holder) => holder,
                None if address.mark.is_by_reference => address.base,
                None => self.encode(address.base),
            };
            let holder = self.low_half(holder);
            let is_young = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, holder, young_start);
            self.leave_if(is_young, done, &[]);
        }
        let floor = self.load_from_thread(types::I32, self.layout.thread.barrier_floor, Mark::ONLY_COMPARED);
        let matters = self.cursor.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, stored, floor);
        self.cursor.ins().brif(matters, remember, &[], done, &[]);
        self.cursor.goto_bottom(remember);
        if let (Base::Address, Op::Symbol(symbol)) = (access.base, self.graph.nodes[args[0]].op) {
            address.base = self.symbol(symbol);
        }
        let slot = self.whole(address);
        self.call_helper(Helper::RememberSlot, &[slot]);
        self.cursor.ins().jump(done, &[]);
        self.cursor.goto_bottom(done);
        self.recent.element = None;
    }
}
