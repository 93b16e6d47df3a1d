//! The VM's state for one thread. Generated code finds it in a register.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering};

use rjvm_heap::{Mutator, ObjectRef, Slot};

use super::LockStack;
use super::continuation::{Mount, ReferenceMasks};
use super::shared::Shared;
use super::{machine_stack, safepoint};
use crate::interpreter::InterpreterStack;
use crate::objects::{Handle, HandleStack, Locals};
use crate::{stack, vm};

/// A method has at most 255 arguments, and a call site may append one.
pub const MAX_ARGUMENTS: usize = 256;

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static CURRENT: Cell<*mut Thread> = const { Cell::new(std::ptr::null_mut()) };
}

/// Holding `&mut Thread` means running as VM code: objects stay put until the next call that takes it.
#[repr(C)]
pub struct Thread {
    pub mutator: Mutator,
    /// The lowest stack pointer that Java code may use, or `usize::MAX` while a safepoint is wanted.
    pub(crate) stack_limit: AtomicUsize,
    /// The frame pointer of the newest stub frame, where a walk of the machine stack begins. See [`stack`].
    pub(crate) anchor: usize,
    /// The id of the method that an indirect call is entering.
    pub(crate) callee: u32,
    pub(crate) pending_exception: Option<ObjectRef>,
    /// What `Thread.currentThread` returns.
    pub(crate) current_thread: Option<ObjectRef>,
    /// The platform thread's `java.lang.Thread`.
    pub(crate) carrier_thread: Option<ObjectRef>,
    pub(crate) interpreter: InterpreterStack,
    pub(crate) handles: HandleStack,
    pub(crate) locks: LockStack,
    /// The arguments of a call in progress. Machine code passes the first six in registers.
    pub(crate) arguments: [u64; MAX_ARGUMENTS],
    /// A `JNIEnv` is the address of this field.
    pub jni_functions: usize,
    /// How many JNI critical sections it is in. No object moves meanwhile.
    pub(crate) critical_depth: u32,
    pub(crate) locals: Locals,
    pub(crate) scoped_value_cache: Option<ObjectRef>,
    /// What `stack_limit` holds when no safepoint is wanted.
    pub(crate) real_stack_limit: usize,
    /// Whether it is running, or in native code or blocked: then its objects may move, and its stack may be read.
    pub(super) safety: AtomicU8,
    /// Compiled code skipped an access that faulted, and the thread has yet to throw.
    pub(crate) has_faulted: AtomicBool,
    /// The innermost continuation that is running.
    pub(super) mount: Option<NonNull<Mount>>,
    pub(super) frozen_masks: Option<Box<ReferenceMasks>>,
    pub(super) patience: super::monitor::Patience,
    /// Of the platform thread or, while one is mounted, of the virtual thread. Unique in this run, and never 0.
    pub id: u64,
    pub shared: std::sync::Arc<Shared>,
    pub(crate) reporting_exhaustion: bool,
    pub(crate) requests: crate::loading::Requests,
    random: u64,
    /// Other threads write a stopped thread's references, so `&mut Thread` must not promise the compiler uniqueness.
    _shared: PhantomPinned,
}

impl Thread {
    /// Makes the calling thread known to the VM, with `stack_size` as its `-Xss`. It starts as VM code.
    pub fn attach(stack_size: usize, shared: std::sync::Arc<Shared>) -> std::io::Result<&'static mut Thread> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let limit = machine_stack::java_limit(stack_size);
        machine_stack::unblock_faults();
        shared.bind_to_calling_thread();
        let thread = Box::leak(Box::new(Thread {
            mutator: Mutator::new(),
            stack_limit: AtomicUsize::new(limit),
            anchor: 0,
            callee: 0,
            pending_exception: None,
            current_thread: None,
            carrier_thread: None,
            interpreter: InterpreterStack::new(stack_size)?,
            handles: HandleStack::new()?,
            locks: LockStack::default(),
            arguments: [0; MAX_ARGUMENTS],
            jni_functions: vm().hooks.jni_functions,
            critical_depth: 0,
            locals: Locals::default(),
            scoped_value_cache: None,
            real_stack_limit: limit,
            safety: AtomicU8::new(safepoint::SAFE),
            has_faulted: AtomicBool::new(false),
            mount: None,
            frozen_masks: None,
            patience: Default::default(),
            id,
            shared,
            reporting_exhaustion: false,
            requests: Default::default(),
            random: vm().options.stress.seed ^ id << 32,
            _shared: PhantomPinned,
        }));
        CURRENT.set(thread);
        safepoint::register(thread);
        vm().heap.resume(std::iter::once(&mut thread.mutator));
        Ok(thread)
    }

    /// Undoes [`Thread::attach`].
    pub fn detach(&'static mut self) {
        vm().heap.retire(&mut self.mutator);
        safepoint::unregister(self);
        CURRENT.set(std::ptr::null_mut());
        // SAFETY: `attach` leaked this box, and no other thread can find it any more.
        drop(unsafe { Box::from_raw(self) });
    }

    /// The calling thread, or null if it is not attached.
    #[inline]
    pub fn current() -> *mut Thread {
        CURRENT.get()
    }

    /// What `Thread.currentThread` returns; `None` until it has been set.
    pub fn object(&mut self) -> Option<Handle> {
        self.current_thread.map(|object| self.handle(object))
    }

    pub fn set_object(&mut self, object: Option<Handle>) {
        self.current_thread = object.map(Handle::raw);
    }

    pub fn carrier(&mut self) -> Option<Handle> {
        self.carrier_thread.map(|object| self.handle(object))
    }

    /// The `java.lang.Thread` of a platform thread, read while the world is stopped.
    pub fn carrier_ref(&self) -> Option<ObjectRef> {
        self.carrier_thread
    }

    pub fn set_carrier(&mut self, object: Option<Handle>) {
        self.carrier_thread = object.map(Handle::raw);
    }

    pub fn scoped_value_cache(&mut self) -> Option<Handle> {
        self.scoped_value_cache.map(|object| self.handle(object))
    }

    pub fn set_scoped_value_cache(&mut self, cache: Option<Handle>) {
        self.scoped_value_cache = cache.map(Handle::raw);
    }

    /// Makes its random numbers independent of how many it has drawn so far.
    pub fn begin_second_random_sequence(&mut self) {
        self.random = !(vm().options.stress.seed ^ self.id << 32);
    }

    /// SplitMix64, seeded by the thread's id and the stress seed, so that runs repeat.
    pub(crate) fn next_random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    /// Every reference that this stopped thread holds.
    pub fn for_each_slot(&mut self, visit: &mut dyn FnMut(Slot)) {
        let fields = [
            &mut self.pending_exception,
            &mut self.current_thread,
            &mut self.carrier_thread,
            &mut self.scoped_value_cache,
        ];
        for cell in fields.into_iter().chain(self.locks.entries_mut()) {
            visit(Slot::from_ptr(cell));
        }
        self.handles.for_each_slot(&mut *visit);
        self.for_each_mount_slot(visit);
        stack::for_each_slot(self, visit);
    }
}
