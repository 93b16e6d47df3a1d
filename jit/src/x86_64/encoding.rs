//! Taking apart an instruction that has a ModRM byte, and encoding it again.

use smallvec::SmallVec;

pub type Bytes = SmallVec<[u8; 16]>;

/// By hardware number.
pub type Register = u8;

pub const RSP: Register = 4;
pub const RBP: Register = 5;
pub const R15: Register = 15;

const REX: u8 = 0x40;
const SHORT_VEX: u8 = 0xc5;
const LONG_VEX: u8 = 0xc4;
const EVEX: u8 = 0x62;
const ESCAPE: u8 = 0x0f;

/// In the ModRM byte, a SIB byte follows. In that, there is no index.
const SIB: u8 = 4;
/// With no displacement asked for, there is no base: the operand is absolute after a SIB byte, and else relative.
const NO_BASE: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    Memory(Memory),
    /// At a distance from the next instruction, which is filled in later.
    Relative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub base: Option<Register>,
    /// With its shift.
    pub index: Option<(Register, u8)>,
    pub displacement: i32,
}

impl Memory {
    /// In the shortest encoding.
    pub fn mode_and_displacement_size(self) -> (u8, usize) {
        match self.base {
            None => (0, 4),
            Some(base) if self.displacement == 0 && base & 7 != NO_BASE => (0, 0),
            Some(_) if i8::try_from(self.displacement).is_ok() => (1, 1),
            Some(_) => (2, 4),
        }
    }
}

impl Operand {
    pub fn uses(self, register: Register) -> bool {
        match self {
            Operand::Register(own) => own == register,
            Operand::Memory(it) => it.base == Some(register) || it.index.is_some_and(|index| index.0 == register),
            Operand::Relative => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Prefix {
    None,
    /// Kept even if all its bits end up clear, as it changes which byte registers are meant.
    Rex,
    /// The opcode map, and the last byte without its top bit.
    Vex(u8, u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Parts {
    /// The legacy prefixes, the first in the highest byte.
    legacy: u32,
    prefix: Prefix,
    pub is_wide: bool,
    /// With any escape bytes above it.
    pub opcode: u32,
    /// A register, or more of the opcode.
    pub register: Register,
    pub operand: Operand,
    pub immediate: i32,
    pub immediate_size: usize,
}

impl Parts {
    /// The caller knows from the opcode, or otherwise, whether the instruction has a ModRM byte at all.
    pub fn of(bytes: &[u8]) -> Option<Parts> {
        let mut rest = bytes.iter().copied().peekable();
        let mut legacy = 0;
        while let Some(byte) = rest.next_if(|byte| matches!(byte, 0x66 | 0xf0 | 0xf2 | 0xf3)) {
            legacy = legacy << 8 | u32::from(byte);
        }
        // The bits W, R, X and B, as a REX prefix has them.
        let (prefix, bits) = match rest.next_if(|&byte| matches!(byte, 0x40..=0x4f | SHORT_VEX | LONG_VEX | EVEX)) {
            None => (Prefix::None, 0),
            Some(EVEX) => return None,
            Some(SHORT_VEX) => rest.next().map(|byte| (Prefix::Vex(1, byte & 0x7f), !byte >> 5 & 4))?,
            Some(LONG_VEX) => {
                let (first, second) = (rest.next()?, rest.next()?);
                (Prefix::Vex(first & 0x1f, second & 0x7f), second >> 4 & 8 | !first >> 5)
            }
            Some(rex) => (Prefix::Rex, rex & 0xf),
        };
        let mut opcode = u32::from(rest.next()?);
        while !matches!(prefix, Prefix::Vex(..)) && (opcode == ESCAPE.into() || matches!(opcode, 0x0f38 | 0x0f3a)) {
            opcode = opcode << 8 | u32::from(rest.next()?);
        }
        let modrm = rest.next()?;
        let extended = |low: u8, bit: u8| low & 7 | (bits >> bit & 1) << 3;
        let operand = match (modrm >> 6, modrm & 7) {
            (3, low) => Operand::Register(extended(low, 0)),
            (0, NO_BASE) => rest.nth(3).map(|_| Operand::Relative)?,
            (mode, low) => {
                let sib = if low == SIB { rest.next()? } else { SIB << 3 | low };
                let base = (mode != 0 || sib & 7 != NO_BASE).then(|| extended(sib, 0));
                let index = Some((extended(sib >> 3, 1), sib >> 6)).filter(|index| index.0 != SIB);
                let size = if base.is_none() { 4 } else { [0, 1, 4][usize::from(mode)] };
                Operand::Memory(Memory { base, index, displacement: signed(rest.by_ref().take(size)).0 })
            }
        };
        let (immediate, immediate_size) = signed(rest);
        let register = extended(modrm >> 3, 2);
        Some(Parts { legacy, prefix, is_wide: bits & 8 != 0, opcode, register, operand, immediate, immediate_size })
    }

    /// An instruction on 64 bits, whose opcode has one byte.
    pub fn wide(opcode: u8, register: Register, operand: Operand) -> Parts {
        let (opcode, prefix) = (opcode.into(), Prefix::None);
        Parts { legacy: 0, prefix, is_wide: true, opcode, register, operand, immediate: 0, immediate_size: 0 }
    }

    /// Into the second-level cache.
    pub fn prefetch(operand: Operand) -> Parts {
        Parts { is_wide: false, opcode: 0x0f18, ..Parts::wide(0, 2, operand) }
    }

    /// The opcode of an instruction on whole general registers, whose opcode has one byte.
    pub fn plain_opcode(&self) -> Option<u8> {
        u8::try_from(self.opcode).ok().filter(|_| self.legacy == 0 && !matches!(self.prefix, Prefix::Vex(..)))
    }

    pub fn memory(&self) -> Option<Memory> {
        if let Operand::Memory(memory) = self.operand { Some(memory) } else { None }
    }

    pub fn with_operand(self, operand: Operand) -> Parts {
        Parts { operand, ..self }
    }

    /// An instruction of the same width, whose opcode has one byte.
    pub fn like(self, opcode: u8, register: Register, operand: Operand) -> Parts {
        Parts { is_wide: self.is_wide, ..Parts::wide(opcode, register, operand) }
    }

    pub fn with_immediate(self, immediate: i32, immediate_size: usize) -> Parts {
        Parts { immediate, immediate_size, ..self }
    }

    pub fn encode(&self) -> Bytes {
        let (base, index) = match self.operand {
            Operand::Register(register) => (register, 0),
            Operand::Memory(memory) => (memory.base.unwrap_or(0), memory.index.map_or(0, |index| index.0)),
            Operand::Relative => (0, 0),
        };
        let bits = u8::from(self.is_wide) << 3 | self.register >> 3 << 2 | index >> 3 << 1 | base >> 3;
        let mut bytes: Bytes = self.legacy.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect();
        match self.prefix {
            Prefix::None if bits == 0 => {}
            Prefix::None | Prefix::Rex => bytes.push(REX | bits),
            Prefix::Vex(1, last) if bits & !4 == 0 => bytes.extend([SHORT_VEX, !bits << 5 & 0x80 | last]),
            Prefix::Vex(map, last) => bytes.extend([LONG_VEX, !bits << 5 | map, bits << 4 & 0x80 | last]),
        }
        bytes.extend_from_slice(&self.opcode.to_be_bytes()[(self.opcode | 1).leading_zeros() as usize / 8..]);
        let modrm = |mode: u8, low: u8| mode << 6 | (self.register & 7) << 3 | low & 7;
        match self.operand {
            Operand::Register(register) => bytes.push(modrm(3, register)),
            Operand::Relative => bytes.extend([modrm(0, NO_BASE), 0, 0, 0, 0]),
            Operand::Memory(memory @ Memory { base, index, displacement }) => {
                let (mode, size) = memory.mode_and_displacement_size();
                match base.filter(|base| index.is_none() && base & 7 != SIB) {
                    Some(base) => bytes.push(modrm(mode, base)),
                    None => {
                        let (index, shift) = index.unwrap_or((SIB, 0));
                        bytes.extend([modrm(mode, SIB), shift << 6 | (index & 7) << 3 | base.unwrap_or(NO_BASE) & 7]);
                    }
                }
                bytes.extend_from_slice(&displacement.to_le_bytes()[..size]);
            }
        }
        bytes.extend_from_slice(&self.immediate.to_le_bytes()[..self.immediate_size]);
        bytes
    }
}

/// An operation of AVX.
#[derive(Clone, Copy)]
pub struct Vex {
    map: u8,
    prefix: u8,
    opcode: u8,
}

impl Vex {
    /// By the prefix, or 0, and the opcode with its escape bytes, as the manuals list them.
    pub const fn new(prefix: u8, opcode: u32) -> Vex {
        let map = match opcode >> 8 {
            0x0f38 => 2,
            0x0f3a => 3,
            _ => 1,
        };
        let prefix = match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        };
        Vex { map, prefix, opcode: opcode as u8 }
    }

    /// On 256 bits. An operation that has no `second` operand takes 0.
    pub fn on(self, register: Register, second: Register, operand: Operand) -> Parts {
        Vex { prefix: self.prefix | 4, ..self }.on_halves(register, second, operand)
    }

    pub fn on_halves(self, register: Register, second: Register, operand: Operand) -> Parts {
        let prefix = Prefix::Vex(self.map, (!second & 0xf) << 3 | self.prefix);
        Parts { prefix, is_wide: false, ..Parts::wide(self.opcode, register, operand) }
    }
}

/// The little-endian number in up to four bytes, and how many there were.
fn signed(bytes: impl Iterator<Item = u8>) -> (i32, usize) {
    let (bits, size) =
        bytes.fold((0, 0), |(bits, size): (u32, usize), byte| (bits >> 8 | u32::from(byte) << 24, size + 1));
    (if size == 0 { 0 } else { bits as i32 >> (32 - 8 * size.min(4)) }, size)
}

/// `mov register, 0`, of 32 bits, with the constant in the last four bytes.
pub fn move_constant(register: Register) -> Bytes {
    (register >= 8).then_some(REX | 1).into_iter().chain([0xb8 | register & 7, 0, 0, 0, 0]).collect()
}

pub fn pad_with_no_ops(code: &mut Vec<u8>, mut size: usize) {
    const NO_OPS: [&[u8]; 10] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let no_op = NO_OPS[size.min(NO_OPS.len()) - 1];
        code.extend_from_slice(no_op);
        size -= no_op.len();
    }
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions, Instruction, Register as Named};

    use super::*;

    /// `mov eax, [rcx]`, `mov [r8+1], sil`, `lock cmpxchg [rdx], r10d`, `vmovsd xmm9, [rdi+16]`,
    /// `mov word [r12+256], 7`, `vfmadd213sd xmm1, xmm2, [rbp]` and `movbe eax, [r13]`.
    const SAMPLES: [&[u8]; 7] = [
        &[0x8b, 0x01],
        &[0x41, 0x88, 0x70, 1],
        &[0xf0, 0x44, 0x0f, 0xb1, 0x12],
        &[0xc5, 0x7b, 0x10, 0x4f, 16],
        &[0x66, 0x41, 0xc7, 0x84, 0x24, 0, 1, 0, 0, 7, 0],
        &[0xc4, 0xe2, 0xe9, 0xa9, 0x4d, 0],
        &[0x41, 0x0f, 0x38, 0xf0, 0x45, 0],
    ];

    fn decode(bytes: &[u8]) -> Instruction {
        Decoder::new(64, bytes, DecoderOptions::NONE).decode()
    }

    #[test]
    fn only_the_memory_operand_changes() {
        let registers = || [None].into_iter().chain((0..16).map(Some));
        let named = |register: Option<u8>| register.map_or(Named::None, |number| Named::RAX + u32::from(number));
        for sample in SAMPLES {
            let parts = Parts::of(sample).unwrap();
            assert_eq!(&parts.encode()[..], sample);
            for (base, index) in registers().flat_map(|base| registers().map(move |index| (base, index))) {
                for displacement in [0, -128, 128].into_iter().filter(|_| index != Some(RSP)) {
                    let memory = Memory { base, index: index.map(|index| (index, 3)), displacement };
                    let bytes = parts.with_operand(Operand::Memory(memory)).encode();
                    assert_eq!(Parts::of(&bytes).unwrap().memory(), Some(memory));

                    let (found, mut expected) = (decode(&bytes), decode(sample));
                    expected.set_memory_base(named(base));
                    expected.set_memory_index(named(index));
                    expected.set_memory_index_scale(if index.is_some() { 8 } else { 1 });
                    expected.set_memory_displacement64(i64::from(displacement) as u64);
                    expected.set_memory_displ_size(found.memory_displ_size());
                    assert_eq!((found, found.len()), (expected, bytes.len()), "{bytes:x?}");
                }
            }
        }
    }
}
