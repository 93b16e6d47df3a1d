//! Attribute tables (JVMS 4.7), searched and decoded on demand.

use crate::class::{class_flags, version};
use crate::reader::{Reader, rows, u16_at};
use crate::{Access, Code, ConstantPool, annotations};

/// A view of the attributes of a class, member, record component or method body.
///
/// The typed readers skip an attribute that is newer than the class's version, as the format checks do. Each is for
/// the tables where the specification defines its attribute.
#[derive(Clone, Copy, Debug)]
pub struct Attributes<'a> {
    pool: ConstantPool<'a>,
    /// From the count on; may run past the table's end.
    table: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    pub name: &'a [u8],
    pub body: &'a [u8],
}

/// A list of pool indices.
#[derive(Clone, Debug, Default)]
pub struct Indices<'a>(std::slice::Iter<'a, [u8; 2]>);

impl<'a> Indices<'a> {
    pub(crate) fn new(table: &'a [u8]) -> Self {
        Self(rows(table).iter())
    }
}

impl Iterator for Indices<'_> {
    type Item = u16;

    fn next(&mut self) -> Option<u16> {
        self.0.next().copied().map(u16::from_be_bytes)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Indices<'_> {}

/// Pool indices, of which `outer` and `name` may be 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct InnerClass {
    pub inner: u16,
    pub outer: u16,
    pub name: u16,
    pub access: Access,
}

/// Pool indices of a Class and of a NameAndType, which is 0 outside a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EnclosingMethod {
    pub class: u16,
    pub method: u16,
}

#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    /// The pool index of a MethodHandle.
    pub handle: u16,
    pub arguments: Indices<'a>,
}

/// `name` and `descriptor` are pool indices.
#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Attributes<'a>,
}

/// `name` is 0 or an unchecked pool index: reflection must report a bad one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodParameter {
    pub name: u16,
    pub access: Access,
}

/// The first major version in which the attribute means anything.
pub(crate) fn defined_since(name: &[u8]) -> u16 {
    match name {
        b"Signature" | b"EnclosingMethod" | b"LocalVariableTypeTable" | b"AnnotationDefault" => version::JAVA_5,
        _ if name.starts_with(b"Runtime") => version::JAVA_5,
        b"StackMapTable" => version::JAVA_6,
        b"BootstrapMethods" => version::JAVA_7,
        b"NestHost" | b"NestMembers" => version::JAVA_11,
        b"Record" => version::JAVA_16,
        b"PermittedSubclasses" => version::JAVA_17,
        _ => version::JAVA_1,
    }
}

impl<'a> Attributes<'a> {
    /// The table whose count is at `offset` in the class file.
    #[inline]
    pub fn at(pool: ConstantPool<'a>, offset: u32) -> Self {
        Self::new(pool, &pool.bytes()[offset as usize..])
    }

    #[inline]
    pub(crate) fn new(pool: ConstantPool<'a>, table: &'a [u8]) -> Self {
        Self { pool, table }
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Attribute<'a>> + Clone {
        let mut reader = Reader::new(&self.table[2..]);
        (0..u16_at(self.table, 0)).map_while(move |_| {
            let (name, body) = reader.attribute()?;
            Some(Attribute { name: self.pool.utf8(name), body })
        })
    }

    /// The body of the first attribute with this name.
    #[inline]
    pub fn find(self, name: &[u8]) -> Option<&'a [u8]> {
        self.iter().find(|attribute| attribute.name == name).map(|attribute| attribute.body)
    }

    /// As [`find`](Self::find), unless the attribute is newer than the class's version.
    #[inline]
    pub fn find_defined(self, name: &[u8]) -> Option<&'a [u8]> {
        self.find(name).filter(|_| self.pool.major() >= defined_since(name))
    }

    fn index(self, name: &[u8]) -> Option<u16> {
        Reader::new(self.find_defined(name)?).u16()
    }

    /// The pool index of a field's initial value. Only that of a static field counts, or has been checked.
    pub fn constant_value(self) -> Option<u16> {
        self.index(b"ConstantValue")
    }

    #[inline]
    pub fn code(self) -> Option<Code<'a>> {
        self.find(b"Code").map(Code::new)
    }

    /// The classes in a method's `throws` clause.
    pub fn exceptions(self) -> Indices<'a> {
        self.find(b"Exceptions").map(Indices::new).unwrap_or_default()
    }

    /// The generic signature.
    pub fn signature(self) -> Option<&'a [u8]> {
        self.index(b"Signature").map(|index| self.pool.utf8(index))
    }

    pub fn source_file(self) -> Option<&'a [u8]> {
        self.index(b"SourceFile").map(|index| self.pool.utf8(index))
    }

    pub fn inner_classes(self) -> impl ExactSizeIterator<Item = InnerClass> + Clone {
        let major = self.pool.major();
        self.find(b"InnerClasses").map_or(&[][..], rows::<8>).iter().map(move |row| InnerClass::read(row, major))
    }

    pub fn enclosing_method(self) -> Option<EnclosingMethod> {
        let body = self.find_defined(b"EnclosingMethod")?;
        Some(EnclosingMethod { class: u16_at(body, 0), method: u16_at(body, 2) })
    }

    pub fn bootstrap_methods(self) -> impl ExactSizeIterator<Item = BootstrapMethod<'a>> + Clone {
        let body = self.find_defined(b"BootstrapMethods").unwrap_or(&[0, 0]);
        let mut rest = &body[2..];
        (0..u16_at(body, 0)).map(move |_| {
            let method = BootstrapMethod { handle: u16_at(rest, 0), arguments: Indices::new(&rest[2..]) };
            rest = &rest[4 + 2 * method.arguments.len()..];
            method
        })
    }

    /// The pool index of the nest host's class.
    pub fn nest_host(self) -> Option<u16> {
        self.index(b"NestHost")
    }

    pub fn nest_members(self) -> Indices<'a> {
        self.find_defined(b"NestMembers").map(Indices::new).unwrap_or_default()
    }

    /// `None` if the class is not sealed.
    pub fn permitted_subclasses(self) -> Option<Indices<'a>> {
        self.find_defined(b"PermittedSubclasses").map(Indices::new)
    }

    /// The components, or `None` without a Record attribute.
    pub fn record(self) -> Option<impl ExactSizeIterator<Item = RecordComponent<'a>> + Clone> {
        let body = self.find_defined(b"Record")?;
        let mut rest = &body[2..];
        Some((0..u16_at(body, 0)).map(move |_| {
            let attributes = Self::new(self.pool, &rest[4..]);
            let component = RecordComponent { name: u16_at(rest, 0), descriptor: u16_at(rest, 2), attributes };
            rest = &rest[6 + attributes.iter().map(|attribute| 6 + attribute.body.len()).sum::<usize>()..];
            component
        }))
    }

    pub fn method_parameters(self) -> Option<impl ExactSizeIterator<Item = MethodParameter> + Clone> {
        let rows = self.find(b"MethodParameters")?[1..].as_chunks::<4>().0;
        Some(rows.iter().map(|row| MethodParameter { name: u16_at(row, 0), access: Access(u16_at(row, 2)) }))
    }

    /// The field descriptor of each annotation in RuntimeVisibleAnnotations, up to the first malformed one.
    pub fn annotation_types(self) -> impl Iterator<Item = &'a [u8]> {
        annotations::types(self.pool, self.find_defined(b"RuntimeVisibleAnnotations").unwrap_or_default())
    }
}

impl InnerClass {
    pub(crate) fn read(row: &[u8; 8], major: u16) -> Self {
        let assigned = Access::CLASS_FLAGS | Access::VISIBILITY | Access::STATIC;
        let access = class_flags(Access(u16_at(row, 6)), assigned, major);
        Self { inner: u16_at(row, 0), outer: u16_at(row, 2), name: u16_at(row, 4), access }
    }
}
