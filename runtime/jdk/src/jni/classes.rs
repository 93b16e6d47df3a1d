//! Defining, finding and comparing classes.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::{self, KnownField, KnownMethod};
use rjvm_vm::loading::{Definition, Loader};
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::objects::Handle;
use rjvm_vm::stack;
use rjvm_vm::threads::Thread;

use super::exceptions::setting_aside;
use super::memory::{self, Text};

const NATIVE_LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";

static LIBRARY_REQUESTER: KnownMethod = KnownMethod::new(NATIVE_LIBRARIES, "getFromClass", "()Ljava/lang/Class;");
static SYSTEM_LOADER: KnownField = KnownField::new("java/lang/ClassLoader", "scl");

pub fn define(thread: &mut Thread, name: Text, loader: Option<Handle>, bytes: *const u8, length: i32) -> Result<Class> {
    // SAFETY: C passes that many bytes.
    let bytes = unsafe { memory::slice(bytes, length) };
    let name = name.bytes().map(Symbol::lease);
    let definition = Definition { name: name.as_deref().copied(), ..Definition::default() };
    setting_aside(thread, |thread| Loader::of(thread, loader).define(thread, bytes, definition))
}

pub fn find(thread: &mut Thread, name: Text) -> Result<Class> {
    let name = match name.bytes() {
        None => return Err(thread.throw(Exception::NoClassDefFoundError, "No class name given")),
        // HotSpot accepts a descriptor too, and libraries have come to rely on it.
        Some([b'L', name @ .., b';'] | name) => Symbol::lease(name),
    };
    setting_aside(thread, |thread| {
        let class = context_loader(thread)?.resolve(thread, *name)?;
        class.initialize(thread)?;
        Ok(class)
    })
}

/// The loader of the running native method; in `JNI_OnLoad`, of the class that asked for the library;
/// and the system class loader where there is neither.
fn context_loader(thread: &mut Thread) -> Result<Loader> {
    let mut context = stack::find_map(thread, |frame| Some(frame.method().class));
    if context.is_some_and(|class| class.name.is(NATIVE_LIBRARIES) && class.loader.is_boot()) {
        context = LIBRARY_REQUESTER.call(thread, &[])?.object().map(Class::from_mirror);
    }
    Ok(context.map_or_else(|| system_loader(thread), |class| class.loader))
}

fn system_loader(thread: &mut Thread) -> Loader {
    let object = known::CLASS_LOADER.loaded().mirror().get_object(thread, SYSTEM_LOADER.get());
    Loader::of(thread, object)
}

pub fn superclass(_: &mut Thread, class: Class) -> Option<Class> {
    class.superclass.filter(|_| !class.is_interface())
}

pub fn is_assignable(_: &mut Thread, from: Class, to: Class) -> bool {
    from == to || !from.is_primitive() && from.is_subtype_of(to)
}

pub fn module(thread: &mut Thread, class: Class) -> Option<Handle> {
    class.module.object(thread)
}
