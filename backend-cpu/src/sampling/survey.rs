//! Finding the winner among the tokens above a floor, and applying top-p to it.
//!
//! Vectors of floats rule out nearly every token, with a margin, and add up the mass. The [integers](super::rule) that define the draw
//! are worked out only for the few tokens that are left, and for the mass only where the floats are too close to call.

use std::f32::consts::LN_2;

use fearless_simd::prelude::*;

use super::row::{FINITE, Rank, Row, logit_of, pieces_reaching};
use super::rule::{OCTAVE, Rule, weight};
use crate::operators::exp_log::exp;
use crate::operators::formats::{Floats, Real};
use crate::simd::isa::dispatch;
use crate::tuning::SAMPLED_PIECE;

/// A bound on the relative error of a mass that floats have added up, with room to spare.
const MASS_MARGIN: f64 = 1.0 / (1 << 16) as f64;

/// Twice the most that an exact weight is cut short by, as a share of the best token's.
const WEIGHT_MARGIN: f64 = 1.0 / (1_u64 << 38) as f64;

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
    /// The sum of their probabilities over that of the best, if there is a top-p.
    mass: f64,
}

impl Draw<'_> {
    /// The floor of min-p. Without one, it leaves out only tokens that have no chance.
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
        let Survey { mut winner, mut mass } = self.survey(floor);
        let Some(share) = self.rule.top_p else { return winner };
        let (limit, mut exact_limit) = (mass * f64::from(share) / (1_u64 << 32) as f64, None);
        let doubt = |mass: f64| match self.octaves() {
            0.0 => f64::INFINITY,
            _ => MASS_MARGIN * (mass + limit) + WEIGHT_MARGIN * self.row.len as f64,
        };
        while winner != self.best {
            // It is kept for sure if all the others together are within the limit.
            let own = weight(self.gap(winner.key())) as f64 / weight(0) as f64;
            if mass - own + doubt(mass) < limit {
                break;
            }
            let ahead = self.survey(winner.next());
            let is_clear = (ahead.mass - limit).abs() > doubt(ahead.mass);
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
            Survey { winner, mass } = ahead;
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

    /// The best token must reach `floor`.
    fn survey(&self, floor: Rank) -> Survey {
        dispatch!(self.row.isa, survey_kernel(self, floor))
    }
}

#[inline(always)]
fn survey_kernel<S: Simd>(simd: S, draw: &Draw<'_>, floor: Rank) -> Survey {
    let (rule, half_best, twice_octaves) = (draw.rule, 0.5 * logit_of(draw.best.key()), 2.0 * draw.octaves());
    // In octaves. The logits are halved so that their difference can't overflow.
    let rough_gap = |key: i32| (half_best - 0.5 * logit_of(key)) * twice_octaves;
    let (mut survey, mut score) = (Survey { winner: draw.best, mass: 0.0 }, rule.noise(draw.best.index()));
    for piece in pieces_reaching(draw.maxima, floor) {
        // Most pieces would lose even if their greatest logit had their greatest noise. That is known without reading them.
        let (first, mut least_bits) = ((piece * SAMPLED_PIECE) as u32, u32::MAX);
        for lane in 0..SAMPLED_PIECE as u32 {
            least_bits = least_bits.min(rule.bits(first + lane));
        }
        let needed = score as f32 / OCTAVE as f32;
        let may_win = noise_bound(least_bits) - rough_gap(draw.maxima[piece]) >= needed;
        if !may_win && rule.top_p.is_none() {
            continue;
        }

        let (keys, mut logits) = (draw.row.keys(piece), [0.0; SAMPLED_PIECE]);
        for lane in 0..SAMPLED_PIECE {
            let reaches = keys[lane] >= floor.key() + i32::from(first + lane as u32 > floor.index() as u32);
            logits[lane] = if reaches { logit_of(keys[lane]) } else { f32::NEG_INFINITY };
        }
        if rule.top_p.is_some() {
            let mut sums = f32::all(simd, 0.0);
            for logits in logits.chunks_exact(sums.as_slice().len()) {
                let halved = Floats::<f32, S>::from_slice(simd, logits) * 0.5 - half_best;
                sums += exp::<S, f32>(simd, halved * (twice_octaves * LN_2));
            }
            survey.mass += f64::from(sums.as_slice().iter().sum::<f32>());
        }
        for lane in (0..if may_win { SAMPLED_PIECE } else { 0 }).filter(|&lane| logits[lane].is_finite()) {
            let index = first as usize + lane;
            if noise_bound(rule.bits(index as u32)) - rough_gap(keys[lane]) >= score as f32 / OCTAVE as f32 {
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
