//! The memory of a class's later versions.
//!
//! Each is a cohort, with its class file, its bodies and what they have linked. The class holds the versions that its
//! methods use. Any other goes with the last frame or stack trace that has one of its bodies.

use std::sync::atomic::AtomicU32;

use parking_lot::Mutex;
use rjvm_classfile::{ClassFile, Member};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::metadata::{Class, Method, Pool, PoolData, Revision};
use crate::objects::Root;
use crate::statistics::Count;
use crate::threads::Thread;
use crate::unloading::{Cohort, Dead};

/// The roots by which each class holds its versions.
static HELD: Mutex<FxHashMap<Class, Vec<Root>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

static MADE: Count = Count::zero();

pub(crate) fn versions_made() -> u64 {
    MADE.get()
}

/// `methods` are those of `file`, in the class's order. The version lives for the thread's current scope at least.
pub(super) fn create(thread: &mut Thread, current: Pool, file: &ClassFile<'_>, methods: &[Member]) -> Pool {
    MADE.add(1);
    let (class, cohort) = (current.class, Cohort::create_for_version(thread, current.class));
    let arena = class.loader.arena_for(cohort);
    let offsets = |members: &[Member]| arena.collect(members.iter().map(|member| member.attributes_offset));
    let (bytes, digest) = (arena.keep_class_file(file.bytes), crate::cache::digest_of(file.bytes));
    let cells = arena.collect((0..file.pool().len()).map(|_| AtomicU32::new(0)));
    let revision = arena.add(Revision {
        first: current.first(),
        cohort,
        fields: offsets(&file.fields),
        methods: offsets(methods),
    });
    arena.add(PoolData::new(arena, class, file, bytes, digest, cells, Some(revision)))
}

/// The class has a new version. A method that it left unchanged still has its body from an older one.
pub(super) fn keep_those_in_use(thread: &mut Thread, class: Class) {
    let bodies = class.methods.ids().filter_map(Method::existing_body);
    let in_use: FxHashSet<Pool> = bodies.map(|body| body.pool).chain(class.pool()).collect();
    let hold = |version: Pool| {
        let anchor = version.anchor(thread);
        Root::held_by(thread, class.cohort(), anchor)
    };
    let roots = in_use.into_iter().map(hold).collect();
    let old = HELD.lock().insert(class, roots);
    old.into_iter().flatten().for_each(|root| root.release_from(class.cohort()));
}

pub(super) fn forget(dead: &Dead) {
    HELD.lock().retain(|&class, _| !dead.has(class));
}
