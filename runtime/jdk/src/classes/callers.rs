//! Who is calling: the classes on the stack, without the machinery of reflection and method handles.

use std::ops::ControlFlow;

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::{Annotations, Class};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;
use rjvm_vm::{natives, stack};

use super::mirrors;
use crate::export::exports;

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/reflect/Reflection" { "getCallerClass()Ljava/lang/Class;" => caller_class }
};

exports! {
    JVM_GetCallerClass => caller_class,
    JVM_GetClassContext => class_context,
    JVM_LatestUserDefinedLoader => latest_user_defined_loader,
}

/// The frames are `getCallerClass` itself, the method that asks, and then its callers.
fn caller_class(thread: &mut Thread) -> Result<Option<Class>> {
    let mut depth = 0;
    let answer = stack::find_map(thread, |frame| {
        let method = frame.method();
        depth += 1;
        match depth {
            1 => None,
            2 => (!method.annotations().contains(Annotations::CALLER_SENSITIVE)).then_some(Err(())),
            _ => (!method.is_transparent()).then_some(Ok(method.class)),
        }
    });
    answer
        .transpose()
        .map_err(|()| thread.throw(Exception::InternalError, "CallerSensitive annotation expected at frame 1"))
}

fn class_context(thread: &mut Thread) -> Result<Handle> {
    let mut classes = Vec::new();
    stack::walk(thread, |frame| {
        let method = frame.method();
        if !method.is_native() && !method.is_transparent() {
            classes.push(method.class);
        }
        ControlFlow::Continue(())
    });
    mirrors(thread, classes)
}

fn latest_user_defined_loader(thread: &mut Thread) -> Option<Handle> {
    let loader = stack::find_map(thread, |frame| {
        let class = frame.method().class;
        (!class.loader.is_privileged && !class.extends("jdk/internal/reflect/MagicAccessorImpl"))
            .then_some(class.loader)
    });
    loader?.object(thread)
}
