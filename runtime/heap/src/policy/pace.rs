//! How far a marking should have come, for it to end before the old space is too large.

/// Sizes in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The old space when marking began, which is also the most that there can be to mark.
    pub start: usize,
    /// The old space when marking should be over at the latest.
    pub end: usize,
    /// How much there probably is to mark.
    pub expected: usize,
}

impl Pace {
    pub fn is_behind(&self, marked: usize, old_used: usize) -> bool {
        let work = if marked < self.expected { self.expected } else { self.start };
        let runway = self.end.saturating_sub(self.start).max(1) as f64;
        // The helpers need a moment to get going, and a last pause to finish.
        let used_up = (old_used.saturating_sub(self.start) as f64 / runway - 0.1) / 0.8;
        used_up > (marked as f64 / work.max(1) as f64).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marking_has_to_keep_step_with_growth() {
        let pace = Pace { start: 1000, end: 2000, expected: 400 };
        assert!(!pace.is_behind(0, 1050) && pace.is_behind(0, 1200));
        assert!(!pace.is_behind(220, 1500) && pace.is_behind(180, 1500));
        assert!(pace.is_behind(450, 1500), "more is alive than was expected");
        assert!(pace.is_behind(1000, 1950));
    }
}
