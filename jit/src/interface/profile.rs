//! What the interpreter has observed.
//!
//! The compiler prunes whatever a profile says never happened, so the interpreter must record it when it does happen,
//! also when it runs after a deoptimisation. Counts may be approximate, but never return to zero.

use super::ClassId;

#[derive(Clone, Copy, Debug, Default)]
pub struct MethodProfile {
    /// Calls during the time that the counts of its sites cover.
    pub invocations: u32,
    /// How often compiled code was invalidated by a failed guard, counted against the compiled (outermost) method.
    /// At [`MethodProfile::DEOPT_LIMIT`] the compiler stops speculating, so recompilation cannot loop.
    pub deopts: u32,
}

impl MethodProfile {
    pub const DEOPT_LIMIT: u32 = 20;
}

/// The profile of one instruction. Fields that do not apply to it are ignored. `C` names a class.
#[derive(Clone, Copy, Debug)]
pub struct SiteProfile<C = ClassId> {
    /// Conditional branches.
    pub taken: u32,
    pub not_taken: u32,
    /// The instruction has started to run at least once. Read only when its operand is unresolved or its class is not
    /// initialised: if false, the code deoptimises there; if true, it links at run time.
    pub reached: bool,
    /// Virtual and interface calls: classes of the receiver. `checkcast` and `instanceof`: classes of the operand.
    /// `aastore`: classes of the array.
    pub classes: [Option<(C, u32)>; SiteProfile::CLASSES],
    /// How often the class was none of `classes`.
    pub other_classes: u32,
    /// The operand of `checkcast` or `instanceof` was null.
    pub null_seen: bool,
    /// The instruction itself threw (null, bounds, cast, store check, division, negative size), or, for an invoke,
    /// its receiver was null or its callee threw. A VM may set this for all the instructions of a method at once.
    pub threw: bool,
}

// Deriving it would ask for a default class.
impl<C> Default for SiteProfile<C> {
    fn default() -> Self {
        Self {
            taken: 0,
            not_taken: 0,
            reached: false,
            classes: [const { None }; _],
            other_classes: 0,
            null_seen: false,
            threw: false,
        }
    }
}

impl SiteProfile {
    /// How many classes a site counts one by one.
    pub const CLASSES: usize = 4;

    /// The class that was seen, if no other was.
    pub(crate) fn sole_class(&self) -> Option<ClassId> {
        self.classes[0].filter(|_| self.classes[1].is_none() && self.other_classes == 0).map(|(class, _)| class)
    }
}
