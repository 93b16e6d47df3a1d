//! The decisions: how large the spaces are, when marking is due, and how many threads work. One mechanism serves every
//! [`Aim`], which only changes these numbers.

mod nursery;
mod old;
mod pace;

use std::time::Duration;

use crate::layout::OBJECT_ALIGNMENT;
pub(crate) use nursery::{MAX_EDEN_SIZE, MAX_SURVIVOR_SIZE, Minor, NurseryPolicy};
pub(crate) use old::{Marked, OldPolicy};
pub(crate) use pace::Pace;

/// What the collector favours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aim {
    #[default]
    Balance,
    /// The old space is marked and compacted in one pause.
    NoHelperThreads,
    Throughput,
    ShortPauses,
}

impl Aim {
    /// A low goal for pauses is another way to ask for short ones.
    pub fn with_goal(self, pause: Option<Duration>) -> Aim {
        let is_short = |pause| pause <= Duration::from_millis(10);
        if self == Aim::Balance && pause.is_some_and(is_short) { Aim::ShortPauses } else { self }
    }
}

/// What the process may use. Finding out takes a while, so a small heap never asks.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub processors: fn() -> usize,
    pub memory: fn() -> usize,
}

/// More threads than this gain little in a pause.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Goals {
    pub aim: Aim,
    /// No pause should be longer.
    pub pause: Option<Duration>,
    /// Copying may take this long instead, where that makes collections much rarer.
    pub rare_pause: Duration,
    host: Host,
}

impl Goals {
    pub fn new(aim: Aim, pause: Option<Duration>, host: Host) -> Self {
        let usual_pause = match aim {
            Aim::Balance => Some(Duration::from_millis(20)),
            Aim::ShortPauses => Some(Duration::from_millis(5)),
            Aim::NoHelperThreads | Aim::Throughput => None,
        };
        let rare_pause =
            if aim == Aim::Balance && pause.is_none() { Duration::from_millis(60) } else { Duration::ZERO };
        Self { aim, rare_pause, pause: pause.or(usual_pause), host }
    }

    pub fn has_threads(self) -> bool {
        self.aim != Aim::NoHelperThreads
    }

    /// While more of the pages for the next pause are missing, the program waits in small steps, so that the pause need not.
    pub fn tolerated_fresh_pages(self) -> usize {
        match self.aim {
            Aim::ShortPauses => 0,
            Aim::Balance => 4,
            Aim::NoHelperThreads | Aim::Throughput => usize::MAX,
        }
    }

    /// How many threads may join the one that has stopped the world.
    pub fn helpers(self) -> usize {
        if self.has_threads() { (self.host.processors)().clamp(1, MAX_THREADS) - 1 } else { 0 }
    }

    /// How many threads mark while the program runs.
    pub fn markers(self) -> usize {
        (self.helpers() + 1).div_ceil(4)
    }

    /// How long a pause may mark in the hope of finishing.
    pub fn finishing_time(self) -> Duration {
        self.pause.map_or(Duration::from_millis(20), |pause| pause / 5)
    }
}

/// The time that a collection took, and the time between the last one of its kind and its start.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub pause: Duration,
    pub interval: Duration,
}

impl Cost {
    fn share(self) -> f64 {
        self.pause.as_secs_f64() / (self.pause + self.interval).as_secs_f64().max(f64::MIN_POSITIVE)
    }
}

fn align_down(size: usize) -> usize {
    size & !(OBJECT_ALIGNMENT - 1)
}

#[cfg(test)]
const TEST_HOST: Host = Host { processors: || 2, memory: || 16 << 30 };

#[cfg(test)]
fn cost_of(percent: u64) -> Cost {
    Cost { pause: Duration::from_micros(10 * percent), interval: Duration::from_micros(10 * (100 - percent)) }
}
