//! Control flow between the IR's blocks, and agreeing at each merge on where every live value is.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self as cl, InstBuilder};
use cranelift_entity::{EntitySet, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use smallvec::SmallVec;

use super::places::{Form, Place};
use super::{Lowering, Recent};
use crate::ir::{Base, Block, Graph, Op, SwitchCases, Test, Value};

/// A path that is this much rarer than another has no say in where values are kept.
const MINOR: f32 = 0.1;

/// A path that has reached a block which is not yet lowered.
#[derive(Clone)]
struct Arrival {
    /// The Cranelift block in which the path goes on.
    tail: cl::Block,
    frequency: f32,
    /// The places of the block's live values, then those of the arguments for its parameters.
    places: Vec<Place>,
    args: SmallVec<[Value; 4]>,
    recent: Recent,
}

/// How a live value enters a merge.
#[derive(Clone, Copy)]
struct Passing {
    /// What holds on every path without a parameter.
    place: Place,
    param: Option<Form>,
}

/// The agreement at a merge, with one `Passing` for each live value.
#[derive(Clone)]
struct Merge {
    block: cl::Block,
    passings: Vec<Passing>,
}

pub struct Edges {
    indices: SecondaryMap<Block, usize>,
    arrivals: SecondaryMap<Block, SmallVec<[Arrival; 1]>>,
    /// Kept for back edges.
    loop_headers: SecondaryMap<Block, Option<Merge>>,
}

impl Edges {
    pub fn new(graph: &Graph) -> Edges {
        Edges { indices: graph.order_indices(), arrivals: SecondaryMap::new(), loop_headers: SecondaryMap::new() }
    }
}

impl Lowering<'_> {
    pub(super) fn goto(&mut self) {
        let data = &self.graph.blocks[self.block];
        let (target, args) = (data.successors[0], &self.graph.nodes[data.terminator()].args);
        let tail = self.cursor.current_block().expect("the cursor is in a block");
        let arrival = self.arrival(target, tail, args);
        match self.edges.loop_headers[target].take() {
            Some(merge) => {
                self.jump_to_merge(target, &merge, arrival);
                self.edges.loop_headers[target] = Some(merge);
            }
            None => self.edges.arrivals[target].push(arrival),
        }
    }

    pub(super) fn branch(&mut self, test: Test, left: Value, right: Value) {
        let blocks = &self.graph.blocks;
        let successors = &blocks[self.block].successors;
        // Cranelift lays out the second target right after the branch, so that should be the likelier.
        let (test, rarer, likelier) = match blocks[successors[0]].frequency > blocks[successors[1]].frequency {
            true => (test.negated(), successors[1], successors[0]),
            false => (test, successors[0], successors[1]),
        };
        let condition = self.test(test, left, right);
        let (rarer, likelier) = (self.successor(rarer), self.successor(likelier));
        self.cursor.ins().brif(condition, rarer, &[], likelier, &[]);
    }

    pub(super) fn switch(&mut self, key: Value, cases: &SwitchCases) {
        let key = self.value(key);
        let successors = &self.graph.blocks[self.block].successors;
        let targets: Vec<_> = successors.iter().map(|&successor| self.successor(successor)).collect();
        let mut switch = Switch::new();
        cases.iter().for_each(|&(key, index)| switch.set_entry((key as u32).into(), targets[index as usize]));
        let current = self.cursor.current_block().expect("the cursor is in a block");
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(self.cursor.func, &mut context);
        builder.switch_to_block(current);
        switch.emit(&mut builder, key, targets[0]);
        builder.seal_all_blocks();
        builder.finalize(self.frontend);
    }

    /// Makes the Cranelift block of a successor that has no other predecessor. It starts with the present places.
    pub(super) fn successor(&mut self, successor: Block) -> cl::Block {
        let block = self.new_block_for(successor, false);
        self.continue_in(successor, block);
        block
    }

    /// Lets such a successor go on at the end of `tail`.
    pub(super) fn continue_in(&mut self, successor: Block, tail: cl::Block) {
        let arrival = self.arrival(successor, tail, &[]);
        self.edges.arrivals[successor].push(arrival);
    }

    fn arrival(&self, target: Block, tail: cl::Block, args: &[Value]) -> Arrival {
        let places = self.liveness.live_in(target).iter().chain(args).map(|&value| self.places[value]).collect();
        let frequency = self.graph.blocks[self.block].frequency;
        Arrival { tail, frequency, places, args: args.into(), recent: self.recent }
    }

    /// Puts the cursor at the start of a block, and its live values in their places.
    pub(super) fn enter_block(&mut self, block: Block) {
        let data = &self.graph.blocks[block];
        let live = self.liveness.live_in(block);
        let arrivals = std::mem::take(&mut self.edges.arrivals[block]);
        if data.predecessors.len() == 1 && data.params.is_empty() {
            live.iter().zip(&arrivals[0].places).for_each(|(&value, &place)| self.places[value] = place);
            self.recent = arrivals[0].recent;
            return self.cursor.goto_bottom(arrivals[0].tail);
        }
        let is_loop = arrivals.len() < data.predecessors.len();
        let passings = match is_loop {
            true => self.passings_into_loop(block),
            false => (0..live.len()).map(|index| passing_into_merge(&arrivals, index)).collect(),
        };
        let merge = Merge { block: self.new_block(false), passings };
        for arrival in arrivals {
            self.jump_to_merge(block, &merge, arrival);
        }
        self.cursor.goto_bottom(merge.block);
        self.recent = Recent::default();
        let own_params = data.params.iter().map(|&param| (param, Passing::PARAMETER));
        for (value, Passing { mut place, param }) in live.iter().copied().zip(merge.passings.clone()).chain(own_params)
        {
            if let Some(form) = param {
                place.set(form, self.add_param(merge.block, value, form));
            }
            self.places[value] = place;
        }
        if is_loop {
            self.edges.loop_headers[block] = Some(merge);
        }
    }

    fn jump_to_merge(&mut self, target: Block, merge: &Merge, mut arrival: Arrival) {
        self.cursor.goto_bottom(arrival.tail);
        let passings = merge.passings.iter().copied().chain(std::iter::repeat(Passing::PARAMETER));
        let values = self.liveness.live_in(target).iter().chain(&arrival.args);
        let mut args = SmallVec::<[cl::BlockArg; 8]>::new();
        for ((&value, place), passing) in values.zip(&mut arrival.places).zip(passings) {
            if passing.place.in_slot {
                self.spill(value, place);
            }
            if let Some(form) = passing.param {
                args.push(self.fetch(value, place, form).into());
            }
        }
        self.cursor.ins().jump(merge.block, &args);
    }

    /// Every value that enters a loop is stored before it, so that nothing in the loop has to store it. It is kept in
    /// a register too if the loop uses it often and rarely calls.
    fn passings_into_loop(&self, header: Block) -> Vec<Passing> {
        let (graph, indices) = (self.graph, &self.edges.indices);
        let is_inside = |block: &Block| indices[*block] >= indices[header];
        let mut work: Vec<Block> = graph.blocks[header].predecessors.iter().copied().filter(is_inside).collect();
        let often = MINOR * work.iter().map(|&latch| graph.blocks[latch].frequency).sum::<f32>();
        let (mut seen, mut used, mut dereferenced) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
        let mut calls_often = false;
        while let Some(block) = work.pop() {
            if !seen.insert(block) {
                continue;
            }
            let data = &graph.blocks[block];
            if block != header {
                work.extend(data.predecessors.iter().copied().filter(is_inside));
            }
            for node in data.nodes.iter().filter(|_| data.frequency >= often).map(|&value| &graph.nodes[value]) {
                used.extend(node.args.iter().copied());
                match node.op {
                    Op::Call(_) => calls_often |= node.op.is_safepoint(),
                    Op::ClassOf => dereferenced.extend([node.args[0]]),
                    Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) if access.base == Base::Object => {
                        dereferenced.extend([node.args[0]]);
                    }
                    _ => {}
                }
            }
        }
        let passing = |&value: &Value| {
            let form = if dereferenced.contains(value) { Form::Address } else { Form::Register };
            Passing { param: (used.contains(value) && !calls_often).then_some(form), ..Passing::SLOT }
        };
        self.liveness.live_in(header).iter().map(passing).collect()
    }
}

impl Passing {
    const PARAMETER: Passing =
        Passing { place: Place { register: None, address: None, in_slot: false }, param: Some(Form::Register) };
    const SLOT: Passing = Passing { place: Place { register: None, address: None, in_slot: true }, param: None };
}

/// Keeps the live value with this index where the frequent paths have it. The others adapt.
fn passing_into_merge(arrivals: &[Arrival], index: usize) -> Passing {
    let threshold = MINOR * arrivals.iter().map(|arrival| arrival.frequency).fold(0.0, f32::max);
    let major = || arrivals.iter().filter(|arrival| arrival.frequency >= threshold).map(|major| major.places[index]);
    let first = arrivals[0].places[index];
    let place = Place {
        register: first
            .register
            .filter(|_| arrivals.iter().all(|other| other.places[index].register == first.register)),
        address: first.address.filter(|_| arrivals.iter().all(|other| other.places[index].address == first.address)),
        in_slot: major().all(|place| place.in_slot),
    };
    if place.form().is_some() {
        Passing { place, param: None }
    } else if major().all(|place| place.address.is_some()) {
        Passing { place, param: Some(Form::Address) }
    } else if major().all(|place| place.form().is_some()) {
        Passing { place, param: Some(Form::Register) }
    } else {
        Passing::SLOT
    }
}
