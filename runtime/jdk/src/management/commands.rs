//! The diagnostic commands as the `DiagnosticCommand` bean lists and runs them.

use std::ffi::{CStr, c_char};
use std::ptr;

use rjvm_vm::exception::Result;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use crate::diagnostics::command::{self, Caller, Kind};

/// C's `dcmdInfo`.
#[repr(C)]
pub(super) struct CommandInfo {
    name: *const c_char,
    description: *const c_char,
    impact: *const c_char,
    /// The class, name and action of what a security manager is asked for.
    permission: [*const c_char; 3],
    parameter_count: i32,
    is_enabled: bool,
}

/// C's `dcmdArgInfo`.
#[repr(C)]
pub(super) struct ParameterInfo {
    name: *const c_char,
    description: *const c_char,
    type_name: *const c_char,
    default: *const c_char,
    is_mandatory: bool,
    is_option: bool,
    is_multiple: bool,
    position: i32,
}

pub(super) fn names(thread: &mut Thread) -> Result<Handle> {
    super::strings(thread, command::all(Caller::Bean).map(|command| command::text(command.name)))
}

pub(super) fn describe(thread: &mut Thread, names: Handle, infos: *mut CommandInfo) -> Result<()> {
    for index in 0..names.length() {
        let name = names.element(thread, index);
        let name = thread.non_null(name).map(|name| string::to_string(thread, name))?;
        let command = command::find(thread, Caller::Bean, &name)?;
        let info = CommandInfo {
            name: command.name.as_ptr(),
            description: command.description.as_ptr(),
            impact: command.impact.as_ptr(),
            permission: [c"java.lang.management.ManagementPermission".as_ptr(), c"control".as_ptr(), ptr::null()],
            parameter_count: command.parameters.len() as i32,
            is_enabled: true,
        };
        // SAFETY: the library has room for one for each name.
        unsafe { infos.add(index).write(info) };
    }
    Ok(())
}

pub(super) fn describe_parameters(thread: &mut Thread, name: Handle, infos: *mut ParameterInfo) -> Result<()> {
    let name = string::to_string(thread, name);
    for (index, parameter) in command::find(thread, Caller::Bean, &name)?.parameters.iter().enumerate() {
        let is_option = matches!(parameter.kind, Kind::Switch | Kind::Setting);
        let info = ParameterInfo {
            name: parameter.name.as_ptr(),
            description: parameter.description.as_ptr(),
            type_name: if parameter.kind == Kind::Switch { c"BOOLEAN" } else { c"STRING" }.as_ptr(),
            default: (parameter.kind == Kind::Switch).then_some(c"false").map_or(ptr::null(), CStr::as_ptr),
            is_mandatory: parameter.kind == Kind::Required,
            is_option,
            is_multiple: false,
            position: if is_option { -1 } else { index as i32 },
        };
        // SAFETY: the library has room for as many as `describe` announced.
        unsafe { infos.add(index).write(info) };
    }
    Ok(())
}

pub(super) fn run(thread: &mut Thread, line: Handle) -> Result<Handle> {
    let line = string::to_string(thread, line);
    let output = command::run(thread, Caller::Bean, &line)?;
    string::new(thread, &output)
}
