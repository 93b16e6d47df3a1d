//! Control flow between the IR's blocks, and agreeing at each merge on where every live value is.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::loops::LoopUsage;
use super::places::{Form, Place};
use super::{Lowering, Recent};
use crate::ir::{Block, Graph, Test, Value};

/// A path that is this much rarer than another has no say in where values are kept.
pub const MINOR: f32 = 0.1;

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

/// The agreement at a merge, with one `Passing` for each live value and then for each parameter.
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
                self.jump_to_merge(target, &merge, arrival, false);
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
            true => self.passings_into_loop(block, &arrivals),
            false => {
                let unchanged =
                    (0..live.len()).map(|index| passing_into_merge(&arrivals, index, self.is_reference(live[index])));
                unchanged.chain(data.params.iter().map(|_| Passing::PARAMETER)).collect()
            }
        };
        let merge = Merge { block: self.new_block(false), passings };
        let exit =
            arrivals[0].recent.exit.filter(|&exit| !is_loop && arrivals.iter().all(|it| it.recent.exit == Some(exit)));
        for arrival in arrivals {
            self.jump_to_merge(block, &merge, arrival, is_loop);
        }
        self.cursor.goto_bottom(merge.block);
        self.recent = Recent { exit, ..Recent::default() };
        for (&value, &Passing { mut place, param }) in live.iter().chain(&data.params).zip(&merge.passings) {
            if let Some(form) = param {
                place.set(form, self.add_param(merge.block, value, form));
            }
            self.places[value] = place;
        }
        if is_loop {
            self.edges.loop_headers[block] = Some(merge);
        }
    }

    fn jump_to_merge(&mut self, target: Block, merge: &Merge, mut arrival: Arrival, enters_loop: bool) {
        self.cursor.goto_bottom(arrival.tail);
        let values = self.liveness.live_in(target).iter().chain(&arrival.args);
        let mut args = SmallVec::<[cl::BlockArg; 8]>::new();
        for ((&value, place), passing) in values.zip(&mut arrival.places).zip(&merge.passings) {
            if passing.place.in_slot {
                self.spill(value, place);
            }
            if let Some(form) = passing.param {
                let mut passed = self.fetch(value, place, form);
                if enters_loop && form == Form::Address {
                    // Hides the shift, which Cranelift would otherwise repeat in the loop from a second register.
                    passed = self.cursor.ins().bitcast(types::I64, cl::MemFlagsData::new(), passed);
                }
                args.push(passed.into());
            }
        }
        self.cursor.ins().jump(merge.block, &args);
    }

    fn passings_into_loop(&self, header: Block, arrivals: &[Arrival]) -> Vec<Passing> {
        let (live, params) = (self.liveness.live_in(header), &self.graph.blocks[header].params);
        let usage = LoopUsage::new(self.graph, &self.edges.indices, header);
        let unchanging = usage.forms_to_keep(live, params).into_iter().enumerate().map(|(index, param)| {
            let is_stored = || arrivals.iter().all(|arrival| arrival.places[index].in_slot);
            let in_slot = param.is_none() || usage.has_many_states() || is_stored();
            Passing { place: Place { in_slot, ..Place::default() }, param }
        });
        unchanging
            .chain(params.iter().map(|&param| Passing { param: Some(usage.form(param)), ..Passing::PARAMETER }))
            .collect()
    }
}

impl Passing {
    const PARAMETER: Passing =
        Passing { place: Place { register: None, address: None, in_slot: false }, param: Some(Form::Register) };
    const SLOT: Passing = Passing { place: Place { register: None, address: None, in_slot: true }, param: None };
}

/// Keeps the live value with this index where the frequent paths have it. The others adapt.
fn passing_into_merge(arrivals: &[Arrival], index: usize, is_reference: bool) -> Passing {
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
    let frequency_where = |holds: fn(Place) -> bool| -> f32 {
        arrivals.iter().filter(|arrival| holds(arrival.places[index])).map(|arrival| arrival.frequency).sum()
    };
    let is_mostly_unstored = || frequency_where(|it| !it.in_slot) > 2.0 * frequency_where(|it| it.form().is_none());
    let needs_encoding = || major().any(|place| place.register.is_none());
    if place.form().is_some() {
        Passing { place, param: None }
    } else if major().all(|place| place.address.is_some()) && (!is_reference || needs_encoding()) {
        Passing { place, param: Some(Form::Address) }
    } else if major().all(|place| place.form().is_some()) || is_mostly_unstored() {
        Passing { place, param: Some(Form::Register) }
    } else {
        Passing::SLOT
    }
}
