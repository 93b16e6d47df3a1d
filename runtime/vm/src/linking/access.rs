//! Access control (JVMS 5.4.4), and what a class's supertypes must allow (JVMS 5.3.5).

use rjvm_classfile::Access;

use crate::exception::{Exception, Result};
use crate::loading::Module;
use crate::metadata::{Class, Field, Method};
use crate::objects::identity_hash;
use crate::threads::Thread;

pub(crate) fn kind_name(class: Class) -> &'static str {
    match (class.is_interface(), class.is_abstract()) {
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
    /// The host of its nest: the class that it names, if that agrees, and otherwise itself.
    pub fn nest_host(self, thread: &mut Thread) -> Result<Class> {
        if let Some(host) = self.state.nest_host.get() {
            return Ok(host);
        }
        let claim = self.pool().and_then(|pool| Some((pool, pool.attributes().nest_host()?)));
        let host = match claim.map(|(pool, index)| pool.resolve_class(thread, index)) {
            Some(Ok(host)) if host.same_package(self) && host.lists_nest_member(self) => host,
            Some(Err(thrown)) => thread.scope(|thread| match thread.catch(thrown) {
                error if Exception::VirtualMachineError.matches(error) => Err(thread.throw_object(error)),
                _ => Ok(self),
            })?,
            _ => self,
        };
        Ok(self.state.nest_host.publish(host))
    }

    fn lists_nest_member(self, member: Class) -> bool {
        self.pool().is_some_and(|pool| pool.attributes().nest_members().any(|index| pool.constants().class_name(index) == member.name.bytes()))
    }

    pub fn is_nestmate_of(self, thread: &mut Thread, other: Class) -> Result<bool> {
        Ok(self == other || self.same_package(other) && self.nest_host(thread)? == other.nest_host(thread)?)
    }

    pub fn can_access(self, target: Class) -> bool {
        let target = target.innermost_element();
        target.is_primitive()
            || self.same_package(target)
            || target.access.contains(Access::PUBLIC) && self.module.reads(target.module) && target.module.exports(target.package, self.module)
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
fn module_obstacle(thread: &mut Thread, from: Class, target: Class) -> Option<String> {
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
    let message = module_obstacle(thread, from, target)
        .unwrap_or_else(|| format!("failed to access class {target} from class {from} ({})", target.describe_homes(thread, from)));
    Err(thread.throw(Exception::IllegalAccessError, message))
}

/// `named` is the class that the reference names, and `holder` the one that declares the member.
fn can_access_member(thread: &mut Thread, from: Class, named: Class, holder: Class, access: Access) -> Result<bool> {
    if access.contains(Access::PUBLIC) || from == holder || is_reflection_accessor(from) {
        return Ok(true);
    }
    if access.contains(Access::PRIVATE) {
        return from.is_nestmate_of(thread, holder);
    }
    let is_related = || access.is_static() || named.is_subtype_of(from) || from.is_subtype_of(named);
    Ok(from.same_package(holder) || access.contains(Access::PROTECTED) && from.is_subtype_of(holder) && is_related())
}

fn access_words(access: Access) -> String {
    let words = [(Access::ABSTRACT, "abstract "), (Access::PROTECTED, "protected "), (Access::PRIVATE, "private ")];
    words.into_iter().filter(|&(flag, _)| access.contains(flag)).map(|(_, word)| word).collect()
}

pub fn check_method(thread: &mut Thread, from: Class, named: Class, method: Method) -> Result<()> {
    let is_array_clone = named.is_array() && method.name.is("clone");
    if is_array_clone || can_access_member(thread, from, named, method.class, method.access)? {
        return Ok(());
    }
    let (words, homes) = (access_words(method.access), from.describe_homes(thread, method.class));
    Err(thread.throw(Exception::IllegalAccessError, format_args!("class {from} tried to access {words}method '{method}' ({homes})")))
}

pub fn check_field(thread: &mut Thread, from: Class, named: Class, field: Field) -> Result<()> {
    if can_access_member(thread, from, named, field.class, field.access)? {
        return Ok(());
    }
    let (words, homes) = (access_words(field.access), from.describe_homes(thread, field.class));
    Err(thread.throw(Exception::IllegalAccessError, format_args!("class {from} tried to access {words}field {field} ({homes})")))
}

fn permits(sealed: Class, class: Class) -> bool {
    let Some(pool) = sealed.pool() else { return false };
    pool.attributes().permitted_subclasses().is_none_or(|mut permitted| {
        sealed.module == class.module
            && (class.access.contains(Access::PUBLIC) || class.same_package(sealed))
            && permitted.any(|index| pool.constants().class_name(index) == class.name.bytes())
    })
}

pub(crate) fn check_supertypes(thread: &mut Thread, class: Class) -> Result<()> {
    let superclass = class.superclass.map(|superclass| (superclass, false));
    for (supertype, as_interface) in superclass.into_iter().chain(class.interfaces.iter().map(|&interface| (interface, true))) {
        let incompatible = match (as_interface, supertype.is_interface()) {
            (true, false) => {
                let home = supertype.describe_home(thread);
                Some(format!("class {class} can not implement {supertype}, because it is not an interface ({supertype} is in {home})"))
            }
            (false, true) => Some(format!("class {class} has interface {supertype} as super class")),
            _ if supertype.access.contains(Access::FINAL) => Some(format!("class {class} cannot inherit from final class {supertype}")),
            _ if permits(supertype, class) => None,
            (false, false) => Some(format!("class {class} cannot inherit from sealed class {supertype}")),
            (true, true) => {
                let verb = if class.is_interface() { "extend" } else { "implement" };
                Some(format!("class {class} cannot {verb} sealed interface {supertype}"))
            }
        };
        if let Some(message) = incompatible {
            return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
        }
        if !class.can_access(supertype) {
            let role = if as_interface { "superinterface" } else { "superclass" };
            let message = match module_obstacle(thread, class, supertype) {
                Some(obstacle) => format!("{role} access check failed: {obstacle}"),
                None => {
                    let prefix = if !as_interface && supertype.is_abstract() { "abstract " } else { "" };
                    format!("class {class} cannot access its {prefix}{role} {supertype} ({})", class.describe_homes(thread, supertype))
                }
            };
            return Err(thread.throw(Exception::IllegalAccessError, message));
        }
    }
    Ok(())
}
