//! The abstract interpreter's checked domain: what each operand's verification type must be.

use std::fmt::Display;

use super::ClassHierarchy;
use super::fault::{Fault, Verdict, require};
use super::types::{Reference, Type, Types};
use crate::effects::{self, Domain, Made, Misfit, Need};
use crate::{BasicType, Frame, Instruction, InvokeKind, Kind, Member, MemberRef, MethodBody, MethodDescriptor};

const BAD_OPERAND: &str = "Bad type on operand stack";

/// Steps through one method whose static constraints hold.
pub(super) struct Checker<'t, 'a, H> {
    pub types: &'t mut Types<'a, H>,
    /// The current instruction.
    pub bci: u32,
    /// Whether a constructor has yet to call `super` or `this`.
    pub is_this_uninitialized: bool,
    /// The code may be an inlined copy, which lives less long than the class.
    code: crate::Code<'t>,
    /// `None` for void.
    result: Option<Type>,
    stack_slots: isize,
    is_at_load: bool,
}

impl<'t, 'a, H: ClassHierarchy> Checker<'t, 'a, H> {
    /// A checker of `code`, which is `body`'s or its inlined form, and the frame in which it begins.
    pub fn new(
        types: &'t mut Types<'a, H>,
        method: &Member,
        body: &MethodBody<'a>,
        code: crate::Code<'t>,
    ) -> (Self, Frame<Type>) {
        let is_this_uninitialized = body.pool.utf8(method.name) == b"<init>" && types.current != Reference::OBJECT;
        let this = if is_this_uninitialized { Type::UninitializedThis } else { Type::Object(types.current) };
        let result = MethodDescriptor::new(body.descriptor).result();
        let result = (result != b"V").then(|| types.described(result));
        let mut checker =
            Self { types, bci: 0, is_this_uninitialized, code, result, stack_slots: 0, is_at_load: false };
        let frame = Frame::with_arguments(&mut checker, body, this);
        (checker, frame)
    }

    /// Continues from a frame that did not come from the instruction before.
    pub fn resume(&mut self, frame: &Frame<Type>, is_this_uninitialized: bool) {
        self.stack_slots = frame.stack.iter().map(|value| value.kind().slots() as isize).sum();
        self.is_this_uninitialized = is_this_uninitialized;
    }

    #[inline]
    pub fn step(&mut self, frame: &mut Frame<Type>, instruction: &Instruction) -> Verdict<H::Error> {
        self.is_at_load = matches!(instruction, Instruction::Load(..) | Instruction::Increment(..));
        effects::execute(self, frame, instruction, self.types.pool)?;
        require!(self.stack_slots <= self.code.max_stack as isize, "Operand stack overflow");
        if let Instruction::Return(None) = instruction {
            require!(self.result.is_none(), "Method expects a return value");
            require!(!self.is_this_uninitialized, "Constructor must call super() or this() before return");
        }
        Ok(())
    }

    /// Whether `instruction` calls a constructor, and so changes the types of locals even if it throws.
    #[inline]
    pub fn constructs(&self, instruction: &Instruction) -> bool {
        matches!(*instruction, Instruction::Invoke(InvokeKind::Special, method)
            if self.types.pool.member(method).name == b"<init>")
    }

    #[cold]
    fn mismatch(&self, cause: &str, value: Type, wanted: impl Display) -> Box<Fault<H::Error>> {
        Fault::rejected(cause).because(format_args!("Type {} is not assignable to {wanted}", self.types.display(value)))
    }

    #[inline]
    pub fn assign(&mut self, value: Type, wanted: Type, cause: &str) -> Verdict<H::Error> {
        if self.types.is_assignable(value, wanted)? {
            return Ok(());
        }
        Err(self.mismatch(cause, value, self.types.display(wanted)))
    }

    #[inline]
    fn expect(&self, fits: bool, value: Type, wanted: impl FnOnce() -> String) -> Verdict<H::Error> {
        let cause = if self.is_at_load { "Bad local variable type" } else { BAD_OPERAND };
        if fits { Ok(()) } else { Err(self.mismatch(cause, value, wanted())) }
    }

    fn check_owner(&mut self, object: Type, member: MemberRef) -> Verdict<H::Error> {
        let owner = Type::Object(self.types.class_at(member.class));
        self.assign(object, owner, BAD_OPERAND)?;
        self.check_protected(object, member)
    }

    fn check_protected(&mut self, object: Type, member: MemberRef) -> Verdict<H::Error> {
        if self.types.passes_protected_check(member, object)? {
            return Ok(());
        }
        Err(self.mismatch("Bad access to protected data", object, self.types.display(Type::Object(self.types.current))))
    }

    fn construct(&mut self, frame: &mut Frame<Type>, object: Type, constructor: MemberRef) -> Verdict<H::Error> {
        let owner = self.types.class_at(constructor.class);
        let constructed = match object {
            Type::UninitializedThis => {
                let is_own = owner == self.types.current || Some(owner) == self.types.direct_superclass();
                require!(is_own, "Bad <init> method call");
                self.is_this_uninitialized = false;
                self.types.current
            }
            Type::Uninitialized(bci) => {
                let Some((Instruction::New(class), _)) = self.code.try_decode(bci.into()) else {
                    return Err(Fault::rejected("Expecting new instruction"));
                };
                require!(self.types.class_at(class) == owner, "Call to wrong <init> method");
                self.check_protected(Type::Object(owner), constructor)?;
                owner
            }
            _ => return Err(self.mismatch("Bad operand type when invoking <init>", object, "an uninitialized object")),
        };
        for copies in [&mut frame.locals, &mut frame.stack] {
            copies.iter_mut().filter(|value| **value == object).for_each(|value| *value = Type::Object(constructed));
        }
        Ok(())
    }

    fn check_special_call(&mut self, receiver: Type, method: MemberRef) -> Verdict<H::Error> {
        let types = &mut *self.types;
        let (owner, current) = (types.class_at(method.class), types.current);
        let is_direct = owner == current
            || Some(owner) == types.direct_superclass()
            || types.class.interfaces.iter().any(|&interface| types.class_at(interface) == owner);
        if !is_direct {
            let bad = "Bad invokespecial instruction";
            require!(types.is_subtype(current, owner)?, "{bad}: current class isn't assignable to reference class.");
            require!(!method.is_interface, "{bad}: interface method reference is in an indirect superinterface.");
        }
        self.assign(receiver, Type::Object(current), BAD_OPERAND)
    }
}

fn is_array_of(array: Reference, element: BasicType) -> bool {
    match element {
        BasicType::Reference => array.component().is_some(),
        BasicType::Byte if array == Reference::array_of_primitive(BasicType::Boolean) => true,
        _ => array == Reference::array_of_primitive(element),
    }
}

impl<'a, H: ClassHierarchy> Domain<'a> for Checker<'_, 'a, H> {
    type Value = Type;
    type Error = Box<Fault<H::Error>>;
    const TOP: Type = Type::TOP;

    #[inline]
    fn kind(value: Type) -> Kind {
        value.kind()
    }

    #[inline]
    fn make(&mut self, made: Made<'a, Type>) -> Type {
        match made {
            Made::Primitive(kind) => Type::Plain(kind),
            Made::Loaded(value, _) => value,
            Made::Described(descriptor) => self.types.described(descriptor),
            Made::Class(class) | Made::Cast(_, class) => Type::Object(self.types.class_at(class)),
            Made::Uninitialized => Type::Uninitialized(self.bci as u16),
            Made::ArrayOfClass(class) => {
                let component = self.types.class_at(class);
                Type::Object(component.with_dimensions(component.dimensions() + 1))
            }
            Made::ArrayOfPrimitive(element) => Type::Object(Reference::array_of_primitive(element)),
            Made::ElementOf(Type::Object(array)) => array.component().map_or(Type::TOP, Type::Object),
            Made::Null | Made::ElementOf(_) => Type::Null,
        }
    }

    #[cold]
    fn misfit(&mut self, misfit: Misfit) -> Self::Error {
        match misfit {
            Misfit::StackUnderflow => Fault::rejected("Operand stack underflow"),
            Misfit::SplitsValue => Fault::rejected(BAD_OPERAND).because("The operands are not whole values"),
            Misfit::NoSuchLocal => Fault::rejected("Illegal local variable number"),
        }
    }

    #[inline]
    fn check(&mut self, value: Type, need: Need<'a>) -> Verdict<H::Error> {
        let is_array = |test: &dyn Fn(Reference) -> bool| match value {
            Type::Object(array) => test(array),
            _ => value == Type::Null,
        };
        match need {
            Need::Kind(kind) | Need::Storable(kind) => {
                let is_stray_address = matches!((value, need), (Type::ReturnAddress(_), Need::Kind(_)));
                self.expect(value.kind() == kind && !is_stray_address, value, || self.types.display(Type::Plain(kind)))
            }
            Need::Object => self.assign(value, Type::Object(Reference::OBJECT), BAD_OPERAND),
            Need::Described(descriptor) => {
                let wanted = self.types.described(descriptor);
                self.assign(value, wanted, BAD_OPERAND)
            }
            Need::ArrayOf(element) => {
                let fits = is_array(&|array| is_array_of(array, element));
                self.expect(fits, value, || format!("an array of {}", element.java_name()))
            }
            Need::AnyArray => self.expect(is_array(&Reference::is_array), value, || "an array".to_owned()),
            Need::Returnable(kind) => {
                self.check(value, Need::Kind(kind))?;
                let result = self.result.ok_or_else(|| Fault::rejected("Method does not expect a return value"))?;
                self.assign(value, result, "Bad return type")
            }
            Need::ReadableOwner(field) | Need::WritableOwner(field) => {
                let field = self.types.pool.member(field);
                // A constructor may set its own class's fields before it calls `super`.
                let is_early_store = matches!((value, need), (Type::UninitializedThis, Need::WritableOwner(_)));
                if is_early_store && self.types.declares_field(field) { Ok(()) } else { self.check_owner(value, field) }
            }
        }
    }

    fn receive(&mut self, frame: &mut Frame<Type>, receiver: Type, kind: InvokeKind, method: u16) -> Verdict<H::Error> {
        let method = self.types.pool.member(method);
        match kind {
            InvokeKind::Special if method.name == b"<init>" => self.construct(frame, receiver, method),
            InvokeKind::Special => self.check_special_call(receiver, method),
            InvokeKind::Virtual => self.check_owner(receiver, method),
            _ => {
                let interface = Type::Object(self.types.class_at(method.class));
                self.assign(receiver, interface, BAD_OPERAND)
            }
        }
    }

    #[inline]
    fn resize_stack(&mut self, slots: isize) {
        self.stack_slots += slots;
    }
}
