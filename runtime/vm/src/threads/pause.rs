//! Sleeping and parking, and the interruptible pause that `Object.wait` shares with them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Status, Thread};
use crate::exception::{Exception, Result};

impl Thread {
    /// Stands still until it is interrupted, the time is up, or `is_over` holds after a wake-up.
    pub(super) fn pause(&mut self, timeout: Option<Duration>, is_over: impl Fn() -> bool) {
        let deadline = timeout.and_then(|time| Instant::now().checked_add(time));
        let shared = Arc::clone(&self.shared);
        shared.waited.record(|| {
            while !is_over() && !self.is_interrupted() {
                let remaining = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
                if remaining == Some(Duration::ZERO) {
                    break;
                }
                self.blocking(|| shared.wake_up.park(remaining));
            }
        });
    }

    /// `Thread.sleep`.
    pub fn sleep(&mut self, time: Duration) -> Result<()> {
        if time.is_zero() {
            self.blocking(std::thread::yield_now);
        } else {
            self.set_status(Status::Sleeping);
            self.pause(Some(time), || false);
            self.set_status(Status::Runnable);
        }
        if self.take_interrupt() {
            return Err(self.throw(Exception::InterruptedException, "sleep interrupted"));
        }
        Ok(())
    }

    /// `Unsafe.park`. With no time to wait, it still uses up the permit.
    pub fn park(&mut self, timeout: Option<Duration>) {
        if self.shared.permit.take_permit() || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let shared = Arc::clone(&self.shared);
        self.set_status(if timeout.is_some() { Status::TimedParked } else { Status::Parked });
        self.blocking(|| shared.waited.record(|| shared.permit.park(timeout)));
        self.set_status(Status::Runnable);
    }
}
