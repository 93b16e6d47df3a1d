//! Doing ahead what an earlier run did with the JDK's classes, as far as that needs no Java code.

use rjvm_classfile::Constant;

use super::usage::{Usage, UsedClass};
use crate::exception::Result;
use crate::loading::Loader;
use crate::loading::module::Announcements;
use crate::metadata::{Class, Pool, Symbol};
use crate::threads::Thread;

pub(super) fn preload(thread: &mut Thread, usage: &Usage<'_>) -> Result<()> {
    let announcements = Announcements::new(thread, &usage.modules);
    usage.classes.iter().for_each(|used| announcements.place(Symbol::new(used.name), used.module));
    let mut classes = Vec::new();
    for used in &usage.classes {
        classes.extend(
            announcements.loader_of(used.module).load(thread, Symbol::new(used.name))?.map(|class| (class, used)),
        );
    }
    // Instructions are quickened only for classes that are initialised by then.
    for class in Loader::permanent().into_iter().flat_map(Loader::defined_classes) {
        prepare(thread, class)?;
    }
    classes.into_iter().try_for_each(|(class, used)| translate(thread, &announcements, class, used))
}

/// Links the class, and initialises it if that runs no code.
fn prepare(thread: &mut Thread, class: Class) -> Result<()> {
    let has_initializer = |class: Class| class.methods.iter().any(|method| method.is_class_initializer());
    let interfaces = class.all_interfaces.as_slice().iter().copied().filter(|it| it.has_default_methods);
    match class.ancestry().chain(interfaces).any(has_initializer) {
        true => class.link(thread),
        false => class.initialize(thread),
    }
}

fn translate(thread: &mut Thread, announcements: &Announcements, class: Class, used: &UsedClass<'_>) -> Result<()> {
    for body in used.methods.iter().filter_map(|&slot| class.methods.at(slot)).map(|method| method.body()) {
        let is_wanted = |thread: &mut Thread, index| {
            Ok(used.has_resolved(index) && can_resolve(thread, announcements, body.pool, index)?)
        };
        thread.scope(|thread| body.link_ahead(thread, is_wanted))?;
    }
    Ok(())
}

/// Whether the VM can link an instruction with this entry by itself. Loads the class that it names.
fn can_resolve(thread: &mut Thread, announcements: &Announcements, pool: Pool, index: u16) -> Result<bool> {
    let constants = pool.constants();
    let (named, is_method) = match constants.get(index) {
        Constant::String(_) => return Ok(true),
        Constant::Class(_) => (index, false),
        Constant::Field { .. } => (constants.member(index).class, false),
        Constant::Method { .. } | Constant::InterfaceMethod { .. } => (constants.member(index).class, true),
        _ => return Ok(false),
    };
    if pool.resolved_class(named).is_none() {
        let Some(class) = pool.class.loader.load(thread, Symbol::new(constants.class_name(named)))? else {
            return Ok(false);
        };
        announcements.admit(pool.class, class);
        prepare(thread, class)?;
    }
    Ok(!is_method || !pool.resolve_method(thread, index)?.is_signature_polymorphic())
}
