//! A Java value of any type, and its forms in memory and in a register.

use rjvm_classfile::BasicType;
use rjvm_heap::{ObjectRef, Slot};

use super::Handle;
use crate::threads::Thread;

/// `boolean`, `byte`, `char` and `short` are `Int`, as on the operand stack.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Object(Option<Handle>),
}

impl Value {
    pub const NULL: Self = Self::Object(None);

    /// The form that calls pass. A reference is stale after the next safepoint.
    #[inline]
    pub fn to_bits(self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Int(value) => u64::from(value as u32),
            Self::Long(value) => value as u64,
            Self::Float(value) => u64::from(value.to_bits()),
            Self::Double(value) => value.to_bits(),
            Self::Object(object) => object.map_or(0, |object| u64::from(object.raw().bits())),
        }
    }

    /// Ignores the bits above the type's width.
    ///
    /// # Safety
    /// For a reference, `bits` is null or a current reference.
    #[inline]
    pub unsafe fn from_bits(thread: &mut Thread, bits: u64, basic_type: BasicType) -> Self {
        match basic_type {
            BasicType::Void => Self::Void,
            BasicType::Boolean => Self::Int(i32::from(bits as u8 != 0)),
            BasicType::Byte => Self::Int(i32::from(bits as i8)),
            BasicType::Char => Self::Int(i32::from(bits as u16)),
            BasicType::Short => Self::Int(i32::from(bits as i16)),
            BasicType::Int => Self::Int(bits as i32),
            BasicType::Long => Self::Long(bits as i64),
            BasicType::Float => Self::Float(f32::from_bits(bits as u32)),
            BasicType::Double => Self::Double(f64::from_bits(bits)),
            BasicType::Reference => Self::Object(ObjectRef::from_bits(bits as u32).map(|object| thread.handle(object))),
        }
    }

    /// # Safety
    /// `address` is that of an aligned field or element of that type.
    #[inline]
    pub unsafe fn load(thread: &mut Thread, address: usize, basic_type: BasicType) -> Self {
        // SAFETY: the caller gives a valid location of that size.
        unsafe {
            let bits = match basic_type.size() {
                1 => u64::from((address as *const u8).read_volatile()),
                2 => u64::from((address as *const u16).read_volatile()),
                4 => u64::from((address as *const u32).read_volatile()),
                _ => (address as *const u64).read_volatile(),
            };
            Self::from_bits(thread, bits, basic_type)
        }
    }

    /// # Safety
    /// `address` is that of an aligned field or element of that type, and the value has that type.
    #[inline]
    pub unsafe fn store(self, thread: &mut Thread, address: usize, basic_type: BasicType) {
        let bits = self.to_bits();
        // SAFETY: the caller gives a valid location of that type.
        unsafe {
            match basic_type {
                BasicType::Reference => {
                    thread.mutator.write(Slot::from_address(address), self.object().map(Handle::raw))
                }
                BasicType::Boolean => (address as *mut u8).write_volatile(bits as u8 & 1),
                BasicType::Byte => (address as *mut u8).write_volatile(bits as u8),
                BasicType::Char | BasicType::Short => (address as *mut u16).write_volatile(bits as u16),
                BasicType::Int | BasicType::Float => (address as *mut u32).write_volatile(bits as u32),
                BasicType::Long | BasicType::Double => (address as *mut u64).write_volatile(bits),
                BasicType::Void => unreachable!("nothing has type void"),
            }
        }
    }

    #[track_caller]
    pub fn object(self) -> Option<Handle> {
        let Self::Object(object) = self else { panic!("{self:?} is not a reference") };
        object
    }

    #[track_caller]
    pub fn int(self) -> i32 {
        let Self::Int(value) = self else { panic!("{self:?} is not an int") };
        value
    }

    #[track_caller]
    pub fn long(self) -> i64 {
        let Self::Long(value) = self else { panic!("{self:?} is not a long") };
        value
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions! {
    bool => Int, i8 => Int, u16 => Int, i16 => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double,
    Handle => Object, Option<Handle> => Object,
}

impl From<()> for Value {
    #[inline]
    fn from((): ()) -> Self {
        Self::Void
    }
}
