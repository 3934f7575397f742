//! The floor: read the input and write the output's bytes, in the fastest of several ways.
//!
//! No one way is the fastest on every processor and at every size. So for each size the floor starts from the way
//! of our kernels, and varies one choice at a time. Each case is then timed both in the way that won and in ours.

mod reader;
mod team;

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use argreduce::Backend;
use fearless_simd::Level;

use crate::Input;
use crate::timing::Timer;
use reader::Reader;

#[derive(Clone, Copy, Debug)]
struct Way {
    reader: Reader,
    /// The most bytes of the input in a job.
    job: usize,
    sharing: Sharing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sharing {
    /// The caller does every job.
    Alone,
    /// Each thread has the same jobs at every call, so they may still be in its cache.
    Fixed,
    /// Each thread claims the next job, so none waits for a slow one.
    Claimed,
}

/// The floor on one number of threads.
#[derive(Default)]
pub struct Floor {
    /// The way that won, by the logarithm of the input's size and by whether the output is large.
    winners: HashMap<(u32, bool), Way>,
}

impl Floor {
    pub fn time(&mut self, timer: Timer, input: &Input<'_>, reused: bool) -> f64 {
        let (read, written) = (input.case.input_bytes(), input.case.output_bytes());
        let (levels, threaded) = (levels(input), rayon::current_num_threads() > 1);
        let ours = Way {
            reader: Reader { level: levels[0], streams: 4, lead: 2048 },
            job: 1 << 20,
            sharing: if threaded { Sharing::Claimed } else { Sharing::Alone },
        };
        // From 128 MiB up, no cache holds the input.
        let winner = *self.winners.entry((read.ilog2().min(27), written > read / 16)).or_insert_with(|| {
            let trial = |way| time(Timer { budget: timer.budget / 4, ..timer }, input, true, way);
            search(ours, &levels, trial)
        });
        time(timer, input, reused, winner).min(time(timer, input, reused, ours))
    }
}

/// The fastest way that varying each choice of `start` in turn finds.
fn search(start: Way, levels: &[Level], time: impl Fn(Way) -> f64) -> Way {
    let mut best = (time(start), start);
    let mut attempt = |change: &dyn Fn(&mut Way)| {
        let mut way = best.1;
        change(&mut way);
        let microseconds = time(way);
        if microseconds < best.0 {
            best = (microseconds, way);
        }
    };
    if start.sharing != Sharing::Alone {
        [Sharing::Fixed, Sharing::Alone]
            .into_iter()
            .for_each(|sharing| attempt(&|way| way.sharing = sharing));
    }
    [0, 256, 1024, 4096].into_iter().for_each(|lead| attempt(&|way| way.reader.lead = lead));
    [1, 2, 8].into_iter().for_each(|streams| attempt(&|way| way.reader.streams = streams));
    levels[1..].iter().for_each(|&level| attempt(&|way| way.reader.level = level));
    [128 << 10, 8 << 20].into_iter().for_each(|job| attempt(&|way| way.job = job));
    best.1
}

/// The instruction set that the device uses, and then AVX2 if that is narrower.
fn levels(input: &Input<'_>) -> Vec<Level> {
    let mut levels = vec![Level::new()];
    #[cfg(target_arch = "x86_64")]
    if let Level::Avx512(_) = levels[0] {
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
    }
    if levels.len() > 1 && input.device.describe().contains("avx2") {
        levels.remove(0);
    }
    levels
}

/// The least time of one way. Unless the output is `reused`, each call allocates it.
fn time(timer: Timer, input: &Input<'_>, reused: bool, way: Way) -> f64 {
    let threads = if way.sharing == Sharing::Alone { 1 } else { rayon::current_num_threads() };
    let jobs = jobs(input, threads, way.job);
    let share = input.case.output_bytes().div_ceil(jobs.len());
    let (output, next) = (AtomicPtr::<MaybeUninit<u8>>::default(), AtomicUsize::new(0));
    let job = |number: usize| {
        // SAFETY: during a run the output has a share for each job, and each job is done once.
        let share = unsafe {
            std::slice::from_raw_parts_mut(output.load(Ordering::Relaxed).add(number * share), share)
        };
        way.reader.run(&jobs[number], share);
    };
    let work = |thread: usize| match way.sharing {
        Sharing::Claimed => {
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            claims.take_while(|&number| number < jobs.len()).for_each(job);
        }
        _ => (jobs.len() * thread / threads..jobs.len() * (thread + 1) / threads).for_each(job),
    };
    team::with_team(threads, &work, |run| {
        let mut kept = Vec::<u8>::new();
        let call = || {
            let mut fresh = Vec::new();
            let memory = if reused { &mut kept } else { &mut fresh };
            memory.reserve_exact(share * jobs.len());
            output.store(memory.spare_capacity_mut().as_mut_ptr(), Ordering::Relaxed);
            next.store(0, Ordering::Relaxed);
            run();
            fresh
        };
        timer.time(call).0
    })
}

/// The bytes that each job reads: a piece of as many as the view touches, and the same piece of a second operand as large.
fn jobs<'a>(input: &Input<'a>, threads: usize, most: usize) -> Vec<Vec<&'a [u8]>> {
    let [own, other] = input.case.touched_bytes();
    let (own, other) =
        (&input.data.bytes()[..own], input.second.map_or(&[][..], |second| &second.bytes()[..other]));
    // Every thread can have as many jobs as any other.
    let pieces = |bytes: &'a [u8]| {
        bytes.chunks(
            own.len().div_ceil(own.len().div_ceil(most).next_multiple_of(threads)).next_multiple_of(64),
        )
    };
    match own.len() == other.len() {
        true => pieces(own).zip(pieces(other)).map(|(own, other)| vec![own, other]).collect(),
        false => pieces(own).chain(pieces(other)).map(|piece| vec![piece]).collect(),
    }
}
