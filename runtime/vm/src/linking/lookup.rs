//! Finding a field or method by name among a class and its supertypes (JVMS 5.4.3.2 to 5.4.3.4).

use rjvm_classfile::Access;

use crate::exception::{Exception, Result};
use crate::known;
use crate::metadata::{Class, Field, Method, Symbol, describe_method};
use crate::threads::Thread;

impl Class {
    pub fn find_field(self, name: Symbol, descriptor: Symbol) -> Option<Field> {
        self.declared_field(name, descriptor)
            .or_else(|| self.interfaces.iter().find_map(|interface| interface.find_field(name, descriptor)))
            .or_else(|| self.superclass?.find_field(name, descriptor))
    }

    /// The method that a reference to this class or interface resolves to. For a signature-polymorphic method it is
    /// the declaration, whatever the descriptor.
    pub fn find_method(self, name: Symbol, descriptor: Symbol) -> Option<Method> {
        let in_classes = if self.is_interface() {
            let in_object = || known::OBJECT.loaded().declared_method(name, descriptor).filter(|method| method.is_public() && !method.is_static());
            self.declared_method(name, descriptor).or_else(in_object)
        } else {
            self.ancestry().find_map(|class| class.polymorphic_method(name).or_else(|| class.declared_method(name, descriptor)))
        };
        in_classes.or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
        })
    }

    fn polymorphic_method(self, name: Symbol) -> Option<Method> {
        if !self.declares_polymorphic_methods() {
            return None;
        }
        self.methods.ids().find(|method| method.name == name && method.is_signature_polymorphic())
    }

    fn declares_polymorphic_methods(self) -> bool {
        self.name.is("java/lang/invoke/MethodHandle") || self.name.is("java/lang/invoke/VarHandle")
    }

    /// The methods of its superinterfaces that no method of another superinterface overrides.
    pub(super) fn maximally_specific(self, name: Symbol, descriptor: Symbol) -> Vec<Method> {
        let declared = self.all_interfaces.iter().filter_map(|interface| interface.declared_method(name, descriptor));
        let all: Vec<Method> = declared.filter(|method| !method.is_static() && !method.is_private()).collect();
        let is_overridden = |method: &Method| all.iter().any(|other| other.class.all_interfaces.contains(&method.class));
        all.iter().copied().filter(|method| !is_overridden(method)).collect()
    }
}

impl Method {
    /// JVMS 2.9.3.
    pub fn is_signature_polymorphic(self) -> bool {
        self.access.contains(Access::NATIVE | Access::VARARGS)
            && self.descriptor.starts_with(b"([Ljava/lang/Object;)")
            && self.class.declares_polymorphic_methods()
    }
}

/// Finds a method, or throws `NoSuchMethodError`.
pub fn require_method(thread: &mut Thread, class: Class, name: Symbol, descriptor: Symbol) -> Result<Method> {
    let found = class.find_method(name, descriptor).filter(|method| !method.is_constructor() || method.class == class);
    found.ok_or_else(|| thread.throw(Exception::NoSuchMethodError, format_args!("'{}'", describe_method(class, name, descriptor))))
}

/// Finds a field, or throws `NoSuchFieldError`.
pub fn require_field(thread: &mut Thread, class: Class, name: Symbol, descriptor: Symbol) -> Result<Field> {
    class.find_field(name, descriptor).ok_or_else(|| {
        let message = if crate::release::describes_missing_fields() {
            format!("Class {class} does not have member field '{} {name}'", rjvm_classfile::external_name(&descriptor))
        } else {
            name.to_string()
        };
        thread.throw(Exception::NoSuchFieldError, message)
    })
}
