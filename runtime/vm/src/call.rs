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
        // SAFETY: the values are the method's arguments. It returns one of its result type, and nothing moves after.
        unsafe {
            let bits = self.call_with_bits(method, arguments.iter().map(|argument| argument.to_bits()))?;
            Ok(Value::from_bits(self, bits, method.result))
        }
    }

    /// As [`Thread::call`], with the arguments and the result in the form of [`Value::to_bits`].
    ///
    /// # Safety
    /// The arguments have the method's types.
    #[inline]
    pub unsafe fn call_with_bits(&mut self, method: Method, arguments: impl Iterator<Item = u64>) -> Result<u64> {
        debug_assert!(self.pending_exception.is_none() && !self.is_in_safe_state());
        arguments.enumerate().for_each(|(index, bits)| self.arguments[index] = bits);
        self.callee = method.id();
        // SAFETY: the thread holds the callee and its arguments, and the entry is the callee's.
        let bits = unsafe { stubs::get().call_java(self, method.entry.load(Ordering::Acquire)) };
        self.check().map(|()| bits)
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
