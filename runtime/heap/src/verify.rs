//! A walk over the reachable objects that checks each reference before it follows it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::{
    ARRAY_ELEMENTS_OFFSET, HASH_MASK, HEADER_SIZE, LOCK_FORWARDED, LOCK_MASK, METADATA_RANGE, OBJECT_ALIGNMENT,
};
use crate::live_map::LiveMap;
use crate::object::{ObjectRef, Slot};
use crate::references::PendingList;
use crate::remembered::{self, RememberedSet};
use crate::roots::{Globals, Roots, for_each_global_slot};
use crate::shape::{Kind, ReferenceKind, Shape};

/// Visits every object of `spaces` that any root reaches, until it meets a fault.
pub(crate) fn walk(
    spaces: &[Range<usize>],
    globals: &dyn Globals,
    roots: &mut dyn Roots,
    pending: &PendingList,
    visit: &mut dyn FnMut(ObjectRef),
) -> Result<(), String> {
    let mut walk =
        Walk { spaces, visited: LiveMap::new(), remembered: &remembered::lock(), stack: Vec::new(), fault: None };
    roots.thread_slots(&mut |slot| walk.follow(slot, Holder::Thread));
    walk.follow(pending.head(), Holder::Thread);
    for_each_global_slot(globals, roots, &mut |slot| walk.follow(slot, Holder::Global));
    while walk.fault.is_none()
        && let Some(object) = walk.stack.pop()
    {
        visit(object);
        object.for_each_slot(|slot| walk.follow(slot, Holder::Object(object)));
    }
    walk.fault.map_or(Ok(()), Err)
}

#[derive(Clone, Copy)]
enum Holder {
    Thread,
    Global,
    Object(ObjectRef),
}

struct Walk<'a> {
    spaces: &'a [Range<usize>],
    visited: LiveMap,
    remembered: &'a RememberedSet,
    stack: Vec<ObjectRef>,
    fault: Option<String>,
}

impl Walk<'_> {
    #[inline]
    fn follow(&mut self, slot: Slot, holder: Holder) {
        let Some(object) = slot.load() else { return };
        match self.check_object(object).and_then(|()| self.check_barrier(slot, object, holder)) {
            Ok(()) if object.is_in_heap() && self.visited.claim(object, OBJECT_ALIGNMENT) => self.stack.push(object),
            Ok(()) => {}
            Err(fault) => self.report(slot, holder, object, fault),
        }
    }

    #[cold]
    fn report(&mut self, slot: Slot, holder: Holder, object: ObjectRef, fault: &str) {
        let place = match holder {
            Holder::Thread => format!("thread {slot:?}"),
            Holder::Global => format!("global {slot:?}"),
            Holder::Object(holder) => {
                let offset = slot.address() - holder.address();
                format!("offset {offset} of {holder:?} (class {:#x})", holder.class_address())
            }
        };
        self.fault.get_or_insert_with(|| format!("{place} refers to {object:?}, which {fault}"));
    }

    fn check_object(&self, object: ObjectRef) -> Result<(), &'static str> {
        let address = object.address();
        if METADATA_RANGE.contains(&address) {
            // A mirror may be published before `java.lang.Class` has a class to put in its header.
            return Ok(());
        }
        let space = self.spaces.iter().find(|space| space.contains(&address)).ok_or("is not in allocated memory")?;
        if object.header().load(Relaxed) & LOCK_MASK == LOCK_FORWARDED {
            return Err("is forwarded or poisoned");
        }
        let class = object.class_address() as usize;
        if !METADATA_RANGE.contains(&class) {
            return Err("has no class");
        }
        // SAFETY: the VM maps the metadata range. The bytes are checked before they are read as an enum.
        let [tag, strength] = unsafe { *((class + std::mem::offset_of!(Shape, kind)) as *const [u8; 2]) };
        if tag > Kind::PRIMITIVE_ARRAY_TAG || (tag == Kind::REFERENCE_TAG && strength > ReferenceKind::Phantom as u8) {
            return Err("has a class of no known kind");
        }
        let shape = object.shape();
        let least_size = if shape.kind.is_array() { ARRAY_ELEMENTS_OFFSET } else { HEADER_SIZE };
        let size = shape.instance_size as usize;
        if size < least_size || !size.is_multiple_of(OBJECT_ALIGNMENT) || shape.element_shift > 3 {
            return Err("has a class with an impossible size");
        }
        if address + size > space.end || address + object.size() > space.end {
            return Err("runs past the end of its space");
        }
        if object.hash_word().load(Relaxed) & !HASH_MASK != 0 {
            return Err("has a hash of more than 31 bits");
        }
        Ok(())
    }

    fn check_barrier(&mut self, slot: Slot, object: ObjectRef, holder: Holder) -> Result<(), &'static str> {
        let needs_barrier = match holder {
            Holder::Thread => false,
            Holder::Global => true,
            Holder::Object(holder) => !holder.is_young(),
        };
        if needs_barrier && object.is_young() && !(slot.is_below_nursery() && self.remembered.contains(slot)) {
            return Err("is young, but the slot is not remembered");
        }
        Ok(())
    }
}
