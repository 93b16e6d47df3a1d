//! Shorter encodings, and one instruction in place of two.
//!
//! Nothing here knows which registers are live. An instruction is folded into the next only where lowering has promised
//! that its result has one use: each copy of the thread or the stack pointer, and what it has marked.

use super::encoding::{Bytes, Memory, Operand, Parts, R15, RBP, RSP, Register, move_constant};
use super::listing::{FIELD_SIZE, Item, Kind, Link, Target, follower};

// The first of each pair has the ModRM operand on its left, and the second on its right.
const ADD: [u8; 2] = [0x01, 0x03];
const XOR: [u8; 2] = [0x31, 0x33];
const COMPARE: [u8; 2] = [0x39, 0x3b];
const MOVE: [u8; 2] = [0x89, 0x8b];
/// For a byte and for a short: the load that extends the sign, the one that extends with zeros, and the mask.
const NARROW_LOADS: [(u32, u32, i32); 2] = [(0x0fbe, 0x0fb6, 0xff), (0x0fbf, 0x0fb7, 0xffff)];
const AND: Register = 4;
const LOAD_ADDRESS: u8 = 0x8d;
const STORE_CONSTANT: u8 = 0xc7;
/// Arithmetic with a constant of four bytes or of one. The register field says which, as bits 3 to 5 of the above do.
const WITH_CONSTANT: u8 = 0x81;
const WITH_BYTE: u8 = 0x83;

/// `frame_size` is the distance from rsp to rbp.
pub fn run(items: &mut [Item], frame_size: i32) {
    for index in (0..items.len()).rev() {
        let Some(parts) = parts_of(&items[index]) else { continue };
        let next = follower(items, index);
        let (item, next) = match next {
            Some(next) => items.get_disjoint_mut([index, next]).map(|[a, b]| (a, Some(b))).expect("they differ"),
            None => (&mut items[index], None),
        };
        match (parts.plain_opcode(), parts.register, parts.operand) {
            // The epilogue has just put rsp back.
            (Some(0x89), RBP, Operand::Register(RSP)) => item.remove(),
            (Some(0x89), source @ (R15 | RSP), Operand::Register(copy)) if copy != RBP => {
                if next.and_then(|next| use_original(next, copy, source)).is_some() {
                    item.remove();
                }
            }
            (Some(LOAD_ADDRESS), register, Operand::Relative) => place_symbol(item, next, register),
            (None, ..) => {
                if next.and_then(|next| extend_with_zeros(item, parts, next)).is_none() {
                    shorten(item, parts, frame_size);
                }
            }
            _ if item.is_only_compared && next.and_then(|next| compare_in_place(item, parts, next)).is_some() => {
                item.remove()
            }
            _ => shorten(item, parts, frame_size),
        }
    }
}

/// `None` for the instructions that nothing here changes.
fn parts_of(item: &Item) -> Option<Parts> {
    match (item.kind, &item.bytes[..]) {
        (Kind::Access, _) => Parts::of(&item.bytes),
        (Kind::Plain, [0x40..=0x4f, opcode, ..] | [opcode, ..]) => {
            let opcodes = [ADD, XOR, COMPARE, MOVE, [LOAD_ADDRESS, WITH_CONSTANT]];
            opcodes.as_flattened().contains(opcode).then(|| Parts::of(&item.bytes))?
        }
        _ => None,
    }
}

fn shorten(item: &mut Item, original: Parts, frame_size: i32) {
    let mut parts = original;
    if let Some(memory @ Memory { base: Some(RSP), index: None, displacement }) = parts.memory()
        && i8::try_from(displacement - frame_size).is_ok()
    {
        parts.operand = Operand::Memory(Memory { base: Some(RBP), displacement: displacement - frame_size, ..memory });
    }
    if parts.plain_opcode() == Some(WITH_CONSTANT) && i8::try_from(parts.immediate).is_ok() {
        (parts.opcode, parts.immediate_size) = (WITH_BYTE.into(), 1);
    }
    if item.link.is_none() && (parts.operand, parts.opcode) != (original.operand, original.opcode) {
        item.bytes = parts.encode();
    }
}

/// Makes an instruction take the thread as its base, or compare the stack pointer, in place of a copy.
fn use_original(user: &mut Item, copy: Register, original: Register) -> Option<()> {
    let mut parts = parts_of(user).filter(|_| user.link.is_none())?;
    let compares = parts.plain_opcode().is_some_and(|opcode| COMPARE.contains(&opcode));
    match parts.operand {
        Operand::Memory(memory) if original == R15 && memory.base == Some(copy) => {
            parts.operand = Operand::Memory(Memory { base: Some(R15), ..memory });
        }
        _ if compares && parts.register == copy => parts.register = original,
        _ => return None,
    }
    user.bytes = parts.encode();
    Some(())
}

/// Makes a comparison with the result of a load read the memory itself.
fn compare_in_place(item: &Item, load: Parts, user: &mut Item) -> Option<()> {
    let parts = parts_of(user).filter(|parts| parts.is_wide == load.is_wide && load.plain_opcode() == Some(MOVE[1]))?;
    let side = COMPARE.iter().position(|&opcode| Some(opcode) == parts.plain_opcode())?;
    let (side, other) = match parts.operand {
        Operand::Register(register) if register == parts.register => return None,
        Operand::Register(register) if register == load.register => (side, parts.register),
        Operand::Register(register) if parts.register == load.register => (1 - side, register),
        _ => return None,
    };
    (user.bytes, user.kind) = (parts.like(COMPARE[side], other, load.operand).encode(), Kind::Access);
    user.field = item.field;
    Some(())
}

/// Lets a load do the work of a mask that follows it.
fn extend_with_zeros(item: &mut Item, mut load: Parts, mask: &mut Item) -> Option<()> {
    let &(_, opcode, bits) = NARROW_LOADS.iter().find(|entry| entry.0 == load.opcode && item.kind == Kind::Access)?;
    let parts = parts_of(mask).filter(|parts| parts.plain_opcode() == Some(WITH_CONSTANT) && mask.link.is_none())?;
    ((parts.register, parts.operand, parts.immediate) == (AND, Operand::Register(load.register), bits)).then(|| {
        load.opcode = opcode;
        item.bytes = load.encode();
        mask.remove();
    })
}

/// Turns the `lea` that makes a symbol into a constant, of the next instruction if possible.
fn place_symbol(item: &mut Item, next: Option<&mut Item>, register: Register) {
    let Some(Link { target: target @ Target::Symbol { index, is_used_once, .. }, .. }) = item.link else { return };
    let end_with_constant = |item: &mut Item, bytes: Bytes| {
        let target = Target::Symbol { index, is_absolute: true, is_used_once };
        (item.link, item.bytes) = (Some(Link { at: (bytes.len() - FIELD_SIZE) as u8, target }), bytes);
    };
    let user = next.filter(|next| next.link.is_none()).and_then(|next| Some((parts_of(next)?, next)));
    let Some((parts, user)) = user else { return end_with_constant(item, move_constant(register)) };
    let with_constant = |opcode: u8, operand| {
        let (opcode, more) = if MOVE.contains(&opcode) { (STORE_CONSTANT, 0) } else { (WITH_CONSTANT, opcode >> 3) };
        parts.like(opcode, more, operand).with_immediate(0, FIELD_SIZE).encode()
    };
    let plus_constant = |base, index| Operand::Memory(Memory { base, index, displacement: i32::MAX });
    let (is_register, is_in_operand) = (parts.register == register, parts.operand.uses(register));
    match (parts.plain_opcode(), parts.operand) {
        // With the load first, it can be a null check.
        (Some(opcode @ 0x33), Operand::Memory(_)) if is_register && !is_in_operand => {
            (item.bytes, item.link) = (parts.like(MOVE[1], register, parts.operand).encode(), None);
            (item.kind, item.field, user.kind) = (Kind::Access, user.field.take(), Kind::Plain);
            return end_with_constant(user, with_constant(opcode, Operand::Register(register)));
        }
        _ if !is_used_once => return end_with_constant(item, move_constant(register)),
        (_, Operand::Memory(Memory { base: Some(base), index: None, displacement: 0 })) if base == register => {
            user.bytes = parts.with_operand(Operand::Relative).encode();
            let at = (user.bytes.len() - parts.immediate_size - FIELD_SIZE) as u8;
            (user.kind, user.link) = (Kind::Plain, Some(Link { at, target }));
        }
        (
            Some(0x8b | LOAD_ADDRESS),
            Operand::Memory(Memory { base: Some(base), index: Some((index, shift)), displacement: 0 }),
        ) if (base == register) != (index == register) && (base == register || shift == 0) => {
            let operand = match shift {
                0 => plus_constant(Some(if base == register { index } else { base }), None),
                _ => plus_constant(None, Some((index, shift))),
            };
            end_with_constant(user, parts.with_operand(operand).encode());
        }
        (Some(opcode @ (0x01 | 0x03)), Operand::Register(other)) if parts.is_wide && is_register != is_in_operand => {
            let sum = if opcode == ADD[0] { other } else { parts.register };
            let addend = if is_register { other } else { parts.register };
            end_with_constant(user, Parts::wide(LOAD_ADDRESS, sum, plus_constant(Some(addend), None)).encode());
        }
        // A move of 64 bits is the register allocator's, which may count on the register afterwards.
        (Some(opcode @ (0x31 | 0x39 | 0x89)), operand) if is_register && !is_in_operand && !parts.is_wide => {
            end_with_constant(user, with_constant(opcode, operand));
        }
        (Some(opcode @ (0x33 | 0x3b)), Operand::Register(_)) if is_in_operand && !is_register => {
            end_with_constant(user, with_constant(opcode, Operand::Register(parts.register)));
        }
        _ => return end_with_constant(item, move_constant(register)),
    }
    item.remove();
}
