//! Marking beside the program: what it frees, what it must not, and what becomes of the freed memory.

use std::time::{Duration, Instant};

use rjvm_heap::layout::{GIB, KIB, MIB};
use rjvm_heap::{Aim, Chore, Collection, Request};

use crate::world::{LEFT, RIGHT, World, bytes_of, id_of, resident_old_bytes};

#[test]
fn it_frees_the_dead_and_moves_nothing() {
    let mut world = World::new(64 * MIB, true);
    assert!((0..2000).all(|id| world.try_prepend(id as usize % 2, id)));
    world.collect(Request::Full);
    let kept = world.root(0);
    world.roots.stack[1] = None;
    assert_eq!(world.mark().used_after, 1000 * 24);
    assert_eq!(world.root(0), kept);
}

#[test]
fn an_object_that_the_program_hides_from_it_survives() {
    for hiding_place in 0..4 {
        let mut world = World::new(64 * MIB, true);
        world.roots.stack[0] = Some(world.node(1));
        world.roots.stack[1] = Some(world.node(7));
        world.collect(Request::Full);
        // Marking does not follow a weak slot, so it runs dry without the object.
        world.mutator.write(world.roots.weak(0), world.roots.stack[1].take());
        world.begin_marking();
        world.wait_until_dry();
        let young = world.node(2);
        world.roots.stack[2] = Some(young);
        let hidden = world.roots.weak(0).load();
        match hiding_place {
            0 => world.roots.stack[1] = hidden,
            1 => world.mutator.write(world.root(0).slot(LEFT), hidden),
            2 => world.mutator.write(young.slot(RIGHT), hidden),
            _ => world.mutator.write(world.roots.global(0), hidden),
        }
        world.finish_marking();
        assert_eq!(world.roots.weak(0).load().map(id_of), Some(7), "place {hiding_place}");
    }
}

#[test]
fn a_dead_objects_remembered_slot_is_forgotten() {
    let mut world = World::new(64 * MIB, true);
    world.roots.stack[0] = Some(world.node(1));
    world.collect(Request::Full);
    let young = world.node(2);
    world.mutator.write(world.roots.stack[0].take().unwrap().slot(LEFT), Some(young));
    world.mark();
    assert_eq!(world.collect(Request::Minor).used_after, 0);
}

/// Replaces arrays of these lengths at random, with twenty times the live data going through the old space.
fn churn(aim: Aim, lengths: std::ops::Range<usize>) {
    const LIVE: usize = 12 * MIB;
    let mut world = World::with_aim(GIB, false, aim);
    let mut random = fastrand::Rng::with_seed(1);
    let count = LIVE / (lengths.start.midpoint(lengths.end) + 20);
    world.roots.stack[0] = world.try_array(world.classes.objects, count);
    for turn in 0..20 * count {
        let index = if turn < count { turn } else { random.usize(..count) };
        let array = world.try_array(world.classes.bytes, random.usize(lengths.clone())).unwrap();
        bytes_of(array).fill(index as u8);
        world.mutator.write(world.root(0).element_slot(index), Some(array));
    }
    let is_intact =
        |index| bytes_of(world.root(0).element_slot(index).load().unwrap()).iter().all(|&it| it == index as u8);
    assert!((0..count).all(is_intact));
    let statistics = world.heap.statistics();
    assert!(statistics.markings.count > 0 && statistics.full.count == 0, "{statistics:?}");
    assert!(resident_old_bytes(GIB) < 10 * LIVE, "{} MiB for {lengths:?}", resident_old_bytes(GIB) / MIB);
}

#[test]
fn holes_of_any_size_are_used_again() {
    for lengths in [0..200, 1000..1001, 0..4 * KIB, 20 * KIB..100 * KIB] {
        churn(Aim::ShortPauses, lengths);
    }
}

#[test]
fn without_helper_threads_the_old_space_is_compacted_instead() {
    let mut world = World::with_aim(64 * MIB, true, Aim::NoHelperThreads);
    world.heap.request_marking();
    assert_eq!(world.heap.next_chore(), Chore::Rest);
    world.node(1);
    assert_eq!((world.heap.statistics().full.count, world.heap.statistics().markings.count), (1, 0));
}

#[test]
fn an_idle_program_gives_its_memory_back() {
    let mut world = World::new(GIB, false);
    assert!((0..3_000_000).all(|id| world.try_prepend(0, id)));
    assert!(resident_old_bytes(GIB) > 32 * MIB);
    world.roots.stack[0] = None;
    if world.collect(Request::Minor).collection == Some(Collection::Minor) && world.is_marking() {
        world.finish_marking();
    }
    assert!(matches!(world.heap.next_chore(), Chore::Wait(_) | Chore::Collect(Request::Idle)));
    assert!(world.collect(Request::Idle).has_begun_marking);
    world.finish_marking();
    let deadline = Instant::now() + Duration::from_secs(60);
    while resident_old_bytes(GIB) > 2 * MIB {
        assert!(Instant::now() < deadline, "the pages stay resident");
        std::thread::yield_now();
    }
    assert_eq!(world.heap.next_chore(), Chore::Rest);
}

#[test]
fn a_class_lives_while_an_instance_does_and_keeps_its_statics() {
    for collect in [World::mark, |world: &mut World| world.collect(Request::Full)] {
        let mut world = World::new(16 * MIB, true);
        let value = world.node(7);
        world.mutator.write(world.unloadable.slot(LEFT), Some(value));
        world.roots.stack[0] = world.try_instance(world.classes.unloadable, 1);
        for _ in 0..4 {
            collect(&mut world);
            assert_eq!(world.roots.unloadable.and_then(|mirror| mirror.slot(LEFT).load()).map(id_of), Some(7));
        }
        world.roots.stack[0] = None;
        assert_eq!((collect(&mut world).used_after, world.roots.unloadable), (0, None));
    }
}
