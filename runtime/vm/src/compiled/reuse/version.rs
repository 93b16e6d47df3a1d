//! Whether a method's bytecode is still that of an earlier run. An edit elsewhere in its class renumbers the pool.

use rjvm_classfile::{Code, Constant, ConstantPool, Instruction, InvokeKind};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::metadata::{InitState, Method};

/// The one instruction whose pool index is a single byte.
const LDC: u8 = 0x12;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Version {
    /// Of its class file. If that is the same, the other need not be worked out.
    file: Key,
    code: Key,
}

impl Version {
    /// `None` for the JDK's own methods, which their keys cover.
    pub fn of(method: Method) -> Option<Version> {
        (!method.class.is_from_image()).then(|| Version { file: method.pool().digest, code: key_of_code(method) })
    }

    pub fn has_file_of(self, method: Method) -> bool {
        self.file == method.pool().digest
    }

    pub fn is_that_of(self, method: Method) -> bool {
        // Only verified code can be decoded.
        self.has_file_of(method) || method.class.init_state() != InitState::Loaded && self.code == key_of_code(method)
    }
}

fn entry_of(instruction: &Instruction) -> Option<u16> {
    use Instruction::{CheckCast, InstanceOf, Ldc, MultiNewArray, New, NewObjectArray};
    match *instruction {
        Ldc(index) | New(index) | NewObjectArray(index) | MultiNewArray(index, _) => Some(index),
        CheckCast(index) | InstanceOf(index) => Some(index),
        _ => instruction.member(),
    }
}

/// The pool index at each use of one. Methods of the same version have corresponding entries at the same positions.
pub(super) fn entries_used(method: Method) -> Vec<u16> {
    let (Some(code), pool) = (method.body().code(), method.pool().constants()) else { return Vec::new() };
    let of_instruction = |(_, instruction): (u32, Instruction)| {
        let member =
            instruction.member().filter(|_| !matches!(instruction, Instruction::Invoke(InvokeKind::Dynamic, _)));
        [entry_of(&instruction), member.map(|index| pool.member_class(index))]
    };
    let caught = code.handlers().map(|handler| handler.catch_type).filter(|&index| index != 0);
    code.instructions().flat_map(of_instruction).flatten().chain(caught).collect()
}

/// Covers what the compiler reads in the pool for itself. It asks about the rest, and those answers are facts.
fn key_of_code(method: Method) -> Key {
    let (Some(code), pool) = (method.body().code(), method.pool().constants()) else { return Key::default() };
    let operands: Vec<_> = code.instructions().filter_map(|(_, it)| operand(pool, &it)).collect();
    let handlers: Vec<_> = code.handlers().map(|it| (it.start, it.end, it.handler, it.catch_type == 0)).collect();
    // One fact stands for all the uses of an entry.
    let mut first_uses = FxHashMap::default();
    let uses = entries_used(method).into_iter().zip(0u32..);
    let sharing: Vec<u32> = uses.map(|(index, position)| *first_uses.entry(index).or_insert(position)).collect();
    Key::of(&(code.max_locals, code.max_stack, without_indices(code), operands, handlers, sharing))
}

fn without_indices(code: Code<'_>) -> Vec<u8> {
    let mut bytes = code.bytecode.to_vec();
    for (bci, _) in code.instructions().filter(|(_, instruction)| entry_of(instruction).is_some()) {
        let (opcode, operands) = bytes[bci as usize..].split_first_mut().expect("an instruction has an opcode");
        operands[..if *opcode == LDC { 1 } else { 2 }].fill(0);
    }
    bytes
}

fn operand<'a>(pool: ConstantPool<'a>, instruction: &Instruction) -> Option<(u8, u64, &'a [u8])> {
    let Instruction::Ldc(index) = *instruction else {
        return instruction.member().map(|index| (pool.tag(index), 0, pool.descriptor(index)));
    };
    let bits = match pool.get(index) {
        Constant::Integer(int) => int as u64,
        Constant::Long(long) => long as u64,
        Constant::Float(float) => float.to_bits().into(),
        Constant::Double(double) => double.to_bits(),
        _ => 0,
    };
    Some((pool.tag(index), bits, pool.loadable_descriptor(index).unwrap_or_default()))
}
