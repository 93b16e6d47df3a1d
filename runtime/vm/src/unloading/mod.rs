//! Unloading classes (JVMS 12.7) and freeing compiled code. See docs/unloading.md.
//!
//! Classes that can only die together are a `cohort`. Each cohort and each piece of code starts with a `keeper`, an
//! object that the collector marks. The pause that ends a marking condemns those that it has not reached, and `reclaim`
//! frees them while the program runs. `pressure` asks for a marking when there may be much to free.

mod cohort;
mod keeper;
pub(crate) mod pressure;
mod reclaim;

use rjvm_heap::ObjectRef;

pub use cohort::{Cohort, CohortData, classes_defined, classes_unloaded};
pub(crate) use keeper::{Keeper, Resident, Role};
pub use keeper::{is_keeper, visible_form};
pub(crate) use reclaim::{Dead, finish, stop};

use crate::compiled;

/// Marking has ended, and the world is stopped. Nothing that is condemned here can be reached by the program again.
pub(crate) fn condemn(is_live: &dyn Fn(ObjectRef) -> bool) {
    let cohorts = Cohort::condemn(is_live);
    let code = compiled::condemn(is_live);
    pressure::restart(Cohort::total_size());
    reclaim::submit(cohorts, code);
}
