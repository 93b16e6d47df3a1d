//! Installed machine code, disassembled, with its calls and symbols named.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Register};
use rjvm_classfile as classfile;

use super::{Line, Namer, bytecode};
use crate::ir::Position;
use crate::{CallSite, CompiledCode, Layout};

/// What the compiler knows of the code, by offset.
#[derive(Default)]
pub struct Annotations {
    /// Each instruction, in order.
    ranges: Vec<(Range<u32>, Option<Position>)>,
    tables: Vec<Range<u32>>,
    /// What each relocated operand stands for.
    operands: BTreeMap<usize, String>,
    /// By offset from r15.
    thread_fields: Vec<(i32, &'static str)>,
}

impl Annotations {
    pub fn new(
        namer: Namer,
        layout: &Layout,
        ranges: Vec<(Range<u32>, Option<Position>)>,
        tables: Vec<Range<u32>>,
        code: &CompiledCode,
    ) -> Self {
        let symbols = code.relocations.iter().map(|it| (it.offset, namer.debug(code.symbols[it.symbol as usize])));
        let starts = ranges.iter().map(|(range, _)| range.start);
        let null_checks =
            starts.filter(|&at| code.safepoints.after_null_fault(at).is_some()).map(|at| (at, "null check".into()));
        let symbols: Vec<_> = symbols.chain(null_checks).collect();
        let callees = code.call_sites.iter().map(|site| (site.return_offset - 4, callee(namer, site)));
        macro_rules! thread_fields {
            ($($field:ident)*) => { vec![$((layout.thread.$field, stringify!($field))),*] };
        }
        Annotations {
            ranges,
            tables,
            operands: symbols.into_iter().chain(callees).map(|(offset, name)| (offset as usize, name)).collect(),
            thread_fields: thread_fields!(
                barrier_floor alloc_top alloc_end stack_limit callee pending_exception current_thread carrier_thread lock_top
                lock_stack extra_arguments
            ),
        }
    }

    fn position(&self, offset: usize) -> Option<Position> {
        let (range, position) = self.ranges.get(self.ranges.partition_point(|it| it.0.end as usize <= offset))?;
        position.clone().filter(|_| range.start as usize <= offset)
    }

    /// Where the table that starts at `offset` ends. Constants reach to the next one.
    fn end_of_table(&self, offset: usize) -> Option<usize> {
        self.tables.iter().find(|table| table.start as usize == offset).map(|table| table.end as usize)
    }

    fn comment(&self, offset: usize, instruction: &Instruction) -> String {
        if let Some((_, name)) = self.operands.range(offset..offset + instruction.len()).next() {
            return name.clone();
        }
        let is_field = |offset: i32| {
            instruction.memory_base() == Register::R15 && instruction.memory_displacement32() as i32 == offset
        };
        let field = self.thread_fields.iter().find(|&&(offset, _)| is_field(offset));
        field.map(|(_, name)| format!("thread.{name}")).unwrap_or_default()
    }
}

fn callee(namer: Namer, site: &CallSite) -> String {
    let named = || {
        let body = namer.answers.body(site.caller)?;
        let classfile::Instruction::Invoke(_, index) = body.code.decode(site.bci).0 else { return None };
        Some(format!("{}, linked at the first call", bytecode::pool_entry(body.pool, index)))
    };
    site.target.map(|target| namer.signature(target)).or_else(named).unwrap_or_default()
}

enum Item {
    Instruction(Instruction),
    Data(Range<usize>),
}

/// Cranelift puts jump tables and constants among the instructions, always after one that takes their address.
fn decode(address: u64, bytes: &[u8], annotations: &Annotations) -> Vec<(usize, Item)> {
    let (mut items, mut data, mut offset) = (Vec::new(), BTreeSet::new(), 0);
    while offset < bytes.len() {
        let limit = data.range(offset + 1..).next().copied().unwrap_or(bytes.len());
        if data.contains(&offset) {
            let end = annotations.end_of_table(offset).map_or(limit, |end| end.min(limit));
            items.extend((offset..end).step_by(16).map(|row| (row, Item::Data(row..end.min(row + 16)))));
            offset = end;
        } else if bytes[offset..limit].iter().all(|&padding| padding == 0) {
            offset = limit;
        } else {
            let ip = address + offset as u64;
            let instruction = Decoder::with_ip(64, &bytes[offset..limit], ip, DecoderOptions::NONE).decode();
            let target = instruction.ip_rel_memory_address().wrapping_sub(address) as usize;
            data.extend((instruction.is_ip_rel_memory_operand() && target < bytes.len()).then_some(target));
            items.push((offset, Item::Instruction(instruction)));
            offset += instruction.len().max(1);
        }
    }
    items
}

pub fn list(address: u32, bytes: &[u8], annotations: &Annotations) -> Vec<Line> {
    let items = decode(address.into(), bytes, annotations);
    let target = |instruction: &Instruction| instruction.near_branch_target().wrapping_sub(address.into()) as usize;
    let targets = items.iter().filter_map(|(_, item)| if let Item::Instruction(it) = item { Some(it) } else { None });
    let targets: BTreeSet<usize> = targets.map(target).filter(|&offset| offset < bytes.len()).collect();
    let labels: BTreeMap<usize, String> = targets.into_iter().zip(1..).map(|(at, n)| (at, format!("L{n}"))).collect();

    let mut formatter = formatter();
    let mut lines = vec![Line::heading("entry:".into()).commented(format!("{} bytes", bytes.len()))];
    for (offset, item) in items {
        if let Some(label) = labels.get(&offset) {
            lines.push(Line::heading(format!("{label}:")));
        }
        let (mut text, mut comment) = (format!("  {:08x}  ", address as usize + offset), String::new());
        match item {
            Item::Data(range) => {
                text += "data";
                text.extend(bytes[range].iter().map(|byte| format!(" {byte:02x}")));
            }
            Item::Instruction(instruction) => {
                if let Some(label) = labels.get(&target(&instruction)) {
                    formatter.format_mnemonic(&instruction, &mut text);
                    text += &format!(" {label}");
                } else {
                    formatter.format(&instruction, &mut text);
                }
                comment = annotations.comment(offset, &instruction);
            }
        }
        lines.push(Line::new(text, annotations.position(offset)).commented(comment));
    }
    lines
}

fn formatter() -> IntelFormatter {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    formatter
}

/// The length of the instruction that `code` starts with.
pub fn instruction_length(code: &[u8]) -> usize {
    Decoder::new(64, code, DecoderOptions::NONE).decode().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_among_the_instructions_is_not_decoded() {
        let bytes = [0x48, 0x8d, 0x05, 2, 0, 0, 0, 0xff, 0xe0, 0x0f, 0, 0, 0, 0xeb, 0xf1];
        let annotations = Annotations { tables: Vec::from_iter(Some(9..13)), ..Annotations::default() };
        let lines = list(0x1000, &bytes, &annotations);
        let expected = [
            "L1:",
            "  00001000  lea rax, [0x1009]",
            "  00001007  jmp rax",
            "  00001009  data 0f 00 00 00",
            "  0000100d  jmp L1",
        ];
        assert_eq!(lines[1..].iter().map(|line| &*line.text).collect::<Vec<_>>(), expected);
    }
}
