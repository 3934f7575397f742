//! Shapes of every class that a backend might have a kernel for, with sizes around likely thresholds.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::num::usize::BinarySearch;
use proptest::prelude::*;
use proptest::strategy::NewTree;
use proptest::test_runner::TestRunner;

use super::one_of;

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub(super) len: usize,
    pub(super) reduced: bool,
}

/// No shape has many more than 2 to this power of elements.
const BUDGET: f64 = 20.0;

/// For each axis of a class: the range of the base-2 logarithm of its length, and whether it is reduced.
type Class = &'static [(u8, u8, bool)];

const CLASSES: &[(usize, Class)] = &[
    // One row, a few rows, and a batch of them.
    (5, &[(0, 12, true)]),
    (14, &[(0, 5, false), (0, 12, true)]),
    (3, &[(0, 4, false), (0, 4, false), (0, 9, true)]),
    // Small columns.
    (10, &[(0, 2, false), (0, 7, true), (0, 7, false)]),
    // Two axes, together and apart.
    (3, &[(0, 4, false), (0, 6, true), (0, 6, true)]),
    (3, &[(0, 5, true), (0, 4, false), (0, 7, true)]),
    // Kept and reduced axes in turn, which no kernel can take as a matrix.
    (4, &[(0, 7, true), (0, 7, false), (1, 3, true), (1, 3, false)]),
    (4, &[(0, 7, false), (1, 6, true), (0, 6, false), (1, 3, true)]),
    // Many rows: very short, short and middling.
    (6, &[(5, 13, false), (1, 4, true)]),
    (6, &[(7, 17, false), (1, 7, true)]),
    (3, &[(5, 11, false), (7, 14, true)]),
    // Long rows.
    (7, &[(0, 3, false), (12, 20, true)]),
    // Wide columns, and tall ones.
    (3, &[(0, 1, false), (1, 9, true), (8, 15, false)]),
    (3, &[(0, 1, false), (9, 18, true), (1, 7, false)]),
];

/// What a length is rounded to.
#[derive(Clone, Copy, Debug)]
enum Snap {
    Nothing,
    Multiple(usize),
    /// A power of two, plus this.
    Power(isize),
    Prime,
}

pub(super) fn any() -> BoxedStrategy<Vec<Axis>> {
    let tiny = |lens: BoxedStrategy<usize>, ranks| {
        vec((lens, weighted(0.5)).prop_map(|(len, reduced)| Axis { len, reduced }), ranks)
    };
    let low_rank = tiny(prop_oneof![24 => 1..=9_usize, 1 => Just(0)].boxed(), 0..=4);
    let high_rank = tiny(one_of(&[(3, 1), (5, 2), (1, 3)]), 5..=16);
    prop_oneof![4 => low_rank, 1 => high_rank, 15 => classed()].boxed()
}

fn classed() -> impl Strategy<Value = Vec<Axis>> {
    let snaps = one_of(&[
        (3, Snap::Nothing),
        (1, Snap::Multiple(4)),
        (2, Snap::Multiple(16)),
        (3, Snap::Power(0)),
        (1, Snap::Power(-1)),
        (1, Snap::Power(1)),
        (1, Snap::Prime),
    ]);
    ([Ceiling; 4], one_of(CLASSES), vec((0..=1024_u32, snaps), 4)).prop_map(|(ceilings, class, sizes)| {
        let mut left = BUDGET;
        let mut axes = Vec::new();
        for ((&(low, high, reduced), (part, snap)), ceiling) in class.iter().rev().zip(sizes).zip(ceilings) {
            let log = (f64::from(low) + f64::from(high - low) * f64::from(part) / 1024.0).min(left);
            let len = if log < 0.5 { 1 } else { snap.apply(log) };
            left -= (len as f64).log2();
            axes.insert(0, Axis { len: len.min(ceiling + 1), reduced });
        }
        axes
    })
}

/// A limit that starts above every length. Shrinking it shortens one axis and leaves the others alone.
#[derive(Clone, Copy, Debug)]
struct Ceiling;

impl Strategy for Ceiling {
    type Tree = BinarySearch;
    type Value = usize;

    fn new_tree(&self, _: &mut TestRunner) -> NewTree<Self> {
        Ok(BinarySearch::new(2 << BUDGET as u32))
    }
}

impl Snap {
    fn apply(self, log: f64) -> usize {
        let len = log.exp2().round() as usize;
        let is_prime = |&n: &usize| (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        match self {
            Self::Multiple(step) if len >= step / 2 => len.next_multiple_of(step),
            Self::Power(plus) => (1_usize << log.round() as u32).saturating_add_signed(plus),
            Self::Prime => (len..).find(is_prime).unwrap_or(len),
            _ => len,
        }
    }
}
