//! Replacing the ids in compiled code, so that it can be kept for a run in which they are others.

use super::{ClassId, CompiledCode, Constant, ConstantSource, Fact, FieldId, MethodId, ObjectId, Symbol};

pub trait Renaming {
    fn class(&mut self, class: &mut ClassId);
    fn method(&mut self, method: &mut MethodId);
    fn field(&mut self, field: &mut FieldId);
    fn object(&mut self, object: &mut ObjectId);
}

impl CompiledCode {
    /// Renames the ids everywhere but in its facts.
    pub fn rename(&mut self, names: &mut impl Renaming) {
        for symbol in &mut self.symbols {
            match symbol {
                Symbol::Class(class) | Symbol::Mirror(class) | Symbol::InstanceSize(class) => names.class(class),
                Symbol::Method(method) | Symbol::VtableEntry(method) | Symbol::Leaf(method) => names.method(method),
                Symbol::StaticField(field) | Symbol::FieldOffset(field) => names.field(field),
                Symbol::Object(object) => names.object(object),
                Symbol::Cell(_) | Symbol::Helper(_) => {}
            }
        }
        self.displacements.iter_mut().for_each(|displacement| names.field(&mut displacement.field));
        for site in &mut self.call_sites {
            names.method(&mut site.caller);
            site.target.iter_mut().for_each(|target| names.method(target));
        }
        self.safepoints.rename(names);
    }
}

impl Constant {
    pub fn rename(&mut self, names: &mut impl Renaming) {
        match self {
            Constant::Object(object) => names.object(object),
            Constant::Mirror(class) => names.class(class),
            Constant::Int(_) | Constant::Long(_) | Constant::Float(_) | Constant::Double(_) | Constant::Null => {}
        }
    }
}

impl ConstantSource {
    pub fn rename(&mut self, names: &mut impl Renaming) {
        match self {
            ConstantSource::Static(field) => names.field(field),
            ConstantSource::Pool { method, .. } | ConstantSource::Appendix { method, .. } => names.method(method),
            ConstantSource::Field { object, field } => {
                object.rename(names);
                names.field(field);
            }
            ConstantSource::Element { array, .. } | ConstantSource::Length(array) => names.object(array),
        }
    }
}

impl Fact {
    pub fn rename(&mut self, names: &mut impl Renaming) {
        match self {
            Fact::SoleImplementation { receiver, method, target } => {
                names.class(receiver);
                names.method(method);
                names.method(target);
            }
            Fact::Initialized(class) => names.class(class),
            Fact::Inlined(method) => names.method(method),
            Fact::ResolvesClass { method, class, .. } => {
                names.method(method);
                names.class(class);
            }
            Fact::ResolvesField { method, field, .. } => {
                names.method(method);
                names.field(field);
            }
            Fact::ResolvesCall { method, target, .. } => {
                names.method(method);
                names.method(target);
            }
            Fact::Targets { object, target } => {
                names.object(object);
                names.method(target);
            }
            Fact::Constant { source, value } => {
                source.rename(names);
                value.rename(names);
            }
        }
    }
}
