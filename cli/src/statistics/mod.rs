//! The statistics of a tensor, from one pass over its file in constant memory.
//!
//! A tensor is read a block at a time into one buffer, which stays in the cache while it is reduced
//! several times. The statistics of the blocks are then merged, in their order, so the result doesn't depend on the
//! number of threads. For that, a long tensor is cut into parts of a fixed size, and a thread reads a whole part.

mod sums;

use argreduce::{DType, Dyn, Element, Layout, ReduceOp, Request, View};
use bytemuck::Pod;
use rayon::prelude::*;

use crate::Result;
use crate::arithmetic::value;
use crate::compute::evaluate;
use crate::input::{Elements, Entry};
use crate::progress::Progress;

/// The bytes of a block: few enough for a core's own cache.
const BLOCK: u64 = 256 << 10;
/// The elements of a part.
const PART: u64 = 1 << 23;

#[derive(Clone, Copy, Default)]
pub(crate) struct Statistics {
    /// Those of the finite elements, if there are any.
    pub(crate) finite: Option<Finite>,
    pub(crate) nans: u64,
    pub(crate) infinities: u64,
    pub(crate) zeros: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Finite {
    count: u64,
    /// The bits of the least element, and of the greatest.
    pub(crate) extremes: [u64; 2],
    pub(crate) mean: f64,
    /// The standard deviation, with no correction. A variance could overflow.
    pub(crate) std: f64,
}

impl Statistics {
    /// Reads a tensor of type `dtype`, and counts the bytes of that type as progress.
    pub(crate) fn of(entry: &Entry, dtype: DType, progress: &Progress) -> Result<Self> {
        let (len, part) = (entry.len(), if entry.is_seekable() { PART } else { u64::MAX });
        let parts = (0..len.div_ceil(part).max(1)).into_par_iter().map(|number| {
            let first = number * part;
            Self::of_part(entry, dtype, first, part.min(len - first), progress)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(parts.into_iter().fold(Self::default(), |total, part| total.merge(part, dtype)))
    }

    fn of_part(entry: &Entry, dtype: DType, first: u64, len: u64, progress: &Progress) -> Result<Self> {
        let (mut elements, mut total) = (Elements::open(entry, first)?, Self::default());
        let mut left = len * dtype.size() as u64;
        // Words of 8 bytes are aligned for every type.
        let mut buffer = vec![0_u64; left.min(BLOCK).div_ceil(8) as usize];
        while left > 0 {
            let block = &mut bytemuck::cast_slice_mut(&mut buffer)[..left.min(BLOCK) as usize];
            elements.fill(block)?;
            total = total.merge(Self::of_block(dtype, block)?, dtype);
            left -= block.len() as u64;
            progress.advance(block.len() as u64);
        }
        if first + len == entry.len() {
            elements.finish()?;
        }
        Ok(total)
    }

    /// It may reorder and overwrite the elements.
    fn of_block(dtype: DType, block: &mut [u8]) -> Result<Self> {
        let count = block.len() / dtype.size();
        if count == 0 {
            return Ok(Self::default());
        }
        let view = View::from_bytes_as(dtype, block, Layout::contiguous(&[count])?)?;
        let extremes = evaluate(&view, view.masked(), &Request::reduce(ReduceOp::MinMax, ..))?;
        let extremes = [0, 1].map(|place| extremes.elements().nth(place).unwrap_or_default());

        // Any NaN or infinity shows in the extremes. Most blocks have none.
        if let Some(infinity) = dtype.infinity()
            && extremes.iter().any(|&bits| magnitude(dtype, bits) >= infinity)
        {
            drop(view);
            let (finite, nans) = match dtype.size() {
                2 => keep_finite::<u16>(dtype, infinity, block),
                4 => keep_finite::<u32>(dtype, infinity, block),
                _ => keep_finite::<u64>(dtype, infinity, block),
            };
            let rest = Self::of_block(dtype, &mut block[..finite * dtype.size()])?;
            return Ok(Self { nans: nans as u64, infinities: (count - finite - nans) as u64, ..rest });
        }

        let shortcut = (dtype == DType::F32 && block.len() as u64 == BLOCK)
            .then(|| sums::moments(bytemuck::cast_slice(block)));
        let (mean, std, zeros) = shortcut.flatten().map_or_else(|| moments(&view), Ok)?;
        Ok(Self {
            finite: Some(Finite { count: count as u64, extremes, mean, std }),
            zeros,
            ..Self::default()
        })
    }

    fn merge(self, other: Self, dtype: DType) -> Self {
        Self {
            finite: [self.finite, other.finite].into_iter().flatten().reduce(|a, b| a.merge(b, dtype)),
            nans: self.nans + other.nans,
            infinities: self.infinities + other.infinities,
            zeros: self.zeros + other.zeros,
        }
    }
}

impl Finite {
    /// The variance of two groups is the weighted mean of their variances, plus the variance of their means. `hypot`
    /// adds those without squaring, and half the difference of the means can't overflow.
    fn merge(self, other: Self, dtype: DType) -> Self {
        let count = self.count + other.count;
        let [own, others] = [self.count, other.count].map(|part| part as f64 / count as f64);
        let half_gap = other.mean / 2.0 - self.mean / 2.0;
        let within = (self.std * own.sqrt()).hypot(other.std * others.sqrt());
        let key = |&bits: &u64| order_key(dtype, bits);
        Self {
            count,
            extremes: [
                std::cmp::min_by_key(self.extremes[0], other.extremes[0], key),
                std::cmp::max_by_key(self.extremes[1], other.extremes[1], key),
            ],
            mean: self.mean + half_gap * others + half_gap * others,
            std: within.hypot(half_gap * (2.0 * (own * others).sqrt())),
        }
    }
}

/// The mean of finite elements, their standard deviation, and the number of zeros.
fn moments(view: &View<'_, Dyn>) -> Result<(f64, f64, u64)> {
    let reduce = |op, output| -> Result<u64> {
        let result = evaluate(view, view.masked(), &Request::reduce(op, ..).output(output))?;
        Ok(result.elements().next().unwrap_or_default())
    };
    let real = |op, output| {
        reduce(op, output)
            .map(|bits| if output == DType::F32 { f32::from_raw(bits).into() } else { f64::from_raw(bits) })
    };
    // The mean is as wide as the library has it, since a merge would take the rounding of the means for spread.
    let std_type = real_type(view.dtype());
    let mean_type = if view.dtype() == DType::F32 { DType::F64 } else { std_type };
    let zeros = view.len() as u64 - reduce(ReduceOp::CountNonzero, DType::I64)?;
    Ok((real(ReduceOp::Mean, mean_type)?, real(ReduceOp::Std, std_type)?, zeros))
}

/// The type of a standard deviation: `f32` for floats of up to 32 bits, and otherwise `f64`.
pub(crate) fn real_type(dtype: DType) -> DType {
    if dtype.is_float() { dtype.wide() } else { DType::F64 }
}

/// The bits of a float without its sign.
fn magnitude(dtype: DType, bits: u64) -> u64 {
    bits & (u64::MAX >> (65 - 8 * dtype.size()))
}

/// An integer that orders finite elements as their values do, with -0 below +0.
fn order_key(dtype: DType, bits: u64) -> i128 {
    match magnitude(dtype, bits) {
        magnitude if dtype.is_float() && magnitude != bits => !i128::from(magnitude),
        _ => value(dtype, bits),
    }
}

/// Moves the finite floats of `block` to its start. It returns their number, and that of the NaNs.
fn keep_finite<Bits: Pod + Into<u64>>(dtype: DType, infinity: u64, block: &mut [u8]) -> (usize, usize) {
    let (elements, mut finite, mut nans) = (bytemuck::cast_slice_mut::<_, Bits>(block), 0, 0);
    for index in 0..elements.len() {
        let magnitude = magnitude(dtype, elements[index].into());
        elements[finite] = elements[index];
        finite += usize::from(magnitude < infinity);
        nans += usize::from(magnitude > infinity);
    }
    (finite, nans)
}
