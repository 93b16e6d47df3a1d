//! Stack traces: recording one in a throwable, and describing its frames as `StackTraceElement`s.

use rjvm_classfile::describe_null_access;
use rjvm_vm::backtrace::{self, BACKTRACE};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownClass;
use rjvm_vm::metadata::Symbol;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::stack::JavaFrame;
use rjvm_vm::threads::Thread;

use super::either::either;
use super::{fields, modules, names};
use crate::export::exports;
use crate::release;

// What `StackTraceElement.lineNumber` holds when there is no line.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
fields!("java/lang/StackTraceElement" {
    CLASS = "declaringClassObject", CLASS_NAME = "declaringClass", METHOD_NAME = "methodName", FILE_NAME = "fileName",
    LINE = "lineNumber", LOADER_NAME = "classLoaderName", MODULE_NAME = "moduleName", MODULE_VERSION = "moduleVersion",
});
fields!("java/lang/ClassLoader" { NAME_OF_LOADER = "name" });

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Throwable" { "fillInStackTrace(I)Ljava/lang/Throwable;" => fill_in }
};

exports! {
    JVM_FillInStackTrace => fill_in,
    JVM_InitStackTraceElementArray => either(release::passes_backtrace(), describe_backtrace, describe_throwable),
    JVM_GetExtendedNPEMessage => null_pointer_message,
}

fn fill_in(thread: &mut Thread, throwable: Handle) -> Result<Handle> {
    backtrace::fill_in(thread, throwable)?;
    Ok(throwable)
}

/// A `StackTraceElement[]` for exactly these frames.
pub fn elements(thread: &mut Thread, frames: &[JavaFrame]) -> Result<Handle> {
    let class = ELEMENT.initialized(thread)?;
    thread.new_object_array(class, frames, |thread, &frame| {
        let element = thread.new_instance(class)?;
        describe(thread, element, frame)?;
        Ok(element)
    })
}

pub(super) fn describe(thread: &mut Thread, element: Handle, frame: JavaFrame) -> Result<()> {
    let method = frame.method();
    let class = method.class;
    element.set_object(thread, CLASS.get(), class.mirror());
    let class_name = names::of_class(thread, class)?;
    element.set_object(thread, CLASS_NAME.get(), class_name);
    let loader_name = class.loader.object(thread).and_then(|loader| loader.get_object(thread, NAME_OF_LOADER.get()));
    element.set_object(thread, LOADER_NAME.get(), loader_name);
    let texts = [
        (&METHOD_NAME, Some(method.name.bytes())),
        (&FILE_NAME, frame.body.pool.attributes().source_file()),
        (&MODULE_NAME, class.module.name.map(Symbol::bytes)),
        (&MODULE_VERSION, modules::version(class.module).map(Symbol::bytes)),
    ];
    for (field, text) in texts {
        let text = names::interned(thread, text)?;
        element.set_object(thread, field.get(), text);
    }
    element
        .set(LINE.get(), if method.is_native() { NATIVE_LINE } else { frame.line().map_or(UNKNOWN_LINE, i32::from) });
    Ok(())
}

fn describe_backtrace(thread: &mut Thread, elements: Handle, record: Option<Handle>) -> Result<()> {
    let frames = record.map(|record| backtrace::frames(thread, record)).unwrap_or_default();
    if frames.len() != elements.length() {
        return Err(thread.throw_without_message(Exception::IndexOutOfBoundsException));
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread.scope(|thread| {
            let element = elements.element(thread, index);
            let element = thread.non_null(element)?;
            describe(thread, element, frame)
        })
    })
}

fn describe_throwable(thread: &mut Thread, elements: Handle, throwable: Handle) -> Result<()> {
    let record = throwable.get_object(thread, BACKTRACE.get());
    describe_backtrace(thread, elements, record)
}

fn null_pointer_message(thread: &mut Thread, exception: Handle) -> Result<Option<Handle>> {
    if !rjvm_vm::vm().options.describe_null_pointers {
        return Ok(None);
    }
    let origin = exception.get_object(thread, BACKTRACE.get()).and_then(|record| backtrace::origin(thread, record));
    let message = origin.and_then(|frame| describe_null_access(&frame.body.method_body()?, frame.bci));
    message.map(|message| string::new(thread, &message)).transpose()
}
