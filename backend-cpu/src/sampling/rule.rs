//! The integer arithmetic that defines a draw, for one row's settings. `docs/sampling.md` has the same steps, and they never change.

use argreduce_core::backend::SampleSetting;

/// A factor of two in probability, in the unit of gaps and noise.
pub(super) const OCTAVE: i32 = 1 << 24;

/// The greatest gap. A token that is so far behind has no weight, and no noise can make it win.
pub(super) const FAR: i32 = 64 * OCTAVE;

/// log2(e) · 2^30, and ln(2) · 2^32.
const LOG2_E: u64 = 1_549_082_004;
const LN_2: u64 = 2_977_044_471;

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

pub(super) struct Rule {
    /// What takes a logit to its level, or 0 in a greedy row.
    pub(super) scale: f64,
    /// The greatest gap that min-p keeps.
    pub(super) reach: i32,
    /// The share of the mass that top-p keeps, over 2^32, unless it is off.
    pub(super) top_p: Option<u32>,
    top_k: u64,
    stream: [u32; 2],
}

impl Rule {
    /// `bits_of` gives the bits of each setting.
    pub(super) fn new(bits_of: impl Fn(SampleSetting) -> u64) -> Self {
        let real = |which| f32::from_bits(bits_of(which) as u32);
        let share = |which| (f64::from(real(which)) * (1_u64 << 32) as f64) as u32;
        let start = mix(bits_of(SampleSetting::Seed).wrapping_add(GOLDEN));
        let stream = mix(start.wrapping_add(bits_of(SampleSetting::Step).wrapping_mul(GOLDEN)));
        let (temperature, min_p) = (real(SampleSetting::Temperature), share(SampleSetting::MinP));
        Self {
            scale: if temperature > 0.0 { scale(temperature.min(f32::MAX)) } else { 0.0 },
            reach: if min_p == 0 { FAR - 1 } else { (minus_log2(min_p) >> 32) as i32 },
            top_p: (real(SampleSetting::TopP) < 1.0).then(|| share(SampleSetting::TopP)),
            top_k: bits_of(SampleSetting::TopK),
            stream: [stream as u32, (stream >> 32) as u32],
        }
    }

    pub(super) fn is_greedy(&self) -> bool {
        self.scale == 0.0 || self.top_k == 1
    }

    /// The `k` for a row of `len` tokens, unless it keeps them all.
    pub(super) fn top_k(&self, len: usize) -> Option<usize> {
        (1..len as u64).contains(&self.top_k).then_some(self.top_k as usize)
    }

    /// How far the level of `logit` is below that of `greatest`.
    pub(super) fn gap(&self, greatest: f32, logit: f32) -> i32 {
        let [high, low] = [greatest, logit].map(|logit| (f64::from(logit) * self.scale).trunc());
        (high - low).min(FAR.into()) as i32
    }

    /// The random bits of a token.
    #[inline(always)]
    pub(super) fn bits(&self, index: u32) -> u32 {
        let first = index.wrapping_mul(0x9e37_79b9).wrapping_add(self.stream[0]);
        let second = (first ^ first >> 16).wrapping_mul(0x21f0_aaad);
        (second ^ second >> 15 ^ self.stream[1]).wrapping_mul(0x735a_2d97)
    }

    /// The Gumbel noise of a token: `8 - log2(-log2(1 - u))` octaves, for its bits as a fraction `u`.
    pub(super) fn noise(&self, index: usize) -> i32 {
        let wait = minus_log2((self.bits(index as u32) | 1).wrapping_neg());
        let zeros = wait.leading_zeros();
        zeros as i32 * OCTAVE + (minus_log2((wait << zeros >> 32) as u32) >> 32) as i32
    }
}

/// 2^39 times a token's probability over that of the best.
pub(super) fn weight(gap: i32) -> u64 {
    let power = ((((gap % OCTAVE) as u64) << 8) * LN_2) >> 32;
    let series = (1..=10).rfold(1 << 31, |rest: u64, term| (1 << 31) - ((rest * power) >> 32) / term);
    series << 8 >> (gap / OCTAVE).min(63)
}

/// The finaliser of SplitMix64.
pub(super) fn mix(bits: u64) -> u64 {
    let once = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let twice = (once ^ once >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    twice ^ twice >> 31
}

/// 2^24 · log2(e) over a temperature, cut to 24 bits.
fn scale(temperature: f32) -> f64 {
    let bits = f64::from(temperature).to_bits();
    let (significand, field) = (bits >> 29 & 0x7f_ffff | 0x80_0000, bits >> 52);
    ((LOG2_E << 16) / significand) as f64 * f64::from_bits((2047 - field) << 52)
}

/// -2^56 · log2(`fraction` / 2^32), for a fraction that is not 0.
fn minus_log2(fraction: u32) -> u64 {
    let halvings = fraction.leading_zeros();
    let shortfall = u64::from((fraction << halvings).wrapping_neg());
    let series = (1..=24).rfold(0, |rest: u64, term| LOG2_E / term + ((rest * shortfall) >> 32));
    (u64::from(halvings) << 56) + ((series * shortfall) >> 6)
}
