//! Means with 95% confidence intervals.

use serde::Serialize;

/// Student's t at 97.5%, for 1 to 10 degrees of freedom.
const STUDENT_T: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

#[derive(Clone, Copy, Default, Serialize)]
pub struct Estimate {
    pub mean: f64,
    /// Half the width of the interval.
    pub error: f64,
}

impl Estimate {
    /// Needs two samples or more.
    pub fn of(samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count;
        let variance = samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // Past the table, the first term of t's expansion is within 1.2%.
        let t = STUDENT_T.get(samples.len() - 2).copied().unwrap_or(1.96 + 2.372 / (count - 1.0));
        Self { mean, error: t * (variance / count).sqrt() }
    }

    pub fn relative_error(self) -> f64 {
        self.error / self.mean
    }

    pub fn over(self, divisor: Self) -> Self {
        let mean = self.mean / divisor.mean;
        Self { mean, error: mean * self.relative_error().hypot(divisor.relative_error()) }
    }

    pub fn geometric_mean(factors: &[Self]) -> Self {
        let count = factors.len() as f64;
        let mean = (factors.iter().map(|factor| factor.mean.ln()).sum::<f64>() / count).exp();
        Self { mean, error: mean * factors.iter().map(|factor| factor.relative_error()).fold(0.0, f64::hypot) / count }
    }
}
