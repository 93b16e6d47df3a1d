//! Cranelift IR, and following its instructions into machine code.

use cranelift_codegen::ir::{self as cl, InstructionData};
use cranelift_codegen::write::{FuncWriter, PlainWriter, write_block_header};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::{Line, Namer};
use crate::Symbol;
use crate::ir::{Graph, Position, Value};
use crate::x86_64::SPLICE;

/// Lower source locations are the indices of safepoint records.
const FIRST_FREE_LOCATION: u32 = 1 << 30;

/// The position of each instruction, by its source location.
#[derive(Default)]
pub struct Instructions(FxHashMap<u32, Position>);

impl Instructions {
    /// Gives a source location of its own to each instruction that has none.
    pub fn new(graph: &Graph, starts: &[(usize, Value)], function: &mut cl::Function) -> Instructions {
        let mut positions = FxHashMap::default();
        for inst in (0..function.dfg.num_insts()).map(cl::Inst::new) {
            if function.srcloc(inst).is_default() {
                function.set_srcloc(inst, cl::SourceLoc::new(FIRST_FREE_LOCATION + inst.as_u32()));
            }
            let node = starts[..starts.partition_point(|&(start, _)| start <= inst.index())].last();
            let position = node.and_then(|&(_, node)| graph.origins.nodes[node].clone());
            positions.extend(position.map(|position| (function.srcloc(inst).bits(), position)));
        }
        Instructions(positions)
    }

    pub fn position_of(&self, location: cl::SourceLoc) -> Option<Position> {
        self.0.get(&location.bits()).cloned()
    }

    pub fn list(&self, namer: Namer, symbols: &[Symbol], function: &cl::Function) -> Vec<Line> {
        let mut preamble = String::new();
        PlainWriter.write_preamble(&mut preamble, function).expect("a string takes any text");
        let mut lines = vec![Line::heading(format!("function {}{} {{", function.name, function.signature))];
        lines.extend(preamble.lines().map(|line| Line::new(line.into(), None)));
        for block in &function.layout {
            let mut header = String::new();
            write_block_header(&mut header, function, block, 4).expect("a string takes any text");
            lines.push(Line::heading(header.trim_end().into()));
            for inst in function.layout.block_insts(block) {
                let text = format!("    {}", function.dfg.display_inst(inst));
                let symbol = symbol_index(function, inst).map(|index| namer.debug(symbols[index as usize]));
                let line = Line::new(text, self.position_of(function.srcloc(inst)));
                lines.push(line.commented(symbol.unwrap_or_default()));
            }
        }
        lines.push(Line::new("}".into(), None));
        lines
    }
}

fn symbol_index(function: &cl::Function, inst: cl::Inst) -> Option<u32> {
    let name = match function.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. } => {
            &function.dfg.ext_funcs[func_ref].name
        }
        InstructionData::UnaryGlobalValue { global_value, .. } => function.global_values[global_value].symbol_name(),
        _ => return None,
    };
    let cl::ExternalName::User(name) = name else { return None };
    Some(&function.params.user_named_funcs()[*name]).filter(|name| name.namespace != SPLICE).map(|name| name.index)
}
