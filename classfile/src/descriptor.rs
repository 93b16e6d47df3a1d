//! Field and method descriptors (JVMS 4.3), which are taken to be valid.

use crate::{BasicType, Kind, mutf8};

pub const MAX_DIMENSIONS: usize = 255;

/// A view of a method descriptor such as `(I[Ljava/lang/String;)V`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a>(&'a [u8]);

impl<'a> MethodDescriptor<'a> {
    #[inline]
    pub fn new(descriptor: &'a [u8]) -> Self {
        Self(descriptor)
    }

    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// The field descriptor of each parameter, without the receiver.
    #[inline]
    pub fn parameters(self) -> Parameters<'a> {
        Parameters { rest: &self.0[1..] }
    }

    /// The field descriptor of the result, or `V`.
    #[inline]
    pub fn result(self) -> &'a [u8] {
        // A class name may hold a ')', so the parameters must be walked.
        self.parameters().result()
    }

    #[inline]
    pub fn result_type(self) -> BasicType {
        BasicType::of_descriptor(self.result())
    }

    /// How many local-variable slots the parameters take, without the receiver.
    pub fn parameter_slots(self) -> usize {
        self.parameters().map(|parameter| Kind::of_descriptor(parameter).slots()).sum()
    }
}

/// The parameters of a [`MethodDescriptor`].
#[derive(Clone, Debug)]
pub struct Parameters<'a> {
    rest: &'a [u8],
}

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters and gives the result's descriptor.
    #[inline]
    pub fn result(mut self) -> &'a [u8] {
        while self.next().is_some() {}
        &self.rest[1..]
    }
}

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        if self.rest[0] == b')' {
            return None;
        }
        let mut last = dimensions(self.rest);
        if self.rest[last] == b'L' {
            last += self.rest[last..].iter().position(|&byte| byte == b';')?;
        }
        self.rest.split_off(..=last)
    }
}

/// The number of array dimensions of a field descriptor or class name.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// The class that a field descriptor names, itself or as the element of an array.
#[inline]
pub fn element_class(descriptor: &[u8]) -> Option<&[u8]> {
    descriptor[dimensions(descriptor)..].strip_prefix(b"L")?.strip_suffix(b";")
}

/// The name that a `CONSTANT_Class` would give the reference type with this descriptor.
#[inline]
pub(crate) fn class_name_of(descriptor: &[u8]) -> &[u8] {
    match descriptor {
        [b'L', name @ .., b';'] => name,
        array => array,
    }
}

/// A field descriptor as Java source writes the type: `[Ljava/lang/String;` gives `java.lang.String[]`.
pub fn external_name(descriptor: &[u8]) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    let name = match BasicType::of_descriptor(element) {
        BasicType::Reference => external_class_name(class_name_of(element)),
        primitive => primitive.java_name().to_owned(),
    };
    name + &"[]".repeat(dimensions)
}

/// An internal class name as `Class.getName` gives it: `java/lang/String` gives `java.lang.String`.
pub fn external_class_name(name: &[u8]) -> String {
    mutf8::to_string_lossy(name).replace('/', ".")
}
