//! What tiering keeps for each body.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use crate::compiled::code::{Code, CodeData, Grade};
use crate::compiled::queue::Task;
use crate::compiled::reuse::ReuseState;
use crate::metadata::MetaCell;

#[derive(Default)]
pub struct BodyState {
    pub(super) code: MetaCell<CodeData>,
    pub(super) newest_loop: MetaCell<CodeData>,
    /// Whether a task is queued or running, for calls and for a loop.
    pub(super) is_requested: [AtomicBool; 2],
    pub(super) is_declined: AtomicBool,
    /// Its heat when its code was last dropped, or 0.
    pub(super) heat_at_drop: AtomicU32,
    /// Its loop count when it last got or lost code.
    pub(super) turns_at_change: AtomicU32,
    /// For each grade.
    pub(super) wrong_guesses: [AtomicU8; 2],
    pub(super) invalidations: AtomicU32,
    /// The moment of one of its first calls.
    pub(super) horizon: AtomicU32,
    /// What its provisional code has added to its heat.
    pub(super) provisional_heat: AtomicU32,
    /// If not 0, its calls go to the interpreter until it has this much heat, though it has code.
    pub(super) suspended_until: AtomicU32,
    /// It has proved hot, and gets only full code from now on.
    pub(super) is_hot: AtomicBool,
    pub(super) is_queued_as_warm: AtomicBool,
    /// This run has made or used provisional code that has not failed.
    pub(super) has_provisional: AtomicBool,
    pub(in crate::compiled) reuse: ReuseState,
}

impl BodyState {
    /// The code that calls run.
    pub(in crate::compiled) fn code(&self) -> Option<Code> {
        self.own_code().filter(|_| self.suspended_until.load(Relaxed) == 0)
    }

    /// Suspended or not.
    pub(super) fn own_code(&self) -> Option<Code> {
        self.code.get().filter(|code| code.is_in_use())
    }

    pub(super) fn wrong_guesses(&self, grade: Grade) -> u32 {
        self.wrong_guesses[grade as usize].load(Relaxed).into()
    }

    pub(in crate::compiled) fn newest_loop(&self) -> Option<Code> {
        self.newest_loop.get()
    }

    pub(super) fn loops(&self) -> impl Iterator<Item = Code> {
        std::iter::successors(self.newest_loop(), |code| code.earlier_loop.get()).filter(|code| code.is_in_use())
    }

    pub(super) fn requested(&self, task: Task) -> &AtomicBool {
        &self.is_requested[usize::from(task.loop_entry.is_some())]
    }
}
