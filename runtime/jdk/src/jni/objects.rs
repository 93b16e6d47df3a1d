//! Operations on any object: allocation, identity, type tests and monitors.

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known;
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::{Thread, monitor};

use super::exceptions::setting_aside;
use super::status;
use crate::system::threads::registry;

pub fn allocate(thread: &mut Thread, class: Class) -> Result<Handle> {
    if class == known::CLASS.loaded() {
        return Err(thread.throw(Exception::IllegalAccessException, class));
    }
    if !class.has_class_file() || class.is_abstract() || class.is_interface() {
        return Err(thread.throw(Exception::InstantiationException, class));
    }
    setting_aside(thread, |thread| thread.instantiate(class))
}

pub fn class_of(_: &mut Thread, object: Handle) -> Class {
    object.class()
}

pub fn is_instance_of(_: &mut Thread, object: Option<Handle>, class: Class) -> bool {
    object.is_none_or(|object| object.is_instance_of(class))
}

pub fn is_same(_: &mut Thread, one: Option<Handle>, other: Option<Handle>) -> bool {
    one.map(Handle::raw) == other.map(Handle::raw)
}

pub fn is_virtual_thread(_: &mut Thread, object: Option<Handle>) -> bool {
    object.is_some_and(registry::is_virtual)
}

pub fn enter_monitor(thread: &mut Thread, object: Option<Handle>) -> i32 {
    status(thread.non_null(object).map(|object| monitor::enter(thread, object)))
}

pub fn exit_monitor(thread: &mut Thread, object: Option<Handle>) -> i32 {
    status(thread.non_null(object).and_then(|object| monitor::exit(thread, object)))
}
