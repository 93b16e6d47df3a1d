//! JNI's local references: handles that C makes and deletes in any order, in nested frames.
//!
//! A frame ends when the handle stack drops below it, with no further work. So the lists here may have stale entries,
//! which are recognised when they come up.

use std::collections::BinaryHeap;

use rjvm_heap::{ObjectRef, Slot};

use super::Handle;
use crate::known;
use crate::threads::Thread;

const CELL: usize = size_of::<u32>();

#[derive(Default)]
pub(crate) struct Locals {
    /// The first cell of the current frame.
    pub(crate) floor: usize,
    /// Cells that have been deleted. One can be used again if it is in the current frame and holds null.
    deleted: BinaryHeap<usize>,
    /// For each frame that C has pushed, its floor and the one before.
    pushed: Vec<[usize; 2]>,
}

impl Thread {
    /// Runs `body`, which calls C, in a frame of its own. Its result must hold none of the frame's references.
    #[inline]
    pub fn with_local_frame<T>(&mut self, body: impl FnOnce(&mut Thread) -> T) -> T {
        let outer = std::mem::replace(&mut self.locals.floor, self.handles.top);
        let result = self.scope(body);
        self.locals.floor = outer;
        result
    }

    /// A handle for C, which lasts until the current frame ends.
    #[inline]
    pub fn new_local(&mut self, object: ObjectRef) -> Handle {
        while let Some(&cell) = self.locals.deleted.peek().filter(|&&cell| cell >= self.locals.floor) {
            self.locals.deleted.pop();
            let slot = Slot::from_address(cell);
            if cell < self.handles.top && slot.load().is_none() {
                slot.store(Some(object));
                // SAFETY: the cell is a live one of the handle stack.
                return unsafe { Handle::from_cell(cell as *const u32) }.expect("it has just been filled");
            }
        }
        self.handle(object)
    }

    /// Any cell that is not on the handle stack is left alone.
    #[inline]
    pub fn delete_local(&mut self, cell: usize) {
        if !self.handles.holds(cell) {
            return;
        }
        Slot::from_address(cell).store(None);
        if cell >= self.locals.floor && cell + CELL == self.handles.top {
            self.handles.top = cell;
        } else {
            self.locals.deleted.push(cell);
        }
    }

    pub fn push_local_frame(&mut self) {
        let Locals { floor, pushed, .. } = &mut self.locals;
        while pushed.pop_if(|[own, _]| *own > self.handles.top).is_some() {}
        // A cell that C does not know of gives each frame a floor of its own.
        let own = self.handles.top + CELL;
        pushed.push([own, std::mem::replace(floor, own)]);
        self.handle(known::OBJECT.loaded().mirror_ref());
    }

    /// It does nothing unless C has pushed the current frame.
    pub fn pop_local_frame(&mut self) {
        let Locals { floor, pushed, .. } = &mut self.locals;
        while pushed.pop_if(|[own, _]| own > floor).is_some() {}
        if let Some([own, outer]) = pushed.pop_if(|[own, _]| own == floor) {
            (self.handles.top, *floor) = (own - CELL, outer);
        }
    }
}
