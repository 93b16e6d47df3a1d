//! Loader constraints (JVMS 5.3.4): two loaders that share a member must mean the same classes by its descriptor.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_classfile::{MethodDescriptor, external_class_name};
use rustc_hash::FxHashMap;

use crate::exception::{Exception, Result};
use crate::loading::Loader;
use crate::metadata::{Class, Field, Method, Symbol};
use crate::threads::Thread;

/// For each name, the sets of loaders that must agree on it. Held while a class enters a namespace.
static GROUPS: LazyLock<Mutex<FxHashMap<Symbol, Vec<Vec<Loader>>>>> = LazyLock::new(Mutex::default);

fn agreed(group: &[Loader], name: Symbol) -> Option<Class> {
    group.iter().find_map(|loader| loader.find_loaded(name))
}

/// Runs `record`, which enters `class` in the loader's namespace, unless that would break a constraint.
pub(crate) fn admit<T>(thread: &mut Thread, loader: Loader, class: Class, record: impl FnOnce() -> T) -> Result<T> {
    let groups = GROUPS.lock();
    let group = groups.get(&class.name).and_then(|groups| groups.iter().find(|group| group.contains(&loader)));
    let rival = group.and_then(|group| agreed(group, class.name)).filter(|&rival| rival != class);
    let Some(rival) = rival.filter(|_| loader.find_loaded(class.name).is_none()) else { return Ok(record()) };
    drop(groups);
    let (ours, theirs, home) = (loader.describe(thread), rival.loader.describe(thread), rival.describe_home(thread));
    let (kind, rival_kind) = (super::access::kind_name(class), super::access::kind_name(rival));
    let message = format!(
        "loader constraint violation: loader {ours} wants to load {kind} {class}. A different {rival_kind} with the \
         same name was previously loaded by {theirs}. ({rival} is in {home})"
    );
    Err(thread.throw(Exception::LinkageError, message))
}

fn impose(name: Symbol, loaders: [Loader; 2]) -> bool {
    let mut table = GROUPS.lock();
    let groups = table.entry(name).or_default();
    let [first, second] = loaders.map(|loader| {
        groups.iter().position(|group| group.contains(&loader)).unwrap_or_else(|| {
            groups.push(vec![loader]);
            groups.len() - 1
        })
    });
    if first == second {
        return true;
    }
    let agrees = agreed(&groups[first], name).zip(agreed(&groups[second], name)).is_none_or(|(one, other)| one == other);
    if agrees {
        let merged = groups.swap_remove(first.max(second));
        groups[first.min(second)].extend(merged);
    }
    agrees
}

/// Imposes a constraint for each class in the descriptor, and names the first that cannot hold.
fn violation(descriptor: Symbol, one: Class, other: Class) -> Option<String> {
    if one.loader == other.loader {
        return None;
    }
    let descriptor = descriptor.bytes();
    let signature = descriptor.starts_with(b"(").then(|| MethodDescriptor::new(descriptor));
    let types = signature.into_iter().flat_map(MethodDescriptor::parameters).chain([signature.map_or(descriptor, MethodDescriptor::result)]);
    let names = types.filter_map(|type_| type_[type_.iter().position(|&byte| byte != b'[')?..].strip_prefix(b"L")?.strip_suffix(b";"));
    // Only the JDK defines classes in `java.*`, so every loader agrees on those.
    let mut contested = names.filter(|name| !name.starts_with(b"java/"));
    contested.find(|name| !impose(Symbol::new(name), [one.loader, other.loader])).map(external_class_name)
}

fn check(thread: &mut Thread, descriptor: Symbol, [one, other]: [Class; 2], occasion: std::fmt::Arguments<'_>) -> Result<()> {
    let Some(type_) = violation(descriptor, one, other) else { return Ok(()) };
    let (ours, theirs, homes) = (one.loader.describe(thread), other.loader.describe(thread), one.describe_homes(thread, other));
    let message = format!(
        "loader constraint violation: when {occasion} the class loader {ours} of {one} and the class loader {theirs} \
         of {other} have different Class objects for the type {type_} ({homes})"
    );
    Err(thread.throw(Exception::LinkageError, message))
}

pub fn check_method(thread: &mut Thread, user: Class, method: Method) -> Result<()> {
    check(thread, method.descriptor, [user, method.class], format_args!("resolving method '{method}'"))
}

pub fn check_field(thread: &mut Thread, user: Class, field: Field) -> Result<()> {
    check(thread, field.descriptor, [user, field.class], format_args!("resolving field \"{}\"", field.name))
}

/// For each method that the class selects in place of a supertype's.
pub(super) fn check_overriding(thread: &mut Thread, class: Class) -> Result<()> {
    if class.is_interface() || class.loader.is_boot() {
        return Ok(());
    }
    let mut check_pair = |overridden: Method, selected: Method| {
        check(thread, selected.descriptor, [selected.class, overridden.class], format_args!("selecting overriding method '{selected}'"))
    };
    for (&inherited, &own) in class.superclass.map_or(&[][..], Class::vtable).iter().zip(class.vtable()) {
        check_pair(inherited, own)?;
    }
    let is_foreign = |interface: Class| class.ancestry().chain(class.all_interfaces.iter().copied()).any(|other| !other.loader.is_boot() && other.loader != interface.loader);
    for &interface in class.all_interfaces.iter().filter(|&&interface| !interface.name.starts_with(b"java/") && is_foreign(interface)) {
        for declared in interface.methods.ids().filter(|method| !method.is_static() && !method.is_private()) {
            class.candidates(declared).into_iter().try_for_each(|selected| check_pair(declared, selected))?;
        }
    }
    Ok(())
}
