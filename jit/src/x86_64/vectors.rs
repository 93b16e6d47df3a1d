//! A kernel's loop in AVX2, whose vectors are twice as wide as Cranelift's. It takes the place of a call.
//!
//! It may change what a C function may, and exchanges its values with the code around it through [`Mailbox`].

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use rjvm_classfile::BasicType;
use smallvec::SmallVec;

use super::encoding::{Memory, Operand, Parts, R15, Register, Vex};
use crate::ir::kernel::{Kernel, Step, StepIndex, VECTOR_BYTES};
use crate::ir::{BinaryOp, Test, UnaryOp};

const WIDE_BYTES: usize = 2 * VECTOR_BYTES;

/// rax, rcx, and then rdx, rsi, rdi and r8 to r11.
const END: Register = 0;
const POSITION: Register = 1;
const POINTERS: [Register; 7] = [2, 6, 7, 8, 9, 10, 11];

/// Words of the thread, by their offset from r15.
#[derive(Clone, Copy)]
pub struct Mailbox(pub i32);

impl Mailbox {
    /// The number of turns, a multiple of [`WideLoop::turns`].
    pub fn count(self) -> i32 {
        self.0
    }

    /// The identity on the way in, and a vector of 128 bits on the way out.
    pub fn reduction(self, index: usize) -> i32 {
        self.0 + (8 + VECTOR_BYTES * index) as i32
    }

    /// What a step splats, how far it shifts, or the address of the element at its index.
    pub fn step(self, kernel: &Kernel, step: StepIndex) -> i32 {
        self.reduction(kernel.reductions.len()) + 8 * step as i32
    }
}

pub struct WideLoop {
    pub bytes: Vec<u8>,
    /// How many turns it takes at a time.
    pub turns: usize,
}

/// `None` if AVX2 lacks one of the kernel's operations, or has too few registers.
pub fn wide_loop(kernel: &Kernel, most_copies: usize, mailbox: Mailbox) -> Option<WideLoop> {
    let mut copies = std::iter::successors(Some(most_copies), |&copies| (copies > 1).then_some(copies / 2));
    copies.find_map(|copies| {
        let mut emitter =
            Emitter { kernel, mailbox, code: Vec::new(), free: u16::MAX, steps: Vec::new(), pointers: Vec::new() };
        emitter.emit(copies).map(|()| WideLoop { bytes: emitter.code, turns: copies * 2 * kernel.turns() })
    })
}

type Registers = SmallVec<[Register; 4]>;

struct Emitter<'k> {
    kernel: &'k Kernel,
    mailbox: Mailbox,
    code: Vec<u8>,
    /// A bit for each vector register.
    free: u16,
    /// Where the steps of the current copy have their values, from the lowest address up.
    steps: Vec<Registers>,
    /// The array and the index that each of [`POINTERS`] is for.
    pointers: Vec<(usize, usize)>,
}

const LOAD: Vex = Vex::new(0xf3, 0x0f6f);
const STORE: Vex = Vex::new(0xf3, 0x0f7f);
const XOR: Vex = Vex::new(0x66, 0x0fef);
const EXTRACT_HALF: Vex = Vex::new(0x66, 0x0f3a39);
const BLEND: Vex = Vex::new(0x66, 0x0f3a4c);
const ZERO_UPPER_HALVES: [u8; 3] = [0xc5, 0xf8, 0x77];

/// The one of these opcodes, for integers of 1, 2, 4 and 8 bytes, that fits. 0 stands for none.
fn by_size(lane: BasicType, opcodes: [u32; 4]) -> Option<Vex> {
    Some(opcodes[lane.size().ilog2() as usize]).filter(|&opcode| opcode != 0).map(|opcode| Vex::new(0x66, opcode))
}

fn is_float(lane: BasicType) -> bool {
    matches!(lane, BasicType::Float | BasicType::Double)
}

fn on_floats(lane: BasicType, opcode: u32) -> Vex {
    Vex::new(if lane == BasicType::Double { 0x66 } else { 0 }, opcode)
}

fn binary(op: BinaryOp, lane: BasicType) -> Option<Vex> {
    use BinaryOp::*;
    let opcodes = match op {
        Add if is_float(lane) => return Some(on_floats(lane, 0x0f58)),
        Mul if is_float(lane) => return Some(on_floats(lane, 0x0f59)),
        Sub if is_float(lane) => return Some(on_floats(lane, 0x0f5c)),
        Div if is_float(lane) => return Some(on_floats(lane, 0x0f5e)),
        _ if is_float(lane) => return None,
        Add => [0x0ffc, 0x0ffd, 0x0ffe, 0x0fd4],
        Sub => [0x0ff8, 0x0ff9, 0x0ffa, 0x0ffb],
        Mul => [0, 0x0fd5, 0x0f3840, 0],
        Min => [0x0f3838, 0x0fea, 0x0f3839, 0],
        Max => [0x0f383c, 0x0fee, 0x0f383d, 0],
        And => [0x0fdb; 4],
        Or => [0x0feb; 4],
        Xor => return Some(XOR),
        Shl => [0, 0x0ff1, 0x0ff2, 0x0ff3],
        Shr => [0, 0x0fe1, 0x0fe2, 0],
        Ushr => [0, 0x0fd1, 0x0fd2, 0x0fd3],
        _ => return None,
    };
    by_size(lane, opcodes)
}

/// The predicate of `vcmpps` and `vcmppd`.
fn predicate(code: FloatCC) -> i32 {
    use FloatCC::*;
    match code {
        Equal => 0x00,
        LessThan => 0x11,
        LessThanOrEqual => 0x12,
        Unordered => 0x03,
        NotEqual => 0x04,
        UnorderedOrGreaterThanOrEqual => 0x15,
        UnorderedOrGreaterThan => 0x16,
        Ordered => 0x07,
        UnorderedOrEqual => 0x08,
        UnorderedOrLessThan => 0x19,
        UnorderedOrLessThanOrEqual => 0x1a,
        OrderedNotEqual => 0x0c,
        GreaterThanOrEqual => 0x1d,
        GreaterThan => 0x1e,
    }
}

fn in_thread(displacement: i32) -> Operand {
    Operand::Memory(Memory { base: Some(R15), index: None, displacement })
}

impl Emitter<'_> {
    fn add(&mut self, instruction: Parts) {
        self.code.extend_from_slice(&instruction.encode());
    }

    fn take_register(&mut self) -> Option<Register> {
        let register = self.free.checked_ilog2()? as Register;
        self.free ^= 1 << register;
        Some(register)
    }

    fn broadcast(&mut self, lane: BasicType, from: i32) -> Option<Register> {
        let register = self.take_register()?;
        self.add(by_size(lane, [0x0f3878, 0x0f3879, 0x0f3858, 0x0f3859])?.on(register, 0, in_thread(from)));
        Some(register)
    }

    fn emit(&mut self, copies: usize) -> Option<()> {
        let (kernel, mailbox) = (Some(self.kernel).filter(|kernel| !kernel.descends)?, self.mailbox);
        self.set_up()?;
        // Each copy has totals of its own, so that it need not wait for the one before.
        let mut totals = vec![Registers::new(); kernel.reductions.len()];
        for (index, reduction) in kernel.reductions.iter().enumerate().flat_map(|it| std::iter::repeat_n(it, copies)) {
            totals[index].push(self.broadcast(kernel.steps[reduction.step].1, mailbox.reduction(index))?);
        }
        let (start, free_between_copies) = (self.code.len(), self.free);
        for copy in 0..copies {
            (0..kernel.steps.len()).try_for_each(|step| self.step(step, copy))?;
            for (reduction, totals) in kernel.reductions.iter().zip(&totals) {
                let op = binary(reduction.op, kernel.steps[reduction.step].1)?;
                for term in self.steps[reduction.step].clone() {
                    self.add(op.on(totals[copy], totals[copy], Operand::Register(term)));
                }
            }
            self.free = free_between_copies;
        }
        let turns = (copies * 2 * kernel.turns()) as i32;
        self.add(Parts::wide(0x81, 0, Operand::Register(POSITION)).with_immediate(turns, 4)); // add
        self.add(Parts::wide(0x3b, POSITION, Operand::Register(END))); // cmp
        let distance = start as i32 - (self.code.len() as i32 + 6);
        self.code.extend([0x0f, 0x85].into_iter().chain(distance.to_le_bytes())); // jne

        for (index, (reduction, totals)) in kernel.reductions.iter().zip(totals).enumerate() {
            let (op, total) = (binary(reduction.op, kernel.steps[reduction.step].1)?, totals[0]);
            totals[1..].iter().for_each(|&other| self.add(op.on(total, total, Operand::Register(other))));
            let upper = self.take_register()?;
            self.add(EXTRACT_HALF.on(total, 0, Operand::Register(upper)).with_immediate(1, 1));
            self.add(op.on(total, total, Operand::Register(upper)));
            self.add(STORE.on_halves(total, 0, in_thread(mailbox.reduction(index))));
            self.free |= 1 << upper;
        }
        self.code.extend(ZERO_UPPER_HALVES);
        Some(())
    }

    fn set_up(&mut self) -> Option<()> {
        self.add(Parts::wide(0x8b, END, in_thread(self.mailbox.count()))); // mov
        self.add(Parts::wide(0x33, POSITION, Operand::Register(POSITION))); // xor
        for (index, &(step, lane)) in self.kernel.steps.iter().enumerate() {
            let (mail, mut registers) = (self.mailbox.step(self.kernel, index), Registers::new());
            match step {
                Step::Load(stream) | Step::Store(stream, _)
                    if !self.pointers.contains(&(stream.array, stream.index)) =>
                {
                    self.add(Parts::wide(0x8b, *POINTERS.get(self.pointers.len())?, in_thread(mail)));
                    self.pointers.push((stream.array, stream.index));
                }
                Step::Splat(_) => registers.resize(self.kernel.registers(lane), self.broadcast(lane, mail)?),
                _ => {}
            }
            self.steps.push(registers);
        }
        Some(())
    }

    fn step(&mut self, index: StepIndex, copy: usize) -> Option<()> {
        let (step, lane) = self.kernel.steps[index];
        if !matches!(step, Step::Splat(_)) {
            let registers = (0..self.kernel.registers(lane)).map(|at| self.compute(index, copy, at));
            self.steps[index] = registers.collect::<Option<_>>()?;
        }
        let is_needed = |operand: StepIndex| {
            matches!(self.kernel.steps[operand].0, Step::Splat(_))
                || self.kernel.reductions.iter().any(|reduction| reduction.step == operand)
                || self.kernel.steps[index + 1..].iter().any(|(later, _)| later.operands().contains(&operand))
        };
        for finished in step.operands().into_iter().chain([index]).filter(|&operand| !is_needed(operand)) {
            self.steps[finished].iter().for_each(|register| self.free |= 1 << register);
        }
        Some(())
    }

    /// Makes the register at this position of a step.
    fn compute(&mut self, index: StepIndex, copy: usize, at: usize) -> Option<Register> {
        let ((step, lane), result) = (self.kernel.steps[index], self.take_register()?);
        let operands: Registers =
            step.operands().iter().filter_map(|&step| self.steps[step].get(at).copied()).collect();
        let direct = |position: usize| Operand::Register(operands[position]);
        let instruction = match step {
            Step::Load(stream) | Step::Store(stream, _) => {
                let pointer = self.pointers.iter().position(|&pointer| pointer == (stream.array, stream.index))?;
                let element = Operand::Memory(Memory {
                    base: Some(POINTERS[pointer]),
                    index: Some((POSITION, lane.size().ilog2() as u8)),
                    displacement: stream.offset + ((copy * self.kernel.registers(lane) + at) * WIDE_BYTES) as i32,
                });
                operands.first().map_or(LOAD.on(result, 0, element), |&stored| STORE.on(stored, 0, element))
            }
            Step::Unary(UnaryOp::Convert(_), from) | Step::ZeroExtend(from) => self.convert(index, from, at, result)?,
            Step::Unary(UnaryOp::BitCast, _) => LOAD.on(result, 0, direct(0)),
            Step::Unary(UnaryOp::Sqrt, _) => on_floats(lane, 0x0f51).on(result, 0, direct(0)),
            Step::Unary(UnaryOp::Abs, _) if !is_float(lane) => {
                by_size(lane, [0x0f381c, 0x0f381d, 0x0f381e, 0])?.on(result, 0, direct(0))
            }
            Step::Unary(UnaryOp::Negate, _) if !is_float(lane) => {
                self.add(XOR.on(result, result, Operand::Register(result)));
                binary(BinaryOp::Sub, lane)?.on(result, result, direct(0))
            }
            Step::Binary(op, ..) => binary(op, lane)?.on(result, operands[0], direct(1)),
            Step::Shift(op, ..) => {
                binary(op, lane)?.on(result, operands[0], in_thread(self.mailbox.step(self.kernel, index)))
            }
            Step::Fma(_) => {
                self.add(LOAD.on(result, 0, direct(2)));
                let mut fused = Vex::new(0x66, 0x0f38b8).on(result, operands[0], direct(1));
                fused.is_wide = lane == BasicType::Double;
                fused
            }
            Step::Mask(Test::Float(code), compared, _) => {
                let compare = on_floats(self.kernel.steps[compared].1, 0x0fc2);
                compare.on(result, operands[0], direct(1)).with_immediate(predicate(code), 1)
            }
            Step::Mask(Test::Int(code), ..) => self.compare(code, lane, [operands[0], operands[1]], result)?,
            Step::Blend(_) => BLEND.on(result, operands[2], direct(1)).with_immediate(i32::from(operands[0]) << 4, 1),
            _ => return None,
        };
        self.add(instruction);
        Some(result)
    }

    /// Gives the last instruction of a conversion to lanes of the same size or of twice that.
    fn convert(&mut self, index: StepIndex, from: StepIndex, at: usize, result: Register) -> Option<Parts> {
        let ((step, lane), from_lane) = (self.kernel.steps[index], self.kernel.steps[from].1);
        let op = match (from_lane, lane) {
            (BasicType::Int, BasicType::Float) => {
                return Some(Vex::new(0, 0x0f5b).on(result, 0, Operand::Register(self.steps[from][at])));
            }
            (BasicType::Int, BasicType::Double) => Vex::new(0xf3, 0x0fe6),
            (BasicType::Float, BasicType::Double) => Vex::new(0, 0x0f5a),
            (BasicType::Float | BasicType::Double, _) | (_, BasicType::Float | BasicType::Double) => return None,
            _ if lane.size() != 2 * from_lane.size() => return None,
            _ if matches!(step, Step::ZeroExtend(_)) => by_size(from_lane, [0x0f3830, 0x0f3833, 0x0f3835, 0])?,
            _ => by_size(from_lane, [0x0f3820, 0x0f3823, 0x0f3825, 0])?,
        };
        let mut half = self.steps[from][at / 2];
        if at % 2 == 1 {
            self.add(EXTRACT_HALF.on(half, 0, Operand::Register(result)).with_immediate(1, 1));
            half = result;
        }
        Some(op.on(result, 0, Operand::Register(half)))
    }

    /// Gives the last instruction of a signed comparison.
    fn compare(&mut self, code: IntCC, lane: BasicType, [a, b]: [Register; 2], result: Register) -> Option<Parts> {
        use IntCC::*;
        let equal = by_size(lane, [0x0f74, 0x0f75, 0x0f76, 0x0f3829])?;
        let greater = by_size(lane, [0x0f64, 0x0f65, 0x0f66, 0x0f3837])?;
        let test = match code {
            Equal | NotEqual => equal.on(result, a, Operand::Register(b)),
            SignedGreaterThan | SignedLessThanOrEqual => greater.on(result, a, Operand::Register(b)),
            SignedLessThan | SignedGreaterThanOrEqual => greater.on(result, b, Operand::Register(a)),
            _ => return None,
        };
        if matches!(code, Equal | SignedGreaterThan | SignedLessThan) {
            return Some(test);
        }
        let ones = self.take_register()?;
        self.add(test);
        self.add(equal.on(ones, ones, Operand::Register(ones)));
        self.free |= 1 << ones;
        Some(XOR.on(result, result, Operand::Register(ones)))
    }
}
