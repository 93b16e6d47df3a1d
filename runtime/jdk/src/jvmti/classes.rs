//! Listing classes, and giving them new versions.

use std::ptr;

use rjvm_classfile::FormatError;
use rjvm_vm::agents::{self, Mismatch, Refusal};
use rjvm_vm::exception::Exception;
use rjvm_vm::known;
use rjvm_vm::loading::Loader;
use rjvm_vm::metadata::{Class, Symbol};
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use super::environment::{Environment, capability};
use super::{Error, Out, Status, in_vm, missing};
use crate::jni::memory::{self, Text};

/// C's `jobject`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Reference(*const u32);

impl Default for Reference {
    fn default() -> Self {
        Self(ptr::null())
    }
}

impl Reference {
    fn object(self, _: &Thread) -> Option<Handle> {
        // SAFETY: only C makes one that is not null, from a live reference.
        if self.0.is_null() { None } else { unsafe { Handle::from_cell(self.0) } }
    }

    fn class(self, thread: &Thread) -> Result<Class, Error> {
        let mirror = self.object(thread).filter(|object| known::CLASS.is(object.class()));
        mirror.map(Class::from_mirror).ok_or(Error::INVALID_CLASS)
    }

    fn loader(self, thread: &mut Thread) -> Loader {
        let object = self.object(thread);
        Loader::of(thread, object)
    }
}

/// C's `jvmtiClassDefinition`.
#[repr(C)]
pub(super) struct Definition {
    class: Reference,
    length: i32,
    bytes: *const u8,
}

fn list(
    thread: &mut Thread,
    classes: impl Iterator<Item = Class>,
    count: Out<'_, i32>,
    result: Out<'_, *mut Reference>,
) -> Status {
    let mirrors: Vec<_> = classes.map(|class| Reference(thread.new_local(class.mirror_ref()).cell())).collect();
    count.set(mirrors.len() as i32)?;
    // SAFETY: no answer is asked for but the copy.
    let copy = unsafe { memory::lend_copy(&mirrors, ptr::null_mut()) };
    if copy.is_null() { Err(Error::OUT_OF_MEMORY) } else { result.set(copy) }
}

pub(super) extern "C" fn loaded(_: &Environment, count: Out<'_, i32>, result: Out<'_, *mut Reference>) -> Status {
    // A definition that failed or lost a race has left a class that its loader does not know.
    let is_visible = |&class: &Class| {
        class.is_array()
            || class.is_hidden
            || class.has_class_file() && class.loader.find_loaded(class.name) == Some(class)
    };
    in_vm(|thread| list(thread, rjvm_vm::loading::all_classes().into_iter().filter(is_visible), count, result))
}

pub(super) extern "C" fn initiated(
    _: &Environment,
    loader: Reference,
    count: Out<'_, i32>,
    result: Out<'_, *mut Reference>,
) -> Status {
    let with_arrays = |class| std::iter::successors(Some(class), |class: &Class| class.existing_array_class());
    let primitive_arrays = rjvm_classfile::BasicType::PRIMITIVES.map(rjvm_vm::loading::primitive_array_class);
    in_vm(|thread| {
        let named = loader.loader(thread).initiated_classes();
        list(thread, named.into_iter().chain(primitive_arrays).flat_map(with_arrays), count, result)
    })
}

pub(super) extern "C" fn named_module(
    _: &Environment,
    loader: Reference,
    package: Text,
    result: Out<'_, Option<Handle>>,
) -> Status {
    in_vm(|thread| {
        let module = loader.loader(thread).module_of(Symbol::new(package.bytes().ok_or(Error::NULL_POINTER)?));
        result.set(module.name.and_then(|_| module.object(thread)))
    })
}

pub(super) extern "C" fn object_size(_: &Environment, object: Reference, result: Out<'_, i64>) -> Status {
    in_vm(|thread| result.set(object.object(thread).ok_or(Error::INVALID_OBJECT)?.raw().size() as i64))
}

pub(super) extern "C" fn is_modifiable(_: &Environment, class: Reference, result: Out<'_, bool>) -> Status {
    in_vm(|thread| result.set(agents::is_modifiable(class.class(thread)?)))
}

pub(super) unsafe extern "C" fn redefine(environment: &Environment, count: i32, first: *const Definition) -> Status {
    environment.require(capability::REDEFINE)?;
    // SAFETY: C passes that many definitions, each with that many bytes.
    let (definitions, bytes) =
        unsafe { (memory::slice(first, count), |new: &Definition| memory::slice(new.bytes, new.length)) };
    change(definitions.iter().map(|definition| (definition.class, Some(bytes(definition)))))
}

pub(super) unsafe extern "C" fn retransform(environment: &Environment, count: i32, first: *const Reference) -> Status {
    environment.require(capability::RETRANSFORM)?;
    // SAFETY: C passes that many classes.
    change(unsafe { memory::slice(first, count) }.iter().map(|&class| (class, None)))
}

fn change<'a>(definitions: impl Iterator<Item = (Reference, Option<&'a [u8]>)>) -> Status {
    in_vm(|thread| {
        let definitions = definitions.map(|(class, bytes)| Ok((class.class(thread)?, bytes)));
        let definitions = definitions.collect::<Result<Vec<_>, _>>()?;
        agents::redefine(thread, &definitions).map_err(|refusal| error_for(thread, refusal))
    })
}

fn error_for(thread: &mut Thread, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Unmodifiable => Error::UNMODIFIABLE_CLASS,
        Refusal::ObjectConstructor => {
            missing("Code in the constructor of java.lang.Object");
            Error::UNMODIFIABLE_CLASS
        }
        Refusal::Format(FormatError::Malformed(_)) => Error::INVALID_CLASS_FORMAT,
        Refusal::Format(FormatError::UnsupportedVersion(_)) => Error::UNSUPPORTED_VERSION,
        Refusal::Format(FormatError::NotAClass(_)) | Refusal::Mismatch(Mismatch::Name) => Error::NAMES_DONT_MATCH,
        Refusal::Mismatch(Mismatch::Supertypes) => Error::HIERARCHY_CHANGED,
        Refusal::Mismatch(Mismatch::ClassModifiers) => Error::CLASS_MODIFIERS_CHANGED,
        Refusal::Mismatch(Mismatch::ClassAttribute) => Error::CLASS_ATTRIBUTE_CHANGED,
        Refusal::Mismatch(Mismatch::Fields) => Error::SCHEMA_CHANGED,
        Refusal::Mismatch(Mismatch::MethodAdded) => Error::METHOD_ADDED,
        Refusal::Mismatch(Mismatch::MethodDeleted) => Error::METHOD_DELETED,
        Refusal::Mismatch(Mismatch::MethodModifiers) => Error::METHOD_MODIFIERS_CHANGED,
        Refusal::Thrown(thrown) => {
            let exception = thread.catch(thrown);
            let errors = [
                (Exception::OutOfMemoryError, Error::OUT_OF_MEMORY),
                (Exception::ClassCircularityError, Error::CIRCULAR_CLASS_DEFINITION),
                (Exception::LinkageError, Error::FAILS_VERIFICATION),
            ];
            errors.iter().find(|(class, _)| class.matches(exception)).map_or(Error::INTERNAL, |&(_, error)| error)
        }
    }
}
