//! Where paths meet. Objects stay virtual if each path has one of the same kind in the same places: the fields that
//! differ become parameters. A back edge has to fit what was agreed when the loop was entered.

use std::rc::Rc;

use smallvec::SmallVec;

use super::heap::{Field, Heap, Object, Status};
use super::{Flow, Restart, Walk};
use crate::Constant;
use crate::ir::{Block, Node, Op, Value, Values};

/// The agreement at a loop's header.
#[derive(Clone)]
pub struct Header {
    heap: Rc<Heap>,
    params: Values,
}

/// One attempt at a merge.
struct Meeting {
    block: Block,
    is_loop: bool,
    heap: Heap,
    params: Values,
    /// For each path, what it passes.
    args: Vec<Values>,
    /// The objects that have met, one from each path, and the name that they go on under.
    met: Vec<(Values, Value)>,
}

/// These values, one from each path, can meet only if they all exist.
struct Mismatch(Values);

/// One attempt to fit a back edge to its header.
struct Fitting<'h> {
    block: Block,
    header: &'h Header,
    args: Values,
    /// Each object of the header, with the one that takes its place.
    pairs: Vec<(Value, Value)>,
}

/// This virtual object is passed as a parameter, so it has to exist.
struct Passed(Value);

impl Walk<'_> {
    /// The flow at the start of a block, if any path reaches it.
    pub(super) fn enter(&mut self, block: Block, is_loop: bool) -> Option<Flow> {
        let mut flows = std::mem::take(&mut self.arrivals[block]);
        if flows.is_empty() {
            return None;
        }
        self.rewrite_of(block);
        let data = &self.graph.blocks[block];
        if data.predecessors.len() <= 1 && data.params.is_empty() {
            return flows.pop().map(|flow| Flow { block, ..flow });
        }
        let Meeting { heap, params, args, .. } = loop {
            match self.try_merge(block, is_loop, &flows) {
                Ok(meeting) => break meeting,
                Err(Mismatch(values)) => {
                    flows.iter_mut().zip(values).for_each(|(flow, value)| _ = self.materialize(flow, value));
                }
            }
        };
        for (flow, args) in flows.iter().zip(args) {
            self.rewrite_of(flow.block).jump = Some((block, args));
        }
        let heap = Rc::new(heap);
        if is_loop {
            self.headers.insert(block, Header { heap: heap.clone(), params: params.clone() });
        }
        self.rewrite_of(block).params = params;
        Some(Flow { block, heap, restarts: if is_loop { None } else { common_restarts(&flows) } })
    }

    /// What a path passed for a parameter in the graph as it was, resolved.
    fn passed(&self, flow: &Flow, index: usize) -> Value {
        self.resolve(&flow.heap, self.graph.nodes[self.graph.blocks[flow.block].terminator()].args[index])
    }

    /// The names that are live into a merge.
    fn live_names(&self, block: Block) -> Values {
        let live = self.tracking.live_in(block).iter().map(|&value| self.aliases[value].unwrap_or(value));
        let mut names = Values::new();
        for name in live.filter(|&value| self.names.contains(value)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    fn try_merge(&mut self, block: Block, is_loop: bool, flows: &[Flow]) -> Result<Meeting, Mismatch> {
        let args = vec![Values::new(); flows.len()];
        let mut meeting =
            Meeting { block, is_loop, heap: Heap::default(), params: Values::new(), args, met: Vec::new() };
        // Even a name that the meeting has already: it may have got there through a field, together with other objects.
        for name in self.live_names(block) {
            let values = flows.iter().map(|flow| self.resolve(&flow.heap, name)).collect();
            let met = self.meet(&mut meeting, flows, values, false)?;
            if met != name {
                meeting.heap.set(name, Status::Real(met));
            }
        }
        for index in 0..self.graph.blocks[block].params.len() {
            let param = self.graph.blocks[block].params[index];
            let values: Values = flows.iter().map(|flow| self.passed(flow, index)).collect();
            self.aliases[param] = if values.iter().any(|&value| self.is_virtual(value)) {
                Some(self.meet(&mut meeting, flows, values, false)?)
            } else {
                meeting.pass(param, &values);
                None
            };
        }
        Ok(meeting)
    }

    /// What stands after the merge for these resolved values, one from each path.
    fn meet(&mut self, meeting: &mut Meeting, flows: &[Flow], values: Values, varies: bool) -> Result<Value, Mismatch> {
        if values.iter().any(|&value| self.is_virtual(value)) {
            return self.meet_objects(meeting, flows, values);
        }
        if !varies && values.iter().all(|&value| value == values[0]) {
            return Ok(values[0]);
        }
        let kind = self.graph.kind(values[0]);
        let param = self.graph.nodes.push(Node { op: Op::Param, kind, args: Values::new(), state: None });
        meeting.pass(param, &values);
        Ok(param)
    }

    fn meet_objects(&mut self, meeting: &mut Meeting, flows: &[Flow], values: Values) -> Result<Value, Mismatch> {
        if let Some((_, name)) = meeting.met.iter().find(|(others, _)| *others == values) {
            return Ok(*name);
        }
        let objects: SmallVec<[Option<&Rc<Object>>; 4]> =
            flows.iter().zip(&values).map(|(flow, &v)| self.is_virtual(v).then(|| flow.heap.object(v))).collect();
        let (name, first) =
            values.iter().zip(&objects).find_map(|(&name, &object)| Some((name, object?))).expect("one is virtual");
        let may_be_null = !meeting.is_loop && !self.lessons.strict_merges.contains(&meeting.block) && first.locks == 0;
        let fits = |path: usize| match objects[path] {
            // An object that met others elsewhere could not keep its identity.
            Some(object) => object.is_like(first) && meeting.met.iter().all(|(others, _)| others[path] != values[path]),
            None => may_be_null && self.graph.constant(values[path]) == Some(Constant::Null),
        };
        let must_exist = self.lessons.real_in_loop.contains(&(meeting.block, name));
        if must_exist || meeting.heap.contains(name) || !(0..flows.len()).all(fits) {
            return Err(Mismatch(values));
        }
        meeting.heap.set(name, Status::Virtual(first.clone()));
        meeting.met.push((values.clone(), name));

        let mut merged = Object { fields: SmallVec::new(), ..Object::clone(first) };
        merged.is_merged |= meeting.is_loop || values.iter().any(|&other| other != name);
        let mut nullable = objects.iter().map(|object| object.map_or(Some(meeting.block), |it| it.nullable_since));
        merged.nullable_since = nullable.find_map(|since| since);
        let varying = self.lessons.varying.get(&name).filter(|_| meeting.is_loop).cloned().unwrap_or_default();
        let stored = objects.iter().flatten().flat_map(|object| &object.fields).map(|entry| entry.0);
        let changed = varying.iter().copied().filter(|&field| field != Field::IS_NULL);
        for field in stored.chain(changed).chain(merged.nullable_since.map(|_| Field::IS_NULL)) {
            if merged.get(field).is_none() {
                let content = |(flow, object): (&Flow, &Option<&Rc<Object>>)| match object {
                    Some(object) => self.content(&flow.heap, object, field),
                    None if field == Field::IS_NULL => self.int(1),
                    None => self.zero(field.ty.kind()),
                };
                let contents = flows.iter().zip(&objects).map(content).collect();
                merged.set(field, self.meet(meeting, flows, contents, varying.contains(&field))?);
            }
        }
        meeting.heap.set(name, Status::Virtual(Rc::new(merged)));
        Ok(name)
    }

    /// Fails if the header was never entered.
    pub(super) fn close_loop(&mut self, block: Block, flow: &mut Flow) -> Option<()> {
        let header = self.headers.get(&block)?.clone();
        let args = loop {
            let mut fitting = Fitting { block, header: &header, args: header.params.clone(), pairs: Vec::new() };
            match self.try_fit(&mut fitting, flow) {
                Ok(()) => break fitting.args,
                Err(Passed(name)) => _ = self.materialize(flow, name),
            }
        };
        self.rewrite_of(flow.block).jump = Some((block, args));
        Some(())
    }

    fn try_fit(&mut self, fitting: &mut Fitting, flow: &Flow) -> Result<(), Passed> {
        for name in self.live_names(fitting.block) {
            if fitting.header.heap.real(name).is_none() {
                self.fit(fitting, flow, name, self.resolve(&flow.heap, name))?;
            }
        }
        for index in 0..self.graph.blocks[fitting.block].params.len() {
            let param = self.graph.blocks[fitting.block].params[index];
            self.fit(fitting, flow, self.aliases[param].unwrap_or(param), self.passed(flow, index))?;
        }
        Ok(())
    }

    /// Lets `actual` take the place that `expected` has at the header. Returns whether it can.
    fn fit(&mut self, fitting: &mut Fitting, flow: &Flow, expected: Value, actual: Value) -> Result<bool, Passed> {
        if let Some(index) = fitting.header.params.iter().position(|&param| param == expected) {
            fitting.args[index] = actual;
            return if self.is_virtual(actual) { Err(Passed(actual)) } else { Ok(true) };
        }
        if !self.is_virtual(expected) {
            return Ok(expected == actual);
        }
        if fitting.pairs.contains(&(expected, actual)) {
            return Ok(true);
        }
        let model = fitting.header.heap.object(expected);
        let is_free = fitting.pairs.iter().all(|pair| pair.0 != expected && pair.1 != actual);
        let object = (is_free && self.is_virtual(actual)).then(|| flow.heap.object(actual));
        let fits =
            |it: &&Rc<Object>| it.is_like(model) && (it.nullable_since.is_none() || model.nullable_since.is_some());
        let Some(object) = object.filter(fits) else {
            self.lessons.real_in_loop.insert((fitting.block, expected));
            return Ok(false);
        };
        fitting.pairs.push((expected, actual));
        let added = object.fields.iter().filter(|entry| model.get(entry.0).is_none());
        for &(field, _) in model.fields.iter().chain(added) {
            let before = self.content(&fitting.header.heap, model, field);
            let after = self.content(&flow.heap, object, field);
            if !self.fit(fitting, flow, before, after)? {
                let varying = self.lessons.varying.entry(expected).or_default();
                varying.extend((!varying.contains(&field)).then_some(field));
            }
        }
        Ok(true)
    }
}

impl Meeting {
    fn pass(&mut self, param: Value, values: &[Value]) {
        self.params.push(param);
        self.args.iter_mut().zip(values).for_each(|(args, &value)| args.push(value));
    }
}

/// The points from which every path has come with no effect.
fn common_restarts(flows: &[Flow]) -> Option<[Restart; 2]> {
    let shared = |which: usize| {
        let mine = &flows[0].restarts.as_ref()?[which];
        let is_same = |other: &Restart| other.state == mine.state && Rc::ptr_eq(&other.heap, &mine.heap);
        flows.iter().all(|flow| flow.restarts.as_ref().is_some_and(|both| is_same(&both[which]))).then(|| mine.clone())
    };
    let first = shared(0)?;
    Some([first.clone(), shared(1).unwrap_or(first)])
}
