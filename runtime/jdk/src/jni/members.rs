//! Method and field ids: looking them up, and converting them to and from reflection's objects.

use rjvm_classfile::mutf8;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::{Class, FieldData, MethodData, Symbol};
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::exceptions::setting_aside;
use super::memory::{Id, Text};
use crate::classes::reflection;

fn initialize(thread: &mut Thread, class: Class) -> Result<()> {
    setting_aside(thread, |thread| class.initialize(thread))
}

fn existing_symbols(name: Option<&[u8]>, descriptor: Text) -> Option<(Symbol, Symbol)> {
    Some((Symbol::existing(name?)?, Symbol::existing(descriptor.bytes()?)?))
}

pub fn method<const IS_STATIC: bool>(
    thread: &mut Thread,
    class: Class,
    name: Text,
    descriptor: Text,
) -> Result<Id<MethodData>> {
    initialize(thread, class)?;
    let Some((name, descriptor)) = existing_symbols(name.bytes().or(Some(b"<init>")), descriptor) else {
        return Err(thread.throw(Exception::NoSuchMethodError, name.lossy()));
    };
    let found = if name.starts_with(b"<") {
        class.declared_method(name, descriptor)
    } else {
        class.find_method(name, descriptor)
    };
    found.filter(|method| method.is_static() == IS_STATIC && method.descriptor == descriptor).map(Id).ok_or_else(|| {
        let (prefix, holder) = (if IS_STATIC { "static " } else { "" }, class.descriptor());
        let message = format!("{prefix}{}.{name}{descriptor}", mutf8::to_string_lossy(&holder));
        thread.throw(Exception::NoSuchMethodError, message)
    })
}

pub fn instance_field(thread: &mut Thread, class: Class, name: Text, descriptor: Text) -> Result<Id<FieldData>> {
    initialize(thread, class)?;
    let found = existing_symbols(name.bytes(), descriptor).and_then(|(name, descriptor)| {
        class.ancestry().filter_map(|class| class.declared_field(name, descriptor)).find(|field| !field.is_static())
    });
    found.map(Id).ok_or_else(|| {
        thread.throw(Exception::NoSuchFieldError, format_args!("{class}.{} {}", name.lossy(), descriptor.lossy()))
    })
}

pub fn static_field(thread: &mut Thread, class: Class, name: Text, descriptor: Text) -> Result<Id<FieldData>> {
    initialize(thread, class)?;
    let found =
        existing_symbols(name.bytes(), descriptor).and_then(|(name, descriptor)| class.find_field(name, descriptor));
    found
        .filter(|field| field.is_static())
        .map(Id)
        .ok_or_else(|| thread.throw(Exception::NoSuchFieldError, name.lossy()))
}

pub fn from_reflected_method(thread: &mut Thread, object: Handle) -> Result<Id<MethodData>> {
    let method = reflection::method_of(thread, object);
    initialize(thread, method.class).map(|()| Id(method))
}

pub fn from_reflected_field(thread: &mut Thread, object: Handle) -> Result<Id<FieldData>> {
    let field = reflection::field_of(thread, object);
    initialize(thread, field.class).map(|()| Id(field))
}

pub fn to_reflected_method(thread: &mut Thread, _: Option<Handle>, Id(method): Id<MethodData>) -> Result<Handle> {
    setting_aside(thread, |thread| reflection::method_object(thread, method))
}

pub fn to_reflected_field(thread: &mut Thread, _: Option<Handle>, Id(field): Id<FieldData>) -> Result<Handle> {
    setting_aside(thread, |thread| reflection::field_object(thread, field))
}
