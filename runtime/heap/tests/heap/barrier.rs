//! The write barrier and allocation buffers, and the verifier that catches their misuse.

use rjvm_heap::layout::{MIB, PAGE_SIZE};
use rjvm_heap::{Mutator, ObjectRef, Request};

use crate::world::{LEFT, RIGHT, World, id_of};

#[test]
fn the_verifier_reports_a_missed_barrier() {
    let mut world = World::new(16 * MIB, false);
    world.roots.stack[0] = Some(world.node(1));
    world.collect(Request::Full);
    let (slot, young) = (world.root(0).slot(RIGHT), Some(world.node(2)));
    slot.store(young);
    let fault = world.verify().unwrap_err();
    assert!(fault.starts_with("offset 16 of") && fault.ends_with("not remembered"), "{fault}");
    world.mutator.remember(slot, young);
    assert_eq!(world.verify(), Ok(()));
}

#[test]
fn the_verifier_reports_a_stale_reference_even_after_more_allocation() {
    let mut world = World::new(16 * MIB, true);
    let stale = world.node(1);
    world.collect(Request::Minor);
    world.node(2);
    assert_ne!(id_of(stale), 1, "the memory is poisoned");
    world.roots.stack[0] = Some(stale);
    assert!(world.verify().unwrap_err().ends_with("is not in allocated memory"));
}

#[test]
fn a_range_is_remembered_whatever_its_length_and_alignment() {
    let mut world = World::new(16 * MIB, true);
    world.roots.stack[0] = world.try_array(world.classes.objects, 1000);
    world.collect(Request::Full);
    for (start, count) in [(0, 0), (3, 5), (1, 63), (60, 64), (7, 129), (0, 1000)] {
        for index in start..start + count {
            let node = world.node(index as u32);
            world.root(0).element_slot(index).store(Some(node));
        }
        world.mutator.remember_range(world.root(0).element_slot(start), count);
        world.collect(Request::Minor);
        let id_at = |index| world.root(0).element_slot(index).load().map(id_of);
        assert!((start..start + count).all(|index| id_at(index) == Some(index as u32)));
        world.collect(Request::Full);
    }
}

#[test]
fn survivors_age_before_they_are_promoted() {
    let mut world = World::new(16 * MIB, true);
    world.roots.stack[0] = Some(world.node(1));
    let stayed_young = [(); 6].map(|()| {
        world.collect(Request::Minor);
        world.root(0).is_young()
    });
    assert_eq!(stayed_young, [true, true, true, true, false, false]);
}

#[test]
fn threads_allocate_and_store_side_by_side() {
    const THREADS: usize = 4;
    const NODES: usize = 20_000;
    let mut world = World::new(64 * MIB, true);
    world.roots.stack[0] = world.try_array(world.classes.objects, THREADS);
    world.collect(Request::Full);
    let (heap, lists, class) = (&world.heap, world.root(0), world.classes.node);
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                let mut mutator = Mutator::new();
                for _ in 0..NODES {
                    let address = heap.allocate_slow(&mut mutator, 24).unwrap();
                    // SAFETY: the memory is fresh and a node's size.
                    let node = unsafe { ObjectRef::init_instance(address, class) };
                    mutator.write(node.slot(LEFT), lists.element_slot(thread).load());
                    mutator.write(lists.element_slot(thread), Some(node));
                }
                heap.retire(&mut mutator);
                assert_eq!(mutator.allocated_bytes(), 24 * NODES as u64);
            });
        }
    });
    assert_eq!(world.collect(Request::Minor).used_after, 24 * THREADS * NODES + lists.size());
}

#[test]
fn a_rarely_allocating_thread_takes_little_of_eden() {
    let mut world = World::new(16 * MIB, false);
    world.node(1);
    assert!((24..=PAGE_SIZE).contains(&world.heap.statistics().eden.used));
}
