//! The JVM's two coarse type systems: what a frame holds, and what memory holds.

use serde::{Deserialize, Serialize};

/// The type of a local or an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
    /// No usable value: unset, in conflict, or the second slot of a long or double.
    Top,
}

impl Kind {
    /// The kind of a value with this field descriptor.
    #[inline]
    pub fn of_descriptor(descriptor: &[u8]) -> Self {
        BasicType::of_descriptor(descriptor).kind()
    }

    /// Whether this is a category 2 type.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Long | Self::Double)
    }

    /// How many local-variable slots a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        1 + self.is_wide() as usize
    }
}

/// The type of a field, array element, parameter or result, with all references alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u8)]
pub enum BasicType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl BasicType {
    pub const PRIMITIVES: [Self; 8] =
        [Self::Boolean, Self::Byte, Self::Char, Self::Short, Self::Int, Self::Long, Self::Float, Self::Double];

    /// The type of a valid field descriptor, or of `V`.
    #[inline]
    pub fn of_descriptor(descriptor: &[u8]) -> Self {
        match descriptor[0] {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'V' => Self::Void,
            _ => Self::Reference,
        }
    }

    /// How a value of this type sits in a frame; `Top` for void.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short | Self::Int => Kind::Int,
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
            Self::Void => Kind::Top,
        }
    }

    /// The size in bytes as a field or element. References are 32 bits.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    #[inline]
    pub const fn descriptor_char(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The keyword in Java source; `object` for references.
    pub const fn java_name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }
}
