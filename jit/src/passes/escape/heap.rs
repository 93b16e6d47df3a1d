//! The new objects of a path, each either virtual or allocated by now.

use std::rc::Rc;

use rjvm_classfile::BasicType;
use smallvec::SmallVec;

use crate::ir::{Block, Region, Value};
use crate::{ClassId, Shape, VirtualObject};

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u32,
    pub ty: BasicType,
    /// For the store that fills it. `Unsafe` reaches the same field by another region.
    pub region: Region,
}

impl PartialEq for Field {
    fn eq(&self, other: &Field) -> bool {
        (self.offset, self.ty) == (other.offset, other.ty)
    }
}

impl Field {
    /// Where the header would be: 1 if a nullable object is null.
    pub const IS_NULL: Field = Field { offset: VirtualObject::IS_NULL, ty: BasicType::Int, region: Region::Unknown };
}

#[derive(Clone)]
pub struct Object {
    pub class: ClassId,
    pub shape: Shape,
    /// The others are zero.
    pub fields: SmallVec<[(Field, Value); 4]>,
    pub locks: u16,
    /// The merge at which it met null, if it has.
    pub nullable_since: Option<Block>,
    /// It may stand for more allocations than the one that it is named after.
    pub is_merged: bool,
}

impl Object {
    pub fn get(&self, field: Field) -> Option<Value> {
        self.fields.iter().find(|entry| entry.0 == field).map(|entry| entry.1)
    }

    pub fn set(&mut self, field: Field, value: Value) {
        match self.fields.iter_mut().find(|entry| entry.0 == field) {
            Some(entry) => entry.1 = value,
            None => self.fields.push((field, value)),
        }
    }

    /// Whether one description can stand for both.
    pub fn is_like(&self, other: &Object) -> bool {
        (self.class, self.shape, self.locks) == (other.class, other.shape, other.locks)
    }

    /// `valueOf` may give an object that exists already.
    pub fn is_box(&self) -> bool {
        self.shape == Shape::Box
    }
}

#[derive(Clone)]
pub enum Status {
    Virtual(Rc<Object>),
    Real(Value),
}

/// By name. Those that are dead drop out at merges.
#[derive(Clone, Default)]
pub struct Heap(Vec<(Value, Status)>);

impl Heap {
    pub fn contains(&self, name: Value) -> bool {
        self.0.iter().any(|entry| entry.0 == name)
    }

    fn position(&self, name: Value) -> usize {
        self.0.iter().rposition(|entry| entry.0 == name).expect("a live object is in the heap")
    }

    pub fn real(&self, name: Value) -> Option<Value> {
        match self.0[self.position(name)].1 {
            Status::Real(value) => Some(value),
            Status::Virtual(_) => None,
        }
    }

    pub fn object(&self, name: Value) -> &Rc<Object> {
        match &self.0[self.position(name)].1 {
            Status::Virtual(object) => object,
            Status::Real(_) => unreachable!("{name} is not virtual"),
        }
    }

    pub fn object_mut(&mut self, name: Value) -> &mut Object {
        let position = self.position(name);
        match &mut self.0[position].1 {
            Status::Virtual(object) => Rc::make_mut(object),
            Status::Real(_) => unreachable!("{name} is not virtual"),
        }
    }

    pub fn set(&mut self, name: Value, status: Status) {
        match self.0.iter_mut().find(|entry| entry.0 == name) {
            Some(entry) => entry.1 = status,
            None => self.0.push((name, status)),
        }
    }
}
