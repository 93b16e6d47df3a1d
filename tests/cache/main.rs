//! The cache: that it is used, and that whatever changes or breaks, a program runs as it does on HotSpot.

mod changes;
#[path = "../common/mod.rs"]
mod common;
mod crashes;
mod layout;
mod shop;
mod storage;
