//! Loads, stores and atomic operations, with the write barrier.
//!
//! On x86-64 every load acquires and every store releases, and Cranelift keeps their order. Only a volatile store
//! needs more.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, AtomicRmwOp, InstBuilder, types};
use rjvm_classfile::BasicType;

use super::places::REFERENCE_SHIFT;
use super::{Lowering, MEMORY, value_type};
use crate::ir::{Access, AtomicOp, Base, Value};
use crate::{Constant, Helper, Ordering};

/// An address in parts, which Cranelift folds into one operand.
#[derive(Clone, Copy)]
struct Address {
    base: cl::Value,
    index: Option<(cl::Value, u8)>,
    offset: i32,
}

impl Lowering<'_> {
    fn address_parts(&mut self, access: Access, args: &[Value]) -> Address {
        let base = match access.base {
            Base::Object if self.graph.constant(args[0]) == Some(Constant::Null) && access.index_shift == Some(0) => {
                return Address { base: self.wide_value(args[1]), index: None, offset: access.offset };
            }
            Base::Object => self.address(args[0]),
            Base::Address => self.wide_value(args[0]),
            Base::Thread => self.thread(),
        };
        let mut address = Address { base, index: None, offset: access.offset };
        if let Some(shift) = access.index_shift {
            let index = args[access.address_args() - 1];
            match self.graph.integer(index).filter(|constant| (0..1 << 24).contains(constant)) {
                Some(constant) => address.offset += (constant as i32) << shift,
                None => address.index = Some((self.wide_value(index), shift)),
            }
        }
        address
    }

    fn without_offset(&mut self, address: Address) -> cl::Value {
        let Some((index, shift)) = address.index else { return address.base };
        let scaled = if shift == 0 { index } else { self.cursor.ins().ishl_imm_u(index, i64::from(shift)) };
        // The base may be a shift too, and Cranelift makes the first one the scaled index.
        self.cursor.ins().iadd(scaled, address.base)
    }

    fn whole(&mut self, address: Address) -> cl::Value {
        let partial = self.without_offset(address);
        self.cursor.ins().iadd_imm_s(partial, i64::from(address.offset))
    }

    pub(super) fn load(&mut self, access: Access, args: &[Value]) -> cl::Value {
        let address = self.address_parts(access, args);
        let (pointer, offset) = (self.without_offset(address), address.offset);
        if access.ty == BasicType::Reference {
            return self.load_for_widening(pointer, offset);
        }
        let builder = self.cursor.ins();
        match access.ty {
            BasicType::Boolean => builder.uload8(types::I32, MEMORY, pointer, offset),
            BasicType::Byte => builder.sload8(types::I32, MEMORY, pointer, offset),
            BasicType::Char => builder.uload16(types::I32, MEMORY, pointer, offset),
            BasicType::Short => builder.sload16(types::I32, MEMORY, pointer, offset),
            ty => builder.load(value_type(ty.kind()), MEMORY, pointer, offset),
        }
    }

    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let address = self.address_parts(access, args);
        let operand = args[access.address_args()];
        let mut stored = self.value(operand);
        if access.ty.size() < 4 {
            let ty = if access.ty.size() == 1 { types::I8 } else { types::I16 };
            stored = match self.graph.integer(operand) {
                Some(constant) => self.cursor.ins().iconst(ty, constant & ((1 << ty.bits()) - 1)),
                None => self.cursor.ins().ireduce(ty, stored),
            };
        }
        if access.ordering == Ordering::Volatile {
            let bits = self.bits_of(stored);
            self.exchange(AtomicRmwOp::Xchg, address, bits);
        } else {
            let pointer = self.without_offset(address);
            self.cursor.ins().store(MEMORY, stored, pointer, address.offset);
        }
        self.write_barrier(access, args[0], address, operand);
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, access: Access, args: &[Value]) -> cl::Value {
        let address = self.address_parts(access, args);
        let operand = args[args.len() - 1];
        let new = self.value(operand);
        let old = match op {
            AtomicOp::Add => self.exchange(AtomicRmwOp::Add, address, new),
            AtomicOp::Exchange => self.exchange(AtomicRmwOp::Xchg, address, new),
            AtomicOp::CompareAndExchange => {
                let expected = self.value(args[args.len() - 2]);
                let pointer = self.whole(address);
                self.cursor.ins().atomic_cas(MEMORY, pointer, expected, new)
            }
        };
        self.write_barrier(access, args[0], address, operand);
        old
    }

    fn exchange(&mut self, op: AtomicRmwOp, address: Address, operand: cl::Value) -> cl::Value {
        let (pointer, ty) = (self.whole(address), self.type_of(operand));
        self.cursor.ins().atomic_rmw(ty, MEMORY, op, pointer, operand)
    }

    pub(super) fn fence(&mut self) {
        self.cursor.ins().fence();
    }

    /// Remembers the slot if a young object was stored into one that is not.
    fn write_barrier(&mut self, access: Access, holder: Value, address: Address, stored: Value) {
        let never_young = matches!(self.graph.constant(stored), Some(Constant::Null | Constant::Mirror(_)));
        let holder_is_young = access.base == Base::Thread || self.recent.young == Some(holder);
        if access.ty != BasicType::Reference || never_young || holder_is_young {
            return;
        }
        let young_start = i64::from(self.layout.young_start);
        let stored = self.value(stored);
        let (remember, done) = (self.new_block(true), self.new_block(false));
        if access.base == Base::Object && self.graph.constant(holder) != Some(Constant::Null) {
            let is_young = match self.places[holder].register {
                Some(holder) => self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, holder, young_start),
                None => {
                    let start = young_start << REFERENCE_SHIFT;
                    self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, address.base, start)
                }
            };
            self.leave_if(is_young, done, &[]);
        }
        let is_young = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, stored, young_start);
        self.cursor.ins().brif(is_young, remember, &[], done, &[]);
        self.cursor.goto_bottom(remember);
        let slot = self.whole(address);
        self.call_helper(Helper::RememberSlot, &[slot]);
        self.cursor.ins().jump(done, &[]);
        self.cursor.goto_bottom(done);
    }
}
