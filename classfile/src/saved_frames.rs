//! The frames that an analysis keeps for one method, in space and time that follow what its code changes rather than
//! `max_locals` and `max_stack`.

use std::ops::Deref;

use smallvec::SmallVec;

use crate::shared_array::{LEAF, Node, SharedArray};
use crate::{Code, Frame, Instruction};

/// The most stack entries that one instruction writes, which `dup2_x2` does.
const MAX_PUSHES: usize = 6;

/// A frame in a [`SavedFrames`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Saved {
    pub locals: Node,
    pub stack: Node,
    pub height: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedFrames<V> {
    pub locals: SharedArray<V>,
    pub stack: SharedArray<V>,
    max_locals: usize,
    top: V,
    /// The last exception that was thrown, and the stack that holds just that.
    thrown: (V, Node),
}

/// A frame that steps through a method, and knows how it differs from the saved one that it last was.
#[derive(Clone, Debug)]
pub struct Cursor<V> {
    pub(crate) frame: Frame<V>,
    base: Option<Saved>,
    /// The leaves of locals that have been written since. May have repeats.
    written: SmallVec<[u16; 8]>,
    /// The stack below this height has not changed since.
    intact: usize,
}

impl<V> Deref for Cursor<V> {
    type Target = Frame<V>;

    #[inline]
    fn deref(&self) -> &Frame<V> {
        &self.frame
    }
}

impl<V: Copy + PartialEq> Cursor<V> {
    pub fn new(frame: Frame<V>) -> Self {
        Self { frame, base: None, written: SmallVec::new(), intact: 0 }
    }

    #[inline]
    fn touch(&mut self, slot: usize) {
        let leaf = (slot / LEAF) as u16;
        if self.written.last() != Some(&leaf) {
            self.written.push(leaf);
        }
    }

    /// To be called once `instruction` has been applied to the frame.
    #[inline]
    pub(crate) fn note(&mut self, instruction: &Instruction) {
        self.intact = self.intact.min(self.frame.stack.len().saturating_sub(MAX_PUSHES));
        if let Instruction::Store(kind, slot) = *instruction {
            self.touch(slot.saturating_sub(1).into());
            self.touch(usize::from(slot) + kind.slots() - 1);
        }
    }

    #[inline]
    pub(crate) fn set_local(&mut self, slot: usize, value: V) {
        self.frame.locals[slot] = value;
        self.touch(slot);
    }

    #[inline]
    pub(crate) fn clear_stack(&mut self) {
        self.frame.stack.clear();
        self.intact = 0;
    }

    #[inline]
    pub fn push(&mut self, value: V) {
        self.frame.stack.push(value);
    }

    pub(crate) fn replace_operands(&mut self, is_replaced: impl Fn(V) -> bool, replacement: V) {
        for (depth, value) in self.frame.stack.iter_mut().enumerate().filter(|(_, value)| is_replaced(**value)) {
            *value = replacement;
            self.intact = self.intact.min(depth);
        }
    }
}

/// The part of `values` that falls in a leaf.
#[inline]
fn leaf_range<V>(values: &[V], leaf: usize) -> std::ops::Range<usize> {
    values.len().min(leaf * LEAF)..values.len().min((leaf + 1) * LEAF)
}

impl<V: Copy + PartialEq> SavedFrames<V> {
    pub fn new(code: Code, top: V) -> Self {
        let max_locals = code.max_locals.into();
        let (locals, stack) = (SharedArray::new(max_locals, top), SharedArray::new(code.max_stack.into(), top));
        Self { thrown: (top, stack.blank()), locals, stack, max_locals, top }
    }

    fn blank(&self) -> Saved {
        Saved { locals: self.locals.blank(), stack: self.stack.blank(), height: 0 }
    }

    #[inline]
    pub fn save(&mut self, cursor: &mut Cursor<V>) -> Saved {
        let locals = self.save_locals(cursor);
        let (values, base) = (&cursor.frame.stack, cursor.base.as_mut().expect("saving the locals gave it one"));
        let (mut stack, height) = (base.stack, values.len() as u32);
        for leaf in cursor.intact / LEAF..(height.max(base.height) as usize).div_ceil(LEAF) {
            stack = self.stack.with_leaf(stack, leaf, &values[leaf_range(values, leaf)]);
        }
        (base.stack, base.height, cursor.intact) = (stack, height, values.len());
        Saved { locals, stack, height }
    }

    /// Brings only the locals of the cursor's base up to date.
    #[inline]
    fn save_locals(&mut self, cursor: &mut Cursor<V>) -> Node {
        let base = cursor.base.get_or_insert_with(|| {
            cursor.written = (0..self.max_locals.div_ceil(LEAF) as u16).collect();
            self.blank()
        });
        let locals = &cursor.frame.locals;
        while let Some(leaf) = cursor.written.pop().map(usize::from) {
            base.locals = self.locals.with_leaf(base.locals, leaf, &locals[leaf_range(locals, leaf)]);
        }
        base.locals
    }

    /// The frame that a handler would get.
    pub fn save_throwing(&mut self, cursor: &mut Cursor<V>, exception: V) -> Saved {
        if self.thrown.0 != exception {
            self.thrown = (exception, self.stack.with_leaf(self.stack.blank(), 0, &[exception]));
        }
        Saved { locals: self.save_locals(cursor), stack: self.thrown.1, height: 1 }
    }

    #[inline]
    pub fn load(&self, saved: Saved, cursor: &mut Cursor<V>) {
        let Frame { locals, stack } = &mut cursor.frame;
        let base = cursor.base.replace(saved).unwrap_or_else(|| {
            locals.clear();
            locals.resize(self.max_locals, self.top);
            self.blank()
        });
        self.locals.patch(base.locals, saved.locals, locals);
        while let Some(leaf) = cursor.written.pop().map(usize::from) {
            let range = leaf_range(locals, leaf);
            locals[range.clone()].copy_from_slice(&self.locals.leaf(saved.locals, leaf)[..range.len()]);
        }
        let height = saved.height as usize;
        stack.truncate(cursor.intact.min(height) / LEAF * LEAF);
        self.stack.patch(base.stack, saved.stack, stack);
        while stack.len() < height {
            stack
                .extend_from_slice(&self.stack.leaf(saved.stack, stack.len() / LEAF)[..LEAF.min(height - stack.len())]);
        }
        cursor.intact = height;
    }

    pub fn are_equal(&self, one: Saved, other: Saved) -> bool {
        one.height == other.height
            && self.locals.are_equal(one.locals, other.locals)
            && self.stack.are_equal(one.stack, other.stack)
    }

    pub fn local(&self, saved: Saved, slot: usize) -> V {
        self.locals.leaf(saved.locals, slot / LEAF)[slot % LEAF]
    }
}
