//! Floats that defeat the usual ways to work out sums and statistics.

use argreduce_core::DType;

use super::random::Random;
use crate::array::{from_float, to_float, width};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hostile {
    /// Finite numbers of every exponent.
    Exponents,
    /// Pairs of opposites, ordinary or of every exponent, and a few small numbers that are all that remains.
    Cancelling,
    /// The sum lies halfway between two floats, or the least bit to one side.
    HalfwaySum,
    /// So does the mean, of two neighbouring floats.
    HalfwayMean,
    /// Near the greatest number, of one sign or both.
    Huge,
    /// Subnormal, or just above.
    Minute,
    /// Magnitudes that rise or fall through the whole range.
    Sweeping,
    /// A mean 10^4 times the spread, at any scale, and often an outlier first.
    Offset,
    /// Zeros that are all negative, or all but a few.
    Zeros,
    /// Logits around any level, of which none, most or all are -inf.
    Logits,
}

/// The fields of a float type.
#[derive(Clone, Copy)]
struct Format {
    dtype: DType,
    sign: u64,
    infinity: u64,
    /// The bits of the least normal number, which are also one step of the exponent.
    normal: u64,
}

impl Hostile {
    pub(super) fn fill_row(self, row: &mut [u64], dtype: DType, random: &mut Random) {
        let infinity = dtype.infinity().expect("the type is a float");
        let format =
            Format { dtype, sign: 1 << (width(dtype) - 1), infinity, normal: 1 << infinity.trailing_zeros() };
        let (Format { sign, normal, .. }, len) = (format, row.len());
        if len == 0 {
            return;
        }
        let signs = random.pick(&[sign, sign, 0]);
        match self {
            Self::Exponents => row.fill_with(|| format.any(random)),
            Self::Cancelling => {
                let small =
                    [(); 3].map(|()| (random.bits() % (normal << random.below(4))) | random.bits() & sign);
                format.among_opposites(&small[..random.below(4)], row, random);
            }
            Self::HalfwaySum => format.among_opposites(&format.halfway(random), row, random),
            Self::HalfwayMean => {
                let lower = (format.any(random) & !sign).min(infinity - 2) | random.bits() & sign;
                row.iter_mut()
                    .enumerate()
                    .for_each(|(index, element)| *element = lower + u64::from(2 * index < len));
                random.shuffle(row);
            }
            Self::Huge => {
                row.fill_with(|| (infinity - 1 - random.bits() % (3 * normal)) | random.bits() & signs)
            }
            Self::Minute => {
                let end = normal << random.below(5);
                row.fill_with(|| (random.bits() % end) | random.bits() & signs);
            }
            Self::Sweeping => {
                for (index, element) in row.iter_mut().enumerate() {
                    *element =
                        (u128::from(infinity) * index as u128 / len as u128) as u64 | random.bits() & signs;
                }
                if random.one_in(3) {
                    row.reverse();
                }
            }
            Self::Offset => {
                let any = to_float(dtype, format.any(random)) / 2.0;
                let mean = random.pick(&[1e4, -1e4, any]);
                row.fill_with(|| from_float(dtype, mean * (1.0 + 1e-4 * random.signed_unit())));
                row[0] = random.pick(&[row[0], 0, row[0] ^ sign]);
            }
            Self::Zeros => {
                row.fill(sign);
                (0..random.below(3)).for_each(|_| row[random.seam(len)] = random.pick(&[0, 0, 1, sign | 1]));
            }
            Self::Logits => {
                let level = random.pick(&[0.0, 0.0, 100.0, -120.0, 3e4, -3e4]);
                let (spread, odds) =
                    (random.pick(&[0.01, 4.0, 4.0, 200.0]), random.pick(&[1, 1, 2, 100, usize::MAX]));
                row.fill_with(|| match random.one_in(odds) {
                    true => from_float(dtype, level + spread * random.signed_unit()),
                    false => infinity | sign,
                });
            }
        }
    }
}

impl Format {
    fn any(self, random: &mut Random) -> u64 {
        (random.bits() % self.infinity) | random.bits() & self.sign
    }

    /// A number, half of its last place in some output type, and perhaps something far smaller.
    fn halfway(self, random: &mut Random) -> [u64; 3] {
        let ordinary = from_float(self.dtype, 1000.0 * random.signed_unit());
        let any = self.any(random);
        let number = random.pick(&[ordinary, any]);
        let own = self.normal.ilog2() + 1;
        let precision = random.pick(&[own, own, own.max(24), if own == 24 { 53 } else { own }]);
        let half = to_float(self.dtype, number & self.infinity) * 0.5_f64.powi(precision as i32);
        let lesser = from_float(self.dtype, half * 0.5_f64.powi(1 + random.below(80) as i32));
        [number, from_float(self.dtype, half), random.pick(&[0, 0, 1, lesser])]
            .map(|bits| bits ^ random.bits() & self.sign)
    }

    /// Fills the row with as many of `terms` as fit, and with others that add up to 0.
    fn among_opposites(self, terms: &[u64], row: &mut [u64], random: &mut Random) {
        let (own, rest) = row.split_at_mut(terms.len().min(row.len()));
        own.copy_from_slice(&terms[..own.len()]);
        rest.fill(0);
        let kind = random.below(4);
        for pair in rest.chunks_exact_mut(2).filter(|_| kind > 0) {
            let number =
                if kind == 1 { from_float(self.dtype, 4.0 * random.signed_unit()) } else { self.any(random) };
            pair.copy_from_slice(&[number, number ^ self.sign]);
        }
        random.shuffle(row);
    }
}
