//! Finding a field or method by name among a class and its supertypes (JVMS 5.4.3.2 to 5.4.3.4).

use rjvm_classfile::Access;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::exception::{Exception, Result};
use crate::known;
use crate::metadata::{Class, Field, Method, Symbol, describe_method};
use crate::threads::Thread;

pub(super) type Methods = SmallVec<[Method; 4]>;

impl Class {
    pub fn find_field(self, name: Symbol, descriptor: Symbol) -> Option<Field> {
        let in_type = |class: Class| class.declared_field(name, descriptor);
        let in_interface = |&interface: &Class| {
            in_type(interface).or_else(|| interface.all_interfaces.iter().copied().find_map(in_type))
        };
        self.ancestry().find_map(|class| in_type(class).or_else(|| class.interfaces.iter().find_map(in_interface)))
    }

    /// The method that a reference to this class or interface resolves to. For a signature-polymorphic method it is
    /// the declaration, whatever the descriptor.
    pub fn find_method(self, name: Symbol, descriptor: Symbol) -> Option<Method> {
        let in_classes = if self.is_interface() {
            let in_object = || {
                known::OBJECT
                    .loaded()
                    .declared_method(name, descriptor)
                    .filter(|method| method.is_public() && !method.is_static())
            };
            self.declared_method(name, descriptor).or_else(in_object)
        } else {
            self.ancestry()
                .find_map(|class| class.polymorphic_method(name).or_else(|| class.declared_method(name, descriptor)))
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
    pub(super) fn maximally_specific(self, name: Symbol, descriptor: Symbol) -> Methods {
        let declared = self.all_interfaces.iter().filter_map(|interface| interface.declared_method(name, descriptor));
        let mut methods: Methods = declared.filter(|method| method.can_override()).collect();
        if methods.len() > 1 {
            let mut overridden = FxHashSet::default();
            for method in &methods {
                // The supertypes of an interface that is in the set are in it too.
                if !overridden.contains(&method.class) {
                    overridden.extend(method.class.all_interfaces.iter().copied());
                }
            }
            methods.retain(|method| !overridden.contains(&method.class));
        }
        methods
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

/// A method as error messages name it without its class: `void run(int)`.
pub(super) fn describe_alone(name: Symbol, descriptor: Symbol) -> String {
    describe_method("", name, descriptor).replacen(" .", " ", 1)
}

/// Throws unless the class that a reference names is an interface, or is none, as the reference says.
pub(super) fn require_sort(thread: &mut Thread, named: Class, is_interface: bool) -> Result<()> {
    let (found, expected) = match (named.is_interface(), is_interface) {
        (true, false) => ("interface", "class"),
        (false, true) => ("class", "interface"),
        _ => return Ok(()),
    };
    Err(thread.throw(
        Exception::IncompatibleClassChangeError,
        format_args!("Found {found} {named}, but {expected} was expected"),
    ))
}

/// Finds a method, or throws `NoSuchMethodError`.
pub fn require_method(thread: &mut Thread, class: Class, name: Symbol, descriptor: Symbol) -> Result<Method> {
    let message = match class.find_method(name, descriptor) {
        Some(method) if !method.is_constructor() || method.class == class => return Ok(method),
        Some(_) => format!("{class}: method '{}' not found", describe_alone(name, descriptor)),
        None => format!("'{}'", describe_method(class, name, descriptor)),
    };
    Err(thread.throw(Exception::NoSuchMethodError, message))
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
