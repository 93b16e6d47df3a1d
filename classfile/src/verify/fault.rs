//! What is wrong with a method, on its way to becoming an error message.

use std::fmt::Display;

use super::VerifyFailure;
use crate::{ClassFile, Member, mutf8};

/// Boxed, because every step of the verifier returns one and nearly all succeed.
pub(super) type Verdict<E, T = ()> = Result<T, Box<Fault<E>>>;

pub(super) struct Fault<E> {
    pub bci: u32,
    /// Its message does not yet say where.
    failure: VerifyFailure<E>,
    reason: Option<String>,
    /// Whether version 50 gets a second chance, by inference.
    pub is_forgivable: bool,
}

/// Rejects the method with a formatted cause unless the condition holds.
macro_rules! require {
    ($condition:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::verify::fault::Fault::rejected(format_args!($($cause)+)));
        }
    };
}
pub(super) use require;

impl<E> Fault<E> {
    #[cold]
    fn new(failure: VerifyFailure<E>) -> Box<Self> {
        let is_forgivable = !matches!(failure, VerifyFailure::Hierarchy(_));
        Box::new(Self { bci: 0, failure, reason: None, is_forgivable })
    }

    #[cold]
    pub fn rejected(cause: impl Display) -> Box<Self> {
        Self::new(VerifyFailure::Rejected(cause.to_string()))
    }

    #[cold]
    pub fn malformed(cause: impl Display) -> Box<Self> {
        Self::new(VerifyFailure::Malformed(cause.to_string()))
    }

    #[cold]
    pub fn hierarchy(error: E) -> Box<Self> {
        Self::new(VerifyFailure::Hierarchy(error))
    }

    pub fn because(mut self: Box<Self>, reason: impl Display) -> Box<Self> {
        self.reason = Some(reason.to_string());
        self
    }

    pub fn for_good(mut self: Box<Self>) -> Box<Self> {
        self.is_forgivable = false;
        self
    }

    pub fn at(mut self: Box<Self>, bci: u32) -> Box<Self> {
        self.bci = bci;
        self
    }

    pub fn into_failure(self, class: &ClassFile, method: &Member) -> VerifyFailure<E> {
        let text = |index| mutf8::to_string_lossy(class.pool().utf8(index));
        let (name, descriptor, bci) = (text(method.name), text(method.descriptor), self.bci);
        let location = format!("{}.{name}{descriptor} @{bci}", class.display_name());
        let reason = self.reason.map(|reason| format!("\n  Reason:\n    {reason}")).unwrap_or_default();
        match self.failure {
            VerifyFailure::Rejected(cause) => {
                VerifyFailure::Rejected(format!("{cause}\nException Details:\n  Location:\n    {location}{reason}"))
            }
            VerifyFailure::Malformed(cause) => VerifyFailure::Malformed(format!("{cause} in method {location}")),
            failure @ VerifyFailure::Hierarchy(_) => failure,
        }
    }
}
