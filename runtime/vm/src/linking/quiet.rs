//! Resolving an entry ahead of its first use, where no program could tell: no loader is asked, and nothing is thrown.
//!
//! Cached code has not been interpreted in this run, so this is how its links are checked.

use rjvm_classfile::{Constant, InvokeKind};

use super::failure::{self, Resolvable};
use super::{CallSite, CallTarget, access, constraints, method_handles};
use crate::loading;
use crate::log::Topic;
use crate::metadata::{Class, Field, Method, Pool, Symbol};
use crate::objects::{Root, string};
use crate::threads::Thread;

/// The log shows each resolution, and a security manager is asked about it.
fn is_watched() -> bool {
    Topic::Resolve.is_on() || loading::has_security_manager()
}

impl Pool {
    pub fn class_quietly(self, index: u16) -> Option<Class> {
        self.resolved_class(index).or_else(|| {
            let name = Some(self.constants().class_name(index)).filter(|_| !is_watched())?;
            let class = self.class.loader.type_quietly(name).filter(|&class| self.class.can_access(class))?;
            failure::unless_failed(Resolvable::Entry(self, index), || self.publish_class(index, class))
        })
    }

    /// The class that a field or method entry names, and the member's name and descriptor.
    fn member_quietly(self, index: u16) -> Option<(Class, Symbol, Symbol)> {
        let named = self.class_quietly(self.constants().member_class(index)).filter(|_| !is_watched())?;
        let (name, descriptor) = self.member_symbols(index);
        Some((named, name, descriptor))
    }

    pub fn field_quietly(self, index: u16) -> Option<Field> {
        self.resolved_field(index).or_else(|| {
            let (named, name, descriptor) = self.member_quietly(index)?;
            let field = named.find_field(name, descriptor)?;
            let is_allowed = access::allows_quietly(self.class, named, field.class, field.access)
                && constraints::hold_quietly(descriptor, [self.class, field.class]);
            is_allowed.then(|| self.publish_field(index, field))
        })
    }

    /// A string is not resolved unless it is interned already: `String.intern` would show that.
    pub fn constant_quietly(self, thread: &mut Thread, index: u16) -> Option<Root> {
        self.resolved_constant(index).or_else(|| {
            let Constant::String(text) = self.constants().get(index) else { return None };
            string::is_interned(thread, self.constants().utf8(text))
                .then(|| self.resolve_constant(thread, index).ok())?
        })
    }

    fn method_quietly(self, index: u16) -> Option<Method> {
        self.resolved_method(index).or_else(|| {
            let (named, name, descriptor) = self.member_quietly(index)?;
            let method = named.find_method(name, descriptor)?;
            let is_allowed = named.is_interface() == self.constants().member(index).is_interface
                && (!method.is_constructor() || method.class == named)
                && (access::is_array_clone(named, method)
                    || access::allows_quietly(self.class, named, method.class, method.access))
                && constraints::hold_quietly(method.descriptor, [self.class, method.class]);
            is_allowed.then(|| self.publish_method(index, method))
        })
    }
}

impl CallSite {
    pub fn link_quietly(self) -> Option<CallTarget> {
        if self.kind != InvokeKind::Dynamic {
            let method = self.body.pool.method_quietly(self.index)?;
            if method.is_signature_polymorphic() {
                method_handles::link_intrinsic(self, method);
            }
        }
        self.linked()
    }
}

impl loading::Loader {
    /// As [`find_quietly`](Self::find_quietly), for the name of a class or an array class. The loader is held to it.
    pub(crate) fn type_quietly(self, name: &[u8]) -> Option<Class> {
        match name {
            [b'[', b'L', element @ .., b';'] => self.type_quietly(element)?.existing_array_class(),
            [b'[', b'[', ..] => self.type_quietly(&name[1..])?.existing_array_class(),
            [b'[', element @ ..] => {
                Some(loading::primitive_array_class(rjvm_classfile::BasicType::of_descriptor(element)))
            }
            _ => self.find_quietly(Symbol::existing(name)?).filter(|&class| constraints::admit_quietly(self, class)),
        }
    }
}
