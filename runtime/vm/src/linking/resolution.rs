//! Resolving constant-pool entries (JVMS 5.4.3): each at its first use, and once.

use rjvm_classfile::{Access, Constant};

use super::failure::{self, Resolvable};
use super::{access, constraints, lookup, method_handles, trace};
use crate::exception::{Exception, Result};
use crate::loading::Need;
use crate::metadata::{Class, Field, Method, Pool, Symbol, describe_method};
use crate::objects::{Root, string};
use crate::threads::Thread;

/// From this version on, a final field is set only by its class's initialisers.
pub(crate) const STRICT_FINALS_MAJOR: u16 = 53;

/// How an instruction uses a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldUse {
    pub is_static: bool,
    pub is_write: bool,
}

impl Pool {
    pub fn resolve_class(self, thread: &mut Thread, index: u16) -> Result<Class> {
        let load = |thread: &mut Thread| {
            let name = Symbol::lease(self.constants().class_name(index));
            let class = self.class.resolve_name(thread, *name, Need::Reference(self.class))?;
            access::check_class(thread, self.class, class)?;
            trace::resolved(thread, self, index, "class", class);
            Ok(class)
        };
        let publish = |_: &mut Thread, class| self.publish_class(index, class);
        failure::resolve_once(thread, Resolvable::Entry(self, index), || self.resolved_class(index), load, publish)
            .inspect_err(|_| trace::unresolved(thread, self, index))
    }

    pub fn resolve_field(self, thread: &mut Thread, index: u16) -> Result<Field> {
        if let Some(field) = self.resolved_field(index) {
            return Ok(field);
        }
        let class = self.resolve_class(thread, self.constants().member_class(index))?;
        let field = self.find_field(thread, class, index).inspect_err(|_| trace::unresolved(thread, self, index))?;
        trace::resolved(thread, self, index, "field", field);
        Ok(self.publish_field(index, field))
    }

    fn find_field(self, thread: &mut Thread, named: Class, index: u16) -> Result<Field> {
        let (name, descriptor) = self.member_symbols(index);
        let field = lookup::require_field(thread, named, name, descriptor)?;
        access::check_field(thread, self.class, named, field)?;
        constraints::check_field(thread, self.class, field)?;
        Ok(field)
    }

    /// The class that a resolved field or method entry names, which may be a subtype of the one that declares it.
    pub(super) fn named_class(self, index: u16) -> Class {
        self.resolved_class(self.constants().member_class(index)).expect("resolved with the member")
    }

    /// Resolves a field for an instruction of `user`. It does not initialise the field's class.
    pub fn link_field(self, thread: &mut Thread, index: u16, user: Method, usage: FieldUse) -> Result<Field> {
        let field = self.resolve_field(thread, index)?;
        match self.misuse(index, field, user, usage) {
            None => Ok(field),
            Some((exception, message)) => Err(thread.throw(exception, message)),
        }
    }

    /// The field of an instruction that [`Pool::link_field`] would give at once.
    pub fn linked_field(self, index: u16, user: Method, usage: FieldUse) -> Option<Field> {
        self.resolved_field(index).filter(|&field| self.misuse(index, field, user, usage).is_none())
    }

    fn misuse(self, index: u16, field: Field, user: Method, usage: FieldUse) -> Option<(Exception, String)> {
        let (kind, initializer) = if usage.is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
        let as_named = || format!("{}.{}", self.named_class(index), field.name);
        if field.is_static() != usage.is_static {
            return Some((Exception::IncompatibleClassChangeError, format!("Expected {kind} field {}", as_named())));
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
        Some((
            Exception::IllegalAccessError,
            format!("Update to {kind} final field {} attempted from a different {place}", as_named()),
        ))
    }

    pub fn resolve_method(self, thread: &mut Thread, index: u16) -> Result<Method> {
        if let Some(method) = self.resolved_method(index) {
            return Ok(method);
        }
        let class = self.resolve_class(thread, self.constants().member_class(index))?;
        let method = self.find_method(thread, class, index).inspect_err(|_| trace::unresolved(thread, self, index))?;
        trace::resolved(thread, self, index, "method", method);
        Ok(self.publish_method(index, method))
    }

    fn find_method(self, thread: &mut Thread, named: Class, index: u16) -> Result<Method> {
        let (name, descriptor) = self.member_symbols(index);
        let is_interface = matches!(self.constants().get(index), Constant::InterfaceMethod { .. });
        let is_static = || named.find_method(name, descriptor).is_some_and(|method| method.is_static());
        if named.is_interface() != is_interface && is_static() {
            let method = describe_method(named, name, descriptor);
            let tag = if named.is_interface() { "InterfaceMethodref" } else { "Methodref" };
            let message = format!("Method '{method}' must be {tag} constant");
            return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
        }
        lookup::require_sort(thread, named, is_interface)?;
        let method = lookup::require_method(thread, named, name, descriptor)?;
        access::check_method(thread, self.class, named, method)?;
        constraints::check_method(thread, self.class, named, method)?;
        Ok(method)
    }

    pub fn resolve_constant(self, thread: &mut Thread, index: u16) -> Result<Root> {
        if let Some(root) = self.resolved_constant(index) {
            return Ok(root);
        }
        let publish = |thread: &mut Thread, object| {
            let fresh = Root::held_by(thread, self.cohort(), object);
            let root = self.publish_constant(index, fresh);
            if root != fresh {
                fresh.release_from(self.cohort());
            }
            root
        };
        if let Constant::String(text) = self.constants().get(index) {
            return thread.scope(|thread| {
                let string = string::intern_mutf8(thread, self.constants().utf8(text))?;
                Ok(publish(thread, Some(string)))
            });
        }
        let compute = |thread: &mut Thread| method_handles::compute_constant(thread, self, index);
        failure::resolve_once(
            thread,
            Resolvable::Entry(self, index),
            || self.resolved_constant(index),
            compute,
            publish,
        )
        .inspect_err(|_| trace::unresolved(thread, self, index))
    }
}
