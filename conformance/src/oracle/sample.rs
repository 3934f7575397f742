//! The outputs of a draw from each row.

use argreduce_core::{DType, Direction, NanPolicy};

use super::draw::{Settings, draw, seed_of_row};
use super::groups::Groups;
use super::select::worst;
use crate::array::{ones, to_float, to_integer};
use crate::job::{Round, Sample, Setting};

/// The tokens, each with the status word if there is one, and their logits.
pub(super) fn sample(sample: &Sample, round: &Round) -> [Vec<u64>; 2] {
    let (dtype, groups, rows) =
        (round.input.dtype, Groups::new(&sample.over, round), sample.rows(round.input.shape()));
    let values_of = |(number, setting): (usize, &Setting)| match setting {
        &Setting::Scalar(seed) if number == 0 => {
            (0..groups.len()).map(|row| seed_of_row(seed, row)).collect()
        }
        &Setting::Scalar(bits) => vec![bits; groups.len()],
        Setting::PerRow(array) if array.dtype == DType::F32 => array.broadcast(&rows),
        Setting::PerRow(array) => {
            array.broadcast(&rows).into_iter().map(|bits| to_integer(array.dtype, bits) as u64).collect()
        }
    };
    let settings: Vec<Vec<u64>> = round.settings.iter().enumerate().map(values_of).collect();

    let settings_of = |row: usize| [0, 1, 2, 3, 4, 5].map(|number| settings[number][row]);

    let [mut tokens, mut values] = [Vec::new(), Vec::new()];
    for row in 0..groups.len() {
        let [seed, step, top_k, reals @ ..] = settings_of(row);
        let [temperature, min_p, top_p] = reals.map(|bits| f32::from_bits(bits as u32));
        let mut logits: Vec<_> =
            groups.elements(row).map(|(index, bits)| (index, to_float(dtype, bits) as f32)).collect();
        logits.sort_by(|(_, a), (_, b)| {
            let nans_first = b.is_nan().cmp(&a.is_nan());
            b.partial_cmp(a).unwrap_or(if sample.over.nan == NanPolicy::Ignore {
                nans_first.reverse()
            } else {
                nans_first
            })
        });
        let token = draw(&logits, Settings { seed, step, top_k, temperature, min_p, top_p });
        tokens.push(token.map_or(ones(round.outputs[0].dtype), |token| token as u64));
        tokens.extend(sample.has_status.then_some(round.scalar));
        values
            .push(token.and_then(|token| groups.element(row, token)).unwrap_or(worst(Direction::Max, dtype)));
    }
    [tokens, values]
}
