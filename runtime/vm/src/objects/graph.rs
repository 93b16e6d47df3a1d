//! A copy of some objects of the boot loader's classes and all that they reach, for a later run to make again.
//!
//! An object that a `static final` field holds is not copied: the later run uses what that field holds there.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::{Access, BasicType};
use rjvm_heap::layout::{ARRAY_ELEMENTS_OFFSET, HASH_OFFSET};
use rjvm_heap::{Kind, ObjectRef};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Handle;
use crate::exception::Result;
use crate::known;
use crate::loading::Loader;
use crate::metadata::{Class, Field, Symbol};
use crate::threads::Thread;

/// What a cell of a copied object refers to: 0 for null, else 1 plus twice the position of a copy, or 2 plus twice that
/// of a constant.
type Reference = u32;

#[derive(Default, Serialize, Deserialize)]
pub struct Graph<'a> {
    #[serde(borrow)]
    classes: Vec<&'a [u8]>,
    /// The position of a class, the slot of its static field, and the object's identity hash or 0.
    constants: Vec<(usize, usize, u32)>,
    /// Two words for each: the position of its class, and its length if it is an array. The roots come first.
    #[serde(borrow)]
    objects: Cow<'a, [u8]>,
    /// Each one's identity hash and its fields or elements, with null for every reference.
    #[serde(borrow)]
    contents: Cow<'a, [u8]>,
    /// The [`Reference`]s of each object in turn.
    #[serde(borrow)]
    references: Cow<'a, [u8]>,
}

fn words(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word) as usize)
}

/// What a copy leaves out, and what it takes in after all.
pub struct Limits<'a> {
    /// These are null or zero in the copy.
    pub cleared: &'a [Field],
    /// The objects in the static fields of these classes are copied like any other.
    pub unshared: &'a [Class],
}

struct Copier<'a> {
    graph: Graph<'static>,
    limits: Limits<'a>,
    shared: FxHashMap<ObjectRef, Field>,
    classes: FxHashMap<Class, usize>,
    known: FxHashMap<ObjectRef, Reference>,
    copied: Vec<ObjectRef>,
}

/// The parts of an object that its header and length leave.
fn parts(object: ObjectRef) -> [std::ops::Range<usize>; 2] {
    let hash = HASH_OFFSET..HASH_OFFSET + size_of::<u32>();
    let start = if object.shape().kind.is_array() { ARRAY_ELEMENTS_OFFSET } else { hash.end };
    [hash, start..object.size()]
}

impl Copier<'_> {
    fn class(&mut self, class: Class) -> Option<usize> {
        let names = &mut self.graph.classes;
        let is_nameable = class.loader.is_boot() && !class.innermost_element().is_hidden;
        is_nameable.then(|| {
            *self.classes.entry(class).or_insert_with(|| {
                names.push(class.name.bytes());
                names.len() - 1
            })
        })
    }

    fn reference(&mut self, object: Option<ObjectRef>) -> Option<Reference> {
        let Some(object) = object else { return Some(0) };
        if let Some(&known) = self.known.get(&object) {
            return Some(known);
        }
        let reference = if let Some(&field) = self.shared.get(&object) {
            let constant = (self.class(field.class)?, field.slot(), object.hash_word().load(Relaxed));
            self.graph.constants.push(constant);
            2 * self.graph.constants.len()
        } else {
            self.copied.push(object);
            2 * self.copied.len() - 1
        };
        Some(*self.known.entry(object).or_insert(reference as Reference))
    }

    fn copy(&mut self, object: ObjectRef) -> Option<()> {
        let class = Class::of(object);
        if !object.is_in_heap() || class.has_finalizer || matches!(class.shape.kind, Kind::Reference(_)) {
            return None;
        }
        let entry = [self.class(class)? as u32, if class.is_array() { object.array_length() } else { 0 }];
        self.graph.objects.to_mut().extend(entry.map(u32::to_ne_bytes).as_flattened());
        // SAFETY: an object is this large, and stays put while the thread is borrowed.
        let mut bytes = unsafe { std::slice::from_raw_parts(object.address() as *const u8, object.size()) }.to_vec();
        for field in self.limits.cleared.iter().filter(|field| class.is_subtype_of(field.class)) {
            bytes[field.offset as usize..][..field.basic_type.size()].fill(0);
        }
        let mut targets = Vec::new();
        object.for_each_slot(|slot| {
            let cell = bytes[slot.address() - object.address()..].first_chunk_mut().expect("within the object");
            targets.push(ObjectRef::from_bits(u32::from_ne_bytes(std::mem::take(cell))));
        });
        parts(object).into_iter().for_each(|part| self.graph.contents.to_mut().extend(&bytes[part]));
        for target in targets {
            let reference = self.reference(target)?;
            self.graph.references.to_mut().extend(reference.to_ne_bytes());
        }
        Some(())
    }
}

/// The objects of the `static final` fields. Strings and boxed integers need no identity.
fn shared_objects(unshared: &[Class]) -> FxHashMap<ObjectRef, Field> {
    let held_by = |class: &Class| {
        let is_constant = |field: &Field| field.is_static() && field.access.contains(Access::FINAL);
        let fields = class.fields.ids().filter(is_constant).filter(|field| field.basic_type == BasicType::Reference);
        fields.filter_map(|field| Some((field.class.mirror_ref().slot(field.offset as usize).load()?, field)))
    };
    // Of several fields, that of the first class stays.
    let classes = Loader::boot().defined_classes();
    let mut shared: FxHashMap<_, _> = classes.iter().rev().filter(|class| !class.is_hidden).flat_map(held_by).collect();
    unshared.iter().flat_map(held_by).for_each(|(object, _)| _ = shared.remove(&object));
    shared.retain(|&object, _| !known::STRING.is(Class::of(object)) && !Class::of(object).name.is("java/lang/Integer"));
    shared
}

impl Graph<'_> {
    /// `None` if the distinct `roots` reach something that cannot be copied, such as a mirror or a weak reference.
    pub fn of(_thread: &Thread, roots: &[Handle], limits: Limits<'_>) -> Option<Self> {
        let copied: Vec<_> = roots.iter().map(|root| root.raw()).collect();
        let known = copied.iter().copied().zip((1..).step_by(2)).collect();
        let shared = shared_objects(limits.unshared);
        let mut copier =
            Copier { graph: Graph::default(), limits, shared, classes: FxHashMap::default(), known, copied };
        let mut done = 0;
        while let Some(&next) = copier.copied.get(done) {
            copier.copy(next)?;
            done += 1;
        }
        Some(copier.graph)
    }

    /// Makes the objects, the roots first. Their classes may still need [`Graph::initialize_classes`].
    /// `None` if a constant has another identity hash in this run, so that copied tables would not find it.
    ///
    /// # Safety
    /// [`Graph::of`] made it, with this build and JDK.
    pub unsafe fn restore(&self, thread: &mut Thread) -> Result<Option<Vec<Handle>>> {
        let classes = self.load_classes(thread)?;
        let mut constants = Vec::with_capacity(self.constants.len());
        for &(class, slot, hash) in &self.constants {
            classes[class].initialize(thread)?;
            let field = classes[class].fields.at(slot).expect("the class is the same");
            let constant = field.class.mirror().get_object(thread, field);
            let adopts_hash = |constant: &Handle| {
                let earlier = constant.raw().hash_word().compare_exchange(0, hash, Relaxed, Relaxed).err();
                hash == 0 || earlier.is_none_or(|earlier| earlier == hash)
            };
            let Some(constant) = constant.filter(adopts_hash) else { return Ok(None) };
            constants.push(constant);
        }
        let (mut entries, mut contents) = (words(&self.objects), &self.contents[..]);
        let mut objects = Vec::with_capacity(entries.size_hint().0 / 2);
        while let Some((class, length)) = entries.next().map(|class| classes[class]).zip(entries.next()) {
            let object = if class.is_array() { thread.new_array(class, length) } else { thread.new_instance(class) }?;
            for part in parts(object.raw()) {
                let bytes = contents.split_off(..part.len()).expect("the class is the same");
                // SAFETY: they are that part of an object of this class and length, without its references.
                unsafe {
                    bytes.as_ptr().copy_to_nonoverlapping((object.raw().address() + part.start) as *mut u8, part.len())
                };
            }
            objects.push(object);
        }
        let mut references = words(&self.references);
        for object in &objects {
            object.raw().for_each_slot(|slot| {
                let target = match references.next().expect("the class is the same") {
                    0 => return,
                    odd if odd % 2 == 1 => objects[odd / 2],
                    even => constants[even / 2 - 1],
                };
                thread.mutator.write(slot, Some(target.raw()));
            });
        }
        Ok(Some(objects))
    }

    pub fn initialize_classes(&self, thread: &mut Thread) -> Result<()> {
        self.load_classes(thread)?.into_iter().try_for_each(|class| class.initialize(thread))
    }

    fn load_classes(&self, thread: &mut Thread) -> Result<Vec<Class>> {
        self.classes.iter().map(|name| Loader::boot().resolve(thread, Symbol::new(name))).collect()
    }
}
