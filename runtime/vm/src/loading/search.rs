//! Asking a loader for a class by name (JVMS 5.3.1 to 5.3.3).

use rjvm_classfile::{BasicType, MAX_DIMENSIONS, dimensions};

use super::loader::package_of;
use super::{Definition, Loader, Module, primitive_class};
use crate::exception::{Exception, Result};
use crate::known::{KnownField, KnownMethod};
use crate::metadata::{Class, Symbol};
use crate::objects::{Handle, string};
use crate::threads::{Thread, monitor};
use crate::vm;

static PARALLEL_LOCKS: KnownField = KnownField::new("java/lang/ClassLoader", "parallelLockMap");
static LOAD_CLASS: KnownMethod =
    KnownMethod::new("java/lang/ClassLoader", "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

impl Loader {
    /// A loader that is not parallel capable counts on being locked while the VM loads or defines a class with it.
    pub(super) fn with_lock<T>(self, thread: &mut Thread, body: impl FnOnce(&mut Thread) -> T) -> T {
        match self.object(thread).filter(|object| object.get_object(thread, PARALLEL_LOCKS.get()).is_none()) {
            Some(object) => monitor::synchronized(thread, object, body),
            None => body(thread),
        }
    }

    /// Loads a class or an array class. `None` if there is none, which a Java loader says by throwing
    /// `ClassNotFoundException` instead.
    pub fn load(self, thread: &mut Thread, name: Symbol) -> Result<Option<Class>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        if name.starts_with(b"[") {
            return self.load_array(thread, name.bytes());
        }
        if thread.requests.defining.contains(&(self, name)) {
            return Err(thread.throw(Exception::ClassCircularityError, name));
        }
        thread.scope(|thread| match self.object(thread) {
            Some(object) => self.ask(thread, object, name),
            None if self.is_boot() => self.load_from_image(thread, name),
            None => match Module::announced_with(package_of(name)).loader {
                owner if owner == self => self.load_from_image(thread, name),
                owner => owner.load(thread, name),
            },
        })
    }

    fn load_array(self, thread: &mut Thread, descriptor: &[u8]) -> Result<Option<Class>> {
        let dimensions = dimensions(descriptor);
        let element = match &descriptor[dimensions..] {
            _ if dimensions > MAX_DIMENSIONS => None,
            [b'L', name @ .., b';'] if !name.starts_with(b"[") => self.load(thread, *Symbol::lease(name))?,
            &[letter] => {
                BasicType::PRIMITIVES.into_iter().find(|type_| type_.descriptor_char() == letter).map(primitive_class)
            }
            _ => None,
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(thread))).transpose()
    }

    fn ask(self, thread: &mut Thread, object: Handle, name: Symbol) -> Result<Option<Class>> {
        self.with_lock(thread, |thread| {
            let mut answer = self.find_loaded(name);
            if answer.is_none() {
                answer = self.load_built_in(thread, name)?;
            }
            if answer.is_none() {
                let dotted = string::from_internal_name(thread, &name)?;
                answer = LOAD_CLASS.call(thread, &[object.into(), dotted.into()])?.object().map(Class::from_mirror);
            }
            match answer.filter(|class| class.name == name && !class.is_primitive() && !class.is_hidden) {
                Some(class) if class.loader != self && self.record(thread, class)? != class => {
                    Err(self.duplicate(thread, name, class.module, class.access))
                }
                answer => Ok(answer),
            }
        })
    }

    fn load_from_image(self, thread: &mut Thread, name: Symbol) -> Result<Option<Class>> {
        let module = self.module_of_class(name).name;
        if let Some(class) = vm().boot_path.load(thread, module, name)? {
            return Ok(Some(class));
        }
        let Some(bytes) = module.and_then(|module| vm().image.class(&module, &name)) else { return Ok(None) };
        self.define_from_image(thread, bytes, Definition { name: Some(name), ..Definition::default() }).map(Some)
    }

    /// Loads a class as resolution does: a missing one is a `NoClassDefFoundError`.
    pub fn resolve(self, thread: &mut Thread, name: Symbol) -> Result<Class> {
        match self.load(thread, name) {
            Ok(Some(class)) => Ok(class),
            Ok(None) => Err(thread.throw(Exception::NoClassDefFoundError, name)),
            Err(thrown) => Err(thread.scope(|thread| match thread.catch(thrown) {
                cause if Exception::ClassNotFoundException.matches(cause) => {
                    thread.throw_caused(Exception::NoClassDefFoundError, name, cause)
                }
                other => thread.throw_object(other),
            })),
        }
    }
}
