//! How the VM tells the collector where references into the heap lie.

use crate::object::Slot;

/// The references outside the heap. A collection may call each method several times, and every call reports the same
/// slots, each of them once. Slots may hold null. The methods must not call into the [`Heap`](crate::Heap), nor look
/// inside heap objects, which may be half way through a move.
pub trait Roots {
    /// Slots that are written without the barrier, such as frames, handles and lock stacks. Every collection asks.
    fn thread_slots(&mut self, visit: &mut dyn FnMut(Slot));

    /// Strong slots below the heap that are written with the barrier: the fields of mirrors, and root slots.
    /// Only full collections and the verifier ask.
    fn global_slots(&mut self, visit: &mut dyn FnMut(Slot));

    /// Slots below the heap, written with the barrier, that a full collection clears once their object is phantom
    /// reachable at most. Minor collections keep their objects alive.
    fn weak_slots(&mut self, visit: &mut dyn FnMut(Slot));
}

pub(crate) fn for_each_strong_slot(roots: &mut dyn Roots, visit: &mut dyn FnMut(Slot)) {
    roots.thread_slots(visit);
    roots.global_slots(visit);
}
