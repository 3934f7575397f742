//! The results that a float product may have, in whatever order it is worked out.
//!
//! Each multiplication rounds once, as if the exponent had no limit, and the result is then rounded to the
//! output's type. That holds for all factors: there is no allowance for overflow on the way, or for subnormals.

use super::Accept;
use super::double::{scale, split};

/// `roundoff` is the unit roundoff of the accumulator, and no factor is NaN.
pub(super) fn product(factors: &[f64], roundoff: f64) -> Accept {
    // `exact` is the product of the signs, the zeros and the infinities.
    let (mut exact, mut significand, mut exponent, mut inexact) = (1.0, 1.0, 0, 0_u32);
    for &factor in factors {
        if factor == 0.0 || factor.is_infinite() {
            exact *= factor;
            continue;
        }
        let (own, power) = split(factor.abs());
        let (product, carry) = split(significand * own);
        (exact, significand, exponent) = (exact * factor.signum(), product, exponent + power + carry);
        inexact += u32::from(own != 1.0);
    }
    if exact.is_nan() {
        return Accept::Nan;
    }
    if exact.abs() != 1.0 {
        return Accept::Signed(exact, exact);
    }
    // Multiplying by a power of two is exact. The reference rounds as often as the device does.
    let growth = (f64::from(inexact.saturating_sub(1)) * (roundoff + f64::EPSILON)).exp();
    let [near, far] = [significand / growth, significand * growth].map(|end| exact * scale(end, exponent));
    if exact < 0.0 { Accept::Signed(far, near) } else { Accept::Signed(near, far) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_excused_on_the_way() {
        let accept = product(&[1e300, 1e300, -1e-300, 1e-300], f64::EPSILON / 2.0);
        assert!(accept.accepts(-1.0));
        for wrong in [f64::NAN, f64::NEG_INFINITY, -0.0, 1.0, -1.0 - 1e-14] {
            assert!(!accept.accepts(wrong), "{wrong}");
        }
    }

    #[test]
    fn a_zero_has_its_sign_and_a_subnormal_its_digits() {
        let of = |factors: &[f64]| product(factors, f64::EPSILON / 2.0);
        for accept in [of(&[0.0, -1e300, 1e300]), of(&[-1e-300, 1e-300])] {
            assert!(accept.accepts(-0.0) && !accept.accepts(0.0));
        }
        assert_eq!(of(&[f64::from_bits(3), 0.5]), Accept::Signed(f64::from_bits(2), f64::from_bits(2)));
    }
}
