//! Checks that each `goto` which stands for a `ret` goes where the return address in its local would have.

use super::{Activation, Inlined, Role, SubroutineError};
use crate::effects::{Domain, Made, Misfit};
use crate::graph::Graph;
use crate::{Code, Kind, MethodBody, dataflow};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Other(Kind),
    ReturnAddress(Activation),
}

pub(super) struct Addresses;

impl<'a> Domain<'a> for Addresses {
    type Value = Value;
    type Error = SubroutineError;
    const TOP: Value = Value::Other(Kind::Top);

    fn kind(value: Value) -> Kind {
        if let Value::Other(kind) = value { kind } else { Kind::Reference }
    }

    fn make(&mut self, made: Made<'a, Value>) -> Value {
        Value::Other(made.kind())
    }

    fn misfit(&mut self, _: Misfit) -> SubroutineError {
        SubroutineError::Malformed { bci: 0 }
    }
}

/// If this holds, the inlined code does only what the original `body` can do, and so is as safe.
pub(super) fn check(body: &MethodBody, inlined: &Inlined) -> Result<(), SubroutineError> {
    let body = MethodBody { code: Code::new(&inlined.attribute), ..*body };
    let inferred = dataflow::infer(&mut Addresses, &body, &Graph::of(body.code), |bci, frame| {
        let Ok(index) = inlined.origins.binary_search_by_key(&bci, |origin| origin.new_bci) else { return Ok(()) };
        let origin = inlined.origins[index];
        match origin.role {
            Role::Call(activation) => {
                *frame.stack.last_mut().expect("it pushed null") = Value::ReturnAddress(activation)
            }
            Role::Return { slot, from } if frame.locals[usize::from(slot)] != Value::ReturnAddress(from) => {
                return Err(SubroutineError::StrayReturn { bci: origin.old_bci });
            }
            Role::Return { .. } | Role::Copy => {}
        }
        Ok(())
    });
    inferred.map(drop)
}
