//! The least of as many timings as fit in a budget.

use std::hint::black_box;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Timer {
    pub budget: Duration,
}

impl Timer {
    /// A call that takes longer is timed once. Any other is timed at least twice.
    pub const SLOW: Duration = Duration::from_millis(250);

    pub fn new(quick: bool) -> Self {
        Self { budget: Duration::from_millis(if quick { 20 } else { 100 }) }
    }

    /// The microseconds of the fastest call, and the result of the last. Dropping a result is timed too.
    pub fn time<R>(self, mut call: impl FnMut() -> R) -> (f64, R) {
        let start = Instant::now();
        let mut result = call();
        let mut least = start.elapsed();
        if least > Self::SLOW {
            return (least.as_secs_f64() * 1e6, result);
        }
        // Calls that the clock can't resolve are timed in batches.
        let batch = if least < Duration::from_micros(5) { 1000 } else { 1 };
        least *= batch;
        loop {
            let before = Instant::now();
            for _ in 0..batch {
                drop(result);
                result = black_box(call());
            }
            least = least.min(before.elapsed());
            if start.elapsed() > self.budget {
                return (least.as_secs_f64() * 1e6 / f64::from(batch), result);
            }
        }
    }
}
