//! The natives of the basic values: objects, arrays, strings and floating-point numbers.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{self, Handle, array_copy, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{known, natives};

use super::nothing_to_do;
use crate::export::exports;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Object" {
        "getClass()Ljava/lang/Class;" => |_: &mut Thread, object: Handle| object.class(),
        "hashCode()I" => identity_hash,
        "clone()Ljava/lang/Object;" => clone,
    }
    "java/lang/System" {
        "registerNatives()V" => nothing_to_do,
        "identityHashCode(Ljava/lang/Object;)I" => identity_hash,
        "arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V" => copy_array,
    }
    "java/lang/String" {
        "intern()Ljava/lang/String;" => intern,
    }
    "java/lang/StringUTF16" {
        "isBigEndian()Z" => |_: &mut Thread| cfg!(target_endian = "big"),
    }
    "java/lang/Float" {
        "floatToRawIntBits(F)I" => |_: &mut Thread, value: f32| value.to_bits() as i32,
        "intBitsToFloat(I)F" => |_: &mut Thread, bits: i32| f32::from_bits(bits as u32),
    }
    "java/lang/Double" {
        "doubleToRawLongBits(D)J" => |_: &mut Thread, value: f64| value.to_bits() as i64,
        "longBitsToDouble(J)D" => |_: &mut Thread, bits: i64| f64::from_bits(bits as u64),
    }
    "java/lang/StrictMath" {
        "sqrt(D)D" => |_: &mut Thread, value: f64| value.sqrt(),
    }
};

exports! {
    JVM_IHashCode => identity_hash,
    JVM_Clone => clone,
    JVM_InternString => intern,
    JVM_ArrayCopy => |thread: &mut Thread, _class: *const (), from, from_index, to, to_index, length| {
        copy_array(thread, from, from_index, to, to_index, length)
    },
}

fn identity_hash(thread: &mut Thread, object: Option<Handle>) -> i32 {
    object.map_or(0, |object| objects::identity_hash(thread, object.raw()))
}

fn clone(thread: &mut Thread, original: Handle) -> Result<Handle> {
    let class = original.class();
    if !class.is_array() && !class.is_subtype_of(known::CLONEABLE.loaded()) {
        return Err(thread.throw(Exception::CloneNotSupportedException, class));
    }
    thread.shallow_copy(original)
}

fn copy_array(
    thread: &mut Thread,
    from: Option<Handle>,
    from_index: i32,
    to: Option<Handle>,
    to_index: i32,
    length: i32,
) -> Result<()> {
    array_copy::copy(thread, (from, from_index), (to, to_index), length)
}

fn intern(thread: &mut Thread, text: Option<Handle>) -> Option<Handle> {
    text.map(|text| string::intern(thread, text))
}
