//! The VM's side of leaves: finding the one that stands in for a method, and what they need from the VM.

use rjvm_heap::ObjectRef;
use rjvm_kernels::Host;
use rjvm_kernels::leaf::{self, Leaf, Parameter, Passing};

use crate::metadata::{Class, Method};
use crate::threads::Thread;
use crate::{known, vm};

/// While the VM boots.
pub(crate) fn install() {
    // SAFETY: only Java code leads to a kernel, and none has run yet.
    unsafe { rjvm_kernels::install(Host { field_offset, try_new_array }) };
}

impl Method {
    /// What runs in its place in every tier, unless it declines.
    pub(crate) fn leaf(self) -> Option<&'static Leaf> {
        let find = |table| leaf::find(table, &self.class.name, &self.name, &self.descriptor);
        let of_native = || (self.is_native() || known::REFERENCE.is(self.class)).then(|| find(vm().hooks.leaves))?;
        (self.class.loader.is_boot() && !self.is_rewritten()).then(|| find(rjvm_kernels::TABLE).or_else(of_native))?
    }
}

/// Runs the part of a leaf that needs the calling thread. It must not collect, block or throw.
#[inline(always)]
pub fn with_thread<T>(body: impl FnOnce(&mut Thread) -> T) -> T {
    // SAFETY: a leaf runs on an attached thread, whose caller does not use it meanwhile.
    body(unsafe { &mut *Thread::current() })
}

fn field_offset(object: ObjectRef, class: &str, name: &str) -> Option<u32> {
    let holder = Class::of(object).ancestry().find(|holder| holder.loader.is_boot() && holder.name.is(class))?;
    holder.declared_fields().find(|field| field.name.is(name) && !field.is_static()).map(|field| field.offset)
}

fn try_new_array(like: ObjectRef, length: u32) -> Option<ObjectRef> {
    with_thread(|thread| thread.try_new_array(Class::of(like), length))
}

/// A `java.lang.Class`, which is there if it is the receiver.
pub struct Mirror(pub Option<Class>);

impl Parameter for Mirror {
    const PASSING: Passing = Passing::Reference;

    #[inline(always)]
    unsafe fn unpack(bits: u64) -> Self {
        Mirror(ObjectRef::from_bits(bits as u32).map(Class::from_mirror_ref))
    }
}
