//! The classes that have no class file: primitive types and arrays (JVMS 5.3.3).

use std::sync::OnceLock;

use parking_lot::Mutex;
use rjvm_classfile::{Access, BasicType, MAX_DIMENSIONS, dimensions};
use rjvm_heap::Shape;

use super::build::display;
use super::{Loader, Module};
use crate::exception::{Exception, Result};
use crate::known;
use crate::metadata::{Class, ClassData, ClassKind, ClassState, DISPLAY_SIZE, InitState, MetaSlice, Method, Symbol};
use crate::objects::mirror;
use crate::threads::Thread;

/// By `BasicType`.
static PRIMITIVES: [OnceLock<Class>; 10] = [const { OnceLock::new() }; 10];
static CREATING: Mutex<()> = Mutex::new(());

/// The class of a primitive type or of `void`.
#[inline]
pub fn primitive_class(basic_type: BasicType) -> Class {
    *PRIMITIVES[basic_type as usize].get().expect("a primitive type")
}

#[inline]
pub fn primitive_array_class(element: BasicType) -> Class {
    primitive_class(element).state.array_class.get().expect("made with the primitive type")
}

pub(crate) fn adopt_primitive_class(basic_type: BasicType, class: Class) {
    PRIMITIVES[basic_type as usize].get_or_init(|| class);
}

pub(crate) fn create_primitive_classes(thread: &mut Thread) -> Result<()> {
    for basic_type in BasicType::PRIMITIVES.into_iter().chain([BasicType::Void]) {
        let class = create(thread, Symbol::new(basic_type.java_name()), ClassKind::Primitive(basic_type), None, None);
        adopt_primitive_class(basic_type, class);
        if basic_type != BasicType::Void {
            class.array_class(thread)?;
        }
    }
    Ok(())
}

impl Class {
    /// The class of arrays of this type, if it exists yet.
    pub fn existing_array_class(self) -> Option<Class> {
        self.state.array_class.get()
    }

    /// The class of arrays of this type, which is not `void`.
    pub fn array_class(self, thread: &mut Thread) -> Result<Class> {
        if let Some(array) = self.existing_array_class() {
            return Ok(array);
        }
        if dimensions(&self.name) >= MAX_DIMENSIONS {
            return Err(thread.throw_without_message(Exception::IllegalArgumentException));
        }
        // An array's place in the display follows that of its elements: `String[]` is below `Object[]`.
        let parent = match self.display_parent() {
            Some(parent) => parent.array_class(thread)?,
            None => known::OBJECT.loaded(),
        };
        let _guard = CREATING.lock();
        Ok(self.existing_array_class().unwrap_or_else(|| {
            let name = Symbol::held_by(self.cohort(), [b"[", &self.descriptor()[..]].concat());
            let array = create(thread, name, ClassKind::Array(self.basic_type()), Some(self), Some(parent));
            self.state.array_class.publish(array)
        }))
    }

    /// The nearest proper supertype in its display.
    fn display_parent(self) -> Option<Class> {
        self.display.iter().rev().flatten().copied().find(|&class| class != self)
    }
}

fn create(
    thread: &mut Thread,
    name: Symbol,
    kind: ClassKind,
    component: Option<Class>,
    parent: Option<Class>,
) -> Class {
    let loader = component.map_or(Loader::boot(), |component| component.loader);
    let superclass = component.map(|_| known::OBJECT.loaded());
    let vtable = superclass.map_or(&[][..], Class::vtable);
    let arena = loader.arena_for(component.and_then(|component| component.cohort()));
    let vacancy = arena.vacancy::<ClassData>(size_of_val::<[Method]>(vtable));
    let is_primary = component.is_none_or(|component| usize::from(component.depth) < DISPLAY_SIZE);
    // SAFETY: until it is filled below, the id is only stored.
    let (display, depth) = display(unsafe { vacancy.id() }, parent, is_primary);
    let interfaces = match component {
        Some(_) => arena.copy(&[known::CLONEABLE.loaded(), known::SERIALIZABLE.loaded()]),
        None => MetaSlice::EMPTY,
    };
    let mut shape = match kind {
        ClassKind::Array(BasicType::Reference) => Shape::reference_array(),
        ClassKind::Array(element) => Shape::primitive_array(element.size().ilog2() as u8),
        _ => Shape::instance(0, &[]),
    };
    shape.keeper = component.and_then(|component| component.shape.keeper);
    let class = vacancy.fill(ClassData {
        shape,
        display,
        mirror: mirror::reserve(arena, mirror::STATICS_OFFSET),
        component,
        name,
        loader,
        module: component.map_or(Module::java_base(), |component| component.module),
        package: component.map_or(known::OBJECT.loaded().package, |component| component.package),
        superclass,
        interfaces,
        all_interfaces: interfaces,
        fields: MetaSlice::EMPTY,
        methods: MetaSlice::EMPTY,
        fields_end: 0,
        vtable_len: vtable.len() as u32,
        access: component.map_or(Access::PUBLIC, |component| component.access & Access::PUBLIC)
            | Access::ABSTRACT
            | Access::FINAL,
        kind,
        depth,
        is_hidden: false,
        is_privileged: false,
        needs_verification: false,
        has_finalizer: false,
        has_default_methods: false,
        state: ClassState { init: (InitState::Initialized as u8).into(), ..ClassState::default() },
    });
    // SAFETY: the class is new.
    unsafe { class.fill_vtable(vtable.iter().copied()) };
    loader.adopt(thread, class);
    class
}
