//! What compiled code relies on.

use serde::{Deserialize, Serialize};

use super::{Bci, ClassId, Constant, FieldId, MethodId, ObjectId};

/// An answer that compiled code has built in.
///
/// Within one run only `SoleImplementation` can become false (and a `Constant` read from a mutable call site, if the
/// VM chose to answer that). The VM checks those when it installs the code, and invalidates the code when one breaks.
/// The others say what would have to be true again for the code to be valid in another run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fact {
    /// Every loaded, instantiable subclass of `receiver` selects `target` for `method`.
    SoleImplementation {
        receiver: ClassId,
        method: MethodId,
        target: MethodId,
    },
    /// The class is initialised, and the code does not check.
    Initialized(ClassId),
    /// The code contains this method's present body.
    Inlined(MethodId),
    /// A `Class` entry of the pool of `method` resolves to `class`.
    ResolvesClass {
        method: MethodId,
        index: u16,
        class: ClassId,
    },
    /// The instruction links to this field.
    ResolvesField {
        method: MethodId,
        bci: Bci,
        field: FieldId,
    },
    /// The instruction links to this method.
    ResolvesCall {
        method: MethodId,
        bci: Bci,
        target: MethodId,
    },
    /// A method handle or a `MemberName` leads to this method.
    Targets {
        object: ObjectId,
        target: MethodId,
    },
    Constant {
        source: ConstantSource,
        value: Constant,
    },
}

/// Where a constant was read: a root, or one step from a constant that an earlier fact gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ConstantSource {
    Static(FieldId),
    Pool { method: MethodId, index: u16 },
    Appendix { method: MethodId, bci: Bci },
    Field { object: Constant, field: FieldId },
    Element { array: ObjectId, index: u32 },
    Length(ObjectId),
}
