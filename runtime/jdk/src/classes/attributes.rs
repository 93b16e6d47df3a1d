//! The attributes that reflection passes to Java code undecoded: annotations and generic signatures.

use rjvm_classfile::{Attributes, BasicType, renumber_annotations};
use rjvm_vm::exception::Result;
use rjvm_vm::metadata::{Class, Field, Method, Pool};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

pub const ANNOTATIONS: &[u8] = b"RuntimeVisibleAnnotations";
pub const PARAMETER_ANNOTATIONS: &[u8] = b"RuntimeVisibleParameterAnnotations";
pub const TYPE_ANNOTATIONS: &[u8] = b"RuntimeVisibleTypeAnnotations";
pub const ANNOTATION_DEFAULT: &[u8] = b"AnnotationDefault";

/// The attributes of a class or a member, with the version of the class that their indices refer to.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub pool: Pool,
    pub attributes: Attributes<'a>,
}

/// Each table lasts for the thread's current scope.
impl Table<'static> {
    pub fn of_class(thread: &mut Thread, class: Class) -> Option<Self> {
        thread.version_of(class).map(|pool| Self { pool, attributes: pool.attributes() })
    }

    pub fn of_method(thread: &mut Thread, method: Method) -> Option<Self> {
        let pool = thread.version_of(method.class)?;
        Some(Self { pool, attributes: method.attributes_in(pool)? })
    }

    pub fn of_field(thread: &mut Thread, field: Field) -> Option<Self> {
        let pool = thread.version_of(field.class)?;
        Some(Self { pool, attributes: field.attributes_in(pool)? })
    }
}

/// The attribute's body as a `byte[]`, or null without one.
pub fn bytes(thread: &mut Thread, table: Option<Table<'_>>, name: &[u8]) -> Result<Option<Handle>> {
    let Some(Table { pool, attributes }) = table else { return Ok(None) };
    let Some(body) = attributes.find_defined(name) else { return Ok(None) };
    let renumbered =
        (!pool.is_first()).then(|| renumber_annotations(name, body, |index| pool.reflected_index(thread, index)));
    thread.new_primitive_array(BasicType::Byte, renumbered.as_deref().unwrap_or(body)).map(Some)
}

pub fn signature(thread: &mut Thread, table: Option<Table<'_>>) -> Result<Option<Handle>> {
    table.and_then(|table| table.attributes.signature()).map(|text| string::from_mutf8(thread, text)).transpose()
}
