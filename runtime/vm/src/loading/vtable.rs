//! Vtables, by the rules of overriding (JVMS 5.4.5).
//!
//! Only methods that classes declare have slots. A method of an interface is selected through the lookup table.

use rjvm_classfile::Access;
use rustc_hash::FxHashMap;

use super::Loader;
use crate::known;
use crate::metadata::{Class, Method, MethodData, Symbol};

/// What decides a method's slot, before its class exists.
pub(super) struct Declared {
    pub name: Symbol,
    pub descriptor: Symbol,
    pub access: Access,
}

impl Declared {
    fn is_virtual(&self) -> bool {
        !self.access.intersects(Access::STATIC | Access::PRIVATE) && !self.name.starts_with(b"<")
    }
}

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Inherited(Method),
    /// An index into the class's own methods.
    Own(usize),
}

pub(super) struct Plan {
    pub entries: Vec<Entry>,
    /// The slot of each declared method.
    pub slots: Vec<u32>,
}

impl Plan {
    /// An interface has no slots. Fails with the final method of `Object` that it declares again.
    pub(super) fn for_interface(methods: &[Declared]) -> Result<Self, Method> {
        let in_object = |method: &Declared| known::OBJECT.loaded().declared_method(method.name, method.descriptor);
        let mut redeclared = methods.iter().filter(|method| method.is_virtual()).filter_map(in_object);
        let overridden = redeclared.find(|method| method.access.contains(Access::FINAL) && !method.is_private());
        overridden.map_or_else(|| Ok(Self::without_slots(methods.len())), Err)
    }

    fn without_slots(methods: usize) -> Self {
        Self { entries: Vec::new(), slots: vec![MethodData::NO_VTABLE_SLOT; methods] }
    }
}

/// The class being defined.
pub(super) struct Subclass {
    pub superclass: Option<Class>,
    pub loader: Loader,
    pub package: Symbol,
    pub is_final: bool,
}

impl Subclass {
    fn shares_package(&self, method: Method) -> bool {
        method.class.loader == self.loader && method.class.package == self.package
    }

    fn may_override(&self, method: Method) -> bool {
        !method.access.is_package_private() || self.shares_package(method)
    }

    /// Fails with the final method that the class tries to override.
    pub(super) fn plan(&self, methods: &[Declared]) -> Result<Plan, Method> {
        let own: FxHashMap<_, _> = methods
            .iter()
            .enumerate()
            .filter(|(_, method)| method.is_virtual())
            .map(|(index, method)| ((method.name, method.descriptor), index))
            .collect();
        let ancestors = || self.superclass.into_iter().flat_map(Class::ancestry);
        let inherited = self.superclass.map_or(&[][..], Class::vtable);
        let mut plan = Plan::without_slots(methods.len());
        plan.entries.extend(inherited.iter().copied().map(Entry::Inherited));

        for (slot, &method) in inherited.iter().enumerate() {
            let Some(&index) = own.get(&(method.name, method.descriptor)) else { continue };
            if !ancestors().map_while(|class| class.vtable().get(slot)).any(|&earlier| self.may_override(earlier)) {
                continue;
            }
            if method.access.contains(Access::FINAL) {
                return Err(method);
            }
            plan.entries[slot] = Entry::Own(index);
            // Overriding the inherited method must imply overriding this one, or this one needs its own slot.
            if !methods[index].access.is_package_private()
                || method.access.is_package_private() && self.shares_package(method)
            {
                plan.slots[index] = slot as u32;
            }
        }
        // A final method has a slot too, so that an attempt to override it is seen above.
        for (index, method) in methods.iter().enumerate() {
            if method.is_virtual() && !self.is_final && plan.slots[index] == MethodData::NO_VTABLE_SLOT {
                plan.slots[index] = plan.entries.len() as u32;
                plan.entries.push(Entry::Own(index));
            }
        }
        Ok(plan)
    }
}
