//! Units that keep squares within the range of a float.
//!
//! A *unit* is a power of two near the greatest magnitude of some elements. Counted in it, they are below 4, so their
//! squares don't overflow, and only those that are too small to matter underflow. Changing to a greater unit is exact.

use fearless_simd::prelude::*;

use super::formats::{Bits, Floats, Format, Real};
use crate::simd::{Vector, Word};

/// The unit of each lane, given the bits of its greatest magnitude. Both it and its inverse are normal numbers.
#[inline(always)]
pub(super) fn units<S: Simd, F: Format<N>, const N: usize>(
    simd: S,
    format: F,
    magnitudes: Vector<F::Word, S>,
) -> [Floats<F::Real, S>; N] {
    let (mut units, bias) = (format.decode(simd, magnitudes & F::Word::MAX), F::Real::BIAS);
    for unit in &mut units {
        let power = Floats::<F::Real, S>::from_bits(unit.to_bits() & F::Real::field(2 * bias + 1));
        *unit = power
            .min(power_of_field::<S, F::Real>(simd, 2 * bias - 1))
            .max(power_of_field::<S, F::Real>(simd, 1));
    }
    units
}

#[inline(always)]
fn power_of_field<S: Simd, R: Real>(simd: S, field: u32) -> Floats<R, S> {
    Floats::<R, S>::from_bits(Bits::<R, S>::splat(simd, R::field(field)))
}

/// What turns a value into a number of these units.
#[inline(always)]
pub(super) fn inverse<S: Simd, R: Real>(simd: S, units: Floats<R, S>) -> Floats<R, S> {
    Floats::<R, S>::from_bits(Bits::<R, S>::splat(simd, R::field(2 * R::BIAS)) - units.to_bits())
}

/// What turns a number of `own` units into one of `greater` units. A ratio too small to matter is raised, since subnormal
/// numbers are slow on some processors.
#[inline(always)]
pub(super) fn ratio<S: Simd, R: Real>(simd: S, own: Floats<R, S>, greater: Floats<R, S>) -> Floats<R, S> {
    let apart = (greater.to_bits() - own.to_bits()).min(R::field(R::BIAS * 3 / 8));
    Floats::<R, S>::from_bits(Bits::<R, S>::splat(simd, R::field(R::BIAS)) - apart)
}

/// The greatest of all lanes' units, in each lane.
#[inline(always)]
pub(super) fn common<S: Simd, R: Real, const N: usize>(simd: S, units: [Floats<R, S>; N]) -> Floats<R, S> {
    Floats::<R, S>::splat(simd, units[0].max(units[N - 1]).reduce_max())
}
