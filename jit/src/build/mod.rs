//! Builds the IR by running bytecode abstractly, once, in reverse postorder.
//!
//! Inlining, pruning, constant folding, value numbering and the removal of redundant checks and loads all happen on the
//! way, so code that they make unreachable is never built, and an inlined callee sees what is known of its arguments.

mod arrays;
mod boxes;
mod bulk;
mod calls;
mod checks;
mod control;
mod counting;
mod exceptions;
mod fields;
mod fold;
mod inline;
mod inline_policy;
mod instructions;
mod intrinsics;
mod knowledge;
mod leaves;
mod memory;
mod offsets;
mod origins;
mod outline;
mod path;
mod receivers;
mod scope;
mod states;
mod threading;
mod types;

use std::rc::Rc;

use rjvm_classfile::{BasicType, Kind, MethodDescriptor};
use rustc_hash::{FxHashMap, FxHashSet};

use self::knowledge::Knowledge;
use self::outline::Outline;
use self::path::Path;
use self::scope::Scope;
use crate::ir::{Access, Base, Graph, Node, Op, State, Value, Values};
use crate::{
    Answers, Bci, CompileError, Constant, Fact, Layout, MAX_IR_VALUES, MethodId, MethodProfile, Request, Resume, Symbol,
};

/// What the processor can do in one instruction.
#[derive(Clone, Copy)]
pub struct CpuFeatures {
    pub fma: bool,
    pub rounding: bool,
    pub avx2: bool,
}

pub struct Built {
    pub graph: Graph,
    pub facts: Vec<Fact>,
    pub bytecode_size: u32,
}

/// The current path has ended: it jumped, returned, threw or left for the interpreter.
struct Ended;

type Step<T = ()> = Result<T, Ended>;

struct Builder<'a> {
    answers: &'a dyn Answers,
    request: &'a Request,
    layout: &'a Layout,
    features: CpuFeatures,
    graph: Graph,
    /// The path being built, in the last of `scopes`.
    path: Path,
    /// The compiled method, then the methods being inlined into it.
    scopes: Vec<Scope<'a>>,
    knowledge: Knowledge,
    outlines: FxHashMap<MethodId, Rc<Outline>>,
    facts: Vec<Fact>,
    listed_facts: FxHashSet<Fact>,
    /// The profile of the compiled method.
    root_profile: Option<MethodProfile>,
    bytecode_size: u32,
    /// The allocations so far that have not plainly escaped, with their frequencies.
    removable_objects: Vec<(Value, f32)>,
}

pub fn build(
    answers: &dyn Answers,
    request: &Request,
    layout: &Layout,
    features: CpuFeatures,
) -> Result<Built, CompileError> {
    let body = answers.body(request.method).ok_or_else(|| CompileError::BadCode("it has no body".into()))?;
    let mut builder = Builder {
        answers,
        request,
        layout,
        features,
        graph: Graph::default(),
        path: Path::default(),
        scopes: Vec::new(),
        knowledge: Knowledge::default(),
        outlines: FxHashMap::default(),
        facts: Vec::new(),
        listed_facts: FxHashSet::default(),
        root_profile: answers.profile(request.method),
        bytecode_size: 0,
        removable_objects: Vec::new(),
    };
    builder.graph.origins.is_kept = request.keeps_origins;
    builder.graph.cells = request.is_provisional.into();
    builder.path.frequency = 1.0;
    builder.path.block = builder.new_block(None, 1.0);
    builder.graph.result = result_kind(body.descriptor);
    let outline = Rc::new(Outline::new(&body, request.osr_entry.unwrap_or(0)));
    builder.push_scope(request.method, body, outline);
    match request.osr_entry {
        Some(bci) => builder.enter_at_loop(bci)?,
        None => builder.enter_at_start(),
    }
    builder.build_scope();
    if builder.is_too_large() {
        return Err(CompileError::TooLarge);
    }
    Ok(Built { graph: builder.graph, facts: builder.facts, bytecode_size: builder.bytecode_size })
}

fn result_kind(descriptor: &[u8]) -> Option<Kind> {
    Some(MethodDescriptor::new(descriptor).result_type().kind()).filter(|&kind| kind != Kind::Top)
}

/// The kinds of a method's arguments, with its receiver first.
fn argument_kinds(descriptor: &[u8], has_receiver: bool) -> impl Iterator<Item = Kind> {
    let parameters = MethodDescriptor::new(descriptor).parameters().map(Kind::of_descriptor);
    has_receiver.then_some(Kind::Reference).into_iter().chain(parameters)
}

impl Builder<'_> {
    fn enter_at_start(&mut self) {
        let info = self.scope().info;
        self.graph.parameters = argument_kinds(info.descriptor, !info.is_static).collect();
        let mut args = Values::new();
        for index in 0..self.graph.parameters.len() {
            let kind = self.graph.parameters[index];
            let argument = self.append(Op::Argument(index as u16), kind, &[], None);
            match index.checked_sub(usize::from(!info.is_static)) {
                None => self.set_receiver_type(argument, info.holder),
                Some(parameter) if kind == Kind::Reference => {
                    let descriptor = MethodDescriptor::new(info.descriptor).parameters().nth(parameter);
                    let class = self.answers.parameter_class(self.request.method, parameter);
                    self.set_declared_type(argument, descriptor.unwrap_or_default(), class);
                }
                Some(_) => {}
            }
            args.push(argument);
        }
        self.bind_arguments(&args);
        self.enter_leaf(&args);
        let state = self.state(Resume::Entry);
        self.append(Op::StackCheck, Kind::Top, &[], Some(state));
        self.lock_method(&args);
        self.count_call();
    }

    fn enter_at_loop(&mut self, bci: Bci) -> Result<(), CompileError> {
        let Scope { body, info, .. } = *self.scope();
        let outline = self.scope().outline.clone();
        let kinds = outline.flow.frame_at(&body, bci).filter(|_| outline.flow.blocks()[outline.entry].start == bci);
        let kinds = kinds.ok_or_else(|| CompileError::BadCode(format!("no loop starts at {bci}")))?;
        self.graph.parameters = vec![Kind::Long];
        let buffer = self.append(Op::Argument(0), Kind::Long, &[], None);
        let mut offsets = (0..).step_by(8);
        let mut load_next = |this: &mut Self, kind: Kind| {
            let (offset, ty) = (offsets.next().unwrap_or_default(), basic_type(kind));
            (kind != Kind::Top).then(|| this.load(Access::new(Base::Address, offset, ty), &[buffer]))
        };
        self.path.frame.locals = kinds.locals.iter().map(|&kind| load_next(self, kind)).collect();
        for &kind in &kinds.stack {
            let value = load_next(self, kind).unwrap_or_else(|| self.int(0));
            self.push(value);
        }
        if info.is_synchronized {
            let mirror = info.is_static.then(|| self.constant(Constant::Mirror(info.holder)));
            self.scope_mut().monitor = mirror.or_else(|| load_next(self, Kind::Reference));
        }
        Ok(())
    }

    /// Adds a node to the end of the current block.
    fn append(&mut self, op: Op, kind: Kind, args: &[Value], state: Option<State>) -> Value {
        self.path.memory.note_uses(op, args);
        self.place(op, kind, args, state)
    }

    /// As [`append`](Self::append), for a caller that knows which objects the node shares.
    fn place(&mut self, op: Op, kind: Kind, args: &[Value], state: Option<State>) -> Value {
        self.note_plain_escapes(op, args);
        let value = self.graph.nodes.push(Node { op, kind, args: args.into(), state });
        self.graph.blocks[self.path.block].nodes.push(value);
        self.note_origin(value);
        value
    }

    fn constant(&mut self, constant: Constant) -> Value {
        self.graph.make_constant(constant)
    }

    fn int(&mut self, int: i32) -> Value {
        self.constant(Constant::Int(int))
    }

    /// An int, which takes the low bits, or a long.
    fn integer(&mut self, kind: Kind, number: i64) -> Value {
        self.graph.make_integer(kind, number)
    }

    fn zero(&mut self, kind: Kind) -> Value {
        self.constant(Constant::zero(kind))
    }

    fn symbol(&mut self, symbol: Symbol) -> Value {
        self.graph.make_symbol(symbol)
    }

    /// The address of a new cell that belongs to this code.
    fn new_cell(&mut self) -> Value {
        self.graph.cells += 1;
        self.symbol(Symbol::Cell(self.graph.cells - 1))
    }

    fn rely_on(&mut self, fact: Fact) {
        if self.listed_facts.insert(fact) {
            self.facts.push(fact);
        }
    }

    fn is_too_large(&self) -> bool {
        self.graph.nodes.len() > MAX_IR_VALUES
    }
}

/// How a value of this kind is kept in memory.
fn basic_type(kind: Kind) -> BasicType {
    match kind {
        Kind::Int => BasicType::Int,
        Kind::Long => BasicType::Long,
        Kind::Float => BasicType::Float,
        Kind::Double => BasicType::Double,
        Kind::Reference => BasicType::Reference,
        Kind::Top => BasicType::Void,
    }
}
