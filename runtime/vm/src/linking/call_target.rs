//! What an invoke instruction calls, once its pool entry is resolved (JVMS 6.5).

use rjvm_classfile::InvokeKind;

use super::method_handles;
use crate::exception::{Exception, Result, Thrown};
use crate::interpreter::Body;
use crate::metadata::{Class, Method};
use crate::objects::Root;
use crate::threads::Thread;

/// An invoke instruction.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub body: Body,
    pub bci: u32,
    pub kind: InvokeKind,
    pub index: u16,
}

/// What the JDK linked an `invokedynamic` or a signature-polymorphic call to.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// Its class is initialised. It takes the site's arguments, and then the appendix if there is one.
    pub adapter: Method,
    pub appendix: Option<Root>,
}

#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    /// This very method. If it is static, its class may still need initialising.
    Direct(Method),
    /// What the receiver's vtable has in this method's slot.
    Virtual(Method),
    /// What the receiver's lookup table has for this method of an interface.
    Interface(Method),
    Linked(Link),
}

impl CallTarget {
    /// How `invokevirtual` or `invokeinterface` reaches a resolved instance method.
    pub fn dispatching(method: Method) -> Self {
        if method.class.is_interface() {
            // Even a private one, because only selection checks that the receiver implements the interface.
            Self::Interface(method)
        } else if method.is_statically_bound() {
            Self::Direct(method)
        } else {
            Self::Virtual(method)
        }
    }
}

impl CallSite {
    /// The target, if finding it needs no loading and throws nothing.
    pub fn linked(self) -> Option<CallTarget> {
        if self.kind == InvokeKind::Dynamic {
            return method_handles::existing_link(self).map(CallTarget::Linked);
        }
        let method = self.body.pool.resolved_method(self.index).filter(|method| self.suits(*method))?;
        if method.is_signature_polymorphic() {
            return method_handles::existing_link(self).map(CallTarget::Linked);
        }
        self.target_of(method)
    }

    /// Resolves the call. It does not initialise a static method's class.
    pub fn link(self, thread: &mut Thread) -> Result<CallTarget> {
        if self.kind == InvokeKind::Dynamic {
            return thread.scope(|thread| method_handles::link_dynamic(thread, self)).map(CallTarget::Linked);
        }
        let method = self.body.pool.resolve_method(thread, self.index)?;
        if !self.suits(method) {
            return Err(self.wrong_kind(thread, method));
        }
        if method.is_signature_polymorphic() {
            return thread.scope(|thread| method_handles::link_polymorphic(thread, self, method)).map(CallTarget::Linked);
        }
        self.target_of(method).ok_or_else(|| self.special_start().selection_error(thread, method))
    }

    fn suits(self, method: Method) -> bool {
        method.is_static() == (self.kind == InvokeKind::Static)
    }

    fn wrong_kind(self, thread: &mut Thread, method: Method) -> Thrown {
        let expected = match self.kind {
            InvokeKind::Static => "Expected static",
            InvokeKind::Virtual => "Expecting non-static",
            _ => "Expected instance not static",
        };
        thread.throw(Exception::IncompatibleClassChangeError, format_args!("{expected} method '{method}'"))
    }

    fn target_of(self, method: Method) -> Option<CallTarget> {
        match self.kind {
            InvokeKind::Virtual | InvokeKind::Interface => Some(CallTarget::dispatching(method)),
            InvokeKind::Special if !method.is_constructor() => self.special_start().select_special(method).map(CallTarget::Direct),
            _ => Some(CallTarget::Direct(method)),
        }
    }

    fn special_start(self) -> Class {
        let pool = self.body.pool;
        let named = pool.resolved_class(pool.constants().member(self.index).class).expect("resolved with the method");
        pool.class.special_start(named)
    }
}

impl Class {
    /// Where an `invokespecial` in this class looks: a call that names any superclass starts at the direct one.
    pub fn special_start(self, named: Class) -> Class {
        let is_super_call = named != self && !named.is_interface() && self.is_subtype_of(named);
        self.superclass.filter(|_| is_super_call && !super::access::is_reflection_accessor(self)).unwrap_or(named)
    }

    /// The method that `invokespecial` runs when it looks from this class. `None` if default methods conflict.
    pub fn select_special(self, resolved: Method) -> Option<Method> {
        match self.candidates(resolved)[..] {
            [] => Some(resolved),
            [only] => Some(only),
            _ => None,
        }
    }
}
