//! One method being built, compiled or inlined: its blocks in order, its loops, and its returns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use rjvm_classfile::{BitSet, Instruction, Kind, MethodBody, MethodDescriptor};
use smallvec::SmallVec;

use super::outline::Outline;
use super::path::{Frame, Path};
use super::{Builder, Ended, Step};
use crate::ir::{Block, Op, State, Value, Values};
use crate::{Bci, Constant, MethodId, MethodInfo, MethodProfile, Resume, SiteProfile};

/// How often a loop is taken to run until its own counts say better.
const ASSUMED_TRIPS: f32 = 8.0;
const MAX_FREQUENCY: f32 = 1e6;

/// A loop that is entered on the stack has run long in few calls. Counting its code against at least this many keeps
/// what is rare in it from looking hot.
const OSR_INVOCATIONS: u32 = 200;

/// No profile records that a hunch was wrong, so a method whose code has failed this often is compiled without any.
const MAX_DEOPTS_FOR_HUNCHES: u32 = 4;

pub struct Scope<'a> {
    pub method: MethodId,
    pub info: MethodInfo<'a>,
    pub body: MethodBody<'a>,
    pub outline: Rc<Outline>,
    /// The instruction being built, and the one after it.
    pub bci: Bci,
    pub next_bci: Bci,
    pub is_in_loop: bool,
    /// The frequency of the loop that the call is in, if any, and the highest one so far in the method's own loops.
    outer_loop: f32,
    pub hottest_loop: f32,
    pub has_profile: bool,
    /// What the profile has never seen is left to the interpreter.
    pub speculates: bool,
    /// The frequency that one count of the profile stands for.
    pub count_weight: f32,
    /// The object that a synchronized method has locked.
    pub monitor: Option<Value>,
    /// A caller has locked it, so this method need not, unless the interpreter takes over.
    pub is_lock_elided: bool,
    /// The frame of the caller, waiting in its invoke.
    pub caller_frame: Frame,
    /// That frame's state, once something has needed it.
    pub caller_state: Option<State>,
    /// The paths that have returned, each with any result on an otherwise empty stack.
    pub returns: SmallVec<[Path; 1]>,
    /// Dominates all of the method's code.
    entry_block: Block,
    targets: Vec<Target>,
    /// The blocks that have arrivals, by rank.
    ready: BinaryHeap<Reverse<(u32, u32)>>,
}

impl Scope<'_> {
    /// About how often the loop turns that the current instruction is in, in this method or a caller.
    pub fn loop_frequency(&self) -> f32 {
        if self.is_in_loop { self.hottest_loop.max(self.outer_loop) } else { self.outer_loop }
    }
}

/// A block of the bytecode.
#[derive(Default)]
struct Target {
    arrivals: Vec<Path>,
    started_loop: Option<LoopHeader>,
}

#[derive(Clone)]
struct LoopHeader {
    block: Block,
    /// The locals that are its parameters. The stack follows them.
    slots: SmallVec<[u16; 8]>,
}

impl<'a> Builder<'a> {
    pub(super) fn scope(&self) -> &Scope<'a> {
        self.scopes.last().expect("a method is being built")
    }

    pub(super) fn scope_mut(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("a method is being built")
    }

    /// The profile of the current instruction; blank if the method has none.
    pub(super) fn site(&self) -> SiteProfile {
        let scope = self.scope();
        if scope.has_profile { self.answers.site_profile(scope.method, scope.bci) } else { SiteProfile::default() }
    }

    /// Whether what a method's profile has never seen may be left to the interpreter.
    pub(super) fn may_speculate_in(&self, method: MethodId) -> bool {
        let may_guess = |profile: MethodProfile| profile.deopts < MethodProfile::DEOPT_LIMIT;
        self.root_profile.is_some_and(may_guess) && self.answers.profile(method).is_some_and(may_guess)
    }

    /// Whether the code may guess at more than the profile says.
    pub(super) fn may_follow_hunch(&self) -> bool {
        let has_failed_seldom = self.root_profile.is_some_and(|profile| profile.deopts < MAX_DEOPTS_FOR_HUNCHES);
        // Provisional code also runs while things are being set up.
        self.scope().speculates && has_failed_seldom && !self.request.is_provisional
    }

    /// Starts on a method, with an empty frame.
    pub(super) fn push_scope(&mut self, method: MethodId, body: MethodBody<'a>, outline: Rc<Outline>) {
        let is_osr = self.scopes.is_empty() && self.request.osr_entry.is_some();
        let profile = self.answers.profile(method).filter(|profile| is_osr || profile.invocations > 0);
        let invocations =
            profile.map_or(1, |profile| profile.invocations).max(if is_osr { OSR_INVOCATIONS } else { 1 });
        self.settle_merge_for_call();
        let outer_loop = self.scopes.last().map_or(0.0, Scope::loop_frequency);
        self.bytecode_size += body.code.bytecode.len() as u32;
        self.scopes.push(Scope {
            method,
            info: self.answers.method(method),
            body,
            bci: 0,
            next_bci: 0,
            is_in_loop: false,
            outer_loop,
            hottest_loop: 0.0,
            has_profile: profile.is_some(),
            speculates: profile.is_some() && self.may_speculate_in(method),
            count_weight: self.path.frequency / invocations as f32,
            monitor: None,
            is_lock_elided: false,
            caller_frame: std::mem::take(&mut self.path.frame),
            caller_state: None,
            returns: SmallVec::new(),
            entry_block: self.path.block,
            targets: std::iter::repeat_with(Target::default).take(outline.blocks.len()).collect(),
            ready: BinaryHeap::new(),
            outline,
        });
    }

    pub(super) fn bind_arguments(&mut self, args: &[Value]) {
        self.path.frame.locals.resize(self.scope().body.code.max_locals.into(), None);
        let mut slot = 0;
        for &arg in args {
            self.path.frame.locals[slot] = Some(arg);
            slot += self.graph.kind(arg).slots();
        }
    }

    /// Takes the lock of a synchronized method.
    pub(super) fn lock_method(&mut self, args: &[Value]) {
        let info = self.scope().info;
        if info.is_synchronized {
            let object = if info.is_static { self.constant(Constant::Mirror(info.holder)) } else { args[0] };
            let is_held = self.scopes.iter().any(|scope| scope.monitor == Some(object));
            (self.scope_mut().monitor, self.scope_mut().is_lock_elided) = (Some(object), is_held);
            if !is_held {
                self.synchronize(Op::MonitorEnter, object, Resume::At);
            }
        }
    }

    pub(super) fn synchronize(&mut self, op: Op, object: Value, resume: Resume) {
        let state = self.state(resume);
        self.append(op, Kind::Top, &[object], Some(state));
        self.clobber_memory();
    }

    /// Builds the current method from its entry, where the current path is.
    pub(super) fn build_scope(&mut self) {
        let outline = self.scope().outline.clone();
        let _ = self.jump_to_block(outline.entry);
        while let Some(Reverse((_, index))) = self.scope_mut().ready.pop()
            && !self.is_too_large()
        {
            let _ = self.build_block(&outline, index as usize);
        }
    }

    fn build_block(&mut self, outline: &Outline, index: usize) -> Step {
        let mut arrivals = std::mem::take(&mut self.scope_mut().targets[index].arrivals);
        let live = outline.liveness.live_in(index);
        for (slot, local) in arrivals.iter_mut().flat_map(|path| path.frame.locals.iter_mut().enumerate()) {
            *local = local.filter(|_| live.contains(slot));
        }
        self.merge(arrivals)?;
        if let Some(assigned) = &outline.blocks[index].assigned_in_loop {
            self.start_loop(index, assigned, outline.is_irreducible);
        }
        self.scope_mut().is_in_loop = outline.blocks[index].is_in_loop;
        let (range, code) = (outline.flow.blocks()[index], self.scope().body.code);
        let mut bci = range.start;
        while bci < range.end {
            let (instruction, next_bci) = code.decode(bci);
            self.move_to(bci);
            self.scope_mut().next_bci = next_bci;
            self.stress()?;
            // What is about to be dropped, as a caught exception often is, must not be kept alive by a state.
            if !matches!(instruction, Instruction::Store(..) | Instruction::Stack(_)) {
                self.checkpoint();
            }
            self.instruction_on_each_source(instruction)?;
            bci = next_bci;
        }
        self.move_to(range.end);
        self.checkpoint();
        self.jump_to_block(index + 1)
    }

    /// Makes the frame stand before the instruction at `bci`.
    pub(super) fn move_to(&mut self, bci: Bci) {
        self.scope_mut().bci = bci;
        self.path.frame.popped.clear();
    }

    fn start_loop(&mut self, index: usize, assigned: &BitSet, is_irreducible: bool) {
        let dominator = if is_irreducible { self.scope().entry_block } else { self.path.block };
        let trips = if is_irreducible { 1.0 } else { ASSUMED_TRIPS };
        let counted = self.counted_turns(index).filter(|_| !is_irreducible);
        let frequency = counted.unwrap_or((self.path.frequency * trips).min(MAX_FREQUENCY));
        let block = self.new_block(Some(dominator), frequency);
        let mut frame = std::mem::take(&mut self.path.frame);
        let slots = assigned.iter().filter(|&slot| frame.locals[slot].is_some()).map(|slot| slot as u16).collect();
        let locals = frame.locals.iter_mut().enumerate().filter(|(slot, _)| assigned.contains(*slot));
        let mut args = Values::new();
        for value in locals.filter_map(|(_, local)| local.as_mut()).chain(&mut frame.stack) {
            args.push(*value);
            *value = self.new_param(block, self.graph.kind(*value));
        }
        self.terminate(Op::Goto, &args, &[block]);
        self.path = Path { block, frequency, frame, ..Path::default() };
        self.scope_mut().targets[index].started_loop = Some(LoopHeader { block, slots });
        if !is_irreducible {
            self.poll_at(index);
        }
    }

    /// The frequency of a loop's header, if that ends in a branch with counts. Its calls come before that branch.
    fn counted_turns(&self, header: usize) -> Option<f32> {
        use Instruction::*;
        let scope = Some(self.scope()).filter(|scope| scope.has_profile)?;
        let range = scope.outline.flow.blocks()[header];
        let (bci, If(..) | IfNull(..) | IfIntCompare(..) | IfRefCompare(..)) =
            scope.body.code.instructions_in(range.start, range.end).last()?
        else {
            return None;
        };
        let site = self.answers.site_profile(scope.method, bci);
        Some((site.taken as f32 + site.not_taken as f32) * scope.count_weight).filter(|&turns| turns > 0.0)
    }

    fn poll_at(&mut self, index: usize) {
        let bci = self.scope().bci;
        self.move_to(self.scope().outline.flow.blocks()[index].start);
        let state = self.state(Resume::At);
        self.append(Op::Poll, Kind::Top, &[], Some(state));
        self.count_turn();
        self.scope_mut().bci = bci;
    }

    /// Ends the current path by going to the block that starts at `bci`.
    pub(super) fn jump(&mut self, bci: Bci) -> Step {
        self.jump_to_block(self.scope().outline.flow.block_at(bci))
    }

    fn jump_to_block(&mut self, index: usize) -> Step {
        if let Some(header) = self.scope().targets[index].started_loop.clone() {
            return self.close_loop(index, &header);
        }
        let path = std::mem::take(&mut self.path);
        let scope = self.scope_mut();
        if scope.targets[index].arrivals.is_empty() {
            scope.ready.push(Reverse((scope.outline.blocks[index].rank, index as u32)));
        }
        scope.targets[index].arrivals.push(path);
        Err(Ended)
    }

    fn close_loop(&mut self, index: usize, header: &LoopHeader) -> Step {
        if self.scope().outline.is_irreducible {
            self.poll_at(index);
        }
        let frame = std::mem::take(&mut self.path.frame);
        let locals = header.slots.iter().map(|&slot| frame.locals[usize::from(slot)]);
        let params = self.graph.blocks[header.block].params.clone();
        let values = locals.chain(frame.stack.iter().copied().map(Some)).zip(params);
        let args: Values = values.map(|(value, param)| self.of_kind(value, self.graph.kind(param))).collect();
        self.terminate(Op::Goto, &args, &[header.block]);
        Err(Ended)
    }

    pub(super) fn return_(&mut self, has_result: bool) -> Step {
        match has_result.then(|| self.pop()) {
            Some(result) if self.scopes.len() > 1 && self.scope().own_lock().is_none() => {
                self.for_each_source(result, |this, source| this.leave_with(Some(source)))
            }
            result => self.leave_with(result),
        }
    }

    fn leave_with(&mut self, result: Option<Value>) -> Step {
        let ty = MethodDescriptor::new(self.scope().body.descriptor).result_type();
        let result = result.map(|value| self.narrow(value, ty));
        if let Some(monitor) = self.scope().own_lock() {
            self.synchronize(Op::MonitorExit, monitor, Resume::At);
        }
        if self.scopes.len() == 1 {
            self.terminate(Op::Return, result.as_slice(), &[]);
        } else {
            let mut path = std::mem::take(&mut self.path);
            path.frame.locals.clear();
            path.frame.stack.clear();
            path.frame.stack.extend(result);
            self.scope_mut().returns.push(path);
        }
        Err(Ended)
    }
}
