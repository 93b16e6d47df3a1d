//! Machine code as a list of instructions that refer to each other by index, so that any can change its size.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::{FinalizedMachExceptionHandler, FinalizedMachReloc, FinalizedRelocTarget, ir as cl};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

use super::encoding::{Bytes, Memory, Operand, Parts};
use super::{Mark, SPLICE, SYMBOL_USED_ONCE};
use crate::{ALLOCATION_PREFETCH_DISTANCE, FieldId};

/// The size of an entry of a jump table, and of any field that a [`Link`] fills.
pub const FIELD_SIZE: usize = 4;

/// A reference is its address shifted right by this.
pub const REFERENCE_SHIFT: u8 = 3;

pub struct Listing<'a> {
    pub items: Vec<Item>,
    /// The constants after the code, and their offset in Cranelift's output.
    pub pool: &'a [u8],
    pub pool_origin: usize,
}

/// One that is removed stays in the list with no bytes.
#[derive(Clone, Default)]
pub struct Item {
    /// Its offset in Cranelift's output.
    pub origin: u32,
    /// Empty for a jump and for a table's entry, which are encoded last.
    pub bytes: Bytes,
    pub kind: Kind,
    pub link: Option<Link>,
    /// The movable field whose offset is its displacement, and that offset.
    pub field: Option<(FieldId, i32)>,
    /// It can be reached from elsewhere than the item before.
    pub is_label: bool,
    pub is_only_compared: bool,
    /// The item to go on from if its access faults.
    pub on_null: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Plain,
    /// It has a memory operand with a base or an index.
    Access,
    Call,
    /// To an item, on the condition with this number or always.
    Jump(Option<u8>, usize),
    /// A return, or a jump through a table.
    Leave,
    Trap,
    /// The distance from the item that starts a table to another.
    Entry {
        table: usize,
        target: usize,
    },
}

/// Four bytes of an item that depend on where something is.
#[derive(Clone, Copy)]
pub struct Link {
    pub at: u8,
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Target {
    Symbol {
        index: u32,
        is_absolute: bool,
        is_used_once: bool,
    },
    Table(usize),
    /// By its offset in Cranelift's output.
    Constant(usize),
}

impl Item {
    pub fn is_removed(&self) -> bool {
        self.kind == Kind::Plain && self.bytes.is_empty()
    }

    pub fn remove(&mut self) {
        *self = Item { origin: self.origin, is_label: self.is_label, ..Item::default() };
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.kind, Kind::Jump(None, _) | Kind::Leave | Kind::Trap | Kind::Entry { .. })
    }
}

/// The next item that is left, if it can be reached only from this one.
pub fn follower(items: &[Item], index: usize) -> Option<usize> {
    (index + 1..items.len()).take_while(|&next| !items[next].is_label).find(|&next| !items[next].is_removed())
}

/// The trap that the code from an item on comes to without a choice.
pub fn dead_end(items: &[Item], mut index: usize) -> Option<usize> {
    let mut jumps_left = 4u32;
    loop {
        match items[index].kind {
            Kind::Trap => return Some(index),
            Kind::Plain | Kind::Access | Kind::Call => index += 1,
            Kind::Jump(None, target) => (index, jumps_left) = (target, jumps_left.checked_sub(1)?),
            _ => return None,
        }
    }
}

/// Also gives the accesses by reference their real operands.
pub fn read<'a>(
    code: &'a cranelift_codegen::CompiledCode,
    function: &cl::Function,
    splices: &[Vec<u8>],
    fields: &[(FieldId, i32)],
) -> Result<Listing<'a>, String> {
    let bytes = code.code_buffer();
    let mut relocations = code.buffer.relocs().iter().peekable();
    let mut marks = code.buffer.traps().iter().filter_map(|trap| Some((trap.offset, Mark::of(trap.code)?))).peekable();
    let (mut decoder, mut instruction) = (Decoder::new(64, bytes, DecoderOptions::NONE), Instruction::default());
    let (mut items, mut pool_origin, mut table) = (Vec::<Item>::with_capacity(bytes.len() / 4), bytes.len(), None);
    // Zeros pad the pool.
    while bytes[decoder.position()..pool_origin].iter().any(|&byte| byte != 0) {
        let start = decoder.position();
        decoder.decode_out(&mut instruction);
        let end = decoder.position();
        let mut item =
            Item { origin: start as u32, kind: kind_of(&instruction, &bytes[start..end]), ..Item::default() };
        if instruction.is_invalid() {
            return Err(format!("no instruction starts at {start}"));
        } else if !matches!(item.kind, Kind::Jump(..)) {
            item.bytes = Bytes::from_slice(&bytes[start..end]);
        }
        if let Some(relocation) = relocations.next_if(|relocation| (relocation.offset as usize) < end) {
            let name = name_of(relocation, function).ok_or_else(|| format!("unexpected {relocation:?}"))?;
            let (index, is_used_once) = (name.index, name.namespace == SYMBOL_USED_ONCE);
            let (at, target) =
                ((relocation.offset - item.origin) as u8, Target::Symbol { index, is_absolute: false, is_used_once });
            match name.namespace {
                SPLICE => item.bytes = Bytes::from_slice(&splices[index as usize]),
                _ => item.link = Some(Link { at, target }),
            }
        } else if instruction.is_ip_rel_memory_operand() {
            let (at, offset) =
                (decoder.get_constant_offsets(&instruction), instruction.ip_rel_memory_address() as usize);
            let table_end = end_of_range(code, start).filter(|&table_end| offset < table_end);
            match table_end {
                Some(table_end) => table = Some(offset..table_end),
                None => pool_origin = pool_origin.min(offset),
            }
            let target = if table_end.is_some() { Target::Table(offset) } else { Target::Constant(offset) };
            item.link = Some(Link { at: at.displacement_offset() as u8, target });
        }
        match marks.next_if(|mark| (mark.0 as usize) < end) {
            None => items.push(item),
            Some((offset, mark)) => {
                let applied =
                    (offset == item.origin && item.kind == Kind::Access).then(|| apply(mark, item, fields, &mut items));
                applied.flatten().ok_or_else(|| format!("the marked access at {offset} has an unexpected form"))?;
            }
        }
        if let Some(table) = table.take_if(|table| table.start == end) {
            for (entry, origin) in
                bytes[table.clone()].as_chunks::<FIELD_SIZE>().0.iter().zip((end..).step_by(FIELD_SIZE))
            {
                let kind =
                    Kind::Entry { table: end, target: end.wrapping_add_signed(i32::from_le_bytes(*entry) as isize) };
                items.push(Item { origin: origin as u32, kind, ..Item::default() });
            }
            decoder.set_position(table.end).map_err(|error| error.to_string())?;
            decoder.set_ip(table.end as u64);
        }
    }
    find_labels(&mut items, code).ok_or("a jump leads into an instruction")?;
    Ok(Listing { items, pool: &bytes[pool_origin..], pool_origin })
}

/// A jump's target is still an offset.
fn kind_of(instruction: &Instruction, bytes: &[u8]) -> Kind {
    let target = instruction.near_branch_target() as usize;
    let has_memory = || (0..instruction.op_count()).any(|operand| instruction.op_kind(operand) == OpKind::Memory);
    match (instruction.mnemonic(), bytes) {
        (_, [0xe9 | 0xeb, ..]) => Kind::Jump(None, target),
        (_, [opcode @ 0x70..=0x7f, ..] | [0x0f, opcode @ 0x80..=0x8f, ..]) => Kind::Jump(Some(opcode & 0xf), target),
        (Mnemonic::Call, _) => Kind::Call,
        (Mnemonic::Ret | Mnemonic::Jmp, _) => Kind::Leave,
        (Mnemonic::Ud2, _) => Kind::Trap,
        _ if has_memory() && !instruction.is_ip_rel_memory_operand() => Kind::Access,
        _ => Kind::Plain,
    }
}

/// Where the code of the Cranelift instruction at an offset ends, if that has a source location.
fn end_of_range(code: &cranelift_codegen::CompiledCode, offset: usize) -> Option<usize> {
    let ranges = code.buffer.get_srclocs_sorted();
    let range = ranges.get(ranges.partition_point(|range| range.end as usize <= offset))?;
    (range.start as usize <= offset).then_some(range.end as usize)
}

fn name_of<'a>(relocation: &FinalizedMachReloc, function: &'a cl::Function) -> Option<&'a cl::UserExternalName> {
    let FinalizedRelocTarget::ExternalName(cl::ExternalName::User(name)) = relocation.target else { return None };
    let is_usual = relocation.kind == Reloc::X86CallPCRel4 && relocation.addend == -(FIELD_SIZE as i64);
    is_usual.then(|| &function.params.user_named_funcs()[name])
}

/// Adds the item to the others, as its mark asks.
fn apply(mark: Mark, mut item: Item, fields: &[(FieldId, i32)], items: &mut Vec<Item>) -> Option<()> {
    let parts = Parts::of(&item.bytes)?;
    let (mut memory, origin) = (parts.memory()?, item.origin);
    item.is_only_compared = mark.is_only_compared;
    if mark.is_movable {
        memory.displacement = item.field.insert(*fields.get(memory.displacement as usize)?).1;
    }
    if mark.is_by_reference {
        memory.index = Some((memory.base.take().filter(|_| memory.index.is_none())?, REFERENCE_SHIFT));
    }
    if mark.is_movable || mark.is_by_reference {
        item.bytes = parts.with_operand(Operand::Memory(memory)).encode();
    }
    items.push(item);
    if mark.allocates {
        let ahead = Operand::Memory(Memory { displacement: ALLOCATION_PREFETCH_DISTANCE, ..memory });
        items.push(Item { origin, bytes: Parts::prefetch(ahead).encode(), ..Item::default() });
    }
    Some(())
}

/// Turns the offsets that items refer to into indices.
fn find_labels(items: &mut [Item], code: &cranelift_codegen::CompiledCode) -> Option<()> {
    let label = |items: &mut [Item], offset: usize| {
        let index = items.partition_point(|item| (item.origin as usize) < offset);
        items.get_mut(index).filter(|item| item.origin as usize == offset)?.is_label = true;
        Some(index)
    };
    for index in 0..items.len() {
        items[index].kind = match items[index].kind {
            Kind::Jump(condition, target) => Kind::Jump(condition, label(items, target)?),
            Kind::Entry { table, target } => Kind::Entry { table: label(items, table)?, target: label(items, target)? },
            other => other,
        };
        if let Some(Link { at, target: Target::Table(table) }) = items[index].link {
            items[index].link = Some(Link { at, target: Target::Table(label(items, table)?) });
        }
    }
    for handler in code.buffer.call_sites().flat_map(|call| call.exception_handlers) {
        if let FinalizedMachExceptionHandler::Default(pad) = handler {
            label(items, *pad as usize)?;
        }
    }
    Some(())
}
