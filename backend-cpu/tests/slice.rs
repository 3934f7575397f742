//! The one-call functions for plain slices, held to a plain loop at every length.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use argreduce_core::{ArgOptions, Direction, Element, NanPolicy, Order, TieBreak, bf16, f16};
use argreduce_cpu::{argbest, argmax, argmin};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it forwards to the system's allocator, and its counter needs no allocation.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn orders() -> impl Iterator<Item = Order> {
    let nans = [NanPolicy::Propagate, NanPolicy::Ignore].map(|nan| ArgOptions::all().nan(nan));
    let options = nans.into_iter().flat_map(|nan| [nan.clone(), nan.tie(TieBreak::Last)]);
    options.flat_map(|options| [options.order(Direction::Max), options.order(Direction::Min)])
}

fn plain<T: Element>(data: &[T], order: Order) -> Option<usize> {
    let rank = |index: usize| if order.tie() == TieBreak::Last { index } else { !index };
    (0..data.len()).max_by_key(|&index| (order.key(T::DTYPE, data[index].to_raw()), rank(index)))
}

/// Most elements are one of a few values, so they tie. One in 256 is any bits, and may be a NaN.
fn every_length<T: Element>(from_bits: impl Fn(u64) -> T) {
    let mut state = 1_u64;
    let mut next = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        from_bits(if state >> 56 == 0 { state.rotate_left(40) } else { state & 7 << 61 })
    };
    let data: Vec<T> = (0..70_000).map(|_| next()).collect();
    for len in (0..600).chain((600..69_000).step_by(2003)) {
        let data = &data[len % 700..][..len];
        for order in orders() {
            assert_eq!(argbest(data, order), plain(data, order), "{len} of {}, {order:?}", T::DTYPE);
        }
    }
}

#[test]
fn every_length_gives_the_answer_of_a_plain_loop() {
    every_length(|bits| (bits >> 56) as i8 ^ (bits >> 20) as i8);
    every_length(|bits| (bits >> 48) as u16);
    every_length(|bits| (bits >> 32) as i32);
    every_length(|bits| bits);
    every_length(|bits| f16::from_bits((bits >> 48) as u16));
    every_length(|bits| bf16::from_bits((bits >> 48) as u16));
    every_length(|bits| f32::from_bits((bits >> 32) as u32));
    every_length(f64::from_bits);
    every_length(|bits| bits >> 61 == 1);
}

#[test]
fn nothing_is_allocated() {
    let start = ALLOCATIONS.get();
    let data: Vec<f32> = (0..1 << 22).map(|index| index as f32).collect();
    let before = ALLOCATIONS.get();
    assert!(before > start, "the allocator doesn't count");
    for len in [1, 64, 5000, data.len()] {
        assert_eq!((argmax(&data[..len]), argmin(&data[..len])), (Some(len - 1), Some(0)));
    }
    assert_eq!(ALLOCATIONS.get(), before);
}
