//! Bytecode to the register form.
//!
//! What a frame holds at some point is not stored. On the rare occasions when the collector or deoptimisation needs to
//! know, the method is translated again with a [`Probe`].

use std::sync::atomic::AtomicU32;

use rjvm_classfile::{
    BasicType, BinaryOp, Condition, Constant, Flow, Instruction as Bytecode, InvokeKind, Kind, KindCursor, KindFrame,
    MethodBody, MethodDescriptor, NanIs, StackOp,
};
use smallvec::SmallVec;

use super::instruction::{Call, Instruction, NAMED_ARGUMENTS, Op};
use super::locks;
use super::operands::{Operand, Registers};
use super::translation::{Case, Draft, Shape};
use crate::metadata::Method;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Probe {
    Nothing,
    /// Just before the instruction in this slot runs.
    Slot(usize),
    /// Just before the bytecode at this index.
    Bytecode(u32),
}

/// A frame at the probed point.
#[derive(Default)]
pub(super) struct Snapshot {
    /// The slot that runs next.
    pub slot: usize,
    pub stack: Vec<Operand>,
    /// The registers that hold references, each once.
    pub references: Vec<u16>,
}

pub(super) fn translate(method: Method, body: Option<MethodBody<'_>>) -> Draft {
    Translator::run(method, body, Probe::Nothing).output
}

pub(super) fn snapshot(method: Method, body: Option<MethodBody<'_>>, probe: Probe) -> (Registers, Snapshot) {
    let translator = Translator::run(method, body, probe);
    (translator.registers, translator.snapshot.expect("a frame stands at a reachable point"))
}

struct Translator {
    method: Method,
    registers: Registers,
    /// With a probe they are before the current bytecode. Otherwise they lag until a stack operation needs them.
    kinds: KindCursor,
    /// The bytecode that `kinds` stands before.
    kinds_bci: u32,
    /// The current bytecode's operands stay here until its instruction is out, so that a probe sees them.
    stack: Vec<Operand>,
    bci: u32,
    /// The local that the next bytecode stores to, which the current one may write itself.
    next_store: Option<u16>,
    has_lock: bool,
    /// The register with the list of locked objects, from when it holds one.
    lock_list: Option<u16>,
    output: Draft,
    probe: Probe,
    snapshot: Option<Snapshot>,
}

impl Translator {
    fn run(method: Method, body: Option<MethodBody<'_>>, probe: Probe) -> Self {
        let lists_locks = !method.class.is_privileged && body.is_some_and(|body| !locks::is_balanced(&body));
        let sized = body.and_then(|body| Some((body, Registers::new(method, &body)?.with_more(lists_locks.into())?)));
        let (fitting, registers) = sized.unzip();
        let registers = registers.unwrap_or_else(|| Registers::without_code(method));
        let capacity = body.map_or(0, |body| body.code.bytecode.len() / 2) + 8;
        let output = Draft {
            slots: Vec::with_capacity(capacity),
            bcis: Vec::with_capacity(capacity),
            shape: Shape {
                frame_size: registers.frame_size,
                prologue: 0,
                lists_locks: (lists_locks && fitting.is_some()).into(),
            },
            ..Draft::default()
        };
        let kinds = KindCursor::new(KindFrame { locals: Registers::argument_kinds(method), stack: Vec::new() });
        let mut translator = Self {
            method,
            registers,
            kinds,
            kinds_bci: 0,
            stack: Vec::new(),
            bci: 0,
            next_store: None,
            has_lock: false,
            lock_list: None,
            output,
            probe,
            snapshot: None,
        };
        translator.prologue();
        match (fitting, body) {
            (Some(body), _) => translator.blocks(&body),
            (None, Some(_)) => translator.emit(Op::TooLarge, 0, 0, 0, 0),
            (None, None) if method.handle_intrinsic.is_some() => translator.emit(Op::DispatchHandle, 0, 0, 0, 0),
            (None, None) if method.is_native() => translator.native(),
            (None, None) => translator.emit(Op::Abstract, 0, 0, 0, 0),
        }
        translator
    }

    fn prologue(&mut self) {
        self.emit(Op::Enter, 0, 0, 0, 0);
        if self.method.leaf().is_some() {
            self.emit(Op::Leaf, 0, 0, 0, 0);
            self.relocate_last();
        }
        if self.method.is_synchronized() {
            if self.method.is_static() {
                self.emit(Op::Const, self.registers.lock(), 0, 0, 0);
                self.relocate_last();
            } else {
                self.copy(self.registers.lock(), Operand::Register(0));
            }
            self.has_lock = true;
            self.emit(Op::MonitorEnter, self.registers.lock(), 0, 0, 0);
        }
        self.output.shape.prologue = self.output.slots.len() as u8;
        if self.lists_locks() {
            let list = locks::list_register(self.registers.frame_size);
            self.copy(list, Operand::Constant(0));
            self.lock_list = Some(list);
        }
    }

    fn native(&mut self) {
        self.produce(Op::Native, 0, [0, 0], 0);
        let has_result = self.method.result != BasicType::Void;
        self.kinds.push(if has_result { self.method.result.kind() } else { Kind::Top });
        self.return_(has_result);
    }

    fn blocks(&mut self, body: &MethodBody<'_>) {
        let flow = Flow::of(body);
        let mut starts = vec![0; flow.blocks().len()];
        for (index, block) in flow.blocks().iter().enumerate() {
            if !flow.enter(index, &mut self.kinds) {
                continue;
            }
            starts[index] = self.output.slots.len() as u32;
            self.stack.clear();
            self.stack.extend((0..self.kinds.stack.len()).map(|depth| Operand::Register(self.registers.stack(depth))));
            (self.bci, self.kinds_bci) = (block.start, block.start);
            if block.is_backward_target || block.is_loop_header {
                self.emit(Op::Loop, block.is_backward_target.into(), 0, 0, 0);
            }
            let mut bytecodes = body.code.instructions_in(block.start, block.end).peekable();
            while let Some((bci, bytecode)) = bytecodes.next() {
                self.bci = bci;
                self.next_store =
                    if let Some(&(_, Bytecode::Store(_, slot))) = bytecodes.peek() { Some(slot) } else { None };
                if self.probe == Probe::Bytecode(bci) {
                    self.take_snapshot();
                }
                self.bytecode(&bytecode, body);
                if self.probe != Probe::Nothing {
                    self.catch_up(body, bci + 1);
                }
                if bytecode.branch_target().is_some() {
                    self.relocate_last();
                }
            }
            self.settle(0..self.stack.len());
            if self.snapshot.is_some() {
                return;
            }
        }

        let slot_of = |bci: u32| starts[flow.block_at(bci)];
        let slots = &self.output.slots;
        let relocated = self.output.relocations.iter().map(|&index| &slots[index as usize]);
        for branch in relocated.filter(|instruction| instruction.op().is_branch()) {
            let target = slot_of(branch.x());
            let enters_loop = branch.op() == Op::Goto && slots[target as usize].op() == Op::Loop;
            branch.quicken(if enters_loop { Op::GotoLoop } else { branch.op() }, target);
        }
        self.output.cases.iter_mut().for_each(|case| case.target = slot_of(case.target));
        self.output.handlers = body.code.handlers().map(|handler| slot_of(handler.handler)).collect();
    }

    /// Moves `kinds` past the block's bytecodes that begin before `end`.
    fn catch_up(&mut self, body: &MethodBody<'_>, end: u32) {
        while self.kinds_bci < end {
            let (bytecode, next) = body.code.decode(self.kinds_bci);
            self.kinds.step(&bytecode, body.pool);
            self.kinds_bci = next;
        }
    }

    #[cold]
    fn take_snapshot(&mut self) {
        let locals =
            (0..).zip(&self.kinds.locals).map(|(slot, kind)| (Operand::Register(self.registers.local(slot)), kind));
        let values = locals.chain(self.stack.iter().copied().zip(&self.kinds.stack));
        let mut references: Vec<u16> = values
            .filter_map(|(operand, &kind)| {
                if let (Operand::Register(register), Kind::Reference) = (operand, kind) { Some(register) } else { None }
            })
            .chain(self.has_lock.then(|| self.registers.lock()))
            .chain(self.lock_list)
            .collect();
        references.sort_unstable();
        references.dedup();
        self.snapshot = Some(Snapshot { slot: self.output.slots.len(), stack: self.stack.clone(), references });
    }

    #[inline]
    fn push_slot(&mut self, instruction: Instruction) {
        if self.probe == Probe::Slot(self.output.slots.len()) {
            self.take_snapshot();
        }
        self.output.slots.push(instruction);
        self.output.bcis.push(self.bci as u16);
    }

    fn relocate_last(&mut self) {
        self.output.relocations.push(self.output.slots.len() as u32 - 1);
    }

    fn lists_locks(&self) -> bool {
        self.output.shape.lists_locks != 0
    }

    fn emit(&mut self, op: Op, a: u16, b: u16, c: u16, x: u32) {
        self.push_slot(Instruction::new(op, a, b, c, x, 0));
    }

    fn copy(&mut self, to: u16, from: Operand) {
        match from {
            Operand::Register(register) if register == to => {}
            Operand::Register(register) => self.emit(Op::Move, to, register, 0, 0),
            Operand::Constant(bits) => {
                self.push_slot(Instruction::new(Op::Const, to, 0, 0, bits as u32, (bits >> 32) as u32))
            }
        }
    }

    /// Puts the values at these depths in their own registers.
    fn settle(&mut self, depths: std::ops::Range<usize>) {
        for depth in depths {
            let own = self.registers.stack(depth);
            self.copy(own, self.stack[depth]);
            self.stack[depth] = Operand::Register(own);
        }
    }

    /// Before a local changes, the stack values that stand for it get their own copy.
    fn detach(&mut self, local: u16, below: usize) {
        for depth in 0..below {
            if self.stack[depth] == Operand::Register(local) {
                self.settle(depth..depth + 1);
            }
        }
    }

    /// The register of the value that many below the top.
    fn operand(&mut self, from_top: usize) -> u16 {
        let depth = self.stack.len() - 1 - from_top;
        if let Operand::Register(register) = self.stack[depth] {
            return register;
        }
        self.settle(depth..depth + 1);
        self.registers.stack(depth)
    }

    fn top_constant(&self) -> Option<i32> {
        if let Some(&Operand::Constant(bits)) = self.stack.last() { Some(bits as i32) } else { None }
    }

    fn pop(&mut self, count: usize) {
        self.stack.truncate(self.stack.len() - count);
    }

    /// Where the result of a bytecode with this many operands goes.
    fn destination(&self, pops: usize) -> u16 {
        let depth = self.stack.len() - pops;
        let local = self.next_store.map(|slot| self.registers.local(slot));
        local
            .filter(|&local| !self.stack[..depth].contains(&Operand::Register(local)))
            .unwrap_or(self.registers.stack(depth))
    }

    fn produce(&mut self, op: Op, pops: usize, [b, c]: [u16; 2], x: u32) {
        let result = self.destination(pops);
        self.emit(op, result, b, c, x);
        self.pop(pops);
        self.stack.push(Operand::Register(result));
    }

    fn unary(&mut self, op: Op, c: u16, x: u32) {
        let operand = self.operand(0);
        self.produce(op, 1, [operand, c], x);
    }

    fn binary(&mut self, op: Op, x: u32) {
        let operands = [self.operand(1), self.operand(0)];
        self.produce(op, 2, operands, x);
    }

    /// An instruction with no result, whose `a` is the top value.
    fn consume(&mut self, op: Op, pops: usize, [b, c]: [u16; 2]) {
        let value = self.operand(0);
        self.emit(op, value, b, c, 0);
        self.pop(pops);
    }

    fn constant(&mut self, bits: u64) {
        self.stack.push(Operand::Constant(bits));
    }

    fn bytecode(&mut self, bytecode: &Bytecode, body: &MethodBody<'_>) {
        match *bytecode {
            Bytecode::Nop => {}
            Bytecode::NullConst => self.constant(0),
            Bytecode::IntConst(value) => self.constant(u64::from(value as u32)),
            Bytecode::LongConst(value) => self.constant(value.into()),
            Bytecode::FloatConst(value) => self.constant(f32::from(value).to_bits().into()),
            Bytecode::DoubleConst(value) => self.constant(f64::from(value).to_bits()),
            Bytecode::Ldc(index) => match body.pool.get(index) {
                Constant::Integer(value) => self.constant(u64::from(value as u32)),
                Constant::Long(value) => self.constant(value as u64),
                Constant::Float(value) => self.constant(value.to_bits().into()),
                Constant::Double(value) => self.constant(value.to_bits()),
                _ => self.produce(Op::LinkConstant, 0, [0, index], 0),
            },
            Bytecode::Load(_, slot) => self.stack.push(Operand::Register(self.registers.local(slot))),
            Bytecode::Store(_, slot) => {
                let (local, top) = (self.registers.local(slot), self.stack.len() - 1);
                self.detach(local, top);
                self.copy(local, self.stack[top]);
                self.pop(1);
            }
            Bytecode::Increment(slot, amount) => {
                let local = self.registers.local(slot);
                self.detach(local, self.stack.len());
                self.emit(Op::IntAddConst, local, local, 0, i32::from(amount) as u32);
            }
            Bytecode::ArrayLoad(element) => self
                .binary(by_size(element, [Op::LoadByte, Op::LoadChar, Op::LoadShort, Op::LoadWord, Op::LoadLong]), 0),
            Bytecode::ArrayStore(element) => {
                let op =
                    by_size(element, [Op::StoreByte, Op::StoreShort, Op::StoreShort, Op::StoreWord, Op::StoreLong]);
                let place = [self.operand(2), self.operand(1)];
                self.consume(if element == BasicType::Reference { Op::StoreReference } else { op }, 3, place);
            }
            Bytecode::Stack(op) => self.shuffle(op, body),
            Bytecode::Binary(op, kind) => self.arithmetic(op, kind),
            Bytecode::Negate(kind) => {
                self.unary(by_kind(kind, [Op::IntNegate, Op::LongNegate, Op::FloatNegate, Op::DoubleNegate]), 0, 0)
            }
            Bytecode::Convert(from, to) => self.convert(from, to),
            Bytecode::Compare(kind, nan) => {
                let op = by_kind(kind, [Op::LongCompare, Op::LongCompare, Op::FloatCompare, Op::DoubleCompare]);
                self.binary(op, if nan == NanIs::Less { -1i32 as u32 } else { 1 });
            }
            Bytecode::If(condition, target) | Bytecode::IfNull(condition, target) => {
                self.branch(condition, 1, Some(0), target)
            }
            Bytecode::IfIntCompare(condition, target) | Bytecode::IfRefCompare(condition, target) => {
                self.branch(
                    condition,
                    2,
                    self.top_constant().and_then(|constant| i16::try_from(constant).ok()),
                    target,
                );
            }
            Bytecode::Goto(target) => {
                self.settle(0..self.stack.len());
                self.emit(Op::Goto, 0, 0, 0, target);
            }
            Bytecode::Jsr(_) | Bytecode::Ret(_) => unreachable!("subroutines were inlined"),
            Bytecode::Switch(bci) => {
                let switch = body.code.switch(bci);
                self.settle(0..self.stack.len() - 1);
                let op = if switch.is_table() { Op::TableSwitch } else { Op::LookupSwitch };
                let (key, table) = (self.operand(0), self.output.cases.len() as u32);
                let cases = switch.cases().chain([(0, switch.default())]);
                self.output.cases.extend(cases.map(|(key, target)| Case { key, target }));
                self.push_slot(Instruction::new(op, key, 0, 0, table, switch.len() as u32));
                self.relocate_last();
                self.pop(1);
            }
            Bytecode::Return(kind) => self.return_(kind.is_some()),
            Bytecode::GetStatic(index) => self.produce(Op::LinkGetStatic, 0, [0, index], 0),
            Bytecode::PutStatic(index) => self.consume(Op::LinkPutStatic, 1, [0, index]),
            Bytecode::GetField(index) => self.unary(Op::LinkGetField, index, 0),
            Bytecode::PutField(index) => {
                let object = self.operand(1);
                self.consume(Op::LinkPutField, 2, [object, index]);
            }
            Bytecode::Invoke(kind, index) => self.call(kind, index, MethodDescriptor::new(body.pool.descriptor(index))),
            Bytecode::New(index) => self.produce(Op::LinkNew, 0, [0, index], 0),
            Bytecode::NewArray(element) => {
                let index = BasicType::PRIMITIVES.iter().position(|&primitive| primitive == element);
                self.unary(Op::NewArray, 0, index.expect("it makes arrays of primitives") as u32);
                self.relocate_last();
            }
            Bytecode::NewObjectArray(index) => self.unary(Op::LinkNewArray, index, 0),
            Bytecode::MultiNewArray(index, dimensions) => {
                let first = self.stack.len() - usize::from(dimensions);
                self.settle(first..self.stack.len());
                self.produce(
                    Op::NewMultiArray,
                    dimensions.into(),
                    [self.registers.stack(first), index],
                    dimensions.into(),
                );
            }
            Bytecode::ArrayLength => self.unary(Op::ArrayLength, 0, 0),
            Bytecode::Throw => {
                self.consume(Op::Throw, 1, [0, 0]);
                self.stack.clear();
            }
            Bytecode::CheckCast(index) => {
                let object = self.operand(0);
                self.emit(Op::LinkCheckCast, 0, object, index, 0);
            }
            Bytecode::InstanceOf(index) => self.unary(Op::LinkInstanceOf, index, 0),
            Bytecode::MonitorEnter if self.lists_locks() => self.consume(Op::ListedEnter, 1, [0, 0]),
            Bytecode::MonitorExit if self.lists_locks() => self.consume(Op::ListedExit, 1, [0, 0]),
            Bytecode::MonitorEnter => self.consume(Op::MonitorEnter, 1, [0, 0]),
            Bytecode::MonitorExit => self.consume(Op::MonitorExit, 1, [0, 0]),
        }
    }

    fn shuffle(&mut self, op: StackOp, body: &MethodBody<'_>) {
        let shuffle = if matches!(op, StackOp::Pop | StackOp::Dup | StackOp::DupX1 | StackOp::Swap) {
            // These take no long or double.
            op.shuffle(std::iter::repeat(Kind::Int))
        } else {
            self.catch_up(body, self.bci);
            op.shuffle(self.kinds.stack.iter().rev().copied())
        };
        let shuffle = shuffle.expect("the code is verified");
        let (base, top) = (self.stack.len() - shuffle.pops, self.stack.len());
        if matches!(op, StackOp::Pop | StackOp::Pop2 | StackOp::Dup | StackOp::Dup2) {
            // A copy may stand for the register below it, which does not change before the copy is popped.
            return shuffle.apply(&mut self.stack);
        }
        self.settle(base..top);
        let mut sources: SmallVec<[u16; 4]> = (base..top).map(|depth| self.registers.stack(depth)).collect();
        if op == StackOp::Swap {
            sources[1] = self.registers.stack(top);
            self.emit(Op::Move, sources[1], self.registers.stack(top - 1), 0, 0);
        }
        // From the top down, each value is copied before its register is overwritten.
        for (offset, &source) in shuffle.pushes.iter().enumerate().rev() {
            let to = self.registers.stack(base + offset);
            self.copy(to, Operand::Register(std::mem::replace(&mut sources[usize::from(source)], to)));
        }
        self.stack
            .extend((top..base + shuffle.pushes.len()).map(|depth| Operand::Register(self.registers.stack(depth))));
    }

    fn arithmetic(&mut self, op: BinaryOp, kind: Kind) {
        use Op::*;
        let (ops, with_constant) = match op {
            BinaryOp::Add => ([IntAdd, LongAdd, FloatAdd, DoubleAdd], Some(IntAddConst)),
            BinaryOp::Sub => ([IntSub, LongSub, FloatSub, DoubleSub], Some(IntAddConst)),
            BinaryOp::Mul => ([IntMul, LongMul, FloatMul, DoubleMul], Some(IntMulConst)),
            BinaryOp::Div => ([IntDiv, LongDiv, FloatDiv, DoubleDiv], None),
            BinaryOp::Rem => ([IntRem, LongRem, FloatRem, DoubleRem], None),
            BinaryOp::Shl => ([IntShl, LongShl, IntShl, LongShl], Some(IntShlConst)),
            BinaryOp::Shr => ([IntShr, LongShr, IntShr, LongShr], Some(IntShrConst)),
            BinaryOp::Ushr => ([IntUshr, LongUshr, IntUshr, LongUshr], Some(IntUshrConst)),
            BinaryOp::And => ([IntAnd, LongAnd, IntAnd, LongAnd], Some(IntAndConst)),
            BinaryOp::Or => ([IntOr, LongOr, IntOr, LongOr], None),
            BinaryOp::Xor => ([IntXor, LongXor, IntXor, LongXor], None),
        };
        match with_constant.filter(|_| kind == Kind::Int).zip(self.top_constant()) {
            Some((with_constant, constant)) => {
                let (left, right) =
                    (self.operand(1), if op == BinaryOp::Sub { constant.wrapping_neg() } else { constant });
                self.produce(with_constant, 2, [left, 0], right as u32);
            }
            None => self.binary(by_kind(kind, ops), 0),
        }
    }

    fn convert(&mut self, from: Kind, to: BasicType) {
        let op = match (from, to) {
            // An int is the low half of its register, whatever the high half holds.
            (Kind::Long, BasicType::Int) => Op::Move,
            (_, BasicType::Byte) => Op::IntToByte,
            (_, BasicType::Char) => Op::IntToChar,
            (_, BasicType::Short) => Op::IntToShort,
            (_, BasicType::Int) => by_kind(from, [Op::Move, Op::Move, Op::FloatToInt, Op::DoubleToInt]),
            (_, BasicType::Long) => by_kind(from, [Op::IntToLong, Op::Move, Op::FloatToLong, Op::DoubleToLong]),
            (_, BasicType::Float) => by_kind(from, [Op::IntToFloat, Op::LongToFloat, Op::Move, Op::DoubleToFloat]),
            _ => by_kind(from, [Op::IntToDouble, Op::LongToDouble, Op::FloatToDouble, Op::Move]),
        };
        self.unary(op, 0, 0);
    }

    fn branch(&mut self, condition: Condition, pops: usize, constant: Option<i16>, target: u32) {
        const ON_REGISTER: [Op; 6] = [Op::IfEq, Op::IfNe, Op::IfLt, Op::IfGe, Op::IfGt, Op::IfLe];
        const ON_CONSTANT: [Op; 6] =
            [Op::IfEqConst, Op::IfNeConst, Op::IfLtConst, Op::IfGeConst, Op::IfGtConst, Op::IfLeConst];
        self.settle(0..self.stack.len() - pops);
        let left = self.operand(pops - 1);
        match constant {
            Some(constant) => self.emit(ON_CONSTANT[condition as usize], left, 0, constant as u16, target),
            None => {
                let right = self.operand(0);
                self.emit(ON_REGISTER[condition as usize], left, right, 0, target);
            }
        }
        self.pop(pops);
    }

    fn call(&mut self, kind: InvokeKind, index: u16, signature: MethodDescriptor<'_>) {
        let mut parameters = signature.parameters();
        let count = parameters.by_ref().count() + usize::from(kind.has_receiver());
        let first = self.stack.len() - count;
        let arguments =
            std::array::from_fn(|position| if position < count { self.operand(count - 1 - position) } else { 0 });
        self.settle(first + NAMED_ARGUMENTS..self.stack.len());
        let has_result = parameters.result() != b"V";
        let result = if has_result { self.destination(count) } else { self.registers.stack(first) };
        let op = match kind {
            InvokeKind::Static => Op::LinkStatic,
            InvokeKind::Special => Op::LinkSpecial,
            InvokeKind::Virtual => Op::LinkVirtual,
            InvokeKind::Interface => Op::LinkInterface,
            InvokeKind::Dynamic => Op::LinkDynamic,
        };
        let call = Call {
            head: Instruction::new(op, result, count as u16, index, 0, 0),
            arguments,
            rest: self.registers.stack(first + NAMED_ARGUMENTS.min(count)),
            frame_size: self.registers.frame_size,
            appendix: AtomicU32::new(0),
        };
        let [head, tail] = call.into_slots();
        self.push_slot(head);
        self.pop(count);
        self.push_slot(tail);
        self.stack.extend(has_result.then_some(Operand::Register(result)));
    }

    fn return_(&mut self, has_value: bool) {
        if has_value && matches!(self.method.result, BasicType::Byte | BasicType::Char | BasicType::Short) {
            self.convert(Kind::Int, self.method.result);
        }
        let value = if has_value { self.operand(0) } else { 0 };
        if self.method.is_object_constructor() {
            self.emit(Op::RegisterFinalizer, 0, 0, 0, 0);
        }
        if self.lists_locks() {
            self.emit(Op::CheckReleased, 0, 0, 0, 0);
        }
        if self.has_lock {
            self.emit(Op::MonitorExit, self.registers.lock(), 0, 0, 0);
        }
        self.emit(
            if self.method.result == BasicType::Boolean { Op::ReturnBoolean } else { Op::Return },
            value,
            0,
            0,
            0,
        );
        self.stack.clear();
    }
}

/// The operation for an int, a long, a float or a double.
fn by_kind(kind: Kind, [int, long, float, double]: [Op; 4]) -> Op {
    match kind {
        Kind::Long => long,
        Kind::Float => float,
        Kind::Double => double,
        _ => int,
    }
}

/// The operation for a byte or boolean, a char, a short, four bytes or eight.
pub(super) fn by_size(basic_type: BasicType, [byte, char, short, word, long]: [Op; 5]) -> Op {
    match (basic_type, basic_type.size()) {
        (BasicType::Char, _) => char,
        (_, 1) => byte,
        (_, 2) => short,
        (_, 4) => word,
        _ => long,
    }
}
