//! The least of as many timings as fit in a budget.

use std::hint::black_box;
use std::time::{Duration, Instant};

use harness::Case;

#[derive(Clone, Copy)]
pub struct Timer {
    pub budget: Duration,
    /// A call that takes longer is timed once. Any other is timed at least twice.
    pub slow: Duration,
}

impl Timer {
    pub fn new(quick: bool) -> Self {
        Self { budget: Duration::from_millis(if quick { 20 } else { 100 }), slow: Duration::from_millis(250) }
    }

    /// The first call to fill a large output can wait a second for pages that the system has never used, so it is never
    /// the only one.
    pub fn for_case(self, case: &Case) -> Self {
        Self { slow: if case.output_bytes() < 64 << 20 { self.slow } else { Duration::MAX }, ..self }
    }

    /// The microseconds of the fastest call, and the result of the last. Dropping a result is timed too.
    pub fn time<R>(self, mut call: impl FnMut() -> R) -> (f64, R) {
        let start = Instant::now();
        let mut result = call();
        let mut least = start.elapsed();
        if least > self.slow {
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
