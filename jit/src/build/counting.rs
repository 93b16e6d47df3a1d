//! Provisional code counts its calls and the turns of its loops, and now and then tells the VM that it is hot.

use rjvm_classfile::BasicType;

use super::Builder;
use super::knowledge::Condition;
use crate::ir::{Access, Base, BinaryOp, Region, Test};
use crate::{ExitAction, FieldId, HOT_CALLS, Symbol, TURNS_PER_CALL};

/// The count wraps round when the code is hot.
const CALL_STEP: u32 = u32::MAX / HOT_CALLS + 1;

/// No field has this id, so the count aliases nothing.
const COUNT: Region = Region::Field(FieldId(0));

impl Builder<'_> {
    pub(super) fn count_call(&mut self) {
        self.count(CALL_STEP);
    }

    pub(super) fn count_turn(&mut self) {
        self.count(CALL_STEP / TURNS_PER_CALL);
    }

    /// The count is in the first cell.
    fn count(&mut self, step: u32) {
        if !self.request.is_provisional {
            return;
        }
        let (cell, step) = (self.symbol(Symbol::Cell(0)), self.int(step as i32));
        let access = Access::new(Base::Address, 0, BasicType::Int).within(COUNT);
        let (count, _) = self.load_variable(access, &[cell]);
        let next = self.binary(BinaryOp::Add, count, step);
        self.store_variable(access, &[cell], next);
        // Nothing is known of the count, so this does not end the path.
        let _ = self.guard(Condition::new(Test::BELOW, next, step).negated(), ExitAction::Hot);
    }
}
