//! The attributes that reflection passes to Java code undecoded: annotations and generic signatures.

use rjvm_classfile::{Attributes, BasicType, renumber_annotations};
use rjvm_vm::exception::Result;
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

pub const ANNOTATIONS: &[u8] = b"RuntimeVisibleAnnotations";
pub const PARAMETER_ANNOTATIONS: &[u8] = b"RuntimeVisibleParameterAnnotations";
pub const TYPE_ANNOTATIONS: &[u8] = b"RuntimeVisibleTypeAnnotations";
pub const ANNOTATION_DEFAULT: &[u8] = b"AnnotationDefault";

/// The attribute's body as a `byte[]`, or null without one.
pub fn bytes(
    thread: &mut Thread,
    class: Class,
    attributes: Option<Attributes<'_>>,
    name: &[u8],
) -> Result<Option<Handle>> {
    let Some(body) = attributes.and_then(|attributes| attributes.find_defined(name)) else { return Ok(None) };
    let revised = class.pool().filter(|pool| !pool.is_first());
    let renumbered = revised.map(|pool| renumber_annotations(name, body, |index| pool.reflected_index(index)));
    thread.new_primitive_array(BasicType::Byte, renumbered.as_deref().unwrap_or(body)).map(Some)
}

pub fn signature(thread: &mut Thread, attributes: Option<Attributes<'_>>) -> Result<Option<Handle>> {
    attributes.and_then(Attributes::signature).map(|text| string::from_mutf8(thread, text)).transpose()
}
