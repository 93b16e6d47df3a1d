//! The maximum heap, large objects, deep graphs and giving memory back.

use std::iter::successors;

use rjvm_heap::layout::{GIB, MAX_HEAP_SIZE, MIB};
use rjvm_heap::{Aim, Collection, Heap, HeapError, Request};

use crate::world::{LEFT, TestGlobals, World, bytes_of, config, id_of, resident_old_bytes};

fn list_ids(world: &World, root: usize) -> impl Iterator<Item = u32> {
    successors(world.roots.stack[root], |node| node.slot(LEFT).load()).map(id_of)
}

#[test]
fn impossible_heaps_are_refused() {
    let _world = World::new(4 * MIB, false);
    let error =
        |max| Heap::new(config(max, false, Aim::Balance), Box::leak(Box::<TestGlobals>::default())).err().unwrap();
    assert!(matches!(error(MIB), HeapError::TooSmall));
    assert_eq!(error(MAX_HEAP_SIZE + 1).to_string(), "the maximum heap size must be at most 31 GiB");
    assert!(matches!(error(4 * MIB), HeapError::Reserve(_)), "a second heap");
}

#[test]
fn exhaustion_is_prompt_and_recoverable() {
    for max in [4 * MIB, 48 * MIB] {
        let mut world = World::new(max, false);
        let count = (0..).find(|&id| !world.try_prepend(0, id)).unwrap();
        assert!((max / 100 * 95..=max).contains(&(count as usize * 24)), "{count} nodes in {max} bytes");
        assert!(list_ids(&world, 0).eq((0..count).rev()));
        let statistics = world.heap.statistics();
        assert!(statistics.full.count <= 10, "{statistics:?}");
        assert!(statistics.total().used <= statistics.total().committed && statistics.total().committed <= max);

        assert!((0..100).all(|id| world.try_prepend(1, id)), "a handler can still allocate a little");
        for _ in 0..20 {
            while world.try_prepend(1, 0) {}
            assert!(world.heap.statistics().total().used <= max);
        }
        assert_eq!(world.verify(), Ok(()));

        world.roots.stack.fill(None);
        assert!((0..count / 2).all(|id| world.try_prepend(0, id)));
    }
}

#[test]
fn an_object_may_take_nearly_the_whole_heap() {
    let mut world = World::new(32 * MIB, true);
    for _ in 0..3 {
        let array = bytes_of(world.try_array(world.classes.bytes, 31 * MIB).unwrap());
        assert!(array.iter().step_by(1000).all(|&byte| byte == 0));
        array.fill(1);
    }
    assert_eq!(world.try_array(world.classes.bytes, 32 * MIB), None);
    assert_eq!(world.try_array(world.classes.objects, i32::MAX as usize), None);
    assert_eq!(id_of(world.node(5)), 5);
}

#[test]
fn minor_collections_leave_a_large_array_in_place() {
    const LENGTH: usize = 500_000;
    let mut world = World::new(256 * MIB, false);
    let array = world.try_array(world.classes.objects, LENGTH).unwrap();
    assert!(!array.is_young());
    world.roots.stack[0] = Some(array);
    for index in 0..LENGTH {
        let node = world.node(index as u32);
        world.mutator.write(world.root(0).element_slot(index), Some(node));
    }
    assert_eq!(world.collect(Request::Minor).collection, Some(Collection::Minor));
    assert_eq!(world.root(0), array);
    world.collect(Request::Full);
    assert!((0..LENGTH).all(|index| world.root(0).element_slot(index).load().map(id_of) == Some(index as u32)));
}

#[test]
fn references_work_across_the_whole_address_range() {
    let mut world = World::new(MAX_HEAP_SIZE, false);
    // Untouched arrays cost no memory, and push the list to addresses whose references have the top bit set.
    for root in 1..=6 {
        world.roots.stack[root] = world.try_array(world.classes.bytes, 3 * GIB);
    }
    assert!((0..1000).all(|id| world.try_prepend(0, id)));
    world.collect(Request::Full);
    assert!(world.root(0).bits() > i32::MAX as u32 && !world.root(0).is_young());
    assert!(list_ids(&world, 0).eq((0..1000).rev()));
}

#[test]
fn garbage_does_not_grow_the_heap() {
    let mut world = World::new(8 * GIB, false);
    for _ in 0..100 {
        world.roots.stack[0] = world.try_array(world.classes.bytes, 10 * MIB);
        assert!(world.heap.statistics().total().used < 128 * MIB);
    }
}

#[test]
fn freed_memory_goes_back_to_the_system() {
    let mut world = World::new(GIB, false);
    world.roots.stack[0] = world.try_array(world.classes.bytes, 64 * MIB);
    bytes_of(world.root(0)).fill(1);
    assert!(resident_old_bytes(GIB) >= 64 * MIB);
    world.roots.stack[0] = None;
    world.collect(Request::Full);
    assert!(resident_old_bytes(GIB) <= 2 * MIB);
    assert!(world.heap.statistics().total().committed <= 64 * MIB);
}
