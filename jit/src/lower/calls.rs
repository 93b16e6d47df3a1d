//! The Java calling convention: arguments, calls and returns.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::edges::MINOR;
use super::{Lowering, MEMORY, REGISTER_ARGUMENTS, Recent, received_type};
use crate::ir::{Callee, Value};
use crate::x86_64::Mark;
use crate::{CallSite, Helper, MethodId, Symbol};

enum Target {
    Helper(Helper),
    Address(cl::Value),
}

impl Lowering<'_> {
    pub(super) fn argument(&mut self, index: usize, kind: Kind) -> cl::Value {
        if index < REGISTER_ARGUMENTS {
            return self.value_of_bits(self.arguments[index], kind);
        }
        let bits = self.load_from_thread(received_type(kind), self.extra_argument_offset(index), Mark::default());
        self.value_of_bits(bits, kind)
    }

    fn extra_argument_offset(&self, index: usize) -> i32 {
        self.layout.thread.extra_arguments + 8 * index as i32
    }

    pub(super) fn return_(&mut self, result: Option<Value>) {
        let result = result.map(|value| self.value_bits(value));
        self.cursor.ins().return_(result.as_slice());
    }

    fn value_bits(&mut self, value: Value) -> cl::Value {
        let value = self.value(value);
        self.bits_of(value)
    }

    /// With `is_caught`, the call ends its block, whose successors it returns and throws to.
    pub(super) fn call(&mut self, call: Value, callee: Callee, is_caught: bool) {
        let node = &self.graph.nodes[call];
        // Left with values that outlive a rare call, Cranelift would keep them on the stack on the usual path too.
        let block = &self.graph.blocks[self.block];
        let is_rare = block.is_cold() || node.state.is_none() && block.frequency < MINOR * self.highest_frequency;
        let live = if node.state.is_some() || is_rare { self.liveness.live_across(call) } else { &[] };
        let exposed = node.state.map(|state| self.exposed_values(state, live)).unwrap_or_default();
        for &value in exposed.iter().chain(if is_rare { live } else { &[] }) {
            let mut place = self.places[value];
            self.spill(value, &mut place);
            self.places[value] = place;
        }
        let (target, operands) = match (callee, node.args.split_last()) {
            (Callee::Helper(helper), _) => (Target::Helper(helper), &node.args[..]),
            (Callee::Direct(_), _) => (Target::Helper(Helper::ResolveCall), &node.args[..]),
            (Callee::Leaf(method, _), _) => {
                let cell = self.symbol_used_once(Symbol::Leaf(method));
                (Target::Address(self.cursor.ins().load(types::I64, MEMORY, cell, 0)), &node.args[..])
            }
            (Callee::Computed, Some((&method, operands))) => (self.computed_target(method), operands),
            (Callee::Interface(method), Some((&class, operands))) => (self.interface_target(method, class), operands),
            (_, None) => unreachable!("an indirect call has an argument that leads to its target"),
        };
        let args = self.pass_arguments(operands);

        // Whatever is in a slot is loaded from there when next needed, so that the registers are free for the callee.
        for &value in live {
            let place = &mut self.places[value];
            if place.in_slot {
                (place.register, place.address) = (None, None);
            }
        }
        if node.state.is_some() {
            self.recent = Recent::default();
        }

        let result_type = (node.kind != Kind::Top).then(|| received_type(node.kind));
        let signature = self.signature(CallConv::SystemV, &args, result_type);
        let returned_to = is_caught.then(|| self.new_block(false));
        let table = returned_to.map(|block| self.exception_table(signature, block, result_type));
        let instruction = match (target, table) {
            (Target::Helper(helper), table) => {
                let function = self.helper_function(helper, signature);
                match table {
                    Some(table) => self.cursor.ins().try_call(function, &args, table),
                    None => self.cursor.ins().call(function, &args),
                }
            }
            (Target::Address(address), Some(table)) => self.cursor.ins().try_call_indirect(address, &args, table),
            (Target::Address(address), None) => self.cursor.ins().call_indirect(signature, address, &args),
        };
        if let Some(state) = node.state {
            self.record(instruction, state, &exposed, &[]);
            if let (Callee::Direct(target), Some(record)) = (callee, self.records.calls.last_mut()) {
                let frame = &self.graph.states[state];
                record.call_site = Some(CallSite { return_offset: 0, caller: frame.method, bci: frame.bci, target });
            }
        }

        let dfg = &self.cursor.func.dfg;
        let results = returned_to.map_or_else(|| dfg.inst_results(instruction), |block| dfg.block_params(block));
        let result = results.first().copied();
        if let Some(block) = returned_to {
            self.cursor.goto_bottom(block);
        }
        self.places[call].register = result.map(|bits| self.value_of_bits(bits, node.kind));
        if let Some(block) = returned_to {
            self.continue_in(self.graph.blocks[self.block].successors[0], block);
        }
    }

    fn exception_table(
        &mut self,
        signature: cl::SigRef,
        normal: cl::Block,
        result: Option<cl::Type>,
    ) -> cl::ExceptionTable {
        let pad = self.successor(self.graph.blocks[self.block].successors[1]);
        let dfg = &mut self.cursor.func.dfg;
        let returned = result.map(|ty| {
            dfg.append_block_param(normal, ty);
            cl::BlockArg::TryCallRet(0)
        });
        let normal = cl::BlockCall::new(normal, returned, &mut dfg.value_lists);
        let pad = cl::ExceptionTableItem::Default(cl::BlockCall::new(pad, None, &mut dfg.value_lists));
        dfg.exception_tables.push(cl::ExceptionTableData::new(signature, normal, [pad]))
    }

    /// Stores the arguments that go through the thread, and returns the others.
    fn pass_arguments(&mut self, operands: &[Value]) -> SmallVec<[cl::Value; REGISTER_ARGUMENTS]> {
        for (index, &operand) in operands.iter().enumerate().skip(REGISTER_ARGUMENTS) {
            // All 8 bytes, so that a reader of the whole entry is served from the store buffer.
            let bits = self.value_bits(operand);
            let bits = self.widen(bits);
            self.store_in_thread(bits, self.extra_argument_offset(index));
        }
        operands.iter().take(REGISTER_ARGUMENTS).map(|&operand| self.value_bits(operand)).collect()
    }

    fn computed_target(&mut self, method: Value) -> Target {
        let method = self.wide_value(method);
        self.set_callee(method);
        Target::Address(self.cursor.ins().uload32(MEMORY, method, self.layout.method_entry))
    }

    fn interface_target(&mut self, method: MethodId, class: Value) -> Target {
        let class = self.wide_value(class);
        let key = self.symbol(Symbol::Method(method));
        let (miss, done) = (self.new_block(true), self.new_block(false));
        let selected = self.look_up(class, key, miss);
        self.set_callee(selected);
        let entry = self.cursor.ins().uload32(MEMORY, selected, self.layout.method_entry);
        self.cursor.ins().jump(done, &[entry.into()]);

        self.cursor.goto_bottom(miss);
        let key = self.symbol_used_once(Symbol::Method(method));
        self.set_callee(key);
        let stub = self.symbol(Symbol::Helper(Helper::DispatchInterface));
        self.cursor.ins().jump(done, &[stub.into()]);

        self.cursor.goto_bottom(done);
        Target::Address(self.cursor.func.dfg.append_block_param(done, types::I64))
    }

    fn set_callee(&mut self, method: cl::Value) {
        let method = self.low_half(method);
        self.store_in_thread(method, self.layout.thread.callee);
    }

    /// The answer for `key` in the lookup table of `class`, all three as longs. Leaves for `miss` if there is none.
    pub(super) fn look_up(&mut self, class: cl::Value, key: cl::Value, miss: cl::Block) -> cl::Value {
        let word = self.cursor.ins().load(types::I64, MEMORY, class, self.layout.class.lookup);
        let mask = self.cursor.ins().ushr_imm_u(word, 32);
        let table = self.cursor.ins().ireduce(types::I32, word);
        let table = self.widen(table);
        let hash = self.cursor.ins().ushr_imm_u(key, 6);
        let index = self.cursor.ins().band(hash, mask);
        let offset = self.cursor.ins().ishl_imm_u(index, 3);
        let address = self.cursor.ins().iadd(table, offset);
        let entry = self.cursor.ins().load(types::I64, MEMORY, address, 0);
        let [found, key] = [entry, key].map(|wide| self.cursor.ins().ireduce(types::I32, wide));
        let differs = self.cursor.ins().icmp(IntCC::NotEqual, found, key);
        self.leave_if(differs, miss, &[]);
        self.cursor.ins().ushr_imm_u(entry, 32)
    }
}
