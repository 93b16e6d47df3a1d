//! Compiled code when methods get new bodies. Its tables name methods, so the old bodies are kept here for its frames.

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rjvm_jit_compiler::Intrinsic;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::code::Code;
use super::{invalidation, policy};
use crate::interpreter::Body;
use crate::metadata::{Class, Method};
use crate::threads::Thread;

/// Only threads in the safe state wait for it, so it may be held across a safepoint.
static VERSIONS: RwLock<()> = RwLock::new(());
/// The bodies that invalid code was compiled from, where they are no longer their methods'.
static OLD_BODIES: Mutex<FxHashMap<(Code, Method), Body>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// No method gets a new body while the guard lives. The caller is in the safe state.
pub(super) fn keep() -> RwLockReadGuard<'static, ()> {
    VERSIONS.read()
}

/// Runs `change` between compilations, each of which must see one version of every method.
pub(crate) fn without_compiler(thread: &mut Thread, change: impl FnOnce(&mut Thread)) {
    let _guard = thread.blocking(|| VERSIONS.write());
    change(thread);
}

/// Invalidates all code that contains these methods, which are about to lose their bodies. The world is stopped.
pub(crate) fn drop_code_of(methods: &FxHashSet<Method>, gets_new_version: impl Fn(Class) -> bool) {
    // No record is kept of where the VM's own code stands in for a method.
    let drops_all = methods.iter().any(|&method| has_stand_in(method));
    let mut old_bodies = OLD_BODIES.lock();
    for code in Code::all() {
        let mut is_outdated = drops_all;
        for method in code.methods().filter(|method| gets_new_version(method.class)) {
            // Code from the cache may contain a method without a body, which must come from the version that it keeps.
            let body = method.body();
            if methods.contains(&method) {
                old_bodies.entry((code, method)).or_insert(body);
                is_outdated = true;
            }
        }
        if is_outdated {
            invalidation::invalidate_now(code, format_args!("a method in it was redefined"));
        }
    }
    methods.iter().filter_map(|method| method.existing_body()).for_each(policy::note_declined);
}

pub(super) fn forget() {
    OLD_BODIES.lock().retain(|(code, _), _| !code.is_condemned());
}

pub(super) fn intrinsic(method: Method) -> Option<Intrinsic> {
    let is_the_jdks = method.class.loader.is_boot() && !method.is_rewritten();
    is_the_jdks.then(|| Intrinsic::find(&method.class.name, &method.name, &method.descriptor))?
}

fn has_stand_in(method: Method) -> bool {
    let may_box = method.class.package.is("java/lang") && method.name.is("valueOf") && !method.is_rewritten();
    method.leaf().is_some() || intrinsic(method).is_some() || may_box
}

impl Code {
    /// The version of `method` that this code was compiled from.
    #[inline]
    pub(super) fn body_of(self, method: Method) -> Body {
        let old = || OLD_BODIES.lock().get(&(self, method)).copied();
        self.is_invalid().then(old).flatten().unwrap_or_else(|| method.body())
    }
}
