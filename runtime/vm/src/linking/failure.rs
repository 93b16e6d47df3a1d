//! Failed resolutions, which every later attempt must repeat (JVMS 5.4.3).

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::exception::{CAUSE, DETAIL_MESSAGE, Exception, Result, Thrown};
use crate::interpreter::Body;
use crate::metadata::Pool;
use crate::objects::Root;
use crate::threads::Thread;

/// Something that resolves once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resolvable {
    Entry(Pool, u16),
    /// An `invokedynamic` instruction, by its bytecode index.
    CallSite(Body, u32),
}

static FAILURES: LazyLock<Mutex<FxHashMap<Resolvable, Root>>> = LazyLock::new(Mutex::default);

/// Runs `resolve` unless it has failed before with a `LinkageError`. Handles that it makes stay alive.
pub fn remembering<T>(thread: &mut Thread, what: Resolvable, resolve: impl FnOnce(&mut Thread) -> Result<T>) -> Result<T> {
    let earlier = FAILURES.lock().get(&what).copied();
    if let Some(error) = earlier {
        return Err(repeat(thread, error));
    }
    resolve(thread).inspect_err(|_| {
        if let Some(error) = thread.peek_exception().filter(|&error| Exception::LinkageError.matches(error)) {
            FAILURES.lock().entry(what).or_insert_with(|| Root::new(thread, error));
        }
    })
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
