//! The JDK's classes, fields and methods that the VM uses by name. Each is looked up once, on first use.

use crate::exception::Result;
use crate::loading::Loader;
use crate::metadata::{Class, ClassData, Field, FieldData, MetaCell, Method, MethodData, Symbol};
use crate::objects::{Handle, Value};
use crate::threads::Thread;

// These are loaded before any Java code runs, so `loaded` may be called on them.
pub static OBJECT: KnownClass = KnownClass::new("java/lang/Object");
pub static CLASS: KnownClass = KnownClass::new("java/lang/Class");
pub static STRING: KnownClass = KnownClass::new("java/lang/String");
pub static CLONEABLE: KnownClass = KnownClass::new("java/lang/Cloneable");
pub static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");
pub static THROWABLE: KnownClass = KnownClass::new("java/lang/Throwable");
pub static THREAD: KnownClass = KnownClass::new("java/lang/Thread");
pub static CLASS_LOADER: KnownClass = KnownClass::new("java/lang/ClassLoader");
pub static REFERENCE: KnownClass = KnownClass::new("java/lang/ref/Reference");

/// A class of the boot loader.
pub struct KnownClass {
    name: &'static str,
    class: MetaCell<ClassData>,
}

impl KnownClass {
    pub const fn new(name: &'static str) -> Self {
        Self { name, class: MetaCell::empty() }
    }

    #[inline]
    pub fn if_loaded(&self) -> Option<Class> {
        self.class.get().or_else(|| Some(self.class.publish(Loader::boot().find_loaded(Symbol::new(self.name))?)))
    }

    /// For a class that must be loaded by now, for example because an instance is at hand.
    #[inline]
    pub fn loaded(&self) -> Class {
        self.if_loaded().unwrap_or_else(|| panic!("{} is not loaded", self.name))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn is(&self, class: Class) -> bool {
        self.class.get().map_or_else(|| class.loader.is_boot() && class.name.is(self.name), |known| known == class)
    }

    pub fn load(&self, thread: &mut Thread) -> Result<Class> {
        match self.class.get() {
            Some(class) => Ok(class),
            None => Ok(self.class.publish(Loader::boot().resolve(thread, Symbol::new(self.name))?)),
        }
    }

    pub fn initialized(&self, thread: &mut Thread) -> Result<Class> {
        let class = self.load(thread)?;
        class.initialize(thread)?;
        Ok(class)
    }
}

/// A field, perhaps an injected one, of a class that is loaded whenever the field is asked for.
pub struct KnownField {
    class: KnownClass,
    name: &'static str,
    field: MetaCell<FieldData>,
}

impl KnownField {
    pub const fn new(class: &'static str, name: &'static str) -> Self {
        Self { class: KnownClass::new(class), name, field: MetaCell::empty() }
    }

    pub fn class(&self) -> &KnownClass {
        &self.class
    }

    /// `None` if this release of the JDK lacks it.
    #[inline]
    pub fn find(&self) -> Option<Field> {
        self.field.get().or_else(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Option<Field> {
        let field = self.class.loaded().fields.ids().find(|field| field.name.is(self.name))?;
        Some(self.field.publish(field))
    }

    #[inline]
    pub fn get(&self) -> Field {
        self.find()
            .unwrap_or_else(|| crate::fatal(format_args!("this JDK lacks the field {}.{}", self.class.name, self.name)))
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.get().offset as usize
    }
}

/// A method that its class declares.
pub struct KnownMethod {
    class: KnownClass,
    name: &'static str,
    descriptor: &'static str,
    method: MetaCell<MethodData>,
}

impl KnownMethod {
    pub const fn new(class: &'static str, name: &'static str, descriptor: &'static str) -> Self {
        Self { class: KnownClass::new(class), name, descriptor, method: MetaCell::empty() }
    }

    /// Initialises its class. `None` if this release of the JDK lacks the method.
    pub fn find(&self, thread: &mut Thread) -> Result<Option<Method>> {
        let class = self.class.initialized(thread)?;
        Ok(self.method.get().or_else(|| {
            Some(self.method.publish(class.declared_method(Symbol::new(self.name), Symbol::new(self.descriptor))?))
        }))
    }

    pub fn get(&self, thread: &mut Thread) -> Result<Method> {
        Ok(self.find(thread)?.unwrap_or_else(|| {
            crate::fatal(format_args!("this JDK lacks the method {}.{}{}", self.class.name, self.name, self.descriptor))
        }))
    }

    /// Calls it; an instance method is selected by its receiver, the first argument.
    pub fn call(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
        let method = self.get(thread)?;
        thread.call_selected(method, arguments)
    }

    /// Makes an object with this constructor.
    pub fn construct(&self, thread: &mut Thread, arguments: &[Value]) -> Result<Handle> {
        let constructor = self.get(thread)?;
        thread.construct(constructor, arguments)
    }
}
