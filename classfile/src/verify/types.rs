//! Verification types (JVMS 4.10.1.2): their names, which is assignable to which, and how they merge.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ClassHierarchy;
use super::fault::{Fault, Verdict};
use crate::descriptor::{class_name_of, dimensions};
use crate::{BasicType, BitSet, ClassFile, ConstantPool, Kind, mutf8};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// `Top` or a primitive.
    Plain(Kind),
    Null,
    UninitializedThis,
    /// Made by the `new` at this bci.
    Uninitialized(u16),
    Object(Reference),
    /// From the subroutine that begins at this bci.
    ReturnAddress(u32),
    /// What an uninitialised object becomes at a `jsr` or `ret`. It can only be moved about the stack.
    Spoiled,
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
/// The classes that verification may ask for without the class file naming them. The last four are those of constants.
pub const WELL_KNOWN_CLASSES: [&[u8]; 8] = [
    b"java/lang/Object",
    b"java/lang/Throwable",
    b"java/lang/Cloneable",
    b"java/io/Serializable",
    b"java/lang/String",
    b"java/lang/Class",
    b"java/lang/invoke/MethodType",
    b"java/lang/invoke/MethodHandle",
];

impl Reference {
    pub const OBJECT: Self = Self::named(0);
    pub const THROWABLE: Self = Self::named(1);
    const CLONEABLE: Self = Self::named(2);
    const SERIALIZABLE: Self = Self::named(3);

    const fn named(number: usize) -> Self {
        Self((FIRST_NAME + number as u32) << 8)
    }

    fn number(self) -> usize {
        ((self.0 >> 8) - FIRST_NAME) as usize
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

/// A name that the class file has, and its class once that is loaded.
type Known<'a, Class> = (Option<&'a [u8]>, Option<Class>);

/// The types met while verifying one class, and the answers about them so far.
pub(super) struct Types<'a, H: ClassHierarchy> {
    pub class: &'a ClassFile<'a>,
    pub pool: ConstantPool<'a>,
    pub current: Reference,
    pub is_inferring: bool,
    pub max_major: u16,
    hierarchy: &'a mut H,
    /// By the number in a `Reference`.
    known: Vec<Known<'a, H::Class>>,
    by_name: FxHashMap<&'a [u8], Reference>,
    by_index: Vec<Option<Reference>>,
    /// The common superclasses that merging found. In our loader their names may mean other classes, or none.
    unnamed: FxHashMap<H::Class, Reference>,
    /// By pool index, whether a member is known not to be protected from the current class.
    open_members: BitSet,
    own_fields: FxHashSet<(&'a [u8], &'a [u8])>,
}

impl<'a, H: ClassHierarchy> Types<'a, H> {
    pub fn new(class: &'a ClassFile<'a>, max_major: u16, hierarchy: &'a mut H) -> Self {
        let pool = class.pool();
        let expected_names = 8 + pool.len() / 8;
        let mut types = Self {
            class,
            pool,
            current: Reference::OBJECT,
            is_inferring: false,
            max_major,
            hierarchy,
            known: Vec::with_capacity(expected_names),
            by_name: FxHashMap::with_capacity_and_hasher(expected_names, Default::default()),
            by_index: vec![None; pool.len()],
            unnamed: FxHashMap::default(),
            open_members: BitSet::new(pool.len()),
            own_fields: FxHashSet::default(),
        };
        WELL_KNOWN_CLASSES.into_iter().for_each(|name| _ = types.intern(name));
        types.current = types.class_at(class.this_class);
        types
    }

    fn intern(&mut self, name: &'a [u8]) -> Reference {
        *self.by_name.entry(name).or_insert_with(|| {
            self.known.push((Some(name), None));
            Reference::named(self.known.len() - 1)
        })
    }

    fn name(&self, class: Reference) -> &[u8] {
        match self.known[class.number()] {
            (Some(name), _) => name,
            (None, class) => self.hierarchy.name(class.expect("a class without a name is loaded")),
        }
    }

    /// The type with this field descriptor, which is not that of a primitive.
    fn reference(&mut self, descriptor: &'a [u8]) -> Reference {
        let dimensions = dimensions(descriptor);
        let innermost = match BasicType::of_descriptor(&descriptor[dimensions..]) {
            BasicType::Reference => self.intern(class_name_of(&descriptor[dimensions..])),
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
            let class = if name[0] == b'[' { self.reference(name) } else { self.intern(name) };
            self.by_index[usize::from(index)] = Some(class);
            class
        })
    }

    pub fn direct_superclass(&mut self) -> Option<Reference> {
        (self.class.super_class != 0).then(|| self.class_at(self.class.super_class))
    }

    /// The class through which a member reference names its member.
    #[inline]
    pub fn owner_of(&mut self, member: u16) -> Reference {
        self.class_at(self.pool.member_class(member))
    }

    pub fn declares_field(&mut self, field: u16) -> bool {
        let field = self.pool.member(field);
        if self.own_fields.is_empty() {
            let pool = self.pool;
            self.own_fields
                .extend(self.class.fields.iter().map(|own| (pool.utf8(own.name), pool.utf8(own.descriptor))));
        }
        self.class_at(field.class) == self.current && self.own_fields.contains(&(field.name, field.descriptor))
    }

    fn load(&mut self, class: Reference) -> Verdict<H::Error, H::Class> {
        match &mut self.known[class.number()] {
            (_, Some(loaded)) => Ok(*loaded),
            (name, loaded) => {
                let name = name.expect("a class without a name is loaded");
                Ok(*loaded.insert(self.hierarchy.load(name).map_err(Fault::hierarchy)?))
            }
        }
    }

    /// `class` and its superclasses.
    fn ancestry(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    /// The superclass of the current class that has this name.
    pub fn superclass_named(&mut self, name: &[u8]) -> Verdict<H::Error, Option<H::Class>> {
        let current = self.load(self.current)?;
        Ok(self.ancestry(current).skip(1).find(|&ancestor| self.hierarchy.name(ancestor) == name))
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
        let suits_arrays = matches!(to, Reference::CLONEABLE | Reference::SERIALIZABLE);
        // HotSpot's inference takes an array of primitives for an Object, and so for any interface.
        if self.is_inferring && from.is_array() && (suits_arrays || from.component().is_some()) {
            return Ok(suits_arrays);
        }
        let to = self.load(to)?;
        if self.hierarchy.is_interface(to) {
            return Ok(!from.is_array() || suits_arrays || self.is_inferring);
        }
        if from.is_array() || from == Reference::OBJECT {
            return Ok(false);
        }
        let from = self.load(from)?;
        Ok(self.ancestry(from).any(|ancestor| ancestor == to))
    }

    /// Whether the current class may use the member at `index` of `object`, as far as `protected` goes (JVMS 4.10.1.8).
    pub fn passes_protected_check(&mut self, index: u16, object: Type) -> Verdict<H::Error, bool> {
        let Type::Object(object) = object else { return Ok(true) };
        if object == self.current || self.open_members.contains(index.into()) {
            return Ok(true);
        }
        let member = self.pool.member(index);
        let owner = self.superclass_named(self.pool.class_name(member.class))?;
        if !owner.is_some_and(|owner| self.hierarchy.is_protected_elsewhere(owner, member.name, member.descriptor)) {
            self.open_members.insert(index.into());
            return Ok(true);
        }
        // Arrays make `clone` public.
        if object.is_array() && self.class_at(member.class) == Reference::OBJECT && member.name == b"clone" {
            return Ok(true);
        }
        Ok((object != Reference::OBJECT || self.is_inferring) && self.is_subtype(object, self.current)?)
    }

    /// A type to which both are assignable. So as to load what HotSpot does, this first tries to keep `known`, until
    /// one value of the frame has had to change.
    pub fn merge(&mut self, known: Type, new: Type, is_changing: &mut bool) -> Verdict<H::Error, Type> {
        if !*is_changing && self.is_assignable(new, known)? {
            return Ok(known);
        }
        *is_changing = true;
        Ok(match (known, new) {
            (Type::Null, object @ Type::Object(_)) | (object @ Type::Object(_), Type::Null) => object,
            (Type::Object(known), Type::Object(new)) => Type::Object(self.common_supertype(known, new)?),
            _ => Type::TOP,
        })
    }

    fn common_supertype(&mut self, known: Reference, new: Reference) -> Verdict<H::Error, Reference> {
        if known == new {
            return Ok(known);
        }
        if let Some((known, new)) = known.component().zip(new.component()) {
            let component = self.common_supertype(known, new)?;
            return Ok(component.with_dimensions(component.dimensions() + 1));
        }
        if known.is_array() || new.is_array() {
            let suits_arrays = |class: &Reference| matches!(*class, Reference::CLONEABLE | Reference::SERIALIZABLE);
            return Ok([known, new].into_iter().find(suits_arrays).unwrap_or(Reference::OBJECT));
        }
        if [known, new].contains(&Reference::OBJECT) {
            return Ok(Reference::OBJECT);
        }
        let one = self.load(known)?;
        if self.hierarchy.is_interface(one) {
            return Ok(Reference::OBJECT);
        }
        let other = self.load(new)?;
        let common = self.ancestry(one).find(|&candidate| self.ancestry(other).any(|ancestor| ancestor == candidate));
        Ok(match common.filter(|&common| self.hierarchy.superclass(common).is_some()) {
            None => Reference::OBJECT,
            Some(common) if common == one => known,
            Some(common) if common == other => new,
            Some(common) => *self.unnamed.entry(common).or_insert_with(|| {
                self.known.push((None, Some(common)));
                Reference::named(self.known.len() - 1)
            }),
        })
    }

    pub fn display(&self, value: Type) -> String {
        match value {
            Type::Plain(Kind::Int) => "integer".to_owned(),
            Type::Plain(kind) => format!("{kind:?}").to_lowercase(),
            Type::Null => "null".to_owned(),
            Type::UninitializedThis => "uninitializedThis".to_owned(),
            Type::Uninitialized(bci) => format!("uninitialized {bci}"),
            Type::ReturnAddress(_) => "returnAddress".to_owned(),
            Type::Spoiled => "uninitialized across a subroutine".to_owned(),
            Type::Object(class) => {
                let brackets = "[".repeat(class.dimensions().into());
                let name = || mutf8::to_string_lossy(self.name(class)).into_owned();
                match class.innermost_primitive() {
                    Some(primitive) => format!("'{brackets}{}'", char::from(primitive.descriptor_char())),
                    None if class.is_array() => format!("'{brackets}L{};'", name()),
                    None => format!("'{}'", name()),
                }
            }
        }
    }
}
