//! Vectorised loops: an unrolled loop, with wider vectors if possible, and then a plain one for what is left.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, Endianness, InstBuilder, MemFlagsData, types};
use rjvm_classfile::BasicType;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Lowering, MEMORY};
use crate::ir::kernel::{Kernel, Operand, Step, Stream, VECTOR_BYTES};
use crate::ir::{BinaryOp, Test, UnaryOp, Value};
use crate::x86_64::{self, Mailbox};

/// The unrolled loop has at most this many copies, and about this many instructions.
const MAX_COPIES: usize = 4;
const UNROLLED_SIZE: usize = 48;

const LANE_ORDER: MemFlagsData = MemFlagsData::new().with_endianness(Endianness::Little);

/// The values of a step, in as many registers as they need, from the lowest address up.
type Registers = SmallVec<[cl::Value; 4]>;

/// What is worked out before the loops.
struct Setup<'k> {
    kernel: &'k Kernel,
    /// The address of the element at a stream's index.
    pointers: FxHashMap<(Operand, Operand), cl::Value>,
    /// For each step, the vector that it splats, its scalar operand, or nothing.
    fixed: Vec<Option<cl::Value>>,
}

fn vector_type(lane: BasicType) -> cl::Type {
    match lane {
        BasicType::Byte => types::I8X16,
        BasicType::Short => types::I16X8,
        BasicType::Int => types::I32X4,
        BasicType::Float => types::F32X4,
        BasicType::Double => types::F64X2,
        _ => types::I64X2,
    }
}

impl Setup<'_> {
    /// 1 or -1.
    fn direction(&self) -> i64 {
        if self.kernel.descends { -1 } else { 1 }
    }

    /// Where the lowest lane of a copy is, in elements from the loop's position.
    fn lowest_lane(&self, copy: usize) -> i64 {
        let turns = self.kernel.turns() as i64;
        if self.kernel.descends { 1 - (copy as i64 + 1) * turns } else { copy as i64 * turns }
    }
}

impl Lowering<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel, args: &[Value]) {
        let size: usize = kernel.steps.iter().map(|&(_, lane)| kernel.registers(lane)).sum();
        let copies = 1 << (UNROLLED_SIZE / size).clamp(1, MAX_COPIES).ilog2();
        let mut variables: Registers = smallvec![self.cursor.ins().iconst(types::I64, 0)];
        for reduction in &kernel.reductions {
            variables.push(self.splat(args[reduction.identity], kernel.steps[reduction.step].1));
        }
        let count = self.value(args[0]);
        let is_wide = kernel.may_be_wide && self.features.avx2 && self.wide_loop(kernel, args, copies, &mut variables);
        let setup = self.set_up(kernel, args);
        if copies > 1 && !is_wide {
            let whole = self.cursor.ins().band_imm_s(count, -((copies * kernel.turns()) as i64));
            variables = self.vector_loop(&setup, copies, whole, &variables);
        }
        variables = self.vector_loop(&setup, 1, count, &variables);
        let totals = kernel.reductions.iter().zip(&variables[1..]);
        self.reduced = totals.map(|(reduction, &vector)| self.combine_lanes(reduction.op, vector)).collect();
    }

    /// Takes as many turns as it can with wide vectors, and moves the variables on. False if the kernel has no such form.
    fn wide_loop(&mut self, kernel: &Kernel, args: &[Value], copies: usize, variables: &mut Registers) -> bool {
        let mailbox = Mailbox(self.layout.thread.extra_arguments);
        let Some(wide) = x86_64::wide_loop(kernel, copies, mailbox) else { return false };
        // What is fetched on one path is not at hand where the two meet.
        let places: SmallVec<[_; 8]> = args.iter().map(|&arg| self.places[arg]).collect();
        let (count, done) = (self.value(args[0]), self.new_block(false));
        let whole = self.cursor.ins().band_imm_s(count, -(wide.turns as i64));
        let is_too_few = self.cursor.ins().icmp_imm_u(IntCC::Equal, whole, 0);
        self.leave_if(is_too_few, done, &Vec::from_iter(variables.iter().map(|&value| value.into())));
        self.store_in_thread(whole, mailbox.count());
        for (index, &(step, lane)) in kernel.steps.iter().enumerate() {
            let mail = match step {
                Step::Load(stream) | Step::Store(stream, _) => self.stream_address(stream, lane, args),
                Step::Splat(operand) => self.value(args[operand]),
                Step::Shift(_, _, operand) => {
                    let distance = self.wide_value(args[operand]);
                    self.cursor.ins().band_imm_u(distance, 8 * lane.size() as i64 - 1)
                }
                _ => continue,
            };
            self.store_in_thread(mail, mailbox.step(kernel, index));
        }
        for (index, reduction) in kernel.reductions.iter().enumerate() {
            let identity = self.value(args[reduction.identity]);
            self.store_in_thread(identity, mailbox.reduction(index));
        }
        self.splice(wide.bytes);
        let mut results = vec![whole.into()];
        for (index, &total) in variables[1..].iter().enumerate() {
            results
                .push(self.load_from_thread(self.type_of(total), mailbox.reduction(index), Default::default()).into());
        }
        self.cursor.ins().jump(done, &results);
        self.cursor.goto_bottom(done);
        args.iter().zip(places).for_each(|(&arg, place)| self.places[arg] = place);
        let dfg = &mut self.cursor.func.dfg;
        variables.iter_mut().for_each(|value| *value = dfg.append_block_param(done, dfg.value_type(*value)));
        true
    }

    fn stream_address(&mut self, stream: Stream, lane: BasicType, args: &[Value]) -> cl::Value {
        let (array, index) = (self.address(args[stream.array]), self.value(args[stream.index]));
        self.element_address(array, index, lane)
    }

    fn set_up<'k>(&mut self, kernel: &'k Kernel, args: &[Value]) -> Setup<'k> {
        let (mut pointers, mut fixed) = (FxHashMap::default(), Vec::new());
        for &(step, lane) in &kernel.steps {
            if let Step::Load(stream) | Step::Store(stream, _) = step {
                pointers.entry((stream.array, stream.index)).or_insert_with(|| self.stream_address(stream, lane, args));
            }
            fixed.push(match step {
                Step::Splat(operand) => Some(self.splat(args[operand], lane)),
                Step::Series(operand, _) | Step::Shift(_, _, operand) => Some(self.value(args[operand])),
                _ => None,
            });
        }
        Setup { kernel, pointers, fixed }
    }

    fn element_address(&mut self, base: cl::Value, index: cl::Value, lane: BasicType) -> cl::Value {
        let bytes = self.cursor.ins().ishl_imm_u(index, i64::from(lane.size().ilog2()));
        self.cursor.ins().iadd(bytes, base)
    }

    fn splat(&mut self, value: Value, lane: BasicType) -> cl::Value {
        let scalar = self.value(value);
        self.splat_low_bits(scalar, vector_type(lane))
    }

    fn splat_low_bits(&mut self, scalar: cl::Value, ty: cl::Type) -> cl::Value {
        let scalar = self.low_bits(scalar, ty.lane_type());
        self.cursor.ins().splat(ty, scalar)
    }

    fn low_bits(&mut self, scalar: cl::Value, ty: cl::Type) -> cl::Value {
        if self.type_of(scalar) == ty { scalar } else { self.cursor.ins().ireduce(ty, scalar) }
    }

    /// Runs up to `count` turns from the start. The variables are the position, in elements, and the reductions so far.
    fn vector_loop(&mut self, setup: &Setup, copies: usize, count: cl::Value, first: &[cl::Value]) -> Registers {
        let [header, exit] = [(); 2].map(|()| self.new_block(false));
        let [mut variables, last] = [header, exit].map(|block| {
            let dfg = &mut self.cursor.func.dfg;
            first.iter().map(|&value| dfg.append_block_param(block, dfg.value_type(value))).collect::<Registers>()
        });
        let end = if setup.kernel.descends { self.cursor.ins().ineg(count) } else { count };
        let go_on = |this: &mut Self, values: &[cl::Value]| {
            let is_done = this.cursor.ins().icmp(IntCC::Equal, values[0], end);
            let args: SmallVec<[cl::BlockArg; 4]> = values.iter().map(|&value| value.into()).collect();
            // Blocks of their own put the way out after the loop.
            let [leave, stay] = [(exit, &args), (header, &args)].map(|(target, args)| {
                let (position, block) = (this.cursor.position(), this.new_block(false));
                this.cursor.goto_bottom(block);
                this.cursor.ins().jump(target, args);
                this.cursor.set_position(position);
                block
            });
            this.cursor.ins().brif(is_done, leave, &[], stay, &[]);
        };
        go_on(self, first);
        self.cursor.goto_bottom(header);
        let mut terms = vec![Registers::new(); setup.kernel.reductions.len()];
        for copy in 0..copies {
            let mut steps = Vec::with_capacity(setup.kernel.steps.len());
            for index in 0..setup.kernel.steps.len() {
                steps.push(self.vector_step(setup, index, &steps, variables[0], copy));
            }
            for (terms, reduction) in terms.iter_mut().zip(&setup.kernel.reductions) {
                terms.push(self.combine(reduction.op, &steps[reduction.step]));
            }
        }
        for ((terms, reduction), total) in terms.iter().zip(&setup.kernel.reductions).zip(&mut variables[1..]) {
            let term = self.combine(reduction.op, terms);
            *total = self.operate(reduction.op, *total, term);
        }
        let stride = setup.direction() * (copies * setup.kernel.turns()) as i64;
        variables[0] = self.cursor.ins().iadd_imm_s(variables[0], stride);
        go_on(self, &variables);
        self.cursor.goto_bottom(exit);
        last
    }

    fn vector_step(
        &mut self,
        setup: &Setup,
        index: usize,
        steps: &[Registers],
        position: cl::Value,
        copy: usize,
    ) -> Registers {
        let (step, lane) = setup.kernel.steps[index];
        let (ty, fixed) = (vector_type(lane), || setup.fixed[index].expect("it was set up"));
        let lanes_before = |register: usize| setup.lowest_lane(copy) + (register as i64) * i64::from(ty.lane_count());
        let place = |this: &mut Self, stream: Stream, register: usize| {
            let address = this.element_address(setup.pointers[&(stream.array, stream.index)], position, lane);
            (address, stream.offset + (lanes_before(register) * lane.size() as i64) as i32)
        };
        let register = |at: usize| match step {
            Step::Splat(_) => fixed(),
            Step::Series(_, slope) => self.series(fixed(), slope * setup.direction(), position, lanes_before(at), ty),
            Step::Load(stream) => {
                let (address, offset) = place(self, stream, at);
                self.cursor.ins().load(ty, MEMORY, address, offset)
            }
            Step::Store(stream, stored) => {
                let (address, offset) = place(self, stream, at);
                self.cursor.ins().store(MEMORY, steps[stored][at], address, offset);
                steps[stored][at]
            }
            Step::Unary(UnaryOp::Convert(_), operand) => self.convert_lanes(&steps[operand], at, ty),
            Step::Unary(UnaryOp::BitCast, operand) => self.reinterpret(steps[operand][at], ty),
            Step::Unary(op, operand) => self.operate_on(op, steps[operand][at]),
            Step::ZeroExtend(operand) if at.is_multiple_of(2) => self.cursor.ins().uwiden_low(steps[operand][at / 2]),
            Step::ZeroExtend(operand) => self.cursor.ins().uwiden_high(steps[operand][at / 2]),
            Step::Binary(op, left, right) => self.operate(op, steps[left][at], steps[right][at]),
            Step::Shift(op, operand, _) => self.operate(op, steps[operand][at], fixed()),
            Step::Fma([a, b, c]) => self.cursor.ins().fma(steps[a][at], steps[b][at], steps[c][at]),
            Step::Mask(Test::Int(code), left, right) => self.cursor.ins().icmp(code, steps[left][at], steps[right][at]),
            Step::Mask(Test::Float(code), left, right) => {
                self.cursor.ins().fcmp(code, steps[left][at], steps[right][at])
            }
            Step::Blend([mask, yes, no]) => {
                let mask = self.reinterpret(steps[mask][at], ty);
                self.cursor.ins().bitselect(mask, steps[yes][at], steps[no][at])
            }
        };
        (0..setup.kernel.registers(lane)).map(register).collect()
    }

    /// `first + step * (position + offset + lane)` in each lane.
    fn series(&mut self, first: cl::Value, step: i64, position: cl::Value, offset: i64, ty: cl::Type) -> cl::Value {
        let change = self.cursor.ins().imul_imm_s(position, step);
        let change = self.low_bits(change, self.type_of(first));
        let current = self.cursor.ins().iadd(first, change);
        let current = self.splat_low_bits(current, ty);
        let offsets = self.constant_lanes(ty, |lane| step * (offset + lane));
        self.cursor.ins().iadd(current, offsets)
    }

    fn constant_lanes(&mut self, ty: cl::Type, lane: impl Fn(i64) -> i64) -> cl::Value {
        let size = ty.lane_type().bytes() as usize;
        let lanes = (0..i64::from(ty.lane_count())).map(|index| lane(index).to_le_bytes());
        let bytes: Vec<u8> = lanes.flat_map(|bytes| bytes.into_iter().take(size)).collect();
        let constant = self.cursor.func.dfg.constants.insert(bytes.into());
        self.cursor.ins().vconst(ty, constant)
    }

    fn reinterpret(&mut self, vector: cl::Value, ty: cl::Type) -> cl::Value {
        if self.type_of(vector) == ty { vector } else { self.cursor.ins().bitcast(ty, LANE_ORDER, vector) }
    }

    /// Picks bytes of two vectors, as if the second followed the first.
    fn shuffle(&mut self, vectors: [cl::Value; 2], ty: cl::Type, source: impl Fn(usize) -> usize) -> cl::Value {
        let [a, b] = vectors.map(|vector| self.reinterpret(vector, types::I8X16));
        let bytes: Vec<u8> = (0..VECTOR_BYTES).map(|byte| source(byte) as u8).collect();
        let mask = self.cursor.func.dfg.immediates.push(bytes.into());
        let shuffled = self.cursor.ins().shuffle(a, b, mask);
        self.reinterpret(shuffled, ty)
    }

    /// Moves lanes down by this many bytes, and round to the top.
    fn rotate_lanes(&mut self, vector: cl::Value, bytes: usize) -> cl::Value {
        if bytes == 0 {
            vector
        } else {
            self.shuffle([vector; 2], self.type_of(vector), |byte| (byte + bytes) % VECTOR_BYTES)
        }
    }

    /// The register at this position of a conversion to lanes of the same size, of twice that, or of half.
    fn convert_lanes(&mut self, operand: &[cl::Value], at: usize, to: cl::Type) -> cl::Value {
        let from = self.type_of(operand[0]);
        match (from, to) {
            (types::I32X4, types::F32X4) => self.cursor.ins().fcvt_from_sint(to, operand[at]),
            (types::F32X4, types::I32X4) => self.cursor.ins().fcvt_to_sint_sat(to, operand[at]),
            (_, types::F64X2) => {
                let half = self.rotate_lanes(operand[at / 2], at % 2 * VECTOR_BYTES / 2);
                if from == types::F32X4 {
                    return self.cursor.ins().fvpromote_low(half);
                }
                let longs = self.cursor.ins().swiden_low(half);
                self.cursor.ins().fcvt_from_sint(to, longs)
            }
            (types::F64X2, _) => {
                let halves = [0, 1].map(|half| self.cursor.ins().fvdemote(operand[2 * at + half]));
                self.shuffle(halves, to, |byte| byte + byte / 8 * 8)
            }
            (types::I64X2, _) => self.shuffle([operand[2 * at], operand[2 * at + 1]], to, |byte| byte + byte / 4 * 4),
            _ if from.lane_bits() > to.lane_bits() => {
                let mask = self.constant_lanes(from, |_| (1 << to.lane_bits()) - 1);
                let [low, high] = [0, 1].map(|half| self.cursor.ins().band(operand[2 * at + half], mask));
                self.cursor.ins().unarrow(low, high)
            }
            _ if at.is_multiple_of(2) => self.cursor.ins().swiden_low(operand[at / 2]),
            _ => self.cursor.ins().swiden_high(operand[at / 2]),
        }
    }

    /// As a tree, so that the operations can overlap.
    fn combine(&mut self, op: BinaryOp, vectors: &[cl::Value]) -> cl::Value {
        if let [only] = *vectors {
            return only;
        }
        let (low, high) = vectors.split_at(vectors.len() / 2);
        let (low, high) = (self.combine(op, low), self.combine(op, high));
        self.operate(op, low, high)
    }

    fn combine_lanes(&mut self, op: BinaryOp, mut vector: cl::Value) -> cl::Value {
        let mut bytes = VECTOR_BYTES;
        while bytes > self.type_of(vector).lane_type().bytes() as usize {
            bytes /= 2;
            let rotated = self.rotate_lanes(vector, bytes);
            vector = self.operate(op, vector, rotated);
        }
        self.cursor.ins().extractlane(vector, 0)
    }
}
