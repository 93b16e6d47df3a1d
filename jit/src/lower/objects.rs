//! The fast paths that know an object's header: its class, allocation and locking.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use rjvm_classfile::BasicType;

use super::memory::Address;
use super::places::Form;
use super::safepoints::SlowPath;
use super::{Lowering, MEMORY};
use crate::interface::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, CLASS_MASK, LOCK_MASK, LOCKED, element_shift};
use crate::ir::{Op, Value};
use crate::x86_64::Mark;
use crate::{Helper, MAX_YOUNG_ARRAY_LENGTH, Symbol};

impl Lowering<'_> {
    pub(super) fn class_of(&mut self, object: Value) -> cl::Value {
        let object = self.object_base(object);
        let header = self.header(object);
        self.cursor.ins().band_imm_s(header, CLASS_MASK)
    }

    fn header(&mut self, object: Address) -> cl::Value {
        self.cursor.ins().load(types::I32, object.mark.flags(), object.base, 0)
    }

    pub(super) fn is_subtype(&mut self, sub: Value, sup: Value) -> cl::Value {
        let (sub, sup) = (self.wide_value(sub), self.wide_value(sup));
        let (miss, done) = (self.new_block(true), self.new_block(false));
        let answer = self.look_up(sub, sup, miss);
        let answer = self.cursor.ins().ireduce(types::I32, answer);
        self.cursor.ins().jump(done, &[answer.into()]);
        self.cursor.goto_bottom(miss);
        self.call_helper(Helper::IsSubtype, &[sub, sup]);
        let answer = self.helper_result();
        self.cursor.ins().jump(done, &[answer.into()]);
        self.cursor.goto_bottom(done);
        self.cursor.func.dfg.append_block_param(done, types::I32)
    }

    pub(super) fn new_instance(&mut self, node: Value, size: Option<u32>) {
        self.fetch_class(node);
        let path = self.begin_slow_path(node);
        if let Some(size) = size {
            let Op::Symbol(Symbol::Class(class)) = self.graph.nodes[self.graph.nodes[node].args[0]].op else {
                unreachable!("an instance of a known size has a known class")
            };
            let object = self.bump(&path, node, |this| match this.graph.resizable_classes.contains(&class) {
                true => this.symbol_used_once(Symbol::InstanceSize(class)),
                false => this.cursor.ins().iconst(types::I64, i64::from(size)),
            });
            self.end_fast_path(&path, Some(object));
        } else {
            self.cursor.ins().jump(path.slow, &[]);
        }
        self.finish_slow_path(path, Helper::NewInstance, Some(Form::Address));
        self.recent.young = size.is_some().then_some(node);
    }

    pub(super) fn new_array(&mut self, node: Value, element: BasicType) {
        let args = &self.graph.nodes[node].args;
        self.fetch_class(node);
        let length = self.value(args[1]);
        let shift = i64::from(element_shift(element));
        let max_length = i64::from(self.layout.max_inline_array_bytes.saturating_sub(ARRAY_ELEMENTS as u32)) >> shift;
        let padded_header = i64::from(ARRAY_ELEMENTS) + 7;
        let path = self.begin_slow_path(node);
        let size = match self.graph.integer(args[1]).filter(|length| (0..=max_length).contains(length)) {
            Some(length) => self.cursor.ins().iconst(types::I64, ((length << shift) + padded_header) & !7),
            None => {
                let is_unusual = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, max_length);
                self.leave_if(is_unusual, path.slow, &[]);
                let wide = self.widen(length);
                let bytes = self.cursor.ins().ishl_imm_u(wide, shift);
                let padded = self.cursor.ins().iadd_imm_s(bytes, padded_header);
                self.cursor.ins().band_imm_s(padded, !7)
            }
        };
        let array = self.bump(&path, node, |_| size);
        self.cursor.ins().store(MEMORY, length, array, ARRAY_LENGTH);
        self.end_fast_path(&path, Some(array));
        self.finish_slow_path(path, Helper::NewArray, Some(Form::Address));
        let is_short = self.graph.integer(args[1]).is_some_and(|length| length <= MAX_YOUNG_ARRAY_LENGTH.into());
        self.recent.young = is_short.then_some(node);
    }

    /// A class that is a symbol is made where it is stored.
    fn fetch_class(&mut self, allocation: Value) {
        let class = self.graph.nodes[allocation].args[0];
        if !self.graph.nodes[class].op.is_floating() {
            self.value(class);
        }
    }

    /// Takes `size` bytes from the thread's buffer for an object, and returns their address.
    fn bump(&mut self, path: &SlowPath, allocation: Value, size: impl FnOnce(&mut Self) -> cl::Value) -> cl::Value {
        let offsets = self.layout.thread;
        let top = self.load_from_thread(types::I64, offsets.alloc_top, Mark::default());
        let size = size(self);
        let new_top = self.cursor.ins().iadd(top, size);
        let end = self.load_from_thread(types::I64, offsets.alloc_end, Mark::ONLY_COMPARED);
        let overflows = self.cursor.ins().icmp(IntCC::UnsignedGreaterThan, new_top, end);
        self.leave_if(overflows, path.slow, &[]);
        self.store_in_thread(new_top, offsets.alloc_top);
        let class = self.operand(self.graph.nodes[allocation].args[0]);
        self.cursor.ins().store(Mark::ALLOCATES.flags(), class, top, 0);
        top
    }

    pub(super) fn monitor_enter(&mut self, node: Value) {
        let lock = self.begin_locking(node);
        let (held, push) = (self.new_block(true), self.new_block(false));
        let capacity = i64::from(self.layout.lock_stack_capacity);
        let is_full = self.cursor.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, lock.count, capacity);
        self.leave_if(is_full, lock.path.slow, &[]);
        let header = self.header(lock.address);
        let bits = self.cursor.ins().band_imm_u(header, LOCK_MASK);
        self.leave_if(bits, held, &[]);
        let locked = self.cursor.ins().iadd_imm_s(header, LOCKED);
        self.change_header(&lock, header, locked, push);

        self.cursor.goto_bottom(held);
        let is_innermost = self.is_in_lock_stack(&lock, 1, IntCC::Equal);
        self.cursor.ins().brif(is_innermost, push, &[], lock.path.slow, &[]);

        self.cursor.goto_bottom(push);
        let end = self.lock_stack_end(&lock);
        self.cursor.ins().store(MEMORY, lock.object, end, self.layout.thread.lock_stack);
        self.finish_locking(lock, 1, Helper::MonitorEnter);
    }

    pub(super) fn monitor_exit(&mut self, node: Value) {
        let (lock, pop) = (self.begin_locking(node), self.new_block(false));
        let is_unusual = self.is_in_lock_stack(&lock, 1, IntCC::NotEqual);
        self.leave_if(is_unusual, lock.path.slow, &[]);
        let is_recursive = self.is_in_lock_stack(&lock, 2, IntCC::Equal);
        self.leave_if(is_recursive, pop, &[]);
        let header = self.header(lock.address);
        let unlocked = self.cursor.ins().band_imm_s(header, !LOCK_MASK);
        let locked = self.cursor.ins().iadd_imm_s(unlocked, LOCKED);
        self.change_header(&lock, locked, unlocked, pop);

        self.cursor.goto_bottom(pop);
        self.finish_locking(lock, -1, Helper::MonitorExit);
    }

    fn begin_locking(&mut self, node: Value) -> Locking {
        let operand = self.graph.nodes[node].args[0];
        let (object, address) = (self.value(operand), self.object_base(operand));
        let (object, path, thread) = (self.low_half(object), self.begin_slow_path(node), self.thread());
        let count = self.cursor.ins().uload32(MEMORY, thread, self.layout.thread.lock_top);
        Locking { path, object, address, count }
    }

    /// The thread plus the size of the entries, for one access.
    fn lock_stack_end(&mut self, lock: &Locking) -> cl::Value {
        let (used_bytes, thread) = (self.cursor.ins().ishl_imm_u(lock.count, 2), self.thread());
        self.cursor.ins().iadd(thread, used_bytes)
    }

    /// Compares the object with an entry, from 1 for the newest. Below the oldest lies the count, which is no object.
    fn is_in_lock_stack(&mut self, lock: &Locking, depth: i32, code: IntCC) -> cl::Value {
        let (end, offset) = (self.lock_stack_end(lock), self.layout.thread.lock_stack - 4 * depth);
        let entry = self.cursor.ins().load(types::I32, Mark::ONLY_COMPARED.flags(), end, offset);
        self.cursor.ins().icmp(code, entry, lock.object)
    }

    /// Goes to `next` if the header was as expected, and else to the slow path.
    fn change_header(&mut self, lock: &Locking, expected: cl::Value, new: cl::Value, next: cl::Block) {
        let found = self.cursor.ins().atomic_cas(lock.address.mark.flags(), lock.address.base, expected, new);
        let failed = self.cursor.ins().icmp(IntCC::NotEqual, found, expected);
        self.cursor.ins().brif(failed, lock.path.slow, &[], next, &[]);
    }

    fn finish_locking(&mut self, lock: Locking, change: i64, helper: Helper) {
        let count = self.cursor.ins().iadd_imm_s(lock.count, change);
        let count = self.low_half(count);
        self.store_in_thread(count, self.layout.thread.lock_top);
        self.end_fast_path(&lock.path, None);
        self.finish_slow_path(lock.path, helper, None);
    }
}

/// What the fast paths of locking and unlocking work with.
struct Locking {
    path: SlowPath,
    object: cl::Value,
    address: Address,
    /// The number of entries in the lock stack.
    count: cl::Value,
}
