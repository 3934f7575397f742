//! A large call works where threads can't be started.
//!
//! The global pool is started once in a process, so each test runs itself again in a child. There, a new thread
//! asks for a stack that no system can give.

use std::process::Command;

use argreduce_core::{ArgOptions, Backend, Tensor};
use argreduce_cpu::Cpu;

#[test]
fn when_the_call_is_the_first_to_try() {
    without_threads("when_the_call_is_the_first_to_try", || ());
}

#[test]
fn when_the_program_has_tried() {
    without_threads("when_the_program_has_tried", || {
        rayon::ThreadPoolBuilder::new().build_global().unwrap_err();
    });
}

fn without_threads(test: &str, before: fn()) {
    let too_large = (usize::MAX - (1 << 20)).to_string();
    if std::env::var("RUST_MIN_STACK") != Ok(too_large.clone()) {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output =
            child.args([test, "--test-threads=1"]).env("RUST_MIN_STACK", too_large).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
        return;
    }
    std::thread::Builder::new().spawn(|| ()).unwrap_err();
    before();

    let (cpu, len) = (Cpu::new(), 1 << 21);
    let x = Tensor::from_slice(&(0..len).collect::<Vec<i32>>(), &[len as usize], &cpu).unwrap();
    let last = i64::from(len) - 1;
    assert_eq!(x.argmax(ArgOptions::all()).unwrap().item().unwrap(), last);
    assert_eq!(x.topk(2, 0).unwrap().1.to_vec().unwrap(), [last, last - 1]);
    assert_eq!(x.add(1).unwrap().max(0).unwrap().item().unwrap(), len);
    assert!(cpu.describe().ends_with(" 1 threads)"), "{}", cpu.describe());
}
