//! The compiler's work when the VM ends: what is still waiting goes to the cache, as code or as a note for the next run.

use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::Instant;

use super::queue::{self, Ending};
use super::{policy, reuse};
use crate::vm;

/// Unless the cache is being filled, exit waits only for methods that the interpreter has run this much.
const URGENT_HEAT: u32 = 1000;

const BAR_WIDTH: usize = 30;

/// The calling thread is safe, or not attached. `deadline` does not hold for `--cache-fill`.
pub(crate) fn finish(deadline: Instant) {
    if !reuse::is_saving() {
        return;
    }
    let is_filling = vm().options.cache.fill;
    let (done, wait) = mpsc::channel();
    let least_heat = if is_filling { 0 } else { URGENT_HEAT };
    if queue::end(Ending { least_heat, done }) {
        match is_filling {
            true => _ = wait.recv(),
            false => _ = wait.recv_timeout(deadline.saturating_duration_since(Instant::now())),
        }
    }
    queue::neglected().into_iter().for_each(|body| reuse::note_neglected(body, policy::interpreted_heat(body)));
    reuse::save_profiles();
}

/// Under `--cache-fill`. A terminal gets a bar that grows, and a log only the finished one.
pub(super) fn show_progress(done: usize, left: usize) {
    let is_terminal = io::stderr().is_terminal();
    if vm().options.cache.fill && (is_terminal || left == 0) {
        let bar = "=".repeat((BAR_WIDTH * done).checked_div(done + left).unwrap_or(BAR_WIDTH));
        let (start, end) = (if is_terminal { "\r" } else { "" }, if left == 0 { "\n" } else { "" });
        eprint!("{start}rjvm-jit: filling the cache [{bar:<BAR_WIDTH$}] {done}/{} methods{end}", done + left);
    }
}
