//! Lowers the IR to Cranelift IR, and keeps the records that become the safepoint table.
//!
//! Cranelift knows nothing of references or frame states, so this module tracks where each value is (`places`): in a
//! Cranelift value, in a stack slot of ours, or both. A value is stored at most once on a path, when a safepoint first
//! needs it, and is loaded again when next used. Cranelift's own optimiser must stay off: it would merge polls, and
//! reuse addresses across safepoints.

mod arithmetic;
mod calls;
mod edges;
mod kernels;
mod liveness;
mod loops;
mod memory;
mod objects;
mod places;
mod safepoints;
mod switches;
mod symbols;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as cl, InstBuilder, MemFlagsData, types};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_entity::SecondaryMap;
use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;

use self::edges::Edges;
use self::liveness::{Liveness, ValueSet};
use self::places::{Place, Slots};
pub use self::safepoints::Records;
use self::symbols::Imports;
use crate::build::CpuFeatures;
use crate::ir::{Block, Graph, Op, State, Value};
use crate::x86_64::Mark;
use crate::{ExitAction, FieldId, Layout, Symbol};

/// How many arguments of a Java call travel in registers.
const REGISTER_ARGUMENTS: usize = 6;

/// Generated code only touches memory that it has checked, or that `Unsafe` vouches for.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// What is needed, besides Cranelift's output, to finish the code.
pub struct Lowered {
    /// Indexed by the `index` of the function's user-defined external names.
    pub symbols: Vec<Symbol>,
    /// The machine code that is to replace some calls.
    pub splices: Vec<Vec<u8>>,
    /// The movable fields with their offsets, indexed by the displacements of the accesses that are marked as theirs.
    pub fields: Vec<(FieldId, i32)>,
    pub records: Records,
    /// Holds all our slots.
    pub slot_area: cl::StackSlot,
}

/// What holds along a path until its next safepoint or merge.
#[derive(Clone, Copy, Default)]
struct Recent {
    /// The last exit made, which later guards with the same state can share.
    exit: Option<(State, ExitAction, cl::Block)>,
    /// An object that was just allocated, and so is young.
    young: Option<Value>,
    /// The last base and index that were added, and their sum. With one address, a load and a store can be one instruction.
    element: Option<(cl::Value, (cl::Value, u8), cl::Value)>,
}

struct Lowering<'a> {
    graph: &'a Graph,
    layout: &'a Layout,
    liveness: &'a Liveness,
    frontend: TargetFrontendConfig,
    features: CpuFeatures,
    cursor: FuncCursor<'a>,
    /// The IR block being lowered.
    block: Block,
    /// The register arguments of the function.
    arguments: Vec<cl::Value>,
    /// Meaningful for the values that are live at the cursor.
    places: SecondaryMap<Value, Place>,
    recent: Recent,
    /// That of the hottest block.
    highest_frequency: f32,
    immediates: FxHashMap<(cl::Type, i32), cl::Value>,
    /// The results of the last kernel.
    reduced: Vec<cl::Value>,
    slots: Slots,
    edges: Edges,
    imports: Imports,
    records: Records,
    scratch: ValueSet,
}

pub fn lower(
    graph: &Graph,
    layout: &Layout,
    frontend: TargetFrontendConfig,
    features: CpuFeatures,
    function: &mut cl::Function,
) -> Lowered {
    let mut signature = cl::Signature::new(CallConv::SystemV);
    let in_registers = graph.parameters.iter().take(REGISTER_ARGUMENTS);
    signature.params.extend(in_registers.map(|&kind| cl::AbiParam::new(received_type(kind))));
    signature.returns.extend(graph.result.map(|kind| cl::AbiParam::new(value_type(kind).as_int())));
    function.signature = signature;

    let liveness = Liveness::new(graph);
    let mut lowering = Lowering {
        graph,
        layout,
        liveness: &liveness,
        frontend,
        features,
        slots: Slots::new(function),
        cursor: FuncCursor::new(function),
        block: Graph::ENTRY,
        arguments: Vec::new(),
        places: SecondaryMap::with_capacity(graph.nodes.len()),
        recent: Recent::default(),
        highest_frequency: graph.order.iter().map(|&block| graph.blocks[block].frequency).fold(0.0, f32::max),
        immediates: FxHashMap::default(),
        reduced: Vec::new(),
        edges: Edges::new(graph),
        imports: Imports::default(),
        records: Records::default(),
        scratch: ValueSet::new(graph.nodes.len()),
    };
    lowering.begin_function();
    for &block in &graph.order {
        lowering.lower_block(block);
    }
    let slot_area = lowering.slots.finish(lowering.cursor.func);
    let Imports { symbols, splices, fields, .. } = lowering.imports;
    Lowered { symbols, splices, fields, records: lowering.records, slot_area }
}

impl Lowering<'_> {
    fn begin_function(&mut self) {
        let entry = self.new_block(false);
        for index in 0..self.cursor.func.signature.params.len() {
            let ty = self.cursor.func.signature.params[index].value_type;
            self.arguments.push(self.cursor.func.dfg.append_block_param(entry, ty));
        }
        self.cursor.goto_bottom(entry);
        self.slots.take_address(&mut self.cursor);
    }

    fn lower_block(&mut self, block: Block) {
        self.block = block;
        if block != Graph::ENTRY {
            self.enter_block(block);
        }
        let graph = self.graph;
        let nodes = &graph.blocks[block].nodes;
        let catches = graph.nodes[graph.blocks[block].terminator()].op == Op::Catch;
        for (index, &value) in nodes.iter().enumerate() {
            self.places[value] = Place::default();
            if graph.origins.is_kept {
                self.records.node_starts.push((self.cursor.func.dfg.num_insts(), value));
            }
            if !self.liveness.is_deferred(value) {
                self.lower_node(value, catches && index + 2 == nodes.len());
            }
        }
    }

    fn lower_node(&mut self, value: Value, is_caught: bool) {
        let node = &self.graph.nodes[value];
        let args = &node.args[..];
        let result = match node.op {
            Op::Const(_) | Op::Symbol(_) | Op::Param => unreachable!("{} is in no block's list of nodes", node.op),
            Op::Virtual(_) | Op::Box(_) | Op::Checkpoint => unreachable!("{} does not outlast the passes", node.op),
            Op::Argument(index) => self.argument(index.into(), node.kind),
            Op::Unary(op) => self.unary(op, args[0], node.kind),
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::Fma => {
                let [a, b, c] = [0, 1, 2].map(|index| self.value(args[index]));
                self.cursor.ins().fma(a, b, c)
            }
            Op::Compare(test) => {
                let holds = self.test(test, args[0], args[1]);
                self.cursor.ins().uextend(types::I32, holds)
            }
            Op::Select(test) => {
                let (yes, no) = (self.value(args[2]), self.value(args[3]));
                let holds = self.test(test, args[0], args[1]);
                self.cursor.ins().select(holds, yes, no)
            }
            Op::Held => self.value(args[0]),
            Op::Kernel(index) => return self.kernel(&self.graph.kernels[index as usize], args),
            Op::Reduced(index) => self.reduced[usize::from(index)],
            Op::ClassOf => self.class_of(args[0]),
            Op::IsSubtype => self.is_subtype(args[0], args[1]),
            Op::Load(access) => self.load(access, args, self.liveness.is_only_compared(value)),
            Op::Atomic(op, access) => self.atomic(op, access, args),
            Op::Store(access) => return self.store(access, args),
            Op::Fence => return self.fence(),
            Op::Guard(test, action) => return self.guard(value, test, action),
            Op::StackCheck | Op::Poll => return self.poll(value),
            Op::New(size) => return self.new_instance(value, size),
            Op::NewArray(element) => return self.new_array(value, element),
            Op::MonitorEnter => return self.monitor_enter(value),
            Op::MonitorExit => return self.monitor_exit(value),
            Op::Link => return self.link(value),
            Op::Call(callee) => return self.call(value, callee, is_caught),
            Op::Goto => return self.goto(),
            Op::Branch(test) => return self.branch(test, args[0], args[1]),
            Op::Switch(index) => return self.switch(args[0], &self.graph.switches[index as usize]),
            Op::Catch | Op::Barrier => return,
            Op::Return => return self.return_(args.first().copied()),
            Op::Exit(action) => return self.exit(node.state.expect("an exit has a state"), action),
            Op::Unreachable => return self.unreachable(),
        };
        self.places[value].register = Some(result);
    }

    /// A block that is cold if asked, or if the IR block being lowered is.
    fn new_block(&mut self, is_cold: bool) -> cl::Block {
        self.new_block_for(self.block, is_cold)
    }

    fn new_block_for(&mut self, source: Block, is_cold: bool) -> cl::Block {
        let function = &mut *self.cursor.func;
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        if is_cold || self.graph.blocks[source].is_cold() {
            function.layout.set_cold(block);
        }
        block
    }

    /// Jumps to `target` if `condition` holds, and goes on in a new block if not.
    ///
    /// Cranelift lays out the second target of a branch right after it.
    fn leave_if(&mut self, condition: cl::Value, target: cl::Block, args: &[cl::BlockArg]) {
        let is_cold = self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block));
        let next = self.new_block(is_cold);
        self.cursor.ins().brif(condition, target, args, next, &[]);
        self.cursor.goto_bottom(next);
    }

    fn unreachable(&mut self) {
        self.cursor.ins().trap(cl::TrapCode::unwrap_user(1));
    }

    /// It may be used only once, by an access that follows at once: the last stage makes that use r15 itself.
    fn thread(&mut self) -> cl::Value {
        self.cursor.ins().get_pinned_reg(types::I64)
    }

    fn load_from_thread(&mut self, ty: cl::Type, offset: i32, mark: Mark) -> cl::Value {
        let thread = self.thread();
        self.cursor.ins().load(ty, mark.flags(), thread, offset)
    }

    fn store_in_thread(&mut self, stored: cl::Value, offset: i32) {
        let thread = self.thread();
        self.cursor.ins().store(MEMORY, stored, thread, offset);
    }

    /// The low half of a long. An int stays as it is.
    fn low_half(&mut self, value: cl::Value) -> cl::Value {
        if self.type_of(value) == types::I64 { self.cursor.ins().ireduce(types::I32, value) } else { value }
    }

    /// An int as an unsigned long. A long stays as it is.
    fn widen(&mut self, value: cl::Value) -> cl::Value {
        if self.type_of(value) == types::I64 {
            return value;
        }
        match self.made_by(value, cl::Opcode::Ireduce) {
            Some(&[wide]) if self.made_by(wide, cl::Opcode::Uload32).is_some() => wide,
            _ => self.cursor.ins().uextend(types::I64, value),
        }
    }

    /// The operands of the instruction that makes a value, if it is of this kind.
    fn made_by(&self, value: cl::Value, opcode: cl::Opcode) -> Option<&[cl::Value]> {
        let dfg = &self.cursor.func.dfg;
        dfg.value_def(value).inst().filter(|&inst| dfg.insts[inst].opcode() == opcode).map(|inst| dfg.inst_args(inst))
    }

    fn type_of(&self, value: cl::Value) -> cl::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn int(&mut self, value: u32) -> cl::Value {
        self.cursor.ins().iconst(types::I32, i64::from(value))
    }

    /// A constant that Cranelift is sure to make a part of the instruction that uses it, so that one serves them all.
    fn immediate(&mut self, ty: cl::Type, number: i32) -> cl::Value {
        *self.immediates.entry((ty, number)).or_insert_with(|| {
            let entry = self.cursor.func.layout.entry_block().expect("the function has begun");
            let bits = if ty == types::I32 { i64::from(number as u32) } else { number.into() };
            FuncCursor::new(self.cursor.func).at_first_insertion_point(entry).ins().iconst(ty, bits)
        })
    }

    /// A value as it travels in an integer register.
    fn bits_of(&mut self, value: cl::Value) -> cl::Value {
        let ty = self.type_of(value);
        if ty.is_float() { self.cursor.ins().bitcast(ty.as_int(), MemFlagsData::new(), value) } else { value }
    }

    fn value_of_bits(&mut self, bits: cl::Value, kind: Kind) -> cl::Value {
        let ty = value_type(kind);
        match kind {
            Kind::Float | Kind::Double => self.cursor.ins().bitcast(ty, MemFlagsData::new(), bits),
            Kind::Reference => self.widen(bits),
            _ => bits,
        }
    }
}

/// A reference is extended with zeros, so that it can be an index.
fn value_type(kind: Kind) -> cl::Type {
    match kind {
        Kind::Int => types::I32,
        Kind::Long | Kind::Reference => types::I64,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
        Kind::Top => unreachable!("a node without a result has no type"),
    }
}

/// The bits of an argument or a result that the other side is sure to have set.
fn received_type(kind: Kind) -> cl::Type {
    if kind == Kind::Reference { types::I32 } else { value_type(kind).as_int() }
}
