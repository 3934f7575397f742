//! Refusing integer arithmetic that has no right answer: a total past 64 bits, or a division by zero.
//!
//! The library gives a defined result for both, since a queued run can't fail. Its totals are right modulo
//! 2^64, so one whose true value fits is right, whatever overflowed on the way. Three tests show that all
//! totals fit, and each runs only if the one before leaves a doubt:
//!
//! 1. The range of the element type, with the number of elements in a total. This reads nothing.
//! 2. The same with the range of the elements themselves. This is one more reduction on the device.
//! 3. The totals in 128 bits, from one pass over the file on the host.

use std::ops::RangeInclusive;

use argreduce::{DType, Error, Layout, ReduceOp};

use crate::Result;
use crate::exclusions::Exclusions;
use crate::input::Input;
use crate::output::Output;

/// Refuses a divisor that has a zero. `all_nonzero` is its `all`, over every axis.
pub(crate) fn check_divisor(all_nonzero: &Output) -> Result<()> {
    if all_nonzero.elements().eq([1]) {
        return Ok(());
    }
    Err("division by zero: the right side has an element that is 0".into())
}

/// Refuses a sum or product of integers whose true value doesn't fit in 64 bits.
///
/// The library has accepted `axes`; an empty list means all of them. `extremes` finds the least and the greatest
/// element.
pub(crate) fn check_totals(
    input: &Input,
    exclusions: &Exclusions,
    op: ReduceOp,
    axes: &[isize],
    extremes: &dyn Fn() -> Result<Output>,
) -> Result<()> {
    if totals_fit(input, exclusions, op, axes, extremes)? {
        return Ok(());
    }
    let (dtype, total) = (input.dtype(), if op == ReduceOp::Sum { "sum" } else { "product" });
    let (wide, bits) = (dtype.wide(), 8 * dtype.size());
    Err(format!("a {total} doesn't fit in {wide}; --wrap gives it modulo 2^{bits}, as {dtype}").into())
}

fn totals_fit(
    input: &Input,
    exclusions: &Exclusions,
    op: ReduceOp,
    axes: &[isize],
    extremes: &dyn Fn() -> Result<Output>,
) -> Result<bool> {
    let dtype = input.dtype();
    // A total of bools is at most their number.
    if !dtype.is_integer() || input.layout().is_empty() {
        return Ok(true);
    }
    let loops = loops(input.layout(), axes);
    let count: usize = loops.iter().filter(|each| each.reduced).map(|each| each.len).product();
    let room = range(dtype.wide());
    let must_fit = |least: i128, greatest: i128| match op {
        ReduceOp::Sum => {
            room.contains(&(least * count as i128)) && room.contains(&(greatest * count as i128))
        }
        // With 64 factors, a magnitude of 2 is already too much.
        _ => room.contains(&greatest.max(-least).saturating_pow(count.min(64) as u32)),
    };
    if must_fit(*range(dtype).start(), *range(dtype).end()) {
        return Ok(true);
    }
    let extremes: Vec<_> = extremes()?.elements().map(|bits| value(dtype, bits)).collect();
    if must_fit(extremes[0], extremes[1]) {
        return Ok(true);
    }

    let pass = Pass { op, dtype };
    if let Exclusions { mask: None, lengths: None, offsets: None } = exclusions {
        return pass.whole_totals_fit(input, &loops, input.layout().len() / count);
    }
    pass.partial_totals_fit(input, exclusions, axes)
}

/// Whether `axis` is among `axes`, where an empty list means all of them.
fn is_reduced(axis: usize, axes: &[isize], rank: usize) -> bool {
    axes.is_empty() || axes.iter().any(|named| named.rem_euclid(rank as isize) == axis as isize)
}

/// The values of an integer type.
pub(crate) fn range(dtype: DType) -> RangeInclusive<i128> {
    let count = 1 << (8 * dtype.size());
    if dtype.is_signed_integer() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

/// The integer of this type in the low bytes of `bits`, whose other bytes are 0.
pub(crate) fn value(dtype: DType, bits: u64) -> i128 {
    let unused = 64 - 8 * dtype.size();
    if dtype.is_signed_integer() { ((bits << unused).cast_signed() >> unused).into() } else { bits.into() }
}

/// One of the nested loops that visit a tensor's elements.
struct Loop {
    len: usize,
    reduced: bool,
}

/// The loops that visit a non-empty tensor with no gaps in the order of its memory, outermost first.
fn loops(layout: &Layout, axes: &[isize]) -> Vec<Loop> {
    let rank = layout.rank();
    let mut order: Vec<_> = (0..rank).filter(|&axis| layout.shape()[axis] > 1).collect();
    order.sort_by_key(|&axis| -layout.strides()[axis]);
    let mut loops: Vec<Loop> = Vec::new();
    for axis in order {
        let len = layout.shape()[axis];
        let reduced = is_reduced(axis, axes, rank);
        match loops.last_mut() {
            Some(outer) if outer.reduced == reduced => outer.len *= len,
            _ => loops.push(Loop { len, reduced }),
        }
    }
    loops
}

/// The pass over the file that finds the totals in 128 bits.
#[derive(Clone, Copy)]
struct Pass {
    op: ReduceOp,
    dtype: DType,
}

impl Pass {
    /// Whether all `len` totals fit, where every element counts.
    fn whole_totals_fit(self, input: &Input, loops: &[Loop], len: usize) -> Result<bool> {
        let mut totals = Vec::new();
        totals.try_reserve_exact(len).map_err(|_| Error::out_of_memory(len as u128 * 16, None))?;
        totals.resize(len, self.identity());
        match self.dtype.size() {
            1 => self.accumulate::<1>(loops, input.bytes().as_chunks().0, &mut totals),
            2 => self.accumulate::<2>(loops, input.bytes().as_chunks().0, &mut totals),
            4 => self.accumulate::<4>(loops, input.bytes().as_chunks().0, &mut totals),
            _ => self.accumulate::<8>(loops, input.bytes().as_chunks().0, &mut totals),
        }
        Ok(totals.iter().all(|total| range(self.dtype.wide()).contains(total)))
    }

    /// The same where only some count. It goes total by total, since lengths and segments go by index.
    fn partial_totals_fit(self, input: &Input, exclusions: &Exclusions, axes: &[isize]) -> Result<bool> {
        let layout = if input.layout().rank() == 0 { &Layout::contiguous(&[1])? } else { input.layout() };
        let (reduced, kept): (Vec<_>, Vec<_>) =
            (0..layout.rank()).partition(|&axis| is_reduced(axis, axes, layout.rank()));
        let kept_shape: Vec<_> = kept.iter().map(|&axis| layout.shape()[axis]).collect();
        let len: usize = reduced.iter().map(|&axis| layout.shape()[axis]).product();

        // In this order of the axes, element `index` of a slice is number `slice * len + index`.
        let order = [kept, reduced].concat();
        let mask = exclusions
            .mask
            .as_ref()
            .map(|mask| mask.broadcast(layout.shape())?.permute(&order)?.to_vec())
            .transpose()?;
        let lengths = exclusions
            .lengths
            .as_ref()
            .map(|lengths| lengths.broadcast(&kept_shape)?.to_vec())
            .transpose()?;
        let offsets = exclusions.offsets.as_ref().map(|offsets| offsets.to_vec()).transpose()?;
        let (ordered, size) = (layout.permute(&order)?, self.dtype.size());
        let element = |mut number: usize| {
            let mut at = 0;
            for (&len, &stride) in ordered.shape().iter().zip(ordered.strides()).rev() {
                (at, number) = (at + number % len * stride as usize, number / len);
            }
            &input.bytes()[at * size..][..size]
        };

        Ok((0..layout.len() / len).all(|slice| {
            let whole = [0, lengths.as_ref().map_or(i64::MAX, |lengths| lengths[slice])];
            offsets.as_deref().unwrap_or(&whole).windows(2).all(|ends| {
                let [start, end] =
                    [ends[0], ends[1]].map(|end| slice * len + end.clamp(0, len as i64) as usize);
                let kept = (start..end).filter(|&number| mask.as_ref().is_none_or(|mask| mask[number]));
                range(self.dtype.wide())
                    .contains(&kept.fold(self.identity(), |total, number| self.step(total, element(number))))
            })
        }))
    }

    fn identity(self) -> i128 {
        (self.op == ReduceOp::Prod).into()
    }

    /// Takes each of `elements` into its total. There is a total for each step of the loops that are kept.
    fn accumulate<const SIZE: usize>(self, loops: &[Loop], elements: &[[u8; SIZE]], totals: &mut [i128]) {
        match loops {
            [] | [Loop { reduced: true, .. }] => {
                totals[0] = elements.iter().fold(totals[0], |total, element| self.step(total, element));
            }
            [Loop { reduced: false, .. }] => {
                totals
                    .iter_mut()
                    .zip(elements)
                    .for_each(|(total, element)| *total = self.step(*total, element));
            }
            [Loop { len, reduced: true }, inner @ ..] => {
                elements.chunks(elements.len() / len).for_each(|part| self.accumulate(inner, part, totals));
            }
            [Loop { len, reduced: false }, inner @ ..] => {
                let parts = elements.chunks(elements.len() / len).zip(totals.chunks_mut(totals.len() / len));
                parts.for_each(|(part, totals)| self.accumulate(inner, part, totals));
            }
        }
    }

    /// No file has enough elements for a sum to leave 128 bits. A product that does is held at the limit,
    /// which is as good as its true value: only a factor of 0 makes it small again.
    #[inline(always)]
    fn step(self, total: i128, element: &[u8]) -> i128 {
        let mut bytes = [0; 8];
        bytes[..element.len()].copy_from_slice(element);
        let bits = if cfg!(target_endian = "big") {
            u64::from_be_bytes(bytes) >> (64 - 8 * element.len())
        } else {
            u64::from_le_bytes(bytes)
        };
        let value = value(self.dtype, bits);
        if self.op == ReduceOp::Sum { total + value } else { total.saturating_mul(value) }
    }
}
