//! The statistics of sampling. Every backend draws the same tokens, so the CPU's stand for all.

use argreduce::{Sampling, View, bf16};
use safetensors::SafeTensors;

const SAMPLE: &[u8] = include_bytes!("../samples/logits-bf16.safetensors");

/// One row of a language model's logits.
fn real_logits(row: usize) -> Vec<f32> {
    let stored = SafeTensors::deserialize(SAMPLE).unwrap().tensor("logits").unwrap();
    let bytes = stored.data().chunks(2 * stored.shape()[1]).nth(row).unwrap();
    bytes.as_chunks().0.iter().map(|&bits| bf16::from_le_bytes(bits).to_f32()).collect()
}

/// The tokens of so many copies of a row.
fn draws(logits: &[f32], count: usize, sampling: &Sampling<'_>) -> Vec<usize> {
    let rows = View::from_slice(logits, &[logits.len()]).unwrap().broadcast(&[count, logits.len()]).unwrap();
    rows.sample(sampling, -1).unwrap().to_vec().unwrap().into_iter().map(|token| token as usize).collect()
}

/// What the filters leave of the softmax, from the definition in real numbers.
fn probabilities(logits: &[f32], (temperature, min_p, top_k, top_p): (f64, f64, usize, f64)) -> Vec<f64> {
    let mut order: Vec<_> = (0..logits.len()).collect();
    order.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
    let greatest = logits[order[0]];
    let share = |token: usize| ((f64::from(logits[token]) - f64::from(greatest)) / temperature).exp();
    order.retain(|&token| share(token) >= min_p);
    order.truncate(if top_k == 0 { logits.len() } else { top_k });
    let (limit, mut mass, mut all) =
        (top_p * order.iter().map(|&token| share(token)).sum::<f64>(), 0.0, vec![0.0; logits.len()]);
    for token in order {
        all[token] = if mass < limit { share(token) } else { 0.0 };
        mass += all[token];
    }
    all.into_iter().map(|share| share / mass).collect()
}

/// Pearson's test, at a significance of about one in 30,000. Rare outcomes are pooled, and an impossible one fails.
fn fits(outcomes: impl IntoIterator<Item = usize>, probabilities: &[f64]) -> bool {
    let mut counts = vec![0.0; probabilities.len()];
    outcomes.into_iter().for_each(|outcome| counts[outcome] += 1.0);
    let total: f64 = counts.iter().sum();
    let mut bins = vec![(0.0, 0.0)];
    for (&count, &probability) in counts.iter().zip(probabilities) {
        if count > 0.0 && probability == 0.0 {
            return false;
        }
        if bins[bins.len() - 1].1 >= 20.0 && probability > 0.0 {
            bins.push((0.0, 0.0));
        }
        let last = bins.last_mut().unwrap();
        *last = (last.0 + count, last.1 + total * probability);
    }
    let statistic: f64 =
        bins.iter().map(|(count, expected)| (count - expected).powi(2) / expected.max(1.0)).sum();
    // The cube root of the statistic is nearly normal (Wilson and Hilferty).
    let freedom = (bins.len() - 1).max(1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    (statistic / freedom).cbrt() < 1.0 - variance + 4.0 * variance.sqrt()
}

/// Whether two lists of tokens are independent, where each should be uniform below `len`.
fn are_independent(a: &[usize], b: &[usize], len: usize) -> bool {
    fits(a.iter().zip(b).map(|(a, b)| a * len + b), &vec![1.0 / (len * len) as f64; len * len])
}

fn sampling((temperature, min_p, top_k, top_p): (f64, f64, usize, f64)) -> Sampling<'static> {
    Sampling::new(7).temperature(temperature as f32).min_p(min_p as f32).top_k(top_k).top_p(top_p as f32)
}

#[test]
fn small_rows_have_their_distribution() {
    let ramp: Vec<_> = (0..20).map(|token| (token * 7 % 20) as f32 / 4.0).collect();
    for (logits, filters) in [
        (&[0.0, 1.0][..], (1.0, 0.0, 0, 1.0)),
        (&[1.0; 4], (1.0, 0.0, 0, 0.5)),
        (&[2.0, 0.0, -3.0], (2.0, 0.2, 0, 1.0)),
        (&[1e8, 1e8 + 8.0, f32::NEG_INFINITY], (8.0, 0.0, 0, 1.0)),
        (&ramp, (0.7, 0.0, 0, 1.0)),
        (&ramp, (1.3, 0.05, 11, 0.8)),
    ] {
        assert!(
            fits(draws(logits, 60_000, &sampling(filters)), &probabilities(logits, filters)),
            "{logits:?} {filters:?}"
        );
    }
    assert!((probabilities(&[2.0, 0.0, -3.0], (2.0, 0.2, 0, 1.0))[0] - 0.7311).abs() < 1e-4);
}

#[test]
fn real_logits_have_their_distribution() {
    for (row, filters) in [(0, (1.0, 0.0, 0, 1.0)), (2, (0.8, 0.0, 50, 0.9)), (4, (2.0, 0.0, 0, 0.7))] {
        let logits = real_logits(row);
        assert!(
            fits(draws(&logits, 1500, &sampling(filters)), &probabilities(&logits, filters)),
            "{filters:?}"
        );
    }
}

#[test]
fn steps_rows_and_neighbouring_seeds_are_independent() {
    let (count, numbers) = (30_000, (0..30_001_u64).collect::<Vec<_>>());
    let (numbers, seven) =
        (View::from_slice(&numbers, &[count + 1]).unwrap(), View::from_slice(&[7_u64], &[]).unwrap());
    let of = |sampling| draws(&[0.0; 6], count + 1, &sampling);
    let (by_step, by_row, by_seed) =
        (of(Sampling::new(&seven).step(&numbers)), of(Sampling::new(7)), of(Sampling::new(&numbers)));
    for tokens in [&by_step, &by_row, &by_seed] {
        assert!(are_independent(tokens, &tokens[1..], 6));
    }
    // Nor does a step repeat a seed, or a row.
    assert!(are_independent(&of(Sampling::new(&numbers).step(1)), &by_seed[1..], 6));
    assert!(are_independent(&of(Sampling::new(8)), &by_row, 6) && are_independent(&by_row, &by_step, 6));
}

#[test]
fn noise_in_the_logits_changes_few_draws() {
    let logits = &real_logits(4)[..3000];
    let noise =
        |token: usize| (token as u32).wrapping_mul(0x9e37_79b9).cast_signed() as f32 / i32::MAX as f32 * 1e-3;
    let noisy: Vec<_> = logits.iter().enumerate().map(|(token, logit)| logit + noise(token)).collect();
    let [before, after] = [logits, &noisy].map(|logits| draws(logits, 20_000, &Sampling::new(7)));
    let changed = before.iter().zip(after).filter(|&(&a, b)| a != b).count();
    assert!((1..=30).contains(&changed), "{changed} of 20,000");
}

/// Gumbel-max in floats, whose `uniform(draw, token)` is from 0 to 1.
fn race(logits: &[f32], count: usize, uniform: impl Fn(u64, u64) -> f64) -> Vec<usize> {
    let score = |draw: usize, token: usize| {
        f64::from(logits[token]) - (-uniform(draw as u64, token as u64).ln()).ln()
    };
    let winner = |draw| (0..logits.len()).max_by(|&a, &b| score(draw, a).total_cmp(&score(draw, b))).unwrap();
    (0..count).map(winner).collect()
}

#[test]
fn these_tests_catch_a_biased_generator() {
    let good = |draw: u64, token: u64| {
        let stir = |bits: u64, _| (bits ^ bits >> 29).wrapping_mul(0xd6e8_feb8_6659_fd93);
        ((0..4).fold(draw << 20 | token | 1 << 60, stir) >> 11) as f64 / (1_u64 << 53) as f64
    };
    let (logits, flat) = ([0.0, 1.0, 2.0, 3.0, 4.0], [0.0; 6]);
    let expected = probabilities(&logits, (1.0, 0.0, 0, 1.0));
    assert!(fits(race(&logits, 60_000, good), &expected));
    // Too few random bits, and a temperature that is off by 5%.
    assert!(!fits(
        race(&logits, 60_000, |draw, token| ((good(draw, token) * 16.0).floor() + 0.5) / 16.0),
        &expected
    ));
    assert!(!fits(draws(&logits, 60_000, &sampling((1.05, 0.0, 0, 1.0))), &expected));

    // A counter that adds the token to the draw gives each the right distribution, but not independently.
    let (sound, shifted) =
        (race(&flat, 30_000, good), race(&flat, 30_000, |draw, token| good(draw + token, 0)));
    assert!(are_independent(&sound, &sound[1..], 6) && !are_independent(&shifted, &shifted[1..], 6));
}
