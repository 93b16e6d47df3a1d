//! Soft, weak, final and phantom references, and weak slots.

use rjvm_heap::ReferenceKind::{Final, Phantom, Soft, Weak};
use rjvm_heap::layout::MIB;
use rjvm_heap::{Collection, Outcome, ReferenceKind, Request};

use crate::world::{LEFT, NEXT, REFERENT, World, id_of};

const TARGET: usize = 0;
const TARGET_ID: u32 = 99;

/// A node in root 0, and references to it in the roots from 1 up, whose ids are their roots' indices.
fn world_with(kinds: &[ReferenceKind]) -> World {
    let mut world = World::new(16 * MIB, true);
    world.roots.stack[TARGET] = Some(world.node(TARGET_ID));
    for (index, &kind) in (1..).zip(kinds) {
        world.roots.stack[index] = Some(world.reference(kind, index as u32, TARGET));
    }
    world
}

fn referent_id(world: &World, reference: usize) -> Option<u32> {
    world.root(reference).slot(REFERENT).load().map(id_of)
}

#[test]
fn references_follow_a_strongly_held_referent() {
    let mut world = world_with(&[Soft, Weak, Final, Phantom]);
    for request in [Request::Minor; 6].into_iter().chain([Request::Full]) {
        world.collect(request);
        assert!((1..=4).all(|index| world.root(index).slot(REFERENT).load() == world.roots.stack[TARGET]));
        assert!(!world.heap.has_pending_references());
    }
}

#[test]
fn either_collection_clears_weak_and_phantom_references() {
    for request in [Request::Minor, Request::Full] {
        let mut world = world_with(&[Weak, Phantom, Weak]);
        world.roots.stack[TARGET] = None;
        world.roots.stack[3] = None;
        world.collect(request);
        assert_eq!([referent_id(&world, 1), referent_id(&world, 2)], [None, None]);
        assert!(world.heap.has_pending_references());
        assert_eq!(world.take_pending(), [1, 2], "an unreachable reference is not reported");
        world.collect(request);
        assert!(!world.heap.has_pending_references());
    }
}

#[test]
fn the_pending_list_is_a_root_and_accumulates() {
    let mut world = world_with(&[]);
    for id in 1..=20 {
        world.roots.stack[TARGET] = Some(world.node(TARGET_ID));
        world.roots.stack[1] = Some(world.reference(Weak, id, TARGET));
        (0..id % 6).for_each(|_| _ = world.collect(Request::Minor));
        world.roots.stack[TARGET] = None;
        world.collect(if id % 6 == 5 { Request::Full } else { Request::Minor });
    }
    assert_eq!(world.take_pending(), Vec::from_iter(1..=20));
}

#[test]
fn a_promoted_reference_keeps_track_of_a_younger_referent() {
    let mut world = world_with(&[Weak]);
    for _ in 0..8 {
        world.roots.stack[TARGET] = Some(world.node(TARGET_ID));
        world.mutator.write(world.root(1).slot(REFERENT), world.roots.stack[TARGET]);
        world.collect(Request::Minor);
        assert_eq!(world.root(1).slot(REFERENT).load(), world.roots.stack[TARGET]);
    }
    assert!(!world.root(1).is_young());
}

#[test]
fn finalisation_comes_between_weak_and_phantom() {
    settles_in_order(|world| world.collect(Request::Full));
    settles_in_order(World::mark);
}

fn settles_in_order(collect: fn(&mut World) -> Outcome) {
    let mut world = world_with(&[Weak, Final, Phantom, Final]);
    let child = world.node(7);
    world.mutator.write(world.root(TARGET).slot(LEFT), Some(child));
    world.mutator.write(world.root(4).slot(REFERENT), Some(child));
    world.collect(Request::Full);
    world.mutator.write(world.roots.weak(0), world.roots.stack[TARGET].take());

    collect(&mut world);
    assert_eq!(world.take_pending(), [1, 2, 4]);
    assert_eq!([1, 2, 3, 4].map(|index| referent_id(&world, index)), [None, Some(TARGET_ID), Some(TARGET_ID), Some(7)]);
    assert_eq!(world.root(2).slot(NEXT).load(), Some(world.root(2)));
    assert_eq!(world.roots.weak(0).load().map(id_of), Some(TARGET_ID));

    collect(&mut world);
    assert_eq!(world.take_pending(), [], "an object is finalised once, and stays until it has been");

    world.root(2).slot(REFERENT).store(None);
    collect(&mut world);
    assert_eq!(world.take_pending(), [3]);
    assert_eq!(world.roots.weak(0).load(), None);
}

#[test]
fn soft_references_give_way_only_when_memory_is_short() {
    let mut world = world_with(&[Soft, Weak]);
    let cached = world.try_array(world.classes.bytes, 10 * MIB);
    world.mutator.write(world.root(TARGET).slot(LEFT), cached);
    world.roots.stack[TARGET] = None;
    for request in [Request::Minor, Request::Full] {
        world.collect(request);
        assert_eq!([referent_id(&world, 1), referent_id(&world, 2)], [Some(TARGET_ID); 2]);
    }
    let outcome = world.collect(Request::Allocate(10 * MIB));
    assert!(outcome.allocation.is_some());
    assert_eq!(outcome.collection, Some(Collection::FullClearingSoft));
    assert_eq!([referent_id(&world, 1), referent_id(&world, 2)], [None; 2]);
    assert_eq!(world.take_pending(), [1, 2]);
}

#[test]
fn weak_slots_are_strong_until_a_full_collection() {
    let mut world = world_with(&[]);
    let doomed = world.node(1);
    world.mutator.write(world.roots.weak(0), Some(doomed));
    world.mutator.write(world.roots.weak(1), world.roots.stack[TARGET]);
    world.collect(Request::Minor);
    assert_eq!(world.roots.weak(0).load().map(id_of), Some(1));
    world.collect(Request::Full);
    assert_eq!([0, 1].map(|index| world.roots.weak(index).load()), [None, world.roots.stack[TARGET]]);
}

#[test]
fn objects_in_metadata_never_die() {
    let mut world = world_with(&[Weak]);
    world.mutator.write(world.root(1).slot(REFERENT), Some(world.mirror));
    world.mutator.write(world.roots.weak(0), Some(world.mirror));
    for request in [Request::Minor, Request::Full] {
        world.collect(request);
        assert_eq!([world.root(1).slot(REFERENT).load(), world.roots.weak(0).load()], [Some(world.mirror); 2]);
    }
}

#[test]
fn a_multitude_is_cleared_beside_the_program_as_if_at_once() {
    const COUNT: u32 = 20_000;
    for (kind, is_interrupted) in [(Weak, false), (Weak, true), (Phantom, false), (Final, false)] {
        let mut world = world_with(&[]);
        world.roots.stack[1] = world.try_array(world.classes.objects, COUNT as usize);
        for id in 0..COUNT {
            let reference = world.reference(kind, id, TARGET);
            world.mutator.write(world.root(1).element_slot(id as usize), Some(reference));
        }
        world.collect(Request::Full);
        world.roots.stack[TARGET] = None;
        world.begin_marking();
        world.wait_until_dry();
        while !world.mutator.is_clearing_references && !world.heap.has_pending_references() {
            if world.collect(Request::Minor).collection != Some(Collection::Minor) {
                break;
            }
        }
        let mut references = (0..COUNT as usize).filter_map(|index| world.root(1).element_slot(index).load());
        if kind == Weak && world.mutator.is_clearing_references {
            assert!(references.all(|reference| world.mutator.referent(reference, reference.slot(REFERENT)).is_none()));
        }
        if is_interrupted {
            world.collect(Request::Full);
        } else if world.is_marking() {
            world.finish_marking();
        }
        assert_eq!(world.take_pending(), Vec::from_iter(0..COUNT), "{kind:?}");
    }
}
