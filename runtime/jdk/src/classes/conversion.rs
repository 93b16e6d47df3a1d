//! The conversions that reflection applies to values: unboxing, then widening (JLS 5.1.2).

use rjvm_classfile::BasicType;
use rjvm_vm::exception::{Exception, Result, Thrown};
use rjvm_vm::objects::{Handle, Value, boxing};
use rjvm_vm::threads::Thread;

pub fn mismatch(thread: &mut Thread) -> Thrown {
    thread.throw(Exception::IllegalArgumentException, "argument type mismatch")
}

pub fn widen(thread: &mut Thread, value: Value, from: BasicType, to: BasicType) -> Result<Value> {
    use BasicType::{Boolean, Byte, Double, Float, Int, Long, Short};
    Ok(match (value, to) {
        _ if from == to => value,
        _ if from == Boolean => return Err(mismatch(thread)),
        (Value::Int(_), Short) if from == Byte => value,
        (Value::Int(_), Int) => value,
        (Value::Int(value), Long) => Value::Long(value.into()),
        (Value::Int(value), Float) => Value::Float(value as f32),
        (Value::Int(value), Double) => Value::Double(value.into()),
        (Value::Long(value), Float) => Value::Float(value as f32),
        (Value::Long(value), Double) => Value::Double(value as f64),
        (Value::Float(value), Double) => Value::Double(value.into()),
        _ => return Err(mismatch(thread)),
    })
}

pub fn to_primitive(thread: &mut Thread, object: Option<Handle>, to: BasicType) -> Result<Value> {
    let object = object.ok_or_else(|| thread.throw_without_message(Exception::IllegalArgumentException))?;
    let (from, value) = boxing::unboxed(thread, object).ok_or_else(|| mismatch(thread))?;
    widen(thread, value, from, to)
}
