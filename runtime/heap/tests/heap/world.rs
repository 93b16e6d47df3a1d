//! The least that a VM must provide: some classes, roots and a mutator.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rjvm_heap::layout::{self, CLASS_ALIGNMENT, HEAP_START, KIB, METADATA_RANGE, Mapping, PAGE_SIZE, Protection};
use rjvm_heap::{
    Aim, Chore, Collection, Grant, Heap, HeapConfig, Mutator, ObjectRef, Outcome, ReferenceKind, ReferenceLayout,
    ReferenceRun, Request, Roots, Shape, Slot,
};

/// Every instance has a number here, which tests use as its identity.
const ID_OFFSET: usize = 8;
pub const LEFT: usize = 12;
pub const RIGHT: usize = 16;
pub const REFERENT: usize = 12;
pub const NEXT: usize = 16;
pub const DISCOVERED: usize = 20;
pub const ROOT_COUNT: usize = 32;

/// Heaps share one address range, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy)]
pub struct Classes {
    pub node: u32,
    /// Has fields too far out for a shape's mask.
    pub wide: u32,
    pub objects: u32,
    pub bytes: u32,
    pub unloadable: u32,
    references: [u32; 4],
}

pub struct TestRoots {
    pub stack: Vec<Option<ObjectRef>>,
    first_global: Slot,
    /// The mirror of the class that can be unloaded, until it has been. Its one static field is [`LEFT`].
    pub unloadable: Option<ObjectRef>,
}

impl TestRoots {
    pub fn global(&self, index: usize) -> Slot {
        self.first_global.offset_by(index)
    }

    pub fn weak(&self, index: usize) -> Slot {
        self.global(ROOT_COUNT + index)
    }
}

impl Roots for TestRoots {
    fn thread_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.stack.iter_mut().for_each(|cell| visit(Slot::from_ptr(cell)));
    }

    fn weak_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        (0..ROOT_COUNT).for_each(|index| visit(self.weak(index)));
    }

    fn unload(&mut self, is_live: &dyn Fn(ObjectRef) -> bool) {
        self.unloadable.take_if(|mirror| !is_live(*mirror)).inspect(|mirror| mirror.slot(LEFT).store(None));
    }

    fn class_slots(&mut self, visit: &mut dyn FnMut(Slot)) {
        self.unloadable.inspect(|mirror| visit(mirror.slot(LEFT)));
    }
}

#[derive(Default)]
pub struct TestGlobals {
    first: Option<Slot>,
    unloadable: Option<ObjectRef>,
}

impl rjvm_heap::Globals for TestGlobals {
    fn strong_slots(&self, visit: &mut dyn FnMut(Slot)) {
        self.first
            .into_iter()
            .flat_map(|first| (0..ROOT_COUNT).map(move |index| first.offset_by(index)))
            .for_each(visit);
    }

    fn can_unload(&self, mirror: ObjectRef) -> bool {
        self.unloadable == Some(mirror)
    }

    fn slots_kept_by(&self, mirror: ObjectRef, visit: &mut dyn FnMut(Slot)) {
        visit(mirror.slot(LEFT));
    }
}

pub fn config(max: usize, verify: bool, aim: Aim) -> HeapConfig {
    let soft_time_per_mib = Duration::from_secs(1);
    HeapConfig {
        max,
        initial: 0,
        aim,
        pause_goal: None,
        host: rjvm_heap::Host { processors: || 2, memory: || usize::MAX },
        soft_time_per_mib,
        verify,
    }
}

pub fn resident_old_bytes(size: usize) -> usize {
    let mut pages = vec![0u8; size / PAGE_SIZE];
    // SAFETY: the vector has a byte for each page.
    assert_eq!(unsafe { libc::mincore(HEAP_START as *mut _, size, pages.as_mut_ptr()) }, 0);
    pages.iter().filter(|&&page| page & 1 != 0).count() * PAGE_SIZE
}

pub struct World {
    pub heap: Heap,
    pub mutator: Mutator,
    pub roots: TestRoots,
    pub classes: Classes,
    /// An object in metadata.
    pub mirror: ObjectRef,
    pub unloadable: ObjectRef,
    _metadata: Mapping,
    _turn: MutexGuard<'static, ()>,
}

struct Arena(usize);

impl Arena {
    fn put<T>(&mut self, value: T) -> &'static T {
        let address = self.0 as *mut T;
        self.0 += size_of::<T>().next_multiple_of(CLASS_ALIGNMENT);
        // SAFETY: the metadata mapping is large enough, and outlives every use in a test.
        unsafe {
            address.write(value);
            &*address
        }
    }

    fn address_of<T: 'static>(&mut self, value: T) -> usize {
        std::ptr::from_ref(self.put(value)) as usize
    }
}

impl World {
    pub fn new(max: usize, verify: bool) -> Self {
        Self::with_aim(max, verify, Aim::Balance)
    }

    pub fn with_aim(max: usize, verify: bool, aim: Aim) -> Self {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let range = METADATA_RANGE.start..METADATA_RANGE.start + 64 * KIB;
        let metadata = layout::reserve(range, Protection::ReadWrite).unwrap();
        let mut arena = Arena(metadata.start());
        let run = |offset, count| ReferenceRun { offset: offset as u32, count };
        let node = Shape::instance(20, arena.put([run(LEFT, 2)]));
        let wide = Shape::instance(200, arena.put([run(LEFT, 2), run(124, 3), run(196, 1)]));
        let reference_runs = arena.put([run(REFERENT, 3)]);
        let kinds = [ReferenceKind::Soft, ReferenceKind::Weak, ReferenceKind::Final, ReferenceKind::Phantom];
        let unloadable = ObjectRef::from_address(arena.address_of([0u64; 3]));
        let mut kept = node;
        kept.keeper = Some(unloadable);
        let mut class = |shape: Shape| arena.address_of(shape) as u32;
        let classes = Classes {
            node: class(node),
            unloadable: class(kept),
            wide: class(wide),
            objects: class(Shape::reference_array()),
            bytes: class(Shape::primitive_array(0)),
            references: kinds.map(|kind| class(Shape::reference(kind, 24, reference_runs))),
        };
        // SAFETY: the memory is zero and a node's size.
        let mirror = unsafe { ObjectRef::init_instance(arena.address_of([0u64; 3]), classes.node) };
        let first_global = Slot::from_address(arena.address_of([0u32; 2 * ROOT_COUNT]));
        let globals = Box::leak(Box::new(TestGlobals { first: Some(first_global), unloadable: Some(unloadable) }));
        let heap = Heap::new(config(max, verify, aim), globals).unwrap();
        let [referent, next, discovered] = [REFERENT, NEXT, DISCOVERED].map(|offset| offset as u32);
        heap.set_reference_layout(ReferenceLayout { referent, next, discovered });
        let roots = TestRoots { stack: vec![None; ROOT_COUNT], first_global, unloadable: Some(unloadable) };
        Self { heap, mutator: Mutator::new(), roots, classes, mirror, unloadable, _metadata: metadata, _turn: turn }
    }

    pub fn collect(&mut self, request: Request) -> Outcome {
        self.heap.retire(&mut self.mutator);
        // SAFETY: no other thread runs, and tests keep what they need in the roots.
        let outcome = unsafe { self.heap.collect(request, &mut self.roots) };
        self.heap.resume(std::iter::once(&mut self.mutator));
        outcome
    }

    pub fn is_marking(&self) -> bool {
        self.mutator.barrier_floor == 1
    }

    pub fn begin_marking(&mut self) {
        self.heap.request_marking();
        assert!(self.collect(Request::Minor).has_begun_marking);
    }

    pub fn wait_until_dry(&self) {
        while let Chore::Wait(_) = self.heap.next_chore() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn finish_marking(&mut self) -> Outcome {
        loop {
            self.wait_until_dry();
            let outcome = self.collect(Request::Minor);
            if outcome.collection == Some(Collection::EndOfMarking) {
                return outcome;
            }
        }
    }

    pub fn mark(&mut self) -> Outcome {
        self.begin_marking();
        self.finish_marking()
    }

    pub fn verify(&mut self) -> Result<(), String> {
        self.heap.retire(&mut self.mutator);
        // SAFETY: no other thread runs.
        unsafe { self.heap.verify(&mut self.roots) }
    }

    #[inline]
    fn allocate(&mut self, size: usize) -> Option<usize> {
        self.mutator.try_allocate(size).or_else(|| {
            if self.heap.is_behind(&self.mutator) {
                self.heap.assist();
            }
            let address = self.heap.allocate_slow(&mut self.mutator, size);
            address.or_else(|| self.collect(Request::Allocate(size)).allocation.map(Grant::into_zeroed))
        })
    }

    #[inline]
    pub fn try_instance(&mut self, class: u32, id: u32) -> Option<ObjectRef> {
        let address = self.allocate(shape_of(class).instance_size as usize)?;
        // SAFETY: the memory is fresh and of the right size.
        let object = unsafe { ObjectRef::init_instance(address, class) };
        object.slot(ID_OFFSET).atomic().store(id, std::sync::atomic::Ordering::Relaxed);
        Some(object)
    }

    pub fn try_array(&mut self, class: u32, length: usize) -> Option<ObjectRef> {
        let address = self.allocate(shape_of(class).array_size(length as u32))?;
        // SAFETY: the memory is fresh and of the right size.
        Some(unsafe { ObjectRef::init_array(address, class, length as u32) })
    }

    #[inline]
    pub fn node(&mut self, id: u32) -> ObjectRef {
        self.try_instance(self.classes.node, id).unwrap()
    }

    /// A reference to what stack root `referent` holds.
    pub fn reference(&mut self, kind: ReferenceKind, id: u32, referent: usize) -> ObjectRef {
        let reference = self.try_instance(self.classes.references[kind as usize], id).unwrap();
        self.mutator.write(reference.slot(REFERENT), self.roots.stack[referent]);
        reference
    }

    pub fn root(&self, index: usize) -> ObjectRef {
        self.roots.stack[index].unwrap()
    }

    /// Adds a node to the list in a stack root. False when the heap is full.
    pub fn try_prepend(&mut self, list: usize, id: u32) -> bool {
        let Some(node) = self.try_instance(self.classes.node, id) else { return false };
        self.mutator.write(node.slot(LEFT), self.roots.stack[list]);
        self.roots.stack[list] = Some(node);
        true
    }

    /// Does the reference handler's work, and returns the references' sorted ids.
    pub fn take_pending(&mut self) -> Vec<u32> {
        let mut ids = Vec::new();
        let mut next = self.heap.take_pending_references();
        while let Some(reference) = next {
            ids.push(id_of(reference));
            next = reference.slot(DISCOVERED).load();
            reference.slot(DISCOVERED).store(None);
        }
        ids.sort_unstable();
        ids
    }
}

fn shape_of(class: u32) -> &'static Shape {
    // SAFETY: a class starts with its shape.
    unsafe { &*(class as usize as *const Shape) }
}

pub fn id_of(instance: ObjectRef) -> u32 {
    ObjectRef::to_bits(instance.slot(ID_OFFSET).load())
}

/// The elements of a byte array, until the next collection.
pub fn bytes_of(array: ObjectRef) -> &'static mut [u8] {
    let start = array.address() + layout::ARRAY_ELEMENTS_OFFSET;
    // SAFETY: the array has this many bytes, and tests hold one view at a time.
    unsafe { std::slice::from_raw_parts_mut(start as *mut u8, array.array_length() as usize) }
}
