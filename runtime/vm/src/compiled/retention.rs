//! What compiled code refers to, and for how long.
//!
//! Code keeps no class loaded unless it has a frame: it dies with the first class that it mentions. Each of its object
//! constants is held by the class in which the compiler found it, from which the program can reach it anyway.

use rjvm_jit_compiler::{
    ClassId, CompiledCode, Constant, ConstantSource, Fact, FieldId, MethodId, ObjectId, Renaming, Symbol,
};
use smallvec::SmallVec;

use super::constants::{Objects, root_of};
use super::ids::{class_of, field_of, method_of};
use super::install::inlined_method;
use super::invalidation;
use crate::interpreter::Body;
use crate::metadata::{Class, Method};
use crate::objects::Root;
use crate::threads::Thread;
use crate::unloading::Cohort;

pub(super) struct Retention {
    pub cohorts: Box<[Cohort]>,
    /// Each with its holder.
    constants: Box<[(Root, Option<Cohort>)]>,
}

/// Notes the cohorts of what it is shown, and gives objects their new ids.
#[derive(Default)]
struct Visitor {
    cohorts: SmallVec<[Cohort; 8]>,
    moves: Vec<(ObjectId, ObjectId)>,
}

impl Visitor {
    fn note(&mut self, cohort: Option<Cohort>) {
        self.cohorts.extend(cohort.filter(|cohort| !self.cohorts.contains(cohort)));
    }
}

impl Renaming for Visitor {
    fn class(&mut self, class: &mut ClassId) {
        self.note(class_of(*class).cohort());
    }

    fn method(&mut self, method: &mut MethodId) {
        self.note(method_of(*method).class.cohort());
    }

    fn field(&mut self, field: &mut FieldId) {
        self.note(field_of(*field).class.cohort());
    }

    fn object(&mut self, object: &mut ObjectId) {
        *object = self.moves.iter().find(|(old, _)| old == object).map_or(*object, |&(_, new)| new);
    }
}

impl Retention {
    /// Takes over the objects that the code of `body` needs, which may give them other ids.
    pub fn new(thread: &mut Thread, body: Body, compiled: &mut CompiledCode, objects: &Objects) -> Self {
        let (mut visitor, owner) = (Visitor::default(), body.method.class);
        let hold = |object: ObjectId| match origin(object, &compiled.facts).unwrap_or(owner).cohort() {
            None => (objects.give_up(object), None),
            holder => thread.scope(|thread| {
                let handle = root_of(object).get(thread);
                let root = Root::held_by(thread, holder, handle);
                visitor.moves.push((object, ObjectId(root.address())));
                (root, holder)
            }),
        };
        let needed = objects_needed(&compiled.symbols, compiled.safepoints.constants_mut(), &compiled.facts);
        let constants = needed.into_iter().map(hold).collect();
        visitor.note(owner.cohort());
        // A first version goes with its class, so code from the cache need not have its bodies made.
        let revised = compiled.facts.iter().filter_map(inlined_method).filter(|method| method.class.is_redefined());
        revised.map(Method::body).chain([body]).for_each(|body| visitor.note(body.pool.cohort()));
        compiled.rename(&mut visitor);
        compiled.facts.iter_mut().for_each(|fact| fact.rename(&mut visitor));
        Self { cohorts: visitor.cohorts.into_boxed_slice(), constants }
    }

    /// Once, and not in the safe state.
    pub fn release(&self) {
        self.constants.iter().for_each(|&(root, holder)| root.release_from(holder));
    }
}

/// Each once.
fn objects_needed(symbols: &[Symbol], in_frames: &[Constant], facts: &[Fact]) -> Vec<ObjectId> {
    let symbols = symbols.iter().filter_map(|it| if let Symbol::Object(id) = it { Some(*id) } else { None });
    let in_frames = in_frames.iter().filter_map(|it| if let Constant::Object(id) = it { Some(*id) } else { None });
    let watched = facts.iter().filter_map(invalidation::watched_call_site).flatten();
    let mut needed: Vec<ObjectId> = symbols.chain(in_frames).chain(watched).collect();
    needed.sort_unstable_by_key(|object| object.0);
    needed.dedup();
    needed
}

/// The class at the start of the path by which the compiler reached the object.
fn origin(object: ObjectId, facts: &[Fact]) -> Option<Class> {
    let (index, source) = facts.iter().enumerate().find_map(|(index, fact)| match *fact {
        Fact::Constant { source, value } if value == Constant::Object(object) => Some((index, source)),
        _ => None,
    })?;
    match source {
        ConstantSource::Static(field) => Some(field_of(field).class),
        ConstantSource::Pool { method, .. } | ConstantSource::Appendix { method, .. } => Some(method_of(method).class),
        ConstantSource::Field { object: Constant::Mirror(class), .. } => Some(class_of(class)),
        ConstantSource::Field { object: Constant::Object(holder), .. }
        | ConstantSource::Element { array: holder, .. } => origin(holder, &facts[..index]),
        ConstantSource::Field { .. } | ConstantSource::Length(_) => None,
    }
}
