//! How the VM tells the collector where references into the heap lie.
//!
//! Slots may hold null. No method here may call into the [`Heap`](crate::Heap), or look inside heap objects, which may
//! be half way through a move.

use crate::object::{ObjectRef, Slot};

/// The roots that are written with the barrier, and so can be read by marker threads while the program runs.
pub trait Globals: Sync {
    /// Root slots, and those of the classes that are never unloaded. Each is reported once.
    fn strong_slots(&self, visit: &mut dyn FnMut(Slot));

    /// Whether this object in metadata dies when marking does not reach it.
    fn can_unload(&self, mirror: ObjectRef) -> bool;

    /// What an object that can be unloaded keeps alive. Marking asks when it first reaches the object.
    fn slots_kept_by(&self, mirror: ObjectRef, visit: &mut dyn FnMut(Slot));

    /// Whether it also *pins* objects: keeps them only until it is made to let go. See [`Roots::pinned_slots`].
    fn may_pin(&self, _mirror: ObjectRef) -> bool {
        false
    }
}

/// What needs the world stopped. A collection may ask several times, and gets the same slots. Only one that
/// refers to metadata may be reported twice.
pub trait Roots {
    /// Slots that are written without the barrier, such as frames, handles and lock stacks. Every collection asks.
    fn thread_slots(&mut self, visit: &mut dyn FnMut(Slot));

    /// As [`Self::thread_slots`], but it may leave out a thread that has not run since it was last reported, if its slots
    /// held nothing young after that.
    fn changed_thread_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.thread_slots(visit);
    }

    /// Slots below the heap, written with the barrier, that are cleared once marking finds their object phantom
    /// reachable at most. Minor collections keep their objects alive.
    fn weak_slots(&mut self, visit: &mut dyn FnMut(Slot));

    /// Marking has no other work. What `mirror` pins and is not live yet is garbage, but has to outlive this marking.
    fn pinned_slots(&mut self, _mirror: ObjectRef, _is_live: &dyn Fn(ObjectRef) -> bool, _visit: &mut dyn FnMut(Slot)) {
    }

    /// Marking has ended, and the classes whose keepers are not live must go.
    fn unload(&mut self, is_live: &dyn Fn(ObjectRef) -> bool);

    /// The slots of all remaining classes that can be unloaded. Only compaction and the verifier ask.
    fn class_slots(&mut self, visit: &mut dyn FnMut(Slot));
}

/// Every slot below the heap, whatever its strength.
pub(crate) fn for_each_global_slot(globals: &dyn Globals, roots: &mut dyn Roots, visit: &mut dyn FnMut(Slot)) {
    globals.strong_slots(visit);
    roots.class_slots(visit);
    roots.weak_slots(visit);
}
