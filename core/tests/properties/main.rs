//! Layouts and the planner against `i128` arithmetic, and the packed format against its documentation.
//!
//! The cases are seeded. For a long fuzz run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

mod layouts;
mod packed;
mod planner;

use argreduce_core::Layout;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 10_000;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}

/// Mostly small, and otherwise beside a power of two or a limit.
fn size() -> impl Strategy<Value = usize> {
    let beside = |power: u32, by: isize| (1_usize << power).wrapping_add_signed(by);
    prop_oneof![
        12 => 1..4_usize,
        1 => 0..9_usize,
        2 => (0..usize::BITS, -2..=2_isize).prop_map(move |(power, by)| beside(power, by)),
        1 => (prop_oneof![Just(0), Just(usize::BITS - 1)], -3..=1_isize).prop_map(move |(power, by)| beside(power, by)),
    ]
}

fn stride() -> impl Strategy<Value = isize> {
    (size(), any::<bool>()).prop_map(|(size, back)| if back { size.wrapping_neg() } else { size } as isize)
}

/// An axis number, which is often out of range.
fn axis() -> impl Strategy<Value = isize> {
    prop_oneof![6 => -3..3_isize, 1 => -18..18_isize, 1 => stride()]
}

/// A shape, strides and an offset, which often make no layout.
fn parts() -> impl Strategy<Value = (Vec<usize>, Vec<isize>, usize)> {
    let axes = prop_oneof![4 => vec((size(), stride()), 0..5), 1 => vec((1..3_usize, stride()), 5..19)];
    (axes, size(), any::<bool>()).prop_map(|(axes, lead, past_the_flips)| {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let flips = shape.iter().zip(&strides).filter(|(_, stride)| past_the_flips && **stride < 0);
        let reach = flips.map(|(len, stride)| len.saturating_sub(1).wrapping_mul(stride.unsigned_abs()));
        let offset = reach.fold(lead.wrapping_sub(1), usize::wrapping_add);
        (shape, strides, offset)
    })
}

/// A valid layout, which may be as large as there are.
fn layout() -> impl Strategy<Value = Layout> {
    parts().prop_map(|(mut shape, mut strides, offset)| {
        loop {
            if let Ok(layout) = Layout::new(&shape, &strides, offset.min(isize::MAX as usize - 1)) {
                return layout;
            }
            shape.pop();
            strides.pop();
        }
    })
}

fn resolve(axis: isize, rank: usize) -> Option<usize> {
    (0..rank).find(|&own| [own as i128, own as i128 - rank as i128].contains(&(axis as i128)))
}

/// Where the element at `coordinates` lies.
fn place(layout: &Layout, coordinates: &[usize]) -> i128 {
    let steps = coordinates.iter().zip(layout.strides()).map(|(&at, &stride)| at as i128 * stride as i128);
    layout.offset() as i128 + steps.sum::<i128>()
}

/// The coordinates of some element, unless there is none.
fn some_element(shape: &[usize], pick: usize) -> Option<Vec<usize>> {
    let along = |(axis, &len): (usize, &usize)| pick.rotate_right(7 * axis as u32).checked_rem(len);
    shape.iter().enumerate().map(along).collect()
}
