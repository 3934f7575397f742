//! Elements that are hard to get right.

use argreduce_core::DType;
use proptest::strategy::BoxedStrategy;

use super::random::Random;
use super::{Hostile, one_of};
use crate::array::{Array, from_float, ones, to_float, width};

/// How each slice is filled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Values {
    /// Small integers, which tie often and sum exactly.
    Small,
    /// Ordinary numbers.
    Numbers,
    /// Ordinary numbers, and a few equal peaks and troughs at seams.
    Peaks,
    /// One special value, and a few others at seams.
    Sparse,
    Constant,
    Ascending,
    Descending,
    /// A few special values.
    Few,
    /// Every special value.
    Special,
    /// Both zeros and their neighbours.
    Tiny,
    /// Values that differ in a few bits, high or low.
    Close,
    /// Floats from 8 to 8.001, or a thousand neighbouring integers.
    Narrow,
    /// NaNs of any sign and payload, and a few special values at seams.
    Nans,
    /// Factors whose product stays in range, or for integers away from zero.
    Factors,
    /// Floats whose product leaves the range on the way, and comes back to it or to one of its ends.
    FarFactors,
    /// Any sign and magnitude.
    Magnitudes,
    /// Any bits.
    Noise,
    /// For floats alone.
    Hostile(Hostile),
}

impl Values {
    pub(super) fn any() -> BoxedStrategy<Self> {
        use Values::*;
        let rare = [Constant, Ascending, Descending, Special, Tiny, Factors, Magnitudes, Noise]
            .map(|each| (1, each));
        one_of(
            &[
                &[(2, Small), (4, Numbers), (5, Peaks), (2, Sparse), (2, Few), (2, Close), (2, Nans)],
                &rare[..],
            ]
            .concat(),
        )
    }

    /// Fills the view of `array` slice by slice, and its gaps with values that would change any answer.
    pub(super) fn fill(self, array: &mut Array, reduced: &[bool], random: &mut Random) {
        let palette = Palette::new(array.dtype);
        if array.capacity() != array.layout.len() || !array.layout.is_contiguous() {
            let poison = palette.poison();
            (0..array.capacity()).for_each(|at| array.set(at, poison[at % poison.len()]));
        }
        let slices = array.slices(array.shape(), reduced);
        let mut row = vec![0; slices.steps.len()];
        for slice in 0..slices.starts.len() {
            self.fill_row(&mut row, &palette, random);
            for (index, &bits) in row.iter().enumerate() {
                array.set(slices.at(slice, index), bits);
            }
        }
    }

    fn fill_row(self, row: &mut [u64], palette: &Palette, random: &mut Random) {
        let (dtype, len) = (palette.dtype, row.len());
        if let Self::Hostile(hostile) = self {
            return hostile.fill_row(row, dtype, random);
        }
        let few = [(); 3].map(|()| random.pick(&palette.special));
        let (base, shift) = (palette.number(random), random.pick(&[0, 0, width(dtype) / 2]));
        let zero_or_special = if random.one_in(3) { 0 } else { few[0] };
        for (index, element) in row.iter_mut().enumerate() {
            *element = match self {
                Self::Small if dtype.is_float() => from_float(dtype, random.below(8) as f64 - 3.0),
                Self::Small if dtype != DType::Bool => {
                    (random.below(width(dtype) as usize + 5) as u64).wrapping_sub(2)
                }
                Self::Small | Self::Numbers | Self::Peaks => palette.number(random),
                Self::Sparse => zero_or_special,
                Self::Constant => base,
                Self::Ascending => palette.ramp(index, len),
                Self::Descending => palette.ramp(len - 1 - index, len),
                Self::Few => random.pick(&few),
                Self::Special => random.pick(&palette.special),
                Self::Tiny => random.pick(&[0, palette.sign, 0, palette.sign, 1, palette.sign | 1]),
                Self::Close => base ^ (random.bits() & 7) << shift ^ random.bits() & 1,
                Self::Narrow if dtype.is_float() => {
                    from_float(dtype, 8.0 + 0.001 * random.signed_unit().abs())
                }
                Self::Narrow => base.wrapping_add(random.below(1000) as u64),
                Self::Nans => palette.nan(random),
                Self::Factors if dtype.is_float() => from_float(dtype, random.pick(&[1.0, -1.0])),
                Self::Factors => random.bits() | 1,
                Self::Magnitudes | Self::FarFactors => palette.any_magnitude(random),
                Self::Noise | Self::Hostile(_) => random.bits(),
            };
        }
        if len == 0 {
            return;
        }
        if self == Self::FarFactors {
            palette.far_factors(row, random);
        }
        let mut plant = |most: usize, value: &dyn Fn(&mut Random) -> u64| {
            for _ in 0..random.below(most.min(len) + 1) {
                row[random.seam(len)] = value(random);
            }
        };
        match self {
            Self::Peaks => {
                plant(4, &|_| palette.peaks[0]);
                plant(4, &|_| palette.peaks[1]);
                if dtype.is_float() && base % 4 == 0 {
                    plant(3, &|random| palette.nan(random));
                }
            }
            Self::Sparse | Self::Nans => plant(3, &|random| random.pick(&[few[1], few[2], base])),
            Self::Factors if dtype.is_float() => {
                plant(24, &|random| from_float(dtype, random.signed_unit().exp2()));
                plant(usize::from(base % 4 == 0), &|random| palette.nan(random));
            }
            Self::FarFactors if base % 4 == 0 => plant(3, &|random| random.pick(&palette.special)),
            _ => {}
        }
    }
}

/// The notable values of one type, as bits.
pub(super) struct Palette {
    dtype: DType,
    sign: u64,
    pub(super) special: Vec<u64>,
    /// Above and below every ordinary number.
    peaks: [u64; 2],
}

impl Palette {
    pub(super) fn new(dtype: DType) -> Self {
        let (all, sign) = (ones(dtype), 1 << (width(dtype) - 1));
        let (special, peaks) = if let Some(infinity) = dtype.infinity() {
            let least_normal = 1 << infinity.trailing_zeros();
            let subnormals = [0, 1, 2, least_normal - 1, least_normal];
            let large = [from_float(dtype, 1.0), infinity - 1, infinity, infinity];
            let nans = [infinity + 1, infinity | least_normal >> 1, sign - 1];
            let magnitudes = [&subnormals[..], &large, &nans].concat();
            let special = magnitudes.iter().flat_map(|&bits| [bits, bits | sign]).collect();
            (special, [from_float(dtype, 1000.0), from_float(dtype, -1000.0)])
        } else if dtype == DType::Bool {
            (vec![0, 0, 0, 1, 2, 0x80, 0xff], [2, 0])
        } else {
            let half = 1 << (width(dtype) / 2);
            let special = vec![
                0,
                0,
                1,
                2,
                half - 1,
                half,
                half / 2,
                sign - 2,
                sign - 1,
                sign,
                sign,
                sign + 1,
                all - 1,
                all,
                all,
            ];
            (special, if dtype.is_signed_integer() { [sign - 1, sign] } else { [all, 0] })
        };
        Self { dtype, sign, special, peaks }
    }

    /// Values that win in either direction, under either policy. Their odd number spreads them over lanes.
    fn poison(&self) -> [u64; 3] {
        match self.dtype.infinity() {
            Some(infinity) => [infinity + 1, infinity, infinity | self.sign],
            None => [self.peaks[0], self.peaks[1], self.peaks[0] ^ 1],
        }
    }

    #[inline]
    fn number(&self, random: &mut Random) -> u64 {
        match self.dtype {
            DType::Bool => random.pick(&[0, 0, 0, 1, 2, 0xff]),
            dtype if dtype.is_float() => {
                from_float(dtype, 3.0 * (random.signed_unit() + random.signed_unit()) + 1.0)
            }
            // The middle half of the range.
            _ => (random.bits() % self.sign + self.sign / 2).wrapping_add(self.peaks[1]) & ones(self.dtype),
        }
    }

    /// A NaN or, for a type that has none, the least value.
    #[inline]
    fn nan(&self, random: &mut Random) -> u64 {
        let Some(infinity) = self.dtype.infinity() else { return self.peaks[1] };
        infinity | random.bits() | 1 << random.below(infinity.trailing_zeros() as usize)
    }

    /// The value at `index` of a row that never falls, and rises wherever the type has the room.
    #[inline]
    fn ramp(&self, index: usize, len: usize) -> u64 {
        match self.dtype {
            DType::Bool => u64::from(2 * index >= len),
            dtype if dtype.is_float() => from_float(dtype, (index as f64 - (len / 3) as f64) / 64.0),
            dtype => (((index as u128) << width(dtype)) / len as u128) as u64 ^ self.peaks[1],
        }
    }

    /// The first third of the row is huge, tiny or either. The rest steer the product to a target.
    fn far_factors(&self, row: &mut [u64], random: &mut Random) {
        let infinity = self.dtype.infinity().expect("the type is a float");
        let log = |bits| to_float(self.dtype, bits).log2();
        let (least, greatest) = (log(1), log(infinity - 1) - 1.0);
        let least_normal = log(1 << infinity.trailing_zeros());
        let between =
            |(low, high): (f64, f64), random: &mut Random| low + (high - low) * random.signed_unit().abs();
        let ranges = [(least, greatest), (least, least_normal + 2.0), (greatest - 2.0, greatest + 0.99)];
        let target = between(random.pick(&ranges), random) + 2.0 * random.signed_unit();
        // Powers of two have an exact product, however many they are.
        let (outward, powers, mut reached) = (random.pick(&ranges), random.one_in(3), 0.0);
        let turn = row.len().div_ceil(3);
        for (index, element) in row.iter_mut().enumerate() {
            let home = (target - reached + random.signed_unit()).clamp(least, greatest);
            let exponent = if index < turn { between(outward, random) } else { home };
            let magnitude = if powers { exponent.floor() } else { exponent }.exp2();
            let bits = from_float(self.dtype, magnitude).clamp(1, infinity - 1);
            (*element, reached) = (bits | random.bits() & self.sign, reached + log(bits));
        }
        if random.one_in(3) {
            random.shuffle(row);
        }
    }

    #[inline]
    fn any_magnitude(&self, random: &mut Random) -> u64 {
        if self.dtype.is_float() {
            let range = if self.dtype == DType::F16 { 15.0 } else { 60.0 };
            return from_float(self.dtype, random.signed_unit() * (range * random.signed_unit()).exp2());
        }
        let magnitude = (random.bits() & ones(self.dtype)) >> random.below(width(self.dtype) as usize);
        if random.one_in(3) { magnitude.wrapping_neg() } else { magnitude }
    }
}
