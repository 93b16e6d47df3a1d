//! The attributes that reflection passes to Java code undecoded: annotations and generic signatures.

use rjvm_classfile::{Attributes, BasicType};
use rjvm_vm::exception::Result;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

pub const ANNOTATIONS: &[u8] = b"RuntimeVisibleAnnotations";
pub const PARAMETER_ANNOTATIONS: &[u8] = b"RuntimeVisibleParameterAnnotations";
pub const TYPE_ANNOTATIONS: &[u8] = b"RuntimeVisibleTypeAnnotations";
pub const ANNOTATION_DEFAULT: &[u8] = b"AnnotationDefault";

/// The attribute's body as a `byte[]`, or null without one.
pub fn bytes(thread: &mut Thread, attributes: Option<Attributes<'_>>, name: &[u8]) -> Result<Option<Handle>> {
    let body = attributes.and_then(|attributes| attributes.find_defined(name));
    body.map(|body| thread.new_primitive_array(BasicType::Byte, body)).transpose()
}

pub fn signature(thread: &mut Thread, attributes: Option<Attributes<'_>>) -> Result<Option<Handle>> {
    attributes.and_then(Attributes::signature).map(|text| string::from_mutf8(thread, text)).transpose()
}
