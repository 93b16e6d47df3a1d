//! Reading and writing fields. A field's id tells its type and whether it is static, so one function serves them all.

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::metadata::Field;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;

use super::abi::EitherRegister;
use super::memory::{self, Id, parameter};
use crate::export::Env;

/// The field, and the object or mirror that holds it.
///
/// # Safety
/// The arguments are a `jobject` and a `jfieldID`.
#[inline]
unsafe fn locate(thread: &mut Thread, object: u64, id: u64) -> Result<(Handle, Field)> {
    // SAFETY: as the caller says.
    unsafe {
        let Id(field): Id<rjvm_vm::metadata::FieldData> = parameter(thread, id)?;
        Ok((if field.is_static() { field.class.mirror() } else { parameter(thread, object)? }, field))
    }
}

pub unsafe extern "C" fn get(env: Env, object: u64, id: u64) -> EitherRegister {
    // SAFETY: C passes its own environment, and an object that has the field.
    EitherRegister::both(unsafe {
        env.enter(|thread| locate(thread, object, id).map(|(holder, field)| holder.get_value(thread, field)))
    })
}

pub unsafe extern "C" fn set(env: Env, object: u64, id: u64, value: EitherRegister) {
    // SAFETY: C passes its own environment, an object that has the field, and a value of the field's type.
    unsafe {
        env.enter(|thread| {
            let (holder, field) = locate(thread, object, id)?;
            rjvm_vm::compiled::static_may_change(thread, field);
            let value = match field.basic_type {
                // As with `putfield`, only the lowest bit counts.
                BasicType::Boolean => Value::Int(value.integer as i32 & 1),
                other => memory::value(thread, value.bits(other), other),
            };
            holder.set_value(thread, field, value);
            Ok(Value::Void)
        });
    }
}
