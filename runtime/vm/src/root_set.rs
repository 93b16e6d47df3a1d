//! The references that the VM holds outside the heap, as the collector asks for them.

use rjvm_heap::{Globals, ObjectRef, Roots, Slot};

use crate::loading::Loader;
use crate::objects::{Strength, for_each_root, mirror};
use crate::threads::World;

pub(crate) struct GlobalRoots;

impl Globals for GlobalRoots {
    fn strong_slots(&self, visit: &mut dyn FnMut(Slot)) {
        for_each_root(Strength::Strong, &mut *visit);
        for class in Loader::all().into_iter().flat_map(Loader::defined_classes) {
            mirror::for_each_slot(class, &mut *visit);
        }
    }

    fn can_unload(&self, _: ObjectRef) -> bool {
        false
    }

    fn slots_kept_by(&self, _: ObjectRef, _: &mut dyn FnMut(Slot)) {}
}

impl Roots for World<'_> {
    fn thread_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.threads().for_each(|thread| thread.for_each_slot(visit));
    }

    fn changed_thread_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.for_each_changed_slot(visit);
    }

    fn weak_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        for_each_root(Strength::Weak, visit);
    }

    fn unload(&mut self, _: &dyn Fn(ObjectRef) -> bool) {}

    fn class_slots(&mut self, _: &mut dyn FnMut(Slot)) {}
}
