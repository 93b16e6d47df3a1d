//! The access and property flags of classes, fields and methods.

use std::ops::{BitAnd, BitOr};

/// A set of `ACC_*` flags. Some bits mean one thing on a class or field and another on a method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Access(pub u16);

macro_rules! flags {
    ($($name:ident $test:ident $bits:literal)*) => {
        impl Access {
            $(
                pub const $name: Self = Self($bits);

                #[inline]
                pub const fn $test(self) -> bool {
                    self.contains(Self::$name)
                }
            )*
        }
    };
}

flags! {
    PUBLIC is_public 0x0001
    PRIVATE is_private 0x0002
    PROTECTED is_protected 0x0004
    STATIC is_static 0x0008
    FINAL is_final 0x0010
    SUPER is_super 0x0020
    SYNCHRONIZED is_synchronized 0x0020
    VOLATILE is_volatile 0x0040
    BRIDGE is_bridge 0x0040
    TRANSIENT is_transient 0x0080
    VARARGS is_varargs 0x0080
    NATIVE is_native 0x0100
    INTERFACE is_interface 0x0200
    ABSTRACT is_abstract 0x0400
    STRICT is_strict 0x0800
    SYNTHETIC is_synthetic 0x1000
    ANNOTATION is_annotation 0x2000
    ENUM is_enum 0x4000
    MODULE is_module 0x8000
}

impl Access {
    pub(crate) const CLASS_FLAGS: Self = Self(0x7631);
    pub(crate) const FIELD_FLAGS: Self = Self(0x50df);
    pub(crate) const METHOD_FLAGS: Self = Self(0x1dff);
    pub(crate) const VISIBILITY: Self = Self(0x0007);

    /// Whether all of `flags` are set.
    #[inline]
    pub const fn contains(self, flags: Self) -> bool {
        self.0 & flags.0 == flags.0
    }

    /// Whether any of `flags` is set.
    #[inline]
    pub const fn intersects(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline]
    pub const fn is_package_private(self) -> bool {
        !self.intersects(Self::VISIBILITY)
    }
}

impl BitOr for Access {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Access {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
