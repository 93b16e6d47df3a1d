//! What the compiler's ids and positions stand for in the VM.

use rjvm_classfile::Instruction;
use rjvm_jit_compiler::{Bci, ClassId, FieldId, MethodId};

use crate::interpreter::Body;
use crate::linking::{CallSite, FieldUse};
use crate::metadata::{Class, Field, Method};

pub(super) fn class_of(id: ClassId) -> Class {
    // SAFETY: the compiler only hands back the ids that it was given.
    unsafe { Class::from_valid_id(id.0) }
}

pub(super) fn method_of(id: MethodId) -> Method {
    // SAFETY: as in `class_of`.
    unsafe { Method::from_valid_id(id.0) }
}

pub(super) fn field_of(id: FieldId) -> Field {
    // SAFETY: as in `class_of`.
    unsafe { Field::from_valid_id(id.0) }
}

pub(super) fn class_id(class: Class) -> ClassId {
    ClassId(class.id())
}

pub(super) fn method_id(method: Method) -> MethodId {
    MethodId(method.id())
}

pub(super) fn instruction_at(body: Body, bci: Bci) -> Instruction {
    body.code().expect("a compiled method has code").decode(bci).0
}

pub(super) fn call_site_at(body: Body, bci: Bci) -> CallSite {
    let Instruction::Invoke(kind, index) = instruction_at(body, bci) else { unreachable!("a call is an invoke") };
    CallSite { body, bci, kind, index }
}

/// The pool index and use of a field instruction.
pub(super) fn field_operand(instruction: &Instruction) -> Option<(u16, FieldUse)> {
    let (index, is_static, is_write) = match *instruction {
        Instruction::GetField(index) => (index, false, false),
        Instruction::PutField(index) => (index, false, true),
        Instruction::GetStatic(index) => (index, true, false),
        Instruction::PutStatic(index) => (index, true, true),
        _ => return None,
    };
    Some((index, FieldUse { is_static, is_write }))
}
