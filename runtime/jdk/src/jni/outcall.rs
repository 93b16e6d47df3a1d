//! Calling a native method's C function.

use std::mem::{self, MaybeUninit};
use std::sync::atomic::Ordering;

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::metadata::{Meta, MetaSlice, Method};
use rjvm_vm::native::{Arguments, NativeFn, Source};
use rjvm_vm::threads::{MAX_ARGUMENTS, Thread};
use smallvec::SmallVec;

use super::abi::Outgoing;
use super::{memory, references};
use crate::export::Env;

/// A C function and its method's argument types, so that a call need not read the descriptor.
struct Binding {
    function: usize,
    argument_types: MetaSlice<BasicType>,
}

/// Makes `function` the C function of `method`, and returns the native that calls it.
pub fn bind(method: Method, function: usize) -> NativeFn {
    let arena = &method.class.loader.data().arena;
    let argument_types = arena.copy(&method.argument_types().collect::<SmallVec<[_; 16]>>());
    method.jni_binding.store(arena.add(Binding { function, argument_types }).id(), Ordering::Release);
    call
}

fn call(thread: &mut Thread, method: Method, arguments: Arguments) -> Result<u64> {
    // SAFETY: `bind` stored a binding before it handed out this function.
    let binding = unsafe { Meta::<Binding>::from_valid_id(method.jni_binding.load(Ordering::Acquire)) };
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
                BasicType::Reference => arguments.object(index).map_or(0, |object| object.cell() as u64),
                _ => arguments.bits(index),
            }
        };
        outgoing.push(bits, basic_type);
    }

    references::fence(thread);
    let outer_frames = mem::take(&mut thread.local_frames);
    thread.enter_safe_state();
    // SAFETY: the library provides the function for a method with these arguments.
    let result = unsafe { outgoing.call(binding.function) };
    thread.critical_depth = 0;
    thread.leave_safe_state();
    thread.local_frames = outer_frames;
    thread.check()?;
    // SAFETY: the function returned the method's result type, and its local references are still alive.
    Ok(unsafe { memory::value(thread, result.bits(method.result), method.result) }.to_bits())
}
