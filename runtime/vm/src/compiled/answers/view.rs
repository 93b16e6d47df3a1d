//! The part of the VM that one compilation may see, and the notes that it keeps of having looked.

use std::cell::RefCell;
use std::rc::Rc;

use rjvm_classfile::Access;
use rjvm_jit_compiler::{Bci, ClassId, Constant, FieldId, FieldInfo, MethodId, MethodInfo, ObjectId};
use rustc_hash::FxHashMap;

use crate::compiled::code::Grade;
use crate::compiled::constants::{self, Objects};
use crate::compiled::horizon::Horizon;
use crate::compiled::ids::{class_id, field_operand, instruction_at, method_id, method_of};
use crate::compiled::reuse::{self, Notes, Profile, Step};
use crate::compiled::{invalidation, policy, renewal};
use crate::interpreter::Body;
use crate::metadata::{Class, Field, Method, Pool};
use crate::objects::{Root, Value};
use crate::threads::Thread;

/// The VM as one compilation sees it.
pub(in crate::compiled) struct VmAnswers<'a> {
    thread: RefCell<&'a mut Thread>,
    pub(super) objects: &'a Objects,
    /// Whether the code may rely on what can become false.
    pub(super) may_assume: bool,
    pub(super) root: Method,
    pub(super) grade: Grade,
    pub(super) horizon: Horizon,
    /// A method may have run only as cached code, which leaves its pool unresolved.
    pub(super) resolves_quietly: bool,
    pub(super) methods: RefCell<FxHashMap<MethodId, MethodInfo<'static>>>,
    /// For the methods that have one from an earlier run.
    profiles: RefCell<FxHashMap<MethodId, Option<Rc<Profile>>>>,
    /// The static field from which each object was first reached.
    origins: RefCell<FxHashMap<ObjectId, Field>>,
    /// Kept if the code will be saved.
    notes: Option<RefCell<Notes>>,
}

impl<'a> VmAnswers<'a> {
    pub fn new(thread: &'a mut Thread, objects: &'a Objects, root: Body, grade: Grade) -> Self {
        Self {
            grade,
            horizon: policy::horizon(root, grade),
            resolves_quietly: reuse::is_on(),
            notes: reuse::is_on().then(RefCell::default),
            ..Self::for_replay(thread, objects, root)
        }
    }

    /// For checking the facts of cached code.
    pub fn for_replay(thread: &'a mut Thread, objects: &'a Objects, root: Body) -> Self {
        Self {
            thread: RefCell::new(thread),
            objects,
            may_assume: policy::may_assume(root),
            root: root.method,
            grade: Grade::Full,
            horizon: Horizon::OPEN,
            resolves_quietly: true,
            methods: RefCell::default(),
            profiles: RefCell::default(),
            origins: RefCell::default(),
            notes: None,
        }
    }

    pub fn into_notes(self) -> Notes {
        self.notes.map(RefCell::into_inner).unwrap_or_default()
    }

    pub(super) fn note<T>(&self, write: impl FnOnce(&mut Notes) -> T) {
        self.notes.as_ref().inspect(|notes| _ = write(&mut notes.borrow_mut()));
    }

    pub(super) fn in_heap<T>(&self, look: impl FnOnce(&mut Thread) -> T) -> T {
        self.thread.borrow_mut().running(look)
    }

    /// For a class that nothing in the compilation keeps loaded, such as a profile's.
    pub(super) fn held(&self, class: Option<Class>) -> Option<ClassId> {
        let class = class.filter(|class| !class.cohort().is_some_and(|it| it.is_doomed_for(self.root.class)));
        self.visible(class.filter(|&class| self.objects.hold(&mut self.thread.borrow_mut(), class)))
    }

    pub(super) fn content(&self, root: Root) -> Constant {
        self.in_heap(|thread| {
            let object = root.get(thread);
            self.objects.constant(thread, Value::Object(object))
        })
    }

    pub(super) fn visible(&self, class: Option<Class>) -> Option<ClassId> {
        class.filter(|&class| self.horizon.shows(class)).map(class_id)
    }

    pub(super) fn visible_method(&self, method: Option<Method>) -> Option<MethodId> {
        method.filter(|method| self.horizon.shows(method.class)).map(method_id)
    }

    pub(super) fn class_entry(&self, pool: Pool, index: u16) -> Option<Class> {
        let class = if self.resolves_quietly { pool.class_quietly(index) } else { pool.resolved_class(index) };
        class.filter(|&class| self.horizon.shows_to(pool.class.loader, class))
    }

    /// The class of a field descriptor in `holder`, if it is a reference type that its loader knows.
    pub(super) fn declared_class(&self, holder: Class, descriptor: &[u8]) -> Option<ClassId> {
        let name = match descriptor {
            [b'L', name @ .., b';'] | name @ [b'[', ..] => name,
            _ => return None,
        };
        let class = holder.loader.type_quietly(name).filter(|&class| self.horizon.shows_to(holder.loader, class))?;
        self.note(|notes| notes.sightings.insert((holder, class)));
        Some(class_id(class))
    }

    pub fn linked_field(&self, method: MethodId, bci: Bci) -> Option<Field> {
        let body = method_of(method).body();
        let (index, usage) = field_operand(&instruction_at(body, bci))?;
        self.class_entry(body.pool, body.pool.constants().member(index).class)?;
        self.resolves_quietly.then(|| body.pool.field_quietly(index));
        body.pool.linked_field(index, body.method, usage)
    }

    pub(super) fn describe_field(&self, field: Field) -> FieldInfo {
        FieldInfo {
            id: FieldId(field.id()),
            holder: class_id(field.class),
            offset: field.offset,
            is_volatile: field.access.contains(Access::VOLATILE),
            is_referent: crate::REFERENT.find() == Some(field),
            is_final: field.access.contains(Access::FINAL),
            is_trusted: constants::is_trusted_final(field) && !invalidation::is_call_site_target(field),
            is_stable: constants::is_stable(field),
            declared_class: self.declared_class(field.class, field.descriptor.bytes()),
        }
    }

    /// Whether the field's value may be folded into code that is to be installed from the horizon on.
    pub(super) fn is_settled(&self, field: Field) -> bool {
        let is_set_at_once = field.access.contains(Access::FINAL) || field.class.package.is("java/lang/invoke");
        constants::may_be_constant(field) && (is_set_at_once || self.horizon.is_open())
    }

    /// A constant that is one step from a static field, unless it has differed between runs.
    pub(super) fn undoubted(&self, origin: Option<Field>, step: Step, value: Option<Constant>) -> Option<Constant> {
        let Some(origin) = origin.filter(|_| self.notes.is_some() && !renewal::has_happened()) else {
            return value;
        };
        if let Constant::Object(object) = value? {
            self.origins.borrow_mut().entry(object).or_insert(origin);
        }
        value.filter(|_| !reuse::is_doubted(origin, step))
    }

    pub(super) fn origin_of(&self, object: Constant) -> Option<Field> {
        if let Constant::Object(object) = object { self.origins.borrow().get(&object).copied() } else { None }
    }

    pub(super) fn saved_profile(&self, method: MethodId) -> Option<Rc<Profile>> {
        self.notes.as_ref()?;
        let read = || {
            method_of(method).existing_body().into_iter().for_each(reuse::note_learnt);
            Profile::of(method_of(method)).map(Rc::new).inspect(|_| self.note(|notes| notes.used_saved_profile = true))
        };
        self.profiles.borrow_mut().entry(method).or_insert_with(read).clone()
    }
}
