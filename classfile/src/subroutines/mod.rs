//! Removes `jsr` and `ret` by giving each call its own copy of the subroutine.
//!
//! A `jsr` becomes `aconst_null; goto`, and a `ret` a `goto`.

mod addresses;
mod emit;
mod expand;

use crate::class::version;
use crate::decode::opcode;
use crate::{Code, ConstantPool, Instruction, MethodBody};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SubroutineError {
    #[error("Illegal instruction")]
    Malformed { bci: u32 },
    #[error("Falling off the end of the code")]
    FallsOffEnd { bci: u32 },
    #[error("Recursive call to jsr entry")]
    Recursive { bci: u32 },
    #[error("Illegal return from subroutine")]
    StrayReturn { bci: u32 },
    #[error("Code exceeds the class-file limits once its subroutines are inlined")]
    TooLarge,
}

impl SubroutineError {
    pub fn bci(self) -> u32 {
        match self {
            Self::Malformed { bci } | Self::FallsOffEnd { bci } => bci,
            Self::Recursive { bci } | Self::StrayReturn { bci } => bci,
            Self::TooLarge => 0,
        }
    }
}

/// One activation of a subroutine, named by its chain of `jsr` sites. 0 is the method's own code.
type Activation = u32;

/// Where a piece of inlined code came from.
#[derive(Clone, Copy, Debug)]
struct Origin {
    pub new_bci: u32,
    pub old_bci: u32,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Copy,
    /// The `aconst_null` that stands for this activation's return address.
    Call(Activation),
    /// The `goto` that is right only if `slot` holds this activation's return address.
    Return {
        slot: u16,
        from: Activation,
    },
}

struct Inlined {
    /// The body of a Code attribute.
    pub attribute: Vec<u8>,
    /// In ascending order of `new_bci`.
    pub origins: Vec<Origin>,
}

/// For code with `jsr` or `ret`, the body of an equivalent Code attribute without them, for [`Code::new`]. It keeps
/// handlers and line numbers, and no other table. It cannot fail on verified code.
pub fn inline_subroutines(pool: ConstantPool, code: Code) -> Result<Option<Vec<u8>>, SubroutineError> {
    Ok(inline(pool, code)?.map(|inlined| inlined.attribute))
}

/// For code that is otherwise verified: fails unless its subroutines can be inlined, and with the same behaviour.
pub(crate) fn check_inlining(body: &MethodBody) -> Result<(), SubroutineError> {
    inline(body.pool, body.code)?.map_or(Ok(()), |inlined| addresses::check(body, &inlined))
}

fn inline(pool: ConstantPool, code: Code) -> Result<Option<Inlined>, SubroutineError> {
    if pool.major() > version::JAVA_6 || !has_subroutines(code) {
        return Ok(None);
    }
    emit::emit(pool, code, &expand::expand(pool, code)?).map(Some)
}

fn has_subroutines(code: Code) -> bool {
    let next = |&(_, bci): &(Instruction, u32)| code.try_decode(bci);
    code.bytecode.iter().any(|&byte| matches!(byte, opcode::JSR | opcode::RET | opcode::JSR_W))
        && std::iter::successors(code.try_decode(0), next)
            .any(|(instruction, _)| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)))
}
