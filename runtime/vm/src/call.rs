//! Calling Java from the VM.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use crate::exception::Result;
use crate::metadata::Method;
use crate::objects::{Handle, Value};
use crate::stubs;
use crate::threads::Thread;

impl Thread {
    /// Calls exactly `method`, whose class the caller has initialised. The receiver is the first argument.
    pub fn call(&mut self, method: Method, arguments: &[Value]) -> Result<Value> {
        assert_eq!(arguments.len(), usize::from(method.argument_count), "arguments of {method}");
        debug_assert!(self.pending_exception.is_none() && !self.is_in_safe_state());
        for (cell, argument) in self.arguments.iter_mut().zip(arguments) {
            *cell = argument.to_bits();
        }
        self.callee = method.id();
        // SAFETY: the thread holds the callee and its arguments, and the entry is the callee's.
        let bits = unsafe { stubs::get().call_java(self, method.entry.load(Ordering::Acquire)) };
        self.check()?;
        // SAFETY: the method returned a value of its result type, and nothing has moved since.
        Ok(unsafe { Value::from_bits(self, bits, method.result) })
    }

    /// Calls what `method` selects for the receiver, as `invokevirtual` or `invokeinterface` would.
    /// A static method is simply called.
    pub fn call_selected(&mut self, method: Method, arguments: &[Value]) -> Result<Value> {
        if method.is_static() {
            return self.call(method, arguments);
        }
        let receiver = self.non_null(arguments[0].object())?;
        let selected = receiver.class().select(self, method)?;
        self.call(selected, arguments)
    }

    /// Makes an instance of the constructor's class, and runs the constructor on it.
    pub fn construct(&mut self, constructor: Method, arguments: &[Value]) -> Result<Handle> {
        let object = self.instantiate(constructor.class)?;
        let all: SmallVec<[Value; 8]> = std::iter::once(object.into()).chain(arguments.iter().copied()).collect();
        self.call(constructor, &all)?;
        Ok(object)
    }
}
