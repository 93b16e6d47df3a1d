//! The names by which the compiler knows the VM's things.

use rjvm_classfile::Kind;
use serde::{Deserialize, Serialize};

/// An offset in a method's bytecode.
pub type Bci = u32;

/// A loaded class. Opaque: it reaches machine code only through a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ClassId(pub u32);

/// A method. Opaque, like [`ClassId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MethodId(pub u32);

/// A field. Opaque, like [`ClassId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldId(pub u32);

/// A heap object, other than a mirror, that the VM keeps alive and tracks for the length of one compilation.
///
/// Each object has one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub u32);

/// A value known at compile time. Booleans, bytes, chars and shorts are ints, extended as the JVM loads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Constant {
    Int(i32),
    Long(i64),
    /// The bits of a float.
    Float(u32),
    /// The bits of a double.
    Double(u64),
    Null,
    Object(ObjectId),
    /// The `java.lang.Class` object of a class. A mirror is always given this way, never as an `Object`.
    Mirror(ClassId),
}

impl Constant {
    /// What new memory holds.
    pub(crate) fn zero(kind: Kind) -> Constant {
        match kind {
            Kind::Long => Constant::Long(0),
            Kind::Float => Constant::Float(0),
            Kind::Double => Constant::Double(0),
            Kind::Reference => Constant::Null,
            Kind::Int | Kind::Top => Constant::Int(0),
        }
    }
}
