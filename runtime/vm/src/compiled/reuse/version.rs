//! Whether a method's bytecode is still that of an earlier run. Its class's key covers only the class's structure.

use rjvm_classfile::{Constant, Instruction};
use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::metadata::{InitState, Method};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Version {
    /// Of its class file. If that is the same, the other need not be worked out.
    file: Key,
    code: Key,
}

impl Version {
    /// `None` for the JDK's own methods, which their keys cover.
    pub fn of(method: Method) -> Option<Version> {
        (!method.class.is_from_image()).then(|| Version { file: method.pool().digest, code: key_of_code(method) })
    }

    pub fn is_that_of(self, method: Method) -> bool {
        // Only verified code can be decoded.
        self.file == method.pool().digest
            || method.class.init_state() != InitState::Loaded && self.code == key_of_code(method)
    }
}

/// Covers what the compiler reads in the pool for itself. It asks about the rest, and those answers are facts.
fn key_of_code(method: Method) -> Key {
    let Some(code) = method.body().code() else { return Key::default() };
    let pool = method.pool().constants();
    let operand = |(_, instruction): (u32, Instruction<'_>)| match instruction {
        Instruction::Ldc(index) => {
            let bits = match pool.get(index) {
                Constant::Integer(int) => int as u64,
                Constant::Long(long) => long as u64,
                Constant::Float(float) => float.to_bits().into(),
                Constant::Double(double) => double.to_bits(),
                _ => 0,
            };
            Some((pool.tag(index), bits, pool.loadable_descriptor(index).unwrap_or_default()))
        }
        _ => instruction.member().map(|index| (pool.tag(index), 0, pool.descriptor(index))),
    };
    let operands: Vec<_> = code.instructions().filter_map(operand).collect();
    let handlers: Vec<_> = code.handlers().map(|it| (it.start, it.end, it.handler, it.catch_type)).collect();
    Key::of(&(code.max_locals, code.max_stack, code.bytecode, operands, handlers))
}
