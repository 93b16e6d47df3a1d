//! Calls from Java to C that are made by generated code: of hot JNI methods, and the downcalls of `java.lang.foreign`.
//!
//! Each stub is entered like a Java method, so compiled code calls it as it calls any other and knows nothing of it.

mod critical;
mod x86_64;

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

pub(crate) use critical::without_critical_sections;
use parking_lot::Mutex;
use rjvm_classfile::BasicType;
use rustc_hash::FxHashMap;
pub use x86_64::trampoline;

use crate::known::KnownField;
use crate::metadata::{Meta, MetaSlice, Method};

static STUB_ADDRESS: KnownField = KnownField::new("jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress");

/// Their stubs are never freed, so equal downcalls share one.
static DOWNCALLS: LazyLock<Mutex<FxHashMap<Downcall, u32>>> = LazyLock::new(Mutex::default);

/// Where C takes an argument or leaves a result. Registers go by their hardware numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Integer(u8),
    Vector(u8),
    /// At this offset among the arguments on the stack.
    Stack(u32),
    /// The address of the function.
    Target,
    /// The address of the memory for a result that takes several registers.
    ReturnBuffer,
    /// The address of the `int` that gets `errno`.
    CapturedState,
}

impl Place {
    /// The bytes that a result in this register takes in a return buffer.
    pub fn buffer_size(self) -> usize {
        if matches!(self, Self::Vector(_)) { 16 } else { 8 }
    }
}

/// What a Java call passes, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passed {
    Bits(usize),
    /// An object or null, followed by an offset from it.
    HeapAddress(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Downcall {
    pub arguments: Vec<(Passed, Place)>,
    pub results: Vec<Place>,
    /// The function is short and calls no Java code, so the thread need not become safe.
    pub is_critical: bool,
}

impl Downcall {
    /// The address of its stub. `None` if the code heap is full.
    pub fn stub(self) -> Option<u32> {
        let mut stubs = DOWNCALLS.lock();
        if let Some(&stub) = stubs.get(&self) {
            return Some(stub);
        }
        x86_64::downcall(&self).inspect(|&stub| _ = stubs.insert(self, stub))
    }
}

/// The entry point of a `linkToNative`, which goes on to the stub that its last argument names.
pub(crate) fn link_to_native(argument_count: usize) -> u32 {
    x86_64::jump_through_last_argument(argument_count, STUB_ADDRESS.offset())
}

/// A C function and its method's argument types, so that a call need not read the descriptor.
pub struct JniBinding {
    pub function: usize,
    pub argument_types: MetaSlice<BasicType>,
}

impl Method {
    /// Makes this the C function of a native method, or leaves it with none.
    pub fn bind_jni(self, function: Option<usize>) {
        let arena = self.class.arena();
        let binding = function.map(|function| {
            arena.add(JniBinding { function, argument_types: arena.copy(&Vec::from_iter(self.argument_types())) })
        });
        self.jni_binding.store(binding.map_or(0, Meta::id), Ordering::Release);
    }

    #[inline]
    pub fn jni_binding(self) -> Option<Meta<JniBinding>> {
        // SAFETY: only `bind_jni` stores there.
        unsafe { Meta::from_id(self.jni_binding.load(Ordering::Acquire)) }
    }
}

/// A stub for a method that has a C function. The interpreter goes on locking for a synchronized one.
pub(crate) fn jni_stub(method: Method) -> Option<u32> {
    (method.jni_binding().is_some() && !method.is_synchronized()).then(|| x86_64::jni(method))?
}
