//! Which bytecode each node came from, and what was decided at each call. Empty unless the compilation is inspected.

use std::cell::RefCell;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;

use super::Value;
use crate::{Bci, MethodId};

/// An instruction, after the invokes through which it was inlined, outermost first.
pub type Position = Rc<[(MethodId, Bci)]>;

/// What became of a call, and why.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Inlined(&'static str),
    Called(&'static str),
    /// The compiler did the method's work without its bytecode.
    Intrinsic,
}

#[derive(Clone)]
pub struct Decision {
    pub position: Position,
    /// `None` if it is found at run time.
    pub callee: Option<MethodId>,
    pub verdict: Verdict,
    pub frequency: f32,
}

#[derive(Default)]
pub struct Origins {
    pub is_kept: bool,
    pub nodes: SecondaryMap<Value, Option<Position>>,
    pub decisions: RefCell<Vec<Decision>>,
}
