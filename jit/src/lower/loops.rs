//! Which values a loop keeps in registers, and in what form. The others wait in their slots.

use cranelift_entity::{EntitySet, SecondaryMap};
use rjvm_classfile::Kind;
use rustc_hash::FxHashMap;

use super::edges::MINOR;
use super::places::Form;
use crate::ir::{Base, Block, Graph, Op, Value};

/// The integer and the floating-point registers that are left once a turn has some to work in.
const REGISTERS: [usize; 2] = [10, 12];

/// What allocating or locking inline takes of those.
const FAST_PATH_REGISTERS: usize = 3;

/// So many nodes with a frame state in a loop can each store what they need.
const FEW_STATES: usize = 3;

#[derive(Clone, Copy, Default)]
struct Uses {
    /// By frequency.
    weight: f32,
    is_in_address: bool,
}

/// What the hottest blocks of a loop do with values.
pub struct LoopUsage<'g> {
    graph: &'g Graph,
    uses: FxHashMap<Value, Uses>,
    calls_often: bool,
    /// The most registers that one node needs beyond the usual few.
    scratch: usize,
    states: usize,
}

impl<'g> LoopUsage<'g> {
    pub fn new(graph: &'g Graph, indices: &SecondaryMap<Block, usize>, header: Block) -> LoopUsage<'g> {
        let (mut seen, mut blocks, mut work) = (EntitySet::new(), Vec::new(), vec![header]);
        while let Some(block) = work.pop() {
            if indices[block] >= indices[header] && seen.insert(block) {
                blocks.push(&graph.blocks[block]);
                work.extend(&graph.blocks[block].predecessors);
            }
        }
        let often = MINOR * blocks.iter().map(|data| data.frequency).fold(0.0, f32::max);
        let mut usage = LoopUsage { graph, uses: FxHashMap::default(), calls_often: false, scratch: 0, states: 0 };
        for data in blocks {
            usage.states += data.nodes.iter().filter(|&&value| graph.nodes[value].state.is_some()).count();
            for node in data.nodes.iter().filter(|_| data.frequency >= often).map(|&value| &graph.nodes[value]) {
                usage.calls_often |= matches!(node.op, Op::Call(_)) && node.op.is_safepoint();
                if matches!(node.op, Op::New(_) | Op::NewArray(_) | Op::MonitorEnter | Op::MonitorExit) {
                    usage.scratch = FAST_PATH_REGISTERS;
                }
                let address_args = match node.op {
                    Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)
                        if access.base == Base::Object
                            && access.index_shift.is_some()
                            && graph.integer(node.args[1]).is_none() =>
                    {
                        access.address_args()
                    }
                    _ => 0,
                };
                for (index, &arg) in node.args.iter().enumerate() {
                    let (uses, is_in_address) = (usage.uses.entry(arg).or_default(), index < address_args);
                    // Making an address again takes more than a load.
                    uses.weight += data.frequency * if is_in_address { 2.0 } else { 1.0 };
                    uses.is_in_address |= is_in_address;
                }
            }
        }
        usage
    }

    /// Whether it is worth storing values before the loop, so that its exits and safepoints need not.
    pub fn has_many_states(&self) -> bool {
        self.states > FEW_STATES
    }

    pub fn form(&self, value: Value) -> Form {
        let is_in_address = self.uses.get(&value).is_some_and(|uses| uses.is_in_address);
        if is_in_address && !self.calls_often && self.graph.kind(value) != Kind::Long {
            Form::Address
        } else {
            Form::Register
        }
    }

    /// For each value that the loop does not change, its form if it is among those most worth a register.
    pub fn forms_to_keep(&self, live: &[Value], params: &[Value]) -> Vec<Option<Form>> {
        let bank = |value: Value| usize::from(matches!(self.graph.kind(value), Kind::Float | Kind::Double));
        let mut free = [REGISTERS[0] - self.scratch, REGISTERS[1]];
        params.iter().for_each(|&param| free[bank(param)] = free[bank(param)].saturating_sub(1));
        let weighed = |(index, value)| Some((index, self.uses.get(value).filter(|_| !self.calls_often)?.weight));
        let mut wanted: Vec<(usize, f32)> = live.iter().enumerate().filter_map(weighed).collect();
        wanted.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut forms = vec![None; live.len()];
        for (index, _) in wanted {
            if let Some(fewer) = free[bank(live[index])].checked_sub(1) {
                (free[bank(live[index])], forms[index]) = (fewer, Some(self.form(live[index])));
            }
        }
        forms
    }
}
