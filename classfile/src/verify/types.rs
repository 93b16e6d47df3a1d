//! Verification types (JVMS 4.10.1.2): their names, which is assignable to which, and how they merge.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::ClassHierarchy;
use super::fault::{Fault, Verdict};
use crate::descriptor::{class_name_of, dimensions};
use crate::subroutines::Activation;
use crate::{BasicType, ClassFile, ConstantPool, Kind, MemberRef, mutf8};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// `Top` or a primitive.
    Plain(Kind),
    Null,
    UninitializedThis,
    /// Made by the `new` at this bci.
    Uninitialized(u16),
    Object(Reference),
    ReturnAddress(Activation),
}

impl Type {
    pub const TOP: Self = Self::Plain(Kind::Top);

    #[inline]
    pub fn kind(self) -> Kind {
        if let Self::Plain(kind) = self { kind } else { Kind::Reference }
    }
}

/// A class, interface or array type. The upper bits are the innermost element, a `BasicType` or the number of a name;
/// the low byte is the number of dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reference(u32);

const FIRST_NAME: u32 = BasicType::PRIMITIVES.len() as u32;
const WELL_KNOWN: [&[u8]; 4] =
    [b"java/lang/Object", b"java/lang/Throwable", b"java/lang/Cloneable", b"java/io/Serializable"];

impl Reference {
    pub const OBJECT: Self = Self::named(0);
    pub const THROWABLE: Self = Self::named(1);
    const CLONEABLE: Self = Self::named(2);
    const SERIALIZABLE: Self = Self::named(3);

    const fn named(number: usize) -> Self {
        Self((FIRST_NAME + number as u32) << 8)
    }

    pub fn array_of_primitive(element: BasicType) -> Self {
        Self((element as u32) << 8 | 1)
    }

    pub fn dimensions(self) -> u8 {
        self.0 as u8
    }

    pub fn is_array(self) -> bool {
        self.dimensions() > 0
    }

    pub fn with_dimensions(self, dimensions: u8) -> Self {
        Self(self.0 & !0xff | u32::from(dimensions))
    }

    fn innermost_primitive(self) -> Option<BasicType> {
        BasicType::PRIMITIVES.get((self.0 >> 8) as usize).copied()
    }

    /// The type of the elements, if this is an array of references.
    pub fn component(self) -> Option<Self> {
        (self.dimensions() > u8::from(self.innermost_primitive().is_some())).then(|| Self(self.0 - 1))
    }
}

/// The types met while verifying one class, and the answers about them so far.
pub(super) struct Types<'a, H> {
    pub class: &'a ClassFile<'a>,
    pub pool: ConstantPool<'a>,
    pub current: Reference,
    pub is_inferring: bool,
    hierarchy: &'a mut H,
    names: Vec<Cow<'a, [u8]>>,
    by_name: FxHashMap<Cow<'a, [u8]>, Reference>,
    by_index: Vec<Option<Reference>>,
    interfaces: FxHashMap<Reference, bool>,
    subclasses: FxHashSet<(Reference, Reference)>,
    superclasses: FxHashMap<Reference, Vec<Reference>>,
    own_fields: FxHashSet<(&'a [u8], &'a [u8])>,
}

impl<'a, H: ClassHierarchy> Types<'a, H> {
    pub fn new(class: &'a ClassFile<'a>, hierarchy: &'a mut H) -> Self {
        let pool = class.pool();
        let expected_names = 8 + pool.len() / 8;
        let mut types = Self {
            class,
            pool,
            current: Reference::OBJECT,
            is_inferring: false,
            hierarchy,
            names: Vec::with_capacity(expected_names),
            by_name: FxHashMap::with_capacity_and_hasher(expected_names, Default::default()),
            by_index: vec![None; pool.len()],
            interfaces: FxHashMap::default(),
            subclasses: FxHashSet::default(),
            superclasses: FxHashMap::default(),
            own_fields: FxHashSet::default(),
        };
        WELL_KNOWN.into_iter().for_each(|name| _ = types.intern(name.into()));
        types.current = types.class_at(class.this_class);
        types
    }

    fn intern(&mut self, name: Cow<'a, [u8]>) -> Reference {
        *self.by_name.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            Reference::named(self.names.len() - 1)
        })
    }

    fn name(&self, class: Reference) -> Cow<'a, [u8]> {
        self.names[((class.0 >> 8) - FIRST_NAME) as usize].clone()
    }

    /// The type with this field descriptor, which is not that of a primitive.
    fn reference(&mut self, descriptor: &'a [u8]) -> Reference {
        let dimensions = dimensions(descriptor);
        let innermost = match BasicType::of_descriptor(&descriptor[dimensions..]) {
            BasicType::Reference => self.intern(class_name_of(&descriptor[dimensions..]).into()),
            primitive => Reference::array_of_primitive(primitive),
        };
        innermost.with_dimensions(dimensions as u8)
    }

    #[inline]
    pub fn described(&mut self, descriptor: &'a [u8]) -> Type {
        match Kind::of_descriptor(descriptor) {
            Kind::Reference => Type::Object(self.reference(descriptor)),
            kind => Type::Plain(kind),
        }
    }

    /// The type that a Class entry of the pool names.
    #[inline]
    pub fn class_at(&mut self, index: u16) -> Reference {
        self.by_index[usize::from(index)].unwrap_or_else(|| {
            let name = self.pool.class_name(index);
            let class = if name[0] == b'[' { self.reference(name) } else { self.intern(name.into()) };
            self.by_index[usize::from(index)] = Some(class);
            class
        })
    }

    pub fn direct_superclass(&mut self) -> Option<Reference> {
        (self.class.super_class != 0).then(|| self.class_at(self.class.super_class))
    }

    pub fn declares_field(&mut self, field: MemberRef<'a>) -> bool {
        if self.own_fields.is_empty() {
            let pool = self.pool;
            self.own_fields
                .extend(self.class.fields.iter().map(|own| (pool.utf8(own.name), pool.utf8(own.descriptor))));
        }
        self.class_at(field.class) == self.current && self.own_fields.contains(&(field.name, field.descriptor))
    }

    fn is_interface(&mut self, class: Reference) -> Verdict<H::Error, bool> {
        if let Some(&answer) = self.interfaces.get(&class) {
            return Ok(answer);
        }
        let answer = self.hierarchy.is_interface(&self.name(class)).map_err(Fault::hierarchy)?;
        self.interfaces.insert(class, answer);
        Ok(answer)
    }

    fn superclasses(&mut self, class: Reference) -> Verdict<H::Error, &[Reference]> {
        if !self.superclasses.contains_key(&class) {
            let names = self.hierarchy.superclasses(&self.name(class)).map_err(Fault::hierarchy)?;
            let chain = names.into_iter().map(|name| self.intern(name.into())).collect();
            self.superclasses.insert(class, chain);
        }
        Ok(&self.superclasses[&class])
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<H::Error, bool> {
        match (from, to) {
            _ if from == to => Ok(true),
            (_, Type::TOP) | (Type::Null, Type::Object(_)) => Ok(true),
            (Type::Object(from), Type::Object(to)) => self.is_subtype(from, to),
            _ => Ok(false),
        }
    }

    /// Any class passes for any interface.
    pub fn is_subtype(&mut self, from: Reference, to: Reference) -> Verdict<H::Error, bool> {
        if from == to || to == Reference::OBJECT {
            return Ok(true);
        }
        if to.is_array() {
            return from.component().zip(to.component()).map_or(Ok(false), |(from, to)| self.is_subtype(from, to));
        }
        if self.is_interface(to)? {
            // HotSpot's inference takes an array of primitives for any interface.
            let passes_for_class = if self.is_inferring { from.component().is_none() } else { !from.is_array() };
            return Ok(passes_for_class || matches!(to, Reference::CLONEABLE | Reference::SERIALIZABLE));
        }
        if from.is_array() {
            return Ok(false);
        }
        if self.subclasses.contains(&(from, to)) {
            return Ok(true);
        }
        let answer = self.hierarchy.is_subclass(&self.name(from), &self.name(to)).map_err(Fault::hierarchy)?;
        Ok(answer && self.subclasses.insert((from, to)))
    }

    /// Whether the current class may use `member` of `object`, as far as `protected` goes (JVMS 4.10.1.8).
    pub fn passes_protected_check(&mut self, member: MemberRef, object: Type) -> Verdict<H::Error, bool> {
        let (owner, current) = (self.class_at(member.class), self.current);
        let Type::Object(object) = object else { return Ok(true) };
        if object == current || owner == current || !self.superclasses(current)?.contains(&owner) {
            return Ok(true);
        }
        let is_protected = self.hierarchy.is_protected_elsewhere(&self.name(owner), member.name, member.descriptor);
        // Arrays make `clone` public.
        if !is_protected.map_err(Fault::hierarchy)?
            || (object.is_array() && owner == Reference::OBJECT && member.name == b"clone")
        {
            return Ok(true);
        }
        Ok(object != Reference::OBJECT && self.is_subtype(object, current)?)
    }

    /// The most precise type to which both are assignable.
    #[inline]
    pub fn merge(&mut self, known: Type, new: Type) -> Verdict<H::Error, Type> {
        Ok(match (known, new) {
            _ if known == new => known,
            (Type::Null, object @ Type::Object(_)) | (object @ Type::Object(_), Type::Null) => object,
            (Type::Object(known), Type::Object(new)) => Type::Object(self.common_supertype(known, new)?),
            _ => Type::TOP,
        })
    }

    fn common_supertype(&mut self, known: Reference, new: Reference) -> Verdict<H::Error, Reference> {
        if let Some((known, new)) = known.component().zip(new.component()) {
            let component = self.common_supertype(known, new)?;
            return Ok(component.with_dimensions(component.dimensions() + 1));
        }
        if [known, new].iter().any(|&class| class.is_array() || class == Reference::OBJECT) {
            return Ok(Reference::OBJECT);
        }
        // An interface stands for any class, so it absorbs the other type without loading it.
        for class in [known, new] {
            if self.is_interface(class)? {
                return Ok(class);
            }
        }
        let mut candidates = vec![known];
        candidates.extend_from_slice(self.superclasses(known)?);
        let mut ancestors = std::iter::once(new).chain(self.superclasses(new)?.iter().copied());
        Ok(ancestors.find(|ancestor| candidates.contains(ancestor)).unwrap_or(Reference::OBJECT))
    }

    pub fn display(&self, value: Type) -> String {
        match value {
            Type::Plain(Kind::Int) => "integer".to_owned(),
            Type::Plain(kind) => format!("{kind:?}").to_lowercase(),
            Type::Null => "null".to_owned(),
            Type::UninitializedThis => "uninitializedThis".to_owned(),
            Type::Uninitialized(bci) => format!("uninitialized {bci}"),
            Type::ReturnAddress(_) => "returnAddress".to_owned(),
            Type::Object(class) => {
                let brackets = "[".repeat(class.dimensions().into());
                let name = || mutf8::to_string_lossy(&self.name(class)).into_owned();
                match class.innermost_primitive() {
                    Some(primitive) => format!("'{brackets}{}'", char::from(primitive.descriptor_char())),
                    None if class.is_array() => format!("'{brackets}L{};'", name()),
                    None => format!("'{}'", name()),
                }
            }
        }
    }
}
