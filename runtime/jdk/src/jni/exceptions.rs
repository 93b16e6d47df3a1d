//! Throwing and inspecting exceptions from C.

use std::io::{self, Write};
use std::process;

use rjvm_vm::exception::Result;
use rjvm_vm::known::KnownMethod;
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use super::JNI_OK;
use super::memory::Text;
use crate::export::Env;
use crate::system::threads;

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

/// Runs something that may call Java. Libraries, the JDK's too, do that with an exception pending, which
/// therefore waits, and is pending again afterwards unless `body` throws another.
#[inline]
pub fn setting_aside<T>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> Result<T>) -> Result<T> {
    let earlier = thread.take_exception();
    let result = body(thread)?;
    if let Some(exception) = earlier {
        let _still_pending = thread.throw_object(exception);
    }
    Ok(result)
}

pub fn throw(thread: &mut Thread, exception: Handle) -> i32 {
    let _pending = thread.throw_object(exception);
    JNI_OK
}

pub fn throw_new(thread: &mut Thread, class: Class, message: Text) -> i32 {
    let _pending = thread.throw_made(|thread| {
        let message = message.bytes().map(|text| string::from_mutf8(thread, text)).transpose()?;
        thread.new_throwable(class, message)
    });
    JNI_OK
}

/// Libraries call it after almost everything, so it stays in native code: a collection never changes the answer.
pub unsafe extern "C" fn is_pending(env: Env) -> bool {
    // SAFETY: C passes its own environment, and no object is touched.
    unsafe { env.thread() }.check().is_err()
}

pub fn clear(thread: &mut Thread) {
    thread.take_exception();
}

pub fn describe(thread: &mut Thread) {
    let Some(exception) = thread.take_exception() else { return };
    let name = thread.object().map(|object| threads::name_of(thread, object));
    let name = name.map(|name| format!("in thread \"{name}\" ")).unwrap_or_default();
    let _ = thread.blocking(|| write!(io::stderr(), "Exception {name}"));
    if PRINT_STACK_TRACE.call(thread, &[exception.into()]).is_err() {
        clear(thread);
    }
}

pub extern "C" fn fatal_error(_: Env, message: Text) -> ! {
    eprintln!("FATAL ERROR in native method: {}", message.lossy());
    process::abort()
}
