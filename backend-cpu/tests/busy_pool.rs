//! Calls into a pool whose threads are all busy end, keep no memory, and run none of the pool's other jobs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::sync::{Arc, Barrier};

use argreduce_core::Tensor;
use argreduce_cpu::Cpu;
use rayon::prelude::*;

static LIVE: AtomicIsize = AtomicIsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it forwards to the system's allocator, and its counter needs no allocation.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(1, Ordering::Relaxed);
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// A call that is large enough to ask for help, and to need a workspace.
fn call() {
    let row = Tensor::from_slice(&(0..1 << 13).collect::<Vec<i64>>(), &[1 << 13], &Cpu::new()).unwrap();
    let maxima = row.broadcast(&[32, 1 << 13]).unwrap().max(0).unwrap();
    assert_eq!(maxima.to_vec().unwrap(), row.to_vec().unwrap());
}

/// How many more allocations are live after 200 calls than after the 100 before them.
fn growth(call: impl Fn()) -> isize {
    (0..100).for_each(|_| call());
    let before = LIVE.load(Ordering::Relaxed);
    (0..200).for_each(|_| call());
    LIVE.load(Ordering::Relaxed) - before
}

/// Runs `test` while `threads` threads of the global pool are held in a job.
fn while_busy(threads: usize, test: impl FnOnce()) {
    let gate = Arc::new(Barrier::new(threads + 1));
    for gate in vec![gate.clone(); threads] {
        rayon::spawn(move || _ = [gate.wait(), gate.wait()]);
    }
    gate.wait();
    test();
    gate.wait();
}

/// These are one test, since they count the allocations of the whole process.
#[test]
fn it_is_left_as_it_was() {
    rayon::ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
    while_busy(2, || {
        assert!(growth(call) <= 0, "from one thread outside the pool");
        assert!(growth(|| std::thread::spawn(call).join().unwrap()) <= 0, "from a new thread each time");
    });
    while_busy(1, || {
        let ran = AtomicBool::new(false);
        rayon::scope(|scope| {
            assert!(growth(call) <= 0, "from the only free thread of the pool");
            scope.spawn(|_| ran.store(true, Ordering::Relaxed));
            call();
            assert!(!ran.load(Ordering::Relaxed), "a call ran a job of the program's");
        });
    });
    // Every thread of the pool calls, and helps the others.
    (0..100).into_par_iter().for_each(|_| call());
}
