//! What is known about subclasses, for class-hierarchy analysis.

use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use crate::compiled;
use crate::metadata::Class;
use crate::threads::Thread;
use crate::unloading::Dead;

/// Held to change the hierarchy, and to check and register what compiled code assumes of it.
pub(crate) static LOCK: Mutex<()> = Mutex::new(());

/// Enters a new class, before anything can make an instance of it.
pub(super) fn add(thread: &mut Thread, class: Class) {
    let Some(superclass) = class.superclass.filter(|_| !class.is_interface()) else { return };
    let guard = LOCK.lock();
    superclass.state.has_subclass.store(true, Ordering::Release);
    for (inherited, _) in superclass.vtable().iter().zip(class.vtable()).filter(|(inherited, own)| inherited != own) {
        inherited.overridden.store(true, Ordering::Release);
    }
    for &interface in &class.all_interfaces[superclass.all_interfaces.len()..] {
        let is_first = interface.state.implementor.get().is_none();
        interface.state.implementor.set(if is_first { class } else { interface });
    }
    drop(guard);
    compiled::hierarchy_grew(thread, class);
}

/// What says that there are subclasses, overrides or several implementors stays, which is on the safe side.
pub(super) fn forget(dead: &Dead) {
    for &class in &dead.classes {
        let _guard = LOCK.lock();
        let cells = class.all_interfaces.iter().map(|interface| &interface.state.implementor);
        cells.filter(|cell| cell.get() == Some(class)).for_each(|cell| cell.clear());
    }
}
