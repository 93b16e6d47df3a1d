//! What to compile, and how that can fail.

use super::{Bci, MethodId};

/// The compiler declines a method whose IR has more values than this.
pub const MAX_IR_VALUES: usize = 100_000;

/// The compiler declines a method whose frame has more bytes than this.
pub const MAX_FRAME_SIZE: u32 = 16 * 1024;

/// Provisional code leaves by [`ExitAction::Hot`](super::ExitAction::Hot) once in this many calls.
pub const HOT_CALLS: u32 = 32_768;

/// A call warms a method as much as this many turns of its loops.
pub const TURNS_PER_CALL: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// A method that has a body. If it is static, its code takes its own class to be initialised, or in the course of
    /// being initialised by the running thread.
    pub method: MethodId,
    /// Compile for on-stack replacement at this position, the target of a backward branch.
    ///
    /// The code then takes one argument: the address of an array of u64, which it reads before its first safepoint.
    /// That holds `max_locals` locals by JVM slot (a long or double is whole in its first slot), then the operand stack
    /// from the bottom, one entry for each value, and last, for a synchronized instance method, the locked object.
    /// The code takes over the frame's locks and returns the method's result.
    pub osr_entry: Option<Bci>,
    /// Inlining stops, but for trivial and forced callees, once the IR has this many values.
    pub inline_budget: u32,
    /// Make the code quickly, with little inlining and no work on loops, and have it count its use.
    pub is_provisional: bool,
    /// Adds exits to the interpreter, at points and times that this seed decides.
    pub stress_seed: Option<u64>,
    /// Note where each node comes from. An inspection sets this.
    pub keeps_origins: bool,
}

impl Request {
    pub fn new(method: MethodId) -> Request {
        Request {
            method,
            osr_entry: None,
            inline_budget: 1200,
            is_provisional: false,
            stress_seed: None,
            keeps_origins: false,
        }
    }

    pub fn provisional(method: MethodId) -> Request {
        Request { inline_budget: 40, is_provisional: true, ..Request::new(method) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("over the size limit of {MAX_IR_VALUES} IR values and {MAX_FRAME_SIZE} bytes of frame")]
    TooLarge,
    #[error("the method has no code that can be compiled: {0}")]
    BadCode(String),
    /// A bug in the compiler, or a processor that Cranelift does not support.
    #[error("Cranelift failed: {0}")]
    Backend(String),
}
