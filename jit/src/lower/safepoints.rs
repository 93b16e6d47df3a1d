//! Safepoints: putting what the VM must see into slots, describing it, and the cold paths that do so out of line.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::places::{Form, Place};
use super::{Lowering, MEMORY, Recent};
use crate::interface::{FrameHeader, RawLocation, SafepointWriter};
use crate::ir::{FrameState, Op, State, Test, Value};
use crate::x86_64::Mark;
use crate::{CallSite, ExitAction, Helper};

/// More references than there are registers wait in their slots, or every slow path would store and load them all.
const MAX_CARRIED: usize = 14;

/// A call that has a safepoint record. Its index is the call's Cranelift source location.
pub struct Record {
    /// Its position in the writer.
    pub position: u32,
    /// An exception cannot simply pop the frame.
    pub catches: bool,
    /// For a patchable call. The offset is still to be filled in.
    pub call_site: Option<CallSite>,
}

#[derive(Default)]
pub struct Records {
    pub calls: Vec<Record>,
    pub writer: SafepointWriter,
    /// For an inspection: how many Cranelift instructions there were before each node was lowered.
    pub node_starts: Vec<(usize, Value)>,
    /// Where each state was last written.
    last_written: SecondaryMap<State, Option<u32>>,
}

/// An operation with a fast path inline and a helper on a cold path, which meet again in `done`.
pub struct SlowPath {
    node: Value,
    pub slow: cl::Block,
    pub done: cl::Block,
    /// The references in registers, which the cold path has to load again.
    carried: SmallVec<[(Value, Form); 8]>,
    /// What the fast path passes to `done` for those. Any result comes after them.
    pub args: SmallVec<[cl::BlockArg; 8]>,
}

impl Lowering<'_> {
    /// The values that the VM needs in slots at a safepoint, each once: those of the state, and the live references.
    pub(super) fn exposed_values(&mut self, state: State, live: &[Value]) -> SmallVec<[Value; 16]> {
        self.scratch.clear();
        let graph = self.graph;
        let references = live.iter().copied().filter(|&value| graph.kind(value) == Kind::Reference);
        for value in graph.state_values(Some(state)).chain(references) {
            if !graph.nodes[value].op.is_floating() {
                self.scratch.insert(value);
            }
        }
        self.scratch.members[..].into()
    }

    /// Describes the frame at a call, where the `exposed` values are in their own slots, but for those in `borrowed`.
    pub(super) fn record(&mut self, call: cl::Inst, state: State, exposed: &[Value], borrowed: &[(Value, u32)]) {
        let graph = self.graph;
        let slot_of = |this: &mut Self, value| match borrowed.iter().find(|&&(other, _)| other == value) {
            Some(&(_, slot)) => slot,
            None => this.slot_of(value),
        };
        let locate = |this: &mut Self, values: &[Value]| -> SmallVec<[RawLocation; 16]> {
            let locate = |&value: &Value| match graph.nodes[value].op {
                Op::Const(constant) => RawLocation::Constant(constant),
                Op::Virtual(id) => RawLocation::Virtual(id),
                _ => RawLocation::Slot(slot_of(this, value)),
            };
            values.iter().map(locate).collect()
        };
        let chain: SmallVec<[State; 8]> = graph.state_chain(Some(state)).collect();
        let mut parent = None;
        for &link in chain.iter().rev() {
            let frame = &graph.states[link];
            let mut locations = locate(self, frame.split_values().0);
            let monitor = if frame.has_monitor { locations.pop() } else { None };
            let locals: SmallVec<[_; 16]> = frame.local_slots.iter().copied().zip(locations.iter().copied()).collect();
            let FrameState { method, bci, resume, is_lock_elided, .. } = *frame;
            let header = FrameHeader { parent, method, bci, resume, is_lock_elided };
            let Records { writer, last_written, .. } = &mut self.records;
            parent = Some(writer.frame(header, &locals, &locations[locals.len()..], monitor, last_written[link]));
            last_written[link] = parent;
        }
        let references = exposed.iter().filter(|&&value| graph.kind(value) == Kind::Reference);
        let slots: SmallVec<[u32; 16]> = references.map(|&value| slot_of(self, value)).collect();
        let (objects, fields) = (&graph.states[state].objects, locate(self, graph.states[state].split_values().1));
        let frame = parent.expect("a state has a frame");
        let position = self.records.writer.record(frame, &slots, objects, &fields, |it| graph.movable_field(it));
        self.cursor.func.set_srcloc(call, cl::SourceLoc::new(self.records.calls.len() as u32));
        self.records.calls.push(Record { position, catches: graph.states[state].catches, call_site: None });
    }

    pub(super) fn state_of(&self, node: Value) -> State {
        self.graph.nodes[node].state.expect("a guard or safepoint has a state")
    }

    pub(super) fn guard(&mut self, node: Value, test: Test, action: ExitAction) {
        let (args, state) = (&self.graph.nodes[node].args, self.state_of(node));
        let fails = self.test(test.negated(), args[0], args[1]);
        let exit = match self.recent.exit {
            Some((earlier, earlier_action, exit)) if (earlier, earlier_action) == (state, action) => exit,
            _ => {
                let (position, exit) = (self.cursor.position(), self.new_block(true));
                self.cursor.goto_bottom(exit);
                self.exit(state, action);
                self.cursor.set_position(position);
                self.recent.exit = Some((state, action, exit));
                exit
            }
        };
        self.leave_if(fails, exit, &[]);
    }

    /// Nothing runs in this frame after an exit, so it may borrow any slot that its own state does not need.
    pub(super) fn exit(&mut self, state: State, action: ExitAction) {
        let exposed = self.exposed_values(state, &[]);
        let (stored, unstored): (SmallVec<[Value; 16]>, SmallVec<[Value; 16]>) =
            exposed.iter().copied().partition(|&value| self.places[value].in_slot);
        let taken: SmallVec<[u32; 16]> = stored.iter().map(|&value| self.slot_of(value)).collect();
        let free = (0..).filter(|slot| !taken.contains(slot));
        let borrowed: SmallVec<[(Value, u32); 16]> = unstored.into_iter().zip(free).collect();
        // All are fetched first, as one that is computed here may need a slot that another borrows.
        let fetch = |&(value, _): &(Value, u32)| self.fetch(value, &mut { self.places[value] }, Form::Register);
        let fetched: SmallVec<[cl::Value; 16]> = borrowed.iter().map(fetch).collect();
        for (&(value, slot), stored) in borrowed.iter().zip(fetched) {
            self.store_in_slot(value, stored, slot);
        }
        let action = self.int(action as u32);
        let call = self.call_helper(Helper::Deoptimize, &[action]);
        self.record(call, state, &exposed, &borrowed);
        self.unreachable();
    }

    /// The fast path that follows must change no value's place: fetch its operands first.
    pub(super) fn begin_slow_path(&mut self, node: Value) -> SlowPath {
        let (slow, done) = (self.new_block(true), self.new_block(false));
        let mut path = SlowPath { node, slow, done, carried: SmallVec::new(), args: SmallVec::new() };
        for &value in self.liveness.live_across(node) {
            let Some(form) = self.places[value].form().filter(|_| self.is_reference(value)) else { continue };
            if path.carried.len() < MAX_CARRIED {
                path.carried.push((value, form));
                path.args.push(self.in_form(value, form).into());
            } else {
                self.spill(value, &mut { self.places[value] });
                self.places[value] = Place { in_slot: true, ..Place::default() };
            }
        }
        path
    }

    /// Ends a fast path, which gives this result.
    pub(super) fn end_fast_path(&mut self, path: &SlowPath, result: Option<cl::Value>) {
        let args: SmallVec<[cl::BlockArg; 8]> = path.args.iter().copied().chain(result.map(Into::into)).collect();
        self.cursor.ins().jump(path.done, &args);
    }

    /// Emits the cold path, with the node's own arguments as the helper's, and goes on where the paths meet.
    pub(super) fn finish_slow_path(&mut self, path: SlowPath, helper: Helper, result: Option<Form>) {
        self.cursor.goto_bottom(path.slow);
        let state = self.state_of(path.node);
        let exposed = self.exposed_values(state, self.liveness.live_across(path.node));
        for &value in &exposed {
            self.spill(value, &mut { self.places[value] });
        }
        let operands = &self.graph.nodes[path.node].args;
        let operands: SmallVec<[cl::Value; 2]> =
            operands.iter().map(|&value| self.fetch(value, &mut { self.places[value] }, Form::Register)).collect();
        let call = self.call_helper(helper, &operands);
        self.record(call, state, &exposed, &[]);

        let mut args = SmallVec::<[cl::BlockArg; 8]>::new();
        for &(value, form) in &path.carried {
            args.push(self.fetch(value, &mut Place { in_slot: true, ..Place::default() }, form).into());
        }
        if let Some(form) = result {
            let result = self.helper_result();
            let wide = (form == Form::Address).then(|| self.widen(result));
            args.push(wide.map_or(result, |wide| self.decode(wide)).into());
        }
        self.cursor.ins().jump(path.done, &args);

        self.cursor.goto_bottom(path.done);
        for (value, form) in path.carried.into_iter().chain(result.map(|form| (path.node, form))) {
            let param = self.add_param(path.done, value, form);
            self.places[value].set(form, param);
        }
        self.recent = Recent::default();
    }

    pub(super) fn poll(&mut self, node: Value) {
        let path = self.begin_slow_path(node);
        let offset = self.layout.thread.stack_limit;
        let fires = if self.graph.nodes[node].op == Op::StackCheck {
            let stack_pointer = self.cursor.ins().get_stack_pointer(types::I64);
            let limit = self.load_from_thread(types::I64, offset, Mark::ONLY_COMPARED);
            self.cursor.ins().icmp(IntCC::UnsignedLessThan, stack_pointer, limit)
        } else {
            let limit = self.load_from_thread(types::I64, offset, Mark::default());
            self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, limit, 0)
        };
        self.cursor.ins().brif(fires, path.slow, &[], path.done, &path.args);
        self.finish_slow_path(path, Helper::Poll, None);
    }

    pub(super) fn link(&mut self, node: Value) {
        let cell = self.wide_value(self.graph.nodes[node].args[0]);
        let mut path = self.begin_slow_path(node);
        let cached = self.cursor.ins().load(types::I32, MEMORY, cell, 0);
        path.args.push(cached.into());
        self.cursor.ins().brif(cached, path.done, &path.args, path.slow, &[]);
        self.finish_slow_path(path, Helper::Link, Some(Form::Register));
    }
}
