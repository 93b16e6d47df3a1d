//! The abstract interpreter's checked domain: what each operand's verification type must be.

use std::fmt::Display;

use smallvec::SmallVec;

use super::ClassHierarchy;
use super::fault::{Fault, Verdict, require};
use super::types::{Reference, Type, Types};
use crate::effects::{self, Domain, Made, Misfit, Need};
use crate::{
    BasicType, BitSet, Code, Cursor, Frame, Instruction, InvokeKind, Kind, Member, MethodBody, MethodDescriptor,
};

const BAD_OPERAND: &str = "Bad type on operand stack";

/// Steps through one method whose static constraints hold.
pub(super) struct Checker<'t, 'a, H: ClassHierarchy> {
    pub types: &'t mut Types<'a, H>,
    /// The current instruction.
    pub bci: u32,
    /// Whether a constructor has yet to call `super` or `this`.
    pub is_this_uninitialized: bool,
    pub code: Code<'a>,
    boundaries: BitSet,
    is_constructor: bool,
    /// `None` for void.
    result: Option<Type>,
    stack_slots: isize,
    is_at_load: bool,
    /// The object on which the current instruction calls a constructor, before and after.
    constructed: Option<(Type, Type)>,
    /// The locals that hold an uninitialised object anywhere in the method so far, in ascending order.
    watched: SmallVec<[u16; 4]>,
    /// Those of them that were last replaced.
    replaced: SmallVec<[u16; 4]>,
}

impl<'t, 'a, H: ClassHierarchy> Checker<'t, 'a, H> {
    /// A checker of `body`, and the frame in which that begins.
    pub fn new(
        types: &'t mut Types<'a, H>,
        method: &Member,
        body: &MethodBody<'a>,
        boundaries: BitSet,
    ) -> (Self, Cursor<Type>) {
        let is_constructor = body.pool.utf8(method.name) == b"<init>" && types.current != Reference::OBJECT;
        let this = if is_constructor { Type::UninitializedThis } else { Type::Object(types.current) };
        let result = MethodDescriptor::new(body.descriptor).result();
        let result = (result != b"V").then(|| types.described(result));
        let mut checker = Self {
            types,
            bci: 0,
            is_this_uninitialized: is_constructor,
            code: body.code,
            boundaries,
            is_constructor,
            result,
            stack_slots: 0,
            is_at_load: false,
            constructed: None,
            watched: SmallVec::new(),
            replaced: SmallVec::new(),
        };
        checker.watch(0, this);
        let frame = Frame::with_arguments(&mut checker, body, this);
        (checker, Cursor::new(frame))
    }

    pub fn is_instruction(&self, bci: u32) -> bool {
        (bci as usize) < self.code.bytecode.len() && self.boundaries.contains(bci as usize)
    }

    pub fn stack_slots(&self) -> u16 {
        self.stack_slots as u16
    }

    /// Continues from a frame that did not come from the instruction before.
    pub fn resume(&mut self, stack_slots: u16, is_this_uninitialized: bool) {
        (self.stack_slots, self.is_this_uninitialized) = (stack_slots as isize, is_this_uninitialized);
    }

    /// To be told of each value that a local gets.
    #[inline]
    pub fn watch(&mut self, slot: u16, value: Type) {
        if matches!(value, Type::UninitializedThis | Type::Uninitialized(_))
            && let Err(position) = self.watched.binary_search(&slot)
        {
            self.watched.insert(position, slot);
        }
    }

    /// Replaces uninitialised objects throughout the frame.
    pub fn replace(&mut self, cursor: &mut Cursor<Type>, is_replaced: impl Fn(Type) -> bool, replacement: Type) {
        self.replaced.clear();
        self.replaced
            .extend(self.watched.iter().copied().filter(|&slot| is_replaced(cursor.locals[usize::from(slot)])));
        self.replaced.iter().for_each(|&slot| cursor.set_local(slot.into(), replacement));
        cursor.replace_operands(is_replaced, replacement);
    }

    #[inline(always)]
    pub fn step(&mut self, cursor: &mut Cursor<Type>, instruction: &Instruction) -> Verdict<H::Error> {
        self.is_at_load = matches!(instruction, Instruction::Load(..) | Instruction::Increment(..));
        self.constructed = None;
        effects::execute(self, &mut cursor.frame, instruction, self.types.pool)?;
        cursor.note(instruction);
        require!(self.stack_slots <= self.code.max_stack as isize, "Operand stack overflow");
        match (instruction, self.constructed) {
            (&Instruction::Store(Kind::Reference, slot), _) => self.watch(slot, cursor.locals[usize::from(slot)]),
            (Instruction::Return(None), _) => {
                require!(self.result.is_none(), "Method expects a return value");
                let is_too_early = self.is_constructor && self.is_this_uninitialized;
                require!(!is_too_early, "Constructor must call super() or this() before return");
            }
            (_, Some((before, after))) => self.replace(cursor, |value| value == before, after),
            _ => {}
        }
        Ok(())
    }

    /// Whether the last step called a constructor, which changes the types of locals even if it throws.
    #[inline]
    pub fn has_constructed(&self) -> bool {
        self.constructed.is_some()
    }

    /// The locals that the last step initialised.
    pub fn constructed_locals(&self) -> &[u16] {
        if self.has_constructed() { &self.replaced } else { &[] }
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

    fn check_operand(&mut self, value: Type, need: Need<'a>) -> Verdict<H::Error> {
        let is_array = |test: &dyn Fn(Reference) -> bool| match value {
            Type::Object(array) => test(array),
            _ => value == Type::Null,
        };
        match need {
            Need::Kind(kind) | Need::Storable(kind) => {
                let is_opaque = matches!((value, need), (Type::ReturnAddress(_), Need::Kind(_)) | (Type::Spoiled, _));
                self.expect(value.kind() == kind && !is_opaque, value, || self.types.display(Type::Plain(kind)))
            }
            Need::Identity if !self.types.is_inferring => self.check(value, Need::Kind(Kind::Reference)),
            Need::Object | Need::Identity => self.assign(value, Type::Object(Reference::OBJECT), BAD_OPERAND),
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
                // A constructor may set its own class's fields before it calls `super`.
                let is_early_store = matches!((value, need), (Type::UninitializedThis, Need::WritableOwner(_)));
                if is_early_store && self.types.declares_field(field) { Ok(()) } else { self.check_owner(value, field) }
            }
            Need::FieldValue(field) => {
                // HotSpot's inference extends that leniency to the value.
                let is_early_store = value == Type::UninitializedThis && self.types.is_inferring;
                let is_own = is_early_store && self.types.declares_field(field);
                let value = if is_own { Type::Object(self.types.current) } else { value };
                let wanted = self.types.described(self.types.pool.descriptor(field));
                self.assign(value, wanted, BAD_OPERAND)
            }
        }
    }

    fn check_owner(&mut self, object: Type, member: u16) -> Verdict<H::Error> {
        let owner = Type::Object(self.types.owner_of(member));
        self.assign(object, owner, BAD_OPERAND)?;
        self.check_protected(object, member)
    }

    fn check_protected(&mut self, object: Type, member: u16) -> Verdict<H::Error> {
        if self.types.passes_protected_check(member, object)? {
            return Ok(());
        }
        Err(self.mismatch("Bad access to protected data", object, self.types.display(Type::Object(self.types.current))))
    }

    fn construct(&mut self, object: Type, constructor: u16) -> Verdict<H::Error> {
        let owner = self.types.owner_of(constructor);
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
        self.constructed = Some((object, Type::Object(constructed)));
        Ok(())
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

    #[inline(always)]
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
            Made::ReturnAddress(entry) => Type::ReturnAddress(entry),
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

    #[inline(always)]
    fn check(&mut self, value: Type, need: Need<'a>) -> Verdict<H::Error> {
        match (value, need) {
            (Type::Plain(kind), Need::Kind(needed) | Need::Storable(needed)) if kind == needed => Ok(()),
            _ => self.check_operand(value, need),
        }
    }

    fn receive(&mut self, receiver: Type, kind: InvokeKind, method: u16) -> Verdict<H::Error> {
        match kind {
            InvokeKind::Special if self.types.pool.member(method).name == b"<init>" => self.construct(receiver, method),
            InvokeKind::Special => self.assign(receiver, Type::Object(self.types.current), BAD_OPERAND),
            InvokeKind::Virtual => self.check_owner(receiver, method),
            _ => {
                let interface = Type::Object(self.types.owner_of(method));
                self.assign(receiver, interface, BAD_OPERAND)
            }
        }
    }

    #[inline]
    fn resize_stack(&mut self, slots: isize) {
        self.stack_slots += slots;
    }
}
