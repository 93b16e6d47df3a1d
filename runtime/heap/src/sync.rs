//! What the lock-free protocols are built from. `tests/models` compiles the same files over `loom`'s versions.

pub(crate) use std::sync::Mutex;
pub(crate) use std::sync::atomic::{AtomicU64, AtomicUsize};
