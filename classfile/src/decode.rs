//! Decodes bytecode (JVMS 6.5) into [`Instruction`]s.

use crate::reader::Reader;
use crate::{BasicType, BinaryOp, Condition, Instruction, InvokeKind, Kind, NanIs, StackOp, Switch};

/// The opcodes that matter beyond decoding.
pub(crate) mod opcode {
    pub const ACONST_NULL: u8 = 0x01;
    pub const LDC2_W: u8 = 0x14;
    pub const GOTO: u8 = 0xa7;
    pub const JSR: u8 = 0xa8;
    pub const RET: u8 = 0xa9;
    pub const GOTO_W: u8 = 0xc8;
    pub const JSR_W: u8 = 0xc9;
}

// Each table is in the order of its family of opcodes.
const KINDS: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];
const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Ge, Gt, Le]
};
const ELEMENTS: [BasicType; 8] = {
    use BasicType::*;
    [Int, Long, Float, Double, Reference, Byte, Char, Short]
};
const NEW_ARRAY_TYPES: [BasicType; 8] = {
    use BasicType::*;
    [Boolean, Char, Float, Double, Byte, Short, Int, Long]
};
const CONVERSION_RESULTS: [BasicType; 15] = {
    use BasicType::*;
    [Long, Float, Double, Int, Float, Double, Int, Long, Double, Int, Long, Float, Byte, Char, Short]
};
const STACK_OPS: [StackOp; 9] = {
    use StackOp::*;
    [Pop, Pop2, Dup, DupX1, DupX2, Dup2, Dup2X1, Dup2X2, Swap]
};
const ARITHMETIC: [BinaryOp; 5] = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div, BinaryOp::Rem];
const BITWISE: [BinaryOp; 6] =
    [BinaryOp::Shl, BinaryOp::Shr, BinaryOp::Ushr, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor];

/// The size of an instruction that has a fixed size and always goes on to the next. Looking for control flow through
/// this table avoids the unpredictable jump of decoding.
#[inline]
pub(crate) fn straight_size(op: u8) -> Option<usize> {
    static SIZES: [u8; 256] = {
        let mut sizes = [0; 256];
        let mut op = 0;
        while op < sizes.len() {
            sizes[op] = match op {
                0x99..=0xb1 | 0xbf | 0xc4 | 0xc6.. => 0,
                0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xbc => 2,
                0x11 | 0x13 | 0x14 | 0x84 | 0xb2..=0xb8 | 0xbb | 0xbd | 0xc0 | 0xc1 => 3,
                0xc5 => 4,
                0xb9 | 0xba => 5,
                _ => 1,
            };
            op += 1;
        }
        sizes
    };
    Some(SIZES[usize::from(op)].into()).filter(|&size| size != 0)
}

#[inline(always)]
pub(crate) fn trusted(bytecode: &[u8], bci: u32) -> (Instruction, u32) {
    decode(bytecode, bci).unwrap_or_else(|| panic!("unverified code has a malformed instruction at {bci}"))
}

/// The instruction at `bci` and the bci after it. A branch to before the code wraps round to a target beyond it.
#[inline(always)]
pub(crate) fn decode(bytecode: &[u8], bci: u32) -> Option<(Instruction, u32)> {
    static ONE_BYTE: [Option<Instruction>; 256] = {
        let (mut table, mut op) = ([None; 256], 0);
        while op < table.len() {
            table[op] = without_operands(op as u8);
            op += 1;
        }
        table
    };
    let mut next = bci as usize + 1;
    let instruction =
        ONE_BYTE[usize::from(*bytecode.get(bci as usize)?)].or_else(|| with_operands(bytecode, bci, &mut next))?;
    Some((instruction, next as u32))
}

const fn since(op: u8, first: u8) -> usize {
    (op - first) as usize
}

const fn without_operands(op: u8) -> Option<Instruction> {
    use Instruction::*;
    Some(match op {
        0x00 => Nop,
        0x01 => NullConst,
        0x02..=0x08 => IntConst(op as i32 - 3),
        0x09..=0x0a => LongConst(op - 0x09),
        0x0b..=0x0d => FloatConst(op - 0x0b),
        0x0e..=0x0f => DoubleConst(op - 0x0e),
        0x1a..=0x2d => Load(KINDS[since(op, 0x1a) / 4], since(op, 0x1a) as u16 % 4),
        0x2e..=0x35 => ArrayLoad(ELEMENTS[since(op, 0x2e)]),
        0x3b..=0x4e => Store(KINDS[since(op, 0x3b) / 4], since(op, 0x3b) as u16 % 4),
        0x4f..=0x56 => ArrayStore(ELEMENTS[since(op, 0x4f)]),
        0x57..=0x5f => Stack(STACK_OPS[since(op, 0x57)]),
        0x60..=0x73 => Binary(ARITHMETIC[since(op, 0x60) / 4], KINDS[since(op, 0x60) % 4]),
        0x74..=0x77 => Negate(KINDS[since(op, 0x74)]),
        0x78..=0x83 => Binary(BITWISE[since(op, 0x78) / 2], KINDS[since(op, 0x78) % 2]),
        0x85..=0x93 => Convert(KINDS[since(op, 0x85) / 3 % 4], CONVERSION_RESULTS[since(op, 0x85)]),
        0x94 => Compare(Kind::Long, NanIs::Less),
        0x95 => Compare(Kind::Float, NanIs::Less),
        0x96 => Compare(Kind::Float, NanIs::Greater),
        0x97 => Compare(Kind::Double, NanIs::Less),
        0x98 => Compare(Kind::Double, NanIs::Greater),
        0xac..=0xb0 => Return(Some(KINDS[since(op, 0xac)])),
        0xb1 => Return(None),
        0xbe => ArrayLength,
        0xbf => Throw,
        0xc2 => MonitorEnter,
        0xc3 => MonitorExit,
        _ => return None,
    })
}

/// `next` is not part of the result, which then comes back in a register.
#[inline(never)]
fn with_operands(bytecode: &[u8], bci: u32, next: &mut usize) -> Option<Instruction> {
    use Instruction::*;
    let mut reader = Reader::new(bytecode.get(bci as usize..)?);
    let op = reader.u8()?;
    let near = |offset: u16| bci.wrapping_add_signed((offset as i16).into());
    let instruction = match op {
        0x10 => IntConst((reader.u8()? as i8).into()),
        0x11 => IntConst((reader.u16()? as i16).into()),
        0x12 => Ldc(reader.u8()?.into()),
        0x13..=0x14 => Ldc(reader.u16()?),
        0x15..=0x19 => Load(KINDS[since(op, 0x15)], reader.u8()?.into()),
        0x36..=0x3a => Store(KINDS[since(op, 0x36)], reader.u8()?.into()),
        0x84 => Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
        0x99..=0x9e => If(CONDITIONS[since(op, 0x99)], near(reader.u16()?)),
        0x9f..=0xa4 => IfIntCompare(CONDITIONS[since(op, 0x9f)], near(reader.u16()?)),
        0xa5..=0xa6 => IfRefCompare(CONDITIONS[since(op, 0xa5)], near(reader.u16()?)),
        0xa7 => Goto(near(reader.u16()?)),
        0xa8 => Jsr(near(reader.u16()?)),
        0xa9 => Ret(reader.u8()?.into()),
        0xaa..=0xab => {
            *next = switch(bytecode, bci)?.end() as usize;
            return Some(Switch(bci));
        }
        0xb2 => GetStatic(reader.u16()?),
        0xb3 => PutStatic(reader.u16()?),
        0xb4 => GetField(reader.u16()?),
        0xb5 => PutField(reader.u16()?),
        0xb6 => Invoke(InvokeKind::Virtual, reader.u16()?),
        0xb7 => Invoke(InvokeKind::Special, reader.u16()?),
        0xb8 => Invoke(InvokeKind::Static, reader.u16()?),
        0xb9 => Invoke(InvokeKind::Interface, (reader.u32()? >> 16) as u16),
        0xba => Invoke(InvokeKind::Dynamic, (reader.u32()? >> 16) as u16),
        0xbb => New(reader.u16()?),
        0xbc => NewArray(*NEW_ARRAY_TYPES.get(usize::from(reader.u8()?.wrapping_sub(4)))?),
        0xbd => NewObjectArray(reader.u16()?),
        0xc0 => CheckCast(reader.u16()?),
        0xc1 => InstanceOf(reader.u16()?),
        0xc4 => match reader.u8()? {
            widened @ 0x15..=0x19 => Load(KINDS[usize::from(widened - 0x15)], reader.u16()?),
            widened @ 0x36..=0x3a => Store(KINDS[usize::from(widened - 0x36)], reader.u16()?),
            0x84 => Increment(reader.u16()?, reader.u16()? as i16),
            0xa9 => Ret(reader.u16()?),
            _ => return None,
        },
        0xc5 => MultiNewArray(reader.u16()?, reader.u8()?),
        0xc6..=0xc7 => IfNull(CONDITIONS[since(op, 0xc6)], near(reader.u16()?)),
        0xc8 => Goto(bci.wrapping_add(reader.u32()?)),
        0xc9 => Jsr(bci.wrapping_add(reader.u32()?)),
        _ => return None,
    };
    *next = bytecode.len() - reader.rest().len();
    Some(instruction)
}

/// Where the operands of a switch at `bci` begin, after the padding.
pub(crate) fn switch_operands(bci: u32) -> usize {
    (bci as usize + 1).next_multiple_of(4)
}

pub(crate) fn switch(bytecode: &[u8], bci: u32) -> Option<Switch<'_>> {
    let (start, is_table) = (switch_operands(bci), bytecode[bci as usize] == 0xaa);
    let mut reader = Reader::new(bytecode.get(start + 4..)?);
    let mut operand = || Some(i64::from(reader.u32()? as i32));
    let length = if is_table {
        let (low, high) = (operand()?, operand()?);
        16 + 4 * usize::try_from(high - low).ok()?
    } else {
        8 + 8 * usize::try_from(operand()?).ok()?
    };
    let operands = bytecode.get(start..start + length)?;
    Some(Switch { operands, bci, is_table })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn straight_sizes_agree_with_decoding() {
        for op in 0..=u8::MAX {
            let bytes = [op, 4, 0, 0, 0];
            let straight = decode(&bytes, 0).filter(|(it, _)| it.falls_through() && it.branch_target().is_none());
            assert_eq!(straight_size(op), straight.map(|(_, next)| next as usize), "opcode {op:#x}");
        }
    }
}
