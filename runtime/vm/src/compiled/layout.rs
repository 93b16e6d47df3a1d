//! What all compiled code takes for granted: the processor, and where the VM keeps things.

use std::mem::offset_of;

use rjvm_heap::layout::YOUNG_START_REFERENCE;
use rjvm_jit_compiler::{ClassLayout, HandleLayout, Layout, Processor, ThreadLayout};

use crate::linking::method_handles::{FORM_ENTRY, HANDLE_FORM, MEMBER_TARGET};
use crate::metadata::{ClassData, MethodData};
use crate::objects::mirror;
use crate::threads::{LockStack, Thread};
use crate::{REFERENT, vm};

/// Larger instances and arrays are left to the runtime.
pub(super) const MAX_INLINE_ALLOCATION: u32 = 8 << 10;

pub(super) fn processor() -> Processor {
    Processor::host(vm().options.may_use_avx)
}

pub(super) fn layout() -> Layout {
    macro_rules! offset {
        ($type:ty, $($field:tt)+) => { offset_of!($type, $($field)+) as i32 };
    }
    Layout {
        thread: ThreadLayout {
            barrier_floor: offset!(Thread, mutator.barrier_floor),
            is_clearing_references: offset!(Thread, mutator.is_clearing_references),
            alloc_top: offset!(Thread, mutator.alloc_top),
            alloc_end: offset!(Thread, mutator.alloc_end),
            stack_limit: offset!(Thread, stack_limit),
            callee: offset!(Thread, callee),
            pending_exception: offset!(Thread, pending_exception),
            current_thread: offset!(Thread, current_thread),
            carrier_thread: offset!(Thread, carrier_thread),
            lock_top: offset!(Thread, locks.top),
            lock_stack: offset!(Thread, locks.entries),
            extra_arguments: offset!(Thread, arguments),
        },
        class: ClassLayout {
            supers: offset!(ClassData, display),
            mirror: offset!(ClassData, mirror),
            has_finalizer: offset!(ClassData, has_finalizer),
            component: offset!(ClassData, component),
            array_class: offset!(ClassData, state.array_class),
            lookup: offset!(ClassData, state.lookup),
        },
        method_entry: offset!(MethodData, entry),
        mirror_class: mirror::CLASS_ID.offset() as i32,
        reference_referent: REFERENT.offset() as i32,
        young_start: YOUNG_START_REFERENCE,
        lock_stack_capacity: LockStack::CAPACITY as u32,
        max_inline_array_bytes: MAX_INLINE_ALLOCATION,
    }
}

pub(super) fn handle_layout() -> Option<HandleLayout> {
    let [handle_form, form_entry, member_target] =
        [&HANDLE_FORM, &FORM_ENTRY, &MEMBER_TARGET].map(|field| field.class().if_loaded().map(|_| field.get().offset));
    Some(HandleLayout { handle_form: handle_form?, form_entry: form_entry?, member_target: member_target? })
}
