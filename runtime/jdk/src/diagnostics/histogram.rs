//! The heap's objects, counted by class.

use std::cmp::Reverse;
use std::fmt::Write;

use rjvm_vm::gc;
use rjvm_vm::metadata::Class;
use rjvm_vm::threads::Thread;
use rustc_hash::FxHashMap;

use crate::classes::modules;

pub(super) fn describe(thread: &mut Thread, collects: bool) -> String {
    if collects {
        gc::collect_on_request(thread);
    }
    let mut totals = FxHashMap::<Class, (usize, usize)>::default();
    thread.stop_the_world(|world| {
        world.for_each_object(|object| {
            let (count, bytes) = totals.entry(Class::of(object)).or_default();
            *count += 1;
            *bytes += object.size();
        });
    });
    let mut rows: Vec<_> = totals.into_iter().collect();
    rows.sort_unstable_by_key(|&(class, (_, bytes))| (Reverse(bytes), class.name.bytes()));

    let mut table = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    let (mut all_objects, mut all_bytes) = (0, 0);
    for (rank, (class, (count, bytes))) in (1..).zip(rows) {
        let module = modules::describe(class.module).map(|module| format!(" ({module})")).unwrap_or_default();
        let _ = writeln!(table, "{rank:4}: {count:13} {bytes:14}  {class}{module}");
        (all_objects, all_bytes) = (all_objects + count, all_bytes + bytes);
    }
    table + &format!("Total {all_objects:13} {all_bytes:14}\n")
}
