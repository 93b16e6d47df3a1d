//! The references that the VM holds outside the heap, as the collector asks for them.

use rjvm_heap::{Globals, ObjectRef, Roots, Slot};

use crate::loading::Loader;
use crate::objects::{Strength, for_each_root, mirror};
use crate::threads::World;
use crate::unloading::{self, Cohort, Resident};

pub(crate) struct GlobalRoots;

impl Globals for GlobalRoots {
    fn strong_slots(&self, visit: &mut dyn FnMut(Slot)) {
        for_each_root(Strength::Strong, &mut *visit);
        for class in Loader::permanent().into_iter().flat_map(Loader::defined_classes) {
            mirror::for_each_slot(class, &mut *visit);
        }
    }

    fn can_unload(&self, object: ObjectRef) -> bool {
        !matches!(Resident::of(object), Resident::Mirror(class) if class.cohort().is_none())
    }

    fn slots_kept_by(&self, object: ObjectRef, visit: &mut dyn FnMut(Slot)) {
        match Resident::of(object) {
            Resident::Mirror(class) => {
                let Some(cohort) = class.cohort() else { return };
                visit(cohort.keeper.slot());
                mirror::for_each_slot(class, visit);
            }
            Resident::Cohort(cohort) => cohort.for_each_kept(visit),
            Resident::Code(code) => code.own_cohort().into_iter().for_each(|cohort| visit(cohort.keeper.slot())),
        }
    }

    fn may_pin(&self, object: ObjectRef) -> bool {
        matches!(Resident::of(object), Resident::Code(code) if code.cohorts().any(|it| Some(it) != code.own_cohort()))
    }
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

    fn pinned_slots(&mut self, object: ObjectRef, is_live: &dyn Fn(ObjectRef) -> bool, visit: &mut dyn FnMut(Slot)) {
        let Resident::Code(code) = Resident::of(object) else { unreachable!("only code pins") };
        for cohort in code.cohorts().filter(|cohort| !is_live(cohort.keeper.object())) {
            code.unpin(cohort);
            visit(cohort.keeper.slot());
        }
    }

    fn unload(&mut self, is_live: &dyn Fn(ObjectRef) -> bool) {
        unloading::condemn(is_live);
    }

    fn class_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        Cohort::all().into_iter().for_each(|cohort| cohort.for_each_slot(&mut *visit));
    }
}
