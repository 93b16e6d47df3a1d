//! Calling Java methods and constructors from C. A method's id tells its result type, so one function serves them all.

use rjvm_classfile::BasicType;
use rjvm_vm::exception::Result;
use rjvm_vm::metadata::MethodData;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;
use smallvec::SmallVec;

use super::abi::{EitherRegister, VaList, variadic};
use super::exceptions::setting_aside;
use super::memory::{self, Id, parameter};
use super::objects;
use crate::export::Env;

/// How C passes a method's arguments.
pub trait Passed: Copy {
    /// # Safety
    /// There is a next argument, of this type.
    unsafe fn next(&mut self, basic_type: BasicType) -> u64;
}

impl Passed for VaList {
    unsafe fn next(&mut self, basic_type: BasicType) -> u64 {
        // SAFETY: as the caller says.
        unsafe { VaList::next(self, basic_type) }
    }
}

/// An array of `jvalue`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Values(*const u64);

impl Passed for Values {
    unsafe fn next(&mut self, _: BasicType) -> u64 {
        // SAFETY: as the caller says.
        let bits = unsafe { self.0.read() };
        self.0 = self.0.wrapping_add(1);
        bits
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dispatch {
    Virtual,
    Nonvirtual,
    Static,
    Construct,
}

/// # Safety
/// `target` is the receiver, or the class to construct; `id` is a `jmethodID`; and the arguments are the method's.
unsafe fn call(env: Env, dispatch: Dispatch, target: u64, id: u64, mut passed: impl Passed) -> EitherRegister {
    // SAFETY: as the caller says.
    let body = |thread: &mut Thread| unsafe {
        let Id(method): Id<MethodData> = parameter(thread, id)?;
        let mut arguments = SmallVec::<[Value; 8]>::new();
        match dispatch {
            Dispatch::Static => method.class.initialize(thread)?,
            Dispatch::Construct => {
                let class = parameter(thread, target)?;
                arguments.push(objects::allocate(thread, class)?.into());
            }
            Dispatch::Virtual | Dispatch::Nonvirtual => arguments.push(parameter::<Handle>(thread, target)?.into()),
        }
        for basic_type in method.signature().parameters().map(BasicType::of_descriptor) {
            arguments.push(memory::value(thread, passed.next(basic_type), basic_type));
        }
        match dispatch {
            Dispatch::Virtual => thread.call_selected(method, &arguments),
            Dispatch::Nonvirtual | Dispatch::Static => thread.call(method, &arguments),
            Dispatch::Construct => thread.call(method, &arguments).map(|_| arguments[0]),
        }
    };
    // SAFETY: C passes its own environment.
    EitherRegister::both(unsafe { env.enter(|thread| -> Result<Value> { setting_aside(thread, body) }) })
}

/// For each kind of call, a module with its three forms. `$fixed` counts the arguments before the method's own.
macro_rules! forms {
    ($($module:ident: $dispatch:ident, $fixed:tt $(, $ignored:ident)?;)*) => {$(
        pub mod $module {
            use super::*;

            variadic!(pub dots, $fixed => list);

            pub unsafe extern "C" fn list(env: Env, target: u64, $($ignored: u64,)? id: u64, list: &VaList) -> EitherRegister {
                // SAFETY: C passes what JNI's header declares.
                unsafe { call(env, Dispatch::$dispatch, target, id, *list) }
            }

            pub unsafe extern "C" fn array(env: Env, target: u64, $($ignored: u64,)? id: u64, values: Values) -> EitherRegister {
                // SAFETY: C passes what JNI's header declares.
                unsafe { call(env, Dispatch::$dispatch, target, id, values) }
            }
        }
    )*};
}

forms! {
    virtual_call: Virtual, 3;
    nonvirtual_call: Nonvirtual, 4, _class;
    static_call: Static, 3;
    new_object: Construct, 3;
}
