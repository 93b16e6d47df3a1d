//! Classes that are unloaded together: those of a loader, or a hidden class that its loader does not hold, with their
//! array classes. A later version of a redefined class is a cohort without classes. Whatever has none is permanent.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rjvm_heap::{ObjectRef, Slot};

use super::{Keeper, Role};
use crate::metadata::{Arena, Class, ClassData, CountedLease, Meta, Pool, PoolData, Symbol};
use crate::objects::{Handle, Root, RootTable, Strength, mirror};
use crate::stack::JavaFrame;
use crate::statistics::Count;
use crate::threads::Thread;
use crate::vm;

/// Those that are not condemned.
static ALL: Mutex<Vec<Cohort>> = Mutex::new(Vec::new());

static DEFINED: Count = Count::zero();
static UNLOADED: Count = Count::zero();
static MARKINGS_ENDED: Count = Count::zero();

pub type Cohort = Meta<CohortData>;

/// It lies in its own arena.
#[repr(C)]
pub struct CohortData {
    pub(crate) keeper: Keeper,
    pub(crate) arena: Arena,
    is_dead: AtomicBool,
    /// The number, from 1, of the last marking that reached it only through code.
    pinned_in: AtomicU64,
    holdings: Mutex<Holdings>,
}

#[derive(Default)]
struct Holdings {
    classes: Vec<Class>,
    /// The class of which it is a later version.
    revised: Option<Class>,
    /// A dependence on another cohort is a root that holds its keeper.
    roots: RootTable,
    symbols: Vec<CountedLease>,
}

/// How many classes from class files have joined a cohort so far.
pub fn classes_defined() -> u64 {
    DEFINED.get()
}

pub fn classes_unloaded() -> u64 {
    UNLOADED.get()
}

impl Cohort {
    /// It lives for the thread's current scope at least. `None` under `-Xnoclassgc`.
    pub(crate) fn create(thread: &mut Thread) -> Option<Cohort> {
        let arena = vm().options.unloads_classes.then(Arena::temporary)?;
        let vacancy = arena.vacancy(0);
        let keeper = Keeper::new(vacancy.address(), Role::Cohort);
        let cohort = vacancy.fill(CohortData {
            keeper,
            arena,
            is_dead: false.into(),
            pinned_in: 0.into(),
            holdings: Mutex::default(),
        });
        ALL.lock().push(cohort);
        cohort.handle(thread);
        Some(cohort)
    }

    pub(crate) fn create_for_version(thread: &mut Thread, class: Class) -> Option<Cohort> {
        let cohort = Cohort::create(thread)?;
        cohort.holdings.lock().revised = Some(class);
        Cohort::depend(thread, Some(cohort), class.cohort());
        Some(cohort)
    }

    /// One of the classes that it keeps loaded.
    pub(super) fn representative(self) -> Option<Class> {
        let holdings = self.holdings.lock();
        holdings.classes.first().copied().or(holdings.revised)
    }

    pub(crate) fn all() -> Vec<Cohort> {
        ALL.lock().clone()
    }

    pub(super) fn total_size() -> usize {
        ALL.lock().iter().map(|cohort| cohort.arena.size()).sum()
    }

    /// Of its keeper.
    pub(crate) fn handle(self, thread: &mut Thread) -> Handle {
        thread.handle(self.keeper.object())
    }

    /// It is condemned, and its memory is yet to be freed.
    pub(crate) fn is_dead(self) -> bool {
        self.is_dead.load(Relaxed)
    }

    pub(crate) fn note_pinned(self) {
        self.pinned_in.store(MARKINGS_ENDED.get() + 1, Relaxed);
    }

    /// The next marking is likely to condemn it, so the code of `user` should not mention it, unless that is its own.
    pub(crate) fn is_doomed_for(self, user: Class) -> bool {
        self.pinned_in.load(Relaxed) >= MARKINGS_ENDED.get().max(1) && user.cohort() != Some(self)
    }

    pub(crate) fn classes(self) -> Vec<Class> {
        self.holdings.lock().classes.clone()
    }

    /// The class's mirror is complete.
    pub(crate) fn admit(self, thread: &mut Thread, class: Class) {
        self.holdings.lock().classes.push(class);
        thread.mutator.keep_alive(class.mirror_ref());
        DEFINED.add((!class.is_array()).into());
    }

    /// Makes `needed` live as long as `user`.
    pub(crate) fn depend(thread: &mut Thread, user: Option<Cohort>, needed: Option<Cohort>) {
        if let Some(needed) = needed.filter(|_| user != needed) {
            thread.scope(|thread| {
                let keeper = needed.handle(thread);
                Root::held_by(thread, user, keeper);
            });
        }
    }

    /// What marking goes on to from its keeper.
    pub(crate) fn for_each_kept(self, visit: &mut dyn FnMut(Slot)) {
        let holdings = self.holdings.lock();
        holdings.roots.for_each_slot(&mut *visit);
        holdings.classes.iter().for_each(|class| visit(Slot::from_ptr(class.mirror().cell())));
    }

    /// The slots in its arena that can refer to the heap.
    pub(crate) fn for_each_slot(self, mut visit: impl FnMut(Slot)) {
        let holdings = self.holdings.lock();
        holdings.roots.for_each_slot(&mut visit);
        holdings.classes.iter().for_each(|&class| mirror::for_each_slot(class, &mut visit));
    }

    pub(super) fn condemn(is_live: &dyn Fn(ObjectRef) -> bool) -> Vec<Cohort> {
        let is_dead = |cohort: &mut Cohort| !is_live(ObjectRef::from_address(cohort.address()));
        let dead: Vec<Cohort> = ALL.lock().extract_if(.., is_dead).collect();
        MARKINGS_ENDED.add(1);
        for cohort in &dead {
            cohort.is_dead.store(true, Relaxed);
            // A minor collection would follow those that it remembers.
            cohort.for_each_slot(|slot| slot.store(None));
            UNLOADED.add(cohort.holdings.lock().classes.iter().filter(|class| !class.is_array()).count() as u64);
        }
        dead
    }

    /// # Safety
    /// Nothing in their arenas is used again.
    pub(super) unsafe fn free(cohorts: &[Cohort]) {
        // SAFETY: by the caller's word. Each is moved out of its arena first.
        unsafe { Arena::free(cohorts.iter().map(|cohort| std::ptr::read(cohort.data()).arena)) }
    }
}

impl Root {
    /// A root that lives as long as the cohort, and keeps its object alive only so long.
    pub(crate) fn held_by(thread: &mut Thread, holder: Option<Cohort>, object: impl Into<Option<Handle>>) -> Root {
        let Some(cohort) = holder else { return Root::new(thread, object) };
        let root = cohort.holdings.lock().roots.take(&cohort.arena);
        root.set(thread, object);
        root
    }

    /// As [`Root::release`].
    pub(crate) fn release_from(self, holder: Option<Cohort>) {
        match holder {
            Some(cohort) => cohort.holdings.lock().roots.give_back(self),
            None => self.release(Strength::Strong),
        }
    }
}

impl Symbol {
    /// A symbol that lives at least as long as the cohort.
    #[inline]
    pub fn held_by(holder: Option<Cohort>, text: impl AsRef<[u8]>) -> Symbol {
        let Some(cohort) = holder else { return Symbol::new(text) };
        let lease = Symbol::lease(text);
        let symbol = *lease;
        if let Some(lease) = lease.into_counted() {
            cohort.holdings.lock().symbols.push(lease);
        }
        symbol
    }
}

impl ClassData {
    #[inline]
    pub fn cohort(&self) -> Option<Cohort> {
        // SAFETY: a class's keeper is that of its cohort, and so has the cohort's address.
        self.shape.keeper.map(|keeper| unsafe { Cohort::from_valid_id(keeper.address() as u32) })
    }

    #[inline]
    pub(crate) fn keeper(&self) -> Option<&'static Keeper> {
        self.cohort().map(|cohort| &cohort.data().keeper)
    }

    /// For what lives as long as the class.
    #[inline]
    pub fn arena(&self) -> &'static Arena {
        self.cohort().map_or(&self.loader.data().arena_if_permanent, |cohort| &cohort.data().arena)
    }

    /// Only a weak reference, such as a profile's, can lead to such a class, and only until the next safepoint.
    #[inline]
    pub(crate) fn is_unloaded(&self) -> bool {
        self.cohort().is_some_and(Cohort::is_dead)
    }

    /// Whether it could be unloaded before `other`, as far as that shows at a glance.
    #[inline]
    pub(crate) fn may_die_before(&self, other: &ClassData) -> bool {
        self.shape.keeper.is_some() && self.shape.keeper != other.shape.keeper
    }
}

impl PoolData {
    /// That with which it is freed, together with its bodies and what they have linked.
    #[inline]
    pub(crate) fn cohort(&self) -> Option<Cohort> {
        self.revision.map_or_else(|| self.class.cohort(), |revision| revision.cohort)
    }

    #[inline]
    pub(crate) fn keeper(&self) -> Option<&'static Keeper> {
        self.cohort().map(|cohort| &cohort.data().keeper)
    }

    /// For what lives as long as this version.
    #[inline]
    pub(crate) fn arena(&self) -> &'static Arena {
        self.class.loader.arena_for(self.cohort())
    }

    /// An object that keeps this version and its class from being freed.
    pub fn anchor(&self, thread: &mut Thread) -> Handle {
        let own = self.revision.and_then(|revision| revision.cohort);
        own.map_or_else(|| self.class.mirror(), |cohort| cohort.handle(thread))
    }
}

impl Thread {
    /// The class's current version, which stays for the current scope even if an agent replaces it.
    pub fn version_of(&mut self, class: Class) -> Option<Pool> {
        class.pool().inspect(|pool| _ = pool.anchor(self))
    }

    /// Keeps the class loaded for the current scope.
    pub fn hold(&mut self, class: Class) {
        class.cohort().inspect(|cohort| _ = cohort.handle(self));
    }

    /// For the frames of another thread, which may leave them at any time.
    pub fn hold_classes_of(&mut self, frames: &[JavaFrame]) {
        frames.iter().for_each(|frame| _ = frame.body.pool.cohort().map(|cohort| cohort.handle(self)));
    }
}
