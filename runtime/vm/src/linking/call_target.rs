//! What an invoke instruction calls, once its pool entry is resolved (JVMS 6.5).

use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_classfile::{Access, InvokeKind};
use rustc_hash::FxHashMap;

use super::method_handles;
use crate::exception::{Exception, Result, Thrown};
use crate::interpreter::Body;
use crate::metadata::{Class, Method, MethodData};
use crate::objects::Root;
use crate::threads::Thread;
use crate::unloading::Dead;

/// By the interface that inherits the method. See [`Class::stand_in`].
static STAND_INS: LazyLock<Mutex<FxHashMap<(Class, Method), Method>>> = LazyLock::new(Mutex::default);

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
    /// The target, if finding it needs no loading and throws nothing. For an `invokeinterface` of a method of `Object`
    /// it is that method, and the caller checks that the receiver implements the interface.
    pub fn linked(self) -> Option<CallTarget> {
        if self.kind == InvokeKind::Dynamic {
            return method_handles::existing_link(self).map(CallTarget::Linked);
        }
        let method = self.body.pool.resolved_method(self.index).filter(|method| self.suits(*method))?;
        if method.is_signature_polymorphic() {
            return method_handles::existing_link(self).map(CallTarget::Linked);
        }
        match self.kind {
            InvokeKind::Interface if !method.class.is_interface() => Some(CallTarget::dispatching(method)),
            _ => self.target_of(method),
        }
    }

    /// Resolves the call. It does not initialise a static method's class.
    pub fn link(self, thread: &mut Thread) -> Result<CallTarget> {
        if self.kind == InvokeKind::Dynamic {
            return thread.scope(|thread| method_handles::link_dynamic(thread, self)).map(CallTarget::Linked);
        }
        let method = self.body.pool.resolve_method(thread, self.index)?;
        if !self.suits(method) {
            return Err(wrong_kind(thread, self.kind, method));
        }
        if method.is_signature_polymorphic() {
            return thread
                .scope(|thread| method_handles::link_polymorphic(thread, self, method))
                .map(CallTarget::Linked);
        }
        self.target_of(method).ok_or_else(|| self.special_start().special_error(thread, method))
    }

    /// Whether it is an `invokespecial` in an interface, whose receiver the verifier has not checked.
    pub fn needs_own_receiver(self, target: Method) -> bool {
        self.kind == InvokeKind::Special && self.body.pool.class.is_interface() && !target.is_constructor()
    }

    fn suits(self, method: Method) -> bool {
        method.is_static() == (self.kind == InvokeKind::Static)
    }

    fn target_of(self, method: Method) -> Option<CallTarget> {
        match self.kind {
            InvokeKind::Virtual => Some(CallTarget::dispatching(method)),
            InvokeKind::Interface => {
                Some(CallTarget::Interface(self.body.pool.named_class(self.index).stand_in(method)))
            }
            InvokeKind::Special if !method.is_constructor() => {
                self.special_start().select_special(method).map(CallTarget::Direct)
            }
            _ => Some(CallTarget::Direct(method)),
        }
    }

    fn special_start(self) -> Class {
        let pool = self.body.pool;
        pool.class.special_start(pool.named_class(self.index))
    }
}

/// The error for calling a static method as an instance method, or the reverse.
pub(super) fn wrong_kind(thread: &mut Thread, kind: InvokeKind, method: Method) -> Thrown {
    let expected = match kind {
        InvokeKind::Static => "Expected static",
        InvokeKind::Interface => "Expected instance not static",
        _ => "Expecting non-static",
    };
    thread.throw(Exception::IncompatibleClassChangeError, format_args!("{expected} method '{method}'"))
}

impl Class {
    /// A method that this interface inherits, as if it declared it again. Selection checks that a receiver implements
    /// the interface of the method, so calling through this checks the interface that the instruction names, for free.
    fn stand_in(self, method: Method) -> Method {
        if method.class == self {
            return method;
        }
        let declare = || MethodData::new(self, method.name, method.descriptor, Access::PUBLIC | Access::ABSTRACT, 0);
        *STAND_INS.lock().entry((self, method)).or_insert_with(|| self.arena().add(declare()))
    }

    /// Checks the receiver of an `invokespecial` in this interface.
    pub(crate) fn check_own_receiver(self, thread: &mut Thread, receiver: Class) -> Result<()> {
        if receiver.is_subtype_of(self) {
            return Ok(());
        }
        let message = format!("Receiver class {receiver} must be the current class or a subtype of interface {self}");
        Err(thread.throw(Exception::IllegalAccessError, message))
    }

    /// Where an `invokespecial` in this class looks: a call that names any superclass starts at the direct one.
    pub fn special_start(self, named: Class) -> Class {
        let is_super_call = named != self && !named.is_interface() && self.is_subtype_of(named);
        self.superclass.filter(|_| is_super_call && !super::access::is_reflection_accessor(self)).unwrap_or(named)
    }

    /// The method that `invokespecial` runs when it looks from this class. `None` if there is no single one with code.
    pub(super) fn select_special(self, resolved: Method) -> Option<Method> {
        let mut declared =
            self.ancestry().filter_map(|class| class.declared_method(resolved.name, resolved.descriptor));
        let selected = declared.find(|method| !method.is_static()).or_else(|| match self.candidates(resolved)[..] {
            [only] => Some(only),
            _ => None,
        });
        selected.filter(|method| !method.is_abstract())
    }

    pub(super) fn special_error(self, thread: &mut Thread, resolved: Method) -> Thrown {
        match self.candidates(resolved).len() {
            0 | 1 => thread.throw(Exception::AbstractMethodError, format_args!("'{resolved}'")),
            _ => self.selection_error(thread, resolved),
        }
    }
}

pub(super) fn forget(dead: &Dead) {
    STAND_INS.lock().retain(|&(interface, _), _| !dead.has(interface));
}
