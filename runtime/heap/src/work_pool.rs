//! Work that threads pass to each other in packets, and knowing when all of it is done.
//!
//! One counter holds the packets that wait plus the threads at work. A packet that is taken hands its count to the
//! taker, and only a counted thread makes new work out of old, so zero means that nothing is left anywhere.

use std::sync::PoisonError;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sync::{AtomicUsize, Mutex};

/// A shorter stack is not worth the other thread's cache misses.
const MIN_SHARED_STACK: usize = 4;
const MAX_SHARED_PACKET: usize = 1024;

pub(crate) struct WorkPool<T> {
    packets: Mutex<Vec<Vec<T>>>,
    /// The length of `packets`, for those who only look.
    waiting: AtomicUsize,
    outstanding: AtomicUsize,
}

/// While it lasts, the pool is not done.
#[must_use]
pub(crate) struct Shift<'a>(&'a AtomicUsize);

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, AcqRel);
    }
}

impl<T> WorkPool<T> {
    pub fn new() -> Self {
        Self { packets: Mutex::new(Vec::new()), waiting: AtomicUsize::new(0), outstanding: AtomicUsize::new(0) }
    }

    fn with_packets<R>(&self, change: impl FnOnce(&mut Vec<Vec<T>>) -> R) -> R {
        let mut packets = self.packets.lock().unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut packets);
        self.waiting.store(packets.len(), Relaxed);
        result
    }

    /// For a thread whose work comes from elsewhere.
    pub fn begin(&self) -> Shift<'_> {
        self.outstanding.fetch_add(1, AcqRel);
        Shift(&self.outstanding)
    }

    pub fn add(&self, packet: Vec<T>) {
        if !packet.is_empty() {
            self.outstanding.fetch_add(1, AcqRel);
            self.with_packets(|packets| packets.push(packet));
        }
    }

    /// Gives away part of a stack if the pool has run empty: the bottom, where the larger subgraphs wait, if that is cheap.
    #[inline]
    pub fn share(&self, stack: &mut Vec<T>) {
        let length = stack.len();
        if length >= MIN_SHARED_STACK && self.waiting.load(Relaxed) == 0 {
            let part = if length > 2 * MAX_SHARED_PACKET { length - MAX_SHARED_PACKET..length } else { 0..length / 2 };
            self.add(stack.drain(part).collect());
        }
    }

    pub fn take(&self) -> Option<(Vec<T>, Shift<'_>)> {
        if self.waiting.load(Relaxed) == 0 {
            return None;
        }
        self.with_packets(Vec::pop).map(|packet| (packet, Shift(&self.outstanding)))
    }

    /// Once this is true, the caller sees all that the workers did.
    pub fn is_done(&self) -> bool {
        self.outstanding.load(Acquire) == 0
    }

    /// Works until the pool is done or `wait` says to give up, which it is asked whenever there is no packet to take.
    pub fn work_off(&self, mut work: impl FnMut(Vec<T>) -> bool, mut wait: impl FnMut() -> bool) -> bool {
        while !self.is_done() {
            let goes_on = match self.take() {
                Some((packet, _shift)) => work(packet),
                None => wait(),
            };
            if !goes_on {
                break;
            }
        }
        self.is_done()
    }
}
