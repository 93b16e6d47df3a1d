//! Access control (JVMS 5.4.4).

use std::fmt::Arguments;

use rjvm_classfile::Access;

use super::nest;
use crate::exception::{Exception, Result, Thrown};
use crate::loading::Module;
use crate::metadata::{Class, Field, Method};
use crate::objects::identity_hash;
use crate::threads::Thread;

pub(crate) fn kind_name(access: Access) -> &'static str {
    match (access.contains(Access::INTERFACE), access.contains(Access::ABSTRACT)) {
        (true, _) => "interface",
        (_, true) => "abstract class",
        _ => "class",
    }
}

/// Before JDK 24, reflection generates classes that are exempt from verification and access control.
pub(crate) fn is_reflection_accessor(class: Class) -> bool {
    class.display[1].is_some_and(|root| root.loader.is_boot() && root.name.is("jdk/internal/reflect/MagicAccessorImpl"))
}

impl Class {
    pub fn can_access(self, target: Class) -> bool {
        let target = target.innermost_element();
        target.is_primitive()
            || self.same_package(target)
            || target.access.contains(Access::PUBLIC)
                && self.module.reads(target.module)
                && target.module.exports(target.package, self.module)
            || is_reflection_accessor(self)
    }
}

fn describe_module(thread: &mut Thread, module: Module) -> String {
    match (module.name, module.object(thread)) {
        (None, Some(object)) => format!("unnamed module @{:#x}", identity_hash(thread, object.raw())),
        _ => format!("module {module}"),
    }
}

/// Why modules keep a public class from `from`; `None` if the class is not public.
pub(crate) fn module_obstacle(thread: &mut Thread, from: Class, target: Class) -> Option<String> {
    if !target.access.contains(Access::PUBLIC) {
        return None;
    }
    let (ours, theirs) = (describe_module(thread, from.module), describe_module(thread, target.module));
    let reason = match from.module.reads(target.module) {
        true => format!("{theirs} does not export {} to {ours}", target.package.dotted()),
        false => format!("{ours} does not read {theirs}"),
    };
    Some(format!("class {from} (in {ours}) cannot access class {target} (in {theirs}) because {reason}"))
}

pub fn check_class(thread: &mut Thread, from: Class, target: Class) -> Result<()> {
    if from.can_access(target) {
        return Ok(());
    }
    let target = target.innermost_element();
    let message = module_obstacle(thread, from, target).unwrap_or_else(|| {
        format!("failed to access class {target} from class {from} ({})", target.describe_homes(thread, from))
    });
    Err(thread.throw(Exception::IllegalAccessError, message))
}

/// `named` is the class that the reference names, and `holder` the one that declares the member. `None` if the answer
/// is whether they are nestmates.
fn verdict(from: Class, named: Class, holder: Class, access: Access) -> Option<bool> {
    if access.contains(Access::PUBLIC) || from == holder || is_reflection_accessor(from) {
        return Some(true);
    }
    let is_related = || access.is_static() || named.is_subtype_of(from) || from.is_subtype_of(named);
    (!access.contains(Access::PRIVATE)).then(|| {
        from.same_package(holder)
            || access.contains(Access::PROTECTED) && !from.is_interface() && from.is_subtype_of(holder) && is_related()
    })
}

fn can_access_member(thread: &mut Thread, from: Class, named: Class, holder: Class, access: Access) -> Result<bool> {
    verdict(from, named, holder, access).map_or_else(|| from.is_nestmate_of(thread, holder), Ok)
}

/// False also if finding out would load a nest's host.
pub(super) fn allows_quietly(from: Class, named: Class, holder: Class, access: Access) -> bool {
    let are_nestmates = || from.nest_host_quietly().is_some_and(|host| holder.nest_host_quietly() == Some(host));
    verdict(from, named, holder, access).unwrap_or_else(are_nestmates)
}

/// It is public there, though `Object` declares it protected.
pub(super) fn is_array_clone(named: Class, method: Method) -> bool {
    named.is_array() && method.name.is("clone")
}

fn refuse_member(thread: &mut Thread, from: Class, holder: Class, access: Access, member: Arguments<'_>) -> Thrown {
    let words = [(Access::ABSTRACT, "abstract "), (Access::PROTECTED, "protected "), (Access::PRIVATE, "private ")];
    let words: String = words.into_iter().filter(|&(flag, _)| access.contains(flag)).map(|(_, word)| word).collect();
    let nests = if access.contains(Access::PRIVATE) { nest::describe_refusals([from, holder]) } else { String::new() };
    let homes = from.describe_homes(thread, holder);
    thread.throw(
        Exception::IllegalAccessError,
        format_args!("class {from} tried to access {words}{member} ({homes}){nests}"),
    )
}

pub fn check_method(thread: &mut Thread, from: Class, named: Class, method: Method) -> Result<()> {
    if is_array_clone(named, method) || can_access_member(thread, from, named, method.class, method.access)? {
        return Ok(());
    }
    Err(refuse_member(thread, from, method.class, method.access, format_args!("method '{method}'")))
}

pub fn check_field(thread: &mut Thread, from: Class, named: Class, field: Field) -> Result<()> {
    if can_access_member(thread, from, named, field.class, field.access)? {
        return Ok(());
    }
    Err(refuse_member(thread, from, field.class, field.access, format_args!("field {field}")))
}
