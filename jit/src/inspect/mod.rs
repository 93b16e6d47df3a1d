//! A compilation as people read it: a listing of each stage, whose lines know the bytecode that they came from.

mod bytecode;
mod cranelift;
mod html;
mod inlining;
mod machine_code;
mod names;
mod ssa;
mod text;

use cranelift_codegen::ir as cl;

use self::cranelift::Instructions;
use self::machine_code::Annotations;
use self::names::Namer;
pub use self::names::{Names, Printable};
use crate::ir::{Graph, Position, Value};
use crate::x86_64::Placement;
use crate::{Answers, CompiledCode, Layout, MethodId, Symbol};
pub use machine_code::instruction_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Bytecode,
    /// As built: inlined and folded.
    Ssa,
    OptimizedSsa,
    Cranelift,
    MachineCode,
}

impl Stage {
    pub const ALL: [Stage; 5] = [Self::Bytecode, Self::Ssa, Self::OptimizedSsa, Self::Cranelift, Self::MachineCode];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["bytecode", "ssa", "optimized", "cranelift", "machine"][self as usize]
    }

    fn title(self) -> &'static str {
        ["Bytecode", "SSA", "Optimised SSA", "Cranelift IR", "Machine code"][self as usize]
    }
}

#[derive(Default)]
struct Line {
    text: String,
    comment: String,
    position: Option<Position>,
    /// It starts a block or a method.
    is_heading: bool,
}

impl Line {
    fn new(text: String, position: Option<Position>) -> Line {
        Line { text, position, ..Line::default() }
    }

    fn heading(text: String) -> Line {
        Line { text, is_heading: true, ..Line::default() }
    }

    fn commented(self, comment: String) -> Line {
        Line { comment, ..self }
    }
}

struct Listing {
    title: &'static str,
    lines: Vec<Line>,
}

impl Listing {
    const INLINING: &str = "Inlining";

    /// Source lines would break up the tree of calls.
    fn shows_sources(&self) -> bool {
        self.title != Self::INLINING
    }
}

/// Filled in by [`Compiler::compile_inspected`](crate::Compiler::compile_inspected), as far as that gets.
pub struct Inspection<'a> {
    title: String,
    stages: &'a [Stage],
    names: &'a dyn Names,
    /// The inlining decisions, if there were any calls, and then the stages in order.
    listings: Vec<Listing>,
    /// How each position is shown as a source line, with those of its callers.
    sources: names::Sources,
    instructions: Instructions,
    annotations: Annotations,
}

impl<'a> Inspection<'a> {
    pub fn new(title: String, stages: &'a [Stage], names: &'a dyn Names) -> Self {
        let (listings, sources, instructions, annotations) = Default::default();
        Inspection { title, stages, names, listings, sources, instructions, annotations }
    }

    /// Adds the last stage: the code as it is at `address`, relocated.
    pub fn add_installed(&mut self, address: u32, bytes: &[u8]) {
        let annotations = std::mem::take(&mut self.annotations);
        self.add_stage(Stage::MachineCode, || machine_code::list(address, bytes, &annotations));
    }

    pub(crate) fn add_built(&mut self, answers: &dyn Answers, graph: &Graph, root: MethodId) {
        let (namer, decisions) = (Namer { names: self.names, answers }, graph.origins.decisions.borrow());
        if !decisions.is_empty() {
            self.listings.push(Listing { title: Listing::INLINING, lines: inlining::list(namer, &decisions) });
        }
        self.add_stage(Stage::Bytecode, || bytecode::list(namer, root, &decisions));
        self.add_stage(Stage::Ssa, || ssa::list(namer, graph));
        let listed = self.listings.iter().flat_map(|listing| &listing.lines).map(|line| &line.position);
        self.sources.add(namer, listed.chain(graph.origins.nodes.values()).flatten());
    }

    pub(crate) fn add_optimized(&mut self, answers: &dyn Answers, graph: &mut Graph) {
        let namer = Namer { names: self.names, answers };
        ssa::place_new_nodes(graph);
        self.sources.add(namer, graph.origins.nodes.values().flatten());
        self.add_stage(Stage::OptimizedSsa, || ssa::list(namer, graph));
    }

    /// `starts` has each node with the number of Cranelift instructions made before it was lowered.
    pub(crate) fn add_lowered(
        &mut self,
        answers: &dyn Answers,
        graph: &Graph,
        starts: &[(usize, Value)],
        symbols: &[Symbol],
        function: &mut cl::Function,
    ) {
        let (namer, instructions) = (Namer { names: self.names, answers }, Instructions::new(graph, starts, function));
        self.add_stage(Stage::Cranelift, || instructions.list(namer, symbols, function));
        self.instructions = instructions;
    }

    pub(crate) fn add_emitted(
        &mut self,
        answers: &dyn Answers,
        layout: &Layout,
        emitted: &cranelift_codegen::CompiledCode,
        placement: &Placement,
        code: &CompiledCode,
    ) {
        let locations = emitted.buffer.get_srclocs_sorted();
        let position = |origin: u32| {
            let range = locations.get(locations.partition_point(|range| range.end <= origin));
            self.instructions.position_of(range.filter(|range| range.start <= origin)?.loc)
        };
        let kept = placement.moves.iter().filter(|(_, range)| !range.is_empty());
        let mut ranges: Vec<_> = kept.map(|(origin, range)| (range.clone(), position(*origin))).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        self.annotations =
            Annotations::new(Namer { names: self.names, answers }, layout, ranges, placement.tables.clone(), code);
    }

    fn add_stage(&mut self, stage: Stage, list: impl FnOnce() -> Vec<Line>) {
        if self.stages.contains(&stage) {
            self.listings.push(Listing { title: stage.title(), lines: list() });
        }
    }
}
