//! Moves what a loop computes anew in each turn, with the same result, in front of it.
//!
//! A guard moves with the state at the start of the loop. It then runs even if the loop would not have reached it, so
//! the VM counts its failures for that loop, and each one makes the next compilation more careful.
//!
//! A load or a division is safe only after the tests that come before it. It stays if one that it may need has stayed.

use cranelift_entity::EntitySet;
use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::forest::{Forest, Loop};
use crate::ir::{Access, BinaryOp, Block, Graph, Node, Op, Region, State, Value, Values, Writes};
use crate::{Answers, ExitAction};

/// With fewer turns than this, what runs in front of a loop runs about as often as it did inside.
const MIN_TURNS: f32 = 1.5;

/// Each takes a register for the whole loop.
const MAX_CARRIED_FIELDS: usize = 4;

/// Returns whether anything moved.
pub fn run(graph: &mut Graph, forest: &Forest, answers: &dyn Answers) -> bool {
    let mut changed = false;
    for body in &forest.loops {
        if body.is_hot(graph) && body.turns(graph) >= MIN_TURNS && !body.usually_calls(graph) {
            changed |= Hoisting::new(graph, forest, body, answers).run();
        }
    }
    changed
}

/// How often a guard has failed in front of the loop that starts at this state.
pub fn failures(graph: &Graph, state: State, answers: &dyn Answers) -> u32 {
    answers.hoisting_failures(graph.states[state].method, graph.states[state].bci)
}

struct Hoisting<'a> {
    graph: &'a mut Graph,
    forest: &'a Forest,
    body: &'a Loop,
    /// The values that are still computed in the loop.
    varying: EntitySet<Value>,
    /// The loop's stores in order, unless it may write anywhere.
    stores: Option<Vec<(Region, Block, Value)>>,
    entry_state: Option<State>,
    failures: u32,
    /// The objects and classes that a test which stays in the loop looks at.
    tested: EntitySet<Value>,
    /// The blocks that come after a test of unchanging values which stays in the loop.
    sheltered: EntitySet<Block>,
    passed: EntitySet<Value>,
    hoisted: Vec<Value>,
    carried_fields: usize,
}

impl<'a> Hoisting<'a> {
    fn new(graph: &'a mut Graph, forest: &'a Forest, body: &'a Loop, answers: &dyn Answers) -> Hoisting<'a> {
        let varying = body.own_values(graph);
        let store = |(block, value, node): (Block, Value, &Node)| match node.op.writes() {
            Writes::Nothing => None,
            Writes::Region(region) => Some(Some((region, block, value))),
            Writes::Anything => Some(None),
        };
        let stores = body.nodes(graph).filter_map(store).collect();
        let entry_state = body.entry_state(graph, &varying);
        let failures = entry_state.map_or(0, |state| failures(graph, state, answers));
        Hoisting {
            graph,
            forest,
            body,
            varying,
            stores,
            entry_state,
            failures,
            tested: EntitySet::new(),
            sheltered: EntitySet::new(),
            passed: EntitySet::new(),
            hoisted: Vec::new(),
            carried_fields: 0,
        }
    }

    fn run(mut self) -> bool {
        for &block in &self.body.blocks {
            if block != self.body.header && self.sheltered.contains(self.forest.dominators.parent(block)) {
                self.sheltered.insert(block);
            }
            let mut nodes = self.graph.blocks[block].nodes.clone();
            nodes.retain(|&value| !self.take(value, block));
            self.graph.blocks[block].nodes = nodes;
        }
        let entry = &mut self.graph.blocks[self.body.entry].nodes;
        entry.splice(entry.len() - 1..entry.len() - 1, self.hoisted.iter().copied());
        !self.hoisted.is_empty()
    }

    /// Returns whether the node has left its block.
    fn take(&mut self, value: Value, block: Block) -> bool {
        self.passed.insert(value);
        let node = &self.graph.nodes[value];
        let is_invariant = node.args.iter().all(|&arg| !self.varying.contains(arg));
        let is_candidate = is_invariant && self.body.is_usual(self.graph, block);
        let is_free = is_candidate && !self.is_any_tested(&node.args);
        let is_exposed = !self.sheltered.contains(block);
        let moves = match node.op {
            Op::Guard(test, action) => {
                let action = self.hoisted_action(block, action).filter(|_| is_candidate && is_exposed);
                if let Some(action) = action {
                    let node = &mut self.graph.nodes[value];
                    (node.op, node.state) = (Op::Guard(test, action), self.entry_state);
                } else {
                    self.note_test(value, block, is_invariant);
                }
                action.is_some()
            }
            Op::Branch(_) | Op::Switch(_) => {
                self.note_test(value, block, is_invariant);
                false
            }
            _ if !is_candidate => false,
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) => {
                is_exposed || self.graph.integer(node.args[1]).is_some_and(|divisor| divisor != 0)
            }
            Op::ClassOf | Op::IsSubtype => is_free,
            Op::Load(access)
                if is_free && (is_exposed && access.is_checked_element() || access.index_shift.is_none()) =>
            {
                if self.carry_field(value, access) {
                    return true;
                }
                let is_written = |stores: &Vec<(Region, _, _)>| stores.iter().any(|store| store.0 == access.region);
                access.region == Region::Immutable
                    || access.is_variable() && !self.stores.as_ref().is_none_or(is_written)
            }
            op => op.is_arithmetic(),
        };
        if moves {
            self.varying.remove(value);
            self.hoisted.push(value);
        }
        moves
    }

    /// What was known of both of a selection's choices has spared its result a test of its own.
    fn is_any_tested(&self, values: &[Value]) -> bool {
        let (mut found, mut next) = (SmallVec::<[Value; 8]>::from(values), 0);
        while let Some(&value) = found.get(next) {
            let node = &self.graph.nodes[value];
            if matches!(node.op, Op::Select(_)) {
                for &choice in &node.args[2..] {
                    found.extend((!found.contains(&choice)).then_some(choice));
                }
            }
            next += 1;
        }
        found.into_iter().any(|value| self.tested.contains(value))
    }

    fn hoisted_action(&self, block: Block, action: ExitAction) -> Option<ExitAction> {
        self.entry_state?;
        if block == self.body.header && action != ExitAction::Hoisted {
            return Some(action);
        }
        let may_guess = self.failures == 0 || self.failures == 1 && self.forest.is_in_every_turn(self.body, block);
        may_guess.then_some(ExitAction::Hoisted)
    }

    /// Notes a guard or branch that stays, so that nothing which it protects moves.
    fn note_test(&mut self, test: Value, block: Block, is_invariant: bool) {
        if is_invariant {
            self.sheltered.insert(block);
        }
        let mut work: SmallVec<[Value; 8]> = self.graph.nodes[test].args[..].into();
        while let Some(value) = work.pop() {
            let node = &self.graph.nodes[value];
            let tells_type = match node.op {
                _ if node.kind == Kind::Reference => node.op != Op::Const(crate::Constant::Null),
                Op::Load(access) => {
                    access.region == Region::Immutable && (!access.is_array_length() || self.varying.contains(value))
                }
                op => matches!(op, Op::ClassOf | Op::IsSubtype | Op::Compare(_) | Op::Select(_)),
            };
            let leads_on = node.kind != Kind::Reference || node.op.is_function_of_args();
            if tells_type && self.tested.insert(value) && leads_on {
                work.extend(node.args.iter().copied());
            }
        }
    }

    /// Turns a load of what the turn before has stored last into a parameter of the header. The stores stay.
    fn carry_field(&mut self, load: Value, access: Access) -> bool {
        let stores = || self.stores.iter().flatten().filter(|store| store.0 == access.region);
        let Some(&(_, block, store)) = stores().next_back() else { return false };
        let (stored, loaded) = (&self.graph.nodes[store], &self.graph.nodes[load]);
        let is_same_field =
            stored.op == Op::Store(access) && access.index_shift.is_none() && stored.args[0] == loaded.args[0];
        let is_last_word = self.body.is_innermost
            && self.forest.is_in_every_turn(self.body, block)
            && stores().all(|store| !self.passed.contains(store.2));
        if !is_same_field || !is_last_word || access.ty.size() < 4 || self.carried_fields == MAX_CARRIED_FIELDS {
            return false;
        }
        let (next, param) =
            (stored.args[1], Node { op: Op::Param, kind: loaded.kind, args: Values::new(), state: None });
        let first = std::mem::replace(&mut self.graph.nodes[load], param);
        let first = self.graph.nodes.push(first);
        self.hoisted.push(first);
        self.graph.blocks[self.body.header].params.push(load);
        self.graph.terminator_mut(self.body.entry).args.push(first);
        self.graph.terminator_mut(self.body.latch).args.push(next);
        self.carried_fields += 1;
        true
    }
}
