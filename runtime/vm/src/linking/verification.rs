//! Running the verifier on a class, and answering its questions from the class's loader (JVMS 5.4.1).

use rjvm_classfile::{Access, ClassFile, ClassHierarchy, ParseOptions, VerifyFailure};

use crate::exception::{Exception, Result, Thrown};
use crate::metadata::{Class, Symbol};
use crate::statistics;
use crate::threads::Thread;

struct Namespace<'a> {
    thread: &'a mut Thread,
    class: Class,
    /// As the class file has it, which for a hidden class is not its name.
    own_name: &'static [u8],
}

impl Namespace<'_> {
    fn load(&mut self, name: &[u8]) -> Result<Class> {
        if name == self.own_name { Ok(self.class) } else { self.class.loader.resolve(self.thread, Symbol::new(name)) }
    }
}

impl ClassHierarchy for Namespace<'_> {
    type Error = Thrown;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool> {
        Ok(self.load(name)?.is_interface())
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool> {
        let class = self.load(name)?;
        Ok(class.is_subtype_of(self.load(ancestor)?))
    }

    fn superclasses(&mut self, name: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(self.load(name)?.ancestry().skip(1).map(|class| class.name.to_vec()).collect())
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], name: &[u8], descriptor: &[u8]) -> Result<bool> {
        let (class, name, descriptor) = (self.load(class)?, Symbol::new(name), Symbol::new(descriptor));
        let member = match descriptor.starts_with(b"(") {
            true => class.find_method(name, descriptor).map(|method| (method.class, method.access)),
            false => class.find_field(name, descriptor).map(|field| (field.class, field.access)),
        };
        Ok(member.is_some_and(|(holder, access)| access.contains(Access::PROTECTED) && !holder.same_package(self.class)))
    }
}

pub(super) fn verify(thread: &mut Thread, class: Class) -> Result<()> {
    let Some(pool) = class.pool() else { return Ok(()) };
    let options = ParseOptions { check_format: false, max_major: pool.major, enable_preview: true };
    let file = ClassFile::parse(pool.bytes, options).expect("it was parsed when the class was defined");
    let own_name = pool.constants().class_name(pool.this_class);
    statistics::CLASSES_VERIFIED.add(1);
    rjvm_classfile::verify(&file, &mut Namespace { thread, class, own_name }).map_err(|failure| match failure {
        VerifyFailure::Hierarchy(thrown) => thrown,
        VerifyFailure::Rejected(message) => thread.throw(Exception::VerifyError, message),
        VerifyFailure::Malformed(message) => thread.throw(Exception::ClassFormatError, message),
    })
}
