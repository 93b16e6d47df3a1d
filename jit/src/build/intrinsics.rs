//! Expands the methods that [`Intrinsic`] lists.

use rjvm_classfile::{BasicType, Kind};

use super::calls::Call;
use super::knowledge::Condition;
use super::{Builder, Step, argument_kinds, result_kind};
use crate::interface::object::{ARRAY_ELEMENTS, IDENTITY_HASH};
use crate::ir::{Access, AtomicOp, Base, BinaryOp, Callee, Op, Region, Test, UnaryOp, Value};
use crate::{ClassInfo, Constant, Effect, Fact, Intrinsic, MethodId, ObjectId, Ordering, UnsafeOperation};

const CHAR_IN_BYTES: Access = Access {
    index_shift: Some(1),
    ..Access::new(Base::Object, ARRAY_ELEMENTS, BasicType::Char).within(Region::Elements(BasicType::Byte))
};

/// `None` if the method has to be called after all; else its result, if it has one.
type Expansion = Step<Option<Option<Value>>>;

impl Builder<'_> {
    /// Any receiver is not null.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, method: MethodId, call: Call) -> Expansion {
        use Intrinsic::*;
        let args = call.args;
        if let Some(result) = self.arithmetic_intrinsic(intrinsic, call) {
            return Ok(Some(Some(result)));
        }
        let result = match intrinsic {
            GetClass => {
                let class = self.class_of(args[0]);
                Some(self.mirror_of(class))
            }
            HashCode | IdentityHashCode => self.identity_hash(method, call)?,
            Clone => self.clone_object(call),
            ObjectConstructor => self.construct_object(method, call).map(|()| None)?,
            ArrayCopy => self.array_copy(method, call).map(|()| None)?,
            Fill if !self.request.is_provisional && !self.site().threw => {
                self.fill(args, |this| this.call_plainly(method, call))?
            }
            NewArray => self.new_reflected_array(call)?,
            AllocateInstance => return Ok(self.allocate_instance(args[1]).map(Some)),
            BytesEqual => self.bytes_equal([args[0], args[1]], |this| this.call_plainly(method, call))?,
            BytesOrder => self.bytes_order([args[0], args[1]], |this| this.call_plainly(method, call))?,
            CharsToBytes if !self.site().threw => Some(self.chars_to_bytes(args)?),
            CallerClass => {
                let methods: Vec<MethodId> = self.scopes.iter().map(|scope| scope.method).collect();
                return Ok(self
                    .answers
                    .caller_class(&methods)
                    .map(|class| Some(self.constant(Constant::Mirror(class)))));
            }
            MultiplyExact if !self.site().threw => {
                let [low, high] = [BinaryOp::Mul, BinaryOp::MultiplyHigh].map(|op| self.binary(op, args[0], args[1]));
                let sign = self.binary_with(BinaryOp::Shr, low, 63);
                self.guard_against_exception(Condition::new(Test::EQ, high, sign))?;
                Some(low)
            }
            ArrayLength if self.array_info(args[0]).is_some() && !self.site().threw => {
                let is_not_null = self.is_nonzero(args[0]);
                self.guard_against_exception(is_not_null)?;
                Some(self.array_length(args[0]))
            }
            CurrentThread => Some(self.thread_object(self.layout.thread.current_thread)),
            CurrentCarrierThread => Some(self.thread_object(self.layout.thread.carrier_thread)),
            IsInstance | IsAssignableFrom | Cast | IsArray | IsInterface | IsPrimitive => {
                return Ok(self.class_intrinsic(intrinsic, args)?.map(Some));
            }
            PhantomRefersTo => Some(self.read_referent(args)),
            Referent | RefersTo => self.choose(|this, alternatives| {
                let flag = Access::new(Base::Thread, this.layout.thread.is_clearing_references, BasicType::Boolean);
                let flag = this.load(flag, &[]);
                let is_clearing = this.is_nonzero(flag);
                this.when(is_clearing, 0.001, |this| {
                    let result = this.call_plainly(method, call)?;
                    this.offer(alternatives, result)
                })?;
                let result = this.read_referent(args);
                this.offer(alternatives, Some(result))
            })?,
            CheckIndex if !self.site().threw => {
                let zero = self.zero(call.result);
                self.guard_against_exception(Condition::new(Test::GE, args[1], zero))?;
                self.guard_against_exception(Condition::new(Test::BELOW, args[0], args[1]))?;
                Some(args[0])
            }
            GetChar => Some(self.load(CHAR_IN_BYTES, args)),
            PutChar => {
                self.store(CHAR_IN_BYTES, &args[..2], args[2]);
                None
            }
            Unsafe(operation, ty) => self.unsafe_access(operation, ty, &args[1..]),
            LightFence | FullFence => {
                self.append(if intrinsic == FullFence { Op::Fence } else { Op::Barrier }, Kind::Top, &[], None);
                self.clobber_memory();
                None
            }
            IsCompileConstant => Some(self.int(self.graph.constant(args[0]).is_some().into())),
            ProfileBoolean => Some(args[0]),
            InvokeBasic => return self.invoke_basic(call),
            LinkToStatic | LinkToSpecial | LinkToVirtual => return self.link_to(intrinsic, call),
            _ => return Ok(None),
        };
        Ok(Some(result))
    }

    fn arithmetic_intrinsic(&mut self, intrinsic: Intrinsic, call: Call) -> Option<Value> {
        let args = call.args;
        let mut unary = |op| {
            let result = self.unary(op, args[0]);
            if self.graph.kind(result) == call.result { result } else { self.convert(result, BasicType::Int) }
        };
        Some(match intrinsic {
            Intrinsic::Sqrt => unary(UnaryOp::Sqrt),
            Intrinsic::Abs => unary(UnaryOp::Abs),
            Intrinsic::BitCount => unary(UnaryOp::BitCount),
            Intrinsic::LeadingZeros => unary(UnaryOp::LeadingZeros),
            Intrinsic::TrailingZeros => unary(UnaryOp::TrailingZeros),
            Intrinsic::ReverseBytes => unary(UnaryOp::ReverseBytes),
            Intrinsic::Floor if self.features.rounding => self.unary(UnaryOp::Floor, args[0]),
            Intrinsic::Ceil if self.features.rounding => self.unary(UnaryOp::Ceil, args[0]),
            Intrinsic::Rint if self.features.rounding => self.unary(UnaryOp::Rint, args[0]),
            Intrinsic::Fma if self.features.fma => self.pure(Op::Fma, call.result, args),
            Intrinsic::BitCast => self.pure(Op::Unary(UnaryOp::BitCast), call.result, args),
            Intrinsic::Pow if self.graph.constant(args[1]) == Some(Constant::Double(2f64.to_bits())) => {
                self.binary(BinaryOp::Mul, args[0], args[0])
            }
            Intrinsic::Min => self.binary(BinaryOp::Min, args[0], args[1]),
            Intrinsic::Max => self.binary(BinaryOp::Max, args[0], args[1]),
            Intrinsic::RotateLeft => self.binary(BinaryOp::RotateLeft, args[0], args[1]),
            Intrinsic::RotateRight => self.binary(BinaryOp::RotateRight, args[0], args[1]),
            Intrinsic::MultiplyHigh => self.binary(BinaryOp::MultiplyHigh, args[0], args[1]),
            Intrinsic::UnsignedMultiplyHigh => self.binary(BinaryOp::UnsignedMultiplyHigh, args[0], args[1]),
            _ => return None,
        })
    }

    fn construct_object(&mut self, method: MethodId, call: Call) -> Step {
        let object = call.args[0];
        if self.exact_class(object).is_some_and(|class| self.answers.instance_size(class).is_some()) {
            return Ok(());
        }
        let class = self.class_of(object);
        let flag = self.class_word(class, self.layout.class.has_finalizer, BasicType::Boolean);
        let has_finalizer = self.is_nonzero(flag);
        self.choose(|this, alternatives| {
            this.when(has_finalizer, 0.001, |this| {
                this.emit_call(Callee::Direct(Some(method)), call);
                this.offer(alternatives, None)
            })?;
            this.offer(alternatives, None)
        })
        .map(drop)
    }

    /// The referent or, if there is a second argument, whether it is that.
    fn read_referent(&mut self, args: &[Value]) -> Value {
        let access = Access::new(Base::Object, self.layout.reference_referent, BasicType::Reference);
        let referent = self.load(access, &args[..1]);
        args.get(1).map_or(referent, |&other| self.truth(Condition::new(Test::EQ, referent, other)))
    }

    fn thread_object(&mut self, offset: i32) -> Value {
        let thread = self.load(Access::new(Base::Thread, offset, BasicType::Reference), &[]);
        self.knowledge.types.set_never_null(thread);
        thread
    }

    /// The identity hash in the header of an object that is not null: 0 if it has none yet.
    pub(super) fn stored_hash(&mut self, object: Value) -> Value {
        self.load(Access::new(Base::Object, IDENTITY_HASH, BasicType::Int), &[object])
    }

    /// `hash`, which is not 0 with this probability, or else the result of a call.
    pub(super) fn hash_or(
        &mut self,
        hash: Value,
        probability: f32,
        call: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        let is_set = self.is_nonzero(hash);
        self.choose(|this, alternatives| {
            this.when(is_set, probability, |this| this.offer(alternatives, Some(hash)))?;
            let computed = call(this)?;
            this.offer(alternatives, computed)
        })
    }

    fn identity_hash(&mut self, method: MethodId, call: Call) -> Step<Option<Value>> {
        let (is_null, zero) = (self.is_zero(call.args[0]), self.int(0));
        self.choose(|this, alternatives| {
            this.when(is_null, 0.01, |this| this.offer(alternatives, Some(zero)))?;
            let stored = this.stored_hash(call.args[0]);
            let hash = this.hash_or(stored, 0.99, |this| this.call_plainly(method, call))?;
            this.offer(alternatives, hash)
        })
    }

    /// Calls the leaf of a method, or else the method.
    fn call_plainly(&mut self, method: MethodId, call: Call) -> Step<Option<Value>> {
        match self.answers.leaf(method) {
            Some(leaf) => self.call_leaf(method, leaf, call),
            None => Ok(self.emit_call(Callee::Direct(Some(method)), call)),
        }
    }

    fn class_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Step<Option<Value>> {
        let class = self.class_of_mirror(args[0]);
        let known = self.constant_class(class);
        let property = |this: &mut Self, has: fn(ClassInfo) -> bool| {
            known.map(|known| this.int(has(this.answers.class(known)).into()))
        };
        Ok(match intrinsic {
            Intrinsic::IsInterface => property(self, |info| info.is_interface),
            Intrinsic::IsPrimitive => property(self, |info| info.is_primitive),
            Intrinsic::IsArray => property(self, |info| info.array.is_some()).or_else(|| {
                let component = self.class_word(class, self.layout.class.component, BasicType::Int);
                let has_component = self.is_nonzero(component);
                Some(self.truth(has_component))
            }),
            Intrinsic::IsInstance => Some(self.test_instance(args[1], known, |_| Ok(class))?),
            _ if self.site().threw => None,
            Intrinsic::IsAssignableFrom => {
                let is_not_null = self.is_nonzero(args[1]);
                self.guard_against_exception(is_not_null)?;
                let other = self.class_of_mirror(args[1]);
                let holds = self.is_subtype(other, class);
                Some(self.truth(holds))
            }
            _ => Some(self.cast(args[1], class)?),
        })
    }

    fn cast(&mut self, object: Value, class: Value) -> Step<Value> {
        if !self.is_known_instance(object, class) {
            self.unless_null(object, |this| {
                let is_instance = this.is_instance(object, class);
                this.guard_against_exception(is_instance)
            })?;
            if let Some(class) = self.constant_class(class) {
                self.refine(object, class, false, self.path.block);
            }
        }
        Ok(object)
    }

    /// The type of the elements, if a base of `Unsafe` is a primitive array, or null for memory that holds no field.
    fn raw_element(&self, base: Value) -> Option<BasicType> {
        if self.graph.constant(base) == Some(Constant::Null) {
            return Some(BasicType::Byte);
        }
        // The same instructions serve arrays of bytes and of booleans.
        self.primitive_element(base)
            .map(|element| if element == BasicType::Boolean { BasicType::Byte } else { element })
    }

    /// `args` are the object, the offset and the operands.
    fn unsafe_access(&mut self, operation: UnsafeOperation, ty: BasicType, args: &[Value]) -> Option<Value> {
        let access = Access::new(Base::Object, 0, ty).indexed(0);
        let op = match operation {
            // The byte can hold anything here, and not only 0 or 1.
            UnsafeOperation::Get(ordering) if ty == BasicType::Boolean => {
                let byte = self.load(Access { ty: BasicType::Byte, ordering, ..access }, args);
                let is_set = self.is_nonzero(byte);
                return Some(self.truth(is_set));
            }
            UnsafeOperation::Get(ordering) => return Some(self.load(access.ordered(ordering), args)),
            UnsafeOperation::Put(Ordering::Plain) if let Some(element) = self.raw_element(args[0]) => {
                self.append(Op::Store(access.within(Region::Elements(element))), Kind::Top, args, None);
                self.note_effect(Effect::Writes);
                return None;
            }
            UnsafeOperation::Put(ordering) => {
                self.store(access.ordered(ordering), &args[..2], args[2]);
                return None;
            }
            UnsafeOperation::GetAndAdd => AtomicOp::Add,
            UnsafeOperation::GetAndSet => AtomicOp::Exchange,
            UnsafeOperation::CompareAndSet | UnsafeOperation::CompareAndExchange => AtomicOp::CompareAndExchange,
        };
        let old = self.append(Op::Atomic(op, access.ordered(Ordering::Volatile)), ty.kind(), args, None);
        self.clobber_memory();
        Some(match operation {
            UnsafeOperation::CompareAndSet => self.truth(Condition::new(Test::EQ, old, args[2])),
            _ => old,
        })
    }

    fn invoke_basic(&mut self, call: Call) -> Expansion {
        if let Some(target) =
            self.constant_target(call.args[0], call, |this, handle| this.answers.handle_target(handle))
        {
            return self.call_exact(target, call).map(Some);
        }
        let Some(layout) = self.answers.handle_layout() else { return Ok(None) };
        let form = self.load_at(call.args[0], layout.handle_form, BasicType::Reference);
        let member = self.load_at(form, layout.form_entry, BasicType::Reference);
        let method = self.load_at(member, layout.member_target, BasicType::Int);
        Ok(Some(self.emit_indirect_call(Callee::Computed, method, call)))
    }

    /// The last argument is the `MemberName` of the method to call with the others.
    fn link_to(&mut self, linker: Intrinsic, call: Call) -> Expansion {
        let Some((&member, args)) = call.args.split_last() else { return Ok(None) };
        let call = Call { args, ..call };
        let target = self.constant_target(member, call, |this, member| this.answers.member_target(member));
        let layout = self.answers.handle_layout().filter(|_| linker != Intrinsic::LinkToVirtual);
        if linker != Intrinsic::LinkToStatic && (target.is_some() || layout.is_some()) {
            self.check_not_null(args[0])?;
        }
        Ok(Some(match (target, layout) {
            (Some(method), _) if linker == Intrinsic::LinkToVirtual => match self.devirtualize(method, args[0], None) {
                Some(target) => self.call_exact(target, call)?,
                None => self.call_through_table(method, call)?,
            },
            (Some(target), _) => self.call_exact(target, call)?,
            (None, Some(layout)) => {
                let method = self.load_at(member, layout.member_target, BasicType::Int);
                self.emit_indirect_call(Callee::Computed, method, call)
            }
            (None, None) => return Ok(None),
        }))
    }

    /// The method that a constant handle or `MemberName` leads to, if it can be called directly with these operands.
    /// On a path that a type check will rule out, it may not fit them.
    fn constant_target(
        &mut self,
        object: Value,
        call: Call,
        find: impl FnOnce(&Self, ObjectId) -> Option<MethodId>,
    ) -> Option<MethodId> {
        let Constant::Object(object) = self.graph.constant(object)? else { return None };
        let target = find(self, object)?;
        let info = self.answers.method(target);
        let kinds = call.args.iter().map(|&arg| self.graph.kind(arg));
        let fits = argument_kinds(info.descriptor, !info.is_static).eq(kinds)
            && (call.result == Kind::Top || result_kind(info.descriptor) == Some(call.result));
        if !fits || info.is_static && !self.is_initialized(info.holder) {
            return None;
        }
        self.rely_on(Fact::Targets { object, target });
        Some(target)
    }

    fn load_at(&mut self, object: Value, offset: u32, ty: BasicType) -> Value {
        self.load(Access::new(Base::Object, offset as i32, ty), &[object])
    }
}
