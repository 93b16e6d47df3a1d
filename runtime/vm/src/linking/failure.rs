//! Failed resolutions, which every later attempt must repeat (JVMS 5.4.3).

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::exception::{CAUSE, DETAIL_MESSAGE, Exception, Result, Thrown};
use crate::interpreter::Body;
use crate::metadata::Pool;
use crate::objects::Root;
use crate::threads::Thread;
use crate::unloading::Dead;

/// Something that resolves once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resolvable {
    Entry(Pool, u16),
    /// An `invokedynamic` instruction, by its bytecode index.
    CallSite(Body, u32),
}

impl Resolvable {
    pub(super) fn pool(self) -> Pool {
        match self {
            Self::Entry(pool, _) => pool,
            Self::CallSite(body, _) => body.pool,
        }
    }
}

/// Held to record a success as well.
static FAILURES: LazyLock<Mutex<FxHashMap<Resolvable, Root>>> = LazyLock::new(Mutex::default);

/// Runs `compute` unless it has failed before with a `LinkageError`, and hands its result to `publish`.
///
/// Of several attempts at once, the first to end decides for all: `existing` says whether one has succeeded.
pub(super) fn resolve_once<Fresh, T>(
    thread: &mut Thread,
    what: Resolvable,
    existing: impl Fn() -> Option<T>,
    compute: impl FnOnce(&mut Thread) -> Result<Fresh>,
    publish: impl FnOnce(&mut Thread, Fresh) -> T,
) -> Result<T> {
    if let Some(resolved) = existing() {
        return Ok(resolved);
    }
    let earlier = FAILURES.lock().get(&what).copied();
    if let Some(error) = earlier {
        return Err(repeat(thread, error));
    }
    thread.scope(|thread| {
        let outcome = compute(thread);
        let error = thread.peek_exception().filter(|&error| Exception::LinkageError.matches(error));
        let mut failures = FAILURES.lock();
        match (outcome, failures.get(&what).copied()) {
            (_, Some(first)) => {
                drop(failures);
                Err(repeat(thread, first))
            }
            (Ok(fresh), None) => Ok(publish(thread, fresh)),
            (Err(thrown), None) => match (error, existing()) {
                (Some(_), Some(resolved)) => {
                    thread.catch(thrown);
                    Ok(resolved)
                }
                (error, _) => {
                    failures.extend(error.map(|error| (what, Root::held_by(thread, what.pool().cohort(), error))));
                    Err(thrown)
                }
            },
        }
    })
}

/// Publishes a result that was found without any attempt that could fail.
pub(super) fn unless_failed<T>(what: Resolvable, publish: impl FnOnce() -> T) -> Option<T> {
    let failures = FAILURES.lock();
    (!failures.contains_key(&what)).then(publish)
}

/// A new error of the same class, message and cause, with the stack trace of this attempt.
fn repeat(thread: &mut Thread, first: Root) -> Thrown {
    thread.throw_made(|thread| {
        let first = first.get(thread).expect("a strong root");
        let message = first.get_object(thread, DETAIL_MESSAGE.get());
        let again = thread.new_throwable(first.class(), message)?;
        if let Some(cause) = first.get_object(thread, CAUSE.get()).filter(|cause| !cause.is_same(first)) {
            again.set_object(thread, CAUSE.get(), cause);
        }
        Ok(again)
    })
}

pub(super) fn forget(dead: &Dead) {
    FAILURES.lock().retain(|what, _| !dead.has(what.pool()));
}
