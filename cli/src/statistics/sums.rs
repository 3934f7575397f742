//! A shortcut for a block of finite `f32`: its mean, standard deviation and zeros from one loop.
//!
//! The library takes a pass for each, and must guard against overflow and cancellation. Here plain sums of the elements
//! and their squares will do: in `f64` they can't overflow, and a block where they would cancel is left to the library.

use fearless_simd::{Level, dispatch};

/// The independent sums that the loop keeps, which the compiler packs into vectors.
const LANES: usize = 32;
/// The greatest square of the mean, as a multiple of the variance. Subtracting it then costs at most 20 of the 53 bits.
const MAX_CANCELLATION: f64 = (1 << 20) as f64;

/// The mean, the standard deviation and the number of zeros, unless the shortcut doesn't serve this block.
pub(super) fn moments(block: &[f32]) -> Option<(f64, f64, u64)> {
    let (steps, []) = block.as_chunks() else { return None };
    let (sum, squares, zeros) = dispatch!(Level::new(), _ => sums(steps));
    let mean = sum / block.len() as f64;
    let variance = squares / block.len() as f64 - mean * mean;
    (mean * mean <= MAX_CANCELLATION * variance).then(|| (mean, variance.sqrt(), zeros.into()))
}

/// The sum of the elements, that of their squares, and the number of zeros. It is inlined so that it is compiled for
/// each instruction set. All give the same bits.
#[inline(always)]
fn sums(steps: &[[f32; LANES]]) -> (f64, f64, u32) {
    let (mut sums, mut squares, mut zeros) = ([0.0; LANES], [0.0; LANES], [0; LANES]);
    for step in steps {
        for lane in 0..LANES {
            let element = f64::from(step[lane]);
            sums[lane] += element;
            squares[lane] += element * element;
            zeros[lane] += u32::from(step[lane] == 0.0);
        }
    }
    (sums.iter().sum(), squares.iter().sum(), zeros.iter().sum())
}
