//! The fast paths that know an object's header: its class, allocation and locking.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use rjvm_classfile::BasicType;

use super::places::Form;
use super::safepoints::SlowPath;
use super::{Lowering, MEMORY};
use crate::interface::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, CLASS_MASK, LOCK_MASK, LOCKED, element_shift};
use crate::ir::Value;
use crate::{Helper, MAX_YOUNG_ARRAY_LENGTH};

impl Lowering<'_> {
    pub(super) fn class_of(&mut self, object: Value) -> cl::Value {
        let address = self.address(object);
        let header = self.cursor.ins().load(types::I32, MEMORY, address, 0);
        self.cursor.ins().band_imm_s(header, CLASS_MASK)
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
        let class = self.value(self.graph.nodes[node].args[0]);
        let path = self.begin_slow_path(node);
        if let Some(size) = size {
            let size = self.cursor.ins().iconst(types::I64, i64::from(size));
            let object = self.bump(&path, class, size);
            self.end_fast_path(&path, Some(object));
        } else {
            self.cursor.ins().jump(path.slow, &[]);
        }
        self.finish_slow_path(path, Helper::NewInstance, Some(Form::Address));
        self.recent.young = (size.is_some() && self.layout.new_instances_are_young).then_some(node);
    }

    pub(super) fn new_array(&mut self, node: Value, element: BasicType) {
        let args = &self.graph.nodes[node].args;
        let (class, length) = (self.value(args[0]), self.value(args[1]));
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
        let array = self.bump(&path, class, size);
        self.cursor.ins().store(MEMORY, length, array, ARRAY_LENGTH);
        self.end_fast_path(&path, Some(array));
        self.finish_slow_path(path, Helper::NewArray, Some(Form::Address));
        let is_short = self.graph.integer(args[1]).is_some_and(|length| length <= MAX_YOUNG_ARRAY_LENGTH.into());
        self.recent.young = (is_short && self.layout.new_instances_are_young).then_some(node);
    }

    /// Takes `size` bytes from the thread's buffer for an object of `class`, and returns their address.
    fn bump(&mut self, path: &SlowPath, class: cl::Value, size: cl::Value) -> cl::Value {
        let (thread, offsets) = (self.thread(), self.layout.thread);
        let top = self.cursor.ins().load(types::I64, MEMORY, thread, offsets.alloc_top);
        let new_top = self.cursor.ins().iadd(top, size);
        let end = self.cursor.ins().load(types::I64, MEMORY, thread, offsets.alloc_end);
        let overflows = self.cursor.ins().icmp(IntCC::UnsignedGreaterThan, new_top, end);
        self.leave_if(overflows, path.slow, &[]);
        self.cursor.ins().store(MEMORY, new_top, thread, offsets.alloc_top);
        self.cursor.ins().store(MEMORY, class, top, 0);
        top
    }

    pub(super) fn monitor_enter(&mut self, node: Value) {
        let lock = self.begin_locking(node);
        let (held, push) = (self.new_block(false), self.new_block(false));
        let capacity = i64::from(self.layout.lock_stack_capacity);
        self.slow_if(&lock.path, IntCC::UnsignedGreaterThanOrEqual, lock.count, capacity);
        let is_held = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, lock.bits, 0);
        self.leave_if(is_held, held, &[]);
        self.toggle_lock_bit(&lock, push);

        self.cursor.goto_bottom(held);
        self.slow_unless_innermost(&lock);
        self.cursor.ins().jump(push, &[]);

        self.cursor.goto_bottom(push);
        self.cursor.ins().store(MEMORY, lock.object, lock.stack_end, self.layout.thread.lock_stack);
        self.finish_locking(lock, 1, Helper::MonitorEnter);
    }

    pub(super) fn monitor_exit(&mut self, node: Value) {
        let lock = self.begin_locking(node);
        let (release, pop) = (self.new_block(false), self.new_block(false));
        self.slow_unless_innermost(&lock);
        let is_only = self.cursor.ins().icmp_imm_u(IntCC::Equal, lock.count, 1);
        self.leave_if(is_only, release, &[]);
        let below = self.cursor.ins().load(types::I32, MEMORY, lock.stack_end, self.layout.thread.lock_stack - 8);
        let is_recursive = self.cursor.ins().icmp(IntCC::Equal, below, lock.object);
        self.cursor.ins().brif(is_recursive, pop, &[], release, &[]);

        self.cursor.goto_bottom(release);
        self.toggle_lock_bit(&lock, pop);

        self.cursor.goto_bottom(pop);
        self.finish_locking(lock, -1, Helper::MonitorExit);
    }

    fn begin_locking(&mut self, node: Value) -> Locking {
        let operand = self.graph.nodes[node].args[0];
        let (object, address) = (self.value(operand), self.address(operand));
        let path = self.begin_slow_path(node);
        let thread = self.thread();
        let count = self.cursor.ins().uload32(MEMORY, thread, self.layout.thread.lock_top);
        let used_bytes = self.cursor.ins().ishl_imm_u(count, 2);
        let stack_end = self.cursor.ins().iadd(thread, used_bytes);
        let header = self.cursor.ins().load(types::I32, MEMORY, address, 0);
        let bits = self.cursor.ins().band_imm_u(header, LOCK_MASK);
        Locking { path, object, address, thread, count, stack_end, header, bits }
    }

    /// Takes the slow path unless the object is locked, not inflated, and the top of this thread's lock stack.
    fn slow_unless_innermost(&mut self, lock: &Locking) {
        self.slow_if(&lock.path, IntCC::NotEqual, lock.bits, LOCKED);
        self.slow_if(&lock.path, IntCC::Equal, lock.count, 0);
        let top = self.cursor.ins().load(types::I32, MEMORY, lock.stack_end, self.layout.thread.lock_stack - 4);
        let differs = self.cursor.ins().icmp(IntCC::NotEqual, top, lock.object);
        self.leave_if(differs, lock.path.slow, &[]);
    }

    /// Locks or unlocks and goes to `next`, unless the header has changed since it was read.
    fn toggle_lock_bit(&mut self, lock: &Locking, next: cl::Block) {
        let toggled = self.cursor.ins().bxor_imm_u(lock.header, LOCKED);
        let found = self.cursor.ins().atomic_cas(MEMORY, lock.address, lock.header, toggled);
        let failed = self.cursor.ins().icmp(IntCC::NotEqual, found, lock.header);
        self.cursor.ins().brif(failed, lock.path.slow, &[], next, &[]);
    }

    fn finish_locking(&mut self, lock: Locking, change: i64, helper: Helper) {
        let count = self.cursor.ins().iadd_imm_s(lock.count, change);
        self.cursor.ins().istore32(MEMORY, count, lock.thread, self.layout.thread.lock_top);
        self.end_fast_path(&lock.path, None);
        self.finish_slow_path(lock.path, helper, None);
    }

    fn slow_if(&mut self, path: &SlowPath, code: IntCC, value: cl::Value, constant: i64) {
        let holds = self.cursor.ins().icmp_imm_u(code, value, constant);
        self.leave_if(holds, path.slow, &[]);
    }
}

/// What the fast paths of locking and unlocking read first.
struct Locking {
    path: SlowPath,
    object: cl::Value,
    address: cl::Value,
    thread: cl::Value,
    /// The number of entries in the lock stack.
    count: cl::Value,
    /// The thread plus the size of those entries.
    stack_end: cl::Value,
    header: cl::Value,
    /// The header's lock bits.
    bits: cl::Value,
}
