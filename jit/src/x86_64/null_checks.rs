//! Drops a test for null that would deoptimise, where the next instruction faults on null anyway.
//!
//! An instruction that faults has changed nothing, so the VM can resume the thread where the test would have jumped.

use super::encoding::{Memory, Operand, Parts, Register};
use super::listing::{Item, Kind, Link, REFERENCE_SHIFT, Target, dead_end, follower};
use crate::{Helper, NULL_PAGE_SIZE, Symbol};

const TEST: u8 = 0x85;
const IF_ZERO: u8 = 4;

pub fn make_implicit(items: &mut [Item], symbols: &[Symbol]) {
    for jump in 1..items.len() {
        if let Kind::Jump(Some(IF_ZERO), exit) = items[jump].kind
            && !items[jump].is_label
            && let Some(reference) = tested_register(&items[jump - 1])
            && let Some(access) = follower(items, jump).filter(|&next| faults_on_null(&items[next], reference))
            && deoptimizes(items, exit, symbols)
        {
            items[access].on_null = Some(exit);
            items[jump - 1..=jump].iter_mut().for_each(Item::remove);
        }
    }
}

fn tested_register(item: &Item) -> Option<Register> {
    let parts =
        Parts::of(&item.bytes).filter(|parts| item.kind == Kind::Plain && parts.plain_opcode() == Some(TEST))?;
    (parts.operand == Operand::Register(parts.register)).then_some(parts.register)
}

/// Only an access by reference has an index and no base.
fn faults_on_null(item: &Item, reference: Register) -> bool {
    let memory = Parts::of(&item.bytes).filter(|_| item.kind == Kind::Access).and_then(|parts| parts.memory());
    matches!(memory, Some(Memory { base: None, index, displacement })
        if index == Some((reference, REFERENCE_SHIFT)) && (displacement as u32) < NULL_PAGE_SIZE)
}

fn deoptimizes(items: &[Item], start: usize, symbols: &[Symbol]) -> bool {
    let call = dead_end(items, start).and_then(|trap| items[trap - 1].link);
    matches!(call, Some(Link { target: Target::Symbol { index, .. }, .. })
        if symbols[index as usize] == Symbol::Helper(Helper::Deoptimize))
}
