//! One export whose arguments differ between the JDK's releases.

use std::marker::PhantomData;

use rjvm_vm::exception::Result;
use rjvm_vm::native::{Source, TypedNative};
use rjvm_vm::objects::Value;
use rjvm_vm::threads::Thread;

/// A native that is one of two typed functions.
pub enum Either<Newer, Older> {
    Newer(Newer),
    Older(Older),
}

pub fn either<Newer, Older>(is_newer: bool, newer: Newer, older: Older) -> Either<Newer, Older> {
    if is_newer { Either::Newer(newer) } else { Either::Older(older) }
}

/// The parameter lists of both functions.
pub struct Both<P, Q>(PhantomData<(P, Q)>);

impl<P, Q, Newer: TypedNative<P>, Older: TypedNative<Q>> TypedNative<Both<P, Q>> for Either<Newer, Older> {
    unsafe fn call(self, thread: &mut Thread, arguments: impl Source) -> Result<Value> {
        // SAFETY: the caller vouches for the parameters of the function that was chosen.
        unsafe {
            match self {
                Self::Newer(function) => function.call(thread, arguments),
                Self::Older(function) => function.call(thread, arguments),
            }
        }
    }
}
