//! Naming a method or a field so that it is found again after its class has been edited.

use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::metadata::{Class, Field, FieldData, Meta, MetaSlice, Method, MethodData};

/// A member, as far as code may rely on it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Member {
    /// An index into the code's classes.
    pub class: u32,
    /// Where it was, and most likely still is.
    slot: u32,
    /// `None` if the class's key covers it.
    traits: Option<[u8; 8]>,
}

/// All that the compiler is told of a declaration. Where it lies is a relocation, or is checked apart.
pub(super) trait Declaration: Sized {
    fn all_in(class: Class) -> MetaSlice<Self>;
    fn traits(&self) -> Key;
}

impl Declaration for MethodData {
    fn all_in(class: Class) -> MetaSlice<Self> {
        class.methods
    }

    fn traits(&self) -> Key {
        Key::of(&(self.name.bytes(), self.descriptor.bytes(), self.access.0))
    }
}

impl Declaration for FieldData {
    fn all_in(class: Class) -> MetaSlice<Self> {
        class.fields
    }

    fn traits(&self) -> Key {
        Key::of(&(self.name.bytes(), self.descriptor.bytes(), self.access.0))
    }
}

impl Member {
    pub fn of<T: Declaration>(member: &T, class: Class, index: u32) -> Member {
        let traits = (!class.is_from_image()).then(|| member.traits().half().to_le_bytes());
        Member { class: index, slot: T::all_in(class).position_of(member) as u32, traits }
    }

    pub fn find_in<T: Declaration>(self, class: Class) -> Option<Meta<T>> {
        let all = T::all_in(class);
        let is_it = |member: &Meta<T>| self.traits.is_none_or(|traits| member.traits().half().to_le_bytes() == traits);
        all.at(self.slot as usize).filter(is_it).or_else(|| all.ids().find(is_it))
    }
}

/// Otherwise the VM has made it.
pub(super) fn is_declared(method: Method) -> bool {
    method.class.methods.as_ptr_range().contains(&std::ptr::from_ref(&*method))
}

pub(super) fn signature_of(method: Method) -> Key {
    Key::of(&(method.name.bytes(), method.descriptor.bytes()))
}

/// Names a declared method in the cache.
pub(super) fn key_of_method(method: Method) -> Option<Key> {
    let class = Some(method.class).filter(|class| !class.is_redefined() && is_declared(method))?;
    Some(match class.is_from_image() {
        true => Key::of(&(class.key()?, method.slot())),
        false => Key::of(&(class.key()?, method.name.bytes(), method.descriptor.bytes())),
    })
}

pub(super) fn key_of_field(field: Field) -> Option<Key> {
    Some(Key::of(&(field.class.key()?, field.name.bytes())))
}
