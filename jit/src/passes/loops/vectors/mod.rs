//! The strip of a counted loop as a [`Kernel`], if each turn works on the next elements of its arrays without branching.
//!
//! Every lane does what its turn would, so floating point stays strict; only reductions whose order cannot matter are
//! reordered.
//! Where only the low bits of an int matter, it is computed in narrow lanes.

mod emission;

use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;

use super::copying::Outcomes;
use super::counted::index_root;
use super::forest::Loop;
use super::induction::Induction;
use crate::Constant;
use crate::ir::kernel::{Kernel, Operand, Reduction, Step, StepIndex, Stream};
use crate::ir::{Access, BinaryOp, Graph, Op, Test, UnaryOp, Value, width};

/// More than these would not fit in registers.
const MAX_STREAMS: usize = 8;
const MAX_STEPS: usize = 64;

/// Wider vectors take longer to start, and leave more turns over. They pay from this many vectors of 128 bits on.
const MIN_VECTORS_FOR_WIDE: f32 = 24.0;
/// From this many on, it pays to take single turns until the stores are aligned.
const MIN_VECTORS_FOR_ALIGNING: usize = 128;

/// Where an argument of the kernel comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Count,
    Constant(Constant),
    /// What a value with a slope, which may be 0, is in the first turn.
    First(Value),
    /// The same for an index, as a long.
    Index(Value),
}

/// An array element that each turn reads or writes.
#[derive(Clone, Copy)]
struct Element {
    access: Access,
    array: Value,
    index: Value,
    is_store: bool,
}

pub struct Plan {
    kernel: Kernel,
    sources: Vec<Source>,
    /// For each reduction, the position of its parameter in the header.
    reduced: Vec<usize>,
    /// Pairs that may be in one array at a distance that only the running code knows, the earlier in the turn first.
    hazards: Vec<[Element; 2]>,
    /// The store to align.
    aligned: Option<Element>,
}

impl Plan {
    pub fn turns(&self) -> usize {
        self.kernel.turns()
    }

    /// The most turns that a step may cover.
    fn reach(&self) -> usize {
        self.turns() << u32::from(self.kernel.may_be_wide)
    }
}

struct Planner<'a> {
    graph: &'a Graph,
    induction: &'a Induction,
    plan: Plan,
    elements: Vec<Element>,
    loads: FxHashMap<Value, StepIndex>,
    known: FxHashMap<(Value, BasicType), Option<StepIndex>>,
}

pub fn plan(graph: &Graph, body: &Loop, induction: &Induction, outcomes: &Outcomes) -> Option<Plan> {
    let plan = Plan {
        kernel: Kernel::default(),
        sources: vec![Source::Count],
        reduced: Vec::new(),
        hazards: Vec::new(),
        aligned: None,
    };
    let mut planner = Planner {
        graph,
        induction,
        plan,
        elements: Vec::new(),
        loads: FxHashMap::default(),
        known: FxHashMap::default(),
    };
    for (_, value, node) in body.nodes(graph) {
        match node.op {
            Op::Load(access) if access.is_checked_element() => planner.load(value, access, &node.args)?,
            Op::Store(access) if access.is_checked_element() => planner.store(access, &node.args)?,
            op if op == Op::Goto || op.is_arithmetic() || outcomes.contains_key(&value) => {}
            _ => return None,
        }
    }
    let variables = graph.blocks[body.header].params.iter().zip(&graph.terminator(body.latch).args);
    for (position, (&param, &next)) in
        variables.enumerate().filter(|(_, (param, _))| induction.slope(**param).is_none())
    {
        planner.reduce(param, next)?;
        planner.plan.reduced.push(position);
    }
    // Only loops that go upwards get wide vectors or alignment.
    let vectors = if planner.plan.kernel.descends { 0.0 } else { body.turns(graph) / planner.plan.turns() as f32 };
    planner.plan.kernel.may_be_wide = vectors >= MIN_VECTORS_FOR_WIDE;
    if planner.find_hazards().is_none() {
        planner.plan.kernel.may_be_wide = false;
        planner.find_hazards()?;
    }
    let is_worth_aligning = vectors >= MIN_VECTORS_FOR_ALIGNING as f32;
    planner.plan.aligned = planner.elements.iter().copied().find(|element| element.is_store && is_worth_aligning);
    let Planner { plan, elements, .. } = planner;
    let streams = plan.sources.iter().filter(|source| is_array(graph, **source)).count();
    (!elements.is_empty() && streams <= MAX_STREAMS && plan.kernel.steps.len() <= MAX_STEPS).then_some(plan)
}

fn is_array(graph: &Graph, source: Source) -> bool {
    matches!(source, Source::First(value) if graph.kind(value) == Kind::Reference)
}

/// The signed integer of this many bytes.
fn integer_lane(size: usize) -> BasicType {
    match size {
        1 => BasicType::Byte,
        2 => BasicType::Short,
        4 => BasicType::Int,
        _ => BasicType::Long,
    }
}

fn size(ty: BasicType) -> usize {
    ty.size()
}

fn is_float(ty: BasicType) -> bool {
    matches!(ty, BasicType::Float | BasicType::Double)
}

fn lane_of(ty: BasicType) -> BasicType {
    if is_float(ty) { ty } else { integer_lane(size(ty)) }
}

/// What an operation leaves any value alone with, if it is associative and commutative.
fn identity(op: BinaryOp, lane: BasicType) -> Option<Constant> {
    use BinaryOp::*;
    let extreme = if op == Min { f32::INFINITY } else { f32::NEG_INFINITY };
    let max = i64::MAX >> (64 - 8 * size(lane));
    let integer = match (op, lane) {
        (Min | Max, BasicType::Float) => return Some(Constant::Float(extreme.to_bits())),
        (Min | Max, BasicType::Double) => return Some(Constant::Double(f64::from(extreme).to_bits())),
        _ if is_float(lane) => return None,
        (And, _) => -1,
        (Mul, _) => 1,
        (Min, _) => max,
        (Max, _) => !max,
        _ => 0,
    };
    Some(if lane == BasicType::Long { Constant::Long(integer) } else { Constant::Int(integer as i32) })
}

impl Planner<'_> {
    fn operand(&mut self, source: Source) -> Operand {
        let sources = &mut self.plan.sources;
        sources.iter().position(|&known| known == source).unwrap_or_else(|| {
            sources.push(source);
            sources.len() - 1
        })
    }

    fn add(&mut self, step: Step, lane: BasicType) -> StepIndex {
        self.plan.kernel.steps.push((step, lane));
        self.plan.kernel.steps.len() - 1
    }

    fn splat(&mut self, source: Source, lane: BasicType) -> StepIndex {
        let operand = self.operand(source);
        self.add(Step::Splat(operand), lane)
    }

    /// The lanes that hold all of a value.
    fn whole_lane(&self, value: Value) -> Option<BasicType> {
        match self.graph.kind(value) {
            Kind::Int => Some(BasicType::Int),
            Kind::Long => Some(BasicType::Long),
            Kind::Float => Some(BasicType::Float),
            Kind::Double => Some(BasicType::Double),
            Kind::Reference | Kind::Top => None,
        }
    }

    fn stream(&mut self, access: Access, args: &[Value], is_store: bool) -> Option<Stream> {
        let (array, index) = (args[0], args[1]);
        let descends = self.induction.slope(index).filter(|slope| slope.abs() == 1)? < 0;
        if self.elements.is_empty() {
            self.plan.kernel.descends = descends;
        }
        if self.induction.is_own(array) || access.ty == BasicType::Reference || descends != self.plan.kernel.descends {
            return None;
        }
        self.elements.push(Element { access, array, index, is_store });
        let (root, offset) = index_root(self.graph, index);
        let offset = access.offset + offset * size(access.ty) as i32;
        Some(Stream { array: self.operand(Source::First(array)), index: self.operand(Source::Index(root)), offset })
    }

    fn load(&mut self, value: Value, access: Access, args: &[Value]) -> Option<()> {
        let stream = self.stream(access, args, false)?;
        let step = self.add(Step::Load(stream), lane_of(access.ty));
        self.loads.insert(value, step);
        Some(())
    }

    fn store(&mut self, access: Access, args: &[Value]) -> Option<()> {
        let stream = self.stream(access, args, true)?;
        let stored = self.lanes(args[2], lane_of(access.ty))?;
        self.add(Step::Store(stream, stored), lane_of(access.ty));
        Some(())
    }

    /// An integer step in lanes of another size.
    fn resize(&mut self, mut step: StepIndex, lane: BasicType, is_unsigned: bool) -> StepIndex {
        loop {
            let (from, convert) = (size(self.plan.kernel.steps[step].1), |to| Step::Unary(UnaryOp::Convert(to), step));
            step = match from.cmp(&size(lane)) {
                std::cmp::Ordering::Equal => return step,
                std::cmp::Ordering::Less if is_unsigned => self.add(Step::ZeroExtend(step), integer_lane(2 * from)),
                std::cmp::Ordering::Less => self.add(convert(integer_lane(2 * from)), integer_lane(2 * from)),
                std::cmp::Ordering::Greater => self.add(convert(integer_lane(from / 2)), integer_lane(from / 2)),
            };
        }
    }

    /// A value in each turn, or as many of its low bits as the lanes hold.
    fn lanes(&mut self, value: Value, lane: BasicType) -> Option<StepIndex> {
        if let Some(&known) = self.known.get(&(value, lane)) {
            return known;
        }
        let whole = self.whole_lane(value)?;
        let step = self.compute(value, lane, lane == whole).or_else(|| {
            let wide = self.lanes(Some(value).filter(|_| lane != whole)?, whole)?;
            Some(self.resize(wide, lane, false))
        });
        self.known.insert((value, lane), step);
        step
    }

    fn compute(&mut self, value: Value, lane: BasicType, is_whole: bool) -> Option<StepIndex> {
        use BinaryOp::*;
        let graph = self.graph;
        let (op, args) = (graph.nodes[value].op, &graph.nodes[value].args[..]);
        let step = match (self.induction.slope(value), op) {
            (Some(0), _) => return Some(self.splat(Source::First(value), lane)),
            (Some(slope), _) => Step::Series(self.operand(Source::First(value)), slope),
            (_, Op::Load(access)) => {
                let is_unsigned = matches!(access.ty, BasicType::Char | BasicType::Boolean);
                return Some(self.resize(*self.loads.get(&value)?, lane, is_unsigned));
            }
            (_, Op::Unary(UnaryOp::Convert(to))) => return self.convert(args[0], to, lane, is_whole),
            (_, Op::Unary(op @ UnaryOp::Negate)) => Step::Unary(op, self.lanes(args[0], lane)?),
            (_, Op::Unary(op @ (UnaryOp::Abs | UnaryOp::Sqrt | UnaryOp::BitCast))) if is_whole => {
                Step::Unary(op, self.whole(args[0])?)
            }
            (_, Op::Binary(op @ (Shl | Shr | Ushr))) if self.induction.slope(args[1]) == Some(0) => {
                let fits = |distance: i64| op == Shl && (0..8 * size(lane) as i64).contains(&distance);
                let operand = Some(args[0]).filter(|_| is_whole || graph.integer(args[1]).is_some_and(fits))?;
                Step::Shift(op, self.lanes(operand, lane)?, self.operand(Source::First(args[1])))
            }
            (_, Op::Binary(op @ (RotateLeft | RotateRight))) if is_whole => {
                let (distance, operand) = (graph.integer(args[1])? as i32, self.whole(args[0])?);
                let left = if op == RotateLeft { distance } else { distance.wrapping_neg() };
                let [high, low] = [(Shl, left), (Ushr, left.wrapping_neg())].map(|(shift, distance)| {
                    let distance = self.operand(Source::Constant(Constant::Int(distance)));
                    self.add(Step::Shift(shift, operand, distance), lane)
                });
                Step::Binary(Or, high, low)
            }
            (_, Op::Binary(op)) => {
                let is_possible = match op {
                    Add | Sub | And | Or | Xor => true,
                    Mul => lane != BasicType::Byte,
                    Min | Max => is_whole,
                    _ => op == Div && is_float(lane),
                };
                let (left, right) = is_possible.then(|| (args[0], args[1]))?;
                Step::Binary(op, self.lanes(left, lane)?, self.lanes(right, lane)?)
            }
            (_, Op::Fma) => Step::Fma([self.whole(args[0])?, self.whole(args[1])?, self.whole(args[2])?]),
            (_, Op::Compare(test)) => Step::Unary(UnaryOp::Negate, self.mask(test, args, lane)?),
            (_, Op::Select(test)) => {
                Step::Blend([self.mask(test, args, lane)?, self.lanes(args[2], lane)?, self.lanes(args[3], lane)?])
            }
            _ => return None,
        };
        Some(self.add(step, lane))
    }

    fn whole(&mut self, value: Value) -> Option<StepIndex> {
        self.lanes(value, self.whole_lane(value)?)
    }

    fn convert(&mut self, operand: Value, to: BasicType, lane: BasicType, is_whole: bool) -> Option<StepIndex> {
        use BasicType::*;
        let from = self.whole_lane(operand)?;
        if !is_float(from) && !is_float(to) && to != Boolean {
            let kept = self.lanes(operand, integer_lane(size(from).min(size(to)).min(size(lane))))?;
            return Some(self.resize(kept, lane, to == Char));
        }
        let is_possible = matches!((from, to), (Int, Float | Double) | (Float, Int | Double) | (Double, Float));
        let operand = self.whole(Some(operand).filter(|_| is_whole && is_possible)?)?;
        Some(self.add(Step::Unary(UnaryOp::Convert(to), operand), lane))
    }

    /// Where a test holds, in lanes of the size of these.
    fn mask(&mut self, test: Test, args: &[Value], lane: BasicType) -> Option<StepIndex> {
        let graph = self.graph;
        // Narrow lanes give the same answer if both sides fit in them.
        let needed = |value: Value| match (graph.integer(value), graph.nodes[value].op) {
            (Some(number), _) if i8::try_from(number).is_ok() => 1,
            (Some(number), _) if i16::try_from(number).is_ok() => 2,
            (_, Op::Load(Access { ty: ty @ (BasicType::Byte | BasicType::Short), .. })) => size(ty),
            _ => width(graph.kind(value)) as usize / 8,
        };
        let whole = self.whole_lane(args[0])?;
        let compared = if is_float(whole) { whole } else { integer_lane(needed(args[0]).max(needed(args[1]))) };
        let step = Step::Mask(test, self.lanes(args[0], compared)?, self.lanes(args[1], compared)?);
        let mask = self.add(step, integer_lane(size(compared)));
        Some(self.resize(mask, integer_lane(size(lane)), false))
    }

    fn reduce(&mut self, param: Value, next: Value) -> Option<()> {
        use BinaryOp::*;
        let lane = self.whole_lane(param)?;
        [Add, Xor, Or, And, Mul, Min, Max].into_iter().find_map(|op| {
            let identity = Source::Constant(identity(op, lane)?);
            let step = self.contribution(param, next, op, identity, lane)??;
            let reduction = Reduction { op, identity: self.operand(identity), step };
            self.plan.kernel.reductions.push(reduction);
            Some(())
        })
    }

    /// If `value` is `param` combined by `op` with something else, that something, or nothing if it is `param` itself.
    fn contribution(
        &mut self,
        param: Value,
        value: Value,
        op: BinaryOp,
        identity: Source,
        lane: BasicType,
    ) -> Option<Option<StepIndex>> {
        if value == param || !self.induction.is_own(value) {
            return (value == param).then_some(None);
        }
        let node = Some(&self.graph.nodes[value]).filter(|_| self.plan.kernel.steps.len() <= MAX_STEPS)?;
        let step = match (node.op, &node.args[..]) {
            (Op::Binary(this), &[left, right]) if this == op || (op, this) == (BinaryOp::Add, BinaryOp::Sub) => {
                // Whatever depends on a variable that is reduced has no lanes.
                let (chain, term) = match self.lanes(right, lane) {
                    Some(term) => (left, term),
                    None => (Some(right).filter(|_| this == op)?, self.lanes(left, lane)?),
                };
                match self.contribution(param, chain, op, identity, lane)? {
                    Some(earlier) => Step::Binary(this, earlier, term),
                    None if this == op => return Some(Some(term)),
                    None => Step::Unary(UnaryOp::Negate, term),
                }
            }
            (Op::Select(test), &[_, _, yes, no]) => {
                let mut side = |side| {
                    let step = self.contribution(param, side, op, identity, lane)?;
                    Some(step.unwrap_or_else(|| self.splat(identity, lane)))
                };
                let (yes, no) = (side(yes)?, side(no)?);
                Step::Blend([self.mask(test, &node.args, lane)?, yes, no])
            }
            _ => return None,
        };
        Some(Some(self.add(step, lane)))
    }

    /// A step runs for all its turns before the next step does. That changes the order of two accesses to one element if
    /// the later step reaches it a few turns sooner.
    fn find_hazards(&mut self) -> Option<()> {
        self.plan.hazards.clear();
        for (position, &later) in self.elements.iter().enumerate() {
            for &earlier in &self.elements[..position] {
                if earlier.access.region != later.access.region || !earlier.is_store && !later.is_store {
                    continue;
                }
                let [(root, from), (other_root, to)] =
                    [earlier, later].map(|element| index_root(self.graph, element.index));
                let lead = if self.plan.kernel.descends { from - to } else { to - from };
                if root == other_root && !(1..self.plan.reach() as i32).contains(&lead) {
                    continue;
                }
                if root == other_root && earlier.array == later.array {
                    return None;
                }
                self.plan.hazards.push([earlier, later]);
            }
        }
        (self.plan.hazards.len() <= MAX_STREAMS).then_some(())
    }
}
