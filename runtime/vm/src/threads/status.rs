//! What the VM keeps up to date in a `java.lang.Thread`: its status and its interrupt flag.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32};

use rjvm_heap::ObjectRef;

use super::Thread;
use crate::known::KnownField;
use crate::objects::Handle;
use crate::release;

static HOLDER: KnownField = KnownField::new("java/lang/Thread", "holder");
static INTERRUPTED: KnownField = KnownField::new("java/lang/Thread", "interrupted");
static STATUS: HeldField = HeldField::new("threadStatus");

/// A field of a platform thread, which newer releases keep in a separate object.
pub struct HeldField {
    in_thread: KnownField,
    in_holder: KnownField,
}

impl HeldField {
    pub const fn new(name: &'static str) -> Self {
        Self {
            in_thread: KnownField::new("java/lang/Thread", name),
            in_holder: KnownField::new("java/lang/Thread$FieldHolder", name),
        }
    }

    /// The object that has the field, and the field. `None` until the thread's constructor has made the holder.
    fn locate_raw(&self, object: ObjectRef) -> Option<(ObjectRef, &KnownField)> {
        if release::threads_have_field_holders() {
            Some((object.slot(HOLDER.offset()).load()?, &self.in_holder))
        } else {
            Some((object, &self.in_thread))
        }
    }

    /// The object that has the field, and the field. `None` until the thread's constructor has made the holder.
    pub fn locate(&self, thread: &mut Thread, object: Handle) -> Option<(Handle, crate::metadata::Field)> {
        self.locate_raw(object.raw()).map(|(holder, field)| (thread.handle(holder), field.get()))
    }
}

/// The values of `threadStatus`, which are JVMTI's thread state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xE1,
    Waiting = 0x191,
    TimedWaiting = 0x1A1,
    Parked = 0x291,
    TimedParked = 0x2A1,
    Blocked = 0x401,
}

impl Status {
    fn cell(object: ObjectRef) -> Option<&'static AtomicU32> {
        STATUS.locate_raw(object).map(|(holder, field)| holder.slot(field.offset()).atomic())
    }

    /// The status of a `java.lang.Thread`.
    pub fn of(object: ObjectRef) -> Self {
        use Status::*;
        let bits = Self::cell(object).map_or(0, |cell| cell.load(Relaxed));
        [Runnable, Terminated, Sleeping, Waiting, TimedWaiting, Parked, TimedParked, Blocked]
            .into_iter()
            .find(|&status| status as u32 == bits)
            .unwrap_or(New)
    }

    pub fn store_in(self, object: ObjectRef) {
        if let Some(cell) = Self::cell(object) {
            cell.store(self as u32, Release);
        }
    }
}

impl Thread {
    pub fn set_status(&mut self, status: Status) {
        if let Some(object) = self.carrier_thread {
            status.store_in(object);
        }
    }

    fn interrupt_flag(&self) -> Option<&AtomicU8> {
        let address = self.carrier_thread?.address() + INTERRUPTED.offset();
        // SAFETY: that is a `boolean` field, and the object stays put while the thread is borrowed.
        Some(unsafe { AtomicU8::from_ptr(address as *mut u8) })
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupt_flag().is_some_and(|flag| flag.load(SeqCst) != 0)
    }

    /// Clears the interrupt flag, and tells whether it was set.
    pub(super) fn take_interrupt(&mut self) -> bool {
        self.is_interrupted() && self.interrupt_flag().is_some_and(|flag| flag.swap(0, SeqCst) != 0)
    }
}
