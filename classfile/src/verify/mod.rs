//! Verification (JVMS 4.9, 4.10): by type checking against the StackMapTable, or by inference for old classes.

mod checker;
mod constraints;
mod declared;
mod fault;
mod hierarchy;
mod inferred;
mod types;

pub use hierarchy::ClassHierarchy;

use crate::class::version;
use crate::{ClassFile, Member, MethodBody};
use fault::Verdict;
use types::Types;

/// Why a class was not verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyFailure<E> {
    /// `VerifyError`, with its message.
    Rejected(String),
    /// `ClassFormatError`, with its message: a table that only verification can check is broken.
    Malformed(String),
    /// The [`ClassHierarchy`] failed.
    Hierarchy(E),
}

/// Verifies every method of a class that was parsed with format checks.
///
/// As the specification has it, any object passes for an interface type. The VM must check the receiver of
/// `invokeinterface`, and of an `invokespecial` inside an interface.
pub fn verify<H: ClassHierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<(), VerifyFailure<H::Error>> {
    let mut types = Types::new(class, hierarchy);
    if class.major >= version::JAVA_6 {
        match verify_methods(&mut types, declared::verify) {
            Err(VerifyFailure::Rejected(_)) if class.major == version::JAVA_6 => {}
            verdict => return verdict,
        }
    }
    types.is_inferring = true;
    verify_methods(&mut types, inferred::verify)
}

fn verify_methods<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    verify_method: fn(&mut Types<'a, H>, &Member, MethodBody<'a>) -> Verdict<H::Error>,
) -> Result<(), VerifyFailure<H::Error>> {
    let class = types.class;
    for method in &class.methods {
        if let Some(body) = class.body(method) {
            verify_method(types, method, body).map_err(|fault| fault.into_failure(class, method))?;
        }
    }
    Ok(())
}
