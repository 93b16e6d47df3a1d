//! A permit that one thread waits for and any thread gives.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

const PARKED: i32 = -1;
const EMPTY: i32 = 0;
const GIVEN: i32 = 1;

#[derive(Default)]
pub(super) struct Parker(AtomicI32);

impl Parker {
    /// Takes the permit if it is there.
    pub(super) fn take_permit(&self) -> bool {
        self.0.swap(EMPTY, SeqCst) == GIVEN
    }

    /// Waits for the permit and takes it. It may return early for no reason.
    pub(super) fn park(&self, timeout: Option<Duration>) {
        if self.0.fetch_sub(1, SeqCst) == GIVEN {
            return;
        }
        futex(&self.0, libc::FUTEX_WAIT, PARKED, timeout);
        self.take_permit();
    }

    pub(super) fn unpark(&self) {
        if self.0.swap(GIVEN, SeqCst) == PARKED {
            futex(&self.0, libc::FUTEX_WAKE, 1, None);
        }
    }
}

pub(super) fn futex(word: &AtomicI32, operation: i32, value: i32, timeout: Option<Duration>) {
    let timeout = timeout.map(|time| libc::timespec {
        tv_sec: time.as_secs().min(i32::MAX as u64) as i64,
        tv_nsec: time.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the word and the timeout outlive the call.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permits_do_not_add_up() {
        let parker = Parker::default();
        parker.unpark();
        parker.unpark();
        parker.park(None);
        assert!(!parker.take_permit());
    }

    #[test]
    fn a_timeout_leaves_the_parker_usable() {
        let parker = Parker::default();
        parker.park(Some(Duration::from_micros(10)));
        std::thread::scope(|scope| {
            scope.spawn(|| parker.unpark());
            parker.park(None);
        });
        parker.unpark();
        assert!(parker.take_permit());
    }
}
