//! The one abstract interpreter: what each instruction takes from a frame and leaves in it, over any domain of values.

use smallvec::SmallVec;

use crate::{BasicType, ConstantPool, Frame, Instruction, InvokeKind, Kind, MethodDescriptor, StackOp};

/// A value that an instruction makes. A `u16` is a pool index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Made<'a, V> {
    Primitive(Kind),
    Null,
    /// From the subroutine that begins at this bci.
    ReturnAddress(u32),
    Described(&'a [u8]),
    Class(u16),
    Uninitialized,
    ArrayOfClass(u16),
    ArrayOfPrimitive(BasicType),
    /// An element of this array of references.
    ElementOf(V),
    /// A copy of a local that holds this kind.
    Loaded(V, Kind),
    /// What a `checkcast` to this class makes of its operand.
    Cast(V, u16),
}

impl<V> Made<'_, V> {
    #[inline]
    pub fn kind(&self) -> Kind {
        match *self {
            Self::Primitive(kind) | Self::Loaded(_, kind) => kind,
            Self::Described(descriptor) => Kind::of_descriptor(descriptor),
            _ => Kind::Reference,
        }
    }
}

/// What an instruction requires of an operand. A `u16` is a pool index.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Need<'a> {
    /// A reference here may be uninitialised.
    Kind(Kind),
    /// As `Kind`, but a return address passes for a reference.
    Storable(Kind),
    /// An initialised reference.
    Object,
    /// A reference of which only the identity matters.
    Identity,
    Described(&'a [u8]),
    ArrayOf(BasicType),
    AnyArray,
    Returnable(Kind),
    ReadableOwner(u16),
    WritableOwner(u16),
    FieldValue(u16),
}

/// A way in which an instruction does not fit a frame's shape.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Misfit {
    StackUnderflow,
    SplitsValue,
    NoSuchLocal,
}

impl Misfit {
    #[cold]
    pub fn in_unverified_code(self) -> ! {
        panic!("unverified code does not fit its frame: {self:?}")
    }
}

/// The values that frames hold, and the checks on them. By default nothing is checked.
pub(crate) trait Domain<'a> {
    type Value: Copy;
    type Error;
    const TOP: Self::Value;

    fn kind(value: Self::Value) -> Kind;

    fn make(&mut self, made: Made<'a, Self::Value>) -> Self::Value;

    fn misfit(&mut self, misfit: Misfit) -> Self::Error;

    #[inline]
    fn check(&mut self, _value: Self::Value, _need: Need<'a>) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Takes the receiver of a call.
    #[inline]
    fn receive(&mut self, _receiver: Self::Value, _kind: InvokeKind, _method: u16) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Notes that the operand stack grew or shrank by this many slots.
    #[inline]
    fn resize_stack(&mut self, _slots: isize) {}
}

/// Applies `instruction` to `frame`. Its pool index, if it has one, must be of the right sort.
#[inline]
pub(crate) fn execute<'a, D: Domain<'a>>(
    domain: &mut D,
    frame: &mut Frame<D::Value>,
    instruction: &Instruction,
    pool: ConstantPool<'a>,
) -> Result<(), D::Error> {
    Machine { domain, frame, pool }.execute(instruction)
}

struct Machine<'m, 'a, D: Domain<'a>> {
    domain: &'m mut D,
    frame: &'m mut Frame<D::Value>,
    pool: ConstantPool<'a>,
}

const INT: Need = Need::Kind(Kind::Int);

impl<'a, D: Domain<'a>> Machine<'_, 'a, D> {
    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction) -> Result<(), D::Error> {
        use Instruction::*;
        let pool = self.pool;
        let int = Made::Primitive(Kind::Int);
        match *instruction {
            Nop | Goto(_) | Ret(_) | Return(None) => {}
            NullConst => self.push(Made::Null),
            Jsr(entry) => self.push(Made::ReturnAddress(entry)),
            IntConst(_) => self.push(int),
            LongConst(_) => self.push(Made::Primitive(Kind::Long)),
            FloatConst(_) => self.push(Made::Primitive(Kind::Float)),
            DoubleConst(_) => self.push(Made::Primitive(Kind::Double)),
            Ldc(index) => self.push(Made::Described(pool.loadable_descriptor(index).expect("a loadable constant"))),
            Load(kind, slot) => {
                let value = self.local(slot, kind)?;
                self.push(Made::Loaded(value, kind));
            }
            Store(kind, slot) => {
                let value = self.pop(Need::Storable(kind))?;
                self.store(slot.into(), value)?;
            }
            Increment(slot, _) => _ = self.local(slot, Kind::Int)?,
            ArrayLoad(element) => {
                self.pop(INT)?;
                let array = self.pop(Need::ArrayOf(element))?;
                let is_reference = element == BasicType::Reference;
                self.push(if is_reference { Made::ElementOf(array) } else { Made::Primitive(element.kind()) });
            }
            ArrayStore(BasicType::Reference) => self.take([Need::ArrayOf(BasicType::Reference), INT, Need::Object])?,
            ArrayStore(element) => self.take([Need::ArrayOf(element), INT, Need::Kind(element.kind())])?,
            Stack(op) => self.shuffle(op)?,
            Binary(op, kind) => {
                let right = if op.is_shift() { INT } else { Need::Kind(kind) };
                self.compute([Need::Kind(kind), right], Made::Primitive(kind))?;
            }
            Negate(kind) => self.compute([Need::Kind(kind)], Made::Primitive(kind))?,
            Convert(from, to) => self.compute([Need::Kind(from)], Made::Primitive(to.kind()))?,
            Compare(kind, _) => self.compute([Need::Kind(kind); 2], int)?,
            If(..) | Switch(_) => self.take([INT])?,
            IfIntCompare(..) => self.take([INT; 2])?,
            IfRefCompare(..) => self.take([Need::Identity; 2])?,
            IfNull(..) => self.take([Need::Kind(Kind::Reference)])?,
            MonitorEnter | MonitorExit => self.take([Need::Identity])?,
            Return(Some(kind)) => self.take([Need::Returnable(kind)])?,
            GetStatic(field) => self.push(Made::Described(pool.descriptor(field))),
            PutStatic(field) => self.take([Need::Described(pool.descriptor(field))])?,
            GetField(field) => self.compute([Need::ReadableOwner(field)], Made::Described(pool.descriptor(field)))?,
            PutField(field) => self.take([Need::WritableOwner(field), Need::FieldValue(field)])?,
            Invoke(kind, method) => self.invoke(kind, method)?,
            New(_) => self.push(Made::Uninitialized),
            NewArray(element) => self.compute([INT], Made::ArrayOfPrimitive(element))?,
            NewObjectArray(class) => self.compute([INT], Made::ArrayOfClass(class))?,
            MultiNewArray(class, dimensions) => {
                (0..dimensions).try_for_each(|_| self.take([INT]))?;
                self.push(Made::Class(class));
            }
            ArrayLength => self.compute([Need::AnyArray], int)?,
            Throw => self.take([Need::Described(b"Ljava/lang/Throwable;")])?,
            CheckCast(class) => {
                let value = self.pop(Need::Object)?;
                self.push(Made::Cast(value, class));
            }
            InstanceOf(_) => self.compute([Need::Object], int)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, made: Made<'a, D::Value>) {
        let value = self.domain.make(made);
        self.domain.resize_stack(D::kind(value).slots() as isize);
        self.frame.stack.push(value);
    }

    #[inline]
    fn pop_any(&mut self) -> Result<D::Value, D::Error> {
        let value = self.frame.stack.pop().ok_or_else(|| self.domain.misfit(Misfit::StackUnderflow))?;
        self.domain.resize_stack(-(D::kind(value).slots() as isize));
        Ok(value)
    }

    #[inline(always)]
    fn pop(&mut self, need: Need<'a>) -> Result<D::Value, D::Error> {
        let value = self.pop_any()?;
        self.domain.check(value, need)?;
        Ok(value)
    }

    /// Pops operands, which are listed from the deepest.
    #[inline(always)]
    fn take<const N: usize>(&mut self, operands: [Need<'a>; N]) -> Result<(), D::Error> {
        for need in operands.into_iter().rev() {
            self.pop(need)?;
        }
        Ok(())
    }

    #[inline]
    fn compute<const N: usize>(&mut self, operands: [Need<'a>; N], result: Made<'a, D::Value>) -> Result<(), D::Error> {
        self.take(operands)?;
        self.push(result);
        Ok(())
    }

    #[inline]
    fn local(&mut self, slot: u16, kind: Kind) -> Result<D::Value, D::Error> {
        let value = *self.frame.locals.get(usize::from(slot)).ok_or_else(|| self.domain.misfit(Misfit::NoSuchLocal))?;
        self.domain.check(value, Need::Kind(kind))?;
        Ok(value)
    }

    #[inline]
    fn store(&mut self, slot: usize, value: D::Value) -> Result<(), D::Error> {
        let locals = &mut self.frame.locals;
        let last = slot + D::kind(value).slots() - 1;
        *locals.get_mut(last).ok_or_else(|| self.domain.misfit(Misfit::NoSuchLocal))? = D::TOP;
        locals[slot] = value;
        // Overwriting the second half of a long or double destroys it.
        if slot > 0 && D::kind(locals[slot - 1]).is_wide() {
            locals[slot - 1] = D::TOP;
        }
        Ok(())
    }

    fn shuffle(&mut self, op: StackOp) -> Result<(), D::Error> {
        let stack = &mut self.frame.stack;
        let Some(shuffle) = op.shuffle(stack.iter().rev().map(|&value| D::kind(value))) else {
            return Err(self.domain.misfit(if stack.is_empty() {
                Misfit::StackUnderflow
            } else {
                Misfit::SplitsValue
            }));
        };
        shuffle.apply(stack);
        self.domain.resize_stack(match op {
            StackOp::Pop2 => -2,
            StackOp::Pop => -1,
            StackOp::Swap => 0,
            StackOp::Dup | StackOp::DupX1 | StackOp::DupX2 => 1,
            StackOp::Dup2 | StackOp::Dup2X1 | StackOp::Dup2X2 => 2,
        });
        Ok(())
    }

    fn invoke(&mut self, kind: InvokeKind, method: u16) -> Result<(), D::Error> {
        let mut parameters = MethodDescriptor::new(self.pool.descriptor(method)).parameters();
        let listed: SmallVec<[&[u8]; 8]> = parameters.by_ref().collect();
        for parameter in listed.iter().rev() {
            self.pop(Need::Described(parameter))?;
        }
        if kind.has_receiver() {
            let receiver = self.pop_any()?;
            self.domain.receive(receiver, kind, method)?;
        }
        match parameters.result() {
            b"V" => {}
            result => self.push(Made::Described(result)),
        }
        Ok(())
    }
}
