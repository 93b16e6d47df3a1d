//! The message of a `NullPointerException` that an instruction raised (JEP 358), as HotSpot words it.

use std::convert::Infallible;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::effects::{self, Domain, Made, Misfit};
use crate::graph::Graph;
use crate::mutf8::to_string_lossy;
use crate::{
    BasicType, Frame, Instruction, InvokeKind, Kind, MethodBody, MethodDescriptor, external_class_name, external_name,
};

/// How many fields and arrays deep the culprit is spelled out.
const MAX_DETAIL: u32 = 5;
/// Index expressions do not count as detail, so this bounds them.
const MAX_TERMS: u32 = 256;
/// Stacks deep enough to keep more operands than this in all are not analysed to the end.
const MAX_SAVED_OPERANDS: usize = 1_000_000;

/// `None` if the instruction at `bci` cannot raise one, as when the program built the exception itself. The code must
/// be verified or trusted, and have no `jsr`.
pub fn describe_null_access(body: &MethodBody, bci: u32) -> Option<String> {
    let (message, depth) = failed_action(body, body.code.try_decode(bci)?.0)?;
    let mut writer = Writer { body, states: trace_sources(body, bci), message, terms: 0 };
    if let Some(source) = writer.source(bci, depth) {
        let is_call = matches!(body.code.decode(source).0, Instruction::Invoke(kind, _) if kind != InvokeKind::Dynamic);
        writer.message += if is_call { " because the return value of \"" } else { " because \"" };
        if writer.operand(bci, depth, MAX_DETAIL) {
            writer.message += "\" is null";
        }
    }
    Some(writer.message)
}

/// What could not be done, and how many operands lie above the null.
fn failed_action(body: &MethodBody, instruction: Instruction) -> Option<(String, usize)> {
    let field = |index| to_string_lossy(body.pool.member(index).name);
    let array = |element: BasicType| if element == BasicType::Byte { "byte/boolean" } else { element.java_name() };
    Some(match instruction {
        Instruction::ArrayLoad(element) => (format!("Cannot load from {} array", array(element)), 1),
        Instruction::ArrayStore(element) => (format!("Cannot store to {} array", array(element)), 2),
        Instruction::ArrayLength => ("Cannot read the array length".to_owned(), 0),
        Instruction::Throw => ("Cannot throw exception".to_owned(), 0),
        Instruction::MonitorEnter => ("Cannot enter synchronized block".to_owned(), 0),
        Instruction::MonitorExit => ("Cannot exit synchronized block".to_owned(), 0),
        Instruction::GetField(index) => (format!("Cannot read field \"{}\"", field(index)), 0),
        Instruction::PutField(index) => (format!("Cannot assign field \"{}\"", field(index)), 1),
        Instruction::Invoke(kind, index) if kind.has_receiver() && body.pool.member(index).name != b"<init>" => {
            let arguments = MethodDescriptor::new(body.pool.descriptor(index)).parameters().count();
            (format!("Cannot invoke \"{}\"", method_name(body, index)), arguments)
        }
        _ => return None,
    })
}

fn class_name(body: &MethodBody, index: u16) -> String {
    match body.pool.class_name(index) {
        b"java/lang/Object" => "Object".to_owned(),
        b"java/lang/String" => "String".to_owned(),
        name => external_class_name(name),
    }
}

fn method_name(body: &MethodBody, index: u16) -> String {
    let method = body.pool.member(index);
    let parameter = |descriptor| {
        let name = external_name(descriptor);
        // HotSpot matches these as prefixes, so `StringBuilder` loses its package too.
        let is_common = name.starts_with("java.lang.Object") || name.starts_with("java.lang.String");
        if is_common { name["java.lang.".len()..].to_owned() } else { name }
    };
    let parameters: Vec<_> = MethodDescriptor::new(method.descriptor).parameters().map(parameter).collect();
    format!("{}.{}({})", class_name(body, method.class), to_string_lossy(method.name), parameters.join(", "))
}

/// An operand, with the instruction that pushed it unless that depends on the path.
#[derive(Clone, Copy, PartialEq)]
struct Operand {
    kind: Kind,
    source: Option<u32>,
}

struct Sources {
    bci: u32,
}

impl<'a> Domain<'a> for Sources {
    type Value = Operand;
    type Error = Infallible;
    const TOP: Operand = Operand { kind: Kind::Top, source: None };

    fn kind(value: Operand) -> Kind {
        value.kind
    }

    fn make(&mut self, made: Made<'a, Operand>) -> Operand {
        if let Made::Cast(operand, _) = made { operand } else { Operand { kind: made.kind(), source: Some(self.bci) } }
    }

    fn misfit(&mut self, misfit: Misfit) -> Infallible {
        misfit.in_unverified_code()
    }
}

/// What is known before an instruction.
#[derive(Clone, Default)]
struct State {
    stack: Vec<Operand>,
    /// Which of the first 64 locals have been stored to, and so may no longer hold an argument.
    written: u64,
}

/// Sweeps the code in order until it arrives at `goal` with a state. Like HotSpot's, this is no fixed point: what a
/// later instruction would bring back round a loop is not seen, and a handler starts afresh.
fn trace_sources(body: &MethodBody, goal: u32) -> FxHashMap<u32, State> {
    let mut states = FxHashMap::from_iter([(0, State::default())]);
    // In an old class, nothing has verified a handler that covers only dead code.
    let graph = Graph::of(body.code);
    for &handler in graph.reverse_postorder().iter().flat_map(|&block| graph.handlers(block as usize)) {
        let start = graph.blocks[handler as usize].start;
        let stack = || vec![Operand { kind: Kind::Reference, source: Some(start) }];
        states.entry(start).or_insert_with(|| State { stack: stack(), written: 0 });
    }
    let mut frame = Frame { locals: vec![Sources::TOP; body.code.max_locals.into()], stack: Vec::new() };
    let mut saved_operands = 0;
    loop {
        let known = states.len();
        let mut instructions = body.code.instructions();
        while let Some((bci, instruction)) = instructions.next() {
            let Some(state) = states.get(&bci) else { continue };
            if bci == goal || saved_operands > MAX_SAVED_OPERANDS {
                return states;
            }
            let mut written = state.written;
            frame.stack.clone_from(&state.stack);
            let Ok(()) = effects::execute(&mut Sources { bci }, &mut frame, &instruction, body.pool);
            if let Instruction::Store(kind, slot) = instruction {
                written |= if kind.is_wide() { 3u64 } else { 1 }.checked_shl(slot.into()).unwrap_or(0);
            }
            for next in instruction
                .falls_through()
                .then(|| instructions.next_bci())
                .into_iter()
                .chain(body.code.targets(instruction))
            {
                saved_operands += frame.stack.len();
                let state = states.entry(next).or_insert_with(|| State { stack: frame.stack.clone(), written });
                state.written |= written;
                let differing = state.stack.iter_mut().zip(&frame.stack).filter(|(known, new)| *known != *new);
                differing.for_each(|(known, _)| known.source = None);
            }
        }
        if states.len() == known {
            return states;
        }
    }
}

struct Writer<'a> {
    body: &'a MethodBody<'a>,
    states: FxHashMap<u32, State>,
    message: String,
    terms: u32,
}

impl Writer<'_> {
    fn source(&self, bci: u32, depth: usize) -> Option<u32> {
        self.states.get(&bci)?.stack.iter().nth_back(depth)?.source
    }

    fn write(&mut self, text: impl std::fmt::Display) {
        write!(self.message, "{text}").expect("a String takes any text");
    }

    /// Writes the expression behind an operand of the instruction at `bci`, if it can.
    fn operand(&mut self, bci: u32, depth: usize, detail: u32) -> bool {
        self.terms += 1;
        let Some(source) = self.source(bci, depth).filter(|_| detail > 0 && self.terms <= MAX_TERMS) else {
            return false;
        };
        let body = self.body;
        match body.code.decode(source).0 {
            Instruction::Load(Kind::Int | Kind::Reference, slot) => {
                let is_untouched = slot < 64 && self.states[&bci].written >> slot & 1 == 0;
                self.write(local_name(body, slot, source, is_untouched));
            }
            Instruction::NullConst => self.write("null"),
            Instruction::IntConst(value) => self.write(value),
            Instruction::ArrayLoad(BasicType::Int | BasicType::Reference) => {
                for (depth, detail, unknown, after) in [(1, detail - 1, "<array>", '['), (0, detail, "...", ']')] {
                    if !self.operand(source, depth, detail) {
                        self.write(unknown);
                    }
                    self.write(after);
                }
            }
            Instruction::GetStatic(index) => {
                let field = body.pool.member(index);
                self.write(format_args!("{}.{}", class_name(body, field.class), to_string_lossy(field.name)));
            }
            Instruction::GetField(index) => {
                if self.operand(source, 0, detail - 1) {
                    self.write('.');
                }
                self.write(to_string_lossy(body.pool.member(index).name));
            }
            Instruction::Invoke(kind, index) if kind != InvokeKind::Dynamic => self.write(method_name(body, index)),
            _ => return false,
        }
        true
    }
}

fn local_name(body: &MethodBody, slot: u16, bci: u32, is_untouched: bool) -> String {
    if let Some(name) = body.code.local_name(body.pool, slot, bci) {
        return to_string_lossy(name).into_owned();
    }
    if is_untouched {
        let mut end = usize::from(!body.is_static);
        if usize::from(slot) < end {
            return "this".to_owned();
        }
        for (index, parameter) in MethodDescriptor::new(body.descriptor).parameters().enumerate() {
            end += Kind::of_descriptor(parameter).slots();
            if usize::from(slot) < end {
                return format!("<parameter{}>", index + 1);
            }
        }
    }
    format!("<local{slot}>")
}
