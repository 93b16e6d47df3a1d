//! Classes as Java code sees them: loading, reflection, modules, and the classes on a stack.

mod access_control;
mod array;
mod assertions;
mod attributes;
mod callers;
mod class;
mod constant_pool;
mod conversion;
mod either;
mod invocation;
mod loader;
pub mod modules;
mod names;
mod nesting;
pub mod reflection;
pub mod stack_trace;
mod stack_walk;

use rjvm_vm::exception::Result;
use rjvm_vm::known;
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

pub const NATIVES: &[&[NativeClass]] = &[
    access_control::NATIVES,
    array::NATIVES,
    assertions::NATIVES,
    callers::NATIVES,
    class::NATIVES,
    invocation::NATIVES,
    loader::NATIVES,
    modules::NATIVES,
    nesting::NATIVES,
    stack_trace::NATIVES,
];

/// A `Class[]`.
fn mirrors(thread: &mut Thread, classes: impl IntoIterator<Item = Class>) -> Result<Handle> {
    thread.new_object_array(known::CLASS.loaded(), classes, |_, class| Ok(class.mirror()))
}

/// Declares the fields of one JDK class: `fields!("java/lang/Module" { NAME = "name" })`.
macro_rules! fields {
    ($class:literal { $($constant:ident = $name:literal),* $(,)? }) => {
        $(static $constant: rjvm_vm::known::KnownField = rjvm_vm::known::KnownField::new($class, $name);)*
    };
}

pub(crate) use fields;
