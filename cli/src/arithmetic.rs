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
use crate::input::Input;
use crate::output::Output;

/// Refuses a divisor that has a zero. `all_nonzero` is its `all`, over every axis.
pub(crate) fn check_divisor(all_nonzero: &Output) -> Result<()> {
    if all_nonzero.elements().eq([1]) {
        return Ok(());
    }
    Err("division by zero: the second file has an element that is 0".into())
}

/// Refuses a sum or product of integers whose true value doesn't fit in 64 bits.
///
/// The library has accepted `axes`; an empty list means all of them. `extremes` finds the least and the greatest
/// element.
pub(crate) fn check_totals(
    input: &Input,
    op: ReduceOp,
    axes: &[isize],
    extremes: &dyn Fn() -> Result<Output>,
) -> Result<()> {
    if totals_fit(input, op, axes, extremes)? {
        return Ok(());
    }
    let (dtype, total) = (input.dtype(), if op == ReduceOp::Sum { "sum" } else { "product" });
    let (wide, bits) = (dtype.wide(), 8 * dtype.size());
    Err(format!("a {total} doesn't fit in {wide}; --wrap gives it modulo 2^{bits}, as {dtype}").into())
}

fn totals_fit(
    input: &Input,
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
    let extremes: Vec<_> =
        extremes()?.elements().map(|bits| value(bits, dtype.size(), dtype.is_signed_integer())).collect();
    if must_fit(extremes[0], extremes[1]) {
        return Ok(true);
    }

    let (mut totals, len) = (Vec::new(), input.layout().len() / count);
    totals.try_reserve_exact(len).map_err(|_| Error::out_of_memory(len as u128 * 16, None))?;
    totals.resize(len, i128::from(op == ReduceOp::Prod));
    let pass = Pass { op, signed: dtype.is_signed_integer(), big_endian: input.is_big_endian() };
    match dtype.size() {
        1 => pass.accumulate::<1>(&loops, input.bytes().as_chunks().0, &mut totals),
        2 => pass.accumulate::<2>(&loops, input.bytes().as_chunks().0, &mut totals),
        4 => pass.accumulate::<4>(&loops, input.bytes().as_chunks().0, &mut totals),
        _ => pass.accumulate::<8>(&loops, input.bytes().as_chunks().0, &mut totals),
    }
    Ok(totals.iter().all(|total| room.contains(total)))
}

/// The values of an integer type.
fn range(dtype: DType) -> RangeInclusive<i128> {
    let count = 1 << (8 * dtype.size());
    if dtype.is_signed_integer() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
}

/// The integer in the low `size` bytes of `bits`, whose other bytes are 0.
fn value(bits: u64, size: usize, signed: bool) -> i128 {
    let unused = 64 - 8 * size;
    if signed { ((bits << unused).cast_signed() >> unused).into() } else { bits.into() }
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
        let reduced =
            axes.is_empty() || axes.iter().any(|named| named.rem_euclid(rank as isize) == axis as isize);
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
    signed: bool,
    big_endian: bool,
}

impl Pass {
    /// Takes each of `elements` into its total. There is a total for each step of the loops that are kept.
    fn accumulate<const SIZE: usize>(self, loops: &[Loop], elements: &[[u8; SIZE]], totals: &mut [i128]) {
        match loops {
            [] | [Loop { reduced: true, .. }] => {
                totals[0] = elements.iter().fold(totals[0], |total, &element| self.step(total, element));
            }
            [Loop { reduced: false, .. }] => {
                totals
                    .iter_mut()
                    .zip(elements)
                    .for_each(|(total, &element)| *total = self.step(*total, element));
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
    fn step<const SIZE: usize>(self, total: i128, element: [u8; SIZE]) -> i128 {
        let mut bytes = [0; 8];
        bytes[..SIZE].copy_from_slice(&element);
        let bits = if self.big_endian {
            u64::from_be_bytes(bytes) >> (64 - 8 * SIZE)
        } else {
            u64::from_le_bytes(bytes)
        };
        let value = value(bits, SIZE, self.signed);
        if self.op == ReduceOp::Sum { total + value } else { total.saturating_mul(value) }
    }
}
