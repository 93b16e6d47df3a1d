//! A compilation as the cache holds it: each id is an index into a table that names things by their keys.

use std::hash::Hash;

use rjvm_jit_compiler::{Bci, ClassId, CompiledCode, ConstantSource, Fact, FieldId, MethodId, ObjectId, Renaming};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::member::{Member, is_declared, signature_of};
use super::version::{Version, entries_used};
use crate::cache::Key;
use crate::compiled::code::Grade;
use crate::compiled::constants::object_of;
use crate::compiled::ids::{call_site_at, class_of, field_of, instruction_at, method_id, method_of};
use crate::compiled::queue::Task;
use crate::linking::CallTarget;
use crate::metadata::{Class, Field, Method};

/// What the compiler was told and may rely on, beyond the facts that it lists.
#[derive(Default)]
pub(in crate::compiled) struct Notes {
    /// The objects whose classes it knows.
    pub classified: FxHashSet<ObjectId>,
    /// A class, and what a name in its descriptors means to it.
    pub sightings: FxHashSet<(Class, Class)>,
    /// The classes that calls name, as the method and the pool index of the class.
    pub receivers: FxHashSet<(MethodId, u16)>,
    /// The classes of methods for which the VM's own code may stand in.
    pub stood_in_for: FxHashSet<Class>,
    /// A receiver's class, a method, and what that class selects for it.
    pub selections: FxHashSet<(Class, Method, Method)>,
    /// The classes whose instances it may allocate inline.
    pub allocatable: FxHashSet<Class>,
    /// The fields that it has found by their offsets.
    pub located: FxHashSet<Field>,
    pub used_saved_profile: bool,
}

/// Most variants that cannot be used yet lack a class, so this comes first and is decoded alone.
#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    /// Another VM may have put other code into the slot.
    pub loop_entry: Option<Bci>,
    pub grade: Grade,
    /// The last to be loaded comes first.
    pub classes: Vec<ClassNeed>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ClassNeed {
    pub key: Key,
    pub index: u32,
    pub is_initialized: bool,
    /// The code contains or replaces one of its methods, so no agent may have redefined it.
    pub is_original: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum MethodName {
    Declared(Member),
    /// One that the VM makes when it links a call. A fact leads to it.
    Made {
        class: u32,
        signature: Key,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tables {
    /// See [`key_of_lineages`].
    pub lineages: Key,
    pub methods: Vec<MethodName>,
    /// The methods whose bytecode it contains.
    pub versions: Vec<(u32, Version)>,
    /// For each fact with a [`pool_entry`], the position of that in [`entries_used`].
    pub entries: Vec<u32>,
    pub fields: Vec<Member>,
    /// Its class, if the code relies on that. A fact leads to it.
    pub objects: Vec<Option<u32>>,
    /// As in [`Notes`], with the key of the name: a class's own key may leave out its digits.
    pub sightings: Vec<(u32, u32, Key)>,
    pub selections: Vec<(u32, MethodId, MethodId)>,
    pub allocatable: Vec<u32>,
    /// The fields that must not have moved, with their offsets.
    pub offsets: Vec<(u32, u32)>,
}

/// Of the code's classes, by their indices. It stands for every answer about their flags and their subtypes.
pub(super) fn key_of_lineages(classes: impl Iterator<Item = Class>) -> Key {
    Key::of(&classes.map(Class::lineage).collect::<SmallVec<[u64; 32]>>())
}

/// The method and the pool index that the fact is about.
pub(super) fn pool_entry(fact: &mut Fact) -> Option<(MethodId, &mut u16)> {
    match fact {
        Fact::ResolvesClass { method, index, .. }
        | Fact::Constant { source: ConstantSource::Pool { method, index }, .. } => Some((*method, index)),
        _ => None,
    }
}

fn positions_of_entries(facts: &mut [Fact]) -> Option<Vec<u32>> {
    let mut used = FxHashMap::default();
    let position = |(method, index): (MethodId, &mut u16)| {
        let entries = used.entry(method).or_insert_with(|| entries_used(method_of(method)));
        entries.iter().position(|entry| entry == index).map(|position| position as u32)
    };
    facts.iter_mut().filter_map(pool_entry).map(position).collect()
}

/// Gives each thing the next free index.
struct Numbering<T>(FxHashMap<T, u32>, Vec<T>);

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self(FxHashMap::default(), Vec::new())
    }
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn number(&mut self, thing: T) -> u32 {
        *self.0.entry(thing).or_insert_with(|| {
            self.1.push(thing);
            self.1.len() as u32 - 1
        })
    }
}

#[derive(Default)]
struct Numberings {
    classes: Numbering<Class>,
    methods: Numbering<MethodId>,
    fields: Numbering<FieldId>,
    objects: Numbering<ObjectId>,
}

impl Renaming for Numberings {
    fn class(&mut self, class: &mut ClassId) {
        class.0 = self.classes.number(class_of(*class));
    }

    fn method(&mut self, method: &mut MethodId) {
        method.0 = self.methods.number(*method);
    }

    fn field(&mut self, field: &mut FieldId) {
        field.0 = self.fields.number(*field);
    }

    fn object(&mut self, object: &mut ObjectId) {
        object.0 = self.objects.number(*object);
    }
}

impl Numberings {
    /// Adds the answers about members that no fact gives. Code cannot rest on those about a class that it has no way to.
    fn add_member_answers(&mut self, notes: &Notes, tables: &mut Tables) {
        let with_supertypes = |class: Class| class.ancestry().chain(class.all_interfaces.as_slice().iter().copied());
        let mentioned = self.classes.1.iter().flat_map(|&class| std::iter::successors(Some(class), |it| it.component));
        let editable: FxHashSet<Class> = mentioned.flat_map(with_supertypes).filter(|it| !it.is_from_image()).collect();
        for &(receiver, method, selected) in notes.selections.iter().filter(|it| editable.contains(&it.0)) {
            if is_declared(method) || self.methods.0.contains_key(&method_id(method)) {
                let [method, selected] = [method, selected].map(|it| MethodId(self.methods.number(method_id(it))));
                tables.selections.push((self.classes.number(receiver), method, selected));
            }
        }
        for &class in notes.allocatable.intersection(&editable) {
            tables.allocatable.push(self.classes.number(class));
        }
        for field in notes.located.iter().filter(|field| editable.contains(&field.class)) {
            self.fields.number(FieldId(field.id()));
        }
    }
}

/// A link within the JDK is the same in every run that has its classes. Gives the one named, and the one it leads to.
fn link_within_jdk(fact: &Fact) -> Option<[Class; 2]> {
    let named = |method, bci| {
        let body = method_of(method).body();
        body.pool.resolved_class(body.pool.constants().member(instruction_at(body, bci).member()?).class)
    };
    let (user, classes) = match *fact {
        Fact::ResolvesClass { method, class, .. } => (method, [class_of(class); 2]),
        Fact::ResolvesField { method, bci, field } => (method, [named(method, bci)?, field_of(field).class]),
        Fact::ResolvesCall { method, bci, target } => {
            let is_plain = !matches!(call_site_at(method_of(method).body(), bci).linked()?, CallTarget::Linked(_));
            (is_plain && is_declared(method_of(target))).then_some(())?;
            (method, [named(method, bci)?, method_of(target).class])
        }
        _ => return None,
    };
    classes.iter().all(|&class| is_within_jdk(method_of(user).class, class)).then_some(classes)
}

fn is_within_jdk(user: Class, used: Class) -> bool {
    [user, used].iter().all(|class| class.is_from_image() && class.loader.is_built_in())
}

/// `None` if it mentions a class that has no key, or one that an agent has changed.
pub(super) fn encode(task: Task, grade: Grade, compiled: &CompiledCode, notes: &Notes) -> Option<Vec<u8>> {
    let (mut code, mut names, mut tables) = (compiled.clone(), Numberings::default(), Tables::default());
    let (mut initialized, mut originals) = (FxHashSet::default(), notes.stood_in_for.clone());
    originals.insert(task.body.method.class);
    let inlined =
        code.facts.iter().filter_map(|fact| if let Fact::Inlined(method) = *fact { Some(method) } else { None });
    let contained: Vec<MethodId> = inlined.chain([method_id(task.body.method)]).collect();
    for &(method, index) in notes.receivers.iter().filter(|(method, _)| contained.contains(method)) {
        let class = method_of(method).body().pool.resolved_class(index)?;
        code.facts.push(Fact::ResolvesClass { method, index, class: ClassId(class.id()) });
    }
    code.facts.retain(|fact| match *fact {
        Fact::Initialized(class) => {
            initialized.insert(class_of(class));
            false
        }
        Fact::Inlined(method) => {
            originals.insert(method_of(method).class);
            true
        }
        _ => link_within_jdk(fact).map(|both| both.map(|class| names.classes.number(class))).is_none(),
    });
    let version = |&method: &MethodId| Some((names.methods.number(method), Version::of(method_of(method))?));
    tables.versions.extend(contained.iter().filter_map(version));
    tables.entries = positions_of_entries(&mut code.facts)?;
    code.facts.iter_mut().for_each(|fact| fact.rename(&mut names));
    code.rename(&mut names);

    let classes = &mut names.classes;
    originals.iter().chain(&initialized).for_each(|&class| _ = classes.number(class));
    names.methods.1.iter().for_each(|&method| _ = classes.number(method_of(method).class));
    names.fields.1.iter().for_each(|&field| _ = classes.number(field_of(field).class));
    let class_if_known = |id| notes.classified.contains(id).then(|| classes.number(Class::of(object_of(*id))));
    tables.objects.extend(names.objects.1.iter().map(class_if_known));
    for &(viewer, seen) in &notes.sightings {
        let index = classes.number(seen);
        if !is_within_jdk(viewer, seen) {
            tables.sightings.push((classes.number(viewer), index, Key::of_bytes(&seen.name)));
        }
    }
    names.add_member_answers(notes, &mut tables);

    let Numberings { mut classes, methods, fields, .. } = names;
    tables.methods.extend(methods.1.into_iter().map(method_of).map(|method| match classes.number(method.class) {
        class if is_declared(method) => MethodName::Declared(Member::of(&*method, method.class, class)),
        class => MethodName::Made { class, signature: signature_of(method) },
    }));
    for (index, &id) in (0..).zip(&fields.1) {
        let field = field_of(id);
        let is_movable = compiled.movable_fields.contains(&id) && !notes.located.contains(&field);
        if !(is_movable || field.is_static() || field.class.is_from_image()) {
            tables.offsets.push((index, field.offset));
        }
    }
    tables
        .fields
        .extend(fields.1.into_iter().map(field_of).map(|it| Member::of(&*it, it.class, classes.number(it.class))));
    tables.lineages = key_of_lineages(classes.1.iter().copied());

    let mut order: Vec<(u32, Class)> = (0..).zip(classes.1).collect();
    let ready_at = |class: Class| if initialized.contains(&class) { class.initialized_at() } else { class.loaded_at() };
    order.sort_by_key(|&(_, class)| std::cmp::Reverse(ready_at(class)));
    let need = |(index, class): (u32, Class)| {
        let (is_initialized, is_original) = (initialized.contains(&class), originals.contains(&class));
        let key = class.key().filter(|_| !(is_original && class.is_redefined()))?;
        Some(ClassNeed { key, index, is_initialized, is_original })
    };
    let head =
        Head { loop_entry: task.loop_entry, grade, classes: order.into_iter().map(need).collect::<Option<_>>()? };
    postcard::to_stdvec(&(head, tables, code)).ok()
}
