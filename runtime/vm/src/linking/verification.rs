//! Running the verifier on a class, and answering its questions from the class's loader (JVMS 5.4.1).

use rjvm_classfile::{Access, ClassFile, ClassHierarchy, VerifyFailure};

use super::trace;
use super::verification_record::{self, Recorder};
use crate::cache::{self, Kind};
use crate::exception::{Exception, Result, Thrown};
use crate::loading::Need;
use crate::metadata::{Class, Pool, Symbol};
use crate::statistics;
use crate::threads::Thread;

struct Namespace<'a> {
    thread: &'a mut Thread,
    class: Class,
    /// As the class file has it, which for a hidden class is not its name.
    own_name: &'static [u8],
}

impl ClassHierarchy for Namespace<'_> {
    type Class = Class;
    type Error = Thrown;

    fn load(&mut self, name: &[u8]) -> Result<Class> {
        if name == self.own_name {
            Ok(self.class)
        } else {
            self.class.resolve_name(self.thread, *Symbol::lease(name), Need::Verification(self.class))
        }
    }

    fn name(&self, class: Class) -> &[u8] {
        class.name.bytes()
    }

    fn is_interface(&self, class: Class) -> bool {
        class.is_interface()
    }

    fn superclass(&self, class: Class) -> Option<Class> {
        class.superclass
    }

    fn is_protected_elsewhere(&self, class: Class, name: &[u8], descriptor: &[u8]) -> bool {
        let leases = (Symbol::lease(name), Symbol::lease(descriptor));
        let (name, descriptor) = (*leases.0, *leases.1);
        let member = match descriptor.starts_with(b"(") {
            true => class.find_method(name, descriptor).map(|method| (method.class, method.access)),
            false => class.find_field(name, descriptor).map(|field| (field.class, field.access)),
        };
        member.is_some_and(|(holder, access)| access.contains(Access::PROTECTED) && !holder.same_package(self.class))
    }
}

pub(super) fn verify(thread: &mut Thread, class: Class) -> Result<()> {
    class.pool().map_or(Ok(()), |pool| verify_version(thread, pool.first()))
}

pub(crate) fn verify_version(thread: &mut Thread, pool: Pool) -> Result<()> {
    let class = pool.class;
    let own_name = pool.constants().class_name(pool.this_class);
    statistics::CLASSES_VERIFIED.add(1);
    trace::verifying(class, pool.major);
    let mut namespace = Namespace { thread, class, own_name };
    if let Some(record) = cache::find(Kind::Verification, pool.digest)
        && verification_record::replay(record, &mut namespace, class, pool.bytes)?
    {
        trace::verdict_reused(class);
        return Ok(());
    }
    let (file, mut recorder) =
        (ClassFile::with_pool(pool.constants()), Recorder::new(&mut namespace, class, pool.bytes));
    let verdict = rjvm_classfile::verify(&file, crate::release::max_class_version(), &mut recorder);
    if let Some(record) = recorder.finish().filter(|_| verdict.is_ok() && class.is_worth_saving()) {
        cache::save(Kind::Verification, pool.digest, record);
    }
    verdict.map_err(|failure| match failure {
        VerifyFailure::Hierarchy(thrown) => thrown,
        VerifyFailure::Rejected(message) => thread.throw(Exception::VerifyError, message),
        VerifyFailure::Malformed(message) => thread.throw(Exception::ClassFormatError, message),
    })
}
