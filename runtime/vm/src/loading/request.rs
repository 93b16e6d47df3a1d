//! A class asking its loader for another: why it does, and whether a security manager lets it.

use rjvm_classfile::{BasicType, element_class};

use super::built_in::Attempts;
use super::{Loader, primitive_class};
use crate::exception::Result;
use crate::known::{KnownField, KnownMethod};
use crate::log::Topic;
use crate::metadata::{Class, Symbol};
use crate::objects::{Handle, mirror};
use crate::release;
use crate::threads::Thread;

static SECURITY_MANAGER: KnownField = KnownField::new("java/lang/System", "security");
static CHECK_PACKAGE_ACCESS: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "checkPackageAccess",
    "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V",
);

/// Why the VM wants a class.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// As a supertype of the class with this name.
    Supertype(Symbol),
    Verification(Class),
    /// For an entry of this class's constant pool.
    Reference(Class),
    /// For a descriptor in this class that becomes a `MethodType` or a reflected member.
    Descriptor(Class),
}

/// What a thread is in the middle of loading, innermost last.
#[derive(Default)]
pub(crate) struct Requests {
    /// The classes whose supertypes it is loading, to detect circularity.
    pub(super) defining: Vec<(Loader, Symbol)>,
    /// The classes that the security manager is being asked about.
    checking: Vec<Class>,
    /// Kept only for the log.
    needs: Vec<(Symbol, Need)>,
    pub(super) attempts: Attempts,
}

impl Requests {
    /// Why the class is being loaded, if it is for the VM.
    pub(crate) fn need_for(&self, name: Symbol) -> Option<Need> {
        self.needs.last().filter(|(wanted, _)| *wanted == name).map(|&(_, need)| need)
    }
}

impl Class {
    /// The class or array class that a name means in this class. It checks no access but the security manager's.
    pub fn resolve_name(self, thread: &mut Thread, name: Symbol, need: Need) -> Result<Class> {
        let class = self.loader.resolve_for(thread, name, need)?;
        self.loader.check_package_access(thread, class, |thread| self.protection_domain(thread))?;
        Ok(class)
    }

    /// As [`Class::resolve_name`], for a field descriptor or `V`.
    pub fn resolve_type(self, thread: &mut Thread, descriptor: &[u8]) -> Result<Class> {
        match descriptor {
            [b'L', name @ .., b';'] | name @ [b'[', ..] => {
                self.resolve_name(thread, *Symbol::lease(name), Need::Descriptor(self))
            }
            _ => Ok(primitive_class(BasicType::of_descriptor(descriptor))),
        }
    }

    pub fn protection_domain(self, thread: &mut Thread) -> Option<Handle> {
        self.mirror().get_object(thread, mirror::PROTECTION_DOMAIN.get())
    }
}

/// Whether one is installed now.
pub(crate) fn has_security_manager() -> bool {
    let system = release::has_security_manager().then(|| SECURITY_MANAGER.class().if_loaded()).flatten();
    system.is_some_and(|system| system.mirror_ref().slot(SECURITY_MANAGER.offset()).load().is_some())
}

impl Loader {
    pub(super) fn resolve_for(self, thread: &mut Thread, name: Symbol, need: Need) -> Result<Class> {
        if !Topic::Load.is_on() {
            return self.resolve(thread, name);
        }
        let element = element_class(&name).filter(|_| name.starts_with(b"[")).map(Symbol::lease);
        thread.requests.needs.push((element.as_deref().copied().unwrap_or(name), need));
        let class = self.resolve(thread, name);
        thread.requests.needs.pop();
        class
    }

    /// Lets a security manager refuse a class that this loader has found for code of the given protection domain.
    pub fn check_package_access(
        self,
        thread: &mut Thread,
        class: Class,
        domain: impl FnOnce(&mut Thread) -> Option<Handle>,
    ) -> Result<()> {
        if self.is_boot() || !has_security_manager() {
            return Ok(());
        }
        thread.scope(|thread| {
            let class = class.innermost_element();
            // The manager's own code may need the very class that it is being asked about.
            let is_exempt = class.is_primitive() || thread.requests.checking.contains(&class);
            let Some((domain, loader)) = (!is_exempt).then(|| domain(thread).zip(self.object(thread))).flatten() else {
                return Ok(());
            };
            thread.requests.checking.push(class);
            let verdict = CHECK_PACKAGE_ACCESS.call(thread, &[loader.into(), class.into(), domain.into()]);
            thread.requests.checking.pop();
            verdict.map(drop)
        })
    }
}
