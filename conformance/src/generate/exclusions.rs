//! Random lengths, segments and masks.

use argreduce_core::DType;
use proptest::strategy::{BoxedStrategy, Strategy};

use super::layouts::{Arrangement, narrowed};
use super::one_of;
use super::random::Random;
use crate::array::{Array, ones};
use crate::job::{Over, Round};

/// What a case has besides its input.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exclusions {
    pub(super) ranges: Ranges,
    /// The type of the mask's elements.
    pub(super) mask: Option<DType>,
}

/// The indices that count towards a result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Ranges {
    #[default]
    Whole,
    Lengths,
    Segments,
}

impl Exclusions {
    pub(super) fn any() -> BoxedStrategy<Self> {
        let ranges = one_of(&[(15, Ranges::Whole), (3, Ranges::Lengths), (3, Ranges::Segments)]);
        let mask = one_of(&[(14, None), (3, Some(DType::Bool)), (3, Some(DType::U32))]);
        (ranges, mask).prop_map(|(ranges, mask)| Self { ranges, mask }).boxed()
    }

    pub(super) fn need_one_axis(self) -> bool {
        self.ranges != Ranges::Whole || self.mask == Some(DType::U32)
    }

    /// What can be cut anywhere along with the input.
    pub(super) fn for_shards(self) -> Self {
        Self { ranges: Ranges::Whole, mask: self.mask.and(Some(DType::Bool)) }
    }

    pub(super) fn are_none(self) -> bool {
        self.ranges == Ranges::Whole && self.mask.is_none()
    }

    /// How many segments a slice of `shape` is cut into, if it is: from none to more than it has elements.
    pub(super) fn segments(self, shape: &[usize], over: &Over, random: &mut Random) -> Option<usize> {
        let len = over.len(shape);
        let most = (1 << 17) / (shape.iter().product::<usize>() / len.max(1)).max(1);
        let (few, many) = (random.below(6), 1 + (len >> random.below(10)));
        (self.ranges == Ranges::Segments).then(|| random.pick(&[few, many, many, 2 * len]).min(most.max(3)))
    }

    /// Adds them to a round.
    pub(super) fn apply(
        self,
        round: Round,
        over: &Over,
        arrangement: Arrangement,
        random: &mut Random,
    ) -> Round {
        let shape = round.input.shape();
        let dtype = random.pick(&[DType::U32, DType::U32, DType::I32, DType::I64, DType::U64]);
        let lengths =
            (self.ranges == Ranges::Lengths).then(|| lengths(dtype, shape, over, arrangement, random));
        let offsets = over.segments.map(|count| offsets(dtype, count, over.len(shape), arrangement, random));
        let mask = self.mask.map(|dtype| mask(dtype, shape, over, arrangement, random));
        Round { lengths, offsets, mask, ..round }
    }
}

/// The greatest value of an integer type. One more is its least.
fn greatest(dtype: DType) -> u64 {
    ones(dtype) >> u32::from(dtype.is_signed_integer())
}

fn lengths(
    dtype: DType,
    shape: &[usize],
    over: &Over,
    arrangement: Arrangement,
    random: &mut Random,
) -> Array {
    let axis = over.axis(shape.len());
    let (len, rows) = (shape[axis], [&shape[..axis], &shape[axis + 1..]].concat());
    let rows = if random.one_in(3) { narrowed(&rows, None, random) } else { rows };
    let mut lengths = arrangement.input(dtype, &rows, random);
    for at in 0..lengths.capacity() {
        let edge =
            random.pick(&[0, len as u64, len as u64 + 1, 1 << 31, 1 << 32, greatest(dtype), ones(dtype)]);
        let seam = random.seam(len + 1) as u64;
        lengths.set(at, random.pick(&[seam, seam, edge]));
    }
    lengths
}

/// Ascending offsets. They are spread out, or crowd together beside one long segment, and may start and end anywhere.
fn offsets(
    dtype: DType,
    segments: usize,
    len: usize,
    arrangement: Arrangement,
    random: &mut Random,
) -> Array {
    let (crowd, centre) = (random.pick(&[len, len, len.min(segments), 0]), random.seam(len + 1));
    let cut = |_| {
        if random.one_in(8) { random.seam(len + 1) } else { (centre + random.below(crowd + 1)) % (len + 1) }
    };
    let mut cuts: Vec<_> = (0..=segments).map(cut).map(|cut| cut as u64).collect();
    cuts.sort_unstable();
    cuts[0] = random.pick(&[0, 0, cuts[0], greatest(dtype).wrapping_add(1) & ones(dtype)]);
    if segments > 0 {
        cuts[segments] = random.pick(&[len as u64, len as u64, cuts[segments], greatest(dtype)]);
    }
    // An output's elements never overlap.
    let mut offsets = arrangement.output(dtype, &[segments + 1], random);
    let places = offsets.slices(&[segments + 1], &[false]).starts;
    places.into_iter().zip(cuts).for_each(|(place, cut)| offsets.set(place as usize, cut));
    offsets
}

/// A mask of `bool`, or of words, whose bits past the row's end are as random as the rest.
fn mask(dtype: DType, shape: &[usize], over: &Over, arrangement: Arrangement, random: &mut Random) -> Array {
    let words_axis = (dtype == DType::U32).then(|| over.axis(shape.len()));
    let mut shape = shape.to_vec();
    if let Some(axis) = words_axis {
        shape[axis] = shape[axis].div_ceil(32) + random.pick(&[0, 0, 1, 3]);
    }
    let shape = if random.one_in(3) { narrowed(&shape, words_axis, random) } else { shape };
    let mut mask = arrangement.input(dtype, &shape, random);
    // Each bit is set with a chance of 1 in 2^halvings, or else clear with that chance.
    let (halvings, inverted) = (random.pick(&[1, 1, 3, 6, 12]), random.one_in(3));
    for at in 0..mask.capacity() {
        let rare = (0..halvings).fold(!0, |bits, _| bits & random.bits());
        let bits = if inverted { !rare } else { rare };
        mask.set(at, if dtype == DType::Bool { (bits & 1) * random.pick(&[1, 1, 2, 0x80]) } else { bits });
    }
    mask
}
