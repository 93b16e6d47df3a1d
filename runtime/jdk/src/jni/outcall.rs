//! Calling a native method's C function, until the method is hot enough for a stub.

use std::mem::MaybeUninit;

use rjvm_classfile::BasicType;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::Method;
use rjvm_vm::native::{Arguments, NativeFn, Source};
use rjvm_vm::threads::{MAX_ARGUMENTS, Thread};

use super::abi::Outgoing;
use super::memory;
use crate::export::Env;

/// Makes `function` the C function of `method`, and returns the native that calls it.
pub fn bind(method: Method, function: usize) -> NativeFn {
    method.bind_jni(Some(function));
    call
}

/// Has the method looked up again at its next call.
pub fn unbind(method: Method) {
    method.bind_native(None);
    method.bind_jni(None);
}

fn call(thread: &mut Thread, method: Method, arguments: Arguments) -> Result<u64> {
    // Another thread may just have unregistered it.
    let binding = method.jni_binding();
    let binding = binding.ok_or_else(|| thread.throw(Exception::UnsatisfiedLinkError, format_args!("'{method}'")))?;
    let mut stack = [const { MaybeUninit::uninit() }; MAX_ARGUMENTS];
    let mut outgoing = Outgoing::new(&mut stack);
    outgoing.push(Env::of(thread).address() as u64, BasicType::Long);
    if method.is_static() {
        outgoing.push(method.class.mirror().cell() as u64, BasicType::Reference);
    }
    for (index, &basic_type) in binding.argument_types.as_slice().iter().enumerate() {
        // SAFETY: the method has an argument of this type there. Its cell in the frame serves as its `jobject`.
        let bits = unsafe {
            match basic_type {
                BasicType::Reference => arguments.object(thread, index).map_or(0, |object| object.cell() as u64),
                _ => arguments.bits(index),
            }
        };
        outgoing.push(bits, basic_type);
    }

    thread.with_local_frame(|thread| {
        // SAFETY: the library provides the function for a method with these arguments.
        let result = thread.blocking(|| unsafe { outgoing.call(binding.function) });
        thread.check()?;
        // SAFETY: the function returned the method's result type, and its local references are still alive.
        Ok(unsafe { memory::value(thread, result.bits(method.result), method.result) }.to_bits())
    })
}
