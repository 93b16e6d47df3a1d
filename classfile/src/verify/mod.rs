//! Verification (JVMS 4.9, 4.10): by type checking against the StackMapTable, or by inference for old classes.

mod checker;
mod constraints;
mod declared;
mod fault;
mod hierarchy;
mod inferred;
mod types;

pub use hierarchy::ClassHierarchy;
pub use types::WELL_KNOWN_CLASSES;

use crate::class::version;
use crate::{ClassFile, Member, MethodBody};
use fault::{Fault, Verdict};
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

/// Verifies every method of a class that was parsed with format checks. `max_major` is as it was then.
///
/// As the specification has it, any object passes for an interface type. The VM must check the receiver of
/// `invokeinterface`, and of an `invokespecial` inside an interface.
pub fn verify<H: ClassHierarchy>(
    class: &ClassFile,
    max_major: u16,
    hierarchy: &mut H,
) -> Result<(), VerifyFailure<H::Error>> {
    let mut types = Types::new(class, max_major, hierarchy);
    if class.major >= version::JAVA_6 {
        match first_fault(&mut types, declared::verify) {
            Some((_, fault)) if class.major == version::JAVA_6 && fault.is_forgivable => {}
            found => return found.map_or(Ok(()), |(method, fault)| Err(fault.into_failure(class, method))),
        }
    }
    types.is_inferring = true;
    first_fault(&mut types, inferred::verify).map_or(Ok(()), |(method, fault)| Err(fault.into_failure(class, method)))
}

fn first_fault<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    verify_method: fn(&mut Types<'a, H>, &Member, MethodBody<'a>) -> Verdict<H::Error>,
) -> Option<(&'a Member, Box<Fault<H::Error>>)> {
    let class = types.class;
    class.methods.iter().find_map(|method| Some((method, verify_method(types, method, class.body(method)?).err()?)))
}
