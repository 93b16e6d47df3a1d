//! What the builder notes for an inspection.

use super::Builder;
use crate::MethodId;
use crate::ir::{Decision, Position, Value, Verdict};

impl Builder<'_> {
    fn position(&self) -> Position {
        self.scopes.iter().map(|scope| (scope.method, scope.bci)).collect()
    }

    pub(super) fn note_origin(&mut self, node: Value) {
        if self.graph.origins.is_kept {
            self.graph.origins.nodes[node] = Some(self.position());
        }
    }

    /// Notes what becomes of the current invoke. This replaces any earlier verdict on the same callee.
    pub(super) fn note_call(&self, callee: Option<MethodId>, verdict: Verdict, frequency: f32) {
        if self.graph.origins.is_kept {
            let (position, mut decisions) = (self.position(), self.graph.origins.decisions.borrow_mut());
            decisions.retain(|earlier| earlier.callee != callee || earlier.position != position);
            decisions.push(Decision { position, callee, verdict, frequency });
        }
    }
}
