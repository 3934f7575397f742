//! A number of threads, and the timings made with it.

use std::path::Path;

use harness::{Report, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::floor::Floor;

pub struct Setting {
    /// `None` is the global pool, called from outside as most programs do.
    pool: Option<ThreadPool>,
    pub timings: Timings,
}

pub struct Timings {
    threads: usize,
    report: Report,
    pub floor: Floor,
}

impl Timings {
    pub fn add(&mut self, case: &str, implementation: &str, microseconds: f64) {
        eprintln!("{case}\t{implementation}\t{microseconds:.3}\t{} threads", self.threads);
        self.report.add(case, implementation, microseconds);
    }
}

impl Setting {
    pub fn all_threads() -> Self {
        Self {
            pool: None,
            timings: Timings {
                threads: rayon::current_num_threads(),
                report: Report::default(),
                floor: Floor::default(),
            },
        }
    }

    pub fn one_thread() -> Result<Self> {
        let pool = Some(ThreadPoolBuilder::new().num_threads(1).build()?);
        Ok(Self { pool, timings: Timings { threads: 1, report: Report::default(), floor: Floor::default() } })
    }

    pub fn run<R: Send>(&mut self, work: impl FnOnce(&mut Timings) -> R + Send) -> R {
        let Self { pool, timings } = self;
        match pool {
            Some(pool) => pool.install(|| work(timings)),
            None => work(timings),
        }
    }

    pub fn finish(&self, tsv: Option<&Path>) -> Result<()> {
        println!("\nThreads: {}", self.timings.threads);
        self.timings.report.finish(tsv)
    }
}
