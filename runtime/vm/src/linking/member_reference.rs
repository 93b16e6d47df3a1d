//! Resolving the member behind a method handle (JVMS 5.4.3.5), for a `MemberName` or a constant.

use rjvm_classfile::{InvokeKind, ReferenceKind};

use super::{access, call_target, constraints, lookup};
use crate::exception::Result;
use crate::metadata::{Class, Field, Method, Symbol};
use crate::threads::Thread;

pub struct MemberReference {
    /// Whose access is checked.
    pub caller: Option<Class>,
    /// Whether the caller's loader must agree with the member's. A public lookup has no loader of its own.
    pub is_constrained: bool,
    pub class: Class,
    pub name: Symbol,
    pub descriptor: Symbol,
    pub kind: ReferenceKind,
}

impl MemberReference {
    /// The JDK checks the access to a field itself.
    pub fn field(&self, thread: &mut Thread) -> Result<Field> {
        self.class.link(thread)?;
        let field = lookup::require_field(thread, self.class, self.name, self.descriptor)?;
        if let Some(caller) = self.caller.filter(|_| self.is_constrained) {
            constraints::check_field(thread, caller, field)?;
        }
        Ok(field)
    }

    /// For a signature-polymorphic method, its declaration.
    pub fn method(&self, thread: &mut Thread) -> Result<Method> {
        let class = self.class;
        class.link(thread)?;
        let kind = match self.kind {
            ReferenceKind::InvokeStatic => InvokeKind::Static,
            ReferenceKind::InvokeVirtual => InvokeKind::Virtual,
            ReferenceKind::InvokeInterface => InvokeKind::Interface,
            _ => InvokeKind::Special,
        };
        if matches!(kind, InvokeKind::Virtual | InvokeKind::Interface) {
            lookup::require_sort(thread, class, kind == InvokeKind::Interface)?;
        }
        let method = lookup::require_method(thread, class, self.name, self.descriptor)?;
        if method.is_signature_polymorphic() {
            return Ok(method);
        }
        if let Some(caller) = self.caller {
            access::check_method(thread, caller, class, method)?;
            if self.is_constrained {
                constraints::check_method(thread, caller, class, method)?;
            }
        }
        if method.is_static() != (kind == InvokeKind::Static) {
            return Err(call_target::wrong_kind(thread, kind, method));
        }
        if kind != InvokeKind::Special || method.is_constructor() {
            return Ok(method);
        }
        let start = self.caller.map_or(class, |caller| caller.special_start(class));
        match start.select_special(method) {
            Some(selected) => Ok(selected),
            // Conflicting defaults are no error until the call.
            None if start.candidates(method).len() > 1 => Ok(method),
            None => Err(start.special_error(thread, method)),
        }
    }
}
