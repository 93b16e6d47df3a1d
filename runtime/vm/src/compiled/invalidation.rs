//! Watching the facts that can break, and taking code out of use.

use std::fmt;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_jit_compiler::{Constant, ConstantSource, Fact, ObjectId};
use rustc_hash::FxHashMap;

use super::code::{Code, State};
use super::constants::{self, object_of};
use super::ids::{class_of, field_of, method_of};
use super::report::Event;
use super::{call_sites, policy, x86_64};
use crate::known::KnownField;
use crate::loading::hierarchy;
use crate::metadata::{Class, Field, Method};
use crate::objects::{Handle, identity_hash_aside};
use crate::threads::Thread;

static CALL_SITE_TARGET: KnownField = KnownField::new("java/lang/invoke/CallSite", "target");

static DEPENDENTS: LazyLock<Mutex<Dependents>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Dependents {
    /// For a method, the code that takes it to be the only implementation below a class.
    of_methods: FxHashMap<Method, Vec<(Class, Code)>>,
    /// By the identity hash of a `CallSite`: the site, and the target that the code has built in.
    of_call_sites: FxHashMap<i32, Vec<([ObjectId; 2], Code)>>,
}

/// What every loaded subclass of `receiver` selects for `method`, if they are known to agree.
pub(super) fn sole_implementation(receiver: Class, method: Method) -> Option<Method> {
    // Overriding is noticed in vtables, where an interface's default method has no slot.
    let target = receiver.try_select(method).filter(|target| !target.class.is_interface())?;
    let has_rival = target.is_overridden() && receiver.has_subclass();
    (!target.is_abstract() && !has_rival).then_some(target)
}

pub(super) fn is_call_site_target(field: Field) -> bool {
    field.name.is("target") && CALL_SITE_TARGET.class().is(field.class)
}

/// The `CallSite` and its target, if that is what the fact is about.
pub(super) fn watched_call_site(fact: &Fact) -> Option<[ObjectId; 2]> {
    match *fact {
        Fact::Constant {
            source: ConstantSource::Field { object: Constant::Object(site), field },
            value: Constant::Object(target),
        } => is_call_site_target(field_of(field)).then_some([site, target]),
        _ => None,
    }
}

fn still_has_target([site, target]: [ObjectId; 2]) -> bool {
    object_of(site).slot(CALL_SITE_TARGET.offset()).load() == Some(object_of(target))
}

/// Has the code invalidated when one of its facts breaks. Returns false if one is broken already.
pub(super) fn watch(code: Code, facts: &[Fact]) -> bool {
    let (_hierarchy, mut dependents) = (hierarchy::LOCK.lock(), DEPENDENTS.lock());
    let holds = |fact: &Fact| match *fact {
        Fact::SoleImplementation { receiver, method, target } => {
            sole_implementation(class_of(receiver), method_of(method)) == Some(method_of(target))
        }
        Fact::Constant { source: ConstantSource::Static(field), .. } => !constants::is_rewritable(field_of(field)),
        _ => watched_call_site(fact).is_none_or(still_has_target),
    };
    if !facts.iter().all(holds) {
        return false;
    }
    for fact in facts {
        if let Fact::SoleImplementation { receiver, target, .. } = *fact {
            dependents.of_methods.entry(method_of(target)).or_default().push((class_of(receiver), code));
        } else if let Some(pair) = watched_call_site(fact) {
            dependents.of_call_sites.entry(identity_hash_aside(object_of(pair[0]))).or_default().push((pair, code));
        }
    }
    true
}

/// Drops the entries of invalid code, and returns the code of those that are broken.
fn broken<T: Copy>(entries: Option<&mut Vec<(T, Code)>>, is_broken: impl Fn(T) -> bool) -> Vec<Code> {
    let Some(entries) = entries else { return Vec::new() };
    entries.retain(|(_, code)| !code.is_invalid());
    entries.iter().filter(|&&(assumed, _)| is_broken(assumed)).map(|&(_, code)| code).collect()
}

/// A class has joined the hierarchy, and has no instance yet.
pub(crate) fn hierarchy_grew(thread: &mut Thread, class: Class) {
    invalidate(thread, format_args!("{class} overrides a method"), || {
        let mut dependents = DEPENDENTS.lock();
        let inherited = class.superclass.filter(|_| !dependents.of_methods.is_empty()).map_or(&[][..], Class::vtable);
        let overridden = inherited.iter().zip(class.vtable()).filter(|(inherited, own)| inherited != own);
        overridden
            .flat_map(|(method, _)| broken(dependents.of_methods.get_mut(method), |above| class.is_subtype_of(above)))
            .collect()
    });
}

/// The call site's target has just been changed.
pub fn call_site_changed(thread: &mut Thread, site: Handle) {
    let hash = identity_hash_aside(site.raw());
    invalidate(thread, format_args!("a call site has a new target"), || {
        broken(DEPENDENTS.lock().of_call_sites.get_mut(&hash), |pair| !still_has_target(pair))
    });
}

/// The program is getting ready to write a static field, by a way that even a final one does not resist.
pub fn static_may_change(thread: &mut Thread, field: Field) {
    if !field.is_static() || !field.is_trusted_final() {
        return;
    }
    let hierarchy = hierarchy::LOCK.lock();
    let is_news = constants::note_rewritable(field);
    drop(hierarchy);
    if is_news {
        let folded = || Code::all().into_iter().filter(|code| !code.is_invalid() && code.folded.contains(&field));
        invalidate(thread, format_args!("{field} may change"), || folded().collect());
    }
}

/// Stops anything from entering the code. Its frames run on. Returns false if it was out of use already.
pub(super) fn retire(code: Code) -> bool {
    let was_in_use = code.advance_to(State::Retired);
    if was_in_use {
        call_sites::update_entry(code.task.body);
        policy::note_dropped(code);
    }
    was_in_use
}

/// Makes sure that no instruction of the code that `find` gives runs again, on any thread.
///
/// With the world stopped, each of its frames is in a call that has a safepoint. The instruction that the call returns
/// to is overwritten, so no stack has to be searched.
pub(super) fn invalidate(thread: &mut Thread, reason: fmt::Arguments<'_>, find: impl Fn() -> Vec<Code>) {
    if find().is_empty() {
        return;
    }
    thread.stop_the_world(|_| find().into_iter().for_each(|code| invalidate_now(code, reason)));
}

/// The world is stopped.
pub(super) fn invalidate_now(code: Code, reason: fmt::Arguments<'_>) {
    if end_frames(code, reason) {
        policy::note_broken_fact(code.task.body);
    }
}

/// As [`invalidate_now`], but it does not count against the method. Returns false if the code was invalid already.
pub(super) fn end_frames(code: Code, reason: fmt::Arguments<'_>) -> bool {
    retire(code);
    if !code.advance_to(State::Invalid) {
        return false;
    }
    // Later patches leave invalid code alone.
    call_sites::await_patches();
    for safepoint in code.safepoints.iter() {
        // SAFETY: no thread runs, and installation saw to it that each return address has room.
        unsafe { x86_64::deoptimize_on_return(code.start + safepoint.return_offset()) };
    }
    Event::Invalidated.note(format_args!("{code}: {reason}"));
    true
}

pub(super) fn forget() {
    fn prune<K, T>(table: &mut FxHashMap<K, Vec<(T, Code)>>) {
        table.values_mut().for_each(|entries| entries.retain(|(_, code)| !code.is_invalid()));
        table.retain(|_, entries| !entries.is_empty());
    }
    let mut dependents = DEPENDENTS.lock();
    prune(&mut dependents.of_methods);
    prune(&mut dependents.of_call_sites);
}
