//! Random mutation of an object graph, compared with a model of it after collections of every kind.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_heap::layout::{HEADER_SIZE, KIB, LOCK_MASK, MAX_HEAP_SIZE, MIB};
use rjvm_heap::{ObjectRef, Request, Slot};

use crate::world::{ROOT_COUNT, World, bytes_of};

/// An object's identity hash is its index in the model. Index 0 stands for null.
#[derive(Default)]
struct Modelled {
    class: u32,
    size: usize,
    edges: Vec<u32>,
}

struct Run {
    world: World,
    random: fastrand::Rng,
    objects: Vec<Modelled>,
    /// The stack roots, then the global ones.
    roots: [u32; 2 * ROOT_COUNT],
}

fn identity(object: Option<ObjectRef>) -> u32 {
    object.map_or(0, |object| object.hash_word().load(Relaxed))
}

fn lock_bits(identity: u32) -> u32 {
    identity % 3
}

/// Works the slots out from the runs, not the way the collector does.
fn nth_slot(object: ObjectRef, index: usize) -> Slot {
    match object.shape().runs().iter().flat_map(|run| run.offsets()).nth(index) {
        Some(offset) => object.slot(offset),
        None => object.element_slot(index),
    }
}

impl Run {
    fn root(&self, index: usize) -> Option<ObjectRef> {
        match index.checked_sub(ROOT_COUNT) {
            Some(global) => self.world.roots.global(global).load(),
            None => self.world.roots.stack[index],
        }
    }

    fn set_root(&mut self, index: usize, value: Option<ObjectRef>) {
        self.roots[index] = identity(value);
        match index.checked_sub(ROOT_COUNT) {
            Some(global) => self.world.mutator.write(self.world.roots.global(global), value),
            None => self.world.roots.stack[index] = value,
        }
    }

    fn allocate(&mut self, longest_array: usize) -> ObjectRef {
        let classes = self.world.classes;
        let length = self.random.usize(..if self.objects.len().is_multiple_of(397) { longest_array } else { 40 });
        let (object, edge_count) = match self.random.u32(..10) {
            0 => (self.world.try_instance(classes.wide, 0), 6),
            1 | 2 => (self.world.try_array(classes.objects, length / 4), length / 4),
            3 | 4 => (self.world.try_array(classes.bytes, length), 0),
            _ => (self.world.try_instance(classes.node, 0), 2),
        };
        let object = object.expect("the graph fits the heap");
        let is_zero = |offset| object.slot(offset).load().is_none();
        assert!(is_zero(4) && (HEADER_SIZE + 4..object.size()).step_by(4).all(is_zero), "fresh memory is dirty");
        let identity = self.objects.len() as u32;
        object.hash_word().store(identity, Relaxed);
        object.header().fetch_or(lock_bits(identity), Relaxed);
        if object.class_address() == classes.bytes {
            bytes_of(object).fill(identity as u8);
        }
        self.objects.push(Modelled { class: object.class_address(), size: object.size(), edges: vec![0; edge_count] });
        object
    }

    fn random_edge(&mut self, object: Option<ObjectRef>) -> Option<(ObjectRef, usize)> {
        let count = self.objects[identity(object) as usize].edges.len();
        (count > 0).then(|| (object.unwrap(), self.random.usize(..count)))
    }

    /// An object a few steps from a root.
    fn pick(&mut self) -> Option<ObjectRef> {
        let index = self.random.usize(..self.roots.len());
        let mut object = self.root(index);
        for _ in 0..self.random.u32(..12) {
            let next = self.random_edge(object).and_then(|(holder, edge)| nth_slot(holder, edge).load());
            object = next.or(object);
        }
        object
    }

    fn set_edge(&mut self, (holder, edge): (ObjectRef, usize), value: Option<ObjectRef>) -> Option<ObjectRef> {
        let before = nth_slot(holder, edge).load();
        self.world.mutator.write(nth_slot(holder, edge), value);
        self.objects[identity(Some(holder)) as usize].edges[edge] = identity(value);
        before
    }

    fn step(&mut self, longest_array: usize) {
        let value = match self.random.u32(..20) {
            0 => None,
            1..4 => self.pick(),
            _ => Some(self.allocate(longest_array)),
        };
        let holder = self.pick();
        match self.random_edge(holder) {
            Some(edge) if self.random.u32(..200) != 0 => {
                // Splicing the new value in lets the graph grow deep.
                let displaced = self.set_edge(edge, value);
                if let Some(edge) = self.random_edge(value) {
                    self.set_edge(edge, displaced);
                }
            }
            _ if holder.is_none() || self.random.u32(..50) == 0 => {
                let index = self.random.usize(..self.roots.len());
                self.set_root(index, value);
            }
            _ => {}
        }
    }

    /// Compares all that is reachable with the model, and returns its object count and size.
    fn check(&self) -> (usize, usize) {
        let mut seen = HashMap::new();
        let mut work: Vec<_> = self.roots.iter().enumerate().map(|(index, &id)| (id, self.root(index))).collect();
        while let Some((expected, object)) = work.pop() {
            assert_eq!(identity(object), expected);
            let Some(object) = object else { continue };
            if let Some(first) = seen.insert(expected, object) {
                assert_eq!(first, object, "one object has two copies");
                continue;
            }
            let model = &self.objects[expected as usize];
            assert_eq!((object.class_address(), object.size()), (model.class, model.size));
            assert_eq!(object.header().load(Relaxed) & LOCK_MASK, lock_bits(expected));
            if model.class == self.world.classes.bytes {
                assert!(bytes_of(object).iter().all(|&byte| byte == expected as u8));
            }
            work.extend(model.edges.iter().enumerate().map(|(edge, &id)| (id, nth_slot(object, edge).load())));
        }
        (seen.len(), seen.values().map(|object| object.size()).sum())
    }
}

fn run(seed: u64, max: usize, verify: bool, steps_between_requests: u32) {
    println!("seed {seed}");
    let (world, random) = (World::new(max, verify), fastrand::Rng::with_seed(seed));
    let mut run = Run { world, random, objects: vec![Modelled::default()], roots: [0; 2 * ROOT_COUNT] };
    let longest_array = if max < 16 * MIB { 100 * KIB } else { 2 * MIB };
    for _ in 0..60_000 {
        run.step(longest_array);
        if run.random.u32(..steps_between_requests) == 0 {
            if run.random.u32(..3) == 0 {
                run.world.heap.request_marking();
            }
            run.world.collect(if run.random.u32(..16) == 0 { Request::Full } else { Request::Minor });
            run.check();
        }
    }
    let (count, size) = run.check();
    assert!(count > 100, "only {count} objects are alive");
    assert_eq!(run.world.collect(Request::Full).used_after, size, "a full collection keeps exactly what is reachable");
    let mut visited = 0;
    // SAFETY: no other thread runs, and the mutator was retired for the collection.
    unsafe { run.world.heap.for_each_object(&mut run.world.roots, |_| visited += 1) };
    assert_eq!((visited, size), run.check());
}

#[test]
fn with_frequent_collections() {
    (0..4).for_each(|seed| run(seed, 64 * MIB, seed % 2 == 0, 500));
}

#[test]
fn in_a_small_heap() {
    (10..14).for_each(|seed| run(seed, 4 * MIB, seed % 2 == 0, 20_000));
}

#[test]
fn in_the_largest_heap() {
    (20..22).for_each(|seed| run(seed, MAX_HEAP_SIZE, seed % 2 == 0, 10_000));
}
