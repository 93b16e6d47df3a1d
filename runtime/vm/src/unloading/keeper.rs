//! The objects in metadata. Besides mirrors there are keepers, which let marking find out what else is in use.

use rjvm_heap::{ObjectRef, Slot};

use super::Cohort;
use crate::compiled::Code;
use crate::known;
use crate::metadata::{Class, Meta};

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Cohort,
    Code,
}

/// A plain `Object`, which no Java code sees, as the first field of what it stands for.
#[repr(C, align(8))]
pub(crate) struct Keeper {
    /// Its class and its hash.
    header: [u32; 2],
    itself: ObjectRef,
    role: Role,
}

impl Keeper {
    /// For one that will be at this address.
    pub fn new(address: usize, role: Role) -> Self {
        Self { header: [known::OBJECT.loaded().id(), 0], itself: ObjectRef::from_address(address), role }
    }

    #[inline]
    pub fn object(&self) -> ObjectRef {
        self.itself
    }

    /// A slot that holds it.
    #[inline]
    pub fn slot(&self) -> Slot {
        Slot::from_address((&raw const self.itself).addr())
    }
}

/// What an object outside the heap stands for.
pub(crate) enum Resident {
    Mirror(Class),
    Cohort(Cohort),
    Code(Code),
}

impl Resident {
    pub fn of(object: ObjectRef) -> Self {
        if !is_keeper(object) {
            return Self::Mirror(Class::from_mirror_ref(object));
        }
        let id = object.address() as u32;
        // SAFETY: a keeper is the first field of what its role says.
        unsafe {
            match Meta::<Keeper>::from_valid_id(id).role {
                Role::Cohort => Self::Cohort(Meta::from_valid_id(id)),
                Role::Code => Self::Code(Meta::from_valid_id(id)),
            }
        }
    }
}

pub fn is_keeper(object: ObjectRef) -> bool {
    !object.is_in_heap() && known::OBJECT.is(Class::of(object))
}

/// For a heap dump: an object itself or, for a keeper, a mirror of each cohort that it stands for.
pub fn visible_form(object: ObjectRef) -> Vec<ObjectRef> {
    let mirror = |cohort: Cohort| cohort.representative().map(|class| class.mirror_ref());
    match is_keeper(object).then(|| Resident::of(object)) {
        Some(Resident::Cohort(cohort)) => Vec::from_iter(mirror(cohort)),
        Some(Resident::Code(code)) => code.cohorts().filter_map(mirror).collect(),
        Some(Resident::Mirror(_)) | None => vec![object],
    }
}
