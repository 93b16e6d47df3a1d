//! The usual cases of the hot native methods, as leaves: compiled code calls these directly, with no frame.

use rjvm_heap::ObjectRef;
use rjvm_kernels::leaf::{LeafClass, Nullable, Unused};
use rjvm_kernels::leaves;
use rjvm_vm::REFERENT;
use rjvm_vm::leaves::{Mirror, with_thread};
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::{self, Handle};
use rjvm_vm::threads::{Thread, monitor};

use crate::system::{clock, unsafe_memory};

pub static LEAVES: &[LeafClass] = leaves! {
    "java/lang/Object" {
        Reads "hashCode()I" => identity_hash,
        Reads "notify()V" => notify,
        Reads "notifyAll()V" => notify,
    }
    "java/lang/System" {
        Reads "identityHashCode(Ljava/lang/Object;)I" => identity_hash,
        Any "currentTimeMillis()J" => clock::current_time_millis,
        Any "nanoTime()J" => clock::nano_time,
    }
    "java/lang/Class" {
        Pure "isInterface()Z" => |Mirror(class)| class.is_some_and(|class| class.is_interface()),
        Pure "isPrimitive()Z" => |Mirror(class)| class.is_some_and(|class| class.is_primitive()),
        Pure "isHidden()Z" => |Mirror(class)| class.is_some_and(|class| class.is_hidden),
        Pure "getModifiers()I" => |Mirror(class)| class.map(|class| i32::from(class.modifiers())),
        Pure "getSuperclass()Ljava/lang/Class;" => superclass,
    }
    "jdk/internal/reflect/Reflection" {
        Pure "getClassAccessFlags(Ljava/lang/Class;)I" => |Mirror(class)| class.map(|class| i32::from(class.access.0)),
    }
    "java/lang/reflect/Array" {
        Pure "getLength(Ljava/lang/Object;)I" => |array| Class::of(array).is_array().then(|| array.array_length()),
    }
    "java/lang/Thread" {
        Any "holdsLock(Ljava/lang/Object;)Z" => |object| with_thread(|thread| monitor::holds_lock(thread, object)),
        Any "scopedValueCache()[Ljava/lang/Object;" => scoped_value_cache,
        Any "setScopedValueCache([Ljava/lang/Object;)V" => |cache| set_in_thread(cache, Thread::set_scoped_value_cache),
        Any "setCurrentThread(Ljava/lang/Thread;)V" => |_: Unused, object| set_in_thread(object, Thread::set_object),
        Any "ensureMaterializedForStackWalk(Ljava/lang/Object;)V" => |_: Option<ObjectRef>| (),
        Pure "clearInterruptEvent()V" => || (),
    }
    "java/lang/VirtualThread" {
        Pure "notifyJvmtiStart()V" => || (),
        Pure "notifyJvmtiEnd()V" => || (),
        Pure "notifyJvmtiMount(Z)V" => || (),
        Pure "notifyJvmtiUnmount(Z)V" => || (),
        Pure "notifyJvmtiHideFrames(Z)V" => || (),
        Pure "notifyJvmtiDisableSuspend(Z)V" => || (),
    }
    "jdk/internal/vm/Continuation" {
        Any "pin()V" => || with_thread(|thread| thread.change_pins(1)).then_some(()),
        Any "unpin()V" => || with_thread(|thread| thread.change_pins(-1)).then_some(()),
    }
    "java/lang/ref/Reference" {
        Reads "get()Ljava/lang/Object;" => |reference| Nullable(referent(reference)),
        Reads "refersTo0(Ljava/lang/Object;)Z" => |reference, object: Option<ObjectRef>| referent(reference) == object,
        Any "clear0()V" => clear,
    }
    "java/lang/ref/PhantomReference" { Any "clear0()V" => clear }
    "jdk/internal/misc/Unsafe" {
        Any "copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => unsafe_memory::try_copy,
        Any "setMemory0(Ljava/lang/Object;JJB)V" => unsafe_memory::try_fill,
    }
    "jdk/internal/misc/VM" { Any "getNanoTimeAdjustment(J)J" => clock::nanos_since }
};

fn identity_hash(object: Option<ObjectRef>) -> i32 {
    object.map_or(0, |object| with_thread(|thread| objects::identity_hash(thread, object)))
}

fn notify(object: ObjectRef) -> Option<()> {
    with_thread(|thread| monitor::has_no_waiters(thread, object)).then_some(())
}

fn superclass(Mirror(class): Mirror) -> Nullable {
    let superclass = class.filter(|class| !class.is_interface()).and_then(|class| class.superclass);
    Nullable(superclass.map(|class| class.mirror_ref()))
}

fn scoped_value_cache() -> Nullable {
    Nullable(with_thread(|thread| thread.scope(|thread| thread.scoped_value_cache().map(Handle::raw))))
}

fn set_in_thread(object: Option<ObjectRef>, set: impl FnOnce(&mut Thread, Option<Handle>)) {
    with_thread(|thread| {
        thread.scope(|thread| {
            let object = object.map(|object| thread.handle(object));
            set(thread, object);
        });
    });
}

fn referent(reference: Option<ObjectRef>) -> Option<ObjectRef> {
    let reference = reference?;
    with_thread(|thread| thread.mutator.referent(reference, reference.slot(REFERENT.offset())))
}

fn clear(reference: ObjectRef) {
    with_thread(|thread| thread.mutator.write(reference.slot(REFERENT.offset()), None));
}
