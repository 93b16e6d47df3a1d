//! The one trait through which a compilation learns about the running program.

use rjvm_classfile::{BasicType, MethodBody};

use super::{
    Bci, ClassId, Constant, FieldId, ImplicitException, Intrinsic, LeafInfo, MethodId, MethodProfile, ObjectId,
    SiteProfile,
};

/// The VM, as one compilation sees it.
///
/// No answer may load, link or initialise a class, run Java code or throw. `None` always means "not known now", and
/// the compiler then emits code that finds out at run time. Answers may change while a compilation runs.
///
/// A question about an instruction names its method and position. `index` repeats the instruction's constant-pool
/// operand, to save decoding it again.
pub trait Answers {
    fn method(&self, method: MethodId) -> MethodInfo<'_>;

    /// The code of a method and its class's constant pool. `None` for a native, abstract or synthetic method, and for
    /// one whose class is not yet verified. Asked only of a method that the compiler wants to compile or inline.
    fn body(&self, method: MethodId) -> Option<MethodBody<'_>>;

    /// The function that the VM runs in place of a method. Compiled code must call it too, as its result may differ
    /// from that of the bytecode within what the specification allows.
    fn leaf(&self, _method: MethodId) -> Option<LeafInfo> {
        None
    }

    /// What `Reflection.getCallerClass` gives the last of these methods, each called by the one before, if they decide it.
    fn caller_class(&self, _methods: &[MethodId]) -> Option<ClassId> {
        None
    }

    fn class(&self, class: ClassId) -> ClassInfo;

    /// The size of an instance in bytes, header included and a multiple of 8, if compiled code may allocate one
    /// inline. `None` for abstract classes, interfaces, arrays, very large instances and classes with a finalizer.
    fn instance_size(&self, class: ClassId) -> Option<u32>;

    /// Whether the code may be installed where the class has other fields. Its offsets and its size are then
    /// relocated, and only whether [`instance_size`](Self::instance_size) gives one is relied on.
    fn layout_may_change(&self, _class: ClassId) -> bool {
        false
    }

    /// `java.lang.Object`.
    fn object_class(&self) -> ClassId;

    /// The class of one-dimensional arrays of a primitive type.
    fn primitive_array_class(&self, element: BasicType) -> ClassId;

    /// The class of arrays of `component`, if it exists already.
    fn array_class(&self, component: ClassId) -> Option<ClassId>;

    /// Whether an object of class `sub` is an instance of `sup`. True when they are the same.
    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool;

    /// The class that a `Class` entry of the method's pool has resolved to.
    fn resolved_class(&self, method: MethodId, index: u16) -> Option<ClassId>;

    /// The field of the `getfield`, `putfield`, `getstatic` or `putstatic` at `bci`. `None` unless it is resolved and
    /// this instruction passes its link checks (static or not, writing a final). Its class need not be initialised.
    fn resolved_field(&self, method: MethodId, bci: Bci, index: u16) -> Option<FieldInfo>;

    /// What the invoke instruction at `bci`, of any of the five kinds, calls. `None` unless it is linked and this
    /// instruction passes its link checks. The class of a static method need not be initialised.
    fn resolved_call(&self, method: MethodId, bci: Bci, index: u16) -> Option<CallInfo>;

    /// The value of a `String`, `MethodType`, `MethodHandle` or `Dynamic` entry of the method's pool, if resolved.
    /// A dynamic constant of primitive type is given unboxed.
    fn resolved_constant(&self, method: MethodId, index: u16) -> Option<Constant>;

    /// What a virtual or interface call of `method` runs on a receiver of exactly the class `receiver`. `None` if that
    /// call would throw: the class is no subtype of the method's holder, or the selection is abstract or inaccessible.
    fn select(&self, receiver: ClassId, method: MethodId) -> Option<MethodId>;

    /// The one concrete method that a virtual call of `method` runs on every loaded subclass of `receiver` (itself
    /// included) that can have instances. `receiver` is no interface, and is a subtype of the method's holder.
    /// A compilation that uses the answer lists [`Fact::SoleImplementation`](super::Fact::SoleImplementation).
    fn sole_implementation(&self, receiver: ClassId, method: MethodId) -> Option<MethodId>;

    /// The exact class of an object.
    fn class_of(&self, object: ObjectId) -> ClassId;

    /// The value of a static field that cannot change again: its class is initialised, and it is final (but for
    /// `System.in`, `out` and `err`), or `@Stable` and not zero or null.
    fn constant_static(&self, field: FieldId) -> Option<Constant>;

    /// The value of a field of a constant object (`Object` or `Mirror`) that cannot change again: a trusted final
    /// (records, hidden classes, boxes, `String`, `java.lang.invoke`), or a `@Stable` that is not zero or null.
    /// `CallSite.target` may be answered only by a VM that watches the resulting [`Fact`](super::Fact).
    fn constant_field(&self, object: Constant, field: FieldId) -> Option<Constant>;

    /// The length of an array.
    fn array_length(&self, array: ObjectId) -> u32;

    /// The present value of an element. Asked only of `@Stable` arrays, with an index in bounds.
    fn array_element(&self, array: ObjectId, index: u32) -> Option<Constant>;

    /// For a `MethodHandle`, the method that `invokeBasic` runs: `handle.form.vmentry.vmtarget`.
    fn handle_target(&self, handle: ObjectId) -> Option<MethodId>;

    /// For a resolved `MemberName` of a method, its `vmtarget`.
    fn member_target(&self, member: ObjectId) -> Option<MethodId>;

    /// Where method handles keep their targets, once those classes are loaded.
    fn handle_layout(&self) -> Option<HandleLayout>;

    /// The class of the method's parameter number `index` (from 0, without the receiver) if it is a reference type
    /// that the holder's loader has already loaded. Optional: it only sharpens types.
    fn parameter_class(&self, _method: MethodId, _index: usize) -> Option<ClassId> {
        None
    }

    /// As [`parameter_class`](Self::parameter_class), for the result.
    fn result_class(&self, _method: MethodId) -> Option<ClassId> {
        None
    }

    /// Whether the class has no subtype so far. A hint: code that uses it checks.
    fn is_leaf(&self, _class: ClassId) -> bool {
        false
    }

    /// The class that every implementation of the interface so far is or extends. A hint too.
    fn sole_implementor(&self, _interface: ClassId) -> Option<ClassId> {
        None
    }

    /// The instance field of this type that every instance of the class has at this offset.
    fn field_at(&self, _class: ClassId, _offset: u32, _ty: BasicType) -> Option<FieldInfo> {
        None
    }

    /// The class of an exception that instructions throw, if it is loaded.
    fn exception_class(&self, _exception: ImplicitException) -> Option<ClassId> {
        None
    }

    /// For `valueOf` of a primitive in `Integer`, `Long`, `Short` or `Character`: the static field with its cache.
    fn box_cache(&self, _method: MethodId) -> Option<FieldId> {
        None
    }

    /// The counters of a method, or `None` if it has no profile: then the compiler never speculates in its code.
    fn profile(&self, method: MethodId) -> Option<MethodProfile>;

    /// The profile of one instruction. This and the next two are asked only of methods that have a profile.
    fn site_profile(&self, method: MethodId, bci: Bci) -> SiteProfile;

    /// How often the switch at `bci` jumped to `target`, over all the cases that lead there, default included.
    fn switch_count(&self, method: MethodId, bci: Bci, target: Bci) -> u32;

    /// Whether an exception ever entered the handler that starts at `handler`. A VM may count one that passed it by.
    fn handler_entered(&self, method: MethodId, handler: Bci) -> bool;

    /// How often code has left by [`ExitAction::Hoisted`](super::ExitAction::Hoisted) for the loop that starts at
    /// `header`. Asked of methods without a profile too.
    fn hoisting_failures(&self, _method: MethodId, _header: Bci) -> u32 {
        0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo<'a> {
    pub holder: ClassId,
    /// In modified UTF-8, like `descriptor`.
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub is_static: bool,
    pub is_synchronized: bool,
    /// How a virtual or interface call of this method finds its target.
    pub dispatch: Dispatch,
    /// The length of its code in bytes, or 0 if it has none.
    pub code_size: u32,
    /// The size of its current machine code in bytes, or 0. A large one is a reason not to inline it.
    pub compiled_size: u32,
    /// `@ForceInline`, in a class of the JDK or a lambda form.
    pub force_inline: bool,
    /// `@DontInline`, or anything else for which the VM needs the method to keep a frame of its own.
    pub dont_inline: bool,
    /// From [`Intrinsic::find`], for methods of the boot loader's classes only.
    pub intrinsic: Option<Intrinsic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// Nothing overrides it: static, private, final, a constructor, or in a final class.
    Direct,
    /// Through the receiver class's vtable, at [`Symbol::VtableEntry`](super::Symbol::VtableEntry).
    Virtual,
    /// Through the receiver class's lookup table, keyed by this method: it belongs to an interface.
    Interface,
}

/// A linked invoke instruction.
#[derive(Clone, Copy, Debug)]
pub struct CallInfo {
    /// For `invokespecial`, the method to run. For `invokevirtual` and `invokeinterface`, the resolved method.
    /// For `invokedynamic` and signature-polymorphic calls, the static adapter, or the synthetic method of
    /// `invokeBasic` or `linkTo*`. Whatever it is, it takes the instruction's operands in order, then the appendix.
    pub method: MethodId,
    pub appendix: Option<Constant>,
    /// For `invokevirtual` and `invokeinterface`, the class that the instruction names, if known. For `invokespecial`
    /// in an interface, that interface. If this is an interface, a call that does not go through the lookup table
    /// checks that the receiver implements it.
    pub receiver_class: Option<ClassId>,
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub id: FieldId,
    /// The class that declares it.
    pub holder: ClassId,
    /// Bytes from the start of the object. Unused for a static field.
    pub offset: u32,
    pub is_volatile: bool,
    pub is_final: bool,
    /// Final, and not even reflection changes it.
    pub is_trusted: bool,
    /// `Reference.referent`, which the collector may clear at any safepoint.
    pub is_referent: bool,
    /// `@Stable`: if it holds an array, the elements that are not zero or null are constant too.
    pub is_stable: bool,
    /// The field's declared class, if it is a reference type that the holder's loader has already loaded. Optional.
    pub declared_class: Option<ClassId>,
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub is_interface: bool,
    /// `int`, `void` and the like, which have mirrors but no instances.
    pub is_primitive: bool,
    /// It has no subtype but itself: a final class, or an array of those or of a primitive type.
    pub is_final: bool,
    /// Fully initialised. True for arrays.
    pub is_initialized: bool,
    /// `Some(d)` if a class is a subtype of this one exactly when its `supers[d]` is this one.
    pub display_depth: Option<u8>,
    pub array: Option<ArrayInfo>,
}

#[derive(Clone, Copy, Debug)]
pub struct ArrayInfo {
    pub element: BasicType,
    /// The class of the elements, if they are references.
    pub component: Option<ClassId>,
}

/// Offsets of fields in `java.lang.invoke`, in bytes from the start of their objects.
#[derive(Clone, Copy, Debug)]
pub struct HandleLayout {
    /// `MethodHandle.form`
    pub handle_form: u32,
    /// `LambdaForm.vmentry`
    pub form_entry: u32,
    /// The injected `MemberName.vmtarget`: a method id.
    pub member_target: u32,
}
