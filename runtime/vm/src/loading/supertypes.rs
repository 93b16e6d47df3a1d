//! A new class's supertypes: loading them, and what they must allow (JVMS 5.3.5).

use rjvm_classfile::{Access, ClassFile};
use rustc_hash::FxHashSet;

use super::{Loader, Need};
use crate::exception::{Exception, Result};
use crate::linking::access;
use crate::metadata::{Arena, Class, MetaSlice, Symbol};
use crate::objects::Handle;
use crate::release;
use crate::threads::Thread;

pub(super) struct Supertypes {
    pub superclass: Option<Class>,
    pub interfaces: Vec<Class>,
}

impl Loader {
    /// Loads the interfaces and then the superclass of the class that will have this name and protection domain.
    pub(super) fn load_supertypes(
        self,
        thread: &mut Thread,
        file: &ClassFile<'_>,
        name: Symbol,
        domain: Option<Handle>,
    ) -> Result<Supertypes> {
        if thread.requests.defining.contains(&(self, name)) {
            return Err(thread.throw(Exception::ClassCircularityError, name));
        }
        thread.requests.defining.push((self, name));
        let mut load = |supertype: &[u8], as_interface: bool| {
            // A long chain of supertypes recurses through here without a Java call in between.
            thread.check_stack()?;
            let supertype = self.resolve_for(thread, *Symbol::lease(supertype), Need::Supertype(name))?;
            self.check_package_access(thread, supertype, |_| domain)?;
            check_kind(thread, name, supertype, as_interface).map(|()| supertype)
        };
        let interfaces: Result<_> =
            file.interfaces.iter().map(|&index| load(file.pool().class_name(index), true)).collect();
        let supertypes = interfaces.and_then(|interfaces| {
            Ok(Supertypes { superclass: file.super_name().map(|name| load(name, false)).transpose()?, interfaces })
        });
        thread.requests.defining.pop();
        supertypes
    }
}

impl Supertypes {
    /// The superclass's interfaces, then the others depth first, each once.
    pub(super) fn all_interfaces(&self, arena: &Arena) -> MetaSlice<Class> {
        let inherited = self.superclass.map_or(MetaSlice::EMPTY, |superclass| superclass.all_interfaces);
        if self.interfaces.is_empty() {
            return inherited;
        }
        let own = self
            .interfaces
            .iter()
            .flat_map(|interface| std::iter::once(interface).chain(interface.all_interfaces.as_slice()));
        let mut all: Vec<Class> = inherited.iter().chain(own).copied().collect();
        if !inherited.is_empty() || self.interfaces.len() > 1 {
            let mut seen = FxHashSet::with_capacity_and_hasher(all.len(), Default::default());
            all.retain(|&interface| seen.insert(interface));
        }
        if all.len() == inherited.len() { inherited } else { arena.copy(&all) }
    }
}

fn check_kind(thread: &mut Thread, subtype: Symbol, supertype: Class, as_interface: bool) -> Result<()> {
    let complaint = match (as_interface, supertype.is_interface()) {
        (true, false) => {
            let home = supertype.module.describe(thread);
            format!("can not implement {supertype}, because it is not an interface ({supertype} is in {home})")
        }
        (false, true) => format!("has interface {supertype} as super class"),
        _ if supertype.access.contains(Access::FINAL) => format!("cannot inherit from final class {supertype}"),
        _ => return Ok(()),
    };
    Err(thread.throw(Exception::IncompatibleClassChangeError, format_args!("class {} {complaint}", subtype.dotted())))
}

/// Checks that each direct supertype permits the class, and is accessible to it.
pub(super) fn check_access(thread: &mut Thread, class: Class) -> Result<()> {
    for &supertype in class.superclass.iter().chain(class.interfaces.iter()) {
        if let Some(rule) = broken_rule(supertype, class) {
            let message = rule.describe(thread, supertype, class);
            return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
        }
        if !class.can_access(supertype) {
            let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
            let message = match access::module_obstacle(thread, class, supertype) {
                Some(obstacle) => format!("{role} access check failed: {obstacle}"),
                None => {
                    let prefix = if !supertype.is_interface() && supertype.is_abstract() { "abstract " } else { "" };
                    let homes = class.describe_homes(thread, supertype);
                    format!("class {class} cannot access its {prefix}{role} {supertype} ({homes})")
                }
            };
            return Err(thread.throw(Exception::IllegalAccessError, message));
        }
    }
    Ok(())
}

/// What a sealed class asks of a subclass.
#[derive(Clone, Copy)]
enum SealingRule {
    SameModule,
    PublicOrSamePackage,
    Listed,
}

fn broken_rule(sealed: Class, class: Class) -> Option<SealingRule> {
    let pool = sealed.pool()?;
    let mut permitted = pool.attributes().permitted_subclasses()?;
    if sealed.module != class.module {
        Some(SealingRule::SameModule)
    } else if !class.access.is_public() && !class.same_package(sealed) {
        Some(SealingRule::PublicOrSamePackage)
    } else {
        let is_listed = permitted.any(|index| pool.constants().class_name(index) == class.name.bytes());
        (!is_listed).then_some(SealingRule::Listed)
    }
}

impl SealingRule {
    fn describe(self, thread: &mut Thread, sealed: Class, class: Class) -> String {
        if !release::explains_sealing() {
            let action = match (sealed.is_interface(), class.is_interface()) {
                (false, _) => "inherit from sealed class",
                (true, false) => "implement sealed interface",
                (true, true) => "extend sealed interface",
            };
            return format!("class {class} cannot {action} {sealed}");
        }
        let (ours, theirs) = (class.loader.describe(thread), sealed.loader.describe(thread));
        let package =
            |class: Class| if class.package.is_empty() { "unnamed".into() } else { class.package.to_string() };
        match self {
            Self::SameModule => format!(
                "Failed same module check: subclass {class} is in module '{}' with loader {ours}, and sealed class \
                 {sealed} is in module '{}' with loader {theirs}",
                class.module, sealed.module
            ),
            Self::PublicOrSamePackage => format!(
                "Failed same package check: non-public subclass {class} is in package '{}' with classloader {ours}, \
                 and sealed class {sealed} is in package '{}' with classloader {theirs}",
                package(class),
                package(sealed)
            ),
            Self::Listed => {
                format!("Failed listed permitted subclass check: class {class} is not a permitted subclass of {sealed}")
            }
        }
    }
}
