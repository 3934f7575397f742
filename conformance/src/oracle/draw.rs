//! The token of one row, exactly as `docs/sampling.md` defines it. This function never changes.

/// A factor of two in probability, in the unit of gaps and noise.
const OCTAVE: i64 = 1 << 24;

/// log2(e) · 2^30, and ln(2) · 2^32.
const LOG2_E: u64 = 1_549_082_004;
const LN_2: u64 = 2_977_044_471;

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The settings of one row.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) seed: u64,
    pub(super) step: u64,
    pub(super) top_k: u64,
    pub(super) temperature: f32,
    pub(super) min_p: f32,
    pub(super) top_p: f32,
}

/// `tokens` has the index and the logit of each element that is not excluded, best first. Ignored NaNs come last.
pub(super) fn draw(tokens: &[(usize, f32)], settings: Settings) -> Option<usize> {
    let &(best, greatest) = tokens.first()?;
    if !greatest.is_finite() || settings.temperature.is_nan() || settings.temperature <= 0.0 {
        return Some(best);
    }
    let level = |logit: f32| (f64::from(logit) * scale(settings.temperature)).trunc();
    let gap = |logit: f32| (level(greatest) - level(logit)).min(64.0 * OCTAVE as f64) as i64;
    let finite = tokens.iter().filter(|(_, logit)| logit.is_finite());
    let mut kept: Vec<_> = finite.map(|&(index, logit)| (index, gap(logit))).collect();

    let share = |share: f32| (f64::from(share) * 2_f64.powi(32)) as u32;
    if share(settings.min_p) > 0 {
        let reach = (minus_log2(share(settings.min_p)) >> 32) as i64;
        kept.retain(|&(_, gap)| gap <= reach);
    }
    if settings.top_k > 0 {
        kept.truncate(settings.top_k.try_into().unwrap_or(usize::MAX));
    }
    if settings.top_p < 1.0 {
        let total: u128 = kept.iter().map(|&(_, gap)| weight(gap)).sum();
        let (limit, mut before) = ((total * u128::from(share(settings.top_p))) >> 32, 0);
        kept.retain(|&(_, gap)| {
            let is_kept = before == 0 || before < limit;
            before += weight(gap);
            is_kept
        });
    }

    let stream =
        mix(mix(settings.seed.wrapping_add(GOLDEN)).wrapping_add(settings.step.wrapping_mul(GOLDEN)));
    let score = |&(index, gap): &(usize, i64)| (noise(random_bits(stream, index as u32)) - gap, !index);
    kept.into_iter().max_by_key(score).map(|(index, _)| index)
}

/// The seed of a row, where one scalar serves the whole batch.
pub(super) fn seed_of_row(seed: u64, row: usize) -> u64 {
    seed ^ mix(row as u64)
}

/// 2^24 · log2(e) / temperature, with 24 bits at most.
fn scale(temperature: f32) -> f64 {
    let temperature = f64::from(temperature.min(f32::MAX));
    let exponent = (temperature.to_bits() >> 52) as i32 - 1023 - 23;
    let significand = (temperature / 2_f64.powi(exponent)) as u64;
    ((LOG2_E << 16) / significand) as f64 * 2_f64.powi(-22 - exponent)
}

/// 2^39 · 2^(-gap / 2^24).
fn weight(gap: i64) -> u128 {
    let power = ((gap % OCTAVE) as u64 * LN_2) >> 24;
    let mut series = 1 << 31;
    for term in (1..=10).rev() {
        series = (1 << 31) - ((series * power) >> 32) / term;
    }
    u128::from(series) << 8 >> (gap / OCTAVE)
}

/// -2^56 · log2(y / 2^32).
fn minus_log2(y: u32) -> u64 {
    let (n, mut series) = (y.leading_zeros(), 0);
    let t = (1 << 32) - (u64::from(y) << n);
    for term in (1..=24).rev() {
        series = LOG2_E / term + ((series * t) >> 32);
    }
    (u64::from(n) << 56) + ((series * t) >> 6)
}

/// 2^24 · (8 - log2(-log2(1 - u))), for u = (bits | 1) / 2^32.
fn noise(bits: u32) -> i64 {
    let wait = minus_log2(u32::MAX - (bits | 1) + 1);
    let z = wait.leading_zeros();
    i64::from(z) * OCTAVE + (minus_log2(((wait << z) >> 32) as u32) >> 32) as i64
}

fn random_bits(stream: u64, index: u32) -> u32 {
    let mut x = index.wrapping_mul(0x9e37_79b9).wrapping_add(stream as u32);
    x = (x ^ (x >> 16)).wrapping_mul(0x21f0_aaad);
    (x ^ (x >> 15) ^ (stream >> 32) as u32).wrapping_mul(0x735a_2d97)
}

fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{LN_2, LOG2_E};

    use super::*;

    /// These are in `docs/sampling.md` too.
    #[test]
    fn the_parts_are_pinned() {
        let stream = mix(mix(7 + GOLDEN).wrapping_add(GOLDEN.wrapping_mul(3)));
        assert_eq!(
            [0, 1, 151_935].map(|index| random_bits(stream, index)),
            [0xa9e3_9b7e, 0xed3d_9676, 0xdcf2_eb6c]
        );
        assert_eq!(
            [0, 0x1234_5678, 1 << 31, !0].map(noise),
            [662_217_412, 188_443_885, 134_217_727, 50_331_648]
        );
        assert_eq!(
            [0, 1, OCTAVE / 2, 40 * OCTAVE].map(weight),
            [1 << 39, 549_755_791_360, 388_736_064_256, 0]
        );
        assert_eq!([2.0, -3.0].map(|logit| (logit * scale(0.8)).trunc()), [60_511_008.0, -90_766_512.0]);
    }

    /// The draw differs from an ideal race only where a token's 31 random bits can't tell it from the winner, which happens to each
    /// with a chance of 2^-32, or where an error in two scores changes their order.
    #[test]
    fn the_total_variation_is_within_its_bound() {
        let bits =
            (0..200_000).map(|number| (mix(number) as u32) >> (number % 32)).flat_map(|bits| [bits, !bits]);
        let noise_error = |bits: u32| {
            let u = f64::from(bits | 1) / 2_f64.powi(32);
            (noise(bits) as f64 / OCTAVE as f64 - (8.0 - (-(-u).ln_1p() * LOG2_E).log2())).abs()
        };
        let temperatures =
            (0..200_000).map(|number| f32::from_bits(mix(number) as u32 % f32::MAX.to_bits() + 1));
        let scale_error = |temperature: f32| {
            (scale(temperature) * f64::from(temperature) / (LOG2_E * OCTAVE as f64) - 1.0).abs()
        };
        // No token wins from further behind than the noise spans. A level is cut by up to a unit.
        let span = (noise(0) - noise(!0)) as f64 / OCTAVE as f64;
        let in_octaves = bits.map(noise_error).fold(0.0, f64::max)
            + temperatures.map(scale_error).fold(0.0, f64::max) * span
            + 2.0 / OCTAVE as f64;
        assert!(2.0 * in_octaves * LN_2 < 1e-5, "{in_octaves}");
    }

    #[test]
    fn weights_are_probabilities() {
        for gap in (0..100_000).map(|number| (mix(number) % (30 << 24)) as i64) {
            let exact = (39.0 - gap as f64 / OCTAVE as f64).exp2();
            assert!((weight(gap) as f64 - exact).abs() <= 1.0 + 1e-8 * exact, "{gap}");
        }
    }
}
