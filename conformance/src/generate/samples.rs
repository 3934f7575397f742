//! From a recipe to a draw from each row.

use argreduce_core::DType;
use argreduce_core::backend::SampleSetting;

use super::exclusions::{Exclusions, Ranges};
use super::layouts::narrowed;
use super::random::Random;
use super::reductions::logits;
use super::{Recipe, Values};
use crate::array::ones;
use crate::job::{Call, Job, Op, Round, Sample, Setting};

/// The most rows. A GPU gives each many threads, which takes long on a software adapter.
const MOST_ROWS: usize = 300;

/// The longest row, which is the longest that a software adapter takes.
const LONGEST_ROW: usize = 1 << 19;

impl Recipe {
    pub(super) fn sample(&self, index: DType, mut exclusions: Exclusions, random: &mut Random) -> Job {
        let (mut shape, over) = self.shape(true, random);
        let (reduced, axis, mut room) = (over.reduced(shape.len()), over.axis(shape.len()), MOST_ROWS);
        for (number, len) in shape.iter_mut().enumerate() {
            *len = (*len).min(if number == axis { LONGEST_ROW } else { room });
            room /= if number == axis { 1 } else { (*len).max(1) };
        }
        if exclusions.ranges == Ranges::Segments {
            exclusions.ranges = Ranges::Lengths;
        }
        let (sample, len) =
            (Sample { has_status: self.call == Call::Plan && random.one_in(3), over }, shape[axis]);
        let index = match self.call {
            Call::Method => DType::I64,
            _ if sample.has_status || len as u64 >= ones(index) => DType::U32,
            _ => index,
        };
        let usual = logits(random);
        let values = random.pick(&[self.values, usual, usual, Values::Small, Values::Numbers]);
        let (strides, tokens) = (self.input.strides(&shape, false, random), sample.over.output_shape(&shape));
        let round = |number| {
            let input = self.filled(values, &shape, &strides, &reduced, number, random);
            let pair: &[usize] = if sample.has_status { &[2] } else { &[] };
            let mut outputs = vec![self.others.output(index, &[&tokens, pair].concat(), random)];
            if self.call == Call::Plan && random.one_in(2) {
                outputs.push(self.others.output(self.dtype, &tokens, random));
            }
            let per_row = random.pick(&[100, 2, 1]);
            let setting = |which| match random.one_in(per_row) {
                true => self.per_row(which, len, &sample.rows(&shape), random),
                false => Setting::Scalar(value(which, len, random)),
            };
            let settings = SampleSetting::ALL.map(setting).into();
            let round = Round { settings, scalar: random.bits() >> 32, ..Round::new(input, outputs) };
            exclusions.apply(round, &sample.over, self.others, random)
        };
        let rounds = (0..self.call.rounds()).map(round).collect();
        Job { op: Op::Sample(sample), call: self.call, rounds }
    }

    /// A value for each row, of which a few are bad ones.
    fn per_row(&self, which: SampleSetting, len: usize, rows: &[usize], random: &mut Random) -> Setting {
        use SampleSetting::{Seed, Step, TopK};
        let is_integer = matches!(which, Seed | Step | TopK);
        let dtype = if is_integer {
            random.pick(&[DType::U64, DType::I64, DType::U32, DType::I32])
        } else {
            DType::F32
        };
        let shape = if random.one_in(5) { narrowed(rows, None, random) } else { rows.to_vec() };
        let mut array = self.others.input(dtype, &shape, random);
        for at in 0..array.capacity() {
            let bad = match is_integer {
                true => random.pick(&[!0, 1 << 31, 1 << 32 | 1]),
                false => random
                    .pick(&[f32::NAN, -f32::NAN, f32::INFINITY, -f32::INFINITY, -0.0, -0.5, 1.5])
                    .to_bits()
                    .into(),
            };
            array.set(at, if random.one_in(12) { bad } else { value(which, len, random) });
        }
        Setting::PerRow(array)
    }
}

/// The bits of a good value, for rows of `len`. A filter is off about half of the time.
fn value(which: SampleSetting, len: usize, random: &mut Random) -> u64 {
    let (unit, is_off) = (random.signed_unit().abs() as f32, random.one_in(2));
    let real = match which {
        SampleSetting::Seed | SampleSetting::Step => return random.bits() >> random.pick(&[0, 32, 60]),
        SampleSetting::TopK => {
            let (few, any) = (random.below(70), random.seam(len + 2));
            return if is_off { 0 } else { random.pick(&[1, 2, few, few, few, any, any]) as u64 };
        }
        SampleSetting::Temperature if random.one_in(8) => {
            random.pick(&[0.0, 0.0, 1e-45, 1e-30, 1e-11, 1e11, 1e30, f32::MAX])
        }
        SampleSetting::Temperature => random.pick(&[1.0, 0.8, 2.0 * unit, 30.0 * unit]),
        SampleSetting::MinP if is_off || random.one_in(2) => 0.0,
        SampleSetting::MinP => random.pick(&[unit, 0.05, 1e-4, 1e-9, 1e-20, 1.0]),
        SampleSetting::TopP if is_off => 1.0,
        SampleSetting::TopP => random.pick(&[unit, unit, 0.9, 0.99, 0.5, 0.25, 1e-9, 0.0]),
    };
    real.to_bits().into()
}
