//! What each bytecode instruction does to the abstract frame.

use rjvm_classfile::{self as classfile, BasicType, Instruction, Kind, StackOp};

use super::{Builder, Step, basic_type};
use crate::ir::{BinaryOp, Callee, Op, UnaryOp, Value, Values};
use crate::{Constant, ExitAction, Helper, ImplicitException, Resume};

impl Builder<'_> {
    pub(super) fn instruction(&mut self, instruction: Instruction) -> Step {
        use Instruction::*;
        let result = match instruction {
            Nop => return Ok(()),
            NullConst => self.constant(Constant::Null),
            IntConst(int) => self.int(int),
            LongConst(long) => self.constant(Constant::Long(long.into())),
            FloatConst(float) => self.constant(Constant::Float(f32::from(float).to_bits())),
            DoubleConst(double) => self.constant(Constant::Double(f64::from(double).to_bits())),
            Ldc(index) => self.load_constant(index)?,
            Load(kind, slot) => self.local(slot, kind),
            Binary(op, _) => {
                let [left, right] = self.pop_array();
                self.arithmetic(op, left, right)?
            }
            Negate(_) => {
                let operand = self.pop();
                self.unary(UnaryOp::Negate, operand)
            }
            Convert(from, to) => {
                let operand = self.pop();
                if from == to.kind() { self.narrow(operand, to) } else { self.convert(operand, to) }
            }
            Compare(_, nan) => {
                self.prepare_for_branch();
                let [left, right] = self.pop_array();
                self.binary(BinaryOp::ThreeWay(nan), left, right)
            }
            GetStatic(index) => self.get_field(index, None)?,
            GetField(index) => {
                let object = self.pop();
                self.get_field(index, Some(object))?
            }
            ArrayLoad(ty) => {
                let [array, index] = self.pop_array();
                self.load_element(ty, array, index)?
            }
            ArrayLength => {
                let array = self.pop();
                self.check_not_null(array)?;
                self.array_length(array)
            }
            New(index) => self.new_instance(index)?,
            NewArray(element) => {
                let length = self.pop();
                self.new_primitive_array(element, length)
            }
            NewObjectArray(index) => {
                let length = self.pop();
                self.new_object_array(index, length)?
            }
            MultiNewArray(index, dimensions) => {
                let lengths = self.pop_many(dimensions.into());
                self.new_multi_array(index, &lengths)?
            }
            CheckCast(index) => {
                let object = self.pop();
                self.check_cast(object, index)?;
                object
            }
            InstanceOf(index) => {
                self.prepare_for_branch();
                let object = self.pop();
                self.instance_of(object, index)?
            }
            Invoke(kind, index) => match self.invoke(kind, index)? {
                Some(result) => result,
                None => return Ok(()),
            },
            other => return self.statement(other),
        };
        self.push(result);
        Ok(())
    }

    /// An instruction that pushes no new value.
    fn statement(&mut self, instruction: Instruction) -> Step {
        use Instruction::*;
        match instruction {
            Store(_, slot) => self.path.frame.locals[usize::from(slot)] = Some(self.pop()),
            Increment(slot, amount) => {
                let old = self.local(slot, Kind::Int);
                self.path.frame.locals[usize::from(slot)] = Some(self.binary_with(BinaryOp::Add, old, amount.into()));
            }
            Stack(op) => self.shuffle(op),
            PutStatic(index) => {
                let value = self.pop();
                self.put_field(index, None, value)?;
            }
            PutField(index) => {
                let [object, value] = self.pop_array();
                self.put_field(index, Some(object), value)?;
            }
            ArrayStore(ty) => {
                let [array, index, value] = self.pop_array();
                self.store_element(ty, array, index, value)?;
            }
            MonitorEnter => {
                let object = self.pop();
                self.check_not_null(object)?;
                self.move_to(self.scope().next_bci);
                self.synchronize(Op::MonitorEnter, object, Resume::At);
            }
            MonitorExit => {
                let object = self.pop();
                self.check_not_null(object)?;
                self.synchronize(Op::MonitorExit, object, Resume::At);
            }
            If(test, target) | IfNull(test, target) => {
                let operand = self.pop();
                let zero = self.zero(self.graph.kind(operand));
                self.conditional(test, operand, zero, target)?;
            }
            IfIntCompare(test, target) | IfRefCompare(test, target) => {
                let [left, right] = self.pop_array();
                self.conditional(test, left, right, target)?;
            }
            Goto(target) => self.jump(target)?,
            Switch(bci) => {
                let key = self.pop();
                self.switch(key, self.scope().body.code.switch(bci))?;
            }
            Return(kind) => self.return_(kind.is_some())?,
            Throw => {
                let exception = self.pop();
                let is_not_null = self.is_nonzero(exception);
                self.guard(is_not_null, ExitAction::Keep)?;
                self.dispatch(exception, Resume::At)?;
            }
            other => unreachable!("{other:?} gives a value, or is part of a subroutine, which must be inlined first"),
        }
        Ok(())
    }

    fn local(&mut self, slot: u16, kind: Kind) -> Value {
        self.of_kind(self.path.frame.locals[usize::from(slot)], kind)
    }

    fn shuffle(&mut self, op: StackOp) {
        let stack = &mut self.path.frame.stack;
        let kinds = stack.iter().rev().map(|&value| self.graph.kind(value));
        let shuffle = op.shuffle(kinds).expect("verified code splits no long or double");
        let taken: Values = stack.drain(stack.len() - shuffle.pops..).collect();
        stack.extend(shuffle.pushes.iter().map(|&index| taken[usize::from(index)]));
    }

    /// A branch usually follows, and may become a guard. With its state taken now, the result that it tests is not in
    /// that state, and need never be computed as a number.
    fn prepare_for_branch(&mut self) {
        if self.scope().speculates {
            self.guard_state();
        }
    }

    fn arithmetic(&mut self, op: classfile::BinaryOp, left: Value, right: Value) -> Step<Value> {
        let op = match op {
            classfile::BinaryOp::Add => BinaryOp::Add,
            classfile::BinaryOp::Sub => BinaryOp::Sub,
            classfile::BinaryOp::Mul => BinaryOp::Mul,
            classfile::BinaryOp::Div => BinaryOp::Div,
            classfile::BinaryOp::Rem => BinaryOp::Rem,
            classfile::BinaryOp::Shl => BinaryOp::Shl,
            classfile::BinaryOp::Shr => BinaryOp::Shr,
            classfile::BinaryOp::Ushr => BinaryOp::Ushr,
            classfile::BinaryOp::And => BinaryOp::And,
            classfile::BinaryOp::Or => BinaryOp::Or,
            classfile::BinaryOp::Xor => BinaryOp::Xor,
        };
        match (op, self.graph.kind(left)) {
            (BinaryOp::Div | BinaryOp::Rem, Kind::Int | Kind::Long) => {
                let is_nonzero = self.is_nonzero(right);
                self.check(is_nonzero, ImplicitException::DivisionByZero, &[])?;
            }
            (BinaryOp::Rem, kind) => return Ok(self.float_remainder(kind, [left, right])),
            _ => {}
        }
        Ok(self.binary(op, left, right))
    }

    /// A remainder is exact, so that of two floats can be taken as doubles.
    fn float_remainder(&mut self, kind: Kind, operands: [Value; 2]) -> Value {
        let is_float = kind == Kind::Float;
        let operands =
            operands.map(|operand| if is_float { self.convert(operand, BasicType::Double) } else { operand });
        let remainder = self.pure(Op::Call(Callee::Helper(Helper::DoubleRemainder)), Kind::Double, &operands);
        if is_float { self.convert(remainder, basic_type(kind)) } else { remainder }
    }
}
