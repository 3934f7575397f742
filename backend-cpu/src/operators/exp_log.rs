//! The exponential and the logarithm, with no branches, so that they work on vectors. Each is within about five roundings,
//! but the exponential's relative error grows with its argument's magnitude, where logsumexp has no use for the digits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::formats::{Floats, Real};

/// 1 / n!, the terms of the series of e^x.
const INVERSE_FACTORIALS: [f64; 13] = {
    let (mut terms, mut n) = ([1.0; 13], 2);
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// e^x for x up to 0, and 1 above that. A result too small to matter beside 1 is raised, so far that even its square is
/// not subnormal, since those are slow on some processors.
#[inline(always)]
pub(crate) fn exp<S: Simd, R: Real>(simd: S, x: Floats<R, S>) -> Floats<R, S> {
    let (least, degree) = if size_of::<R>() == 4 { (-40.0, 6) } else { (-300.0, 12) };
    let (least, zero) = (R::all(simd, least), R::all(simd, 0.0));
    let x = x.simd_lt(least).select(least, x);
    let x = x.simd_gt(zero).select(zero, x);

    // x is n ln 2 + rest. Adding `shift` rounds n, and leaves the exponent field of 2^n in the low bits.
    let shift = R::all(simd, (3_u64 << (R::FRACTION_BITS - 1)) as f64 + f64::from(R::BIAS));
    let shifted = x.mul_add(R::of(LOG2_E), shift);
    let rest = (shifted - shift).mul_add(R::of(-LN_2), x);

    // The series is a polynomial in rest^4, whose coefficients are cubics. Those don't wait for each other.
    let (term, square) = (|n: usize| R::of(INVERSE_FACTORIALS[n]), rest * rest);
    let mut series = match degree {
        6 => square.mul_add(term(6), rest.mul_add(term(5), term(4))),
        _ => R::all(simd, INVERSE_FACTORIALS[12]),
    };
    for n in (0..degree / 4).rev().map(|cubic| 4 * cubic) {
        let [low, high] = [rest.mul_add(term(n + 1), term(n)), rest.mul_add(term(n + 3), term(n + 2))];
        series = series.mul_add(square * square, high.mul_add(square, low));
    }
    series * Floats::<R, S>::from_bits(shifted.to_bits() << R::FRACTION_BITS)
}

/// The logarithm of a positive normal number, to the precision of `R`.
#[inline(always)]
pub(super) fn ln<R: Real>(x: f64) -> f64 {
    // x is 2^n times a number m near 1, and ln m is 2 (z + z^3/3 + z^5/5 + ..) for z = (m - 1) / (m + 1).
    let n = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub((n << 52).cast_unsigned()));
    let (z, terms) = ((m - 1.0) / (m + 1.0), if size_of::<R>() == 4 { 5 } else { 11 });
    let mut series = 0.0;
    for term in 0..terms {
        series = series * (z * z) + 2.0 / f64::from(2 * (terms - term) - 1);
    }
    f64::from(n as i32) * LN_2 + z * series
}
