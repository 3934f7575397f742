//! Finding the winner among the tokens above a floor, and applying top-p to it.
//!
//! Vectors of floats rule out nearly every token, with a margin, and add up the mass. The [integers](super::rule) that define the draw
//! are worked out only for the few tokens that are left, and for the mass only where the floats are too close to call.

use fearless_simd::Simd;

use super::row::{FINITE, Rank, Row, logit_of, pieces_reaching};
use super::rule::{OCTAVE, Rule, weight};
use crate::simd::isa::dispatch;
use crate::tuning::SAMPLED_PIECE;

/// A bound on the relative error of a mass that floats have added up, with room to spare.
const MASS_MARGIN: f64 = 1.0 / (1 << 16) as f64;

/// The octaves for each unit of a logit at which floats neither overflow nor lose a difference that matters.
const TRUSTED: std::ops::Range<f64> = 1e-12..1e12;

/// The draw from one row, which is not broken.
pub(super) struct Draw<'a> {
    pub(super) row: &'a Row<'a>,
    pub(super) rule: &'a Rule,
    /// The greatest key of each piece, and the highest rank of all.
    pub(super) maxima: &'a [i32],
    pub(super) best: Rank,
}

/// What the tokens above a floor have.
struct Survey {
    winner: Rank,
    /// Their probabilities over that of the best, if there is a top-p.
    mass: f64,
}

impl Draw<'_> {
    /// The floor of min-p. It is never below a token that has any chance.
    pub(super) fn min_p_floor(&self) -> Rank {
        let (mut low, mut high) = (i64::from(*FINITE.start()), i64::from(self.best.key()));
        while low < high {
            let middle = (low + high) >> 1;
            (low, high) =
                if self.gap(middle as i32) <= self.rule.reach { (low, middle) } else { (middle + 1, high) };
        }
        Rank::lowest_of(low as i32)
    }

    /// The token that is drawn from those that reach `floor`.
    pub(super) fn above(&self, floor: Rank) -> Rank {
        let Survey { mut winner, mass: total } = self.survey(floor);
        let Some(share) = self.rule.top_p else { return winner };
        let (limit, mut exact_limit) = (total * f64::from(share) / (1_u64 << 32) as f64, None);
        while winner != self.best {
            let ahead = self.survey(winner.next());
            let is_clear =
                self.octaves() > 0.0 && (ahead.mass - limit).abs() > MASS_MARGIN * (ahead.mass + limit);
            let is_kept = if is_clear {
                ahead.mass < limit
            } else {
                let limit =
                    exact_limit.get_or_insert_with(|| (self.exact_mass(floor) * u128::from(share)) >> 32);
                self.exact_mass(winner.next()) < *limit
            };
            if is_kept {
                break;
            }
            winner = ahead.winner;
        }
        winner
    }

    fn gap(&self, key: i32) -> i32 {
        self.rule.gap(logit_of(self.best.key()), logit_of(key))
    }

    /// The octaves for each unit of a logit, or 0 where floats can't be trusted with them.
    fn octaves(&self) -> f32 {
        let octaves = self.rule.scale / f64::from(OCTAVE);
        if TRUSTED.contains(&octaves) { octaves as f32 } else { 0.0 }
    }

    fn exact_mass(&self, floor: Rank) -> u128 {
        self.row.ranks(self.maxima, floor).map(|rank| weight(self.gap(rank.key()))).sum::<u64>().into()
    }

    /// The best token reaches `floor`.
    fn survey(&self, floor: Rank) -> Survey {
        dispatch!(self.row.isa, survey_kernel(self, floor))
    }
}

#[inline(always)]
fn survey_kernel(_: impl Simd, draw: &Draw<'_>, floor: Rank) -> Survey {
    let (rule, half_best, twice_octaves) = (draw.rule, 0.5 * logit_of(draw.best.key()), 2.0 * draw.octaves());
    let (mut survey, mut score) = (Survey { winner: draw.best, mass: 0.0 }, rule.noise(draw.best.index()));
    for piece in pieces_reaching(draw.maxima, floor) {
        let (keys, first) = (draw.row.keys(piece), (piece * SAMPLED_PIECE) as u32);
        let (mut gaps, mut bounds) = ([0.0; SAMPLED_PIECE], [0.0; SAMPLED_PIECE]);
        let (needed, mut any) = (score as f32 / OCTAVE as f32, false);
        for lane in 0..SAMPLED_PIECE {
            let index = first + lane as u32;
            let reaches = keys[lane] >= floor.key() + i32::from(index > floor.index() as u32);
            gaps[lane] = if reaches {
                (half_best - 0.5 * logit_of(keys[lane])) * twice_octaves
            } else {
                f32::INFINITY
            };
            bounds[lane] = noise_bound(rule.bits(index)) - gaps[lane];
            any |= bounds[lane] >= needed;
        }
        if rule.top_p.is_some() {
            let mut sums = [0.0; 16];
            for gaps in gaps.as_chunks::<16>().0 {
                sums.iter_mut().zip(gaps).for_each(|(sum, &gap)| *sum += half_to_the(gap));
            }
            survey.mass += f64::from(
                (0..4).map(|n| (sums[n] + sums[n + 4]) + (sums[n + 8] + sums[n + 12])).sum::<f32>(),
            );
        }
        for lane in 0..if any { SAMPLED_PIECE } else { 0 } {
            let index = first as usize + lane;
            if bounds[lane] >= score as f32 / OCTAVE as f32 {
                let own = rule.noise(index) - draw.gap(keys[lane]);
                if own > score || own == score && index < survey.winner.index() {
                    (survey.winner, score) = (Rank::new(keys[lane], index), own);
                }
            }
        }
    }
    survey
}

/// More octaves than the noise of these bits has, by at least a half.
///
/// For the bits as a fraction `u`, the noise is below `7.5 - log2(u)`. A float's own bits are a lower bound on its logarithm.
#[inline(always)]
fn noise_bound(bits: u32) -> f32 {
    let halved = (bits >> 1).cast_signed() as f32;
    (8.0 + 31.0 + 127.0) - halved.to_bits().cast_signed() as f32 / (1 << 23) as f32
}

/// 2^-`octaves` within a millionth, or next to nothing from 100 octaves on.
#[inline(always)]
fn half_to_the(octaves: f32) -> f32 {
    /// Adding this leaves the nearest integer in a float's low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let octaves = if octaves < 100.0 { octaves } else { 100.0 };
    let whole = octaves + ROUNDER;
    let power = ((whole - ROUNDER) - octaves) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms.into_iter().fold(1.0 / 720.0, |rest: f32, term| term + rest * power);
    f32::from_bits(series.to_bits().wrapping_sub(whole.to_bits() << 23))
}
