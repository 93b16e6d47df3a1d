//! Resolving constant-pool entries (JVMS 5.4.3): each at its first use, and once.

use rjvm_classfile::{Access, Constant};

use super::failure::{self, Resolvable};
use super::{access, constraints, lookup, method_handles};
use crate::exception::{Exception, Result};
use crate::metadata::{Class, Field, Method, Pool, Symbol, describe_method};
use crate::objects::{Root, Strength, string};
use crate::threads::Thread;

/// From this version on, a final field is set only by its class's initialisers.
const STRICT_FINALS_MAJOR: u16 = 53;

/// How an instruction uses a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldUse {
    pub is_static: bool,
    pub is_write: bool,
}

impl Pool {
    pub fn resolved_class(self, index: u16) -> Option<Class> {
        assert!(matches!(self.constants().get(index), Constant::Class(..)));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    pub fn resolved_field(self, index: u16) -> Option<Field> {
        assert!(matches!(self.constants().get(index), Constant::Field { .. }));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    pub fn resolved_method(self, index: u16) -> Option<Method> {
        assert!(matches!(self.constants().get(index), Constant::Method { .. } | Constant::InterfaceMethod { .. }));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }
    }

    /// The root of a string, method type, method handle or dynamic constant. A primitive dynamic constant is boxed.
    pub fn resolved_constant(self, index: u16) -> Option<Root> {
        let constant = self.constants().get(index);
        assert!(matches!(constant, Constant::String(..) | Constant::MethodType(..) | Constant::MethodHandle { .. } | Constant::Dynamic { .. }));
        // SAFETY: the entry's tag was just checked.
        unsafe { self.resolved(index) }.map(Root)
    }

    pub fn resolve_class(self, thread: &mut Thread, index: u16) -> Result<Class> {
        if let Some(class) = self.resolved_class(index) {
            return Ok(class);
        }
        let class = failure::remembering(thread, Resolvable::Entry(self, index), |thread| {
            let class = self.class.loader.resolve(thread, Symbol::new(self.constants().class_name(index)))?;
            access::check_class(thread, self.class, class)?;
            Ok(class)
        })?;
        // SAFETY: `resolved_class` checked the entry's tag.
        Ok(unsafe { self.publish(index, class) })
    }

    pub fn resolve_field(self, thread: &mut Thread, index: u16) -> Result<Field> {
        if let Some(field) = self.resolved_field(index) {
            return Ok(field);
        }
        let reference = self.constants().member(index);
        let class = self.resolve_class(thread, reference.class)?;
        let field = lookup::require_field(thread, class, Symbol::new(reference.name), Symbol::new(reference.descriptor))?;
        access::check_field(thread, self.class, class, field)?;
        constraints::check_field(thread, self.class, field)?;
        // SAFETY: `resolved_field` checked the entry's tag.
        Ok(unsafe { self.publish(index, field) })
    }

    /// Resolves a field for an instruction of `user`. It does not initialise the field's class.
    pub fn link_field(self, thread: &mut Thread, index: u16, user: Method, usage: FieldUse) -> Result<Field> {
        let field = self.resolve_field(thread, index)?;
        match self.misuse(field, user, usage) {
            None => Ok(field),
            Some((exception, message)) => Err(thread.throw(exception, message)),
        }
    }

    /// The field of an instruction that [`Pool::link_field`] would give at once.
    pub fn linked_field(self, index: u16, user: Method, usage: FieldUse) -> Option<Field> {
        self.resolved_field(index).filter(|&field| self.misuse(field, user, usage).is_none())
    }

    fn misuse(self, field: Field, user: Method, usage: FieldUse) -> Option<(Exception, String)> {
        let (kind, initializer) = if usage.is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
        if field.is_static() != usage.is_static {
            return Some((Exception::IncompatibleClassChangeError, format!("Expected {kind} field {field}")));
        }
        let place = if !usage.is_write || !field.access.contains(Access::FINAL) {
            return None;
        } else if field.class != self.class {
            format!("class ({}) than the field's declaring class", self.class)
        } else if self.major >= STRICT_FINALS_MAJOR && !user.name.is(initializer) {
            format!("method ({}) than the initializer method {initializer} ", user.name)
        } else {
            return None;
        };
        Some((Exception::IllegalAccessError, format!("Update to {kind} final field {field} attempted from a different {place}")))
    }

    pub fn resolve_method(self, thread: &mut Thread, index: u16) -> Result<Method> {
        if let Some(method) = self.resolved_method(index) {
            return Ok(method);
        }
        let reference = self.constants().member(index);
        let (name, descriptor) = (Symbol::new(reference.name), Symbol::new(reference.descriptor));
        let class = self.resolve_class(thread, reference.class)?;
        if class.is_interface() != reference.is_interface {
            let message = match reference.is_interface {
                true => format!("Found class {class}, but interface was expected"),
                false if class.find_method(name, descriptor).is_some_and(|method| method.is_static()) => {
                    format!("Method '{}' must be InterfaceMethodref constant", describe_method(class, name, descriptor))
                }
                false => format!("Found interface {class}, but class was expected"),
            };
            return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
        }
        let method = lookup::require_method(thread, class, name, descriptor)?;
        access::check_method(thread, self.class, class, method)?;
        constraints::check_method(thread, self.class, method)?;
        // SAFETY: `resolved_method` checked the entry's tag.
        Ok(unsafe { self.publish(index, method) })
    }

    pub fn resolve_constant(self, thread: &mut Thread, index: u16) -> Result<Root> {
        if let Some(root) = self.resolved_constant(index) {
            return Ok(root);
        }
        let fresh = thread.scope(|thread| {
            let object = match self.constants().get(index) {
                Constant::String(text) => Some(string::intern_mutf8(thread, self.constants().utf8(text))?),
                _ => failure::remembering(thread, Resolvable::Entry(self, index), |thread| method_handles::compute_constant(thread, self, index))?,
            };
            Ok(Root::new(thread, object))
        })?;
        // SAFETY: `resolved_constant` checked the entry's tag.
        let root = Root(unsafe { self.publish(index, fresh.0) });
        if root != fresh {
            fresh.release(Strength::Strong);
        }
        Ok(root)
    }
}
