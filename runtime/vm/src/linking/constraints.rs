//! Loader constraints (JVMS 5.3.4): two loaders that share a member must mean the same classes by its descriptor.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rjvm_classfile::{MethodDescriptor, external_class_name};
use rustc_hash::FxHashMap;

use super::access::kind_name;
use crate::exception::{Exception, Result, Thrown};
use crate::loading::Loader;
use crate::metadata::{Class, Field, Lease, Method, Symbol, describe_method};
use crate::threads::Thread;
use crate::unloading::Dead;

/// Held while a class enters a namespace.
static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

/// What a loader that has not loaded a name yet must find for it.
#[derive(Clone, Copy)]
enum Bound {
    To(Class),
    /// Whatever this other loader finds.
    With(Loader),
}

/// For each name, the loaders that must agree on it form a tree, whose root knows the class if any of them does.
#[derive(Default)]
struct Table(FxHashMap<(Symbol, Loader), (Bound, Lease)>);

impl Table {
    fn bind(&mut self, name: Symbol, loader: Loader, bound: Bound) {
        self.0.entry((name, loader)).or_insert_with(|| (bound, Symbol::lease(name.bytes()))).0 = bound;
    }

    fn root(&mut self, name: Symbol, start: Loader) -> (Loader, Option<Class>) {
        let mut loader = start;
        let class = loop {
            match self.0.get(&(name, loader)) {
                Some(&(Bound::With(next), _)) => loader = next,
                Some(&(Bound::To(class), _)) => break Some(class),
                None => break loader.find_loaded(name),
            }
        };
        if loader != start {
            self.bind(name, start, Bound::With(loader));
        }
        (loader, class.filter(|class| !class.is_unloaded()))
    }

    /// Says whether the constraint can hold.
    fn impose(&mut self, name: Symbol, loaders: [Loader; 2]) -> bool {
        let (loader, bound) = match loaders.map(|loader| self.root(name, loader)) {
            [(_, Some(one)), (_, Some(other))] => return one == other,
            [(one, _), (other, _)] if one == other => return true,
            [(open, None), (_, Some(class))] | [(_, Some(class)), (open, None)] => (open, Bound::To(class)),
            [(one, None), (other, None)] => (one, Bound::With(other)),
        };
        self.bind(name, loader, bound);
        true
    }
}

/// Runs `record`, which enters `class` in the loader's namespace, unless that would break a constraint.
pub(crate) fn admit<T>(thread: &mut Thread, loader: Loader, class: Class, record: impl FnOnce() -> T) -> Result<T> {
    let (mut table, name) = (TABLE.lock(), class.name);
    if !table.0.contains_key(&(name, loader)) || loader.find_loaded(name).is_some() {
        return Ok(record());
    }
    let rival = match table.root(name, loader) {
        (_, Some(rival)) if rival != class => rival,
        (root, agreed) => {
            if agreed.is_none() {
                table.bind(name, root, Bound::To(class));
            }
            return Ok(record());
        }
    };
    drop(table);
    let (ours, theirs, home) =
        (loader.describe(thread), rival.loader.describe(thread), rival.module.describe_lineage(thread));
    let (kind, rival_kind) = (kind_name(class.access), kind_name(rival.access));
    let message = format!(
        "loader constraint violation: loader {ours} wants to load {kind} {class}. A different {rival_kind} with the \
         same name was previously loaded by {theirs}. ({rival} is in {home})"
    );
    Err(thread.throw(Exception::LinkageError, message))
}

/// Holds the loader to a class that it has not been asked for, unless a constraint bears on that.
pub(super) fn admit_quietly(loader: Loader, class: Class) -> bool {
    if class.loader == loader || class.name.starts_with(b"java/") || loader.find_loaded(class.name).is_some() {
        return true;
    }
    let mut table = TABLE.lock();
    let is_constrained = table.0.contains_key(&(class.name, loader));
    (!is_constrained || table.root(class.name, loader).1 == Some(class)) && loader.record_unconstrained(class) == class
}

/// Whether the classes' loaders agree on the descriptor, in a way that can cause no error later.
pub(super) fn hold_quietly(descriptor: Symbol, classes: [Class; 2]) -> bool {
    let loaders = classes.map(|class| class.loader);
    let agree = |(_, name): (&[u8], &[u8])| match loaders.map(|loader| loader.type_quietly(name)) {
        [Some(one), Some(other)] => one == other,
        _ => loaders.iter().all(|loader| loader.is_built_in()) && TABLE.lock().impose(*Symbol::lease(name), loaders),
    };
    loaders[0] == loaders[1] || contested_types(descriptor).all(agree)
}

/// Each type in the descriptor on which loaders can disagree, with the name of its class or its elements' class.
fn contested_types(descriptor: Symbol) -> impl Iterator<Item = (&'static [u8], &'static [u8])> {
    let descriptor = descriptor.bytes();
    let signature = descriptor.starts_with(b"(").then(|| MethodDescriptor::new(descriptor));
    let result = signature.map_or(descriptor, MethodDescriptor::result);
    signature.into_iter().flat_map(MethodDescriptor::parameters).chain([result]).filter_map(|type_| {
        let name = rjvm_classfile::element_class(type_)?;
        // Only the JDK defines classes in `java.*`, so every loader agrees on those.
        (!name.starts_with(b"java/")).then_some((if type_.starts_with(b"[") { type_ } else { name }, name))
    })
}

/// A constraint that cannot hold, in the words of its message.
struct Violation {
    type_: String,
    loaders: [String; 2],
    homes: String,
}

/// Imposes a constraint for each class in the descriptor, up to the first that cannot hold.
fn impose(thread: &mut Thread, descriptor: Symbol, classes: [Class; 2]) -> Option<Violation> {
    let loaders = classes.map(|class| class.loader);
    if loaders[0] == loaders[1] {
        return None;
    }
    let (type_, _) =
        contested_types(descriptor).find(|(_, name)| !TABLE.lock().impose(*Symbol::lease(name), loaders))?;
    let homes = classes.map(|class| format!("{class} is in {}", class.module.describe_lineage(thread))).join("; ");
    Some(Violation { type_: external_class_name(type_), loaders: loaders.map(|loader| loader.describe(thread)), homes })
}

fn refuse(thread: &mut Thread, rest: std::fmt::Arguments<'_>) -> Thrown {
    thread.throw(Exception::LinkageError, format_args!("loader constraint violation{rest}"))
}

/// `named` is the class that the reference names.
pub fn check_method(thread: &mut Thread, user: Class, named: Class, method: Method) -> Result<()> {
    let holder = method.class;
    let Some(Violation { type_, loaders: [ours, theirs], homes }) = impose(thread, method.descriptor, [user, holder])
    else {
        return Ok(());
    };
    let sort = if named.is_interface() { "interface method" } else { "method" };
    let method = describe_method(named, method.name, method.descriptor);
    Err(refuse(
        thread,
        format_args!(
            ": when resolving {sort} '{method}' the class loader {ours} of the current class, {user}, and the class loader \
         {theirs} for the method's defining class, {holder}, have different Class objects for the type {type_} used in \
         the signature ({homes})"
        ),
    ))
}

pub fn check_field(thread: &mut Thread, user: Class, field: Field) -> Result<()> {
    let (holder, name) = (field.class, field.name);
    let Some(Violation { type_, loaders: [ours, theirs], homes }) = impose(thread, field.descriptor, [user, holder])
    else {
        return Ok(());
    };
    let kind = kind_name(holder.access);
    Err(refuse(
        thread,
        format_args!(
            ": when resolving field \"{name}\" of type {type_}, the class loader {ours} of the current class, {user}, and \
         the class loader {theirs} for the field's defining {kind}, {holder}, have different Class objects for type \
         {type_} ({homes})"
        ),
    ))
}

/// For each method that the class selects in place of a supertype's (JVMS 5.4.2).
pub(super) fn check_overriding(thread: &mut Thread, class: Class) -> Result<()> {
    let Some(superclass) = class.superclass.filter(|_| !class.is_interface() && !class.loader.is_boot()) else {
        return Ok(());
    };
    for (&inherited, &own) in superclass.vtable().iter().zip(class.vtable()).filter(|(inherited, own)| inherited != own)
    {
        check_override(thread, own, inherited)?;
    }
    // With no new interface, only its own methods can change what the superclass selected.
    let adds_interfaces = class.all_interfaces.len() > superclass.all_interfaces.len();
    for interface in class.all_interfaces.iter().filter(|interface| adds_interfaces || interface.loader != class.loader)
    {
        for declared in interface.methods.ids().filter(|method| method.can_override()) {
            match class.declared_method(declared.name, declared.descriptor).filter(|own| own.can_override()) {
                Some(own) => check_implementation(thread, class, own, declared)?,
                None if adds_interfaces && contested_types(declared.descriptor).next().is_some() => {
                    if let [selected] = class.candidates(declared)[..] {
                        check_implementation(thread, class, selected, declared)?;
                    }
                }
                None => {}
            }
        }
    }
    Ok(())
}

fn check_override(thread: &mut Thread, own: Method, inherited: Method) -> Result<()> {
    let classes @ [class, supertype] = [own.class, inherited.class];
    let Some(Violation { type_, loaders: [ours, theirs], homes }) = impose(thread, own.descriptor, classes) else {
        return Ok(());
    };
    Err(refuse(
        thread,
        format_args!(
            " for class {class}: when selecting overriding method '{own}' the class loader {ours} of the selected method's \
         type {class}, and the class loader {theirs} for its super type {supertype} have different Class objects for \
         the type {type_} used in the signature ({homes})"
        ),
    ))
}

fn check_implementation(thread: &mut Thread, class: Class, selected: Method, declared: Method) -> Result<()> {
    let classes @ [interface, holder] = [declared.class, selected.class];
    let Some(Violation { type_, loaders: [theirs, ours], homes }) = impose(thread, declared.descriptor, classes) else {
        return Ok(());
    };
    let kind = kind_name(holder.access);
    Err(refuse(
        thread,
        format_args!(
            " in interface itable initialization for class {class}: when selecting method '{declared}' the class loader \
         {theirs} for super interface {interface}, and the class loader {ours} of the selected method's {kind}, \
         {holder} have different Class objects for the type {type_} used in the signature ({homes})"
        ),
    ))
}

/// The loaders that remain of a tree must still agree.
pub(super) fn forget(dead: &Dead) {
    let mut table = TABLE.lock();
    let leads_to_dead = |bound: Bound| match bound {
        Bound::To(class) => dead.has(class),
        Bound::With(loader) => dead.has(loader),
    };
    let stale = table.0.iter().filter(|&(&(_, loader), &(bound, _))| !dead.has(loader) && leads_to_dead(bound));
    let stale: Vec<_> = stale.map(|(&key, _)| key).collect();
    let outcomes: Vec<_> = stale.into_iter().map(|(name, loader)| (name, loader, table.root(name, loader))).collect();
    let mut heirs = FxHashMap::default();
    for (name, loader, (root, class)) in outcomes {
        let root = if dead.has(root) { *heirs.entry((name, root)).or_insert(loader) } else { root };
        match class {
            Some(class) => table.bind(name, loader, Bound::To(class)),
            None if root != loader => table.bind(name, loader, Bound::With(root)),
            None => _ = table.0.remove(&(name, loader)),
        }
    }
    table.0.retain(|&(_, loader), _| !dead.has(loader));
}
